import type { ImportContext } from '../transfer/import/context.js';
import { query } from '../transfer/import/context.js';
import type { Change, ImportFileOptions, ImportResult } from '../transfer/import/options.js';
import { type ImportJob, runImports } from '../transfer/import/run.js';
import { identifier } from '../transfer/sql.js';
import { ChangesFile } from './changes.js';
import { withDatabase } from './database.js';
import { openInput, refuseToOverwrite } from './files.js';
import * as flag from './flags.js';
import { httpHeaders } from './http.js';
import { type GroupFile, groupJob, partitionsIn, resultsByFile } from './import-group.js';
import type { LedgerSetup } from './import-ledger.js';
import { listSourceFiles, type SourceFile } from './import-sources.js';
import { finishCommand, importOptions, LOADING_FLAGS, sayResult, sayRetry } from './loading.js';
import { plural, say } from './messages.js';
import { ProgressBar } from './progress-bar.js';
import { RejectsFile, rejectsPaths, retryCommand } from './rejects.js';
import { exportedSchema } from './schema-import.js';

const FLAGS = {
  ...LOADING_FLAGS,
  ...flag.READING_FLAGS,
  format: flag.TEXT,
  'no-header': flag.SWITCH,
  schema: flag.TEXT,
  'fire-triggers': flag.SWITCH,
  'file-column': flag.TEXT,
  'http-header': flag.LIST,
  ledger: flag.TEXT,
  'commit-every': flag.TEXT,
} as const;

type ImportFlags = flag.Flags<typeof FLAGS>;

/** The files of one table are one source. But --json gives each file's own updates, which takes a load for each. */
function groupsOf(files: readonly GroupFile[], flags: ImportFlags): GroupFile[][] {
  if (flags.json && flags['on-conflict'] && !flags.create && !flags['add-columns']) return files.map((file) => [file]);
  const byTable = new Map<string, GroupFile[]>();
  for (const file of files) if (!byTable.get(file.table)?.push(file)) byTable.set(file.table, [file]);
  return [...byTable.values()];
}

/** Makes the schema in the import's transaction. With several jobs, that has begun before any is opened. */
function makingSchema(schema: string, jobs: readonly ImportJob[]): ImportJob[] {
  let made: Promise<unknown> | undefined;
  async function make(context: ImportContext): Promise<void> {
    // IF NOT EXISTS needs the right to make a schema, even where it exists.
    const { rowCount } = await query(context, 'SELECT FROM pg_catalog.pg_namespace WHERE nspname = $1', [schema]);
    if (!rowCount) await query(context, `CREATE SCHEMA ${identifier(schema)}`);
  }
  return jobs.map((job) => ({
    ...job,
    async openSource(context) {
      if (jobs.length === 1) return Object.assign(await job.openSource(context), { start: () => make(context) });
      made ??= make(context);
      await made;
      return job.openSource(context);
    },
  }));
}

/**
 * The flags for importing a rejects file. It has another path than its source, so the values that came from that path
 * are given by --set. A folder of rejects keeps the partitions' folders, so those need no --set.
 */
function retryFlags(file: SourceFile, flags: ImportFlags, keepsFolders: boolean): ImportFlags {
  const { 'file-column': column, 'fire-triggers': _, ...rest } = flags;
  const renames = flag.pairs('map', flags.map) ?? {};
  const partitions = keepsFolders ? [] : [...partitionsIn(file)];
  const set = [
    ...(flags.set ?? []),
    ...(column === undefined ? [] : [`${column}=${file.label}`]),
    ...partitions.flatMap(([key, value]) =>
      value === null || renames[key] === '' ? [] : `${renames[key] ?? key}=${value}`,
    ),
  ];
  return { ...rest, set };
}

