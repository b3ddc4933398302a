import {
  checkChoice,
  checkCount,
  checkRecord,
  checkSwitches,
  invalidOption,
  quoted,
  refuseMisplaced,
} from '../../base/error.js';
import { checkOptionNames, optionNames } from '../../base/option-names.js';
import type { Warning, Warnings } from '../../base/warnings.js';
import type { FileDialect } from '../../formats/file-dialect.js';
import { DIALECT_FIELDS } from '../../formats/file-dialect.js';
import type { Value } from '../../formats/rows/rows.js';
import { checkNames } from '../../schema/columns.js';
import { type ColumnMapping, checkMapping } from '../../schema/names.js';
import type { Table } from '../catalog/table.js';
import { checkTransferOptions, TRANSFER_OPTIONS, type TransferOptions, type Wire } from '../options.js';
import { type TableName, tableSql } from '../sql.js';
import type { Where } from '../where.js';

export interface Reject {
  /** From `importTables`: the table, as the caller named it. */
  table?: string;
  /** Where the record starts in the source, from 1. For rows, the row's number. */
  line: number;
  column?: string;
  value?: string;
  /** The name of the one that the row breaks. */
  constraint?: string;
  code: string;
  message: string;
  /** The record as the file had it, without its line end. For rows, a JSON array of the values. */
  text: string;
}

/** A row whose key was taken. */
export interface Skip extends Pick<Reject, 'table' | 'line' | 'text'> {
  /** False if it was ignored. True if it replaced an earlier row of the source, which is then the one that was lost. */
  kept: boolean;
}

export interface OnConflict {
  action: 'ignore' | 'update';
  /** The columns of a unique key. The default is the primary key. */
  keys?: readonly string[] | undefined;
  /** For `'update'`: a row is bad if these columns differ from the stored row's. */
  match?: readonly string[] | undefined;
  /** For `'update'`: a stored row that already has these values is not written. */
  skipUnchanged?: boolean | undefined;
}

/** Gets a cell's text, and returns a value for its column. */
export type Transform = (text: string | null) => unknown;

/** The source's cell is a value of `by` in that table, and the column gets `take`. */
export interface Lookup {
  table: TableName;
  by: string;
  /** The default is the primary key. */
  take?: string | undefined;
  /** The values that columns must equal, in the rows that can match. */
  where?: Where | undefined;
}

/** Why a row is bad. */
export interface Flaw {
  column?: string | undefined;
  message: string;
}

type Judgement = Flaw | null | undefined | void;

/** Gets the text of each column that a row supplies, as the server will read it. */
export type Validate = (row: Record<string, string | null>) => Judgement | PromiseLike<Judgement>;

export interface ImportOptions extends TransferOptions {
  /** By default, names in the source are matched to columns, and a source with none is in table order. */
  columns?: ColumnMapping | undefined;
  /** Values for every row, whatever the source says. */
  set?: Readonly<Record<string, unknown>> | undefined;
  /** By the table's column. A throw makes a bad row. */
  transform?: Readonly<Record<string, Transform>> | undefined;
  /** By the table's column. No match, or several, makes a bad row. */
  lookup?: Readonly<Record<string, Lookup>> | undefined;
  validate?: Validate | undefined;
  /** An empty cell, or `undefined` in a row, counts as a missing key. */
  emptyAsDefault?: boolean | undefined;
  /** `'stop'`, the default, fails at the first bad row. `'reject'` loads the good rows. */
  onError?: 'stop' | 'reject' | undefined;
  /** A returned promise is awaited. */
  onReject?: ((reject: Reject) => unknown) | undefined;
  /** Called once, before the first reject or else at the end, with the text that a file of the rejects must begin with. */
  onHeader?: ((text: string) => unknown) | undefined;
  /** One more bad row than this fails the import. */
  maxRejects?: number | undefined;
  onConflict?: OnConflict | undefined;
  /** With `onConflict`. A returned promise is awaited. */
  onSkip?: ((skip: Skip) => unknown) | undefined;
  /** For `importRows`: the columns whose stored values come back in `result.returned`. */
  returning?: readonly string[] | undefined;
  /** Create the table from the source, if it is missing. */
  create?: boolean | undefined;
  /** Add the source's columns that the table lacks. */
  addColumns?: boolean | undefined;
  /** How new columns are named. By default they keep the source's names. */
  names?: 'snake_case' | undefined;
  /** The types of some new columns. The rest are found from their values. */
  types?: Readonly<Record<string, string>> | undefined;
  /** Delete the stored rows whose key the source lacks, among those that match `where`. */
  deleteMissing?: boolean | { where?: Where | undefined } | undefined;
  /** Drop the table's indexes before the rows, and build them again after. */
  rebuildIndexes?: boolean | undefined;
  /** Empty the table first. With no good row to load, the import fails. */
  truncate?: boolean | undefined;
  /** Do everything, and roll back. */
  dryRun?: boolean | undefined;
  /** Move each serial or identity sequence forward past the loaded ids. */
  syncSequences?: boolean | undefined;
}

