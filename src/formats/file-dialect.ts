// The `dialect` option, in which a caller says how a file is written, and its checks.
import { findLoneSurrogate } from '../base/bytes.js';
import {
  CopyError,
  checkChoice,
  checkCount,
  checkRecord,
  checkSwitches,
  invalidOption,
  quoted,
} from '../base/error.js';
import type { DateOrder } from '../core/spelling.js';
import { type Dialect, resolveDialect } from './copy/dialect.js';

/** The formats that COPY lacks. */
export const OTHER_FORMATS = ['ndjson', 'json', 'xlsx', 'parquet', 'arrow'] as const;

export type OtherFormat = (typeof OTHER_FORMATS)[number];

export const isOtherFormat = (format: unknown): format is OtherFormat =>
  OTHER_FORMATS.some((other) => other === format);

const FORMATS: readonly unknown[] = ['csv', 'text', 'binary', ...OTHER_FORMATS];

/** For where a file may have any format. `resolveDialect` would name only COPY's three. */
export function checkFormat(format: unknown): void {
  if (FORMATS.includes(format)) return;
  const list = FORMATS.map((name) => `'${name}'`).join(', ');
  if (format === undefined) throw invalidOption(`format is required: one of ${list}`);
  throw new CopyError(`format must be one of ${list}, not ${quoted(String(format))}`, { code: '22023' });
}

/** What the caller knows of a file. The rest is detected. */
export interface FileDialect extends Omit<Dialect, 'format'> {
  format?: Dialect['format'] | OtherFormat | undefined;
  /** In a workbook: a sheet's name, or its number from 1. */
  sheet?: string | number | undefined;
  /** In a zip archive: the name of the file to read. */
  entry?: string | undefined;
  /** In a JSON document: the keys that lead to its array of objects, such as `'data.items'`. */
  path?: string | undefined;
  /** Lines to pass over before the header, or before the first row. */
  skipLines?: number | undefined;
  /** Lines to leave out at the end, such as totals and notes. Blank lines are not counted. */
  skipFooter?: number | undefined;
  decimal?: '.' | ',' | undefined;
  dateOrder?: DateOrder | undefined;
  /** The start of the hundred years that a year of two digits means. */
  firstYear?: number | undefined;
  /** Whether one space after each delimiter belongs to the delimiter. */
  spaceAfterDelimiter?: boolean | undefined;
  /** Replaces whole cells: by the column that they go to, and then by their text in the file. */
  values?: Readonly<Record<string, Readonly<Record<string, string | null>>>> | undefined;
  /** Takes off the apostrophes that an export's `escapeFormulas` puts on. */
  formulasEscaped?: boolean | undefined;
}

/** A delimiter that clashes with no quote and no value. */
export const UNIT_SEPARATOR = '\x1f';

export const TEXT_FIELDS = [
  'format',
  'delimiter',
  'null',
  'quote',
  'escape',
  'encoding',
  'rules',
  'decimal',
  'dateOrder',
  'entry',
  'path',
] as const;

export const DIALECT_FIELDS: readonly (keyof FileDialect)[] = [
  ...TEXT_FIELDS,
  'sheet',
  'header',
  'forceQuote',
  'forceNull',
  'forceNotNull',
  'skipLines',
  'skipFooter',
  'firstYear',
  'spaceAfterDelimiter',
  'values',
  'formulasEscaped',
];

const NDJSON_FIELDS: readonly string[] = [
  'format',
  'rules',
  'encoding',
  'skipLines',
  'skipFooter',
  'dateOrder',
  'firstYear',
  'values',
  'formulasEscaped',
  'entry',
  'path',
];

export function checkNdjsonDialect(given: FileDialect): void {
  const other = DIALECT_FIELDS.find((field) => !NDJSON_FIELDS.includes(field) && (given[field] ?? false) !== false);
  if (other) throw invalidOption(`the file is ${given.format === 'json' ? 'JSON' : 'NDJSON'}, which takes no ${other}`);
}

/**
 * Refuses options that the format lacks. Pass only those that would change the values: one that describes CSV's syntax
 * is harmless.
 */
export function refuseFields(given: FileDialect, what: string, fields: readonly (keyof FileDialect)[]): void {
  const other = fields.find((field) => (given[field] ?? false) !== false);
  if (other) throw invalidOption(`the file is ${what}, which takes no ${other}`);
}

function checkValues({ values }: FileDialect): void {
  checkRecord('values', values);
  for (const [column, replacements] of Object.entries(values ?? {})) {
    const name = `values[${quoted(column)}]`;
    checkRecord(name, replacements ?? null);
    const isText = (to: unknown) => typeof to === 'string' && !to.includes('\0') && findLoneSurrogate(to) < 0;
    if (!Object.values(replacements).every((to) => to === null || isText(to)))
      throw invalidOption(`each replacement in ${name} must be null, or text that PostgreSQL can store`);
  }
}

export function checkFileDialect(given: FileDialect): void {
  checkValues(given);
  checkSwitches(given, ['formulasEscaped']);
  checkChoice('decimal', given.decimal, ['.', ',']);
  checkChoice('dateOrder', given.dateOrder, ['dmy', 'mdy', 'ymd']);
  checkCount('firstYear', given.firstYear, 1);
  if ((given.firstYear ?? 0) > 9900) throw invalidOption('firstYear must be 9900 at most');
  checkCount('skipLines', given.skipLines);
  checkCount('skipFooter', given.skipFooter);
  const format = given.format ?? 'csv';
  checkFormat(format);
  const delimiter = format === 'csv' ? (given.delimiter ?? UNIT_SEPARATOR) : given.delimiter;
  if (typeof given.sheet !== 'string') checkCount('sheet', given.sheet, 1);
  for (const name of ['entry', 'path'] as const)
    if (typeof (given[name] ?? '') !== 'string') throw invalidOption(`${name} must be a string`);
  if (format === 'ndjson' || format === 'json') checkNdjsonDialect(given);
  else if (!isOtherFormat(format)) resolveDialect({ ...given, format, delimiter }, 'read');
}

export const followsCopyRules = ({ format = 'csv', rules }: FileDialect): boolean =>
  !isOtherFormat(format) && (format !== 'csv' || rules === 'copy');
