// The restrictions that the gateway puts on an untrusted caller's transfer. They are passed in the options under a
// symbol, so they are not part of the public API.
import type { Problem } from '../base/problem.js';
import type { Query } from '../drivers/driver.js';
import type { Budget } from '../input/budget.js';
import type { Table, TargetColumn } from './catalog/table.js';
import type { ImportResult } from './import/options.js';

export interface Restrictions {
  /** Called as soon as the table has been read. */
  setTable(table: Table): void;
  /** Whether the caller may see this column. A hidden column is treated as if it did not exist. */
  canSee(column: string): boolean;
  /** Removes from a row's problem what the caller may not see. */
  redact(problem: Problem): Problem;
  /** The values that columns must equal, in any stored row that the caller changes. */
  readonly rows: Readonly<Record<string, unknown>> | undefined;
  /**
   * Whether the grant sets `quote`. The caller's own `quote` proves nothing, since the widget sends back what it
   * detected.
   */
  readonly trustsQuotes: boolean;
  budget?: Budget;
  /** The first thing in an import's transaction, after its settings. */
  afterBegin?: ((query: Query) => Promise<void>) | undefined;
  /** The last chance to stop an import, when all of its rows have been checked. */
  beforeCommit?: ((query: Query, result: ImportResult) => Promise<void>) | undefined;
}

const RESTRICTIONS = Symbol('restrictions');

export const restrict = <Options extends object>(options: Options, restrictions: Restrictions): Options => ({
  ...options,
  [RESTRICTIONS]: restrictions,
});

export const restrictionsOf = (options: object): Restrictions | undefined =>
  (options as { [RESTRICTIONS]?: Restrictions })[RESTRICTIONS];

export const visibleColumns = (table: Table, options: object): TargetColumn[] =>
  table.columns.filter(({ name }) => restrictionsOf(options)?.canSee(name) ?? true);
