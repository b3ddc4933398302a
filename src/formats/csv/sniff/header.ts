// Finds where a file's table starts, and whether its first row is names or data.

import { quoted } from '../../../base/error.js';
import type { HeadingTarget } from '../../../schema/matcher.js';
import type { Question } from '../../../schema/question.js';
import { looksLike } from '../../../schema/spelling.js';
import type { ColumnType } from '../../../schema/types.js';
import { Body } from './body.js';
import { classifyFirstRow } from './first-row.js';
import { joinedHeader, plainHeader } from './header-rows.js';
import { countFilled, isFilled, MAX_TITLE_ROWS, type SampleRow, trimmedCells } from './sample.js';
import { countPreamble, countTitles, FEW_ROWS, hasBlankBetween, hasWholeNames, isComment, isValue } from './titles.js';

export interface Heading {
  /** How many rows above the table are titles. */
  titles: number;
  /** How many rows hold its names: 0 for none, and several where cells were merged. */
  headerRows: number;
  names: string[];
  /** Set if the rows can be read in two ways. */
  question?: Question | undefined;
}

interface HeadingHints {
  header: boolean | undefined;
  /** False once the caller has said how many lines to skip. */
  findTitles: boolean;
  target: HeadingTarget | undefined;
}

const noHeader = (titles: number): Heading => ({ titles, headerRows: 0, names: [] });

const textOf = ({ cells }: SampleRow) => cells.slice(0, cells.findLastIndex(isFilled) + 1).join();

/** Without `reason`, the question is asked because the row names none of the table's columns. */
const headerOrData = (row: SampleRow, reason?: string): Question => ({
  option: 'header',
  choices: [true, false],
  example: textOf(row),
  ...(reason && { reason: `the first row, ${quoted(textOf(row))}, ${reason}` }),
});

const whichHeader = (upper: SampleRow, lower: SampleRow): Question => ({
  option: 'skipLines',
  choices: [upper.line - 1, lower.line - 1],
  example: textOf(lower),
  reason: `the table may begin with ${quoted(textOf(upper))} or with ${quoted(textOf(lower))}`,
});

const countNames = (cells: readonly (string | null)[], target: HeadingTarget) =>
  cells.filter((cell) => cell && target.namesColumn(cell)).length;

function fitsTypes({ cells }: SampleRow, types: readonly ColumnType[]): boolean {
  const fits = types.map((type, column) => looksLike(type, cells[column]));
  return fits.includes(true) && !fits.includes(false);
}

/** The row that names most of the target's columns, unless rows of data stand above it. */
function findNamingRow(top: readonly SampleRow[], titles: number, target: HeadingTarget, hasHeader: boolean) {
  const counts = top.map(({ cells }) => countNames(cells, target));
  const most = Math.max(0, ...counts);
  const at = most === counts[titles] ? titles : counts.indexOf(most);
  const row = top[at];
  if (!row || most === 0) return undefined;

  // A title such as "Stock" may happen to name a column. What follows it is then a header, and not data.
  const [names, first] = top.slice(titles);
  const headsRows = names && first && !fitsTypes(names, target.types) && fitsTypes(first, target.types);
  if (at < titles && most === 1 && headsRows) return undefined;

  const allNames = most === countFilled(row);
  const isData = (other: SampleRow) =>
    other.cells.length === row.cells.length &&
    countFilled(other) >= Math.min(2, most) &&
    fitsTypes(other, target.types);
  if (!allNames && isData(row) && !hasHeader) return undefined;
  const above = top.slice(titles, at);
  if (above.length === 0) return at;
  const noTable = above.length < FEW_ROWS || above.every(({ cells }) => cells.length < most);
  return (allNames || most > 1) && noTable && !above.some(isData) ? at : undefined;
}

/** With no header under it, a supposed title that is as wide as the rows may be one of them. */
function withoutHeader(rows: readonly SampleRow[], titles: number, mayBeData: (at: number) => boolean): Heading {
  const width = rows[titles]?.cells.length;
  const first = rows
    .slice(0, titles)
    .findIndex((row, at) => row.cells.length === width && !isComment(row) && mayBeData(at));
  return noHeader(first < 0 ? titles : first);
}

