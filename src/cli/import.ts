import type { FileDialect } from '../formats/file-dialect.js';
import { importFile } from '../transfer/import/import.js';
import { withDatabase } from './database.js';
import { openInput, openOutput } from './files.js';
import * as flag from './flags.js';
import { importOptions, LOADING_FLAGS, report } from './loading.js';
import { ProgressBar } from './progress-bar.js';
import { RejectsFile, retryCommand } from './rejects.js';

const FLAGS = { ...LOADING_FLAGS, ...flag.READING_FLAGS, format: flag.TEXT, 'no-header': flag.SWITCH } as const;

export async function importCommand(args: string[], signal: AbortSignal): Promise<number> {
  const { flags, positionals } = flag.parseFlags(args, FLAGS, ['FILE', 'TABLE']);
  const [path = '', table = ''] = positionals;
  const dialect = flag.readingDialect(flags, flag.choice('format', flags.format, flag.FORMATS), flags['no-header']);
  const options = importOptions(flags, signal);
  if (dialect.format === 'binary' && flags.rejects)
    throw new flag.UsageError('--rejects needs a text, CSV or NDJSON file');
  const input = await openInput(path, signal);
  const output = flags.rejects === undefined ? undefined : await openOutput(flags.rejects, signal, input);
  const rejects = new RejectsFile(output);
  const bar = new ProgressBar();
  try {
    let habits: FileDialect = {};
    const result = await withDatabase(flags, signal, (db) =>
      importFile(db, table, input.source, {
        ...options,
        dialect,
        totalBytes: input.totalBytes,
        onProgress: bar.update,
        onHeader: (header) => rejects.begin(header),
        onReject: (reject) => rejects.add(reject),
        onDialect(found) {
          habits = found;
        },
      }),
    );
    await rejects.finish();
    return report(result, table, flags, bar.seconds, (bad) => retryCommand(bad, table, flags, habits));
  } finally {
    bar.clear();
    await output?.discard();
  }
}
