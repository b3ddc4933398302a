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
import { checkZone } from '../../base/zones.js';
import type { FileDialect } from '../../formats/file-dialect.js';
import { DIALECT_FIELDS } from '../../formats/file-dialect.js';
import type { Value } from '../../formats/rows/rows.js';
import { checkNames } from '../../schema/columns.js';
import { type ColumnMapping, checkMapping } from '../../schema/names.js';
import { checkTransferOptions, TRANSFER_OPTIONS, type TransferOptions, type Wire } from '../options.js';
import { type TableName, tableSql } from '../sql.js';
import type { Where } from '../where.js';

export interface Reject {
  /** From `importTables`: the table, as the caller named it. */
  table?: string;
  /** From `importFiles`: the file's name. */
  file?: string;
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
export interface Skip extends Pick<Reject, 'table' | 'file' | 'line' | 'text'> {
  /** False if it was ignored. True if it replaced an earlier row of the source, which is then the one that was lost. */
  kept: boolean;
  /** With `kept`: the row that was lost, if it is in the same segment of the source. */
  replaced?: Pick<Reject, 'file' | 'line' | 'text'>;
}

/** A row that is written or deleted. Its values are by column name, as `exportRows` gives them. */
export interface Change {
  /** From `importTables`: the table, as the caller named it. */
  table?: string;
  action: 'insert' | 'update' | 'delete';
  key: Record<string, Value>;
  /** For an update or a delete. */
  before?: Record<string, Value>;
  /** For an insert or an update. */
  after?: Record<string, Value>;
}

export interface OnConflict {
  action: 'ignore' | 'update';
  /** The columns of a unique key. The default is the primary key. */
  keys?: readonly string[] | undefined;
  /** In place of `keys`: the name of a unique index, which may be partial or on expressions. */
  index?: string | undefined;
  /** For `'update'`: the only columns that change. The default is those that the source supplies, less the primary key. */
  update?: readonly string[] | undefined;
  /** For `'update'`: columns that stay as they are stored. */
  keep?: readonly string[] | undefined;
  /** For `'update'`: a row is skipped unless its value in this column is greater than the stored one, or that is NULL. */
  ifNewer?: string | undefined;
  /** For `'update'`: a row is bad if these columns differ from the stored row's. */
  match?: readonly string[] | undefined;
  /** For `'update'`: a stored row that already has these values is not written. */
  skipUnchanged?: boolean | undefined;
}

export interface DeleteMissing {
  /** The values that columns must equal, in the rows that may be deleted. */
  where?: Where | undefined;
  /**
   * The import fails where it would delete more than this count, or this share of the rows in scope.
   * By default it fails where it would delete over 100 rows that are also over half of them.
   */
  max?: number | `${number}%` | undefined;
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
export interface ValidationFailure {
  column?: string | undefined;
  message: string;
}

type ValidationResult = ValidationFailure | null | undefined | void;

/** Gets the text of each column that a row supplies, as the server will read it. */
export type Validate = (row: Record<string, string | null>) => ValidationResult | PromiseLike<ValidationResult>;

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
  /** Gets what `validate` gets. A row for which it returns false is skipped. */
  filter?: ((row: Record<string, string | null>) => unknown) | undefined;
  /** Nested objects become columns: `{ actor: { login } }` fills `actor_login`. */
  flatten?: boolean | undefined;
  /** An empty cell, or `undefined` in an array row, counts as a missing key. */
  emptyAsDefault?: boolean | undefined;
  /** `'stop'`, the default, fails at the first bad row. `'reject'` loads the good rows. */
  onError?: 'stop' | 'reject' | undefined;
  /** A returned promise is awaited. */
  onReject?: ((reject: Reject) => unknown) | undefined;
  /** Called once, before the first reject or else at the end, with the text that a file of the rejects must begin with. */
  onHeader?: ((text: string, file?: string) => unknown) | undefined;
  /** One more bad row than this fails the import. */
  maxRejects?: number | undefined;
  onConflict?: OnConflict | undefined;
  /** With `onConflict`. A returned promise is awaited. */
  onSkip?: ((skip: Skip) => unknown) | undefined;
  /** Called for each row that is written or deleted, in a dry run too. A returned promise is awaited. */
  onChange?: ((change: Change) => unknown) | undefined;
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
  deleteMissing?: boolean | DeleteMissing | undefined;
  /** Drop the table's indexes before the rows, and build them again after. */
  rebuildIndexes?: boolean | undefined;
  /** Empty the table first. With no good row to load, the import fails. */
  truncate?: boolean | undefined;
  /** As `truncate`, but by DELETE, so that readers see the old rows until the commit. */
  replace?: boolean | undefined;
  /** With `deleteMissing`, `truncate` or `replace`: a source with no rows may empty the table, or the scope. */
  allowEmpty?: boolean | undefined;
  /** The zone in which an instant becomes a day or a clock time, such as `'Europe/Berlin'`. `'as-written'` drops the offset. */
  zone?: string | undefined;
  /** Do everything, and roll back. */
  dryRun?: boolean | undefined;
  /** Move each serial or identity sequence forward past the loaded ids. */
  syncSequences?: boolean | undefined;
}

export interface ImportFileOptions extends ImportOptions {
  /** What is known of the file. The rest is detected. */
  dialect?: FileDialect | undefined;
  /** A column that gets each row's file name. */
  fileColumn?: string | undefined;
  /** A table that records what was loaded. Each file commits with its record, and a recorded file is skipped. */
  ledger?: TableName | undefined;
  /** With `ledger`: also commits after about so many rows, so that a killed load goes on where it stopped. */
  commitEvery?: number | undefined;
  /** Called after the last row, with the `dialect` under which a file of the rejects is read as this one was. */
  onDialect?: ((dialect: FileDialect, file?: string) => unknown) | undefined;
}

export interface ImportResult {
  /** Always `loaded + rejected + skipped`. */
  read: number;
  /** The server's count. */
  loaded: number;
  /** The part of `loaded` that replaced rows. */
  updated: number;
  rejected: number;
  /** Dropped by `filter`, a conflict or a trigger. */
  skipped: number;
  /** The part of `skipped` that `skipUnchanged` found to be stored already. */
  unchanged: number;
  /** By `deleteMissing` or `replace`. */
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

/** Whether the column's cells are read on their way, and so must come as text. */
export const isReadAsText = (options: ImportOptions, column: string): boolean =>
  isTransformed(options, column) ||
  Object.hasOwn(options.lookup ?? {}, column) ||
  !!options.filter ||
  !!options.validate ||
  !!options.emptyAsDefault;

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

function checkDeleteLimit(max: unknown): void {
  const isCount = max === Infinity || (Number.isInteger(max) && (max as number) >= 0);
  const isShare = typeof max === 'string' && /^\d+(\.\d+)?%$/.test(max) && Number.parseFloat(max) <= 100;
  if (max === undefined || isCount || isShare) return;
  const given = typeof max === 'string' ? quoted(max) : String(max);
  throw invalidOption(`deleteMissing.max must be a whole number, a percentage such as '5%', or Infinity, not ${given}`);
}

/** An import removes stored rows in one way at most. */
function checkRemoval(options: ImportOptions): void {
  const [first, second] = (['truncate', 'replace', 'deleteMissing'] as const).filter((name) => options[name]);
  if (second) throw invalidOption(`give ${first} or ${second}, not both`);
  if (options.allowEmpty && !first) throw invalidOption('allowEmpty goes with deleteMissing, truncate or replace');
}

function checkDeleteMissing({ deleteMissing = false, onConflict }: ImportOptions): void {
  if (deleteMissing === false) return;
  if (deleteMissing !== true) {
    checkRecord('deleteMissing, unless it is true or false,', deleteMissing);
    checkOnlyKeys('deleteMissing', deleteMissing, ['where', 'max']);
    checkDeleteLimit(deleteMissing.max);
    if ('where' in deleteMissing) checkRecord('deleteMissing.where', deleteMissing.where ?? null);
  }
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
    onChange: 1,
    returning: 1,
    lookup: 1,
    validate: 1,
    filter: 1,
    flatten: 1,
    emptyAsDefault: 1,
    create: 1,
    addColumns: 1,
    names: 1,
    types: 1,
    deleteMissing: 1,
    rebuildIndexes: 1,
    truncate: 1,
    replace: 1,
    allowEmpty: 1,
    zone: 1,
    dryRun: 1,
    syncSequences: 1,
    dialect: 1,
    fileColumn: 1,
    ledger: 1,
    commitEvery: 1,
    onDialect: 1,
  }),
  'sourceSettings',
];
const CONFLICT_OPTIONS = optionNames<OnConflict>({
  action: 1,
  keys: 1,
  index: 1,
  update: 1,
  keep: 1,
  ifNewer: 1,
  match: 1,
  skipUnchanged: 1,
});

