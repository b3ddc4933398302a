import { CopyError, checkRecord, invalidOption } from '../../base/error.js';
import { type Connection, isSameConnection } from '../../drivers/connection.js';
import { checkExportSource, type ExportSource } from '../export/selection.js';
import type { ImportOptions } from '../import/options.js';
import { checkImportOptions, type ImportResult, refuseFileColumn } from '../import/options.js';
import { runImport } from '../import/run.js';
import { checkTransferOptions } from '../options.js';
import type { TableName } from '../sql.js';
import { LockGuard } from './lock-guard.js';
import type { CopyTableOptions } from './options.js';
import { SourceSide } from './source-side.js';

export function checkCopy(sourceDb: Connection, targetDb: Connection, options: CopyTableOptions): void {
  checkImportOptions(options);
  refuseFileColumn(options);
  checkRecord('sourceSettings', options.sourceSettings);
  checkTransferOptions({ settings: options.sourceSettings });
  if ((options as ImportOptions).zone !== undefined)
    throw invalidOption('copyTable takes no zone', 'Give TimeZone in sourceSettings.');
  if (!isSameConnection(sourceDb, targetDb)) return;
  throw new CopyError('the source and the target are one connection, which cannot read and write at once', {
    code: 'CONNECTION_BUSY',
    hint: 'Open a second connection, or within one database use INSERT … SELECT.',
  });
}

/** Loads a table or a query of one database into a table of another: all of its rows, or none. */
export async function copyTable(
  sourceDb: Connection,
  from: ExportSource,
  targetDb: Connection,
  table: TableName,
  options: CopyTableOptions = {},
): Promise<ImportResult> {
  checkRecord('options', options);
  // Among the options, `columns` is the import's.
  checkExportSource(from, { ...options, columns: undefined });
  checkCopy(sourceDb, targetDb, options);
  const source = new SourceSide(sourceDb, from, options);
  const guard = new LockGuard([table], options);
  try {
    const result = await runImport(targetDb, {
      table,
      options,
      openSource: async (context) => new (await import('./server-source.js')).ServerSource(context, source, guard),
    });
    if (!options.dryRun) await source.commitWrites();
    return result;
  } catch (error) {
    throw guard.explain(error);
  } finally {
    await source.close();
  }
}
