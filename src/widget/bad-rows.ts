// The rows that an import refused, and what the person has done to them since.
import { parseSync } from '../codec/parse.js';
import type { FileDialect } from '../formats/file-dialect.js';
import type { GatewayReject } from '../upload/protocol.js';
import type { Column } from './destination.js';
import type { Cells } from './marked-file.js';
import { likelyChoice } from './matching.js';
import type { Reading } from './reading.js';

export interface BadRow extends GatewayReject {
  /** As the person has them now. Only once they have changed one. */
  edited?: Cells;
  dropped?: boolean;
}

/** A value that an enum or a looked-up column does not know. */
export interface UnknownValue {
  column: Column;
  value: string;
  rows: number;
  /** What the person says that it means. */
  meant: string | undefined;
}

// The most that the tab holds. Further rows are only in the download.
const MAX_ROWS = 100_000;
const MAX_CHARACTERS = 32 * 1024 * 1024;

/** A record that cannot be cut stays one cell, so that it cannot pass for a good row. */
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
  /** By column, and then by the value in the file. */
  readonly #unknown = new Map<string, Map<string, UnknownValue>>();
  #characters = 0;

  constructor(
    readonly reading: Reading,
    readonly columns: readonly Column[],
    readonly hasOwnLines: boolean,
  ) {}

  /** False if there is no room for it. */
  add(row: BadRow): boolean {
    this.#noteUnknown(row);
    this.#characters += row.text.length + row.message.length;
    this.isComplete &&= this.rows.length < MAX_ROWS && this.#characters <= MAX_CHARACTERS;
    if (this.isComplete) this.rows.push(row);
    return this.isComplete;
  }

  #noteUnknown(row: BadRow): void {
    const column = this.columns.find(({ name }) => name === row.column);
    if (!column || !isUnknownValue(column, row)) return;
    const value = this.cellsOf(row)[this.reading.targets.indexOf(column.name)];
    if (!value) return;
    const values = this.#unknown.get(column.name) ?? new Map<string, UnknownValue>();
    const unknown = values.get(value) ?? { column, value, rows: 0, meant: likelyChoice(value, column.choices) };
    unknown.rows++;
    if (values.size < MAX_ROWS) this.#unknown.set(column.name, values.set(value, unknown));
  }

  /** Those of the most rows first. */
  get unknownValues(): UnknownValue[] {
    return [...this.#unknown.values()].flatMap((values) => [...values.values()]).sort((a, b) => b.rows - a.rows);
  }

  /** The import's `dialect.values`: the matches of earlier rounds, and of this one. */
  get values(): FileDialect['values'] {
    const values = new Map(Object.entries(this.reading.told.values ?? {}));
    for (const [column, unknown] of this.#unknown) {
      const matches = [...unknown.values()].flatMap(({ value, meant }) => (meant ? [[value, meant]] : []));
      if (matches.length > 0) values.set(column, { ...values.get(column), ...Object.fromEntries(matches) });
    }
    return values.size > 0 ? Object.fromEntries(values) : undefined;
  }

  /** In the person's own file. */
  lineOf({ line, text }: Pick<BadRow, 'line' | 'text'>): number {
    return (this.hasOwnLines && Number.parseInt(text, 10)) || line;
  }

  /** With the person's edits, and before any value is matched. */
  cellsOf({ edited, text }: Pick<BadRow, 'edited' | 'text'>): Cells {
    if (edited) return edited;
    const cells = splitRecord(text, this.reading.told);
    return this.#trimmed(cells.length > this.reading.lead ? cells.slice(this.reading.lead) : cells);
  }

  /** As they would be imported. */
  matchedCellsOf(row: BadRow): Cells {
    return this.cellsOf(row).map((cell, at) => {
      const column = this.reading.targets[at];
      if (!column || cell === null) return cell;
      const earlier = this.reading.told.values?.[column] ?? {};
      return (
        this.#unknown.get(column)?.get(cell)?.meant || (Object.hasOwn(earlier, cell) ? (earlier[cell] ?? null) : cell)
      );
    });
  }

  /** Empty cells past the last column are no data. */
  #trimmed(cells: Cells): Cells {
    return cells.slice(0, Math.max(this.reading.names.length, cells.findLastIndex(Boolean) + 1));
  }

  /** A row with too few cells gets the rest once the person has seen to it. */
  edit(row: BadRow, at: number, text: string): void {
    const cells = this.cellsOf(row);
    const length = Math.max(cells.length, this.reading.names.length, at + 1);
    row.edited = this.#trimmed(
      Array.from({ length }, (_, index) => (index === at ? text || null : (cells[index] ?? null))),
    );
    this.isTouched = true;
  }

  drop(rows: readonly BadRow[], dropped: boolean): void {
    for (const row of rows) row.dropped = dropped;
    this.isTouched = true;
  }

  match(unknown: UnknownValue, meant: string): void {
    unknown.meant = meant || undefined;
    this.isTouched = true;
  }
}

export const isUnknownValue = ({ choices, derived }: Column, { code }: { code: string }): boolean =>
  choices ? code === '22P02' : derived === 'lookup' && /^LOOKUP/.test(code);
