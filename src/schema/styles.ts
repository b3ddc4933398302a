// Tracks each typed column's decimal mark, date order and currency while a file is read. inference.ts has the rules.
//
//   price    1.234    is ambiguous, so the row waits
//   price    12,50    shows a decimal comma, so 1.234 is 1234
import type { Warnings } from '../base/warnings.js';
import type { Batch } from '../core/batch.js';
import type { Spelling } from '../core/spelling.js';
import { ColumnStats } from './column-stats.js';
import { DecimalInference, type GivenStyle, type NumberLimits, unanimous } from './inference.js';
import type { Destination } from './matcher.js';
import type { Question } from './question.js';
import { scaleOf } from './spelling.js';
import type { ColumnType } from './types.js';

const CURRENCY_ROWS = 20;

export interface StyledColumn extends NumberLimits {
  /** Its place in a batch. */
  readonly cell: number;
  readonly name: string;
  /** A decimal mark or a date order never changes once it is set. */
  spelling: Spelling;
  readonly stats: ColumnStats;
  /** It has raised a question that nobody answered. */
  asked?: boolean;
}

export const isOpen = ({ kind, decimal, dateOrder }: Spelling): boolean =>
  kind === 'number' ? !decimal : kind === 'date' && !dateOrder;

const keepsUnderThreeDecimals = (type: ColumnType | undefined) =>
  !!type && (type.name === 'money' || scaleOf(type) < 3);

export class Styles {
  readonly columns: StyledColumn[] = [];
  readonly #given: GivenStyle;
  readonly #delimiter: string;
  /** How many of the columns `findCurrencies` has looked at. */
  #observed = 0;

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
      stats: new ColumnStats(),
      whole: spelling.whole,
      rounds: keepsUnderThreeDecimals(type),
    });
  }

  spellingOf(cell: number): Spelling | undefined {
    return this.columns.find((column) => column.cell === cell)?.spelling;
  }

  get open(): StyledColumn[] {
    return this.columns.filter(({ spelling, asked }) => isOpen(spelling) && !asked);
  }

  /** Adds one row's cells to the columns' statistics. */
  observe(columns: readonly StyledColumn[], cellAt: (cell: number) => string | null | undefined, line: number): void {
    for (const { cell, spelling, stats } of columns) {
      const text = spelling.kind === 'number' || spelling.kind === 'date' ? cellAt(cell)?.trim() : undefined;
      if (text && spelling.kind === 'number') stats.addNumber(text, line);
      else if (text) stats.addDate(text, line);
    }
  }

  /** For a reader that has no sample: "$5.00" in a new column's first rows shows its currency. True if one did. */
  findCurrencies(batch: Batch): boolean {
    const fresh = this.columns.slice(this.#observed).filter(({ spelling }) => spelling.kind === 'number');
    this.#observed = this.columns.length;
    for (let row = 0; fresh.length > 0 && row < Math.min(batch.rows, CURRENCY_ROWS); row++)
      this.observe(fresh, (cell) => batch.cell(row, cell), batch.line(row));
    const found = fresh.some(({ stats }) => stats.currency);
    if (found) this.settleByOwnValues();
    return found;
  }

  settleByOwnValues(): void {
    for (const column of this.columns) {
      const { spelling, stats } = column;
      const { decimal = stats.decimal, dateOrder = stats.dateOrder, currency = stats.currency } = spelling;
      const orderGuessed = !this.#given.dateOrder;
      column.spelling = { ...spelling, decimal, dateOrder, currency, orderGuessed };
    }
  }

  get #inference(): DecimalInference {
    return new DecimalInference(
      this.columns.map(({ stats }) => stats),
      this.#delimiter,
    );
  }

  /**
   * The style that all columns agree on. It is left unset while one is ambiguous, since passing it back as an option
   * would silently decide that column.
   */
  get shown(): GivenStyle {
    const inference = this.#inference;
    const agreed = <T>(kind: Spelling['kind'], resultOf: (column: StyledColumn) => T | undefined) => {
      const telling = this.columns.filter(
        ({ spelling, stats }) => spelling.kind === kind && (stats.example || stats.decimal),
      );
      const results = telling.map(resultOf);
      return results.includes(undefined) ? undefined : unanimous(results);
    };
    const decimal = agreed('number', (column) => inference.decimal(column.stats, column)?.replace('?', '.'));
    return {
      decimal: this.columns.some(({ stats }) => stats.decimal) ? (decimal as GivenStyle['decimal']) : undefined,
      dateOrder: agreed('date', ({ stats }) => stats.dateOrder),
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

  /** Decides from the rest of the file, once no more rows will be seen. Returns a question if that fails. */
  settleByContext(column: StyledColumn): Question | undefined {
    const { spelling, stats } = column;
    if (!isOpen(spelling)) return undefined;
    const example = stats.example?.text ?? '';
    if (spelling.kind === 'date') {
      column.spelling = { ...spelling, dateOrder: stats.dateOrder };
      return column.spelling.dateOrder ? undefined : { option: 'dateOrder', choices: stats.dateOrders, example };
    }
    column.spelling = { ...spelling, decimal: this.#inference.decimal(stats, column) };
    return column.spelling.decimal ? undefined : { option: 'decimal', choices: ['.', ','], example };
  }
}
