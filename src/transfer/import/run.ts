// One import, from its first statement to its commit.
//
//   source ── reader ── transform ── load: missing keys ── encoder ── stream/ or merge/ ── table
//                            └────── create/, which finds a new table's types, and then loads

import { invalidOption } from '../../base/error.js';
import { Warnings } from '../../base/warnings.js';
import { Owner } from '../../core/owner.js';
import { type Connection, leasesOf } from '../../drivers/connection.js';
import { findColumn } from '../catalog/table.js';
import { confinementOf, visibleColumns } from '../confinement.js';
import { progressReporter } from '../options.js';
import type { TableName } from '../sql.js';
import { tableSql } from '../sql.js';
import { Transaction } from '../transaction.js';
import type { ImportContext, LoadContext } from './context.js';
import { readTarget } from './context.js';
import { loadNewTable } from './create/create.js';
import type { Loaded, LoadSetup } from './load.js';
import { Load } from './load.js';
import { matchTable } from './match.js';
import type { ImportOptions, ImportResult } from './options.js';
import { checkImportOptions } from './options.js';
import { Rejects } from './rejects.js';
import { settleSequences } from './sequences.js';
import type { ImportSource } from './source.js';
import { TransformedReader } from './transform.js';

/** Begins the transaction, and empties the table if asked. Gives nothing where the table is still to be made. */
async function findTarget(context: ImportContext, transaction: Transaction, sql: string, source: ImportSource) {
  const { lease, options } = context;
  const begin = async <T>(next: () => Promise<T>): Promise<T> => {
    if (!source.start) return transaction.begin(options.settings, next);
    await transaction.begin(options.settings, async () => {});
    await source.start(transaction);
    lease.signal.throwIfAborted();
    return lease.wait(next());
  };
  const read = (first?: string) => readTarget(context, sql, transaction.nested, first);
  if (!options.create && !options.truncate) return begin(read);

  const check = 'SELECT pg_catalog.row_security_active(pg_catalog.to_regclass($1)::pg_catalog.oid)';
  const secured = (await begin(() => lease.driver.query(check, [sql]))).rows[0]?.[0];
  if (options.create && secured === null) return undefined;
  // TRUNCATE would pass over the policies, and remove other people's rows. It comes before any
  // weaker lock, or two such imports would deadlock.
  return read(options.truncate ? `${secured === 't' ? 'DELETE FROM' : 'TRUNCATE'} ${sql}` : undefined);
}

async function loadTable(context: LoadContext, source: ImportSource, setup: LoadSetup): Promise<Loaded> {
  const { table, options } = context;
  const typeOf = (name: string) => findColumn(visibleColumns(table, options), name).type;
  for (const name of Object.keys(options.transform ?? {})) typeOf(name);
  const load = await Load.begin(context, setup);
  const reader = await source.open(await matchTable(context), context);
  return load.run(options.transform ? new TransformedReader(reader, context, typeOf) : reader);
}

export async function runImport(
  db: Connection,
  name: TableName,
  options: ImportOptions,
  openSource: (context: ImportContext) => ImportSource,
): Promise<ImportResult> {
  const sql = tableSql(name);
  const warnings = new Warnings();
  // A grant also has the gateway's own fields.
  checkImportOptions(options, confinementOf(options) ? undefined : warnings);
  const lease = await leasesOf(db).take(true, options.signal);
  const transaction = new Transaction(lease);
  const background: ImportContext['background'] = {};
  let owner: Owner | undefined;
  let opened: ImportSource | undefined;
  try {
    owner = new Owner();
    const context = { lease, owner, options, warnings, background };
    const source = openSource(context);
    opened = source;
    if (options.returning && !source.numbersRows) throw invalidOption('returning goes with importRows');
    const rejects = new Rejects(context, () => source.header ?? '');
    const report = progressReporter(options, lease, source.size);
    let furthest = 0;
    const onRead = (rows: number) => {
      // A new table's rows may be read again.
      furthest = Math.max(furthest, rows);
      report(source.meter.bytes, furthest, rejects.count);
    };

    const target = await findTarget(context, transaction, sql, source);
    const { lags, ...counts } = target
      ? await loadTable(target, source, { rejects, onRead })
      : await loadNewTable(context, { sql, nested: transaction.nested }, source, { rejects, onRead });
    await source.finish?.();
    await rejects.giveHeader();
    await lease.wait(confinementOf(options)?.beforeCommit?.());
    await settleSequences(context, lags);
    if (!options.dryRun) await transaction.commit();

    const [rejected, { bytes, crc32c }] = [rejects.count, source.meter];
    return {
      ...counts,
      rejected,
      skipped: counts.read - counts.loaded - rejected,
      bytes,
      crc32c,
      warnings: warnings.list(),
    };
  } catch (error) {
    // A statement that came after the rollback would commit by itself.
    lease.abort(error);
    await background.work;
    throw error;
  } finally {
    opened?.close();
    owner?.releaseAll();
    await transaction.rollBack();
    lease.release();
  }
}
