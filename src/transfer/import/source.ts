// What an import needs of its source, be that a file, JavaScript rows or another server.

import { ignore } from '../../base/async.js';
import { invalidOption } from '../../base/error.js';
import { rowLimit } from '../../formats/copy/dialect.js';
import { followsCopyRules } from '../../formats/file-dialect.js';
import { isNested, type Loading, mappedNamesFor, nestingFor, type OpenFile } from '../../formats/format.js';
import { RowsReader } from '../../formats/rows/reader.js';
import type { RowSource } from '../../formats/rows/row-packer.js';
import { RowGatherer } from '../../formats/rows/row-source.js';
import type { TableReader } from '../../formats/table.js';
import { Budget } from '../../input/budget.js';
import type { Input } from '../../input/input.js';
import { Meter } from '../../input/meter.js';
import type { BinarySource } from '../../input/source.js';
import { SourceReader } from '../../input/source.js';
import type { MappedNames } from '../../schema/mapped-names.js';
import type { Matcher } from '../../schema/matcher.js';
import type { SharedNesting } from '../../schema/nesting.js';
import { isUtc } from '../catalog/session-settings.js';
import { findColumn } from '../catalog/table.js';
import { runCallback } from '../options.js';
import { readingDiffersBy } from '../plan/settings.js';
import { restrictionsOf, visibleColumns } from '../restrictions.js';
import type { Transaction } from '../transaction.js';
import type { ImportContext, LoadContext } from './context.js';
import type { NewColumn } from './create/sql.js';
import { checkKeys } from './missing-keys.js';
import type { ImportFileOptions } from './options.js';
import { ormOf } from './orm.js';

export interface ImportSource {
  readonly meter: Meter;
  /** Where the source knows it. */
  readonly size?: number | undefined;
  /** Whether a row's line is its number, so that results can be listed by it. */
  readonly numbersRows?: boolean;
  /** Runs first in the import's transaction, before the table is locked, emptied or created. */
  start?(transaction: Transaction): Promise<void>;
  /**
   * For a source that knows its own types: the columns of a new table, or those that `existing` lacks. Otherwise the
   * types are inferred from the rows.
   */
  newColumns?(existing?: readonly string[]): Promise<NewColumn[]>;
  /** `table` is missing while that is still to be made. A source that changes one of the session's settings changes it there too. */
  open(matcher: Matcher, table: LoadContext | undefined): Promise<TableReader>;
  /** After `open`: what a file of rejected records must begin with. */
  readonly header?: string | undefined;
  /** After `open`: whether NULL is how it gives an empty cell. */
  readonly nullIsEmpty?: boolean;
  /** After `open`: whether `zone` and `firstYear` apply. Otherwise a time is read exactly as the server reads it. */
  readonly appliesTimeRules?: boolean;
  /** After the last row. */
  finish?(): Promise<void>;
  close(): void;
}

/** The options under which no step reads a cell on its way to COPY. */
const PASS_THROUGH_OPTIONS = [
  'columns',
  'create',
  'dialect',
  'dryRun',
  'flatten',
  'maxRejects',
  'maxRowBytes',
  'names',
  'onDialect',
  'onHeader',
  'onProgress',
  'onReject',
  'parallel',
  'rebuildIndexes',
  'settings',
  'signal',
  'syncSequences',
  'totalBytes',
  'truncate',
  'zone',
];

const TEXT_OPTIONS = [
  'transform',
  'filter',
  'lookup',
  'validate',
  'deleteMissing',
  'emptyAsDefault',
  'addColumns',
] as const;

const isInUse = (option: unknown) => (typeof option === 'object' ? Object.keys(option ?? {}).length > 0 : !!option);

function takesBinary(options: ImportFileOptions, table: LoadContext | undefined): boolean {
  const passesThrough = ([name, value]: [string, unknown]) =>
    PASS_THROUGH_OPTIONS.includes(name) || !value || ['auto', 'binary', 'stop'].includes(value as string);
  const { values, formulasEscaped } = options.dialect ?? {};
  return !table?.table.rowSecurity && !values && !formulasEscaped && Object.entries(options).every(passesThrough);
}

/** A table that is still to be made gets the file's own types. */
function loadingOf(target: LoadContext | undefined): Loading {
  const columns = new Map(target?.table.columns.map((column) => [column.name, column]));
  return {
    utc: !!target && isUtc(target.settings),
    serverChecks: (name) => !!columns.get(name)?.serverChecks,
    coreReads(name) {
      const column = columns.get(name);
      return !!target && !!column && !readingDiffersBy(column.type, target.settings);
    },
  };
}

