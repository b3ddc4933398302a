// Scans a sheet's XML into rows, or reads the shared strings, in one pass. It wraps wasm/formats/sheet.h.
import { decodeText, NO_BYTES, viewOf } from '../../base/bytes.js';
import { quoted } from '../../base/error.js';
import { problemError, rowTooLarge } from '../../base/problem.js';
import type { MadeRows } from '../../core/cells.js';
import type { FormatsModule } from '../../core/formats-module.js';
import type { Occurrences } from '../../core/reader.js';
import type { Budget } from '../../input/budget.js';
import { MIB, overLimit } from '../../input/file-errors.js';
import type { ZipEntry } from '../../input/zip.js';
import { damagedWorkbook, xmlFailure } from './parts.js';

const STATUSES = [
  'rows',
  'needs input',
  'done',
  'stray row',
  'error row',
  'needs merges',
  'malformed',
  'doctype',
  'cut off',
  'row too large',
  'bad encoding',
  'bad cell',
] as const;

/** In the order of wasm/formats/sheet_values.h. */
const CELL_KINDS = [
  'text',
  'error',
  'unsaved',
  'code',
  'boolean',
  'int4',
  'int8',
  'decimal',
  'date',
  'timestamp',
  'time',
  'duration',
] as const;

export type CellKind = (typeof CELL_KINDS)[number];

/** What a column is read for, in the order of wasm/formats/sheet_values.h. */
const COLUMN_USES = ['untyped', 'text', 'time', 'other type', 'nothing'] as const;

export type ColumnUse = (typeof COLUMN_USES)[number];

const MAX_STRINGS_BYTES = 512 * MIB;

/** The part of a sheet to read. Columns count from 0, and `endLine` is the first line not to read. */
export interface Area {
  firstLine: number;
  endLine?: number | undefined;
  firstColumn?: number;
  /** Without it, each batch is one row, from column A to its last value. */
  width?: number;
}

/**
 * With `stray`, it is one row from column A on, which has a value beside the area. With `hasErrorCell`, it is one row
 * that has an error or a formula that was never calculated.
 */
export type ScannedRows = MadeRows & { stray: boolean; hasErrorCell: boolean };

export interface SheetRow {
  line: number;
  cells: (string | null)[];
  /** For each cell, whether it is a number, a date or a boolean, and not text. */
  typed: boolean[];
}

export const lineOf = ({ records }: MadeRows, row: number): number => viewOf(records).getFloat64(16 * row + 8, true);

/** For a batch of one row. */
export function onlyRow(rows: MadeRows): SheetRow {
  const { width, aside, text } = rows;
  const spans = viewOf(rows.cells);
  const row: SheetRow = { line: lineOf(rows, 0), cells: [], typed: [] };
  for (let column = 0; column < width; column++) {
    const at = spans.getUint32(8 * column, true);
    const length = spans.getInt32(8 * column + 4, true);
    const from = at < aside.length ? aside.subarray(at) : text.subarray(at - aside.length);
    row.cells.push(length < 0 ? null : decodeText(from.subarray(0, length)));
    row.typed.push(at < aside.length);
  }
  return row;
}

/** The same rows, with NULL for each cell that is not stored as text. */
export function withoutExactCells(rows: MadeRows): MadeRows {
  const spans = new Int32Array(rows.cells.slice().buffer);
  for (let at = 0; at < spans.length; at += 2) if ((spans[at] as number) < rows.aside.length) spans[at + 1] = -1;
  return { ...rows, cells: new Uint8Array(spans.buffer) };
}

/** A, B, … Z, AA, from 0. */
export const columnLetters = (column: number): string =>
  (column < 26 ? '' : columnLetters(Math.floor(column / 26) - 1)) + String.fromCharCode(65 + (column % 26));

export class Scanner {
  readonly #module: FormatsModule;
  readonly #part: ZipEntry;
  readonly #input: ReturnType<ZipEntry['open']>;
  readonly #maxRowBytes: number;
  readonly #budget: Budget;
  #lastBytes = 0;
  #at: number;

  constructor(
    module: FormatsModule,
    part: ZipEntry,
    maxRowBytes: number,
    budget: Budget,
    area: Area = { firstLine: 0 },
  ) {
    const { firstLine, endLine = -1, firstColumn = 0, width = 0 } = area;
    this.#module = module;
    this.#part = part;
    this.#maxRowBytes = maxRowBytes;
    this.#budget = budget;
    this.#input = part.open();
    this.#at = module.call.scanner_create(maxRowBytes, Math.min(firstLine, 2 ** 31), endLine, firstColumn, width);
  }

