import { deferred, onAbort } from '../../base/async.js';
import { checkRecord, checkSwitches, invalidOption } from '../../base/error.js';
import { withoutUndefined } from '../../base/objects.js';
import { checkOptionNames } from '../../base/option-names.js';
import { type ByteStream, byteStream } from '../../base/stream.js';
import type { Warning } from '../../base/warnings.js';
import type { Bytes } from '../../core/slice.js';
import { ownedBytes } from '../../core/slice.js';
import { type Connection, leasesOf } from '../../drivers/connection.js';
import { chosenColumns, type Dialect, type FullDialect, resolveDialect } from '../../formats/copy/dialect.js';
import { nonEmpty, Output, type OutputSetup } from '../../formats/copy/output.js';
import { isOtherFormat } from '../../formats/file-dialect.js';
import {
  finishFile,
  firstDialect,
  isColumnarFormat,
  needsFinishing,
  OUTPUT_OPTIONS,
  type OutputDialect,
} from '../../formats/out.js';
import { arrivingColumns, type WrittenColumn } from '../../formats/written-columns.js';
import { Meter } from '../../input/meter.js';
import { isTextKind } from '../../schema/types.js';
import { checkTransferOptions, progressReporter, TRANSFER_OPTIONS, type TransferOptions } from '../options.js';
import { type Plan, storedType } from '../plan/plan.js';
import { identifiers, literal } from '../sql.js';
import type { FetchStream } from './fetch.js';
import { checkExportSource, type ExportSource, type SelectedColumn } from './selection.js';
import { type ExportSession, runExport } from './session.js';

export interface ExportFileOptions extends TransferOptions, OutputDialect {
  /** Begin with a byte order mark, by which Excel knows UTF-8. */
  bom?: boolean | undefined;
  /** Put an apostrophe before a text cell that a spreadsheet would run as a formula. */
  escapeFormulas?: boolean | undefined;
}

/** The dialect's fields may also stand under `dialect`, as an import has them. */
export type NestedExportOptions = Partial<ExportFileOptions> & {
  dialect: Pick<ExportFileOptions, keyof OutputDialect>;
};

export interface ExportResult {
  rowCount: number;
  bytes: number;
  crc32c: number;
  /** What the format could not keep, and with `parallel`, why fewer connections were used. */
  warnings?: Warning[];
}

export type FileExport = ByteStream & {
  /** Settles when the stream has been read to its end, or has failed. */
  result: Promise<ExportResult>;
};

const isUtf8 = ({ encoding = 'utf8' }: Pick<Dialect, 'encoding'>) => /^(utf-?8|unicode)$/i.test(encoding);

function copyOptions(dialect: FullDialect, names: readonly string[]): string {
  if (dialect.format === 'binary') return 'FORMAT binary';
  const forced = chosenColumns(dialect, 'forceQuote', names, names.length);
  const options = [
    `FORMAT ${dialect.format}`,
    `DELIMITER ${literal(dialect.delimiter)}`,
    `NULL ${literal(dialect.null)}`,
  ];
  if (dialect.format === 'csv') options.push(`QUOTE ${literal(dialect.quote)}`, `ESCAPE ${literal(dialect.escape)}`);
  if (forced.includes(true)) {
    options.push(
      `FORCE_QUOTE ${forced.includes(false) ? `(${identifiers(names.filter((_, index) => forced[index]))})` : '*'}`,
    );
  }
  if (!isUtf8(dialect)) options.push(`ENCODING ${literal(dialect.encoding ?? '')}`);
  return options.join(', ');
}

/** Numbers, dates and money may begin with a minus, and can hold nothing that runs. */
const mayHoldFormula = ({ type, category }: SelectedColumn) =>
  !type.array && (isTextKind(type) || type.kind.startsWith('json')) && category !== 'N' && category !== 'D';

/**
 * An export's output. Each chunk is valid until the next is read, and the first comes only once the server has
 * answered.
 */
interface ExportOutput {
  fetch: FetchStream;
  chunks: AsyncGenerator<Bytes, void>;
  /** For the writer of another format. */
  columns?: WrittenColumn[];
}

/** Rows that the core writes. */
async function writtenByCore(
  session: ExportSession,
  plan: Plan,
  setup: Omit<OutputSetup, 'named' | 'server'>,
): Promise<ExportOutput> {
  const output = new Output(session.owner, { ...setup, named: true, server: session.server });
  const { fetch, schema, next: nextBatch } = await session.fetchRows(plan);
  async function* chunks(): AsyncGenerator<Bytes, void> {
    let batch = await nextBatch();
    yield* nonEmpty(output.opening());
    for (; batch; batch = await nextBatch()) yield* output.write(batch, schema);
    yield* nonEmpty(output.closing());
  }
  return { fetch, chunks: chunks() };
}

/** The server's own bytes. */
function passedThrough(fetch: FetchStream): ExportOutput {
  async function* chunks(): AsyncGenerator<Bytes, void> {
    for (let chunk = await fetch.read(); chunk; chunk = await fetch.read()) yield chunk;
  }
  return { fetch, chunks: chunks() };
}

/** Binary COPY, for the writer of another format. */
async function typedOutput(
  session: ExportSession,
  options: ExportFileOptions,
  dialect: FullDialect,
): Promise<ExportOutput> {
  const takes = isColumnarFormat(options.format) ? 'values' : options.format === 'xlsx' ? 'zoned' : 'printing';
  const plan = session.plan(options.wire, takes);
  const columns = session.columns.map(({ name, type }, at): WrittenColumn => {
    // The core may be unsure of text, and need not read what a writer would only print again.
    const isPrintedAgain = takes === 'printing' || type.kind === 'interval' || type.kind.startsWith('json');
    const staysText = plan.fetch === 'text' && isPrintedAgain;
    return { name, type, printed: staysText || !!plan.columns[at]?.why };
  });
  if (plan.fetch === 'binary' && !columns.some(({ type, printed }) => printed && type.array)) {
    const printed = columns.map((column) => column.printed);
    return { ...passedThrough(await session.fetch('FORMAT binary', false, printed)), columns };
  }
  const stored = arrivingColumns(columns).map(({ name, type }) => ({ name, type: { ...type, ...storedType(type) } }));
  return { ...(await writtenByCore(session, plan, { dialect, columns: stored })), columns };
}

