// Finds rows that were joined by accident. Two stray quotes make one well-formed record of all the lines between them:
//
//   1,"Ann,5
//   2,Bo,6          one row, whose name has three lines
//   3,Cy",7
//
// So a cell whose lines could be rows of the file makes a bad row. A sync would delete the stored rows 2 and 3, and stops.
import { decodeText } from '../../base/bytes.js';
import { type Problem, problemError } from '../../base/problem.js';
import type { Batch } from '../../core/batch.js';
import type { Destination } from '../../schema/matcher.js';
import { isNumber } from '../../schema/spelling.js';
import { isNumberKind } from '../../schema/types.js';
import type { Hints } from '../format.js';

const JOINED = 'a quote opens on this line and closes on a later one, yet those lines look like whole rows';
/** A file with this many valid cells of several lines quotes them on purpose. */
const MAX_LONG_ROWS_EXAMINED = 1000;
const NO_VALUE = /^\s*(null|n\/?a|\\N|-)?\s*$/i;

export interface RecordLayout {
  delimiter: string;
  quote: string;
  spaceAfterDelimiter?: boolean | undefined;
  destinations: readonly (Destination | null)[];
}

/** Where the column has no type yet, the record's `own` cell shows whether it holds numbers. */
function suits(field: string, destination: Destination | null | undefined, own: string): boolean {
  const type = destination?.type;
  if (type?.array || NO_VALUE.test(field)) return true;
  if (!type) return !isNumber(own) || isNumber(field);
  if (isNumberKind(type)) return isNumber(field);
  return !/^(date|time|uuid)/.test(type.kind) || /\d/.test(field);
}

/** Whether the lines of the cell at `at`, with the cells before and after it, could be rows. */
function hidesRows(cells: readonly (string | null)[], at: number, layout: RecordLayout): boolean {
  const { delimiter, destinations } = layout;
  const lines = (cells[at] as string).split(/\r\n?|\n/);
  const [first = [], ...others] = lines.map((line) => line.split(delimiter));
  const last = others.pop() ?? [];
  // A row may have spare delimiters at its end.
  const hasCount = (fields: readonly string[], count: number) =>
    fields.length >= count && fields.slice(count).every((field) => field === '');
  if (!hasCount(first, destinations.length - at) || last.length !== at + 1) return false;

  // Prose has a space after each comma, and few files do.
  const isSpaced = layout.spaceAfterDelimiter || cells.some((cell) => cell?.startsWith(' '));
  const fits = (fields: readonly string[], from = 0) =>
    fields.every(
      (field, index) =>
        (isSpaced || index === 0 || field[0] !== ' ') &&
        suits(field, destinations[from + index], cells[from + index] ?? ''),
    );
  const between = others.filter((fields) => fields.some((field) => field.trim() !== ''));
  const rows = [
    fits(first, at),
    ...between.map((fields) => hasCount(fields, destinations.length) && fits(fields)),
    fits(last),
  ];
  // One of the swallowed rows may well be bad in another way.
  return 2 * rows.filter(Boolean).length > rows.length;
}

export const textOf = (batch: Batch, row: number): string =>
  decodeText(
    batch
      .slice(row, row + 1)
      .input()
      .view(),
  );

export function joinedRowsAt(line: number): Problem {
  const hint =
    "Remove the stray quotes. If it is one cell of several lines, set quote to '\"'. If the file quotes nothing, set quote to a character that it lacks.";
  return { code: '22P04', reason: JOINED, hint, line };
}

export class JoinedRows {
  readonly #layout: RecordLayout;
  readonly #hints: Hints;
  /** Whether the caller has said that the quotes are meant, or the file shows it. */
  readonly #trustsQuotes: boolean;
  #validRows = 0;

  constructor(layout: RecordLayout, hints: Hints, trustsQuotes: boolean) {
    this.#layout = layout;
    this.#hints = hints;
    this.#trustsQuotes = trustsQuotes;
  }

  #isJoined(batch: Batch, row: number): boolean {
    const { delimiter, quote } = this.#layout;
    const isSync = this.#hints.stopsAtJoinedRows;
    const lines = textOf(batch, row).split(/\r\n?|\n/);
    if (lines.length < 2) return false;
    this.#validRows++;
    // Programs that write tabs seldom quote, so there a quote is as likely an inch mark or the start of a speech.
    if (delimiter === '\t' && lines.every((line) => line.split('\t').length === batch.width)) return true;
    const cells = batch.cells(row);
    // Whoever doubled a quote meant the outer ones too. A sync deletes rows, so it does not rely on that.
    if (!isSync && (delimiter === '\t' || cells.some((cell) => cell?.includes(quote)))) return false;
    return cells.some((cell, at) => cell && /[\r\n]/.test(cell) && hidesRows(cells, at, this.#layout));
  }

  /**
   * How many rows come before the first joined one. A sync throws there whatever `onError` says, since nobody can
   * tell which stored rows such a record means.
   */
  rowsBefore(batch: Batch): number {
    const { stopsAtJoinedRows: isSync, warnings } = this.#hints;
    for (let row = batch.isConsecutive ? batch.rows - 1 : 0; row < batch.rows; row++) {
      if (!isSync && (batch.width < 2 || this.#validRows >= MAX_LONG_ROWS_EXAMINED)) break;
      const line = batch.line(row);
      if ((row + 1 < batch.rows && batch.line(row + 1) === line + 1) || !this.#isJoined(batch, row)) continue;
      this.#validRows--;
      if (isSync) throw problemError(joinedRowsAt(line));
      if (!this.#trustsQuotes) return row;
      warnings.add('ROWS_MERGED', `${JOINED}. They were read as one`, { line });
    }
    return batch.rows;
  }
}