  /** For the pass that loads the rows, which also fills merged cells. Call it before the first is read. */
  loadFor(uses: readonly ColumnUse[]): void {
    this.#module
      .bytes(this.#module.call.scanner_load(this.#at), uses.length)
      .set(uses.map((use) => COLUMN_USES.indexOf(use)));
  }

  /** `null` at the end. */
  async next(): Promise<ScannedRows | null> {
    // Some passes discard their rows, so the scanner counts them against the budget itself. It counts the previous
    // batch, since a view of the module's memory must not be held across an await.
    await this.#budget.step(this.#lastBytes);
    if (!this.#at) return null;
    const status = await this.#advance(this.#module.call.scan_rows);
    if (status === 'done') return null;
    const rows = {
      ...this.#module.rows(this.#at),
      stray: status === 'stray row',
      hasErrorCell: status === 'error row',
    };
    this.#lastBytes = rows.text.length + rows.width * rows.count;
    return rows;
  }

  /** What is wrong with a cell of the error row that was just read. */
  errorIn(column: number): 'error' | 'unsaved' | undefined {
    const kind =
      CELL_KINDS[this.#module.bytes(this.#module.call.scanner_cell_errors(this.#at) + column, 1)[0] as number];
    return kind === 'error' || kind === 'unsaved' ? kind : undefined;
  }

  async #readMerges(): Promise<void> {
    const scanner = new Scanner(this.#module, this.#part, this.#maxRowBytes, this.#budget);
    try {
      await scanner.#advance(this.#module.call.scan_merges);
    } catch (error) {
      // A workbook that is kept open must not take half of the list for all of it.
      this.#module.call.workbook_forget_merges();
      throw error;
    } finally {
      scanner.close();
    }
  }

  async readStrings(): Promise<void> {
    await this.#advance((scanner) => {
      if (this.#module.call.workbook_bytes() <= MAX_STRINGS_BYTES) return this.#module.call.scan_strings(scanner);
      const message = `the workbook's shared strings are over the limit of ${MAX_STRINGS_BYTES / MIB} MiB`;
      throw overLimit(message, 'Save the sheet as CSV.');
    });
  }

  async #advance(scan: (scanner: number) => number): Promise<'rows' | 'stray row' | 'error row' | 'done'> {
    const module = this.#module;
    for (;;) {
      const status = STATUSES[scan(this.#at)] ?? 'malformed';
      if (status === 'rows' || status === 'stray row' || status === 'error row') return status;
      if (status === 'needs merges') {
        await this.#readMerges();
        if (!this.#at) return 'done';
        continue;
      }
      if (status !== 'needs input') {
        // The archive's checksum comes at the end, and says more of damage than the XML does.
        if (status !== 'row too large' && status !== 'doctype') while (await this.#input.read());
        if (status === 'done') return status;
        throw this.#failure(status);
      }
      const chunk = await this.#input.read();
      if (!this.#at) return 'done';
      const bytes = chunk ?? NO_BYTES;
      module.bytes(module.call.scanner_add_input(this.#at, bytes.length, !chunk), bytes.length).set(bytes);
    }
  }

  #failure(status: 'malformed' | 'doctype' | 'cut off' | 'row too large' | 'bad encoding' | 'bad cell'): Error {
    const line = this.#module.call.scanner_line(this.#at) || undefined;
    const name = quoted(this.#part.name);
    if (status === 'row too large') return problemError(rowTooLarge(this.#maxRowBytes, line));
    if (status === 'bad encoding') return damagedWorkbook(`${name} has text that is not UTF-8`, line);
    if (status === 'bad cell') return damagedWorkbook('a cell is out of place, or has a value that cannot be', line);
    return xmlFailure(status, this.#part, line);
  }

  /** The kinds of cell that a column of the area has held so far. */
  kindsIn(column: number): CellKind[] {
    const held = this.#module.call.scanner_held(this.#at, column);
    return CELL_KINDS.filter((_, bit) => held & (1 << bit));
  }

  remarks(): Record<'hiddenRows' | 'blankRows', Occurrences> {
    const numbers = this.#module.doubles(this.#module.call.scanner_remarks(this.#at), 4);
    const remark = (at: number) => ({ count: numbers[at] as number, line: numbers[at + 1] as number });
    return { hiddenRows: remark(0), blankRows: remark(2) };
  }

  close(): void {
    this.#input.close();
    if (this.#at) this.#module.call.scanner_destroy(this.#at);
    this.#at = 0;
  }
}
