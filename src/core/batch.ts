// A batch of rows in the core's memory, and the operations on its cells. wasm/batch.h has the layout.
import { decodeText, NO_BYTES } from '../base/bytes.js';
import { type Core, checked, type Handle } from './instance.js';
import { Slice } from './slice.js';
import type { Spelling } from './spelling.js';
import { setSpelling } from './spelling.js';
import { decodeAscii, decodeBytewise } from './strings.js';

const RECORD_BYTES = 16;

/** The length of a cell whose key the row lacks. */
export const MISSING = -2;

/** The source line and text of each row: the `record` structs of wasm/batch.h, and the bytes that they point into. */
export class Records {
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

  withoutText(): Records {
    return new Records(this.#records, new Uint8Array(), this.#rawStart);
  }
}

function sliceRows(text: string, origin: number, spans: Int32Array, count: number, width: number): (string | null)[][] {
  const rows = new Array<(string | null)[]>(count);
  for (let index = 0, at = 0; index < count; index++) {
    const row = new Array<string | null>(width);
    for (let column = 0; column < width; column++, at += 2) {
      const start = ((spans[at] as number) - origin) | 0;
      const length = spans[at + 1] as number;
      row[column] = length < 0 ? null : text.slice(start, start + length);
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

/** Where a batch lies in the core's memory. */
interface Addresses {
  raw: number;
  inputBytes: number;
  records: number;
  cells: number;
  shared: SharedText;
}

/** Rows of cells inside the core. They are valid until the next call to the reader or cell source that made them. */
export class Batch {
  readonly #core: Core;
  readonly #addresses: Addresses;
  readonly #records: number;
  readonly #cells: number;

  /** `start` is the number of its first row among those that the source holds. */
  private constructor(
    core: Core,
    addresses: Addresses,
    readonly source: Handle,
    readonly start: number,
    readonly rows: number,
    readonly width: number,
  ) {
    this.#core = core;
    this.#addresses = addresses;
    this.#records = addresses.records + start * RECORD_BYTES;
    this.#cells = addresses.cells + 8 * start * width;
  }

  /** Reads the results of the core's last call, which made the batch. */
  static fromResults(core: Core, source: Handle, shared: SharedText = { start: 0 }): Batch {
    const raw = core.integer(2);
    const records = core.integer(3);
    const cells = core.integer(4);
    const inputBytes = core.integer(11);
    return new Batch(core, { raw, inputBytes, records, cells, shared }, source, 0, core.integer(0), core.integer(1));
  }

  /** Some of the rows. Nothing is copied. */
  slice(from: number, to = this.rows): Batch {
    if (from === 0 && to === this.rows) return this;
    return new Batch(this.#core, this.#addresses, this.source, this.start + from, to - from, this.width);
  }

  /**
   * Keeps only these rows, which must be in order, by moving them to the front. Use only the returned batch afterwards.
   */
  keep(rows: readonly number[]): Batch {
    const spans = this.#spans();
    const step = 2 * this.width;
    const records = this.#core.bytes(this.#records, this.rows * RECORD_BYTES);
    rows.forEach((row, to) => {
      spans.copyWithin(to * step, row * step, (row + 1) * step);
      records.copyWithin(to * RECORD_BYTES, row * RECORD_BYTES, (row + 1) * RECORD_BYTES);
    });
    return this.slice(0, rows.length);
  }

  /** Whether the rows are on consecutive lines. */
  get isConsecutive(): boolean {
    return this.line(this.rows - 1) - this.line(0) === this.rows - 1;
  }

  setLines(lines: readonly number[]): void {
    const records = new DataView(this.#core.buffer, this.#records);
    lines.forEach((line, row) => void records.setFloat64(row * RECORD_BYTES + 8, line, true));
  }

  shiftLines(by: number): void {
    const records = new Float64Array(this.#core.buffer, this.#records, 2 * this.rows);
    for (let at = 1; at < records.length; at += 2) records[at] = (records[at] as number) + by;
  }

  line(row: number): number {
    return new DataView(this.#core.buffer).getFloat64(this.#records + row * RECORD_BYTES + 8, true);
  }

  /** Where the row starts in the input that the reader holds. */
  offset(row: number): number {
    return new DataView(this.#core.buffer).getUint32(this.#records + row * RECORD_BYTES, true);
  }

  /** How many bytes of input the rows take. */
  get textBytes(): number {
    const end = new DataView(this.#core.buffer).getUint32(this.#records + (this.rows - 1) * RECORD_BYTES + 4, true);
    return end - this.offset(0);
  }

  /** The input from which these rows were read. */
  input(): Slice {
    return new Slice(this.#core, this.#addresses.raw + this.offset(0), this.textBytes);
  }

  /** The input from the first row on, with what the source holds past the last. */
  inputOnward(): Slice {
    return new Slice(this.#core, this.#addresses.raw + this.offset(0), this.#addresses.inputBytes - this.offset(0));
  }

  /** Serializes the cells into the scratch space, for `CellSource.restore`. */
  save(): Slice {
    const length = checked(this.#core.call.batch_save(this.source, this.start, this.start + this.rows));
    return new Slice(this.#core, this.#core.result(0), length);
  }

  /** The OR of the traits of a column's cells, and the first row that has any of `watched`. */
  collectStats(column: number, watched: number): { traits: number; example: number | undefined } {
    const core = this.#core;
    const { source, start, rows } = this;
    const traits = checked(core.call.batch_column_traits(source, start, start + rows, column, watched));
    return { traits, example: core.result(0) < start + rows ? core.result(0) - start : undefined };
  }

  /** How many rows come before the first whose cell needs a decimal mark or a date order that `spelling` lacks. */
  rowsBeforeUnsettled(column: number, spelling: Spelling): number {
    const core = this.#core;
    const { source, start, rows } = this;
    setSpelling(core, spelling);
    return checked(core.call.batch_find_ambiguous(source, start, start + rows, column)) - start;
  }

  /** How many rows come before the first whose cell has exactly these bytes. */
  rowsBefore(column: number, bytes: Uint8Array): number {
    const spans = this.#spans();
    const memory = new Uint8Array(this.#core.buffer);
    const { rows, width } = this;
    for (let row = 0, at = 2 * column; row < rows; row++, at += 2 * width) {
      if (spans[at + 1] !== bytes.length) continue;
      const start = (spans[at] as number) >>> 0;
      let same = 0;
      while (same < bytes.length && memory[start + same] === bytes[same]) same++;
      if (same === bytes.length) return row;
    }
    return rows;
  }

  /**
   * Adds rows to `sums`, which holds the `column_sum` of wasm/column_stats.h for each column. It stops before the
   * first row after `from` that may be a total, since a cell is close to its sum. Returns that row, or the row count.
   */
  addToSums(sums: Float64Array, from: number): number {
    const core = this.#core;
    const { source, start, rows } = this;
    const bytes = new Uint8Array(sums.buffer);
    core.setScratch(bytes);
    const end = checked(core.call.batch_add_to_sums(source, start + from, start + rows, sums.length / 4));
    bytes.set(core.bytes(core.result(0), bytes.length));
    return end - start;
  }

  /** How many rows at the start agree on which of these columns are missing. */
  rowsAlikeIn(columns: readonly number[]): number {
    const spans = this.#spans();
    const { width } = this;
    const lacks = (row: number, column: number) => spans[2 * (row * width + column) + 1] === MISSING;
    for (let row = 1; columns.length > 0 && row < this.rows; row++) {
      for (const column of columns) if (lacks(row, column) !== lacks(0, column)) return row;
    }
    return this.rows;
  }

  /** For a batch of text. */
  cell(row: number, column: number): string | null {
    const [at = 0, length = -1] = new Int32Array(this.#core.buffer, this.#cells + 8 * (row * this.width + column), 2);
    return length < 0 ? null : decodeText(this.#core.bytes(at, length));
  }

  /** For a batch of text. */
  cells(row: number): (string | null)[] {
    return Array.from({ length: this.width }, (_, column) => this.cell(row, column));
  }

  /** For a batch straight from a workbook: whether the cell is stored as a number or a date, rather than as text. */
  isExact(row: number, column: number): boolean {
    return (this.#spans()[2 * (row * this.width + column)] as number) < this.#addresses.raw;
  }

  /** Each cell's address and length, in a view of the core's memory. */
  get cellSpans(): Int32Array {
    return this.#spans();
  }

  #spans(): Int32Array {
    return new Int32Array(this.#core.buffer, this.#cells, 2 * this.rows * this.width);
  }

  /** Whether the cells stand in the input as they are, and that is ASCII with no zero byte. */
  isAscii(): boolean {
    return checked(this.#core.call.batch_is_ascii(this.source)) > 0;
  }

  /** For a batch that `isAscii`: its rows, cut from one string of its input, so that no cell is copied first. */
  strings(): (string | null)[][] {
    const core = this.#core;
    const { raw, inputBytes, shared } = this.#addresses;
    const first = this.offset(0);
    if (shared.text === undefined && inputBytes - first >= LARGE_STRING_BYTES) {
      shared.text = decodeBytewise(core, raw + first, inputBytes - first);
      shared.start = first;
    }
    const text = shared.text ?? decodeAscii(core, raw + first, this.textBytes);
    return sliceRows(text, raw + (shared.text ? shared.start : first), this.#spans(), this.rows, this.width);
  }

  lacks(row: number, column: number): boolean {
    return this.#spans()[2 * (row * this.width + column) + 1] === MISSING;
  }

  rowsLacking(column: number): number[] {
    const spans = this.#spans();
    const { rows, width } = this;
    const found: number[] = [];
    for (let row = 0; row < rows; row++) if (spans[2 * (row * width + column) + 1] === MISSING) found.push(row);
    return found;
  }

  /** Makes each of these columns' empty cells count as a key that its row lacks. */
  dropEmpty(columns: readonly number[], nullsToo: boolean): void {
    const spans = this.#spans();
    const { rows, width } = this;
    for (let row = 0; row < rows; row++) {
      for (const column of columns) {
        const at = 2 * (row * width + column) + 1;
        if (spans[at] === 0 || (nullsToo && spans[at] === -1)) spans[at] = MISSING;
      }
    }
  }

  /** Fills the NULL and missing cells of `column` from the column `from`. */
  fillGaps(column: number, from: number): void {
    const spans = this.#spans();
    for (let row = 0; row < spans.length; row += 2 * this.width) {
      const length = spans[row + 2 * column + 1];
      if (length === -1 || length === MISSING) spans.copyWithin(row + 2 * column, row + 2 * from, row + 2 * from + 2);
    }
  }

  /** Points a column's cells at those of a column of `other`. They are valid while both batches are. */
  borrowColumn(column: number, other: Batch, otherColumn: number): void {
    const own = this.#spans();
    const borrowed = other.#spans();
    for (let row = 0; row < other.rows; row++) {
      const to = 2 * (row * this.width + column);
      const at = 2 * (row * other.width + otherColumn);
      own[to] = borrowed[at] as number;
      own[to + 1] = borrowed[at + 1] as number;
    }
  }

  /** Points one cell at the first cell of a row of `other`. It is valid while both batches are. */
  borrowCell(row: number, column: number, other: Batch, otherRow: number): void {
    const at = 2 * otherRow * other.width;
    this.#spans().set(other.#spans().subarray(at, at + 2), 2 * (row * this.width + column));
  }

  cellsStartingWith(byte: number): [row: number, column: number][] {
    const spans = this.#spans();
    const memory = new Uint8Array(this.#core.buffer);
    const { width } = this;
    const found: [number, number][] = [];
    for (let cell = 0; 2 * cell < spans.length; cell++) {
      if ((spans[2 * cell + 1] as number) > 0 && memory[(spans[2 * cell] as number) >>> 0] === byte)
        found.push([Math.floor(cell / width), cell % width]);
    }
    return found;
  }

  dropFirstByte(row: number, column: number): void {
    const spans = this.#spans();
    const at = 2 * (row * this.width + column);
    spans.set([(spans[at] as number) + 1, (spans[at + 1] as number) - 1], at);
  }

  /** A copy that outlives the batch. */
  records(withText: boolean): Records {
    const records = new DataView(this.#core.bytes(this.#records, this.rows * RECORD_BYTES).slice().buffer);
    return new Records(records, withText ? this.input().copy() : NO_BYTES, this.offset(0));
  }
}
