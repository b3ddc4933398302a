// What a row with keys gets for one that it lacks. In the same statement, that is NULL, a steady
// default, or a marker by which COPY gives the default. Failing those, a new statement omits the column.
import { toHex } from '../../base/bytes.js';
import { quoted } from '../../base/error.js';
import type { Problem } from '../../base/problem.js';
import { readSteadyDefaults } from '../catalog/defaults.js';
import { serverTraits } from '../catalog/session-settings.js';
import { mustNotSplit, type TableColumn } from '../catalog/table.js';
import type { FeedContext } from './feed.js';
import type { FilledColumn, Layout } from './layout.js';

// The marker puts all later rows on the text wire, which is slower than a few more statements.
const STATEMENTS_BEFORE_MARKER = 8;

export class MissingKeys {
  readonly #context: FeedContext;
  /** An update leaves the columns that a row does not supply as they are, and a view hides its table's defaults. */
  readonly #valueWillDo: boolean;
  /** For the columns that were asked about. */
  readonly #defaults = new Map<TableColumn, string | null | undefined>();
  #omissions = 0;
  /** Random, so that no value can be taken for it. */
  #marker: string | undefined;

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

  /** Why a row that fills these columns is bad, if an update cannot tell which stored row it means. */
  unidentified(filled: readonly (string | null)[]): Problem | undefined {
    const { table, options } = this.#context;
    if (options.onConflict?.action !== 'update') return undefined;
    const { keys = table.primaryKey ?? [], match = [] } = options.onConflict;
    const isSupplied = (name: string) =>
      filled.includes(name) ||
      Object.hasOwn(options.set ?? {}, name) ||
      table.columns.some((column) => column.name === name && column.generated);
    const column = [...keys, ...match].find((name) => !isSupplied(name));
    if (column === undefined) return undefined;
    return { code: '22P04', reason: `the row has no key for ${quoted(column)}, which onConflict needs`, column };
  }

  /** For columns that earlier rows had, and a row now lacks. True if one of them no longer needs its key. */
  async learnDefaults(lacking: readonly TableColumn[]): Promise<boolean> {
    const columns = lacking.filter((column) => this.needsKey(column) && !column.generated);
    if (!this.#valueWillDo || columns.length === 0) return false;
    const unasked = columns.filter((column) => !this.#defaults.has(column));
    if (unasked.length > 0) {
      await this.#context.pause();
      const values = await readSteadyDefaults(this.#context, unasked);
      unasked.forEach((column, index) => void this.#defaults.set(column, values[index]));
    }
    const unsteady = columns.filter((column) => this.needsKey(column));
    if (unsteady.length === 0) return true;
    if (++this.#omissions < STATEMENTS_BEFORE_MARKER || !this.#mayMark) return unsteady.length < columns.length;
    this.#marker ??= `default_${toHex(crypto.getRandomValues(new Uint8Array(12)))}`;
    for (const column of unsteady) this.#defaults.set(column, this.#marker);
    return true;
  }

  /** Only text COPY has the marker, from version 16. Rows that refer to each other may be joined in an INSERT. */
  get #mayMark(): boolean {
    const { options, table, settings } = this.#context;
    const inserts = !!options.onConflict || table.rowSecurity || !!table.selfReferences;
    return !inserts && options.wire !== 'binary' && serverTraits(settings).version >= 16;
  }

  /** Adds the spare columns, where the statement would have none, or where all rows must share one. */
  layoutOf(named: readonly FilledColumn[]): Layout {
    const [{ table }, defaultMarker] = [this.#context, this.#marker];
    const filled = named.map((one) => ({ ...one, fallback: this.#defaults.get(one.column) }));
    if (filled.length > 0 && !mustNotSplit(table)) return { columns: filled, binary: false, defaultMarker };
    const own = new Map(filled.map((one) => [one.column, one]));
    const columns = table.columns.flatMap(
      (column): FilledColumn | [] =>
        own.get(column) ?? (this.#isSpare(column) ? { column, source: { constant: null } } : []),
    );
    const mayChange = table.columns.some((column) => !column.generated && !this.#isSpare(column));
    return { columns, binary: false, mayChange, defaultMarker };
  }
}

export const NO_COLUMN = { code: '22P04', reason: 'the row fills no column of the table' };
