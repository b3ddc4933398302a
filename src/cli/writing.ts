// The format that `export` and `convert` write: from their flags, or else from the ending of the output's name.
import type { OutputDialect } from '../formats/out.js';
import * as flag from './flags.js';

const ENDINGS: Record<string, OutputDialect['format']> = {
  arrow: 'arrow',
  arrows: 'arrow',
  feather: 'arrow',
  json: 'json',
  jsonl: 'ndjson',
  ndjson: 'ndjson',
  parquet: 'parquet',
  xlsx: 'xlsx',
};

/** CSV under one of these names would only mislead whoever opens it. */
const OTHER_TABLES = /^(xls[bm]?|ods|numbers|xml|html?|pdf|ya?ml|avro|orc|dbf|sqlite3?)$/;
const OTHER_COMPRESSIONS = /^(zip|zst|bz2|xz|lz4|br|7z|tar|tgz)$/;

/** `formatFlag` is the command's name for the flag that gave `format`. */
export function writingDialect(
  path: string | undefined,
  [formatFlag, given]: [string, string | undefined],
  flags: flag.Flags<typeof flag.WRITING_FLAGS>,
): OutputDialect {
  const [, ending = '', gzipEnding] = /(?:\.(\w+))??(\.gz)?$/.exec(path?.toLowerCase() ?? '') ?? [];
  if (OTHER_COMPRESSIONS.test(ending)) throw new flag.UsageError(`pgcopy cannot write a .${ending} file: choose .gz`);
  if (OTHER_TABLES.test(ending) && !given)
    throw new flag.UsageError(
      `pgcopy cannot write a .${ending} file: choose .csv, .xlsx, .parquet, .arrow, .json or .ndjson`,
    );
  const named = Object.hasOwn(ENDINGS, ending) ? ENDINGS[ending] : undefined;
  const format = flag.choice(formatFlag, given, flag.FORMATS) ?? named ?? 'csv';
  return {
    format,
    ...(format === 'arrow' && { ipc: ending === 'arrow' || ending === 'feather' ? 'file' : 'stream' }),
    compression: flag.choice('compression', flags.compression, ['gzip']) ?? (gzipEnding ? 'gzip' : undefined),
    delimiter: flag.mark(flags.delimiter) ?? (ending === 'tsv' && !given ? '\t' : undefined),
    null: flags.null,
    quote: flags.quote,
    escape: flags.escape,
    header: !flags['no-header'] && (format === 'csv' || format === 'xlsx' || !!flags.header),
    forceQuote: flag.columnChoice(flags['force-quote']),
  };
}