export interface ImportFileOptions extends ImportOptions {
  /** What is known of the file. The rest is detected. */
  dialect?: FileDialect | undefined;
  /** Called after the last row, with the `dialect` under which a file of the rejects is read as this one was. */
  onDialect?: ((dialect: FileDialect) => unknown) | undefined;
}

export interface ImportResult {
  /** Always `loaded + rejected + skipped`. */
  read: number;
  /** The server's count. */
  loaded: number;
  /** The part of `loaded` that replaced rows. */
  updated: number;
  rejected: number;
  /** Dropped by a conflict or a trigger. */
  skipped: number;
  /** The part of `skipped` that `skipUnchanged` found to be stored already. */
  unchanged: number;
  /** By `deleteMissing`. */
  deleted: number;
  /** With `returning`: its values for each of the source's rows, or `null` for one that was not stored. */
  returned?: (Value[] | null)[];
  /** Of the source. For rows, of their values' text. */
  bytes: number;
  crc32c: number;
  /** How most of the rows travelled. */
  wire: Wire;
  warnings: Warning[];
}

export const isTransformed = ({ transform = {} }: ImportOptions, column: string): boolean =>
  Object.hasOwn(transform, column);

/** The columns that say which stored row a row means. */
export const keyColumnsOf = ({ onConflict }: ImportOptions, table: Table): readonly string[] =>
  onConflict?.keys ?? table.primaryKey ?? [];

/** Whether the column's cells are read on their way, and so must come as text. */
export const isReadAsText = (options: ImportOptions, table: Table, column: string): boolean =>
  isTransformed(options, column) ||
  Object.hasOwn(options.lookup ?? {}, column) ||
  // A lookup may be in the table itself.
  Object.values(options.lookup ?? {}).some(
    ({ by, take = table.primaryKey?.[0] }) => by === column || take === column,
  ) ||
  !!options.validate ||
  !!options.emptyAsDefault ||
  (!!options.deleteMissing && keyColumnsOf(options, table).includes(column));

function checkLookup({ lookup, set = {} }: ImportOptions): void {
  checkRecord('lookup', lookup);
  for (const [column, entry] of Object.entries(lookup ?? {})) {
    const name = `lookup[${quoted(column)}]`;
    if (typeof entry?.by !== 'string' || typeof (entry.take ?? '') !== 'string')
      throw invalidOption(`${name} must be { table, by, take?, where? }`);
    checkOnlyKeys(name, entry, ['table', 'by', 'take', 'where']);
    checkRecord(`${name}.where`, entry.where);
    tableSql(entry.table);
    if (Object.hasOwn(set, column)) throw invalidOption(`the column ${quoted(column)} is in both set and lookup`);
  }
}

/** For an option in which a filter that was passed over would reach too many rows. */
function checkOnlyKeys(name: string, value: object, known: readonly string[]): void {
  const other = Object.keys(value).find((key) => !known.includes(key));
  if (other !== undefined) throw invalidOption(`${name} has no field ${quoted(other)}`);
}

function checkDeleteMissing({ deleteMissing = false, truncate, onConflict }: ImportOptions): void {
  if (deleteMissing === false) return;
  if (deleteMissing !== true) {
    checkRecord('deleteMissing, unless it is true or false,', deleteMissing);
    checkOnlyKeys('deleteMissing', deleteMissing, ['where']);
    if ('where' in deleteMissing) checkRecord('deleteMissing.where', deleteMissing.where ?? null);
  }
  if (truncate) throw invalidOption('give truncate or deleteMissing, not both');
  if (!onConflict)
    throw invalidOption('deleteMissing goes with onConflict, which says what becomes of the rows that stay');
}