/** Adds a byte order mark, but only after the server has answered, so that a failed export gives no bytes. */
async function* withBom(chunks: ExportOutput['chunks']): ExportOutput['chunks'] {
  const first = await chunks.next();
  yield Uint8Array.of(0xef, 0xbb, 0xbf);
  if (!first.done) yield first.value;
  yield* chunks;
}

function checkFileOptions(options: ExportFileOptions, dialect: FullDialect): void {
  checkSwitches(options, ['bom', 'escapeFormulas']);
  for (const option of ['bom', 'escapeFormulas'] as const) {
    // A workbook's text is never a formula.
    if (option === 'escapeFormulas' && options.format === 'xlsx') continue;
    if (options[option] && (dialect.format === 'binary' || isOtherFormat(options.format) || !isUtf8(dialect)))
      throw invalidOption(`${option} is only for text or CSV in UTF-8`);
  }
  if (isUtf8(dialect)) return;
  if (options.wire === 'binary' || dialect.format === 'binary')
    throw invalidOption('binary COPY cannot change the encoding');
}

const EXPORT_OPTIONS = [...TRANSFER_OPTIONS, ...OUTPUT_OPTIONS, 'bom', 'escapeFormulas', 'dialect'];

/** A field that stands beside `dialect` wins over the one in it. */
function flattened(options: ExportFileOptions | NestedExportOptions): ExportFileOptions {
  const { dialect } = (options ?? {}) as Partial<NestedExportOptions>;
  checkRecord('dialect', dialect);
  checkOptionNames(options, EXPORT_OPTIONS);
  checkOptionNames(dialect, OUTPUT_OPTIONS, 'dialect');
  return (dialect ? { ...options, ...dialect, ...withoutUndefined(options) } : options) as ExportFileOptions;
}

/** Writes a table or a query as a file. It takes the connection when it is first read. */
export function exportFile(
  db: Connection,
  from: ExportSource,
  given: ExportFileOptions | NestedExportOptions,
): FileExport {
  leasesOf(db);
  const options = flattened(given);
  checkExportSource(from, options ?? {});
  const dialect = resolveDialect(firstDialect(options), 'write');
  checkTransferOptions(options);
  checkFileOptions(options, dialect);
  const escapeFormulas = !!options.escapeFormulas && options.format !== 'xlsx';
  const totals: ExportResult = { rowCount: 0, bytes: 0, crc32c: 0 };

  async function copyOutput(session: ExportSession): Promise<ExportOutput> {
    const plan = session.plan(dialect.format === 'binary' || !isUtf8(dialect) ? 'text' : undefined);
    // A parameter becomes a cast, after which the server would name its column.
    const ownHeader = dialect.header && isUtf8(dialect) && 'params' in from && !!from.params?.length;
    const isForSpreadsheet = dialect.format === 'csv' && !!dialect.header && (!!options.bom || escapeFormulas);
    const quoteFirstName = isForSpreadsheet && !!session.columns[0]?.name.startsWith('ID');
    if (plan.fetch === 'text' && !escapeFormulas && !ownHeader && !quoteFirstName) {
      const names = session.columns.map(({ name }) => name);
      return passedThrough(await session.fetch(copyOptions(dialect, names), !!dialect.header));
    }
    const columns = session.columns.map((column) => ({
      ...column,
      escapeFormula: escapeFormulas && mayHoldFormula(column),
    }));
    return writtenByCore(session, plan, { dialect, columns, escapeFormulas, quoteFirstName });
  }

  async function* produce(session: ExportSession): AsyncGenerator<Uint8Array, void> {
    const { warnings } = session;
    const zone = options.format === 'xlsx' ? await session.zone() : undefined;
    const output = isOtherFormat(options.format) ? typedOutput(session, options, dialect) : copyOutput(session);
    const { fetch, chunks, columns = session.columns.map((column) => ({ ...column, printed: true })) } = await output;
    const meter = new Meter();
    const report = progressReporter(options, session.lease);
    const first = options.bom ? withBom(chunks) : chunks;
    for await (const chunk of needsFinishing(options)
      ? finishFile(options, columns, first, { warnings, zone })
      : first) {
      yield ownedBytes(meter.count(chunk));
      report(meter.bytes, fetch.rows);
    }
    Object.assign(totals, { rowCount: fetch.rows, bytes: meter.bytes, crc32c: meter.crc32c });
    if (options.parallel || warnings.list().length > 0) totals.warnings = warnings.list();
    report(meter.bytes, fetch.rows);
  }

  const result = deferred<ExportResult>();
  // Until the first read, the stream itself does not listen.
  const stopListening = onAbort(options.signal, result.reject);
  result.promise.catch(stopListening);
  const stream = byteStream(
    async function* (signal, stop) {
      stopListening();
      try {
        yield* runExport(db, from, options, [signal, stop], produce);
        result.resolve(totals);
      } catch (error) {
        result.reject(error);
        throw error;
      } finally {
        // An abort, or the loss of the connection, ends this while nobody is reading.
        if (signal.aborted) result.reject(signal.reason);
      }
    },
    options.signal,
    result.reject,
  );
  return Object.assign(stream, { result: result.promise });
}
