// The --changes file: a line of JSON for each row that an import writes or deletes.
import { ignore } from '../base/async.js';
import { encodeText, isBytes, toHex } from '../base/bytes.js';
import { messageOf } from '../base/error.js';
import type { TemporaryFile } from '../base/temporary-file.js';
import { openTemporaryFile } from '../base/temporary-file-node.js';
import type { Change } from '../transfer/import/options.js';
import { type Output, OutputClosed, openOutput } from './files.js';

const BLOCK_SIZE = 64 * 1024;

/**
 * Writes values as an export does. JSON.stringify refuses a bigint, turns NaN into null, and drops the sign of zero.
 */
function toJson(value: unknown): string {
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'number')
    return !Number.isFinite(value) ? `"${value}"` : Object.is(value, -0) ? '-0' : String(value);
  if (typeof value !== 'object' || value === null || value instanceof Date) return JSON.stringify(value ?? null);
  if (isBytes(value)) return `"\\\\x${toHex(value)}"`;
  if (Array.isArray(value)) return `[${value.map(toJson)}]`;
  const entries = Object.entries(value).filter(([, one]) => one !== undefined);
  return `{${entries.map(([name, one]) => `${JSON.stringify(name)}:${toJson(one)}`)}}`;
}

/** Publishes nothing before `finish`, so that the changes of a failed import cannot pass for applied ones. */
export class ChangesFile {
  readonly #output: Output;
  #pending = '';
  /** What a pipe has been given cannot be taken back, so its lines wait here. */
  #held: TemporaryFile | undefined;
  #heldBytes = 0;

  constructor(output: Output) {
    this.#output = output;
  }

  /** The output ignores the abort signal, so that a committed import is never reported as stopped. */
  static async open(path: string): Promise<ChangesFile> {
    return new ChangesFile(await openOutput(path, new AbortController().signal));
  }

  add(change: Change): Promise<void> | undefined {
    this.#pending += `${toJson(change)}\n`;
    return this.#pending.length < BLOCK_SIZE ? undefined : this.#store();
  }

  async #store(): Promise<void> {
    const bytes = encodeText(this.#pending);
    this.#pending = '';
    if (!this.#output.isLive) return this.#output.write(bytes);
    this.#held ??= await openTemporaryFile();
    await this.#held.write(bytes, this.#heldBytes);
    this.#heldBytes += bytes.length;
  }

  /** For after the commit, or the end of a dry run. */
  async finish(): Promise<void> {
    try {
      for (let at = 0; at < this.#heldBytes; at += BLOCK_SIZE) {
        const block = new Uint8Array(Math.min(BLOCK_SIZE, this.#heldBytes - at));
        await this.#held?.read(block, at);
        await this.#output.write(block);
      }
      await this.#output.write(this.#pending);
      await this.#output.finish();
    } catch (cause) {
      if (cause instanceof OutputClosed) return;
      throw new Error(`the import succeeded, but its changes were not written: ${messageOf(cause)}`, { cause });
    }
  }

  /** Leaves the file alone after `finish`. */
  async discard(): Promise<void> {
    await this.#held?.close().catch(ignore);
    await this.#output.discard();
  }
}
