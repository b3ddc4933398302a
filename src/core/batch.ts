import { decodeText } from '../base/bytes.js';
import { type Core, checked, type Handle } from './instance.js';
import { checksumInside } from './stateless.js';
import { decodeAscii, decodeBytewise } from './strings.js';

const RECORD_BYTES = 16;

/** The length of a cell whose key the row lacks. */
export const MISSING = -2;

/** Where rows came from: the `record` of wasm/batch.h for each, and the bytes they point into. */
export class Origins {
  readonly #records: DataView;
  readonly #raw: Uint8Array;
  readonly #rawStart: number;

  constructor(records: DataView, raw: Uint8Array, rawStart: number) {
    this.#records = records;
    this.#raw = raw;
    this.#rawStart = rawStart;
  }

  line(row: number): number {
    return this.#records.getFloat64(row * RECORD_BYTES + 8, true);
  }

  bytes(row: number): Uint8Array {
    const offset = (field: number) => this.#records.getUint32(row * RECORD_BYTES + field, true) - this.#rawStart;
    return this.#raw.subarray(offset(0), offset(4));
  }

  text(row: number): string {
    return decodeText(this.bytes(row));
  }

  get textBytes(): number {
    return this.#raw.length;
  }

  withoutText(): Origins {
    return new Origins(this.#records, new Uint8Array(), this.#rawStart);
  }
}

function cutRows(text: string, origin: number, spans: Int32Array, count: number, width: number): (string | null)[][] {
  const rows = new Array<(string | null)[]>(count);
  for (let index = 0, at = 0; index < count; index++) {
    const row = new Array<string | null>(width);
    for (let column = 0; column < width; column++, at += 2) {
      const start = ((spans[at] as number) - origin) | 0;
      const length = spans[at + 1] as number;
      row[column] = length < 0 ? null : text.substring(start, start + length);
    }
    rows[index] = row;
  }
  return rows;
}

// Only parseSync gives the reader this much at once, unless a row is long.
const LARGE_STRING_BYTES = 256 * 1024;

/** A reader's input from `start` on, as one string for all the batches of a large chunk. */
export interface SharedText {
  text?: string | undefined;
  start: number;
}

/** Rows of cells inside the core. They last until their source is next called. */
export class Batch {
  readonly source: Handle;
  readonly rows: number;
  readonly width: number;
  readonly #core: Core;
  readonly #raw: number;
  readonly #records: number;
  readonly #cells: number;
  readonly #inputBytes: number;
  readonly #shared: SharedText;

  /** Takes the answers of the call that made the batch. */
  constructor(core: Core, source: Handle, shared: SharedText = { start: 0 }) {
    this.#shared = shared;
    this.#core = core;
    this.source = source;
    this.rows = core.result(0);
    this.width = core.result(1);
    this.#raw = core.result(2);
    this.#records = core.result(3);
    this.#cells = core.result(4);
    this.#inputBytes = core.result(11);
  }

  line(row: number): number {
    return new DataView(this.#core.buffer).getFloat64(this.#records + row * RECORD_BYTES + 8, true);
  }

  /** Where the row starts in the input that the reader holds. */
  offset(row: number): number {
    return new DataView(this.#core.buffer).getUint32(this.#records + row * RECORD_BYTES, true);
  }

  /** How much of that input the rows take. */
  get textBytes(): number {
    const end = new DataView(this.#core.buffer).getUint32(this.#records + (this.rows - 1) * RECORD_BYTES + 4, true);
    return end - this.offset(0);
  }

  /** A copy of that much. */
  input(): Uint8Array<ArrayBuffer> {
    return this.#core.bytes(this.#raw + this.offset(0), this.textBytes).slice();
  }

  /** A copy of the source's input from this row on. */
  inputFrom(row: number): Uint8Array {
    return this.#core.bytes(this.#raw, this.#inputBytes).slice(this.offset(row));
  }

  /** Adds the rows' input to a checksum. */
  checksum(previous: number): number {
    return checksumInside(this.#core, this.#raw + this.offset(0), this.textBytes, previous);
  }

  /** For a batch of text. */
  cell(row: number, column: number): string | null {
    const [at = 0, length = -1] = new Int32Array(this.#core.buffer, this.#cells + 8 * (row * this.width + column), 2);
    return length < 0 ? null : decodeText(this.#core.bytes(at, length));
  }

  /** Each cell's address and length. */
  #spans(): Int32Array {
    return new Int32Array(this.#core.buffer, this.#cells, 2 * this.rows * this.width);
  }

  /** Whether the cells stand in the input as they are, and that is ASCII with no zero byte. */
  isAscii(): boolean {
    return checked(this.#core.call.batch_is_ascii(this.source)) > 0;
  }

  /** For a batch that `isAscii`: its rows, cut from one string of its input, so that no cell is copied first. */
  strings(): (string | null)[][] {
    const [core, shared, first] = [this.#core, this.#shared, this.offset(0)];
    if (shared.text === undefined && this.#inputBytes - first >= LARGE_STRING_BYTES) {
      shared.text = decodeBytewise(core, this.#raw + first, this.#inputBytes - first);
      shared.start = first;
    }
    const text = shared.text ?? decodeAscii(core, this.#raw + first, this.textBytes);
    return cutRows(text, this.#raw + (shared.text ? shared.start : first), this.#spans(), this.rows, this.width);
  }

  lacks(row: number, column: number): boolean {
    return this.#spans()[2 * (row * this.width + column) + 1] === MISSING;
  }

  /** From that row on, a column's cells become those of a column of `other`, for as long as both last. */
  borrowColumn(column: number, from: number, other: Batch, otherColumn: number): void {
    const [own, lent] = [this.#spans(), other.#spans()];
    for (let row = 0; row < other.rows; row++) {
      const to = 2 * ((from + row) * this.width + column);
      const at = 2 * (row * other.width + otherColumn);
      own[to] = lent[at] as number;
      own[to + 1] = lent[at + 1] as number;
    }
  }

  /** A copy that outlives the batch, in which row 0 is `from`. */
  origins(from: number, to: number, withText: boolean): Origins {
    const copy = this.#core.bytes(this.#records + from * RECORD_BYTES, (to - from) * RECORD_BYTES).slice();
    const records = new DataView(copy.buffer);
    const start = records.getUint32(0, true);
    const end = withText ? records.getUint32(records.byteLength - RECORD_BYTES + 4, true) : start;
    return new Origins(records, this.#core.bytes(this.#raw + start, end - start).slice(), start);
  }
}
