// What the parts of one import share.

import { invalidOption, quoted } from '../../base/error.js';
import type { Warnings } from '../../base/warnings.js';
import type { Owner } from '../../core/owner.js';
import type { Lease } from '../../drivers/lease.js';
import { findRepeated } from '../../schema/columns.js';
import { nameFinder } from '../../schema/names.js';
import type { SessionSettings } from '../catalog/session-settings.js';
import { readSettings } from '../catalog/session-settings.js';
import type { Table } from '../catalog/table.js';
import { readTable } from '../catalog/table.js';
import { confinementOf } from '../confinement.js';
import { inOrder } from '../transaction.js';
import { checkImportOptions, type ImportOptions } from './options.js';

export interface ImportContext {
  lease: Lease;
  owner: Owner;
  /** Once the table is known, those that name its columns spell them as it does. */
  options: ImportOptions;
  warnings: Warnings;
  /** By its loader: what writes to the table while the source is read. It ends when the lease's signal fires. */
  background: Map<object, Promise<void>>;
}

export interface LoadContext extends ImportContext {
  table: Table;
  settings: SessionSettings;
  /** Whether the import is a savepoint in the caller's transaction. */
  nested: boolean;
}

/** COPY cannot resolve conflicts, return values or write under row-level security. Citus drops the code of its errors. */
export const usesInserts = ({ options, table }: LoadContext): boolean =>
  !!(options.onConflict || options.returning) ||
  table.rowSecurity ||
  (table.extension === 'citus' && options.onError === 'reject');

/** As a row's key does, `tenantId` means the column `tenant_id`. */
function withColumnNames(options: ImportOptions, table: Table): ImportOptions {
  const findColumn = nameFinder(table.columns.map(({ name }) => name));
  const renamed = (['set', 'transform', 'lookup'] as const).flatMap((option) => {
    const given = Object.entries(options[option] ?? {});
    const entries = given.map(([name, value]) => [findColumn(name) ?? name, value] as const);
    const twice = findRepeated(entries.map(([name]) => name));
    if (twice !== undefined) throw invalidOption(`${option} names the column ${quoted(twice)} twice`);
    return entries.some(([name], at) => name !== given[at]?.[0]) ? [[option, Object.fromEntries(entries)]] : [];
  });
  if (renamed.length === 0) return options;
  const changed = { ...options, ...Object.fromEntries(renamed) };
  checkImportOptions(changed);
  return changed;
}

/** Runs a statement that makes or empties the table, if there is one, and then reads what the table is like. */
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
  confinementOf(context.options)?.learn(table);
  context.options = withColumnNames(context.options, table);
  if (settings.array_nulls === 'off') for (const { type } of table.columns) type.noNullElements = true;
  return { ...context, table, settings, nested };
}
