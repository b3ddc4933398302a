// Finds how many rows stand above a file's table: titles, comments, labelled values such as "Account: 123".

import { sortOf } from '../../../schema/spelling.js';
import { Body } from './body.js';
import { countFilled, isFilled, MAX_TITLE_ROWS, type SampleRow, trimmedCells } from './sample.js';

/** More rows than this, of several fields each, are likelier a table than a preamble. */
export const FEW_ROWS = 10;

export const isComment = ({ cells }: SampleRow): boolean => /^(#|\/\/)/.test(cells[0] ?? '');

export function hasBlankBetween(above: SampleRow, below: SampleRow): boolean {
  const lines = above.cells.join().split(/\r\n?|\n/).length;
  return below.line > above.line + lines;
}

/** A different name for each column, though the first may have none. */
export function hasWholeNames(row: SampleRow, used: number): boolean {
  const names = trimmedCells(row).slice(0, used);
  return names.length === used && !names.slice(1).includes('') && new Set(names).size === used;
}

export const isValue = (cell: string): boolean => sortOf(cell) >= 0;

function isTableItself(rows: readonly SampleRow[]): boolean {
  const [first, ...rest] = rows as [SampleRow, ...SampleRow[]];
  const body = new Body(rows);
  const named = body.used > 1 && hasWholeNames(first, body.used) && !trimmedCells(first).some(isValue);
  const long = rows.length > FEW_ROWS;
  if (!named && !long) return false;
  const typed = rest.length > 1 && rest.filter((row) => body.isData(row)).length >= 0.8 * rest.length;
  // Two columns are also how labelled values are listed, with a colon after the label or a mix of values.
  const hasLabelledValues = rows.flatMap(trimmedCells).some((cell) => cell.endsWith(':') || isValue(cell));
  return typed || body.used > 2 || (body.used === 2 && !hasLabelledValues);
}

/** A full row of words may be the table's own header, unless labels or values that fit no column stand with it. */
function holdsHeader(rows: readonly SampleRow[], body: Body): boolean {
  const isNames = (row: SampleRow) =>
    row.cells.length === body.width && countFilled(row) >= body.used && !trimmedCells(row).some(isValue);
  const isLabelledValue = (row: SampleRow) =>
    trimmedCells(row).some((cell) => cell.endsWith(':') || isValue(cell)) && !body.isData(row);
  return rows.some(isNames) && !rows.some(isLabelledValue);
}

function endsPreamble(rows: readonly SampleRow[], at: number): boolean {
  const above = rows.slice(0, at);
  const table = rows.slice(at);
  const [header, first] = table;
  if (!header || !first) return false;
  const narrower = above.every(({ cells }) => cells.length < header.cells.length);
  const setOff = hasBlankBetween(above.at(-1) as SampleRow, header) && at <= FEW_ROWS;
  if (!narrower && !setOff) return false;
  const body = new Body(table);
  const cells = trimmedCells(header);
  const names = (body.isWords(header) && !cells.some(isValue)) || body.numbering(header) === 'names';
  if (!names || !hasWholeNames(header, body.used) || !body.isData(first)) return false;
  const belongs = (row: SampleRow) =>
    row.cells.length === body.width &&
    countFilled(row) > body.used / 2 &&
    (body.isData(row) || row.cells.some((cell, column) => isFilled(cell) && cell === header.cells[column]));
  return !above.some(belongs) && !holdsHeader(above, body) && !isTableItself(above);
}

/**
 * Counts the rows of a preamble: a block above the header that is narrower than the table, or set off by a blank line.
 * It may outnumber the rows of a short table, so it must be found before `Body` describes the columns.
 */
export function countPreamble(rows: readonly SampleRow[]): number {
  const end = rows.slice(0, MAX_TITLE_ROWS).findIndex((_, at) => at > 0 && endsPreamble(rows, at));
  return Math.max(0, end);
}

const countWords = ({ cells }: SampleRow) => Math.max(...cells.map((cell) => cell?.trim().split(/\s+/).length ?? 0));

/** A full row of names straight above the data is the header, if all above it is sparse, or is prose. */
function countNotes(rows: readonly SampleRow[], body: Body): number {
  const at = rows.slice(0, MAX_TITLE_ROWS).findIndex((row) => row.cells.length === body.width && body.isData(row)) - 1;
  const header = rows[at];
  if (!header || !hasWholeNames(header, body.used) || !body.isWords(header)) return 0;
  const isSparse = (row: SampleRow) => 2 * countFilled(row) <= body.used;
  const isProse = (row: SampleRow) =>
    body.countValuesAndWords(header).words > 1 && countWords(row) > 2 * countWords(header) + 3;
  return rows.slice(0, at).every((row) => isSparse(row) || isProse(row)) ? at : 0;
}

function isTitle(row: SampleRow, next: SampleRow, body: Body): boolean {
  const filled = countFilled(row);
  const aboveData = body.isData(next) && next.cells.length === body.width;
  if (isComment(row)) {
    if (row.cells.length === 1 && body.used > 1) return true;
    // The header may be a comment too, and a name may be "#" or "# of items".
    if (!body.hasTypes) return /^(#+|\/\/) (?!of )/.test(row.cells[0] ?? '');
    return !aboveData || (filled === 1 && body.used > 1);
  }
  if (body.used === 1) return hasBlankBetween(row, next) && body.hasTypes && !body.isData(row) && !aboveData;
  if (aboveData && body.isData(row) && row.cells.length === body.width) return false;
  if (filled === 1) return body.used > 2 || isFilled(row.cells[0]);
  // Region,Sales, above ,Q1,Q2 is a header with merged cells.
  const namesFirstColumn =
    isFilled(row.cells[0]) &&
    !isFilled(next.cells[0]) &&
    !trimmedCells(row).some((cell) => cell.endsWith(':') || isValue(cell));
  if (body.saysNoValue(next) && hasWholeNames(row, body.used)) return false;
  if (aboveData || (namesFirstColumn && body.isWords(next) && row.cells.length === body.width)) return false;

  // Above a full row of names, a row that is narrower or mostly empty is a note.
  const namesBelow = body.hasTypes
    ? body.countValuesAndWords(next).values === 0 || countFilled(next) < body.used
    : 2 * filled <= body.used;
  const narrower = row.cells.length < body.used - 1;
  const mostlyEmpty = filled < body.used && 2 * filled <= body.used + 1;
  return namesBelow && (narrower || (mostlyEmpty && hasWholeNames(next, body.used)));
}

export function countTitles(rows: readonly SampleRow[], body: Body): number {
  let count = countNotes(rows, body);
  const most = Math.min(MAX_TITLE_ROWS, rows.length - 1);
  // A date or a stamp at the right, over columns that have nothing else.
  const standsAside = (at: number) =>
    (rows[at] as SampleRow).cells.every(
      (cell, column) =>
        !isFilled(cell) || (column > 0 && !rows.slice(at + 3).some(({ cells }) => isFilled(cells[column]))),
    ) &&
    at + 3 < rows.length &&
    !body.isData(rows[at + 1] as SampleRow);
  while (count < most && (isTitle(rows[count] as SampleRow, rows[count + 1] as SampleRow, body) || standsAside(count)))
    count++;
  return count;
}

/** The line of a header among the rows that were taken for titles, if a table of its own follows that. */
export function findTableInTitles(titles: readonly SampleRow[]): number | undefined {
  const header = titles.find((row, at) => {
    const names = trimmedCells(row);
    const below = titles.slice(at + 1);
    const width = countFilled(row);
    if (width < 3 || names.some(isValue) || !hasWholeNames(row, width)) return false;
    const end = below.findIndex((other, index) => hasBlankBetween(below[index - 1] ?? row, other));
    const table = end < 0 ? below : below.slice(0, end);
    return table.length > 1 && table.some((other) => countFilled(other) === width && trimmedCells(other).some(isValue));
  });
  return header?.line;
}
