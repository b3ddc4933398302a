// What a row with keys gets for one that it lacks: NULL or a steady default, in the same statement,
// or else a statement of its own that omits the column.
import { mustNotSplit, type TableColumn } from '../table.js';
import { readSteadyDefaults } from './defaults.js';
import type { FeedContext } from './feed.js';
import type { FilledColumn, Layout } from './layout.js';

export class MissingKeys {
  readonly #context: FeedContext;
  /** An update leaves the columns that a row does not supply as they are, and a view hides its table's defaults. */
  readonly #valueWillDo: boolean;
  /** For the columns that were asked about. */
  readonly #defaults = new Map<TableColumn, string | null | undefined>();

  constructor(context: FeedContext) {
    this.#context = context;
    this.#valueWillDo = context.options.onConflict?.action !== 'update' && context.table.kind !== 'v';
  }

  /** Whether a row that lacks the column's key needs a statement that omits it. */
  needsKey(column: TableColumn): boolean {
    return !this.#valueWillDo || (column.hasDefault && this.#defaults.get(column) === undefined);
  }

  /** Whether a statement may fill the column with NULL before any row has named it. */
  #isSpare({ hasDefault, insertable, notNull, serverJudges }: TableColumn): boolean {
    // A NOT NULL domain refuses a NULL even where a trigger would replace it.
    return this.#valueWillDo && !hasDefault && insertable && !(notNull && serverJudges);
  }

  /** Whether a row with no keys can be written at all. */
  get fillsEmptyRow(): boolean {
    const { table, options } = this.#context;
    return Object.keys(options.set ?? {}).length > 0 || table.columns.some((column) => this.#isSpare(column));
  }

  /** For columns that earlier rows had, and a row now lacks. True if one of them no longer needs its key. */
  async learnDefaults(lacking: readonly TableColumn[]): Promise<boolean> {
    const columns = lacking.filter(
      (column) => this.needsKey(column) && !column.generated && !this.#defaults.has(column),
    );
    if (!this.#valueWillDo || columns.length === 0) return false;
    await this.#context.pause();
    const values = await readSteadyDefaults(this.#context, columns);
    columns.forEach((column, index) => void this.#defaults.set(column, values[index]));
    return values.some((value) => value !== undefined);
  }

  /** Adds the spare columns, where the statement would have none, or where all rows must share one. */
  layoutOf(named: readonly FilledColumn[]): Layout {
    const { table } = this.#context;
    const filled = named.map((one) => ({ ...one, fallback: this.#defaults.get(one.column) }));
    if (filled.length > 0 && !mustNotSplit(table)) return { columns: filled, binary: false };
    const own = new Map(filled.map((one) => [one.column, one]));
    const columns = table.columns.flatMap(
      (column): FilledColumn | [] =>
        own.get(column) ?? (this.#isSpare(column) ? { column, source: { constant: null } } : []),
    );
    const mayChange = table.columns.some((column) => !column.generated && !this.#isSpare(column));
    return { columns, binary: false, mayChange };
  }
}

export const NO_COLUMN = { code: '22P04', reason: 'the row fills no column of the table' };
