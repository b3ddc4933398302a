// The stores to which a spool spills its full segments. A temporary file is best. But a Worker, a page and a program
// without write permission have none, and a disk may fill up, so `FileSpillStore` overflows into another store.
import { temporaryFileIfAllowed } from '#temporary-file';
import { ignore } from '../base/async.js';
import type { TemporaryFile } from '../base/temporary-file.js';
import type { SpillStore } from './spool.js';

export class FileSpillStore implements SpillStore {
  readonly #overflow: SpillStore;
  readonly #lengths: number[] = [];
  #bytes = 0;
  #file: Promise<TemporaryFile | undefined | void> | undefined;
  #isFull = false;

  constructor(overflow: SpillStore) {
    this.#overflow = overflow;
  }

  async put(segment: Uint8Array): Promise<void> {
    this.#file ??= temporaryFileIfAllowed().catch(ignore);
    const file = !this.#isFull && (await this.#file);
    this.#isFull = !(file && (await file.write(segment, this.#bytes).then(() => true, ignore)));
    if (this.#isFull) return this.#overflow.put(segment);
    this.#lengths.push(segment.length);
    this.#bytes += segment.length;
  }

  async *segments(): AsyncGenerator<Uint8Array> {
    const file = (await this.#file) as TemporaryFile;
    const space = new Uint8Array(this.#lengths.reduce((most, length) => Math.max(most, length), 0));
    let at = 0;
    for (const length of this.#lengths) {
      await file.read(space.subarray(0, length), at);
      at += length;
      yield space.subarray(0, length);
    }
    yield* this.#overflow.segments();
  }

  /** Never fails. */
  async close(): Promise<void> {
    await (await this.#file)?.close().catch(ignore);
  }
}

/** A store in memory. Its segments can be read only once, and any that are put after that are dropped. */
export function memorySpillStore(): SpillStore {
  let kept: Uint8Array[] | undefined = [];
  return {
    put: async (segment) => void kept?.push(segment.slice()),
    *segments() {
      const all = kept ?? [];
      kept = undefined;
      yield* all;
    },
  };
}