async function importWithLedgerCommand(
  all: readonly SourceFile[],
  setup: LedgerSetup,
  flags: ImportFlags,
  options: ImportFileOptions,
  signal: AbortSignal,
): Promise<number> {
  const other = (['changes', 'truncate', 'replace', 'delete-missing', 'rebuild-indexes'] as const).find(
    (name) => flags[name],
  );
  if (other) throw new flag.UsageError(`--${other} needs one whole run, so it does not go with --ledger`);
  const { ledgerFiles, loadWithLedger } = await import('./import-ledger.js');
  const files = await ledgerFiles(all, setup, !!flags['dry-run']);
  const bar = new ProgressBar();
  const own = {
    ...options,
    fileColumn: flags['file-column'],
    ledger: flags.ledger,
    commitEvery: flag.count('commit-every', flags['commit-every']),
    onProgress: bar.update,
  };
  const result = await withDatabase(flags, signal, (db) => loadWithLedger(db, files, own)).finally(() => bar.clear());
  const { table } = all[0] as SourceFile;
  sayResult(result, table, flags, bar.seconds, setup.several ? `${plural(result.files.loaded, 'file')}: ` : '');
  if (result.files.skipped > 0) say(`Skipped ${plural(result.files.skipped, 'file')} that the ledger has.`);
  for (const file of files) {
    await file.rejects.finish();
    sayRetry({ rejected: file.rejects.count }, flags, file.rejects.path, (bad) =>
      retryCommand(bad, table, retryFlags(file, flags, setup.several), file.dialect ?? {}),
    );
  }
  return finishCommand([result], flags, result);
}

export async function importCommand(args: string[], signal: AbortSignal): Promise<number> {
  const { flags, positionals } = flag.parseFlags(args, FLAGS, ['FILE…']);
  const dialect = flag.readingDialect(flags, flag.choice('format', flags.format, flag.FORMATS), flags['no-header']);
  const options = importOptions(flags, signal);
  const headers = httpHeaders(flags['http-header']);
  if (dialect.format === 'binary' && flags.rejects)
    throw new flag.UsageError('--rejects needs a text, CSV or NDJSON file');
  const open = (path: string, label: string) => openInput(path, signal, label, headers);
  const exported = await exportedSchema(positionals, flags, options);
  const { all, several } =
    exported ??
    (await listSourceFiles(positionals, {
      schema: flags.schema,
      rejects: flags.rejects,
      signal,
      open,
    }));
  const badPaths = several && flags.rejects !== undefined ? rejectsPaths(flags.rejects, all) : [flags.rejects];
  if (flags.ledger !== undefined)
    return importWithLedgerCommand(all, { badPaths, several, open }, flags, { ...options, dialect }, signal);
  if (flags['commit-every'] !== undefined) throw new flag.UsageError('--commit-every goes with --ledger');
  const bar = new ProgressBar();
  const files: GroupFile[] = [];
  const changes = flags.changes === undefined ? undefined : await ChangesFile.open(flags.changes);
  try {
    for (const [at, file] of all.entries()) {
      const openFile = async () => file.input ?? open(file.path, file.label);
      const input = await openFile();
      const badPath = badPaths[at];
      await refuseToOverwrite(flags.changes, input);
      const rejects = await RejectsFile.open(badPath, signal, input, several ? `${file.label}: ` : '');
      files.push({ ...file, open: openFile, size: input.totalBytes, rejects });
    }
    const groups = groupsOf(files, flags);
    const jobs: ImportJob[] = [];
    for (const group of groups) {
      const { table } = group[0] as GroupFile;
      const own: ImportFileOptions = {
        ...options,
        dialect,
        fileColumn: flags['file-column'],
        onProgress: bar.update,
        onChange: changes && ((change: Change) => changes.add(several ? { table, ...change } : change)),
      };
      jobs.push(await groupJob(group, own, several));
    }
    const ready = flags.schema !== undefined && flags.create ? makingSchema(flags.schema, jobs) : jobs;
    const results = await withDatabase(flags, signal, (db) => runImports(db, ready, options, exported?.procedure));
    for (const [at, group] of groups.entries()) {
      const result = results[at] as ImportResult;
      const { table, rejects } = group[0] as GroupFile;
      for (const file of group) await file.rejects.finish();
      sayResult(result, table, flags, bar.seconds, group.length > 1 ? `${group.length} files: ` : rejects.place);
      for (const file of group)
        sayRetry({ rejected: file.rejects.count }, flags, file.rejects.path, (bad) =>
          retryCommand(bad, table, retryFlags(file, flags, several), file.dialect ?? {}),
        );
    }
    await changes?.finish();
    const named = () => groups.flatMap((group, at) => resultsByFile(group, results[at] as ImportResult));
    return finishCommand(results, flags, several && flags.json ? named() : results[0]);
  } finally {
    bar.clear();
    for (const { rejects } of files) await rejects.discard();
    await changes?.discard();
  }
}
