import { CopyError, checkRecord, checkSwitches } from '../../base/error.js';
import type { Connection } from '../../drivers/connection.js';
import { checkTableList, type ListedTable, type Snapshot, type TableList, takeSnapshot } from '../export/snapshot.js';
import { asOneOfSeveral } from '../import/import-tables.js';
import type { ImportResult } from '../import/options.js';
import { allowsEmpty, Restore } from '../import/restore.js';
import { type ImportJob, runImports, type TableImport, type TransactionHooks } from '../import/run.js';
import { tableSql } from '../sql.js';
import { checkCopy } from './copy-table.js';
import { LockGuard } from './lock-guard.js';
import type { CopyTableOptions, CopyTablesOptions } from './options.js';
import { ServerSource } from './server-source.js';
import { type Side, sideOf } from './side.js';
import { inSource, SourceSide } from './source-side.js';

async function anyHasRows(source: Side, tables: readonly ListedTable[]): Promise<boolean> {
  for (const { table } of tables) if ((await source.rows(`SELECT FROM ${tableSql(table)} LIMIT 1`)).length) return true;
  return false;
}

/** `anyHasRows` cannot know what `filter` will leave. */
function checkSomeKept(imports: readonly TableImport[]): void {
  if (imports.some(({ result, loaded }) => result.read > loaded.filtered)) return;
  throw new CopyError('filter left out every row of the source, so the tables were left as they were', {
    code: 'EMPTY_SOURCE',
    hint: 'If that is meant, set allowEmpty.',
  });
}

async function copyFrom(snapshot: Snapshot, targetDb: Connection, given: CopyTableOptions, restore: Restore) {
  const { tables, lease } = snapshot;
  const source = sideOf(lease, (settings) => snapshot.transaction.set(settings), given.sourceSettings);
  const allowEmpty = allowsEmpty(given, true) && allowsEmpty(given, await anyHasRows(source, tables));
  const options = { ...given, allowEmpty, signal: lease.signal };
  const guard = new LockGuard(
    tables.map(({ table }) => table),
    options,
  );
  const procedure: TransactionHooks = {
    async arrange(targetLease, imports, transaction) {
      const target = sideOf(targetLease, (settings) => transaction.set(settings), given.settings);
      await guard.limitWaits(source, target);
      await guard.checkTruncate(target);
      return restore.arrange(targetLease, imports, transaction);
    },
    finish(imports) {
      if (allowEmpty && !given.allowEmpty) checkSomeKept(imports);
      return restore.finish(imports);
    },
  };
  let reading: SourceSide | undefined;
  const jobs = tables.map(
    ({ table, label }): ImportJob => ({
      table,
      ...asOneOfSeveral(label, options),
      async openSource(context) {
        await reading?.close();
        reading = new SourceSide(snapshot.db, { table, only: true }, options);
        return new ServerSource(context, reading);
      },
    }),
  );
  try {
    const results = await runImports(targetDb, jobs, options, procedure);
    return Object.fromEntries(tables.map(({ label }, at) => [label, results[at] as ImportResult]));
  } catch (error) {
    throw guard.explain(error);
  } finally {
    await reading?.close();
  }
}

/** Copies tables from one snapshot of a database into those of the same names in another: all of their rows, or none. */
export async function copyTables<Name extends string = string>(
  sourceDb: Connection,
  tables: readonly Name[] | TableList,
  targetDb: Connection,
  options: CopyTablesOptions = {},
): Promise<Record<Name, ImportResult>> {
  checkRecord('options', options);
  checkSwitches(options, ['fireTriggers']);
  const { fireTriggers, ...rest } = options;
  checkTableList(tables);
  checkCopy(sourceDb, targetDb, rest);
  const { sourceSettings: settings, signal } = rest;
  const snapshot = await takeSnapshot(sourceDb, tables, { settings, signal }).catch((error) =>
    Promise.reject(error === signal?.reason ? error : inSource(error)),
  );
  const results = await copyFrom(snapshot, targetDb, rest, new Restore(fireTriggers)).finally(snapshot.close);
  return results as Record<Name, ImportResult>;
}
