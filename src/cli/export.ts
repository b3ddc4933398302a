import { exportFile } from '../transfer/export/export-file.js';
import { withDatabase } from './database.js';
import { openOutput, writeAll } from './files.js';
import * as flag from './flags.js';
import { plural, say, sayWarning } from './messages.js';
import { ProgressBar } from './progress-bar.js';
import { writingDialect } from './writing.js';

const { TEXT, LIST, SWITCH } = flag;

const FLAGS = {
  ...flag.DATABASE_FLAGS,
  ...flag.WRITING_FLAGS,
  ...flag.SELECTING_FLAGS,
  output: { ...TEXT, short: 'o' },
  format: TEXT,
  encoding: TEXT,
  columns: LIST,
  bom: SWITCH,
  'escape-formulas': SWITCH,
} as const;

export async function exportCommand(args: string[], signal: AbortSignal): Promise<number> {
  const { flags, positionals } = flag.parseFlags(args, FLAGS, ['[TABLE]']);
  const from = flag.exportSource(positionals[0], flags, 'columns', flags.columns);
  const toFile = flags.output !== undefined && flags.output !== '-';
  const bar = new ProgressBar(!toFile);
  const options = {
    ...flag.transferOptions(flags, signal),
    ...writingDialect(flags.output, ['format', flags.format], flags),
    encoding: flags.encoding,
    bom: flags.bom,
    escapeFormulas: flags['escape-formulas'],
    onProgress: bar.update,
  };
  const { rowCount, warnings = [] } = await withDatabase(flags, signal, async (db) => {
    const stream = exportFile(db, from, options);
    await writeAll(stream, await openOutput(flags.output, signal)).finally(() => bar.clear());
    return stream.result;
  });
  for (const warning of warnings) sayWarning(warning);
  if (toFile) say(`Exported ${plural(rowCount, 'row')} to ${flags.output} in ${bar.seconds.toFixed(2)} s.`);
  return 0;
}
