// A grant is what `authorize` allows one request. This file checks it, and derives the transfer options from it.
import { checkRecord, checkSwitches, invalidOption, quoted } from '../../base/error.js';
import { withoutUndefined } from '../../base/objects.js';
import { checkFileDialect, DIALECT_FIELDS, type FileDialect, isOtherFormat } from '../../formats/file-dialect.js';
import { COPY_ONLY_FIELDS, type OutputDialect } from '../../formats/out.js';
import { findEncoding } from '../../input/encodings.js';
import { checkNames } from '../../schema/columns.js';
import { isList } from '../../schema/names.js';
import type { Description } from '../../transfer/catalog/describe-table.js';
import type { ExportFileOptions } from '../../transfer/export/export-file.js';
import { checkExportSource } from '../../transfer/export/selection.js';
import {
  checkImportOptions,
  type ImportFileOptions,
  type ImportResult,
  type OnConflict,
} from '../../transfer/import/options.js';
import type { GrantedColumn } from '../../upload/describe.js';
import { CALLER_OPTIONS, type CallerOptions, GRANTED_OPTIONS, type Terms } from '../../upload/protocol.js';
import { badRequest } from './http-error.js';

export interface Access {
  action: 'describe' | 'import' | 'export';
  /** As the URL has it, in the gateway's schema. */
  table: string;
}

/** Transfer options, which override the caller's. One grant may serve every action. */
export interface Grant
  extends Omit<ImportFileOptions, 'ledger' | 'commitEvery' | 'fileColumn'>,
    Omit<ExportFileOptions, 'format'> {
  /** To the caller, other columns do not exist, and nor do those in `set`. */
  allowColumns: readonly string[] | '*';
  /** The values that columns must equal, in the rows that are exported, and in those that an upsert may change. */
  where?: Readonly<Record<string, unknown>> | undefined;
  /** For exports: the name to save the file under. */
  filename?: string | undefined;
  format?: OutputDialect['format'] | undefined;
  /** By a constraint's name: what a caller is told of a row that breaks it. */
  messages?: Readonly<Record<string, { column?: string | undefined; message: string }>> | undefined;
  /** By a look-up's column: true to list its values to the caller, or false to suggest not even near matches. */
  suggest?: Readonly<Record<string, boolean>> | undefined;
  /** Called after an import has committed, and so not after a dry run. */
  onComplete?: ((result: ImportResult) => unknown) | undefined;
}

const MAX_ROW_BYTES = 8 * 1024 * 1024;

const LISTENERS = ['onChange', 'onComplete', 'onProgress', 'onReject', 'signal'];
const GRANT_FIELDS = new Set<string>([
  ...GRANTED_OPTIONS,
  ...CALLER_OPTIONS,
  ...DIALECT_FIELDS,
  ...LISTENERS,
  'totalBytes',
  'compression',
]);
/** Of a grant's `dialect`, what suits an export too. The rest describes the files that come in. */
const BOTH_WAYS = ['format', 'delimiter', 'null', 'quote', 'escape'] as const;

/** Checks a grant up front, so that a mistake in it is not reported later as the caller's mistake. */
export function checkGrant(grant: Grant, { action, table }: Access): void {
  if (grant.allowColumns !== '*') {
    if (!Array.isArray(grant.allowColumns)) throw invalidOption("a grant needs allowColumns: a list, or '*'");
    checkNames('allowColumns', grant.allowColumns);
  }
  // A misspelt filter would let every row out.
  const unknown = Object.keys(withoutUndefined(grant)).find((name) => !GRANT_FIELDS.has(name));
  if (unknown !== undefined) throw invalidOption(`a grant has no field ${quoted(unknown)}`);
  // All callers would share one ledger's names, and a part would commit before the upload is known to be whole.
  const ofLedger = Object.keys(withoutUndefined(grant)).find((name) => name === 'ledger' || name === 'commitEvery');
  if (ofLedger) throw invalidOption(`a grant cannot have ${ofLedger}: an upload commits whole, or not at all`);
  if ((grant as ImportFileOptions).fileColumn !== undefined)
    throw invalidOption('a grant cannot have fileColumn, since an upload has no name: give the value in set');
  checkRecord('set', grant.set);
  checkRecord('messages', grant.messages);
  for (const [name, said] of Object.entries(grant.messages ?? {}))
    if (typeof said?.message !== 'string') throw invalidOption(`messages.${name} must be { column?, message }`);
  checkRecord('suggest', grant.suggest);
  checkSwitches(grant.suggest ?? {}, Object.keys(grant.suggest ?? {}));
  checkSwitches(grant, ['bom', 'escapeFormulas']);
  checkImportOptions(importOptions({}, grant));
  checkFileDialect(grant.dialect ?? {});
  checkExportSource({ table: { name: table }, where: grant.where });
  const empties = (['truncate', 'replace'] as const).find((name) => grant[name]);
  if (action === 'import' && empties && Object.keys({ ...grant.set, ...grant.where }).length > 0)
    throw invalidOption(
      `a grant cannot have ${empties} together with set or where: it would remove other callers' rows`,
    );
  if (
    (action === 'export' || (action === 'import' && grant.onConflict)) &&
    Object.values(grant.where ?? {}).includes(undefined)
  )
    throw invalidOption("a value in the grant's where is undefined");
}

