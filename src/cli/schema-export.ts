// `pgcopy export --schema`: a file for each table, and a manifest.
import { mkdir, mkdtemp, rename, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { ignore } from '../base/async.js';
import { CopyError, quoted } from '../base/error.js';
import { errorIn } from '../base/problem.js';
import type { Connection } from '../drivers/connection.js';
import { type FileDialect, isOtherFormat } from '../formats/file-dialect.js';
import { readSettings } from '../transfer/catalog/session-settings.js';
import { type ExportFileOptions, exportFile } from '../transfer/export/export-file.js';
import { type ExportSource, select, type TableSelection } from '../transfer/export/selection.js';
import { type Snapshot, takeSnapshot } from '../transfer/export/snapshot.js';
import type { Progress } from '../transfer/options.js';
import { identifiers } from '../transfer/sql.js';
import { openOutput, writeAll } from './files.js';
import { type ExportedTable, fileNamer, MANIFEST, type Manifest, readManifest } from './manifest.js';
import { say, sayWarning } from './messages.js';

type Options = ExportFileOptions & { signal: AbortSignal };

/** Values that are printed under these settings are read back alike by any session. */
const PORTABLE_SETTINGS = { DateStyle: 'ISO', IntervalStyle: 'postgres', extra_float_digits: 1 };

const OID_TYPE = /^_?reg(class|collation|config|dictionary|namespace|oper|operator|proc|procedure|role|type)$/;

function endingOf({ format = 'csv', compression }: Options): string {
  const others: Record<string, string> = { text: 'txt', binary: 'bin', arrow: 'arrows' };
  return (others[format] ?? format) + (compression ? '.gz' : '');
}

function readingDialect({ format, header, delimiter, null: nullText, quote, escape, encoding }: Options): FileDialect {
  if (format === 'xlsx') return { format, header };
  if (format === 'binary' || isOtherFormat(format)) return { format };
  return { format, rules: 'copy', header, delimiter, null: nullText, quote, escape, encoding };
}

const describe = ({ lease }: Snapshot, from: TableSelection) => select(lease.driver, from, {}, lease.signal);

/** The table, with some of its columns as the text that the server prints for them. */
async function withText(snapshot: Snapshot, from: TableSelection, printed: readonly string[]): Promise<ExportSource> {
  const selection = await describe(snapshot, from);
  const settings = await readSettings(snapshot.lease.driver);
  const names = selection.columns.map(({ name }) => name);
  const sql = selection.sql(
    names.map((name) => printed.includes(name)),
    settings,
  );
  return { query: `SELECT * FROM (${sql}) printed(${identifiers(names)})` };
}

/** A binary regclass or regtype is an OID, which means something else in another database. */
async function refuseOids(snapshot: Snapshot, from: TableSelection): Promise<void> {
  const { columns } = await describe(snapshot, from);
  const column = columns.find(({ aliases }) => aliases.some((name) => OID_TYPE.test(name)))?.name;
  if (column === undefined) return;
  const message = `the binary values of ${quoted(column)} hold only in this database`;
  throw new CopyError(message, { code: '0A000', column, hint: 'Choose another --format.' });
}

/**
 * Exports one table. If a value does not fit its column's type in the format, as an array of arrays in Parquet, the
 * export starts again with that column as text.
 */
async function writeTable(snapshot: Snapshot, table: TableSelection, path: string, options: Options) {
  if (options.format === 'binary') await refuseOids(snapshot, table);
  for (const printed: string[] = []; ; ) {
    const stream = exportFile(snapshot.db, printed.length ? await withText(snapshot, table, printed) : table, options);
    try {
      await writeAll(stream, await openOutput(path, options.signal));
      return { ...(await stream.result), printed };
    } catch (error) {
      const column = error instanceof CopyError && error.code === '22003' ? error.column : undefined;
      if (column === undefined || printed.includes(column)) throw error;
      printed.push(column);
    }
  }
}

async function writeTables(snapshot: Snapshot, folder: string, options: Options): Promise<ExportedTable[]> {
  const fileFor = fileNamer(endingOf(options));
  const written: ExportedTable[] = [];
  for (const { table, label, name, columns } of snapshot.tables) {
    if (columns.length === 0) {
      say(`warning: ${label} was left out, since it has no column that can be loaded`);
      continue;
    }
    const file = fileFor(name);
    const onProgress = (progress: Progress) => options.onProgress?.({ table: label, ...progress });
    const {
      rowCount: rows,
      bytes,
      crc32c,
      printed,
      warnings = [],
    } = await writeTable(snapshot, { table, columns, only: true }, join(folder, file), {
      ...options,
      onProgress,
    }).catch((error) => Promise.reject(errorIn(`the table ${quoted(label)}`, error, label)));
    for (const column of printed)
      say(`warning: ${label}: ${quoted(column)} was written as text, to keep all its values`);
    for (const warning of warnings) sayWarning({ ...warning, message: `${label}: ${warning.message}` });
    written.push({ name, file, columns, rows, bytes, crc32c });
  }
  return written;
}

async function writeManifest(folder: string, manifest: Manifest, signal: AbortSignal): Promise<void> {
  const output = await openOutput(join(folder, MANIFEST), signal);
  await output
    .write(`${JSON.stringify(manifest, null, 2)}\n`)
    .then(output.finish)
    .finally(output.discard);
}

/** The files wait in a hidden folder until all are written, so a failure leaves an earlier export as it was. */
export async function exportSchema(
  db: Connection,
  schema: string,
  folder: string,
  { settings, ...options }: Options,
): Promise<ExportedTable[]> {
  const { signal } = options;
  const earlier = (await readManifest(folder))?.tables ?? [];
  const snapshot = await takeSnapshot(db, { schema }, { settings: { ...PORTABLE_SETTINGS, ...settings }, signal });
  let made: string | undefined;
  let partial: string | undefined;
  try {
    made = await mkdir(folder, { recursive: true });
    partial = await mkdtemp(join(folder, '.partial-'));
    const tables = await writeTables(snapshot, partial, options);
    const manifest: Manifest = { version: 1, complete: true, schema, dialect: readingDialect(options), tables };
    await writeManifest(folder, { ...manifest, complete: false, tables: [...earlier, ...tables] }, signal);
    for (const { file } of earlier) await rm(join(folder, file), { force: true });
    for (const { file } of tables) await rename(join(partial, file), join(folder, file));
    await writeManifest(folder, manifest, signal);
    made = undefined;
    return tables;
  } finally {
    await snapshot.close();
    if (partial) await rm(partial, { recursive: true, force: true });
    if (made) await rmdir(folder).catch(ignore);
  }
}
