// One import, from its first statement to its commit.
import { CopyError } from '../../base/error.js';
import { Warnings } from '../../base/warnings.js';
import { Batch } from '../../core/batch.js';
import { Owner } from '../../core/owner.js';
import { type Connection, leasesOf } from '../../drivers/connection.js';
import { readSettings } from '../catalog/session-settings.js';
import { readTable, type TableColumn } from '../catalog/table.js';
import { confinementOf } from '../confinement.js';
import { progressReporter } from '../options.js';
import { type TableName, tableSql } from '../sql.js';
import { inOrder, Transaction } from '../transaction.js';
import { checkConstants } from './constants.js';
import { createSql, retypeSql } from './create/create.js';
import { planDeferredChecks } from './deferred.js';
import { Encoder } from './encoder.js';
import type { Feed, ImportContext, LoadContext } from './feed.js';
import { Conflict } from './merge/conflict.js';
import { InsertWriter } from './merge/insert-writer.js';
import { SegmentLoader } from './merge/segment-loader.js';
import { UndecidedLoader } from './merge/undecided-loader.js';
import { copyWriter } from './merge/writes.js';
import { checkImportOptions, type ImportOptions, type ImportResult } from './options.js';
import type { Loader } from './piece.js';
import { Rejects } from './rejects.js';
import { findLaggingSequences, settleSequences } from './sequences.js';
import { StreamLoader } from './stream/stream-loader.js';
import { Transformer } from './transform.js';

/** Creates or empties the table, as asked, and reads what it is like. */
async function prepare(context: ImportContext, transaction: Transaction, sql: string, feed: Feed) {
  const { lease, options } = context;
  const { driver, wait } = lease;
  const read = () => inOrder([readSettings(driver), readTable(driver, sql, 'write')]);
  const begin = async <T>(next: () => Promise<T>): Promise<T> => {
    if (!feed.start) return transaction.begin(options.settings, next);
    await transaction.begin(options.settings, async () => {});
    await feed.start(transaction);
    lease.signal.throwIfAborted();
    return wait(next());
  };
  if (!options.create && !options.truncate) return { facts: await begin(read), created: false };

  const check = () =>
    driver.query('SELECT pg_catalog.row_security_active(pg_catalog.to_regclass($1)::pg_catalog.oid)', [sql]);
  const secured = (await begin(check)).rows[0]?.[0];
  const created = !!options.create && secured === null;
  // TRUNCATE would pass over the policies, and remove other people's rows. It comes before any
  // weaker lock, or two such imports would deadlock.
  const emptying = `${secured === 't' ? 'DELETE FROM' : 'TRUNCATE'} ${sql}`;
  const first = created
    ? createSql(sql, await feed.proposeColumns(), context, feed.knownTypes)
    : options.truncate && emptying;
  lease.signal.throwIfAborted();
  const [, facts] = await wait(inOrder([first && driver.query(first), read()]));
  return { facts, created };
}

async function chooseLoader(context: LoadContext, inserts: boolean, rejects: Rejects): Promise<Loader> {
  const { options, table } = context;
  if (inserts)
    return new SegmentLoader(context, new InsertWriter(context, await Conflict.read(context), 'insert'), rejects);
  const segments = () =>
    new SegmentLoader(context, copyWriter(context, new InsertWriter(context, undefined, 'copy')), rejects);
  if (options.onError === 'reject') return segments();
  const stream = new StreamLoader(context);
  return table.selfReferences ? new UndecidedLoader(stream, segments()) : stream;
}

async function load(context: LoadContext, feed: Feed, transformer: Transformer | undefined) {
  const { lease, options, table, warnings } = context;
  const inserts = !!options.onConflict || table.rowSecurity;
  const rejects = new Rejects(context);
  const loader = await chooseLoader(context, inserts, rejects);
  const report = progressReporter(options, lease, feed.totalBytes);

  const finalCheck = await planDeferredChecks(context);
  await feed.open({ ...context, pause: () => loader.pause() });
  const binaryForms = await checkConstants(context, !!feed.layout?.binary);
  const encoder = new Encoder(context, feed, loader, { inserts, binaryForms, transformer });
  if (feed.layout) encoder.plan(feed.layout);

  const filled = new Set<TableColumn>();
  let read = 0;
  for (let next = await feed.next(); next; next = await feed.next()) {
    if (next instanceof Batch) {
      for (const { column } of feed.layout?.columns ?? []) filled.add(column);
      read += await encoder.encode(next);
    } else {
      read++;
      await loader.refuse(next);
    }
    report(feed.bytes, read, rejects.count);
  }
  // Checked here, a deferred constraint that waits for a lock can still be aborted.
  const [, lags] = await loader.finish(() =>
    inOrder([finalCheck && lease.driver.query(finalCheck), findLaggingSequences(context, filled)]),
  );
  report(feed.bytes, read, rejects.count);

  if (options.truncate && read === rejects.count) {
    throw new CopyError('the source has no good row, so the table was not emptied', { code: 'EMPTY_SOURCE' });
  }
  if (loader.statements > 1 && table.seesStatements) {
    warnings.add(
      'SEVERAL_STATEMENTS',
      "the rows took several statements, which the table's triggers or defaults could see",
      { count: loader.statements },
    );
  }
  const { loaded, updated } = loader.counts;
  const counts = { read, loaded, updated, rejected: rejects.count, skipped: read - loaded - rejects.count };
  return { result: { ...counts, bytes: feed.bytes, crc32c: feed.crc32c, wire: encoder.mainWire }, lags };
}

export async function runImport(
  db: Connection,
  name: TableName,
  options: ImportOptions,
  openFeed: (context: ImportContext) => Feed,
): Promise<ImportResult> {
  const sql = tableSql(name);
  checkImportOptions(options);
  const lease = await leasesOf(db).take(true, options.signal);
  const transaction = new Transaction(lease);
  const background: ImportContext['background'] = {};
  let owner: Owner | undefined;
  let feed: Feed | undefined;
  try {
    owner = new Owner();
    const base = { lease, owner, options, warnings: new Warnings(), background };
    feed = openFeed(base);
    const {
      facts: [settings, table],
      created,
    } = await prepare(base, transaction, sql, feed);
    confinementOf(options)?.learn(table);
    if (settings.array_nulls === 'off') for (const { type } of table.columns) type.noNullElements = true;
    const context = { ...base, table, settings, nested: transaction.nested };
    const transformer = options.transform && new Transformer(context, created);
    const { result, lags } = await load(context, feed, transformer);

    const guessed = created ? feed.guessedColumns() : [];
    const retyping = retypeSql(table.sql, transformer?.retype(guessed) ?? guessed, context);
    if (retyping) await lease.wait(lease.driver.query(retyping));
    await lease.wait(confinementOf(options)?.beforeCommit?.());
    await settleSequences(context, lags);
    if (!options.dryRun) await transaction.commit();
    return { ...result, warnings: context.warnings.list() };
  } catch (error) {
    // A statement that came after the rollback would commit by itself.
    lease.abort(error);
    await background.work;
    throw error;
  } finally {
    feed?.close();
    owner?.releaseAll();
    await transaction.rollBack();
    lease.release();
  }
}
