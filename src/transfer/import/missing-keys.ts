// Decides what a column gets when an object row lacks its key. The statement can go on if we send NULL, a default that
// is the same for every row, or COPY's DEFAULT marker. Otherwise a new statement omits the column. A stage needs none
// of this, since its rows record which keys they lack, unless the role cannot evaluate the default.
//
//   {"id": 1, "state": "old"}    one batch, and one statement if the default of `state` is a constant.
//   {"id": 2}                    If it is nextval(…), the batch is cut here.

import { toHex } from '../../base/bytes.js';
import { quoted } from '../../base/error.js';
import type { Problem } from '../../base/problem.js';
import type { Batch } from '../../core/batch.js';
import { readConstantDefaults } from '../catalog/defaults.js';
import { serverTraits } from '../catalog/session-settings.js';
import { mustNotSplit, type TargetColumn } from '../catalog/table.js';
import type { LoadContext } from './context.js';
import type { FilledColumn, Layout } from './layout.js';
import type { Loader } from './piece.js';

// The marker puts all later rows on the text wire, which is slower than a few more statements.
const STATEMENTS_BEFORE_MARKER = 8;

/**
 * Whether NULL may stand in for a missing key. Not in an update, which leaves such a column as it is, nor in a view,
 * which hides its table's defaults.
 */
const mayFillMissingKey = ({ options, table }: LoadContext) =>
  options.onConflict?.action !== 'update' && table.kind !== 'v';

/** Whether a statement may fill the column with NULL before any row has named it. */
function isSpare(context: LoadContext, { hasDefault, insertable, notNull, serverChecks }: TargetColumn): boolean {
  // A NOT NULL domain refuses a NULL even where a trigger would replace it.
  return mayFillMissingKey(context) && !hasDefault && insertable && !(notNull && serverChecks);
}

/** Why a row whose keys fill just these columns is bad: it has nothing to write, or an update cannot tell which row it means. */
export function checkKeys(context: LoadContext, filled: readonly string[]): Problem | undefined {
  const { table, options } = context;
  const set = Object.keys(options.set ?? {});
  if (filled.length + set.length === 0 && !table.columns.some((column) => isSpare(context, column)))
    return { code: '22P04', reason: 'the row fills no column of the table' };
  const column = context.identifying?.find((name) => !filled.includes(name) && !set.includes(name));
  if (column === undefined) return undefined;
  return { code: '22P04', reason: `the row has no key for ${quoted(column)}, which onConflict needs`, column };
}

// Bounds the cache of runs, since rows may have any number of different sets of keys.
const MAX_RUNS = 64;

/** How rows with one set of keys are loaded, or why they are bad. */
type Run = { layout: Layout; problem: Problem | undefined };

export class MissingKeys {
  readonly #context: LoadContext;
  readonly #loader: Loader;
  /** The defaults that have been read from the server. `undefined` means that the default may differ from row to row. */
  readonly #defaults = new Map<TargetColumn, string | null | undefined>();
  #omissions = 0;
  /** Random, so that no value can be taken for it. */
  #marker: string | undefined;
  #whole: Layout | undefined;
  /** A cache, keyed by the cells that the rows lack. */
  readonly #runs = new Map<string, Run>();
  #last: Run | undefined;

  constructor(context: LoadContext, loader: Loader) {
    this.#context = context;
    this.#loader = loader;
  }

  /** How many of the batch's first rows can share a statement, and how. `whole` has a column for each of its fields. */
  async nextRun(batch: Batch, whole: Layout): Promise<Run & { rows: number }> {
    if (whole !== this.#whole) this.#runs.clear();
    this.#whole = whole;
    const needingKey = () =>
      whole.columns.filter(({ column, source }) => typeof source === 'number' && this.#needsKey(column));
    const lacks = ({ source }: FilledColumn) => batch.lacks(0, source as number);
    const wasFilled = ({ column }: FilledColumn) =>
      this.#last?.layout.columns.some((filled) => filled.column === column);
    const lost = needingKey().filter((filled) => lacks(filled) && wasFilled(filled));
    if (lost.length > 0) await this.#learnDefaults(lost.map(({ column }) => column));

    const cells = needingKey();
    const lacking = cells.filter(lacks);
    const id = lacking.map(({ source }) => source).join();
    this.#last = this.#runs.get(id) ?? this.#runOf(whole.columns.filter((filled) => !lacking.includes(filled)));
    if (this.#runs.size >= MAX_RUNS) this.#runs.clear();
    this.#runs.set(id, this.#last);
    return { ...this.#last, rows: batch.rowsAlikeIn(cells.map(({ source }) => source as number)) };
  }

  /** Whether a row that lacks the column's key needs a statement that omits it. */
  #needsKey(column: TargetColumn): boolean {
    if (this.#loader.hidesDefault)
      return this.#loader.hidesDefault(column) || !!this.#context.identifying?.includes(column.name);
    return column.hasDefault && this.#defaults.get(column) === undefined;
  }

  /** For columns that earlier rows had, and a row now lacks. */
  async #learnDefaults(columns: readonly TargetColumn[]): Promise<void> {
    if (this.#loader.hidesDefault) return;
    const unasked = columns.filter((column) => !this.#defaults.has(column));
    if (unasked.length > 0) {
      await this.#loader.endCopy();
      const values = await readConstantDefaults(this.#context, unasked);
      unasked.forEach((column, index) => void this.#defaults.set(column, values[index]));
      this.#runs.clear();
    }
    const unsteady = columns.filter((column) => this.#needsKey(column));
    if (unsteady.length === 0 || ++this.#omissions < STATEMENTS_BEFORE_MARKER || !this.#mayMark) return;
    this.#marker ??= `default_${toHex(crypto.getRandomValues(new Uint8Array(12)))}`;
    for (const column of unsteady) this.#defaults.set(column, this.#marker);
    this.#runs.clear();
  }

  /** Only text COPY has the marker, from version 16. */
  get #mayMark(): boolean {
    const { options, settings } = this.#context;
    return options.wire !== 'binary' && serverTraits(settings).version >= 16;
  }

  #runOf(named: readonly FilledColumn[]): Run {
    return {
      layout: this.#layoutOf(named),
      problem: checkKeys(
        this.#context,
        named.map(({ column }) => column.name),
      ),
    };
  }

  /** Adds the spare columns, where the statement would have none, or where all rows must share one. */
  #layoutOf(named: readonly FilledColumn[]): Layout {
    const { table } = this.#context;
    const defaultMarker = this.#marker;
    const filled = named.map((one) => ({ ...one, fallback: this.#defaults.get(one.column) }));
    if (filled.length > 0 && (this.#loader.hidesDefault || !mustNotSplit(table)))
      return { columns: filled, binary: false, defaultMarker };
    const own = new Map(filled.map((one) => [one.column, one]));
    const columns = table.columns.flatMap(
      (column): FilledColumn | [] =>
        own.get(column) ?? (isSpare(this.#context, column) ? { column, source: { constant: null } } : []),
    );
    return { columns, binary: false, defaultMarker };
  }
}
