// What `import` and `copy` share: the flags that say how rows are loaded, and the report at the end.
import type { ImportOptions, ImportResult, Lookup } from '../transfer/import/options.js';
import * as flag from './flags.js';
import { grouped, plural, say, sayWarning } from './messages.js';

const { TEXT, LIST, SWITCH } = flag;

export const LOADING_FLAGS = {
  ...flag.DATABASE_FLAGS,
  columns: LIST,
  map: LIST,
  set: LIST,
  create: SWITCH,
  'add-columns': SWITCH,
  names: TEXT,
  type: LIST,
  'empty-as-default': SWITCH,
  lookup: LIST,
  'skip-unchanged': SWITCH,
  'delete-missing': SWITCH,
  'delete-where': LIST,
  'rebuild-indexes': SWITCH,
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

function lookupOf(text: string): [string, Lookup] {
  const [, column, table, by, take] = /^([^=]+)=(.+)\.([^.:]+)(?::(.+))?$/.exec(text) ?? [];
  if (column && table && by) return [column, { table, by, take }];
  throw new flag.UsageError(`--lookup takes COL=TABLE.BY or COL=TABLE.BY:TAKE, not '${text}'`);
}

export function importOptions(flags: LoadingFlags, signal: AbortSignal): ImportOptions {
  const action = flag.choice('on-conflict', flags['on-conflict'], ['ignore', 'update']);
  if (flags.key && !action) throw new flag.UsageError('--key goes with --on-conflict');
  if (flags['skip-unchanged'] && action !== 'update')
    throw new flag.UsageError('--skip-unchanged goes with --on-conflict update');
  if (flags['delete-missing'] && !action) throw new flag.UsageError('--delete-missing goes with --on-conflict');
  if (flags['delete-where'] && !flags['delete-missing'])
    throw new flag.UsageError('--delete-where goes with --delete-missing');
  if (flags.columns && flags.map) throw new flag.UsageError('give --columns or --map, not both');
  if (flags.json && flags.rejects === '-')
    throw new flag.UsageError('--json and --rejects - would both write to standard output');
  const mapped = Object.entries(flag.pairs('map', flags.map) ?? {}).map(([name, column]) => [name, column || null]);
  return {
    ...flag.transferOptions(flags, signal),
    columns: flags.map ? Object.fromEntries(mapped) : flag.list(flags.columns),
    set: flag.pairs('set', flags.set),
    create: flags.create,
    addColumns: flags['add-columns'],
    names: flag.choice('names', flags.names, ['snake_case']),
    types: flag.pairs('type', flags.type),
    emptyAsDefault: flags['empty-as-default'],
    lookup: flags.lookup && Object.fromEntries(flags.lookup.map(lookupOf)),
    deleteMissing: flags['delete-where']
      ? { where: flag.pairs('delete-where', flags['delete-where']) }
      : flags['delete-missing'],
    rebuildIndexes: flags['rebuild-indexes'],
    truncate: flags.truncate,
    dryRun: flags['dry-run'],
    onConflict: action && { action, keys: flag.list(flags.key), skipUnchanged: flags['skip-unchanged'] },
    onError: flags.rejects === undefined && flags['max-rejects'] === undefined ? 'stop' : 'reject',
    maxRejects: flag.count('max-rejects', flags['max-rejects']),
    syncSequences: flags['sync-sequences'],
  };
}

function summary(
  { loaded, updated, rejected, skipped, unchanged, deleted }: ImportResult,
  table: string,
  dryRun: boolean,
  seconds: number,
): string {
  const others = Object.entries({ updated, unchanged, skipped: skipped - unchanged, rejected, deleted }).flatMap(
    ([what, count]) => (count ? `${grouped(count)} ${what}` : []),
  );
  const rows = `${plural(loaded, 'row')} into ${table}${others.length ? ` (${others.join(', ')})` : ''}`;
  return dryRun ? `Dry run: would load ${rows}. Nothing was stored.` : `Loaded ${rows} in ${seconds.toFixed(2)} s.`;
}

/** `place` names a file that is one of several. */
export function sayResult(result: ImportResult, table: string, flags: LoadingFlags, seconds: number, place = ''): void {
  for (const warning of result.warnings) sayWarning({ ...warning, message: place + warning.message });
  say(place + summary(result, table, !!flags['dry-run'], seconds));
}

/** `command` imports the file of rejects. */
export function sayRetry(
  { rejected }: ImportResult,
  flags: LoadingFlags,
  path: string | undefined,
  command: (path: string) => string,
): void {
  if (rejected && path && path !== '-' && !flags['dry-run']) say(`Correct ${path}, and then: ${command(path)}`);
}

/** Returns the exit status. `printed` is for --json. */
export function conclude(results: readonly ImportResult[], flags: LoadingFlags, printed: unknown): number {
  if (flags.json) process.stdout.write(`${JSON.stringify(printed)}\n`);
  return results.some(({ rejected }) => rejected) ? 3 : 0;
}
