// What `import` and `copy` share: the flags that say how rows are loaded, and the report at the end.
import type { ImportOptions, ImportResult } from '../transfer/import/options.js';
import * as flag from './flags.js';
import { plural, say, sayWarning } from './messages.js';

const { TEXT, LIST, SWITCH } = flag;

export const LOADING_FLAGS = {
  ...flag.DATABASE_FLAGS,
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

type LoadingFlags = flag.Flags<typeof LOADING_FLAGS>;

export function importOptions(flags: LoadingFlags, signal: AbortSignal): ImportOptions {
  const action = flag.choice('on-conflict', flags['on-conflict'], ['ignore', 'update']);
  if (flags.key && !action) throw new flag.UsageError('--key goes with --on-conflict');
  if (flags.columns && flags.map) throw new flag.UsageError('give --columns or --map, not both');
  if (flags.json && flags.rejects === '-')
    throw new flag.UsageError('--json and --rejects - would both write to standard output');
  const mapped = Object.entries(flag.pairs('map', flags.map) ?? {}).map(([name, column]) => [name, column || null]);
  return {
    ...flag.transferOptions(flags, signal),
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

/** Returns the exit status. `retry` gives the command that imports a file of rejects. */
export function report(
  result: ImportResult,
  table: string,
  flags: LoadingFlags,
  seconds: number,
  retry: (path: string) => string,
): number {
  const { rejects, json, 'dry-run': dryRun = false } = flags;
  for (const warning of result.warnings) sayWarning(warning);
  say(summary(result, table, dryRun, seconds));
  if (result.rejected && rejects && rejects !== '-' && !dryRun) say(`Correct ${rejects}, and then: ${retry(rejects)}`);
  if (json) process.stdout.write(`${JSON.stringify(result)}\n`);
  return result.rejected ? 3 : 0;
}
