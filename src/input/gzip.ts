import { ignore } from '../base/async.js';
import { CopyError, messageOf } from '../base/error.js';
import type { Chunks } from './chunks.js';

export const GZIP_SIGNATURE = [0x1f, 0x8b];

// Gzip expands by a thousand times at most, so this bounds what one write can produce.
const WRITE_BYTES = 16 * 1024;

const yes = () => true;

/** Hears how much has gone in and come out so far, and throws to stop the unpacking. */
export type ExpansionCheck = (packed: number, unpacked: number) => void;

/**
 * Feeds the decompressor only while a read is waiting on it. Node's adapters count their queues
 * in chunks, not bytes, so a plain pipeThrough would run hundreds of megabytes ahead.
 */
export class Gunzip implements Chunks {
  readonly #input: Chunks;
  readonly #check: ExpansionCheck | undefined;
  readonly #stream = new DecompressionStream('gzip');
  readonly #reader = this.#stream.readable.getReader();
  readonly #writer = this.#stream.writable.getWriter();
  #rest: Uint8Array | null = new Uint8Array();
  #writing: Promise<unknown> = Promise.resolve();
  #packed = 0;
  #unpacked = 0;

  constructor(input: Chunks, check?: ExpansionCheck) {
    this.#input = input;
    this.#check = check;
  }

  async read(): Promise<Uint8Array | null> {
    const output = this.#reader.read();
    // Output that is waiting already must win the race, so the other side takes the longer way.
    const arrived = output.then(yes, yes);
    while (this.#rest && !(await Promise.race([arrived, this.#writing.then(ignore).then(ignore)]))) {
      await this.#feed(this.#rest);
    }
    const { value } = await output.catch((cause) => {
      throw new CopyError(`the gzip data is damaged or cut short: ${messageOf(cause)}`, { code: 'BAD_GZIP', cause });
    });
    this.#unpacked += value?.length ?? 0;
    this.#check?.(this.#packed, this.#unpacked);
    return value ?? null;
  }

  async #feed(rest: Uint8Array): Promise<void> {
    const bytes = rest.length ? rest : await this.#input.read();
    this.#rest = bytes?.subarray(WRITE_BYTES) ?? null;
    this.#packed += Math.min(bytes?.length ?? 0, WRITE_BYTES);
    const written = bytes ? this.#writer.write(new Uint8Array(bytes.subarray(0, WRITE_BYTES))) : this.#writer.close();
    // A failure shows on the reading side.
    this.#writing = written.catch(ignore);
  }

  close(): void {
    this.#reader.cancel().catch(ignore);
  }
}
