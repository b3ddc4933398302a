// What one column's values have shown of its decimal mark or its date order. Each value that can be read
// in only one way votes for that way: 1,5 for a decimal comma, and 31/12/2024 for the day first.
import { currencyOf, DATE, type DateOrder, datePartsOf, NUMBER, SORT, traitsOf } from '../core/spelling.js';

/** Votes, of which the most win. A value on the losing side is then a bad row. */
class Tally<T> {
  readonly #votes = new Map<T, number>();

  add(choice: T): void {
    this.#votes.set(choice, (this.#votes.get(choice) ?? 0) + 1);
  }

  get winner(): T | undefined {
    return [...this.#votes].sort((a, b) => b[1] - a[1])[0]?.[0];
  }
}

export interface Example {
  text: string;
  line: number;
}

/** 24/03/15 may have its year first. That shows when the last part varies more than the first, as days do. */
class ShortDates {
  first: Example | undefined;
  readonly #leading = new Set<number>();
  readonly #trailing = new Set<number>();
  #ruledOut = false;
  #allFit = true;
  #someFitNothingElse = false;

  add(example: Example, traits: number): void {
    this.#allFit &&= !(traits & DATE.NOT_YMD);
    this.#someFitNothingElse ||= !!(traits & DATE.NOT_DMY) && !!(traits & DATE.NOT_MDY);
    this.#ruledOut ||= !this.#allFit;
    if (this.#ruledOut) return;
    const [first, , third] = datePartsOf(example.text);
    // Year ends, such as 31/12/23 and 31/12/24, vary in that way too.
    this.#ruledOut = first >= 30;
    this.first ??= example;
    this.#leading.add(first);
    this.#trailing.add(third);
  }

  /** As 85-03-12 shows of 16-10-03, which alone would vote for the day first. */
  get yearLeads(): boolean {
    return this.#allFit && this.#someFitNothingElse;
  }

  get yearMayLead(): boolean {
    return !this.yearLeads && !this.#ruledOut && this.#trailing.size > this.#leading.size;
  }
}

export class Evidence {
  currency: string | undefined;
  dotted = false;
  readonly #marks = new Tally<'.' | ','>();
  readonly #orders = new Tally<DateOrder>();
  readonly #shortDates = new ShortDates();
  #doubt: Example | undefined;

  get decimal(): '.' | ',' | undefined {
    return this.#marks.winner;
  }

  get yearMayLead(): boolean {
    return this.#orders.winner === 'dmy' && !this.dotted && this.#shortDates.yearMayLead;
  }

  get dateOrder(): DateOrder | undefined {
    if (this.#shortDates.yearLeads) return 'ymd';
    if (this.yearMayLead) return undefined;
    return this.#orders.winner ?? (this.dotted ? 'dmy' : undefined);
  }

  /** The first value that can be read two ways. */
  get doubt(): Example | undefined {
    return this.yearMayLead ? this.#shortDates.first : this.#doubt;
  }

  addNumber(text: string, line: number): void {
    const traits = /^-?\d+$/.test(text) ? 0 : traitsOf(text);
    if (!(traits & SORT.NUMBER)) return;
    if (traits & NUMBER.HAS_CURRENCY) this.currency ??= currencyOf(text);
    if (traits & (NUMBER.NOT_WITH_POINT | NUMBER.NOT_WITH_COMMA))
      this.#marks.add(traits & NUMBER.NOT_WITH_POINT ? ',' : '.');
    // Nobody who writes £1,234 or $1,234 means three decimals.
    else if (/^[-(]?[$£].*,/.test(text)) this.#marks.add('.');
    else if (traits & NUMBER.THREE_DECIMALS) this.#doubt ??= { text, line };
  }

  addDate(text: string, line: number): void {
    const traits = traitsOf(text, SORT.DATE);
    if (!(traits & SORT.DATE) || !(traits & DATE.NEEDS_ORDER)) return;
    const [dmy, mdy, ymd] = [!(traits & DATE.NOT_DMY), !(traits & DATE.NOT_MDY), !(traits & DATE.NOT_YMD)];
    // Six digits have the year first, as in ISO's old form, unless they cannot.
    if (ymd && isSixDigits(text)) return;
    this.dotted ||= !!(traits & DATE.DOTTED);
    this.#shortDates.add({ text, line }, traits);
    if (dmy !== mdy) this.#orders.add(dmy ? 'dmy' : 'mdy');
    else if (ymd && !dmy) this.#orders.add('ymd');
    else if (dmy && !(traits & DATE.DOTTED) && !isSymmetric(text)) this.#doubt ??= { text, line };
  }
}

export const isSixDigits = (date: string | null): boolean => /^\s*\d{6}(?!\d)/.test(date ?? '');

function isSymmetric(date: string): boolean {
  const [first, second] = datePartsOf(date);
  return first === second;
}
