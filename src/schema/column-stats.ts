// Statistics of one column's values, from which its type, decimal mark and date order are inferred.
// The core gives each cell a bit set of traits, and the column's traits are their OR. So a column of 1, 2.5 and N/A
// has SORT.NUMBER, SORT.NULL and PAST_INT8_WITH_POINT.
import type { Batch } from '../core/batch.js';
import {
  currencyOf,
  DATE,
  type DateOrder,
  datePartsOf,
  NUMBER,
  SORT,
  traitsOf,
  VALUE_SORTS,
} from '../core/spelling.js';

export const RULES_OUT_ORDER = { dmy: DATE.NOT_DMY, mdy: DATE.NOT_MDY, ymd: DATE.NOT_YMD };
const ORDERS = ['dmy', 'mdy', 'ymd'] as const;

export class ColumnStats {
  traits = 0;
  /** The first value that needs a decimal mark or a date order. */
  example: { text: string; line: number } | undefined;
  currency: string | undefined;
  /** Some value is below a thousand and has no decimals, so the column is not written with three throughout. */
  hasSmallInteger = false;
  hasSixDigitDate = false;
  /** Votes for a point or for the day first, less those for a comma or for the month first. */
  #votes = 0;
  readonly #firstParts = new Set<number>();
  readonly #lastParts = new Set<number>();

  has(traits: number): boolean {
    return !!(this.traits & traits);
  }

  /** 0 while there has been no value. */
  get sort(): number {
    const sorts = this.traits & VALUE_SORTS;
    return sorts & (sorts - 1) ? SORT.OTHER : sorts;
  }

  /** For a column whose type is to be found. */
  add(batch: Batch, cell: number): void {
    if (this.sort === SORT.OTHER) return;
    const { traits, example } = batch.collectStats(cell, this.example ? 0 : NUMBER.THREE_DECIMALS | DATE.NEEDS_ORDER);
    this.#count(traits);
    if (example !== undefined)
      this.example = { text: batch.cell(example, cell)?.trim() ?? '', line: batch.line(example) };
  }

  addText(text: string): void {
    if (this.sort !== SORT.OTHER) this.#count(traitsOf(text));
  }

  /** For a column that holds numbers. Any other text is a bad value, and shows nothing. */
  addNumber(text: string, line: number): void {
    this.hasSmallInteger ||= /^-?[1-9]\d{0,2}$/.test(text);
    const traits = /^-?\d+$/.test(text) ? 0 : traitsOf(text);
    if (!(traits & SORT.NUMBER)) return;
    this.#count(traits);
    if (traits & NUMBER.HAS_CURRENCY) this.currency ??= currencyOf(text);
    if (traits & NUMBER.THREE_DECIMALS) this.example ??= { text, line };
  }

  /** For a column that holds dates, where 150324 is no number. */
  addDate(text: string, line: number): void {
    const traits = traitsOf(text, SORT.DATE);
    if (!(traits & SORT.DATE) || ORDERS.every((order) => traits & RULES_OUT_ORDER[order])) return;
    this.#count(traits);
    if (!(traits & DATE.NEEDS_ORDER)) return;
    this.example ??= { text, line };
    this.hasSixDigitDate ||= /^\d{6}(?!\d)/.test(text);
    if (this.has(DATE.NOT_YMD)) return;
    const [first, , last] = datePartsOf(text);
    this.#firstParts.add(first);
    this.#lastParts.add(last);
  }

  /** A value that can be read in only one way votes for it. Numbers and dates have those traits in the same bits. */
  #count(traits: number): void {
    this.traits |= traits;
    const vote = Number(!!(traits & NUMBER.NOT_WITH_COMMA)) - Number(!!(traits & NUMBER.NOT_WITH_POINT));
    // The first vote also breaks a tie.
    this.#votes += this.#votes ? vote : 1.5 * vote;
  }

  /** The mark that most values show. The others are then bad values. */
  get decimal(): '.' | ',' | undefined {
    if (this.sort !== SORT.NUMBER) return undefined;
    if (this.#votes) return this.#votes > 0 ? '.' : ',';
    // Nobody who writes £1,234 or $1,234 means three decimals.
    return /^[-(]?[$£].*,/.test(this.example?.text ?? '') ? '.' : undefined;
  }

  /** The orders that the values leave to choose from. */
  get dateOrders(): DateOrder[] {
    const fitting = ORDERS.filter((order) => !this.has(RULES_OUT_ORDER[order]));
    if (fitting.length === 1 || (fitting.length > 1 && this.hasSixDigitDate)) return fitting;
    if (this.#votes < 0) return ['mdy'];
    if (this.has(DATE.DOTTED)) return ['dmy'];
    if (!this.#votes) return ['dmy', 'mdy'];
    // 24/03/15 may have its year first if the last part varies more than the first, as days do.
    // But year ends, such as 31/12/23 and 31/12/24, vary in that way too.
    const variesLikeDays = this.#lastParts.size > this.#firstParts.size && Math.max(...this.#firstParts) < 30;
    return fitting.includes('ymd') && variesLikeDays ? ['dmy', 'ymd'] : ['dmy'];
  }

  get dateOrder(): DateOrder | undefined {
    const [order, other] = this.dateOrders;
    return this.sort === SORT.DATE && !other ? order : undefined;
  }
}