/** Programs share one object among several calls, and to `parse` these two are lists. */
function checkNewColumns({ names, types, create, addColumns }: ImportOptions, warnings?: Warnings): void {
  if (typeof names === 'string') checkChoice('names', names, ['snake_case']);
  if (!Array.isArray(types)) checkRecord('types', types);
  for (const [column, type] of Object.entries(types ?? {}))
    if (typeof type !== 'string') throw invalidOption(`types[${quoted(column)}] must be a type's name, such as 'int4'`);
  if (Array.isArray(types) || ((names || types) && !create && !addColumns))
    warnings?.add('UNKNOWN_OPTION', 'names, and types by column, are for create and addColumns, so they were ignored');
}

function checkTransform({ transform, set = {} }: ImportOptions): void {
  checkRecord('transform', transform);
  for (const [name, run] of Object.entries(transform ?? {})) {
    if (typeof run !== 'function') throw invalidOption(`transform[${quoted(name)}] must be a function`);
    if (Object.hasOwn(set, name)) throw invalidOption(`the column ${quoted(name)} is in both set and transform`);
  }
}

const IMPORT_OPTIONS = [
  ...TRANSFER_OPTIONS,
  ...optionNames<Omit<ImportFileOptions, keyof TransferOptions>>({
    columns: 1,
    set: 1,
    transform: 1,
    onError: 1,
    onReject: 1,
    onHeader: 1,
    maxRejects: 1,
    onConflict: 1,
    onSkip: 1,
    returning: 1,
    lookup: 1,
    validate: 1,
    emptyAsDefault: 1,
    create: 1,
    addColumns: 1,
    names: 1,
    types: 1,
    deleteMissing: 1,
    rebuildIndexes: 1,
    truncate: 1,
    dryRun: 1,
    syncSequences: 1,
    dialect: 1,
    onDialect: 1,
  }),
  'sourceSettings',
];
const CONFLICT_OPTIONS = optionNames<OnConflict>({ action: 1, keys: 1, match: 1, skipUnchanged: 1 });

export function checkImportOptions(options: ImportOptions, warnings?: Warnings): void {
  const { onConflict, set = {} } = options;
  checkTransferOptions(options);
  checkRecord('set', set);
  checkRecord('dialect', (options as ImportFileOptions).dialect);
  checkSwitches(options, [
    'create',
    'truncate',
    'dryRun',
    'syncSequences',
    'addColumns',
    'emptyAsDefault',
    'rebuildIndexes',
  ]);
  refuseMisplaced(options, DIALECT_FIELDS, 'the option dialect');
  checkOptionNames(options, IMPORT_OPTIONS, '', warnings);
  checkOptionNames((options as ImportFileOptions).dialect, DIALECT_FIELDS, 'dialect', warnings);
  checkOptionNames(onConflict, CONFLICT_OPTIONS, 'onConflict', warnings);
  checkMapping(options.columns);
  checkChoice('onError', options.onError, ['stop', 'reject']);
  checkCount('maxRejects', options.maxRejects);
  checkTransform(options);
  checkLookup(options);
  checkDeleteMissing(options);
  checkNewColumns(options, warnings);
  if (typeof (options.validate ?? Object) !== 'function') throw invalidOption('validate must be a function');
  for (const [name, value] of Object.entries(set)) {
    if (value === undefined) throw invalidOption(`set.${name} has no value`, 'To store NULL, pass null.');
  }
  if (options.returning !== undefined) checkNames('returning', options.returning);
  if (options.returning?.length === 0) throw invalidOption('returning is empty');
  if (onConflict === undefined) return;
  checkChoice('onConflict.action', onConflict?.action ?? String(onConflict), ['ignore', 'update']);
  if (!onConflict.action) throw invalidOption("onConflict is an object, such as { action: 'update' }");
  for (const name of ['keys', 'match'] as const)
    if (onConflict[name] !== undefined) checkNames(`onConflict.${name}`, onConflict[name]);
  checkSwitches(onConflict, ['skipUnchanged']);
  if (onConflict.skipUnchanged && onConflict.action !== 'update')
    throw invalidOption("onConflict.skipUnchanged goes with action: 'update'");
  if (onConflict.keys?.length === 0) throw invalidOption('onConflict.keys is empty');
}
