// Settles how each column of a file spells its numbers or dates. A column's own values come first, then
// the other columns, and then the column's type. What is still open after that is a question.
//
//   price    1.234    can be read two ways, so it waits
//   price    12,50    shows a decimal comma, so 1.234 is 1234
import { quoted } from '../base/error.js';
import type { Warnings } from '../base/warnings.js';
import type { DateOrder, Spelling } from '../core/spelling.js';
import { Evidence } from './evidence.js';
import type { Destination } from './matcher.js';
import type { Question } from './question.js';
import type { ColumnType } from './types.js';

export interface GivenStyle {
  decimal?: '.' | ',' | undefined;
  dateOrder?: DateOrder | undefined;
}

export interface StyledColumn {
  /** Its place in a batch. */
  readonly cell: number;
  readonly name: string;
  /** A settled part never changes. */
  spelling: Spelling;
  readonly evidence: Evidence;
  /** Its type would round a third decimal away. */
  readonly rounds: boolean;
  /** It has raised a question that nobody answered. */
  asked?: boolean;
}

export function unanimous<T>(choices: (T | undefined)[]): T | undefined {
  const distinct = new Set(choices.filter((choice) => choice !== undefined));
  return distinct.size === 1 ? [...distinct][0] : undefined;
}

/** 1.234 is SQL's own spelling, and is doubted only beside the habits that go with decimal commas. */
export const suggestsDecimalComma = (delimiter: string, dottedDates: boolean): boolean =>
  delimiter === ';' || (dottedDates && delimiter !== ',');

export const isOpen = ({ kind, decimal, dateOrder }: Spelling): boolean =>
  kind === 'number' ? !decimal : kind === 'date' && !dateOrder;

const keepsUnderThreeDecimals = (type: ColumnType | undefined) =>
  type?.name === 'money' || (type?.kind === 'numeric' && type.modifier >= 0 && ((type.modifier - 4) & 0x7ff) < 3);

/** For 1.234 or 1,234, where the column's own values do not show which mark that is. */
export function wordGuessedMark(example: string, decimal: string, why: string): [code: string, message: string] {
  const reading = example.includes(decimal) ? 'three decimals' : 'a thousands separator';
  return ['DECIMAL_GUESSED', `${quoted(example)} was read as having ${reading}, ${why}. If that is wrong, set decimal`];
}

export const BY_NEIGHBOURS = "by another column's decimal mark";

export class Styles {
  readonly columns: StyledColumn[] = [];
  readonly #given: GivenStyle;
  readonly #delimiter: string;

  constructor(given: GivenStyle, delimiter: string) {
    this.#given = given;
    this.#delimiter = delimiter;
  }

  add(cell: number, { name, type, spelling }: Destination, more?: Partial<Spelling>): void {
    if (!spelling) return;
    const { decimal, dateOrder } = this.#given;
    this.columns.push({
      cell,
      name,
      spelling: { ...spelling, decimal, dateOrder, ...more },
      evidence: new Evidence(),
      rounds: keepsUnderThreeDecimals(type),
    });
  }

  spellingOf(cell: number): Spelling | undefined {
    return this.columns.find((column) => column.cell === cell)?.spelling;
  }

  get open(): StyledColumn[] {
    return this.columns.filter(({ spelling, asked }) => isOpen(spelling) && !asked);
  }

  /** Takes one row's cells as evidence. */
  observe(columns: readonly StyledColumn[], cellAt: (cell: number) => string | null | undefined, line: number): void {
    for (const { cell, spelling, evidence } of columns) {
      const text = spelling.kind === 'number' || spelling.kind === 'date' ? cellAt(cell)?.trim() : undefined;
      if (text && spelling.kind === 'number') evidence.addNumber(text, line);
      else if (text) evidence.addDate(text, line);
    }
  }

  settleByOwnValues(): void {
    for (const column of this.columns) {
      const { spelling, evidence } = column;
      const { decimal = evidence.decimal, dateOrder = evidence.dateOrder, currency = evidence.currency } = spelling;
      const orderGuessed = !this.#given.dateOrder;
      column.spelling = { ...spelling, decimal, dateOrder, currency, orderGuessed };
    }
  }

  /** What the columns that have evidence agree on. */
  get shown(): GivenStyle {
    return {
      decimal: unanimous(this.columns.map(({ evidence }) => evidence.decimal)),
      dateOrder: unanimous(this.columns.map(({ evidence }) => evidence.dateOrder)),
    };
  }

  /** What all the settled columns were read with. */
  get used(): GivenStyle {
    const spellings = this.columns.map(({ spelling }) => spelling);
    return {
      decimal: unanimous(
        spellings.map(({ kind, decimal }) => (kind === 'number' && decimal !== '?' ? decimal : undefined)),
      ),
      dateOrder: unanimous(spellings.map(({ kind, dateOrder }) => (kind === 'date' ? dateOrder : undefined))),
    };
  }

  warnOfCurrencies(warnings: Warnings): void {
    for (const { spelling } of this.columns) {
      if (spelling.currency)
        warnings.add('CURRENCY_DROPPED', `the currency sign ${spelling.currency} was dropped from numbers`);
    }
  }

  /** The last resort, once no more of the file will be seen. */
  settleByContext(column: StyledColumn, warnings: Warnings): Question | undefined {
    const { spelling, evidence } = column;
    const example = evidence.doubt?.text;
    if (spelling.kind === 'date') {
      const dateOrder = spelling.dateOrder ?? (example ? this.shown.dateOrder : 'ymd');
      column.spelling = { ...spelling, dateOrder };
      const choices = ['dmy', evidence.yearMayLead ? 'ymd' : 'mdy'];
      return dateOrder ? undefined : { option: 'dateOrder', choices, example: example as string };
    }
    if (spelling.decimal) return undefined;
    const [shown, usual] = [this.shown.decimal, this.#likelyMark(column, example)];
    const decimal = shown ?? usual;
    column.spelling = { ...spelling, decimal };
    if (!decimal) return { option: 'decimal', choices: ['.', ','], example: example as string };
    // In an integer column, the other reading would be refused.
    const isPlain = usual === '?' && decimal !== ',' && !column.rounds;
    if (example && !isPlain && !(spelling.whole && !example.includes(decimal))) {
      const why = shown ? BY_NEIGHBOURS : 'of which the column keeps fewer';
      warnings.add(...wordGuessedMark(example, shown ?? '.', why), { line: evidence.doubt?.line });
    }
    return undefined;
  }

  #likelyMark(
    { spelling: { whole }, evidence, rounds }: StyledColumn,
    example: string | undefined,
  ): Spelling['decimal'] {
    if (!example) return '?';
    const comma = /\d,\d/.test(example);
    const dottedDates = this.columns.some(({ evidence }) => evidence.dotted);
    // Prices seldom have three decimals, and nor do pasted cells that are meant for a column of two.
    const isPrice = !!evidence.currency && (rounds || !/^[$£]/.test(evidence.currency));
    const doubted = comma || isPrice || (rounds && this.#delimiter === '\t');
    if (!doubted && !suggestsDecimalComma(this.#delimiter, dottedDates)) return '?';
    return whole ? (comma ? '.' : ',') : undefined;
  }
}
