// Chooses each column's decimal mark, for an existing table and for a new one. The column's own values decide first,
// then the delimiter and the other columns. If it is still ambiguous, the result is `undefined`, and the user is asked.
// Date order is not chosen here. `ColumnStats` finds it from one column alone, since columns may differ in origin.
//
//   id,qty       "1,274" is 1274, and 1.085 has three decimals
//   id;qty       both are ambiguous, whatever the other columns show
import { DATE, type DateOrder, SORT, type Spelling } from '../core/spelling.js';
import type { ColumnStats } from './column-stats.js';

export interface GivenStyle {
  decimal?: '.' | ',' | undefined;
  dateOrder?: DateOrder | undefined;
}

/** What a column's type says of its numbers. */
export interface NumberLimits {
  whole?: boolean | undefined;
  /** The type would round a third decimal away. */
  rounds?: boolean | undefined;
}

export function unanimous<T>(choices: (T | undefined)[]): T | undefined {
  const distinct = new Set(choices.filter((choice) => choice !== undefined));
  return distinct.size === 1 ? [...distinct][0] : undefined;
}

export class DecimalInference {
  readonly #delimiter: string;
  readonly #marks: Set<string | undefined>;
  readonly #dottedDates: boolean;

  /** `allStats` covers the number and date columns. `delimiter` is empty for a format that has none. */
  constructor(allStats: readonly ColumnStats[], delimiter: string) {
    this.#delimiter = delimiter;
    this.#marks = new Set(allStats.map(({ decimal }) => decimal));
    this.#dottedDates = allStats.some((stats) => stats.sort === SORT.DATE && stats.has(DATE.DOTTED));
  }

  decimal(stats: ColumnStats, { whole, rounds }: NumberLimits = {}): Spelling['decimal'] {
    if (stats.decimal || !stats.example) return stats.decimal ?? '?';
    const { text } = stats.example;
    const mark = /\d,\d/.test(text) ? ',' : '.';
    const isUsual = mark === ',' ? this.#groupsByComma(text) : this.#hasDecimalPoint(stats, rounds);
    if (isUsual && !this.#marks.has(',')) return mark === ',' ? '.' : '?';
    // Among counts such as 950, 1.250 is one more count.
    if (whole && stats.hasSmallInteger && !this.#marks.has(mark)) return mark === ',' ? '.' : ',';
    return undefined;
  }

  /**
   * Whether a comma separates thousands. Files with decimal commas seldom use a comma as the delimiter, and often have
   * values such as 1,859 € and 31.12.2024.
   */
  #groupsByComma(example: string): boolean {
    return this.#delimiter === ',' && !this.#dottedDates && !/\d\s/.test(example);
  }

  /** 1.234 is SQL's own spelling, so a point is decimal unless the file has the usual signs of decimal commas. */
  #hasDecimalPoint({ currency }: ColumnStats, rounds: boolean | undefined): boolean {
    // Prices seldom have three decimals, and nor do pasted cells that are meant for a column of two.
    if (currency ? rounds || !/^[$£]/.test(currency) : rounds && this.#delimiter === '\t') return false;
    return this.#delimiter === ',' || (this.#delimiter !== ';' && !this.#dottedDates);
  }
}
