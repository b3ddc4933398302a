import { describeColumns } from '../../codec/parse.js';
import { type Connection, leasesOf } from '../../drivers/connection.js';
import { type Arrival, checkRowOptions, RowMaker, type RowOf, type RowOptions } from '../../formats/rows/row-maker.js';
import { ProducedRows, type Rows, type RowsEvent } from '../../formats/rows/rows.js';
import type { ColumnType } from '../../schema/types.js';
import { checkTransferOptions, progressReporter, type TransferOptions } from '../options.js';
import { checkExportSource, type ExportSource } from './selection.js';
import { type ExportSession, runExport, storedType } from './session.js';

export interface ExportRowsOptions extends TransferOptions, RowOptions {}

/** Of text that the server printed, only what becomes something other than a string is parsed. */
function printedByServer(type: ColumnType): Arrival {
  const parsed = /^(bool|int\d|oid|float\d|bytea|vector|halfvec)$/.test(type.kind);
  return { holdsText: true, type: { kind: parsed ? type.kind : 'text', modifier: -1, array: type.array } };
}

/** Reads a table or a query as JavaScript values. It takes the connection when it is first read. */
export function exportRows<const O extends ExportRowsOptions = Record<never, never>>(
  db: Connection,
  from: ExportSource,
  options: O = {} as O,
): Rows<RowOf<O>> {
  leasesOf(db);
  checkExportSource(from, options);
  checkTransferOptions(options);
  checkRowOptions(options);

  async function* produce(session: ExportSession): AsyncGenerator<RowsEvent<RowOf<O>>, void> {
    const route = session.chooseRoute();
    const maker = new RowMaker(session.owner, {
      columns: session.columns.map((column, index) => ({
        ...column,
        arrival: route.asText[index]
          ? printedByServer(column.type)
          : { type: storedType(column.type), holdsText: false },
      })),
      binary: route.wire === 'binary',
      server: session.server,
      rowMode: options.rowMode,
      decode: options.decode,
    });
    yield { columns: describeColumns(session.columns) };

    const report = progressReporter(options, session.lease);
    let rows = 0;
    for await (const batch of session.batches(route)) {
      yield* maker.rows(batch) as Generator<RowOf<O>[]>;
      rows += batch.rows;
      report(session.received, rows);
    }
    report(session.received, rows);
  }
  return new ProducedRows((...control) => runExport(db, from, options, control, produce), options.signal);
}
