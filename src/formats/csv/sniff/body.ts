// What the rows below the top of a sample say of each column. Titles and names show by not fitting them.

import { sortOf, spellsNull } from '../../../schema/spelling.js';
import { isFilled, type SampleRow, trimmedCells, usualWidth } from './sample.js';

/** Titles and names are seldom further down than this. */
const TOP_ROWS = 20;
const NO_SORT = -1;

export const NO_VALUE = /^\W?(n\/a|null|none|nil|blank|empty|missing|unknown|not set|pending|tbd)\W?$/i;

const isYear = (cell: string) => /^(19|20)\d\d$/.test(cell);
const isInteger = (cell: string) => /^-?\d+$/.test(cell);

export class Body {
  readonly width: number;
  /** Up to the last column that is ever filled. */
  readonly used: number;
  /** The sort that most of each column's values are. */
  readonly #sorts: number[];
  readonly #rows: readonly SampleRow[];

  constructor(rows: readonly SampleRow[]) {
    this.width = usualWidth(rows).width;
    const even = rows.filter(({ cells }) => cells.length === this.width);
    this.#rows = even.slice(Math.min(Math.floor(even.length / 2), TOP_ROWS));
    this.used = Math.max(1, ...even.map(({ cells }) => cells.findLastIndex(isFilled) + 1));
    this.#sorts = Array.from({ length: this.width }, (_, column) => {
      const sorts = this.#values(column).map(sortOf).sort();
      const middle = sorts[sorts.length >> 1] ?? NO_SORT;
      // In a short file, the header itself may be among these rows.
      return sorts.filter((sort) => sort === middle).length >= Math.floor(0.8 * sorts.length) ? middle : NO_SORT;
    });
  }

  #values(column: number): string[] {
    return this.#rows.map(({ cells }) => cells[column]?.trim() ?? '').filter((cell) => !spellsNull(cell));
  }

  get hasTypes(): boolean {
    return this.#sorts.some((sort) => sort !== NO_SORT);
  }

  /** Of the row's cells in typed columns, how many are values and how many are words. */
  judge(row: SampleRow): { values: number; words: number } {
    const fits = trimmedCells(row).flatMap((cell, column) => {
      const sort = this.#sorts[column] ?? NO_SORT;
      return sort === NO_SORT || spellsNull(cell) ? [] : [sortOf(cell) === sort];
    });
    const values = fits.filter(Boolean).length;
    return { values, words: fits.length - values };
  }

  isData(row: SampleRow): boolean {
    const { values, words } = this.judge(row);
    return values > 0 && words === 0;
  }

  /** Words, and no value, where the rows have values. */
  isWords(row: SampleRow): boolean {
    const { values, words } = this.judge(row);
    return words > 0 && values === 0;
  }

  /** A row that has a word such as "unknown" where the others have values is data, and no row of names. */
  saysNoValue(row: SampleRow): boolean {
    return trimmedCells(row).some(
      (cell, column) => (this.#sorts[column] ?? NO_SORT) !== NO_SORT && NO_VALUE.test(cell),
    );
  }

  /** Names that are numbers: 2022,2023 above no years, or 0,1,2 above no integers. */
  isNumbering(row: SampleRow): boolean {
    const cells = trimmedCells(row);
    const columns = cells.flatMap((_, column) => ((this.#sorts[column] ?? NO_SORT) === NO_SORT ? [] : [column]));
    const names = columns.map((column) => cells[column] as string);
    const onlyNamesAre = (isSuch: (cell: string) => boolean) =>
      names.every(isSuch) && !columns.some((column) => this.#values(column).some(isSuch));
    const counts = names.every((name, at) => Number(name) === Number(names[0]) + at);
    if (names.length > 2 && counts && onlyNamesAre(isInteger)) return true;
    return names.length > 1 && new Set(names).size === names.length && onlyNamesAre(isYear);
  }

  /** Whether the row's values are all years, above columns that have none of those, or no integers at all. */
  hasOnlyYears(row: SampleRow, aboveNo: 'years' | 'integers'): boolean {
    const isAlike = aboveNo === 'years' ? isYear : isInteger;
    const below = this.#rows.filter((other) => other !== row);
    return trimmedCells(row).every(
      (cell, column) =>
        (this.#sorts[column] ?? NO_SORT) === NO_SORT ||
        (isYear(cell) && below.length > 0 && !below.some(({ cells }) => isAlike(cells[column]?.trim() ?? ''))),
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