function importDialect(chosen: FileDialect = {}, { dialect: granted = {}, escapeFormulas = true }: Grant): FileDialect {
  // What the gateway's own export has escaped must come back as it was.
  const dialect = { formulasEscaped: escapeFormulas, ...chosen, ...withoutUndefined(granted) };
  if (!chosen.values || !granted.values) return dialect;
  checkFileDialect({ values: chosen.values });
  const both = Object.entries(granted.values).map(([name, values]) => [name, { ...chosen.values?.[name], ...values }]);
  return { ...dialect, values: { ...chosen.values, ...Object.fromEntries(both) } };
}

export function importOptions(caller: CallerOptions, grant: Grant): ImportFileOptions {
  const { onConflict, set = {}, where = {} } = grant;
  const constants = Object.keys(set);
  // A column in both `set` and `where` marks the caller's rows, so it must also keep an upsert from updating another
  // caller's.
  const match = [...(onConflict?.match ?? constants), ...constants.filter((name) => Object.hasOwn(where, name))];
  return {
    maxRowBytes: MAX_ROW_BYTES,
    ...caller,
    // Dialect fields at the grant's top level are for exports only.
    ...withoutUndefined(grant, DIALECT_FIELDS),
    dialect: importDialect(caller.dialect, grant),
    onConflict: onConflict && { ...onConflict, match: [...new Set(match)] },
  };
}

/**
 * What the caller is told of the grant, so that a preview reads a file as the import will. Dialect fields that name
 * columns are withheld.
 */
export function termsOf(grant: Grant, { columns, primaryKey }: Description): Terms {
  const dialect = withoutUndefined(importOptions({}, grant).dialect, [
    'forceQuote',
    'forceNull',
    'forceNotNull',
    'values',
  ]);
  const { onConflict } = grant;
  const keys = onConflict?.keys ?? (onConflict?.index ? [] : primaryKey);
  return {
    dialect: dialect ?? {},
    zone: grant.zone,
    fixesColumns: grant.columns !== undefined,
    columns: grant.columns,
    transforms: grant.transform && Object.keys(grant.transform),
    replaces: !!(grant.truncate || grant.replace || grant.deleteMissing),
    updates:
      onConflict?.action === 'update'
        ? { keys: keys.filter((name) => columns.some((column) => column.name === name)) }
        : undefined,
  };
}

export function describeColumn(column: GrantedColumn, { transform, lookup = {}, dialect }: Grant): GrantedColumn {
  if (Object.hasOwn(lookup, column.name)) return { ...column, derived: 'lookup' };
  return Object.hasOwn({ ...transform, ...dialect?.values }, column.name)
    ? { ...column, derived: 'transform' }
    : column;
}

export function exportOptions(caller: CallerOptions, grant: Grant, compression: OutputDialect['compression']) {
  const {
    columns,
    dialect: _,
    ...chosen
  } = {
    compression,
    ...caller,
    ...withoutUndefined(caller.dialect, ['values', 'formulasEscaped']),
    ...withoutUndefined<FileDialect>(Object.fromEntries(BOTH_WAYS.map((name) => [name, grant.dialect?.[name]]))),
    ...withoutUndefined(grant, ['where']),
  };
  const { format = 'csv', header = format === 'csv', escapeFormulas = format === 'csv' } = chosen;
  if (caller.columns !== undefined && !isList(caller.columns)) throw badRequest("an export's columns must be a list");
  // A link could otherwise put a formula of its own into every empty cell.
  if (escapeFormulas && /[=+@]|-./.test(caller.dialect?.null ?? '')) throw badRequest('null cannot be a formula');
  // So could an operator between two cells, or around one.
  const mark = (['delimiter', 'quote', 'escape'] as const).find((name) =>
    /[-=+@*/&<>]/.test(caller.dialect?.[name] ?? ''),
  );
  if (escapeFormulas && mark) throw badRequest(`${mark} cannot be a character that makes a formula`);
  findEncoding(caller.dialect?.encoding, true);
  // One grant serves every format, and what it says of CSV means nothing to a workbook.
  const options: ExportFileOptions = isOtherFormat(format)
    ? {
        maxRowBytes: MAX_ROW_BYTES,
        ...withoutUndefined(chosen, [...COPY_ONLY_FIELDS, 'header', 'bom', 'escapeFormulas']),
        format,
      }
    : { maxRowBytes: MAX_ROW_BYTES, ...chosen, format, header, escapeFormulas };
  return { options, columns: (isList(columns) ? columns : caller.columns) as string[] | undefined };
}

/** The columns that the grant needs the table to have, and those that the caller must also be able to see. */
export function columnsNamedBy(grant: Grant, action: Access['action']): { anywhere: string[]; amongVisible: string[] } {
  const { set = {}, where = {}, onConflict, columns = [], dialect } = grant;
  const names = (...lists: unknown[]) =>
    lists
      .filter(Array.isArray)
      .flat()
      .filter((name) => name !== null);
  const { keys, match, update, keep, ifNewer }: Partial<OnConflict> = onConflict ?? {};
  if (action !== 'import') return { anywhere: Object.keys(where), amongVisible: names(columns, grant.forceQuote) };
  return {
    anywhere: names(Object.keys(set), keys, match, update, keep, [ifNewer ?? null]),
    amongVisible: names(
      Object.values(columns),
      Object.keys({ ...grant.transform, ...grant.lookup, ...grant.suggest, ...dialect?.values }),
      Object.values(grant.messages ?? {}).map(({ column }) => column ?? null),
      dialect?.forceNull,
      dialect?.forceNotNull,
    ),
  };
}
