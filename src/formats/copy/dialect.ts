// COPY's options, with the server's defaults and checks.
import { findLoneSurrogate } from '../../base/bytes.js';
import { CopyError, checkChoice, checkCount, invalidOption, quoted } from '../../base/error.js';
import { optionNames } from '../../base/option-names.js';

/** Column names, or `true` or `'*'` for all. */
export type ColumnChoice = readonly string[] | '*' | boolean;

/** COPY's options, with COPY's defaults. */
export interface Dialect {
  format: 'text' | 'csv' | 'binary';
  delimiter?: string | undefined;
  null?: string | undefined;
  quote?: string | undefined;
  escape?: string | undefined;
  /** `'match'` also checks the header against the column names. */
  header?: boolean | 'match' | undefined;
  forceQuote?: ColumnChoice | undefined;
  forceNull?: ColumnChoice | undefined;
  forceNotNull?: ColumnChoice | undefined;
  encoding?: string | undefined;
  /** `'copy'` reads CSV as the server does, and `'spreadsheet'` as people mean it. */
  rules?: 'copy' | 'spreadsheet' | undefined;
}

export const COPY_OPTIONS = optionNames<Dialect>({
  format: 1,
  delimiter: 1,
  null: 1,
  quote: 1,
  escape: 1,
  header: 1,
  forceQuote: 1,
  forceNull: 1,
  forceNotNull: 1,
  encoding: 1,
  rules: 1,
});

/** A dialect that has been checked, with its defaults filled in. */
export interface FullDialect extends Dialect {
  delimiter: string;
  null: string;
  quote: string;
  escape: string;
  header: boolean | 'match';
  rules: 'copy' | 'spreadsheet';
}

const DEFAULT_MAX_ROW_BYTES = 64 * 1024 * 1024;
// The core's offsets have 31 bits, and a row can double when it is escaped.
const GREATEST_ROW_BYTES = 500 * 1024 * 1024;

export function rowLimit(maxRowBytes: number | undefined): number {
  checkCount('maxRowBytes', maxRowBytes, 1);
  return Math.min(maxRowBytes ?? DEFAULT_MAX_ROW_BYTES, GREATEST_ROW_BYTES);
}

function refuse(code: string, message: string): never {
  throw new CopyError(message, { code });
}

const isChosen = (choice: ColumnChoice | undefined) => (Array.isArray(choice) ? choice.length > 0 : !!choice);

function checkMark(name: string, mark: string): void {
  if (typeof mark !== 'string' || mark.length !== 1 || mark === '\0' || mark > '\x7f') {
    refuse('0A000', `${name} must be a single one-byte character, not ${quoted(String(mark))}`);
  }
  if (mark === '\n' || mark === '\r') refuse('22023', `${name} cannot be a line end`);
}

/** Refuses what COPY refuses, with its SQLSTATE. */
export function resolveDialect(given: Dialect, direction: 'read' | 'write'): FullDialect {
  if (given?.format === undefined) throw invalidOption("format is required: 'text', 'csv' or 'binary'");
  const { format } = given;
  if (!['text', 'csv', 'binary'].includes(format)) {
    refuse('22023', `format must be 'text', 'csv' or 'binary', not ${quoted(String(format))}`);
  }
  checkChoice('rules', given.rules, format === 'csv' ? ['copy', 'spreadsheet'] : ['copy']);
  const csv = format === 'csv';
  const quote = given.quote ?? '"';
  const dialect: FullDialect = {
    ...given,
    delimiter: given.delimiter ?? (csv ? ',' : '\t'),
    null: given.null ?? (csv ? '' : '\\N'),
    quote,
    escape: given.escape ?? quote,
    header: given.header ?? false,
    rules: given.rules ?? 'copy',
  };

  if (format === 'binary') {
    for (const name of ['delimiter', 'null'] as const) {
      if (given[name] !== undefined) refuse('42601', `the binary format takes no ${name}`);
    }
    if (dialect.header) refuse('0A000', 'the binary format takes no header');
  }
  if (![true, false, 'match'].includes(dialect.header)) refuse('42601', "header must be true, false or 'match'");
  if (dialect.header === 'match' && direction === 'write') refuse('0A000', "header: 'match' is only for reading");

  checkMark('delimiter', dialect.delimiter);
  if (typeof dialect.null !== 'string' || /[\r\n\0]/.test(dialect.null) || findLoneSurrogate(dialect.null) >= 0) {
    refuse('22023', 'null must be text with no line end');
  }
  if (!csv && /[\\.a-z0-9]/.test(dialect.delimiter)) {
    refuse('22023', `in the text format, delimiter cannot be ${quoted(dialect.delimiter)}`);
  }
  for (const name of ['quote', 'escape'] as const) {
    if (!csv && given[name] !== undefined) refuse('0A000', `${name} is only for CSV`);
    checkMark(name, dialect[name]);
  }
  if (csv && dialect.delimiter === quote) refuse('22023', 'delimiter and quote must differ');

  for (const name of ['forceQuote', 'forceNotNull', 'forceNull'] as const) {
    if (!isChosen(given[name])) continue;
    if (!csv) refuse('0A000', `${name} is only for CSV`);
    if (name === 'forceQuote' && direction === 'read') refuse('0A000', 'forceQuote is only for writing');
    if (name !== 'forceQuote' && direction === 'write') refuse('22023', `${name} is only for reading`);
  }
  if (dialect.null.includes(dialect.delimiter)) refuse('22023', 'null must not contain the delimiter');
  if (csv && dialect.null.includes(quote)) refuse('22023', 'null must not contain the quote');
  return dialect;
}

/** For each of `width` columns, whether the option names it. */
export function chosenColumns(
  dialect: Dialect,
  option: 'forceQuote' | 'forceNull' | 'forceNotNull',
  names: readonly string[] | undefined,
  width: number,
): boolean[] {
  const choice = dialect[option] ?? false;
  if (typeof choice === 'boolean' || choice === '*') return new Array<boolean>(width).fill(!!choice);
  if (!Array.isArray(choice)) throw invalidOption(`${option} must be a list of column names, or '*'`);
  if (choice.length > 0 && !names) throw invalidOption(`${option} names columns, so it needs columns or a header`);
  for (const name of choice) {
    if (!names?.includes(name)) refuse('42703', `${option} names ${quoted(String(name))}, which is not a column`);
  }
  return Array.from({ length: width }, (_, i) => choice.includes(names?.[i]));
}
