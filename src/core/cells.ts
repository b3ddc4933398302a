import { NO_BYTES } from '../base/bytes.js';
import { Batch } from './batch.js';
import { checked, type Handle, present } from './instance.js';
import type { Owner } from './owner.js';
import { encodeAll } from './strings.js';

/** The length of a cell in binary form is listed as this number minus its size in bytes. */
export const PACKED_LENGTH = -16;

/**
 * Added to the length of a cell that was a number or a date in its source, not text. See SAVED_EXACT in wasm/batch.h.
 */
export const EXACT_LENGTH = 2 ** 30;

/** The `rows` of wasm/formats/rows.h. The views last until the module that made them is next called. */
export interface MadeRows {
  count: number;
  width: number;
  records: Uint8Array;
  cells: Uint8Array;
  aside: Uint8Array;
  text: Uint8Array;
}

/** Brings JavaScript strings into the core, a batch at a time, as wasm/read/cells.h describes. */
export class CellSource {
  readonly #owner: Owner;
  readonly #handle: Handle;

  constructor(owner: Owner) {
    this.#owner = owner;
    this.#handle = present(owner.core.call.cells_create(owner.handle));
  }

  /** `text` is the cells joined, whole or in parts, and must be well formed. A length of -1 is NULL. */
  load(
    text: string | readonly string[],
    lengths: Int32Array,
    rows: number,
    firstRow: number,
    packed: Uint8Array = NO_BYTES,
  ): Batch {
    const { core } = this.#owner;
    const texts = typeof text === 'string' ? [text] : text;
    const characters = texts.reduce((sum, { length }) => sum + length, 0);
    checked(core.call.cells_reserve(this.#handle, 3 * characters + packed.length, lengths.length));
    const written = encodeAll(core, texts, core.result(0), 3 * characters);
    if (packed.length) core.bytes(core.result(0) + written, packed.length).set(packed);
    new Int32Array(core.buffer, core.result(1), lengths.length).set(lengths);
    const bytes = written + packed.length;
    const units = characters + packed.length;
    checked(core.call.cells_split(this.#handle, bytes, units, rows, lengths.length / rows, firstRow));
    return Batch.fromResults(core, this.#handle);
  }

  /** `saved` is what `Batch.save` gave. `lines` has each row's line, or only the first if the rest follow on. */
  restore(saved: Uint8Array, rows: number, width: number, lines: readonly number[]): Batch {
    const { core } = this.#owner;
    const lengths = saved.subarray(0, 4 * rows * width);
    const text = saved.subarray(4 * rows * width);
    checked(core.call.cells_reserve(this.#handle, text.length, rows * width));
    core.bytes(core.result(0), text.length).set(text);
    core.bytes(core.result(1), lengths.length).set(lengths);
    checked(core.call.cells_split(this.#handle, text.length, text.length, rows, width, lines[0] ?? 1));
    const batch = Batch.fromResults(core, this.#handle);
    if (lines.length > 1) batch.setLines(lines);
    return batch;
  }

  /** For at least one row. With `binary`, the cells hold binary forms. */
  adopt({ count, width, records, cells, aside, text }: MadeRows, binary = false): Batch {
    const { core } = this.#owner;
    checked(core.call.cells_reserve(this.#handle, records.length + cells.length + aside.length + text.length, 0));
    let at = core.result(0);
    for (const part of [records, cells, aside, text]) {
      core.bytes(at, part.length).set(part);
      at += part.length;
    }
    checked(core.call.cells_adopt(this.#handle, count, width, aside.length, binary));
    return Batch.fromResults(core, this.#handle);
  }

  close(): void {
    this.#owner.release(this.#handle);
  }
}
