import { exportFile } from '../transfer/export/export-file.js';
import { withDatabase } from './database.js';
import { openOutput, writeAll } from './files.js';
import * as flag from './flags.js';
import { plural, say } from './messages.js';
import { ProgressBar } from './progress-bar.js';

const { TEXT, LIST, SWITCH } = flag;

const FLAGS = {
  ...flag.DATABASE_FLAGS,
  ...flag.WRITING_FLAGS,
  output: { ...TEXT, short: 'o' },
  format: TEXT,
  encoding: TEXT,
  query: TEXT,
  param: LIST,
  columns: LIST,
  where: LIST,
  bom: SWITCH,
  'escape-formulas': SWITCH,
} as const;

export async function exportCommand(args: string[], signal: AbortSignal): Promise<number> {
  const { flags, positionals } = flag.parseFlags(args, FLAGS, ['[TABLE]']);
  const [table] = positionals;
  const { query } = flags;
  if ((table === undefined) === (query === undefined)) throw new flag.UsageError('give either TABLE or --query');
  if (query === undefined ? flags.param : (flags.columns ?? flags.where)) {
    throw new flag.UsageError('--param goes with --query, and --columns and --where go with TABLE');
  }
  const from =
    table === undefined
      ? { query: query as string, params: flags.param }
      : { table, columns: flag.list(flags.columns), where: flag.pairs('where', flags.where) };
  const toFile = flags.output !== undefined && flags.output !== '-';
  const bar = new ProgressBar(!toFile);
  const options = {
    ...flag.transferOptions(flags, signal),
    ...flag.writingDialect(flag.choice('format', flags.format, flag.FORMATS) ?? 'csv', flags),
    encoding: flags.encoding,
    bom: flags.bom,
    escapeFormulas: flags['escape-formulas'],
    onProgress: bar.update,
  };
  const { rowCount } = await withDatabase(flags, signal, async (db) => {
    const stream = exportFile(db, from, options);
    await writeAll(stream, await openOutput(flags.output, signal)).finally(() => bar.clear());
    return stream.result;
  });
  if (toFile) say(`Exported ${plural(rowCount, 'row')} to ${flags.output} in ${bar.seconds.toFixed(2)} s.`);
  return 0;
}
