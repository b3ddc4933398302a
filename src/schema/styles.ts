// Finds how each column spells its numbers or dates, from what its values show.
import { encodeText } from '../base/bytes.js';
import type { DateOrder, LocalStyle } from '../core/plan.js';
import type { FileDialect } from '../formats/file-dialect.js';
import type { Question } from './question.js';
import { holdsNumbers, NAMED_DATE, NUMBER_WITH, NUMERIC_DATE, splitCurrency } from './spelling.js';
import type { ColumnType } from './types.js';

/** `category` is PostgreSQL's, for a type that the core does not know. */
function styleKind(type: ColumnType, category?: string): LocalStyle['kind'] {
  if (type.array) return 'empty';
  if (holdsNumbers(type)) return 'number';
  if (type.kind === 'date' || type.kind.startsWith('timestamp')) return 'date';
  if (['bool', 'oid', 'uuid', 'time', 'interval'].includes(type.kind) || category === 'N' || category === 'D')
    return 'nulls';
  if (['json', 'jsonb', 'bytea', 'vector', 'halfvec'].includes(type.kind)) return 'empty';
  return (category ? category === 'S' : type.known) ? 'none' : 'empty';
}

const MAX_CURRENCY_BYTES = 4;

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

interface Example {
  text: string;
  line: number;
}

/** 24/03/15 may have its year first. That shows when the last part varies more than the first, as days do. */
class ShortDates {
  first: Example | undefined;
  readonly #leading = new Set<number>();
  readonly #trailing = new Set<number>();
  #ruledOut = false;

  add(example: Example, first: number, second: number, third: string): void {
    // Year ends, such as 31/12/23 and 31/12/24, vary in that way too.
    this.#ruledOut ||= third.length > 2 || first >= 30 || second > 12 || Number(third) > 31 || third === '00';
    if (this.#ruledOut) return;
    this.first ??= example;
    this.#leading.add(first);
    this.#trailing.add(Number(third));
  }

  get yearMayLead(): boolean {
    return !this.#ruledOut && this.#trailing.size > this.#leading.size;
  }
}

/** What one column's values have shown so far. */
class Evidence {
  readonly marks = new Tally<'.' | ','>();
  currency: string | undefined;
  /** The line of the first year of two digits. */
  shortYear: number | undefined;
  dotted = false;
  readonly #orders = new Tally<DateOrder>();
  readonly #shortDates = new ShortDates();
  #doubt: Example | undefined;

  get yearMayLead(): boolean {
    return this.#orders.winner === 'dmy' && !this.dotted && this.#shortDates.yearMayLead;
  }

  get order(): DateOrder | undefined {
    if (this.yearMayLead) return undefined;
    return this.#orders.winner ?? (this.dotted ? 'dmy' : undefined);
  }

  /** The first value that can be read two ways. */
  get doubt(): Example | undefined {
    return this.yearMayLead ? this.#shortDates.first : this.#doubt;
  }

  add(kind: LocalStyle['kind'], cell: string | null | undefined, line: number): void {
    const text = cell?.trim();
    if (text && kind === 'number') this.#addNumber(text, line);
    if (text && kind === 'date') this.#addDate(text, line);
  }

  #addNumber(text: string, line: number): void {
    if (/^-?\d+$/.test(text)) return;
    const { number, currency } = splitCurrency(text);
    const [point, comma] = [NUMBER_WITH['.'].test(number), NUMBER_WITH[','].test(number)];
    if ((point || comma) && encodeText(currency ?? '').length <= MAX_CURRENCY_BYTES) this.currency ??= currency;
    if (point !== comma) this.marks.add(point ? '.' : ',');
    // Nobody who writes £1,234 or $1,234 means three decimals.
    else if (point && /^[-(]?[$£].*,/.test(text)) this.marks.add('.');
    else if (point && /[.,]/.test(number)) this.#doubt ??= { text, line };
  }

  #addDate(text: string, line: number): void {
    const [, a, separator, b, year = NAMED_DATE.exec(text)?.[1] ?? ''] = NUMERIC_DATE.exec(text) ?? [];
    if (year.length === 2) this.shortYear ??= line;
    if (!a) return;
    const [first, second] = [Number(a), Number(b)];
    this.dotted ||= separator === '.';
    this.#shortDates.add({ text, line }, first, second, year);
    if (first > 31 && second <= 12 && year.length === 2) this.#orders.add('ymd');
    else if (first > 12 !== second > 12) this.#orders.add(first > 12 ? 'dmy' : 'mdy');
    else if (separator !== '.' && first !== second && first <= 12) this.#doubt ??= { text, line };
  }
}

export interface StyledColumn {
  /** Its index in the file. */
  source: number;
  name: string;
  type: ColumnType;
  style: LocalStyle;
  evidence: Evidence;
}

export function styledColumn(
  source: number,
  name: string,
  type: ColumnType,
  given: FileDialect,
  category?: string,
): StyledColumn {
  const { decimal, dateOrder } = given;
  const style = { kind: styleKind(type, category), decimal, dateOrder, whole: type.kind.startsWith('int') };
  return { source, name, type, style, evidence: new Evidence() };
}

export const isOpen = ({ style }: StyledColumn): boolean =>
  style.kind === 'number' ? !style.decimal : style.kind === 'date' && !style.dateOrder;

/** Fixes the style of each column whose own values show it. A fixed style never changes. */
export function settleByOwnValues(columns: readonly StyledColumn[]): void {
  for (const { style, evidence } of columns) {
    style.decimal ??= evidence.marks.winner;
    style.dateOrder ??= evidence.order;
    style.currency ??= evidence.currency;
  }
}

export function unanimous<T>(choices: (T | undefined)[]): T | undefined {
  const distinct = new Set(choices.filter((choice) => choice !== undefined));
  return distinct.size === 1 ? [...distinct][0] : undefined;
}

/** What the columns that have evidence agree on. */
export function sharedStyle(columns: readonly StyledColumn[]): Pick<FileDialect, 'decimal' | 'dateOrder'> {
  return {
    decimal: unanimous(columns.map(({ evidence }) => evidence.marks.winner)),
    dateOrder: unanimous(columns.map(({ evidence }) => evidence.order)),
  };
}

/** 1.234 is SQL's own spelling, and is doubted only beside the habits that go with decimal commas. */
export const suggestsDecimalComma = (delimiter: string, dottedDates: boolean): boolean =>
  delimiter === ';' || (dottedDates && delimiter !== ',');

/** The last resort, once no more of the file will be seen: the other columns, then the column's type. */
export function settleByContext(
  column: StyledColumn,
  columns: readonly StyledColumn[],
  delimiter: string,
): Question | undefined {
  const { style, evidence, type } = column;
  const shared = sharedStyle(columns);
  const example = evidence.doubt?.text;
  if (style.kind === 'date') {
    style.dateOrder ??= shared.dateOrder;
    const choices = ['dmy', evidence.yearMayLead ? 'ymd' : 'mdy'];
    return style.dateOrder || !example ? undefined : { option: 'dateOrder', choices, example };
  }
  style.decimal ??= shared.decimal;
  if (style.decimal) return undefined;
  const comma = !!example && /\d,\d/.test(example);
  const dottedDates = columns.some((other) => other.evidence.dotted);
  if (!example || (!comma && !suggestsDecimalComma(delimiter, dottedDates))) style.decimal = '?';
  else if (type.kind.startsWith('int')) style.decimal = comma ? '.' : ',';
  return style.decimal ? undefined : { option: 'decimal', choices: ['.', ','], example: example as string };
}
