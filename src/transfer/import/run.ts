// The transaction of an import, or of several: from its first statement to its commit.
import { CopyError } from '../../base/error.js';
import { type Connection, leasesOf } from '../../drivers/connection.js';
import { confinementOf } from '../confinement.js';
import { Transaction } from '../transaction.js';
import type { LoadedTables } from './cascades.js';
import type { LoadContext } from './context.js';
import type { ImportOptions, ImportResult } from './options.js';
import { settleSequences } from './sequences.js';
import { arrange } from './several-tables.js';
import { type ImportJob, type Run, TableImport } from './table-import.js';

/** A trigger that skips a row may have stored it in a child table. A role that cannot look is told that none did. */
async function isEmpty({ lease, table }: LoadContext): Promise<boolean> {
  return !table.readable || (await lease.wait(lease.driver.query(`SELECT FROM ${table.sql} LIMIT 1`))).rowCount === 0;
}

/** For all the imports into one table, once they have loaded. A source with no good row must not cost it the rows that it had. */
async function removeOldRows(imports: readonly TableImport[], run: Run, loaded: LoadedTables): Promise<void> {
  const last = imports.at(-1) as TableImport;
  const { target } = last.loaded;
  const sum = (of: (result: ImportResult) => number) => imports.reduce((total, one) => total + of(one.result), 0);
  const [hasGoodRows, keys] = [sum(({ read, rejected }) => read - rejected) > 0, run.keys.get(target.table.oid)];
  if (target.options.truncate && sum(({ loaded }) => loaded) === 0 && (!hasGoodRows || (await isEmpty(target))))
    throw new CopyError('the source has no good row, so the table was not emptied', { code: 'EMPTY_SOURCE' });
  if (!keys) return;
  if (!hasGoodRows) throw new CopyError('the source has no good row, so nothing was deleted', { code: 'EMPTY_SOURCE' });
  if (run.several || target.table.selfReferences)
    await (await import('./on-demand.js')).checkCascades(target, keys, loaded);
  last.deleted = await keys.deleteOthers(sum(({ rejected }) => rejected));
}

/** `shared` has the options that belong to the transaction. The results are in the jobs' order. */
export async function runImports(
  db: Connection,
  jobs: readonly ImportJob[],
  shared: ImportOptions,
): Promise<ImportResult[]> {
  const imports = jobs.map((job) => new TableImport(job));
  const lease = await leasesOf(db).take(true, shared.signal);
  const transaction = new Transaction(lease);
  const run: Run = { lease, transaction, several: jobs.length !== 1, keys: new Map() };
  let current: TableImport | undefined;
  try {
    const ordered = run.several ? await transaction.begin(shared.settings, () => arrange(lease, imports)) : imports;
    const byTable = new Map<string, TableImport[]>();
    for (current of ordered) {
      await current.load(run);
      const { oid } = current.loaded.target.table;
      byTable.set(oid, [...(byTable.get(oid) ?? []), current]);
    }
    const tables = imports.map(({ loaded }) => loaded.target.table);
    const synced = new Map<string, string | undefined>();
    // Children go before their parents.
    for (const [oid, ofTable] of [...byTable].reverse()) {
      current = ofTable.at(-1);
      synced.set(oid, run.keys.get(oid)?.scopeSql);
      await removeOldRows(ofTable, run, { tables, synced });
    }
    if (run.several) current = undefined;
    for (const check of new Set(imports.map(({ loaded }) => loaded.finalCheck))) {
      lease.signal.throwIfAborted();
      if (check) await lease.wait(lease.driver.query(check));
    }
    await lease.wait(confinementOf(shared)?.beforeCommit?.());
    for (const { loaded } of imports) await settleSequences(loaded.target, loaded.lags);
    if (!shared.dryRun) await (imports[0]?.loaded.commit?.() ?? transaction.commit());
    return imports.map(({ result }) => result);
  } catch (error) {
    // A statement that came after the rollback would commit by itself.
    lease.abort(error);
    for (const one of imports) await one.stopped();
    throw error === shared.signal?.reason ? error : (current?.job.explain?.(error) ?? error);
  } finally {
    for (const one of imports) one.close();
    await Promise.all([transaction.rollBack(), ...imports.map(({ crew }) => crew?.close())]);
    lease.release();
  }
}

export async function runImport(db: Connection, job: ImportJob): Promise<ImportResult> {
  return (await runImports(db, [job], job.options))[0] as ImportResult;
}
