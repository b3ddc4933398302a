// What the parts of one import share.

import { invalidOption, quoted } from '../../base/error.js';
import type { Warnings } from '../../base/warnings.js';
import type { Owner } from '../../core/owner.js';
import type { Parameter, QueryResult } from '../../drivers/driver.js';
import type { Lease } from '../../drivers/lease.js';
import { findRepeated } from '../../schema/columns.js';
import { nameFinder } from '../../schema/names.js';
import type { SessionSettings } from '../catalog/session-settings.js';
import { readSettings } from '../catalog/session-settings.js';
import type { Table } from '../catalog/table.js';
import { readTable } from '../catalog/table.js';
import { restrictionsOf } from '../restrictions.js';
import { inOrder } from '../transaction.js';
import { checkImportOptions, type ImportOptions } from './options.js';

export interface ImportContext {
  lease: Lease;
  owner: Owner;
  /** Once the table is known, the options that name columns use the table's own spelling. */
  options: ImportOptions;
  warnings: Warnings;
  /** For each loader, the write that runs while the source is read. It ends when the lease's signal fires. */
  background: Map<object, Promise<void>>;
}

export interface LoadContext extends ImportContext {
  table: Table;
  settings: SessionSettings;
  /** Whether the import is a savepoint in the caller's transaction. */
  nested: boolean;
  /** The columns without which a row cannot say which stored row it means. The stage sets this. */
  identifying?: readonly string[];
}

export const asksForStage = ({ onConflict, returning, onChange, onError, lookup = {} }: ImportOptions): boolean =>
  !!(onConflict || returning || onChange) || onError === 'reject' || Object.keys(lookup).length > 0;

/** Whether the rows go through a stage. COPY can only add rows to a table, and only where no policy applies. */
export const needsStage = ({ options, table }: LoadContext): boolean =>
  asksForStage(options) || table.rowSecurity || table.kind === 'v';

/** Runs a query on the import's connection. It is sent at once, so several queries can share a round trip. */
export async function query(
  { lease }: Pick<ImportContext, 'lease'>,
  sql: string,
  parameters?: readonly Parameter[],
): Promise<QueryResult> {
  lease.signal.throwIfAborted();
  return lease.wait(lease.driver.query(sql, parameters));
}

/** Resolves the column names in the options as it would a row's keys: `tenantId` means the column `tenant_id`. */
function withColumnNames(options: ImportOptions, table: Table): ImportOptions {
  const findColumn = nameFinder(table.columns.map(({ name }) => name));
  const columnOf = (name: string) => findColumn(name) ?? name;
  const changed = { ...options };
  for (const option of ['set', 'transform', 'lookup'] as const) {
    const entries = Object.entries(options[option] ?? {}).map(([name, value]) => [columnOf(name), value] as const);
    const twice = findRepeated(entries.map(([name]) => name));
    if (twice !== undefined) throw invalidOption(`${option} names the column ${quoted(twice)} twice`);
    if (options[option]) Object.assign(changed, { [option]: Object.fromEntries(entries) });
  }
  if (options.returning) changed.returning = options.returning.map(columnOf);
  if (options.onConflict) {
    const { ifNewer } = options.onConflict;
    changed.onConflict = { ...options.onConflict, ifNewer: ifNewer && columnOf(ifNewer) };
    for (const list of ['keys', 'match', 'update', 'keep'] as const)
      changed.onConflict[list] = options.onConflict[list]?.map(columnOf);
  }
  checkImportOptions(changed);
  return changed;
}

/**
 * Reads the table's definition and the session's settings. `first` is a statement to run before that, such as CREATE
 * TABLE.
 */
export async function readTarget(
  context: ImportContext,
  sql: string,
  nested: boolean,
  first?: string,
): Promise<LoadContext> {
  const { driver, signal, wait } = context.lease;
  signal.throwIfAborted();
  const [, settings, table] = await wait(
    inOrder([first && driver.query(first), readSettings(driver), readTable(driver, sql, 'write')]),
  );
  restrictionsOf(context.options)?.setTable(table);
  context.options = withColumnNames(context.options, table);
  if (settings.array_nulls === 'off') for (const { type } of table.columns) type.noNullElements = true;
  return { ...context, table, settings, nested };
}