function checkOnConflict(onConflict: OnConflict): void {
  checkChoice('onConflict.action', onConflict?.action ?? String(onConflict), ['ignore', 'update']);
  if (!onConflict.action) throw invalidOption("onConflict is an object, such as { action: 'update' }");
  for (const name of ['keys', 'update', 'keep', 'match'] as const)
    if (onConflict[name] !== undefined) checkNames(`onConflict.${name}`, onConflict[name]);
  for (const name of ['index', 'ifNewer'] as const) {
    const value = onConflict[name];
    if (value !== undefined && (typeof value !== 'string' || value === ''))
      throw invalidOption(`onConflict.${name} must be a name`);
  }
  checkSwitches(onConflict, ['skipUnchanged']);
  const { action, keys, index, update, keep } = onConflict;
  const forUpdate = (['update', 'keep', 'ifNewer', 'skipUnchanged'] as const).find((name) => onConflict[name]);
  if (forUpdate && action !== 'update') throw invalidOption(`onConflict.${forUpdate} goes with action: 'update'`);
  if (keys?.length === 0) throw invalidOption('onConflict.keys is empty');
  if (keys && index) throw invalidOption('give onConflict.keys or onConflict.index, not both');
  if (update?.length === 0)
    throw invalidOption('onConflict.update is empty', "To change no column, use action: 'ignore'.");
  const both = update?.find((column) => keep?.includes(column));
  if (both !== undefined)
    throw invalidOption(`the column ${quoted(both)} is in both onConflict.update and onConflict.keep`);
}

