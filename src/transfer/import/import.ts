import type { Connection } from '../../drivers/connection.js';
import { checkFileDialect } from '../../formats/file-dialect.js';
import type { RowSource } from '../../formats/rows/row-packer.js';
import { checkRowSource, RowGatherer } from '../../formats/rows/row-source.js';
import { type BinarySource, ignoreEarlyErrors, refuseString, SourceReader } from '../../input/source.js';
import type { TableName } from '../sql.js';
import type { ImportFileOptions, ImportOptions, ImportResult } from './options.js';
import { runImport } from './run.js';
import { fileSource, rowsSource } from './source.js';

/** An import may fail before it has opened its source, and a file would then stay open. */
function closeUnread(open: () => { close(): void }): void {
  try {
    open().close();
  } catch {
    // What cannot be opened has nothing to close, and the import's own error says more.
  }
}

/** Loads JavaScript arrays or objects into a table: all of them, or none. */
export async function importRows(
  db: Connection,
  table: TableName,
  rows: RowSource,
  options: ImportOptions = {},
): Promise<ImportResult> {
  checkRowSource(rows);
  let opened = false;
  try {
    return await runImport(db, table, options, (context) => {
      const source = rowsSource(context, rows);
      opened = true;
      return source;
    });
  } finally {
    if (!opened) closeUnread(() => new RowGatherer(rows, undefined));
  }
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
  let opened = false;
  try {
    checkFileDialect(options.dialect ?? {});
    return await runImport(db, table, options, (context) => {
      const file = fileSource(context, source, options);
      opened = true;
      return file;
    });
  } finally {
    if (!opened) closeUnread(() => new SourceReader(source, undefined));
  }
}
