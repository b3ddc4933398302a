import { encodeTextInto, NO_BYTES } from '../base/bytes.js';
import { Batch } from './batch.js';
import { checked, type Handle, present } from './instance.js';
import type { Owner } from './owner.js';

/** A packed cell's length is listed as this, less its bytes. */
export const PACKED_LENGTH = -16;

/** Brings JavaScript strings into the core, a batch at a time, as wasm/read/cells.h describes. */
export class CellSource {
  readonly #owner: Owner;
  readonly #handle: Handle;

  constructor(owner: Owner) {
    this.#owner = owner;
    this.#handle = present(owner.core.call.cells_create(owner.handle));
  }

  /** `text` is the cells joined, and must be well formed. A length of -1 is NULL. */
  load(text: string, lengths: Int32Array, rows: number, firstRow: number, packed: Uint8Array = NO_BYTES): Batch {
    const { core } = this.#owner;
    const room = 3 * text.length + packed.length;
    checked(core.call.cells_reserve(this.#handle, room, lengths.length));
    const into = core.bytes(core.result(0), room);
    const written = encodeTextInto(text, into);
    into.set(packed, written);
    new Int32Array(core.buffer, core.result(1), lengths.length).set(lengths);
    const [bytes, units] = [written + packed.length, text.length + packed.length];
    checked(core.call.cells_split(this.#handle, bytes, units, rows, lengths.length / rows, firstRow));
    return new Batch(core, this.#handle);
  }

  close(): void {
    this.#owner.release(this.#handle);
  }
}
