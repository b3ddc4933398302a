// Describes each column by the sample's lower rows, which are surely data. A title or a header is then recognised by
// not fitting that description.

import { sortOf, spellsNull } from '../../../schema/spelling.js';
import { isFilled, type SampleRow, trimmedCells, usualWidth } from './sample.js';

/** Titles and names are seldom further down than this. */
const TOP_ROWS = 20;
const NO_SORT = -1;

// With the flag i, V8 would take several milliseconds to compile \W.
const NO_VALUE = /^\W?(n\/a|null|none|nil|blank|empty|missing|unknown|not set|pending|tbd)\W?$/;
export const meansNoValue = (cell: string): boolean => NO_VALUE.test(cell.toLowerCase());

const isYear = (cell: string) => /^(19|20)\d\d$/.test(cell);
const isInteger = (cell: string) => /^-?\d+$/.test(cell);

/** What a row at the top of a table is. */
export type RowKind = 'names' | 'data' | 'either';

const countsUp = (cells: readonly string[]) =>
  cells.length > 1 && cells.every((cell, at) => isInteger(cell) && Number(cell) === Number(cells[0]) + at);

export class Body {
  readonly width: number;
  /** The number of columns up to the last one that is ever filled. */
  readonly used: number;
  #foundSorts: number[] | undefined;
  readonly #rows: readonly SampleRow[];

  constructor(rows: readonly SampleRow[]) {
    this.width = usualWidth(rows).width;
    const even = rows.filter(({ cells }) => cells.length === this.width);
    this.#rows = even.slice(Math.min(Math.floor(even.length / 2), TOP_ROWS));
    this.used = Math.max(1, ...even.map(({ cells }) => cells.findLastIndex(isFilled) + 1));
  }

  /**
   * Each column's usual sort of value, such as number or date. It is computed on first use, since a header that names
   * the table's columns seldom needs it.
   */
  get #sorts(): number[] {
    this.#foundSorts ??= Array.from({ length: this.width }, (_, column) => {
      const sorts = this.#values(column).map(sortOf).sort();
      const middle = sorts[sorts.length >> 1] ?? NO_SORT;
      // In a short file, the header itself may be among these rows.
      return sorts.filter((sort) => sort === middle).length >= Math.floor(0.8 * sorts.length) ? middle : NO_SORT;
    });
    return this.#foundSorts;
  }

  #values(column: number): string[] {
    return this.#rows.map(({ cells }) => cells[column]?.trim() ?? '').filter((cell) => !spellsNull(cell));
  }

  get hasTypes(): boolean {
    return this.#sorts.some((sort) => sort !== NO_SORT);
  }

  /** Of the row's cells in typed columns, how many are values and how many are words. */
  countValuesAndWords(row: SampleRow): { values: number; words: number } {
    const fits = trimmedCells(row).flatMap((cell, column) => {
      const sort = spellsNull(cell) ? NO_SORT : (this.#sorts[column] ?? NO_SORT);
      return sort === NO_SORT ? [] : [sortOf(cell) === sort];
    });
    const values = fits.filter(Boolean).length;
    return { values, words: fits.length - values };
  }

  isData(row: SampleRow): boolean {
    const { values, words } = this.countValuesAndWords(row);
    return values > 0 && words === 0;
  }

  /** Words, and no value, where the rows have values. */
  isWords(row: SampleRow): boolean {
    const { values, words } = this.countValuesAndWords(row);
    return words > 0 && values === 0;
  }

  /** A row that has a word such as "unknown" where the others have values is data, and no row of names. */
  saysNoValue(row: SampleRow): boolean {
    return trimmedCells(row).some((cell, column) => (this.#sorts[column] ?? NO_SORT) !== NO_SORT && meansNoValue(cell));
  }

  /** Whether the row is names that are numbers: years, or the 0,1,2 that pandas gives to columns with no names. */
  numbering(row: SampleRow): RowKind {
    const cells = trimmedCells(row).slice(0, this.used);
    const below = this.#rows.filter((other) => other !== row).map(trimmedCells);
    if (below.length === 0) return 'data';
    const share = (columns: number[], isSuch: (cell: string) => boolean) =>
      below.flatMap((other) => columns.filter((column) => isSuch(other[column] ?? ''))).length /
      (below.length * columns.length);
    const numbers = [...cells.keys()].filter((column) => sortOf(cells[column] as string) >= 0);
    const names = numbers.map((column) => cells[column] as string);
    if (numbers.length === 0 || numbers.some((column) => !isInteger(cells[column] as string))) return 'data';
    const areNoValues = share(numbers, isInteger) === 0;

    if (names.every(isYear)) {
      if (share(numbers, isYear) > 0.5) return 'data';
      return areNoValues || (names.length > 1 && new Set(names).size === names.length) ? 'names' : 'either';
    }
    const isPandas = names[0] === '0' && numbers.length === cells.length - (cells[0] === '' ? 1 : 0);
    if (isPandas && cells[0] === '' && (names.length === 1 || countsUp(names))) return 'names';
    if (!countsUp(names) || (names.length < 3 && !isPandas)) return 'data';
    if (areNoValues) return 'names';
    const othersCount = below.some((other) => countsUp(numbers.map((column) => other[column] ?? '')));
    return !othersCount && (isPandas || numbers[0] !== 0) ? 'either' : 'data';
  }

  isTyped(column: number): boolean {
    return (this.#sorts[column] ?? NO_SORT) !== NO_SORT;
  }

  /** Whether at least half of the row's cells, but not all, recur further down. Values do that, and names do not. */
  recurs(row: SampleRow): boolean {
    const below = this.#rows.filter((other) => other !== row);
    const again = row.cells.filter(
      (cell, column) => isFilled(cell) && below.some(({ cells }) => cells[column] === cell),
    );
    return 2 * again.length >= row.cells.length && again.length < row.cells.length;
  }
}
