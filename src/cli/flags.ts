// The flags that several commands share, and their conversion to options.
import { type ParseArgsConfig, parseArgs } from 'node:util';
import { messageOf } from '../base/error.js';
import { checkFileDialect, type FileDialect, OTHER_FORMATS } from '../formats/file-dialect.js';
import { findEncoding } from '../input/encodings.js';
import type { ExportSource } from '../transfer/export/selection.js';
import type { TransferOptions } from '../transfer/options.js';

/** Exit status 2. */
export class UsageError extends Error {}

type FlagSet = NonNullable<ParseArgsConfig['options']>;

export const TEXT = { type: 'string' } as const;
export const LIST = { type: 'string', multiple: true } as const;
export const SWITCH = { type: 'boolean' } as const;

const MARKS = { delimiter: TEXT, null: TEXT, quote: TEXT, escape: TEXT } as const;

export const READING_FLAGS = {
  ...MARKS,
  sheet: TEXT,
  entry: TEXT,
  path: TEXT,
  encoding: TEXT,
  rules: TEXT,
  header: SWITCH,
  'skip-lines': TEXT,
  'skip-footer': TEXT,
  decimal: TEXT,
  'date-order': TEXT,
  'first-year': TEXT,
  zone: TEXT,
  'space-after-delimiter': SWITCH,
  'force-null': LIST,
  'force-not-null': LIST,
  'max-row-bytes': TEXT,
} as const;

export const WRITING_FLAGS = {
  ...MARKS,
  'force-quote': LIST,
  header: SWITCH,
  'no-header': SWITCH,
  compression: TEXT,
} as const;

export const DATABASE_FLAGS = {
  url: TEXT,
  proxy: TEXT,
  wire: TEXT,
  parallel: TEXT,
  setting: LIST,
  'max-row-bytes': TEXT,
} as const;

export const SELECTING_FLAGS = { query: TEXT, param: LIST, where: LIST } as const;

export type Flags<Set extends FlagSet> = {
  [Name in keyof Set]?: Set[Name] extends { multiple: true }
    ? string[]
    : Set[Name] extends { type: 'string' }
      ? string
      : boolean;
};

/** `names` are the positional arguments, in brackets if they may be left out. The first may repeat if it ends in an ellipsis. */
export function parseFlags<Set extends FlagSet>(args: string[], options: Set, names: readonly string[]) {
  let parsed: { values: object; positionals: string[] };
  try {
    parsed = parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    throw new UsageError(messageOf(error).replace(/\. To specify a positional.*/s, ''));
  }
  const { values, positionals } = parsed;
  const missing = names[positionals.length];
  if (missing && !missing.startsWith('[')) throw new UsageError(`${missing.replace('…', '')} is missing`);
  if (positionals.length > names.length && !names[0]?.endsWith('…'))
    throw new UsageError(`there is an argument too many: ${positionals[names.length]}`);
  return { flags: values as Flags<Set>, positionals };
}

export function choice<const T extends string>(
  flag: string,
  value: string | undefined,
  choices: readonly T[],
): T | undefined {
  if (value === undefined || choices.includes(value as T)) return value as T | undefined;
  throw new UsageError(`--${flag} must be one of ${choices.map((one) => `'${one}'`).join(', ')}, not '${value}'`);
}

export function count(flag: string, value: string | undefined): number | undefined {
  if (value === undefined) return undefined;
  if (/^\d+$/.test(value)) return Number(value);
  throw new UsageError(`--${flag} must be a whole number, not '${value}'`);
}

/** A list may be given with commas, by repeating its flag, or both. A comma in brackets is kept. */
export const list = (values: string[] | undefined): string[] | undefined =>
  values?.flatMap((value) => value.split(/,(?![^()]*\))/)).map((item) => item.trim());

export function refuseWith<Given>(flag: string, flags: Given, names: readonly (keyof Given & string)[]): void {
  const given = names.find((name) => flags[name] !== undefined);
  if (given) throw new UsageError(`--${given} does not go with --${flag}`);
}

export function pairs(flag: string, values: string[] | undefined): Record<string, string> | undefined {
  const split = (pair: string) => {
    const at = pair.indexOf('=');
    if (at < 0) throw new UsageError(`--${flag} takes NAME=VALUE, not '${pair}'`);
    return [pair.slice(0, at), pair.slice(at + 1)];
  };
  return values && Object.fromEntries(values.map(split));
}

export const FORMATS = ['csv', 'text', 'binary', ...OTHER_FORMATS] as const;

/** A tab is hard to type. */
export const mark = (value: string | undefined): string | undefined =>
  value === '\\t' || value === 'tab' ? '\t' : value;

export const columnChoice = (values: string[] | undefined) => (values?.[0] === '*' ? '*' : list(values));

/** The library refuses a dialect with the server's own codes. Here it is wrong usage. */
function checked(dialect: FileDialect): FileDialect {
  try {
    checkFileDialect(dialect);
    if (dialect.encoding !== undefined) findEncoding(dialect.encoding, false);
    return dialect;
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

export function readingDialect(
  flags: Flags<typeof READING_FLAGS>,
  format: FileDialect['format'],
  noHeader: boolean | undefined,
): FileDialect {
  if (flags.header && noHeader) throw new UsageError('the input cannot both have a header and have none');
  return checked({
    format,
    sheet: flags.sheet,
    entry: flags.entry,
    path: flags.path,
    delimiter: mark(flags.delimiter),
    null: flags.null,
    quote: flags.quote,
    escape: flags.escape,
    encoding: flags.encoding,
    rules: choice('rules', flags.rules, ['copy', 'spreadsheet']),
    header: noHeader ? false : flags.header,
    skipLines: count('skip-lines', flags['skip-lines']),
    skipFooter: count('skip-footer', flags['skip-footer']),
    decimal: choice('decimal', flags.decimal, ['.', ',']),
    dateOrder: choice('date-order', flags['date-order'], ['dmy', 'mdy', 'ymd']),
    firstYear: count('first-year', flags['first-year']),
    spaceAfterDelimiter: flags['space-after-delimiter'],
    forceNull: columnChoice(flags['force-null']),
    forceNotNull: columnChoice(flags['force-not-null']),
  });
}

export function transferOptions(flags: Flags<typeof DATABASE_FLAGS>, signal: AbortSignal): TransferOptions {
  return {
    wire: choice('wire', flags.wire, ['auto', 'text', 'binary']),
    settings: pairs('setting', flags.setting),
    parallel: count('parallel', flags.parallel),
    maxRowBytes: count('max-row-bytes', flags['max-row-bytes']),
    signal,
  };
}

/** `columnsFlag` is the command's name for the flag that gave `columns`. */
export function exportSource(
  table: string | undefined,
  { query, param, where }: Flags<typeof SELECTING_FLAGS>,
  columnsFlag: string,
  columns: string[] | undefined,
): ExportSource {
  if ((table === undefined) === (query === undefined)) throw new UsageError('give either TABLE or --query');
  if (query === undefined ? param : (columns ?? where))
    throw new UsageError(`--param goes with --query, and --${columnsFlag} and --where go with TABLE`);
  if (table === undefined) return { query: query as string, params: param };
  return { table, columns: list(columns), where: pairs('where', where) };
}
