import { FileFeed } from '../transfer/import/file-feed.js';
import type { ImportOptions, ImportResult, Reject } from '../transfer/import/options.js';
import { runImport } from '../transfer/import/run.js';
import { withDatabase } from './database.js';
import { openInput, openOutput } from './files.js';
import * as flag from './flags.js';
import { plural, say, sayWarning } from './messages.js';
import { ProgressBar } from './progress-bar.js';
import { RejectsFile, retryCommand } from './rejects.js';

const { TEXT, LIST, SWITCH } = flag;

const FLAGS = {
  ...flag.DATABASE_FLAGS,
  ...flag.READING_FLAGS,
  format: TEXT,
  'no-header': SWITCH,
  columns: LIST,
  map: LIST,
  set: LIST,
  create: SWITCH,
  truncate: SWITCH,
  'dry-run': SWITCH,
  'on-conflict': TEXT,
  key: LIST,
  rejects: TEXT,
  'max-rejects': TEXT,
  'sync-sequences': SWITCH,
  json: SWITCH,
} as const;

function importOptions(flags: flag.Flags<typeof FLAGS>): ImportOptions {
  const action = flag.choice('on-conflict', flags['on-conflict'], ['ignore', 'update']);
  if (flags.key && !action) throw new flag.UsageError('--key goes with --on-conflict');
  if (flags.columns && flags.map) throw new flag.UsageError('give --columns or --map, not both');
  if (flags.json && flags.rejects === '-')
    throw new flag.UsageError('--json and --rejects - would both write to standard output');
  const mapped = Object.entries(flag.pairs('map', flags.map) ?? {}).map(([name, column]) => [name, column || null]);
  return {
    columns: flags.map ? Object.fromEntries(mapped) : flag.list(flags.columns),
    set: flag.pairs('set', flags.set),
    create: flags.create,
    truncate: flags.truncate,
    dryRun: flags['dry-run'],
    onConflict: action && { action, keys: flag.list(flags.key) },
    onError: flags.rejects === undefined && flags['max-rejects'] === undefined ? 'stop' : 'reject',
    maxRejects: flag.count('max-rejects', flags['max-rejects']),
    syncSequences: flags['sync-sequences'],
  };
}

function summary(
  { loaded, updated, rejected, skipped }: ImportResult,
  table: string,
  dryRun: boolean,
  seconds: number,
): string {
  const others = Object.entries({ updated, skipped, rejected }).flatMap(([what, count]) =>
    count ? `${count.toLocaleString('en')} ${what}` : [],
  );
  const rows = `${plural(loaded, 'row')} into ${table}${others.length ? ` (${others.join(', ')})` : ''}`;
  return dryRun ? `Dry run: would load ${rows}. Nothing was stored.` : `Loaded ${rows} in ${seconds.toFixed(2)} s.`;
}

export async function importCommand(args: string[], signal: AbortSignal): Promise<number> {
  const { flags, positionals } = flag.parseFlags(args, FLAGS, ['FILE', 'TABLE']);
  const [path = '', table = ''] = positionals;
  const dialect = flag.readingDialect(flags, flag.choice('format', flags.format, flag.FORMATS), flags['no-header']);
  const options = { ...flag.transferOptions(flags, signal), ...importOptions(flags) };
  if (dialect.format === 'binary' && flags.rejects) throw new flag.UsageError('--rejects needs a text or CSV file');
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
    for (const warning of result.warnings) sayWarning(warning);
    say(summary(result, table, !!options.dryRun, bar.seconds));
    if (result.rejected && flags.rejects && flags.rejects !== '-' && !options.dryRun)
      say(`Correct ${flags.rejects}, and then: ${retryCommand(flags.rejects, table, flags, feed.habits)}`);
    if (flags.json) process.stdout.write(`${JSON.stringify(result)}\n`);
    return result.rejected ? 3 : 0;
  } finally {
    bar.clear();
    await output?.discard();
  }
}