/** For an import that is one transaction. */
export function refuseLedger({ ledger, commitEvery }: ImportFileOptions): void {
  if (ledger !== undefined) throw invalidOption('ledger goes with importFile and importFiles');
  if (commitEvery !== undefined)
    throw invalidOption('commitEvery goes with ledger, which records how far a load has come');
}

export function refuseFileColumn({ fileColumn }: ImportFileOptions): void {
  if (fileColumn !== undefined) throw invalidOption('fileColumn goes with importFile and importFiles');
}

export function checkImportOptions(options: ImportOptions, warnings?: Warnings): void {
  const { onConflict, set = {} } = options;
  checkTransferOptions(options);
  checkRecord('set', set);
  checkRecord('dialect', (options as ImportFileOptions).dialect);
  checkZone(options.zone);
  const { fileColumn } = options as ImportFileOptions;
  if (fileColumn !== undefined && (typeof fileColumn !== 'string' || fileColumn === ''))
    throw invalidOption("fileColumn must be a column's name");
  checkSwitches(options, [
    'create',
    'truncate',
    'replace',
    'allowEmpty',
    'dryRun',
    'syncSequences',
    'addColumns',
    'emptyAsDefault',
    'rebuildIndexes',
    'flatten',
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
  checkRemoval(options);
  checkDeleteMissing(options);
  checkNewColumns(options, warnings);
  for (const name of ['filter', 'validate', 'onChange'] as const)
    if (typeof (options[name] ?? Object) !== 'function') throw invalidOption(`${name} must be a function`);
  for (const [name, value] of Object.entries(set)) {
    if (value === undefined) throw invalidOption(`set.${name} has no value`, 'To store NULL, pass null.');
  }
  if (options.returning !== undefined) checkNames('returning', options.returning);
  if (options.returning?.length === 0) throw invalidOption('returning is empty');
  if (onConflict !== undefined) checkOnConflict(onConflict);
}
