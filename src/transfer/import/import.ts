import type { RowSource } from '../../codec/row-packer.js';
import { checkRowSource } from '../../codec/row-source.js';
import { type BinarySource, ignoreEarlyErrors, refuseString } from '../../codec/source.js';
import { checkFileDialect } from '../../detect/shape.js';
import type { Connection } from '../../wire/connection.js';
import type { TableName } from '../sql.js';
import { FileFeed } from './file-feed.js';
import type { ImportFileOptions, ImportOptions, ImportResult } from './options.js';
import { RowFeed } from './row-feed.js';
import { runImport } from './run.js';

/** Loads JavaScript arrays or objects into a table: all of them, or none. */
export async function importRows(
  db: Connection,
  table: TableName,
  rows: RowSource,
  options: ImportOptions = {},
): Promise<ImportResult> {
  checkRowSource(rows);
  return runImport(db, table, options, (context) => new RowFeed(context, rows));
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
  const { dialect = {} } = options;
  checkFileDialect(dialect);
  return runImport(db, table, options, (context) => new FileFeed(context, source, dialect));
}
