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
import { checkTransferOptions, TRANSFER_OPTIONS, type TransferOptions, type Wire } from '../options.js';

export interface Reject {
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
export interface Skip extends Pick<Reject, 'line' | 'text'> {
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

export interface ImportOptions extends TransferOptions {
  /** By default, names in the source are matched to columns, and a source with none is in table order. */
  columns?: ColumnMapping | undefined;
  /** Values for every row, whatever the source says. */
  set?: Readonly<Record<string, unknown>> | undefined;
  /** By the table's column. A throw makes a bad row. */
  transform?: Readonly<Record<string, Transform>> | undefined;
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
    create: 1,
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
  checkSwitches(options, ['create', 'truncate', 'dryRun', 'syncSequences']);
  refuseMisplaced(options, DIALECT_FIELDS, 'the option dialect');
  checkOptionNames(options, IMPORT_OPTIONS, '', warnings);
  checkOptionNames((options as ImportFileOptions).dialect, DIALECT_FIELDS, 'dialect', warnings);
  checkOptionNames(onConflict, CONFLICT_OPTIONS, 'onConflict', warnings);
  checkMapping(options.columns);
  checkChoice('onError', options.onError, ['stop', 'reject']);
  checkCount('maxRejects', options.maxRejects);
  checkTransform(options);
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