/** What a file shares with the others of one import. */
interface OneOfSeveral {
  meter?: Meter;
  needsText?: boolean;
  shared?: SharedNesting;
  mappedNames?: MappedNames | undefined;
}

export function fileSource(
  context: ImportContext,
  source: BinarySource | SourceReader,
  options: ImportFileOptions,
  { meter = new Meter(), needsText = false, shared, mappedNames }: OneOfSeveral = {},
): ImportSource {
  const { owner, warnings, lease } = context;
  const chunks = source instanceof SourceReader ? source : new SourceReader(source, lease.signal);
  const given = options.dialect ?? {};
  // The readers load while the table is being described. A failure shows where they are awaited.
  const readers = import('../../formats/open.js');
  readers.catch(ignore);
  let input: Input | undefined;
  let file: OpenFile | undefined;
  return {
    meter,
    size: chunks.size,
    async open(matcher, table) {
      if (given.format === 'binary' && !table) throw invalidOption('create cannot find the types of a binary file');
      if (options.zone && options.zone !== 'as-written' && followsCopyRules(given))
        throw invalidOption("zone does not go with COPY's rules, under which the server reads each time");
      const reading = TEXT_OPTIONS.find((name) => isInUse(options[name]));
      if (given.format === 'binary' && reading)
        throw invalidOption(`${reading} takes text, and a binary file has none`);
      if (table)
        for (const name of Object.keys(given.values ?? {})) findColumn(visibleColumns(table.table, options), name);
      const budget = restrictionsOf(options)?.budget ?? new Budget(lease.signal);
      const { decompressInput, openTable } = await readers;
      input = await decompressInput(meter.around(chunks), { ranges: chunks.ranges, budget, metered: true });
      if (!shared) mappedNames = await mappedNamesFor(options);
      file = await openTable(input, {
        owner,
        given,
        matcher: mappedNames?.watching(matcher, isNested(options)) ?? matcher,
        nested: { flatten: options.flatten, columns: options.columns, shared, mappedNames },
        maxRowBytes: rowLimit(options.maxRowBytes),
        warnings,
        takesBinary: !needsText && takesBinary(options, table),
        loading: loadingOf(table),
        stopsAtJoinedRows:
          !!options.deleteMissing && !(restrictionsOf(options)?.trustsQuotes ?? given.quote !== undefined),
      });
      return file;
    },
    get header() {
      return file?.header;
    },
    get appliesTimeRules() {
      return !followsCopyRules(file?.dialect ?? given);
    },
    get nullIsEmpty() {
      return !/json|text/.test(file?.dialect.format ?? '') && !given.null;
    },
    async finish() {
      // An end marker may come before the end of the source, which the result describes whole.
      while (await input?.read());
      file?.finish();
      if (!shared) mappedNames?.warn(warnings);
      await runCallback('onDialect', lease, () => options.onDialect?.(file?.retryDialect ?? {}));
    },
    close() {
      input?.close();
      chunks.close();
    },
  };
}

export function rowsSource({ owner, options, lease, warnings }: ImportContext, rows: RowSource): ImportSource {
  const gatherer = new RowGatherer(rows, lease.signal);
  const meter = new Meter();
  const setup = {
    owner,
    meter,
    times: { zone: options.zone },
    maxRowBytes: rowLimit(options.maxRowBytes),
    stopsAtBadRow: options.onError !== 'reject',
    undefinedIsMissing: options.emptyAsDefault,
    convert: ormOf(options)?.convert,
  };
  let mappedNames: MappedNames | undefined;
  return {
    meter,
    numbersRows: true,
    appliesTimeRules: !ormOf(options),
    async open(matcher, table) {
      mappedNames = await mappedNamesFor(options);
      const { flatten, columns } = options;
      const nesting = await nestingFor({ nested: { flatten, columns, mappedNames }, matcher });
      const flattener = nesting && new (await import('../../formats/rows/flattener.js')).Flattener(nesting, matcher);
      return new RowsReader(gatherer, {
        ...setup,
        matcher: mappedNames?.watching(matcher, !!nesting) ?? matcher,
        flattener,
        checkKeys: table && ((names) => checkKeys(table, names)),
      });
    },
    finish: async () => mappedNames?.warn(warnings),
    close: () => gatherer.close(),
  };
}
