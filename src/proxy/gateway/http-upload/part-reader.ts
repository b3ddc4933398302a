// Reads an upload's stored parts back as one body.
import { temporaryFileIfAllowed } from '#temporary-file';
import { ignore } from '../../../base/async.js';
import type { TemporaryFile } from '../../../base/temporary-file.js';
import { PART_BYTES } from '../../../upload/protocol.js';
import { uploadIncomplete } from '../http-error.js';
import type { Body } from './frames.js';
import type { StoredUpload } from './stored-upload.js';

// A Worker may have six connections open at once.
const PARTS_AT_ONCE = 4;

export class PartReader implements Body {
  readonly #upload: StoredUpload;
  readonly #count: number;
  readonly #tail: Uint8Array;
  #file: TemporaryFile | undefined;
  #waiting: Uint8Array[] = [];
  #next = 0;

  /** `tail` came with the last request, and follows the `count` stored parts. */
  constructor(upload: StoredUpload, count: number, tail: Uint8Array) {
    this.#upload = upload;
    this.#count = count;
    this.#tail = tail;
  }

  async #fetch(first: number): Promise<Uint8Array[]> {
    const parts = await this.#upload.readParts(first, Math.min(first + PARTS_AT_ONCE, this.#count));
    if (parts.some((part) => part?.length !== PART_BYTES)) throw uploadIncomplete();
    return parts as Uint8Array[];
  }

  /**
   * Copies the parts out of the database before the import takes its connection. Imports that each held one connection of a
   * pool and waited for another would deadlock. A Worker has no files, but nor can its requests share a pool.
   */
  async prepare(signal: AbortSignal): Promise<void> {
    if (!this.#upload.isInDatabase || this.#count <= PARTS_AT_ONCE) return;
    this.#file = await temporaryFileIfAllowed().catch(ignore as () => undefined);
    for (let at = 0; this.#file && at < this.#count; ) {
      signal.throwIfAborted();
      for (const part of await this.#fetch(at)) await this.#file.write(part, at++ * PART_BYTES);
    }
  }

  /** The first call comes before the import connects. */
  async read(): Promise<Uint8Array | null> {
    const at = this.#next++;
    if (at >= this.#count) return at === this.#count && this.#tail.length > 0 ? this.#tail : null;
    if (this.#file) {
      const part = new Uint8Array(PART_BYTES);
      await this.#file.read(part, at * PART_BYTES);
      return part;
    }
    if (this.#waiting.length === 0) this.#waiting = await this.#fetch(at);
    return this.#waiting.shift() as Uint8Array;
  }

  async close(): Promise<void> {
    await this.#file?.close().catch(ignore);
  }
}
