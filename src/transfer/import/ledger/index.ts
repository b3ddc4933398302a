// Loads the files that a ledger lacks. Rows commit with their record, so each is stored exactly once.
import { CopyError, invalidOption, quoted } from '../../../base/error.js';
import { type Connection, leasesOf } from '../../../drivers/connection.js';
import type { Lease } from '../../../drivers/lease.js';
import { isIterable } from '../../../input/source.js';
import type { TableName } from '../../sql.js';
import { Transaction } from '../../transaction.js';
import { type FilesHooks, filesJob } from '../files/job.js';
import type { ImportFilesResult, NamedSources } from '../files/named-source.js';
import { FileQueue, type QueuedFile } from '../files/queue.js';
import type { ImportFileOptions } from '../options.js';
import { loadAll, TableImport } from '../run.js';
import { asSource, FileRun, type LedgerHooks, type LedgerRun, refuseSelfReference } from './file-run.js';
import { BY_CONTENT, type FileRecord, findTable, LedgerTable } from './ledger-table.js';
import { checkLedgerOptions } from './options.js';
import { Totals } from './totals.js';

type Setup = Omit<LedgerRun, 'ledger'>;

/** Makes the ledger if it is missing, and reads at once all the records that may be needed. */
async function openLedger({ lease, table, options }: Setup, name: TableName, files: readonly string[] | undefined) {
  const target = await findTable(lease, table);
  for (const lookup of options.commitEvery ? Object.values(options.lookup ?? {}) : [])
    if ((await findTable(lease, lookup.table)).name === target.name) throw refuseSelfReference();
  const ledger = await LedgerTable.open(lease, name, target.name);
  if (!target.exists) await ledger.lockTarget();
  const records = await ledger.read(target.exists ? files : undefined);
  const [sole = ''] = files?.length === 1 ? files : [];
  if (sole.startsWith(BY_CONTENT) && !records.has(sole)) await ledger.refuseOtherUnfinished(sole);
  // Another run may have made it meanwhile.
  const exists = target.exists || (await findTable(lease, table)).exists;
  if (!exists && records.size > 0) {
    throw new CopyError(`the table ${target.name} is missing, but the ledger has files that were loaded into it`, {
      code: 'BAD_LEDGER',
      hint: `To load them again, run: ${ledger.deleteSql()}`,
    });
  }
  return { ledger, records, exists };
}

async function* namedFiles(queue: FileQueue, { signal }: Lease): AsyncGenerator<QueuedFile> {
  for (let file = await queue.next(signal); file; file = await queue.next(signal)) {
    if (file.name === '') {
      file.chunks.close();
      throw invalidOption('a ledger knows a file by its name, which must not be empty');
    }
    yield file;
  }
}

/** A new table's types come from all the files, so they commit together. */
async function createTable(run: LedgerRun, queue: FileQueue, transaction: Transaction): Promise<ImportFilesResult> {
  const { lease, table, options, hooks, ledger, totals } = run;
  if (options.commitEvery !== undefined) {
    throw invalidOption(
      "create cannot make a table with commitEvery: the columns' types come from the whole source",
      'Make the table first, or leave commitEvery out.',
    );
  }
  const records = new Map<string, FileRecord>();
  const inOrder: FileRecord[] = [];
  async function* files() {
    for await (const { name, chunks } of namedFiles(queue, lease)) {
      if (records.has(name)) {
        chunks.close();
        throw invalidOption(`two files have the name ${quoted(name)}, by which a ledger knows a file`);
      }
      const record = { rejected: 0 };
      records.set(name, record);
      inOrder.push(record);
      yield { name, source: asSource(chunks) };
    }
  }
  const onReject: ImportFileOptions['onReject'] = (reject) => {
    (records.get(reject.file as string) as FileRecord).rejected++;
    return options.onReject?.(reject);
  };
  const onFile: FilesHooks['onFile'] = (index, { bytes, crc32c }) => {
    (inOrder[index] as FileRecord).content = { bytes, crc32c };
  };
  const job = filesJob(table, files(), { ...options, onReject }, { ...hooks, onFile });
  const one = new TableImport(job);
  const finish = async () => {
    await ledger.write(records);
    await hooks.beforeCommit?.();
  };
  await loadAll(lease, [one], { signal: options.signal }, transaction, { finish }).finally(job.closeIfUnread);
  const own = one.result.warnings.filter(({ code }) => code !== 'UNKNOWN_OPTION');
  return { ...one.result, warnings: [...totals.warnings.list(), ...own], files: { loaded: records.size, skipped: 0 } };
}

/** Adds to the error's message which rows were committed before the failure. */
function withStored(error: unknown, { totals, nested, options }: Setup, file: FileRun): unknown {
  if (!(error instanceof CopyError) || error === options.signal?.reason || error.code === '08007' || nested)
    return error;
  const before = totals.files.loaded + totals.files.skipped;
  const stored = [
    before > 0 && (before > 1 ? `the ${before} files before it` : 'the file before it'),
    file.rowsDone > 0 && `its first ${file.rowsDone} rows`,
  ].filter(Boolean);
  if (stored.length > 0) error.message += ` (the ledger has ${stored.join(' and ')}, which stay stored)`;
  return error;
}

async function loadFiles(setup: Setup, name: TableName, queue: FileQueue, names: readonly string[] | undefined) {
  const { lease, options, totals } = setup;
  const first = new Transaction(lease);
  try {
    await first.begin(options.settings, async () => {});
    const { ledger, records, exists } = await openLedger(setup, name, names);
    const run = { ...setup, ledger };
    if (!exists && options.create) return await createTable(run, queue, first);
    await first.commit();
    for await (const next of namedFiles(queue, lease)) {
      const file = new FileRun(run, next, records.get(next.name));
      await file.run().catch((error) => Promise.reject(withStored(error, setup, file)));
    }
    return totals.result;
  } finally {
    await first.rollBack();
  }
}

export async function importWithLedger(
  db: Connection,
  table: TableName,
  files: NamedSources,
  given: ImportFileOptions,
  hooks: LedgerHooks = {},
): Promise<ImportFilesResult> {
  if (!isIterable(files)) throw invalidOption('files must be an iterable of { name, source }');
  const queue = new FileQueue(files);
  const totals = new Totals();
  const { ledger, parallel = 1, ...options } = given;
  let lease: Lease | undefined;
  let outer: Transaction | undefined;
  try {
    checkLedgerOptions(table, given, totals.warnings);
    if (parallel > 1)
      totals.warnings.add('FEWER_CONNECTIONS', "one connection was used, since rows commit with the ledger's record");
    lease = await leasesOf(db).take(true, options.signal);
    outer = new Transaction(lease);
    if (outer.nested && options.commitEvery !== undefined)
      throw invalidOption("commitEvery cannot commit inside the caller's transaction", 'Call it outside of one.');
    const nested = outer.nested || !!options.dryRun;
    if (nested) await outer.begin(undefined, async () => {});
    const names = Array.isArray(files) ? files.map((file) => String(file?.name)) : undefined;
    const setup = { lease, table, options, hooks, totals, nested };
    const result = await loadFiles(setup, ledger as TableName, queue, names);
    if (nested && !options.dryRun) await outer.commit();
    return result;
  } finally {
    queue.close();
    await outer?.rollBack();
    lease?.release();
  }
}
