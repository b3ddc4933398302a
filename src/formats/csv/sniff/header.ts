// Finds where a file's table starts, and whether its first row is names or data.

import type { HeadingTarget } from '../../../schema/matcher.js';
import { looksLike } from '../../../schema/spelling.js';
import type { ColumnType } from '../../../schema/types.js';
import { Body } from './body.js';
import { judgeFirstRow } from './first-row.js';
import { joinedHeader, plainHeader } from './header-rows.js';
import { countFilled, MAX_TITLE_ROWS, type SampleRow } from './sample.js';
import { countPreamble, countTitles, FEW_ROWS, hasBlankBetween, isComment } from './titles.js';

export interface Heading {
  /** How many rows above the table are titles. */
  titles: number;
  /** How many rows hold its names: 0 for none, and several where cells were merged. */
  headerRows: number;
  names: string[];
  /** The first row may as well be data as names. */
  doubtful?: boolean;
  /** It is likelier one than the other, and the caller should hear which. */
  guessed?: boolean;
}

interface HeadingHints {
  header: boolean | undefined;
  /** False once the caller has said how many lines to skip. */
  findTitles: boolean;
  target: HeadingTarget | undefined;
}

const noHeader = (titles: number): Heading => ({ titles, headerRows: 0, names: [] });

const countNames = (cells: readonly (string | null)[], target: HeadingTarget) =>
  cells.filter((cell) => cell && target.namesColumn(cell)).length;

function fitsTypes({ cells }: SampleRow, types: readonly ColumnType[]): boolean {
  const verdicts = types.map((type, column) => looksLike(type, cells[column]));
  return verdicts.includes(true) && !verdicts.includes(false);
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
  if (!fitsTypes(rows[titles] as SampleRow, target.types)) return { ...joined, doubtful: true };
  return withoutHeader(rows, titles, () => true);
}

export function detectHeading(rows: readonly SampleRow[], hints: HeadingHints): Heading {
  if (hints.header === false || rows.length === 0) return noHeader(0);
  const preamble = hints.findTitles ? countPreamble(rows) : 0;
  const body = new Body(rows.slice(preamble));
  const titles = hints.findTitles ? preamble || countTitles(rows, body) : 0;
  const joined = { titles, ...joinedHeader(rows.slice(titles), body) };

  if (hints.target) return headingForTarget(rows, body, joined, hints.target, hints);
  if (hints.header) return joined;
  const { isNames, guessed } = judgeFirstRow(rows[titles] as SampleRow, rows.slice(titles + 1), body);
  if (isNames) return { ...joined, guessed };
  const [last, first] = [rows[titles - 1] as SampleRow, rows[titles] as SampleRow];
  const mayBeData = (at: number) => at === titles - 1 && !body.isWords(last) && !hasBlankBetween(last, first);
  return { ...withoutHeader(rows, titles, mayBeData), guessed };
}
