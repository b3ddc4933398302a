// Writes and reads the mark that identifies a download of bad rows, when a person has corrected it and drops it again.
//
//   Line | Problem [v2 dmy comma] | Article | Price      | From
//   6    | Price: Not a number    | 00422   | on request | 01/05/2024
//
// A few bad rows cannot show how their source wrote dates and numbers, so the mark in the second heading says it.
// The two columns of our own come first, where a row with too few cells cannot shift them into the data.
// Version 2 is a workbook. Version 1 was CSV, with an apostrophe before text that a spreadsheet would run.
import type { FileDialect } from '../formats/file-dialect.js';

export type Cells = readonly (string | null)[];

export type Spelling = Pick<FileDialect, 'dateOrder' | 'decimal'>;

export const OWN_COLUMNS = 2;

/** What stands for bytes that could not be read. */
export const UNREADABLE = '\ufffd';

const MARK = /\[v([12])(?: (dmy|mdy|ymd))?(?: (point|comma))?( checked)?\]$/;

export interface Mark {
  version: number;
  spelling: Spelling;
  /** The rows are from a check, so the good rows of their source were not stored. */
  isOfCheck: boolean;
}

export function markFor({ dateOrder, decimal }: Spelling, isOfCheck: boolean): string {
  const mark = decimal === ',' ? 'comma' : decimal === '.' && 'point';
  return `[${['v2', dateOrder, mark, isOfCheck && 'checked'].filter(Boolean).join(' ')}]`;
}

/** `undefined` if the headings are not those of a marked file. */
export function readMark(headings: readonly string[]): Mark | undefined {
  const [mark, version, dateOrder, decimal, checked] = MARK.exec(headings[1] ?? '') ?? [];
  if (!mark) return undefined;
  const spelling = { ...(dateOrder && { dateOrder }), ...(decimal && { decimal: decimal === 'comma' ? ',' : '.' }) };
  return { version: Number(version), spelling: spelling as Spelling, isOfCheck: !!checked };
}

/** A record of CSV that `splitRecord` cuts into these cells again. */
export function recordOf(cells: Cells, { delimiter = ',', quote = '"', escape = quote }: FileDialect): string {
  function field(cell: string | null): string {
    if (cell === null) return '';
    if (!/^$|^\s|[\r\n\t;]/.test(cell) && !cell.includes(delimiter) && !cell.includes(quote)) return cell;
    return quote + [...cell].map((one) => (one === quote || one === escape ? escape + one : one)).join('') + quote;
  }
  return cells.map(field).join(delimiter);
}
