// `importRows` and `importFile`. Each makes a job, which run.ts runs.

import type { Connection } from '../../drivers/connection.js';
import { checkFileDialect } from '../../formats/file-dialect.js';
import type { RowSource } from '../../formats/rows/row-packer.js';
import { checkRowSource, RowGatherer } from '../../formats/rows/row-source.js';
import { type BinarySource, ignoreEarlyErrors, refuseString, SourceReader } from '../../input/source.js';
import type { TableName } from '../sql.js';
import type { ImportContext } from './context.js';
import { type ImportFileOptions, type ImportOptions, type ImportResult, refuseFileColumn } from './options.js';
import { type CallersJob, runImport } from './run.js';
import { fileSource, type ImportSource, rowsSource } from './source.js';

function jobOf(
  table: TableName,
  options: ImportOptions,
  open: (context: ImportContext) => ImportSource,
  openBare: () => { close(): void },
): CallersJob {
  let opened = false;
  return {
    table,
    options,
    openSource(context) {
      refuseFileColumn(options);
      const source = open(context);
      opened = true;
      return source;
    },
    closeIfUnread() {
      try {
        if (!opened) openBare().close();
      } catch {
        // What cannot be opened has nothing to close, and the import's own error says more.
      }
    },
  };
}

export function rowsJob(table: TableName, rows: RowSource, options: ImportOptions): CallersJob {
  checkRowSource(rows);
  return jobOf(
    table,
    options,
    (context) => rowsSource(context, rows),
    () => new RowGatherer(rows, undefined),
  );
}

export function fileJob(table: TableName, source: BinarySource, options: ImportFileOptions): CallersJob {
  ignoreEarlyErrors(source);
  const open = (context: ImportContext) => {
    checkFileDialect(options.dialect ?? {});
    return fileSource(context, source, options);
  };
  return jobOf(table, options, open, () => new SourceReader(source, undefined));
}

/** Loads JavaScript arrays or objects into a table: all of them, or none. */
export async function importRows(
  db: Connection,
  table: TableName,
  rows: RowSource,
  options: ImportOptions = {},
): Promise<ImportResult> {
  const job = rowsJob(table, rows, options);
  return runImport(db, job).finally(job.closeIfUnread);
}

/** Loads a file into a table: all of it, or none. What `dialect` does not say is detected. */
export async function importFile(
  db: Connection,
  table: TableName,
  source: BinarySource,
  options: ImportFileOptions = {},
): Promise<ImportResult> {
  refuseString(source, 'importFile');
  ignoreEarlyErrors(source);
  if (options.ledger !== undefined)
    return (await import('./ledger/one-file.js')).importOneWithLedger(db, table, source, options);
  const jobFor = options.fileColumn === undefined ? fileJob : (await import('./files/file-column.js')).namedFileJob;
  const job = jobFor(table, source, options);
  return runImport(db, job).finally(job.closeIfUnread);
}
