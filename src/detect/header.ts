// Finds where a file's table starts, and whether its first row is names or data.
import type { ColumnType } from '../codec/types.js';
import { countFilled, isFilled, type SampleRow, usualWidth } from './sample.js';
import { looksLike, sortOf, spellsNull } from './spelling.js';
import { MAX_TITLE_ROWS } from './syntax.js';

export interface Heading {
  /** How many rows above the table are titles. */
  titles: number;
  /** How many rows hold its names: 0 for none, and several where cells were merged. */
  headerRows: number;
  names: string[];
  /** The first row may as well be data as names. */
  doubtful?: boolean;
}

export interface HeadingHints {
  header: boolean | undefined;
  /** False once the caller has said how many lines to skip. */
  findTitles: boolean;
  /** The target's column names, and the types that a row with no header would meet, in order. */
  target: { namesColumn(cell: string): boolean; types: readonly ColumnType[] } | undefined;
}

/** What the rows below the top say of each column. */
class Body {
  readonly width: number;
  /** Up to the last column that is ever filled. */
  readonly used: number;
  /** The sort that most of each column's values are, or -1. */
  readonly #sorts: number[];
  readonly #rows: readonly SampleRow[];

  constructor(rows: readonly SampleRow[]) {
    this.width = usualWidth(rows).width;
    const even = rows.filter(({ cells }) => cells.length === this.width);
    this.#rows = even.slice(Math.min(Math.floor(even.length / 2), 20));
    this.used = Math.max(1, ...even.map(({ cells }) => cells.findLastIndex(isFilled) + 1));
    this.#sorts = Array.from({ length: this.width }, (_, column) => {
      const sorts = this.#values(column).map(sortOf).sort();
      const middle = sorts[sorts.length >> 1] ?? -1;
      // In a short file, the header itself may be among these rows.
      return sorts.filter((sort) => sort === middle).length >= Math.floor(0.8 * sorts.length) ? middle : -1;
    });
  }

  #values(column: number): string[] {
    return this.#rows.map(({ cells }) => cells[column]?.trim() ?? '').filter((cell) => !spellsNull(cell));
  }

  get hasTypes(): boolean {
    return this.#sorts.some((sort) => sort >= 0);
  }

  /** Of the row's cells in typed columns, how many are values and how many are words. */
  judge(row: SampleRow): { values: number; words: number } {
    const fits = trimmedCells(row).flatMap((cell, column) => {
      const sort = this.#sorts[column] ?? -1;
      return sort < 0 || spellsNull(cell) ? [] : [sortOf(cell) === sort];
    });
    const values = fits.filter(Boolean).length;
    return { values, words: fits.length - values };
  }

  isData(row: SampleRow): boolean {
    const { values, words } = this.judge(row);
    return values > 0 && words === 0;
  }

  /** Such as country,2022,2023 above numbers that are not years. */
  isYears(row: SampleRow): boolean {
    const isYear = (cell: string | null) => /^(19|20)\d\d$/.test(cell?.trim() ?? '');
    const columns = row.cells.flatMap((_, column) => ((this.#sorts[column] ?? -1) >= 0 ? [column] : []));
    const distinct = new Set(columns.map((column) => row.cells[column])).size === columns.length;
    return (
      columns.length > 1 &&
      distinct &&
      columns.every((column) => isYear(row.cells[column] ?? null) && !this.#values(column).some(isYear))
    );
  }

  /** Names do not come again further down, as the values of a text column do. */
  recurs(row: SampleRow): boolean {
    const below = this.#rows.filter((other) => other !== row);
    const again = row.cells.filter(
      (cell, column) => isFilled(cell) && below.some(({ cells }) => cells[column] === cell),
    );
    return 2 * again.length >= row.cells.length && again.length < row.cells.length;
  }
}

const trimmedCells = ({ cells }: SampleRow) => cells.map((cell) => cell?.trim() ?? '');

function hasWholeNames(row: SampleRow, used: number): boolean {
  const names = trimmedCells(row).slice(0, used);
  return names.length === used && !names.slice(1).includes('') && new Set(names).size === used;
}

function isTitle(row: SampleRow, next: SampleRow | undefined, body: Body): boolean {
  if (!next) return false;
  const filled = countFilled(row);
  const first = row.cells[0] ?? '';
  const aboveData = body.isData(next) && next.cells.length === body.width;
  if (/^(#|\/\/)/.test(first))
    return (
      !(aboveData && filled >= body.used) &&
      (body.hasTypes ? !aboveData || filled === 1 : /^(#+|\/\/) (?!of )/.test(first))
    );
  if (body.used === 1) return next.line > row.line + 1 && body.hasTypes && !body.isData(row) && !aboveData;
  if (body.isData(row) && row.cells.length === body.width && (aboveData || !body.hasTypes)) return false;
  if (filled === 1) return body.used > 2 || isFilled(first);
  if (aboveData) return false;
  // Above a full row of names, a row that is narrower or mostly empty is a note.
  const namesBelow = body.hasTypes
    ? body.judge(next).values === 0 || countFilled(next) < body.used
    : 2 * filled <= body.used;
  return (
    namesBelow &&
    (row.cells.length < body.used - 1 ||
      (filled < body.used && hasWholeNames(next, body.used) && 2 * filled <= body.used + 1))
  );
}

const countWords = ({ cells }: SampleRow) => Math.max(...cells.map((cell) => cell?.trim().split(/\s+/).length ?? 0));

/** A full row of names straight above the data is the header, if all above it is sparse, or is prose. */
function countNotes(rows: readonly SampleRow[], body: Body): number {
  const at = rows.slice(0, MAX_TITLE_ROWS).findIndex((row) => row.cells.length === body.width && body.isData(row)) - 1;
  const header = rows[at];
  if (!header || !hasWholeNames(header, body.used)) return 0;
  const { values, words } = body.judge(header);
  const isNote = (row: SampleRow) =>
    2 * countFilled(row) <= body.used || (words > 1 && countWords(row) > 2 * countWords(header) + 3);
  return values === 0 && words > 0 && rows.slice(0, at).every(isNote) ? at : 0;
}

const isUnit = (cell: string) => cell === '' || /^[[(].*[\])]$|^[°%µ]|^\p{L}{1,3}\/\p{L}{1,3}[²³\d]?$/u.test(cell);

/** A spreadsheet saves a merged cell as its text and then gaps, above a row of repeated names. Units may have a row too. */
function countHeaderRows(rows: readonly SampleRow[], body: Body): number {
  let count = 1;
  for (let above = rows[0], row = rows[1]; above && row && rows[count + 1]; above = row, row = rows[++count]) {
    const { values, words } = body.judge(row);
    const continues = countFilled(above) < body.used || 2 * trimmedCells(row).filter(isUnit).length > row.cells.length;
    if (values > 0 || words < 2 || !continues || row.cells.length !== above.cells.length) break;
  }
  return count;
}

function joinNames(rows: readonly SampleRow[]): string[] {
  const levels = rows.map(trimmedCells);
  const names = (levels[0] ?? []).map(() => [] as string[]);
  levels.forEach((level, depth) => {
    let spanning = '';
    level.forEach((name, column) => {
      const hasBelow = levels.slice(depth + 1).some((lower) => lower[column]);
      const opensAbove = levels.slice(0, depth).some((upper) => upper[column]);
      spanning = name || (hasBelow && !opensAbove ? spanning : '');
      if (spanning) names[column]?.push(spanning);
    });
  });
  return names.map((parts) => parts.join(' '));
}

function fitsTypes({ cells }: SampleRow, types: readonly ColumnType[]): boolean {
  const verdicts = types.map((type, column) => looksLike(type, cells[column]));
  return verdicts.includes(true) && !verdicts.includes(false);
}

/** The row that names most of the target's columns, unless rows of data stand above it. */
function findNamingRow(rows: readonly SampleRow[], start: number, hints: HeadingHints): number | undefined {
  const { target } = hints;
  if (!target) return undefined;
  const top = rows.slice(0, hints.findTitles ? MAX_TITLE_ROWS : 1);
  const counts = top.map(({ cells }) => cells.filter((cell) => cell && target.namesColumn(cell)).length);
  const most = Math.max(0, ...counts);
  const at = most === counts[start] ? start : counts.indexOf(most);
  const row = top[at];
  if (!row || most === 0) return undefined;
  const whole = most === countFilled(row);
  const isData = (other: SampleRow) =>
    other.cells.length === row.cells.length &&
    countFilled(other) >= Math.min(2, most) &&
    fitsTypes(other, target.types);
  if (!whole && isData(row) && !hints.header) return undefined;
  const above = top.slice(start, at);
  return above.length === 0 || ((whole || most > 1) && above.length < 10 && !above.some(isData)) ? at : undefined;
}

export function detectHeading(rows: readonly SampleRow[], hints: HeadingHints): Heading {
  if (hints.header === false || rows.length === 0) return { titles: 0, headerRows: 0, names: [] };
  const body = new Body(rows);
  let titles = hints.findTitles ? countNotes(rows, body) : 0;
  while (hints.findTitles && titles < MAX_TITLE_ROWS && isTitle(rows[titles] as SampleRow, rows[titles + 1], body))
    titles++;

  const naming = findNamingRow(rows, titles, hints);
  if (naming !== undefined) return { titles: naming, headerRows: 1, names: trimmedCells(rows[naming] as SampleRow) };

  const first = rows[titles] as SampleRow;
  const headerRows = countHeaderRows(rows.slice(titles), body);
  const withHeader = { titles, headerRows, names: joinNames(rows.slice(titles, titles + headerRows)) };
  const withoutHeader = { titles, headerRows: 0, names: [] };
  if (hints.header) return withHeader;
  if (hints.target) {
    if (headerRows > 1 && withHeader.names.some(hints.target.namesColumn)) return withHeader;
    if (!fitsTypes(first, hints.target.types)) return { ...withHeader, doubtful: true };
    // With no header under it, a line that is as wide as the rows is one of them.
    const wide = rows
      .slice(0, titles)
      .findIndex(({ cells }) => cells.length === first.cells.length && !/^(#|\/\/)/.test(cells[0] ?? ''));
    return { ...withoutHeader, titles: wide < 0 ? titles : wide };
  }
  if (!body.hasTypes) return body.recurs(first) ? withoutHeader : withHeader;
  return body.judge(first).words > 0 ||
    body.isYears(first) ||
    (body.judge(first).values === 0 && countFilled(first) === first.cells.length)
    ? withHeader
    : withoutHeader;
}
