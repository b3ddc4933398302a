import type { Connection } from '../../drivers/connection.js';
import { checkFileDialect } from '../../formats/file-dialect.js';
import type { RowSource } from '../../formats/rows/row-packer.js';
import { checkRowSource, RowReader } from '../../formats/rows/row-source.js';
import { type BinarySource, ignoreEarlyErrors, refuseString, SourceReader } from '../../input/source.js';
import type { TableName } from '../sql.js';
import { FileFeed } from './file-feed.js';
import type { ImportFileOptions, ImportOptions, ImportResult } from './options.js';
import { RowFeed } from './row-feed.js';
import { runImport } from './run.js';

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
  let feed: RowFeed | undefined;
  try {
    return await runImport(db, table, options, (context) => {
      feed = new RowFeed(context, rows);
      return feed;
    });
  } finally {
    if (!feed) closeUnread(() => new RowReader(rows, undefined));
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
  let feed: FileFeed | undefined;
  try {
    const { dialect = {} } = options;
    checkFileDialect(dialect);
    return await runImport(db, table, options, (context) => {
      feed = new FileFeed(context, source, dialect);
      return feed;
    });
  } finally {
    if (!feed) closeUnread(() => new SourceReader(source, undefined));
  }
}
