// What `authorize` allows one request, and the transfer options that follow from it.
import { checkRecord, checkSwitches, invalidOption } from '../../base/error.js';
import { checkNames } from '../../codec/columns.js';
import type { Dialect } from '../../codec/dialect.js';
import { findEncoding } from '../../codec/encoding.js';
import { checkFileDialect, DIALECT_FIELDS } from '../../detect/dialect.js';
import { isList } from '../../detect/names.js';
import type { ExportFileOptions } from '../../transfer/export/export-file.js';
import { checkExportSource } from '../../transfer/export/selection.js';
import { checkImportOptions, type ImportFileOptions, type ImportResult } from '../../transfer/import/options.js';
import type { CallerOptions } from '../../upload/protocol.js';
import { badRequest } from './refusal.js';

export interface Access {
  action: 'describe' | 'import' | 'export';
  /** As the URL has it, in the gateway's schema. */
  table: string;
}

/** Transfer options, which override the caller's. One grant may serve every action. */
export interface Grant extends ImportFileOptions, Omit<ExportFileOptions, 'format'> {
  /** To the caller, other columns do not exist, and nor do those in `set`. */
  allowColumns: readonly string[] | '*';
  /** For exports: the values that columns must equal. */
  where?: Readonly<Record<string, unknown>> | undefined;
  /** For exports: the name to save the file under. */
  filename?: string | undefined;
  format?: Dialect['format'] | undefined;
  /** Called after an import has committed, and so not after a dry run. */
  onComplete?: ((result: ImportResult) => unknown) | undefined;
}

const MAX_ROW_BYTES = 8 * 1024 * 1024;

/** A fault in the grant is the gateway's, and must not be taken later for one of the caller's. */
export function checkGrant(grant: Grant, { action, table }: Access): void {
  if (grant.allowColumns !== '*') {
    if (!Array.isArray(grant.allowColumns)) throw invalidOption("a grant needs allowColumns: a list, or '*'");
    checkNames('allowColumns', grant.allowColumns);
  }
  checkRecord('set', grant.set);
  checkSwitches(grant, ['bom', 'escapeFormulas']);
  checkImportOptions(importOptions({}, grant));
  checkFileDialect(grant.dialect ?? {});
  checkExportSource({ table: { name: table }, where: grant.where });
  if (action === 'import' && grant.truncate && Object.keys(grant.set ?? {}).length > 0)
    throw invalidOption("a grant cannot have truncate together with set: it would remove other callers' rows");
  if (action === 'export' && Object.values(grant.where ?? {}).includes(undefined))
    throw invalidOption("a value in the grant's where is undefined");
}

const defined = <T extends object>(options: T | undefined, except: readonly string[] = []) =>
  Object.fromEntries(
    Object.entries(options ?? {}).filter(([name, value]) => value !== undefined && !except.includes(name)),
  ) as T;

export function importOptions(caller: CallerOptions, grant: Grant): ImportFileOptions {
  const { onConflict, set = {} } = grant;
  return {
    maxRowBytes: MAX_ROW_BYTES,
    ...caller,
    // Beside the other options, those are for exports.
    ...defined(grant, DIALECT_FIELDS),
    dialect: { ...caller.dialect, ...defined(grant.dialect) },
    onConflict: onConflict && { ...onConflict, match: onConflict.match ?? Object.keys(set) },
  };
}

export function exportOptions(caller: CallerOptions, grant: Grant) {
  const { columns, ...chosen } = {
    ...caller,
    ...caller.dialect,
    ...defined(grant.dialect),
    ...defined(grant, ['where']),
  };
  const { format = 'csv', header = format === 'csv', escapeFormulas = format === 'csv' } = chosen;
  if (caller.columns !== undefined && !isList(caller.columns)) throw badRequest("an export's columns must be a list");
  // A link could otherwise put a formula of its own into every empty cell.
  if (escapeFormulas && /^\s*[=+@-]./.test(caller.dialect?.null ?? '')) throw badRequest('null cannot be a formula');
  findEncoding(caller.dialect?.encoding, true);
  const options: ExportFileOptions = { maxRowBytes: MAX_ROW_BYTES, ...chosen, format, header, escapeFormulas };
  return { options, columns: (isList(columns) ? columns : caller.columns) as string[] | undefined };
}
