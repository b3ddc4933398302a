// What the parts of one import share.

import type { Warnings } from '../../base/warnings.js';
import type { Owner } from '../../core/owner.js';
import type { Lease } from '../../drivers/lease.js';
import type { SessionSettings } from '../catalog/session-settings.js';
import { readSettings } from '../catalog/session-settings.js';
import type { Table } from '../catalog/table.js';
import { readTable } from '../catalog/table.js';
import { confinementOf } from '../confinement.js';
import { inOrder } from '../transaction.js';
import type { ImportOptions } from './options.js';

export interface ImportContext {
  lease: Lease;
  owner: Owner;
  options: ImportOptions;
  warnings: Warnings;
  /** What writes to the table while the source is read. It ends when the lease's signal fires. */
  background: { work?: Promise<void> };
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
  if (settings.array_nulls === 'off') for (const { type } of table.columns) type.noNullElements = true;
  return { ...context, table, settings, nested };
}
