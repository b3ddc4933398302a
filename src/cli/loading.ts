// What `import` and `copy` share: the flags that say how rows are loaded, and the report at the end.
import { resolve } from 'node:path';
import type { DeleteMissing, ImportOptions, ImportResult, Lookup, OnConflict } from '../transfer/import/options.js';
import * as flag from './flags.js';
import { grouped, plural, say, sayWarning } from './messages.js';

const { TEXT, LIST, SWITCH } = flag;

export const LOADING_FLAGS = {
  ...flag.DATABASE_FLAGS,
  columns: LIST,
  map: LIST,
  flatten: SWITCH,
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
  'delete-max': TEXT,
  'rebuild-indexes': SWITCH,
  truncate: SWITCH,
  replace: SWITCH,
  'allow-empty': SWITCH,
  'dry-run': SWITCH,
  'on-conflict': TEXT,
  key: LIST,
  index: TEXT,
  update: LIST,
  keep: LIST,
  'if-newer': TEXT,
  match: LIST,
  changes: TEXT,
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

function refuseWithout(needed: string, flags: LoadingFlags, names: readonly (keyof LoadingFlags)[]): void {
  const given = names.find((name) => flags[name] !== undefined);
  if (given) throw new flag.UsageError(`--${given} goes with ${needed}`);
}

function onConflictOf(flags: LoadingFlags): OnConflict | undefined {
  const action = flag.choice('on-conflict', flags['on-conflict'], ['ignore', 'update']);
  if (!action) refuseWithout('--on-conflict', flags, ['key', 'index', 'match', 'delete-missing']);
  if (action !== 'update')
    refuseWithout('--on-conflict update', flags, ['update', 'keep', 'if-newer', 'skip-unchanged']);
  return (
    action && {
      action,
      keys: flag.list(flags.key),
      index: flags.index,
      update: flag.list(flags.update),
      keep: flag.list(flags.keep),
      ifNewer: flags['if-newer'],
      match: flag.list(flags.match),
      skipUnchanged: flags['skip-unchanged'],
    }
  );
}

function deleteLimit(text: string | undefined): DeleteMissing['max'] {
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text)) return Number(text);
  if (/^infinity$/i.test(text)) return Infinity;
  if (/^\d+(\.\d+)?%$/.test(text) && Number.parseFloat(text) <= 100) return text as `${number}%`;
  throw new flag.UsageError(`--delete-max takes a whole number, a percentage such as 5%, or Infinity, not '${text}'`);
}

function deleteMissingOf(flags: LoadingFlags): ImportOptions['deleteMissing'] {
  if (!flags['delete-missing']) return void refuseWithout('--delete-missing', flags, ['delete-where', 'delete-max']);
  const where = flag.pairs('delete-where', flags['delete-where']);
  const max = deleteLimit(flags['delete-max']);
  return where || max !== undefined ? { ...(where && { where }), max } : true;
}

function checkRemoval(flags: LoadingFlags): void {
  const [first, second] = (['truncate', 'replace', 'delete-missing'] as const).filter((name) => flags[name]);
  if (second) throw new flag.UsageError(`give --${first} or --${second}, not both`);
  if (!first) refuseWithout('--delete-missing, --truncate or --replace', flags, ['allow-empty']);
}

function checkOutputs({ json, rejects, changes }: LoadingFlags): void {
  const [first, second] = [json && '--json', rejects === '-' && '--rejects -', changes === '-' && '--changes -'].filter(
    Boolean,
  );
  if (second) throw new flag.UsageError(`${first} and ${second} would both write to standard output`);
  if (changes === '') throw new flag.UsageError('--changes needs a file, or - for standard output');
  if (rejects && changes && resolve(rejects) === resolve(changes))
    throw new flag.UsageError(`--rejects and --changes would both write to ${changes}`);
}

export function importOptions(flags: LoadingFlags & { zone?: string }, signal: AbortSignal): ImportOptions {
  const onConflict = onConflictOf(flags);
  const deleteMissing = deleteMissingOf(flags);
  checkRemoval(flags);
  checkOutputs(flags);
  if (flags.columns && flags.map) throw new flag.UsageError('give --columns or --map, not both');
  const mapped = Object.entries(flag.pairs('map', flags.map) ?? {}).map(([name, column]) => [name, column || null]);
  return {
    ...flag.transferOptions(flags, signal),
    columns: flags.map ? Object.fromEntries(mapped) : flag.list(flags.columns),
    flatten: flags.flatten,
    set: flag.pairs('set', flags.set),
    create: flags.create,
    addColumns: flags['add-columns'],
    names: flag.choice('names', flags.names, ['snake_case']),
    types: flag.pairs('type', flags.type),
    emptyAsDefault: flags['empty-as-default'],
    lookup: flags.lookup && Object.fromEntries(flags.lookup.map(lookupOf)),
    deleteMissing,
    rebuildIndexes: flags['rebuild-indexes'],
    truncate: flags.truncate,
    replace: flags.replace,
    zone: flags.zone,
    allowEmpty: flags['allow-empty'],
    dryRun: flags['dry-run'],
    onConflict,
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
  for (const warning of result.warnings)
    sayWarning({ ...warning, message: (warning.file === undefined ? place : `${warning.file}: `) + warning.message });
  say(place + summary(result, table, !!flags['dry-run'], seconds));
}

/** `command` imports the file of rejects. */
export function sayRetry(
  { rejected }: Pick<ImportResult, 'rejected'>,
  flags: LoadingFlags,
  path: string | undefined,
  command: (path: string) => string,
): void {
  if (rejected && path && path !== '-' && !flags['dry-run']) say(`Correct ${path}, and then: ${command(path)}`);
}

/** Returns the exit status. `printed` is for --json. */
export function finishCommand(results: readonly ImportResult[], flags: LoadingFlags, printed: unknown): number {
  if (flags.json) process.stdout.write(`${JSON.stringify(printed)}\n`);
  return results.some(({ rejected }) => rejected) ? 3 : 0;
}
