import { FileFeed } from '../transfer/import/file-feed.js';
import type { Reject } from '../transfer/import/options.js';
import { runImport } from '../transfer/import/run.js';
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
  const dialect = flag.readingDialect(
    flags,
    flag.choice('format', flags.format, flag.INPUT_FORMATS),
    flags['no-header'],
  );
  const options = importOptions(flags, signal);
  if (dialect.format === 'binary' && flags.rejects)
    throw new flag.UsageError('--rejects needs a text, CSV or NDJSON file');
  const input = await openInput(path, signal);
  const output = flags.rejects === undefined ? undefined : await openOutput(flags.rejects, signal, input);
  const rejects = new RejectsFile(output);
  const bar = new ProgressBar();
  try {
    let feed!: FileFeed;
    const onReject = (reject: Reject) => rejects.add(reject, feed.headerText);
    const all = { ...options, totalBytes: input.totalBytes, onProgress: bar.update, onReject };
    const result = await withDatabase(flags, signal, (db) =>
      runImport(db, table, all, (context) => {
        feed = new FileFeed(context, input.source, dialect);
        return feed;
      }),
    );
    await rejects.finish(feed.headerText);
    return report(result, table, flags, bar.seconds, (bad) => retryCommand(bad, table, flags, feed.habits));
  } finally {
    bar.clear();
    await output?.discard();
  }
}
