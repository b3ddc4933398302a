import { decodeText } from '../base/bytes.js';
import { formatSync } from '../codec/format.js';
import type { Connection } from '../drivers/connection.js';
import { copyTable } from '../transfer/copy/copy-table.js';
import { inSource } from '../transfer/copy/source-side.js';
import type { Change, Reject } from '../transfer/import/options.js';
import { ChangesFile } from './changes.js';
import { withDatabase } from './database.js';
import { openOutput } from './files.js';
import * as flag from './flags.js';
import { finishCommand, importOptions, LOADING_FLAGS, sayResult, sayRetry } from './loading.js';
import { ProgressBar } from './progress-bar.js';
import { RejectsFile, retryCommand } from './rejects.js';

const { TEXT, LIST, SWITCH } = flag;

const SOURCE_FLAGS = {
  ...flag.SELECTING_FLAGS,
  'from-url': TEXT,
  'from-proxy': TEXT,
  'from-setting': LIST,
  'from-columns': LIST,
} as const;

const FLAGS = { ...LOADING_FLAGS, ...SOURCE_FLAGS, schema: TEXT, 'fire-triggers': SWITCH } as const;

/** A file of rejects has the target's names, and is written as COPY writes CSV. */
function retryFlags(flags: flag.Flags<typeof FLAGS>) {
  const kept = Object.entries(flags).filter(
    ([name]) => !(name in SOURCE_FLAGS || name === 'map' || name === 'columns'),
  );
  return { rules: 'copy', header: true, ...Object.fromEntries(kept) };
}

function copyOptions(flags: flag.Flags<typeof FLAGS>, signal: AbortSignal) {
  // An empty variable must not turn into the default database, which is the target.
  if (!flags['from-url']) throw new flag.UsageError('--from-url is missing');
  return { ...importOptions(flags, signal), sourceSettings: flag.pairs('from-setting', flags['from-setting']) };
}

function withBoth<T>(
  flags: flag.Flags<typeof FLAGS>,
  signal: AbortSignal,
  work: (source: Connection, target: Connection) => Promise<T>,
): Promise<T> {
  const withTarget = (source: Connection) => withDatabase(flags, signal, (target) => work(source, target));
  return withDatabase({ url: flags['from-url'], proxy: flags['from-proxy'] }, signal, withTarget, inSource);
}

async function copySchema(schema: string, flags: flag.Flags<typeof FLAGS>, signal: AbortSignal): Promise<number> {
  flag.refuseWith('schema', flags, ['query', 'param', 'where', 'from-columns', 'columns', 'rejects', 'max-rejects']);
  const given = { ...copyOptions(flags, signal), fireTriggers: flags['fire-triggers'] };
  const { copyTables } = await import('../transfer/copy/copy-tables.js');
  const bar = new ProgressBar();
  const changes = flags.changes === undefined ? undefined : await ChangesFile.open(flags.changes);
  try {
    const options = {
      ...given,
      onProgress: bar.update,
      onChange: changes && ((change: Change) => changes.add(change)),
    };
    const results = await withBoth(flags, signal, (source, target) => copyTables(source, { schema }, target, options));
    for (const [table, result] of Object.entries(results))
      sayResult(result, table, flags, bar.seconds, result.warnings.length > 0 ? `${table}: ` : '');
    await changes?.finish();
    const named = Object.entries(results).map(([table, result]) => ({ table, ...result }));
    return finishCommand(named, flags, named);
  } finally {
    bar.clear();
    await changes?.discard();
  }
}

export async function copyCommand(args: string[], signal: AbortSignal): Promise<number> {
  const { flags, positionals } = flag.parseFlags(args, FLAGS, ['[TABLE]', '[TARGET_TABLE]']);
  if (flags.schema !== undefined) {
    if (positionals.length > 0) throw new flag.UsageError('give either tables or --schema');
    return copySchema(flags.schema, flags, signal);
  }
  if (flags['fire-triggers']) throw new flag.UsageError('--fire-triggers goes with --schema');
  if (positionals.length < (flags.query === undefined ? 2 : 1))
    throw new flag.UsageError(`${positionals.length || flags.query ? 'TARGET_TABLE' : 'TABLE'} is missing`);
  const table = positionals.at(-1) as string;
  const from = flag.exportSource(positionals.at(-2), flags, 'from-columns', flags['from-columns']);
  const given = copyOptions(flags, signal);

  const output = flags.rejects === undefined ? undefined : await openOutput(flags.rejects, signal);
  const rejects = new RejectsFile(output);
  const bar = new ProgressBar();
  const csvLine = (json: string) =>
    decodeText(formatSync([JSON.parse(json)], { format: 'csv', maxRowBytes: given.maxRowBytes }));
  const options = {
    ...given,
    onProgress: bar.update,
    onHeader: (names: string) => rejects.begin(csvLine(names)),
    onReject: (reject: Reject) => rejects.add({ ...reject, text: csvLine(reject.text).slice(0, -1) }),
  };
  let changes: ChangesFile | undefined;
  try {
    if (flags.changes !== undefined) changes = await ChangesFile.open(flags.changes);
    const onChange = changes?.add.bind(changes);
    const result = await withBoth(flags, signal, (source, target) =>
      copyTable(source, from, target, table, { ...options, onChange }),
    );
    await rejects.finish();
    sayResult(result, table, flags, bar.seconds);
    sayRetry(result, flags, flags.rejects, (bad) => retryCommand(bad, table, retryFlags(flags), {}));
    await changes?.finish();
    return finishCommand([result], flags, result);
  } finally {
    bar.clear();
    await output?.discard();
    await changes?.discard();
  }
}
