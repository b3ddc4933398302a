// The rows that an import refused, and what the person has done to them since.
import { parseSync } from '../codec/parse.js';
import type { FileDialect } from '../formats/file-dialect.js';
import type { GatewayReject } from '../upload/protocol.js';
import type { Column } from './destination.js';
import type { Cells } from './marked-file.js';
import type { Reading } from './reading.js';
import { type UnknownValue, UnknownValues } from './unknown-values.js';

export interface BadRow extends GatewayReject {
  /** The cells with the person's edits. Unset until they have edited one. */
  edited?: Cells;
  dropped?: boolean;
}

/** A cell that is at fault, or was until the person changed it. */
export type CellState = 'bad' | 'changed' | '';

// The most that the tab holds. Further rows are only in the download.
const MAX_ROWS = 100_000;
const MAX_CHARACTERS = 32 * 1024 * 1024;

/** Splits a record into cells. One that cannot be parsed stays one cell, so that it cannot pass for a good row. */
export function splitRecord(text: string, dialect: FileDialect): Cells {
  const { delimiter = ',', quote = '"', escape, spaceAfterDelimiter } = dialect;
  const tidy = (cell: string | null, at: number) =>
    spaceAfterDelimiter && at > 0 ? cell?.replace(/^ /, '') || null : cell;
  if (!text.includes(quote)) return text.split(delimiter).map((cell, at) => tidy(cell || null, at));
  // The parser takes a quote only at the very start of a field. Every other part of the text is outside quotes.
  const closeUp = (part: string, at: number) => (at % 2 ? part : part.replaceAll(`${delimiter} `, delimiter));
  const record = spaceAfterDelimiter ? text.split(quote).map(closeUp).join(quote) : text;
  try {
    const [cells, more] = parseSync(record, { format: 'csv', rules: 'spreadsheet', delimiter, quote, escape });
    return cells && !more ? cells : [text];
  } catch {
    return [text];
  }
}

export class BadRows {
  readonly rows: BadRow[] = [];
  /** False once a row was not kept. */
  isComplete = true;
  /** Whether leaving would lose the person's work. */
  isTouched = false;
  readonly unknown: UnknownValues;
  /** Which page of the unknown values is shown. */
  readonly valuesPlace = { page: 0 };
  /** The cell in which the person is typing. It shows their letters, even while those spell a matched value. */
  typing: { row: BadRow; at: number } | undefined;
  /** The columns whose values can be matched, each with its place in a row. */
  readonly #matchable: { column: Column; at: number }[];
  #characters = 0;

  constructor(
    readonly reading: Reading,
    readonly columns: readonly Column[],
  ) {
    this.unknown = new UnknownValues(columns, reading.importDialect.values);
    this.#matchable = columns
      .map((column) => ({ column, at: reading.targets.indexOf(column.name) }))
      .filter(({ column, at }) => at >= 0 && (column.choices || column.derived === 'lookup'));
  }

  /** False if there is no room for it. */
  add(row: BadRow): boolean {
    for (const { column, value } of this.#matchableIn(row))
      this.unknown.add(column, value, column.name === row.column && isUnknownValue(column, row));
    this.#characters += row.text.length + row.message.length;
    this.isComplete &&= this.rows.length < MAX_ROWS && this.#characters <= MAX_CHARACTERS;
    if (this.isComplete) this.rows.push(row);
    return this.isComplete;
  }

  /** The row's values that can be matched. If its cells may have shifted, only the one that the error names is used. */
  #matchableIn(row: BadRow): { column: Column; value: string }[] {
    if (this.#matchable.length === 0 || row.dropped) return [];
    const cells = this.cellsOf(row);
    const isShifted = cells.length !== this.reading.names.length;
    return this.#matchable.flatMap(({ column, at }) => {
      const value = cells[at];
      const isAtFault = column.name === row.column && isUnknownValue(column, row);
      return value && (isAtFault || (!isShifted && value !== this.reading.importDialect.null))
        ? [{ column, value }]
        : [];
    });
  }

  #change(row: BadRow, change: Partial<BadRow>): void {
    for (const { column, value } of this.#matchableIn(row)) this.unknown.count(column.name, value, -1);
    Object.assign(row, change);
    for (const { column, value } of this.#matchableIn(row)) this.unknown.count(column.name, value, 1);
    this.isTouched = true;
  }

  /** The import's `dialect.values`: the matches of earlier rounds, and of this one. */
  get values(): FileDialect['values'] {
    return this.unknown.toValues();
  }

  /** With the person's edits, and before any value is matched. */
  cellsOf({ edited, text }: Pick<BadRow, 'edited' | 'text'>): Cells {
    if (edited) return edited;
    const cells = splitRecord(text, this.reading.importDialect);
    return this.#trimmed(cells.length > this.reading.lead ? cells.slice(this.reading.lead) : cells);
  }

  /** The cells as they would be imported, with edits and matched values. */
  matchedCellsOf(row: BadRow): Cells {
    return this.cellsOf(row).map((cell, at) => this.unknown.find(this.reading.targets[at], cell)?.meant ?? cell);
  }

  /** A state for each cell, and for each column that the row is too short to reach. */
  statesOf(row: BadRow): CellState[] {
    const { names, targets } = this.reading;
    const original = this.cellsOf({ text: row.text });
    const cells = this.cellsOf(row);
    return Array.from({ length: Math.max(names.length, original.length) }, (_, at) => {
      if (row.dropped) return '';
      const [before, now] = [original, cells].map((some) => this.unknown.find(targets[at], some[at]));
      if (now && !now.meant) return 'bad';
      const isAtFault = targets[at] ? targets[at] === row.column : at >= names.length && !!cells[at];
      if (!isAtFault && !before) return '';
      const isAsSent = (now?.meant ?? cells[at] ?? null) === (before?.sent ?? original[at] ?? null);
      return isAtFault && isAsSent ? 'bad' : 'changed';
    });
  }

  /** Empty cells past the last column are no data. */
  #trimmed(cells: Cells): Cells {
    return cells.slice(0, Math.max(this.reading.names.length, cells.findLastIndex(Boolean) + 1));
  }

  /** Sets one cell. A row with too few cells is padded when it is first edited. */
  edit(row: BadRow, at: number, text: string): void {
    const cells = this.cellsOf(row);
    const length = Math.max(cells.length, this.reading.names.length, at + 1);
    const edited = Array.from({ length }, (_, index) => (index === at ? text || null : (cells[index] ?? null)));
    this.#change(row, { edited: this.#trimmed(edited) });
  }

  drop(rows: readonly BadRow[], dropped: boolean): void {
    for (const row of rows) this.#change(row, { dropped });
  }

  match(unknown: UnknownValue, meant: string): void {
    unknown.meant = meant || undefined;
    this.isTouched = true;
  }
}

export const isUnknownValue = ({ choices, derived }: Column, { code }: { code: string }): boolean =>
  choices ? code === '22P02' : derived === 'lookup' && /^LOOKUP/.test(code);
