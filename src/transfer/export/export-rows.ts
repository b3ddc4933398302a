import type { NoInference } from '../../base/objects.js';
import { checkOptionNames } from '../../base/option-names.js';
import { describeColumns } from '../../codec/parse.js';
import { type Connection, leasesOf } from '../../drivers/connection.js';
import {
  type Arrival,
  checkRowOptions,
  type OptionsGiving,
  RowMaker,
  type RowOf,
  type RowOptions,
} from '../../formats/rows/row-maker.js';
import { ProducedRows, type Rows, type RowsEvent } from '../../formats/rows/rows.js';
import type { ColumnType } from '../../schema/types.js';
import { checkTransferOptions, progressReporter, TRANSFER_OPTIONS, type TransferOptions } from '../options.js';
import type { ColumnPlan } from '../plan/plan.js';
import { checkExportSource, type ExportSource } from './selection.js';
import { type ExportSession, runExport } from './session.js';

export interface ExportRowsOptions extends TransferOptions, RowOptions {}

/** Of text that the server printed, only what becomes something other than a string is parsed. */
export function printedByServer(type: ColumnType): Arrival {
  const parsed = /^(bool|int\d|oid|float\d|bytea|vector|halfvec)$/.test(type.kind);
  return { holdsText: true, type: { kind: parsed ? type.kind : 'text', modifier: -1, array: type.array } };
}

/** The options may be left out only where none would do. */
type Given<Options> = Record<never, never> extends Options ? [options?: Options] : [options: Options];

/** Reads a table or a query as rows of type `T`. Nothing checks them against it. */
export function exportRows<T = never>(
  db: Connection,
  from: ExportSource,
  ...options: Given<ExportRowsOptions & OptionsGiving<NoInference<T>>>
): Rows<T>;
/** Reads a table or a query as JavaScript values. It takes the connection when it is first read. */
export function exportRows<const O extends ExportRowsOptions = Record<never, never>>(
  db: Connection,
  from: ExportSource,
  options?: O,
): Rows<RowOf<O>>;
export function exportRows(db: Connection, from: ExportSource, options: ExportRowsOptions = {}): Rows<unknown> {
  leasesOf(db);
  checkExportSource(from, options);
  checkTransferOptions(options);
  checkOptionNames(options, TRANSFER_OPTIONS);
  checkRowOptions(options);

  async function* produce(session: ExportSession): AsyncGenerator<RowsEvent<unknown>, void> {
    const plan = session.plan();
    const maker = new RowMaker(session.owner, {
      columns: session.columns.map((column, index) => {
        const { holds } = plan.columns[index] as ColumnPlan;
        return {
          ...column,
          arrival: holds === 'text' ? printedByServer(column.type) : { type: holds, holdsText: false },
        };
      }),
      binary: plan.fetch === 'binary',
      server: session.server,
      rowMode: options.rowMode,
      camelCase: options.camelCase,
      decode: options.decode,
    });
    yield { columns: describeColumns(session.columns) };

    const report = progressReporter(options, session.lease);
    let rows = 0;
    const { fetch, next } = await session.fetchRows(plan);
    for (let batch = await next(); batch; batch = await next()) {
      yield* maker.rows(batch);
      rows += batch.rows;
      report(fetch.received, rows);
    }
    report(fetch.received, rows);
  }
  return new ProducedRows((...control) => runExport(db, from, options, control, produce), options.signal);
}
