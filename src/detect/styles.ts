// Finds how each column spells its numbers or dates, from what its values show.
import { encodeText } from '../base/bytes.js';
import { type ColumnType, isNumberKind } from '../codec/types.js';
import type { DateOrder, LocalStyle } from '../core/plan.js';
import type { FileDialect, Question } from './shape.js';
import { NAMED_DATE, NUMBER_WITH, NUMERIC_DATE, splitCurrency } from './spelling.js';

/** `category` is PostgreSQL's, for a type that the core does not know. */
export function styleKind(type: ColumnType, category?: string): LocalStyle['kind'] {
  if (type.array) return 'empty';
  if (isNumberKind(type)) return 'number';
  if (type.kind === 'date' || type.kind.startsWith('timestamp')) return 'date';
  if (['bool', 'oid', 'uuid', 'time', 'interval'].includes(type.kind) || category === 'N' || category === 'D')
    return 'nulls';
  if (['json', 'jsonb', 'bytea'].includes(type.kind)) return 'empty';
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

/** What one column's values have shown so far. */
export class Evidence {
  readonly marks = new Tally<'.' | ','>();
  readonly orders = new Tally<DateOrder>();
  currency: string | undefined;
  /** The first value that can be read two ways. */
  doubt: { text: string; line: number } | undefined;
  shortYear: number | undefined;
  dotted = false;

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
    else if (point && /[.,]/.test(number)) this.doubt ??= { text, line };
  }

  #addDate(text: string, line: number): void {
    const [, a, separator, b, year = NAMED_DATE.exec(text)?.[1]] = NUMERIC_DATE.exec(text) ?? [];
    if (year?.length === 2) this.shortYear ??= line;
    if (!a) return;
    const [first, second] = [Number(a), Number(b)];
    if (first > 31 && second <= 12 && year?.length === 2) this.orders.add('ymd');
    else if (first > 12 !== second > 12) this.orders.add(first > 12 ? 'dmy' : 'mdy');
    else if (separator === '.') this.dotted = true;
    else if (first !== second && first <= 12) this.doubt ??= { text, line };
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
  const style = { kind: styleKind(type, category), decimal: given.decimal, dateOrder: given.dateOrder };
  return { source, name, type, style, evidence: new Evidence() };
}

export const isOpen = ({ style }: StyledColumn): boolean =>
  style.kind === 'number' ? !style.decimal : style.kind === 'date' && !style.dateOrder;

/** Fixes the style of each column whose own values show it. A fixed style never changes. */
export function settleByOwnValues(columns: readonly StyledColumn[]): void {
  for (const { style, evidence } of columns) {
    style.decimal ??= evidence.marks.winner;
    style.dateOrder ??= evidence.orders.winner ?? (evidence.dotted ? 'dmy' : undefined);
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
    dateOrder: unanimous(
      columns.map(({ evidence }) => evidence.orders.winner ?? (evidence.dotted ? 'dmy' : undefined)),
    ),
  };
}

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
    return style.dateOrder || !example ? undefined : { option: 'dateOrder', choices: ['dmy', 'mdy'], example };
  }
  style.decimal ??= shared.decimal;
  if (style.decimal) return undefined;
  const comma = !!example && /\d,\d/.test(example);
  // 1.234 is SQL's own spelling, and is doubted only between semicolons, which go with decimal commas.
  if (!example || (!comma && delimiter !== ';')) style.decimal = '?';
  else if (type.kind.startsWith('int')) style.decimal = comma ? '.' : ',';
  return style.decimal ? undefined : { option: 'decimal', choices: ['.', ','], example: example as string };
}