function headingForTarget(
  rows: readonly SampleRow[],
  body: Body,
  joined: Heading,
  target: HeadingTarget,
  { header, findTitles }: HeadingHints,
): Heading {
  const { titles } = joined;
  const naming = findNamingRow(rows.slice(0, findTitles ? MAX_TITLE_ROWS : 1), titles, target, !!header);
  const plain = naming === undefined ? undefined : { titles: naming, ...plainHeader(rows.slice(naming), body) };
  if (joined.headerRows > 1 && countNames(joined.names, target) > countNames(plain?.names ?? [], target)) return joined;
  if (plain) return plain;
  if (header) return joined;
  const top = rows[titles] as SampleRow;
  if (!fitsTypes(top, target.types) || body.numbering(top) !== 'data')
    return { ...joined, question: headerOrData(top) };
  return withoutHeader(rows, titles, () => true);
}

/** Names with a gap among them pass for a title, if the first row of data has a word for a value. */
function mayBeHeader(title: SampleRow, below: SampleRow, body: Body): boolean {
  const isNames = !isComment(title) && !trimmedCells(title).some((cell) => cell.endsWith(':') || isValue(cell));
  const namesValues = title.cells.every((cell, column) => isFilled(cell) || !body.isTyped(column));
  const isFull = title.cells.length === body.width && countFilled(title) > 1 && 2 * countFilled(title) >= body.used;
  return isNames && namesValues && isFull && !hasBlankBetween(title, below);
}

/** Whether the first row is all names of columns, and no later one could name as many. Most files begin so. */
function beginsWithNames([first, ...others]: readonly SampleRow[], { namesColumn }: HeadingTarget): boolean {
  const isNames = ({ cells }: SampleRow) => cells.every((cell) => cell && namesColumn(cell));
  if (!first || first.cells.length < 2 || !isNames(first) || isComment(first)) return false;
  return others.slice(0, MAX_TITLE_ROWS).every((row) => row.cells.length === first.cells.length && !isNames(row));
}

export function detectHeading(rows: readonly SampleRow[], hints: HeadingHints): Heading {
  if (hints.header === false || rows.length === 0) return noHeader(0);
  if (hints.target && beginsWithNames(rows, hints.target)) return { titles: 0, ...plainHeader(rows, new Body(rows)) };
  const preamble = hints.findTitles ? countPreamble(rows) : 0;
  const body = new Body(rows.slice(preamble));
  const titles = hints.findTitles ? preamble || countTitles(rows, body) : 0;
  const joined = { titles, ...joinedHeader(rows.slice(titles), body) };

  if (hints.target) return headingForTarget(rows, body, joined, hints.target, hints);
  const title = rows[titles - 1];
  const top = rows[titles] as SampleRow;
  const below = rows.slice(titles + 1);
  const rowKind = hints.header ? 'names' : classifyFirstRow(top, below, body);
  if (rowKind === 'either') return { ...joined, question: headerOrData(top, 'may be a header or data') };
  if (rowKind === 'names') {
    if (title && mayBeHeader(title, top, body)) return { ...joined, question: whichHeader(title, top) };
    return { ...joined, question: hints.findTitles ? joined.unsure && whichHeader(top, joined.unsure) : undefined };
  }
  const mayBeData = (at: number) =>
    at === titles - 1 && !!title && !body.isWords(title) && !hasBlankBetween(title, top);
  const isHeader = (row: SampleRow) =>
    hasWholeNames(row, body.used) && body.isWords(row) && !body.saysNoValue(row) && !trimmedCells(row).some(isValue);
  // What was taken for data may be labelled values, such as an account's details, above the real header.
  const header = hints.findTitles && body.used > 1 ? below.slice(0, 3).find(isHeader) : undefined;
  return { ...withoutHeader(rows, titles, mayBeData), question: header && whichHeader(top, header) };
}
