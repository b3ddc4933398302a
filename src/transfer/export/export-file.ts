import { deferred, onAbort } from '../../base/async.js';
import { checkSwitches, invalidOption } from '../../base/error.js';
import { type ByteStream, byteStream, oneAhead } from '../../base/stream.js';
import { FREE_TEXT } from '../../core/kinds.js';
import { checksum } from '../../core/stateless.js';
import { type Connection, leasesOf } from '../../drivers/connection.js';
import { chosenColumns, type Dialect, type FullDialect, resolveDialect } from '../../formats/copy/dialect.js';
import { nonEmpty, Output } from '../../formats/copy/output.js';
import { isTextKind } from '../../schema/types.js';
import { checkTransferOptions, progressReporter, type TransferOptions } from '../options.js';
import { identifiers, literal } from '../sql.js';
import { checkExportSource, type ExportSource, type SelectedColumn } from './selection.js';
import { type ExportSession, type Route, runExport, storedType } from './session.js';

export interface ExportFileOptions extends TransferOptions, Dialect {
  /** Begin with a byte order mark, by which Excel knows UTF-8. */
  bom?: boolean | undefined;
  /** Put an apostrophe before a text cell that a spreadsheet would run as a formula. */
  escapeFormulas?: boolean | undefined;
}

export interface ExportResult {
  rowCount: number;
  bytes: number;
  crc32c: number;
}

export type FileExport = ByteStream & {
  /** Settles when the stream has been read to its end, or has failed. */
  result: Promise<ExportResult>;
};

const isUtf8 = ({ encoding = 'utf8' }: Dialect) => /^(utf-?8|unicode)$/i.test(encoding);

function copyOptions(dialect: FullDialect, names: readonly string[]): string {
  if (dialect.format === 'binary') return 'FORMAT binary';
  const forced = chosenColumns(dialect, 'forceQuote', names, names.length);
  const options = [
    `FORMAT ${dialect.format}`,
    `DELIMITER ${literal(dialect.delimiter)}`,
    `NULL ${literal(dialect.null)}`,
  ];
  if (dialect.header) options.push('HEADER');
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

async function* printHere(session: ExportSession, route: Route, dialect: FullDialect, escapeFormulas: boolean) {
  const columns = session.columns.map((column, index) => ({
    ...column,
    plan: {
      type: route.asText[index] ? FREE_TEXT : storedType(column.type),
      holdsText: route.asText[index],
      escapeFormula: escapeFormulas && mayHoldFormula(column),
    },
  }));
  const { owner, server } = session;
  const output = new Output(owner, {
    dialect,
    columns,
    named: true,
    binary: route.wire === 'binary',
    server,
    escapeFormulas,
  });
  let opening: Uint8Array | undefined = output.opening();
  for await (const batch of session.batches(route)) {
    if (opening) yield* nonEmpty(opening);
    opening = undefined;
    yield* output.write(batch);
  }
  if (opening) yield* nonEmpty(opening);
}

function checkFileOptions(options: ExportFileOptions, dialect: FullDialect): void {
  checkSwitches(options, ['bom', 'escapeFormulas']);
  for (const option of ['bom', 'escapeFormulas'] as const) {
    if (options[option] && (dialect.format === 'binary' || !isUtf8(dialect)))
      throw invalidOption(`${option} is only for text or CSV in UTF-8`);
  }
  if (isUtf8(dialect)) return;
  if (options.wire === 'binary' || dialect.format === 'binary')
    throw invalidOption('binary COPY cannot change the encoding');
}

/** Writes a table or a query as COPY would. It takes the connection when it is first read. */
export function exportFile(db: Connection, from: ExportSource, options: ExportFileOptions): FileExport {
  leasesOf(db);
  checkExportSource(from, options ?? {});
  const dialect = resolveDialect(options, 'write');
  checkTransferOptions(options);
  checkFileOptions(options, dialect);
  const { bom = false, escapeFormulas = false } = options;
  const totals: ExportResult = { rowCount: 0, bytes: 0, crc32c: 0 };

  async function* produce(session: ExportSession): AsyncGenerator<Uint8Array, void> {
    const route = dialect.format === 'binary' || !isUtf8(dialect) ? session.textRoute() : session.chooseRoute();
    const names = session.columns.map(({ name }) => name);
    // A parameter becomes a cast, after which the server would name its column.
    const ownHeader = dialect.header && isUtf8(dialect) && 'params' in from && !!from.params?.length;
    const passes = route.wire === 'text' && !escapeFormulas && !ownHeader;
    const headerRows = passes && dialect.header ? 1 : 0;
    const chunks = passes
      ? session.copy(copyOptions(dialect, names), [], headerRows)
      : oneAhead(printHere(session, route, dialect, escapeFormulas));

    const report = progressReporter(options, session.lease);
    const count = (chunk: Uint8Array) => {
      totals.bytes += chunk.length;
      totals.crc32c = checksum(chunk, totals.crc32c);
      return chunk;
    };
    // Nothing is given before the server has answered, so that a refused export has no first bytes.
    const opening = () => (bom && totals.bytes === 0 ? [count(Uint8Array.of(0xef, 0xbb, 0xbf))] : []);
    for await (const chunk of chunks) {
      yield* opening();
      yield count(chunk);
      report(totals.bytes, session.rows);
    }
    yield* opening();
    totals.rowCount = session.rows;
    report(totals.bytes, totals.rowCount);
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
