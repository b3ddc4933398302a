import { isBytes } from '../../base/bytes.js';
import { checkRecord, invalidOption, quoted } from '../../base/error.js';
import { withoutUndefined } from '../../base/objects.js';
import { errorIn } from '../../base/problem.js';
import type { Connection } from '../../drivers/connection.js';
import type { RowSource } from '../../formats/rows/row-packer.js';
import {
  type BinarySource,
  CallerIterator,
  ignoreEarlyErrors,
  isIterable,
  RANGES,
  refuseString,
} from '../../input/source.js';
import { fileJob, rowsJob } from './import.js';
import type { ImportFileOptions, ImportOptions, ImportResult } from './options.js';
import { type CallersJob, runImports } from './run.js';

/** These options belong to the transaction, which the tables share. */
const SHARED_OPTIONS = ['settings', 'signal', 'dryRun'] as const;

type Plain = BinarySource | RowSource;

/** A file or rows, alone or with options that override the shared ones. */
export type TableSource = Plain | ({ source: Plain } & Omit<ImportFileOptions, (typeof SHARED_OPTIONS)[number]>);

/** A job for a stream of either bytes or rows, which only its first item reveals. An empty stream is treated as rows. */
function eitherJob(
  table: string,
  source: AsyncIterable<unknown> | Iterable<unknown> | ReadableStream,
  options: ImportFileOptions,
): CallersJob {
  let items: CallerIterator<unknown> | undefined;
  let job: CallersJob | undefined;
  return {
    table,
    options,
    async openSource(context) {
      const rest = new CallerIterator<unknown>(source, context.lease.signal);
      items = rest;
      const first = await rest.peek();
      const all = rest.remaining();
      job = isBytes(first) ? fileJob(table, all as BinarySource, options) : rowsJob(table, all as RowSource, options);
      return job.openSource(context);
    },
    closeIfUnread: () => (items ? items.close() : fileJob(table, source as BinarySource, options).closeIfUnread()),
  };
}

/** Adds the table's name to an import's callbacks and errors. */
export function asOneOfSeveral<Options extends ImportOptions>(table: string, given: Options) {
  const { onReject, onSkip, onChange, onProgress } = given;
  const listeners: ImportOptions = {
    onReject: onReject && ((reject) => onReject({ table, ...reject })),
    onSkip: onSkip && ((skip) => onSkip({ table, ...skip })),
    onChange: onChange && ((change) => onChange({ table, ...change })),
    onProgress: onProgress && ((progress) => onProgress({ table, ...progress })),
  };
  return {
    options: { ...given, ...listeners },
    explain: (error: unknown) => errorIn(`the table ${quoted(table)}`, error, table),
  };
}

function jobFor(table: string, given: TableSource, shared: ImportFileOptions): CallersJob {
  const { source, ...own } =
    !isIterable(given) && typeof given === 'object' && given && 'source' in given ? given : { source: given as Plain };
  refuseString(source, 'importTables');
  ignoreEarlyErrors(source);
  const misplaced = SHARED_OPTIONS.find((name) => name in withoutUndefined(own));
  if (misplaced) throw invalidOption(`${misplaced} is for all the tables, so it belongs in the third argument`);
  const { options, explain } = asOneOfSeveral<ImportFileOptions>(table, { ...shared, ...withoutUndefined(own) });
  const job =
    Array.isArray(source) && !isBytes(source[0])
      ? rowsJob(table, source, options)
      : isIterable(source) && !isBytes(source) && !(RANGES in source)
        ? eitherJob(table, source, options)
        : fileJob(table, source as BinarySource, options);
  return { ...job, explain };
}

/** Loads several tables in one transaction, parents first: all of their rows, or none. */
export async function importTables<Name extends string>(
  db: Connection,
  sources: Readonly<Record<Name, TableSource>>,
  options: ImportFileOptions = {},
): Promise<Record<Name, ImportResult>> {
  checkRecord('sources', sources ?? null);
  const jobs: CallersJob[] = [];
  try {
    for (const [table, source] of Object.entries<TableSource>(sources)) jobs.push(jobFor(table, source, options));
    const results = await runImports(db, jobs, options);
    return Object.fromEntries(jobs.map(({ table }, at) => [table, results[at]]));
  } finally {
    for (const job of jobs) job.closeIfUnread();
  }
}
