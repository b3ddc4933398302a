// The part that both exports share: the transaction, the plan, and the rows as batches.

import { onAbort } from '../../base/async.js';
import { consumerStopped, type Producer } from '../../base/stream.js';
import { Warnings } from '../../base/warnings.js';
import type { Batch } from '../../core/batch.js';
import { Owner } from '../../core/owner.js';
import type { ServerTraits } from '../../core/plan.js';
import type { Connection } from '../../drivers/connection.js';
import { leasesOf } from '../../drivers/connection.js';
import type { Lease } from '../../drivers/lease.js';
import { rowLimit } from '../../formats/copy/dialect.js';
import { isOtherFormat } from '../../formats/file-dialect.js';
import type { Schema } from '../../formats/table.js';
import type { SessionSettings } from '../catalog/session-settings.js';
import { readSettings, serverTraits } from '../catalog/session-settings.js';
import { zonePeriods } from '../catalog/zone.js';
import type { TransferOptions } from '../options.js';
import type { Plan, PlanInput } from '../plan/plan.js';
import { plan } from '../plan/plan.js';
import { inOrder, Transaction } from '../transaction.js';
import { type FetchStream, inParentheses, nextBatch, serverRecords } from './fetch.js';
import { Fetcher } from './fetcher.js';
import { type ExportSource, type SelectedColumn, type Selection, select } from './selection.js';

/** A fetch, read as batches. */
export interface FetchedRows {
  fetch: FetchStream;
  schema: Schema;
  next(): Promise<Batch | null>;
}

export class ExportSession {
  readonly columns: readonly SelectedColumn[];
  readonly server: ServerTraits;
  readonly #settings: SessionSettings;
  readonly #selection: Selection;
  readonly #options: TransferOptions;
  readonly #fetcher: Fetcher;

  constructor(
    readonly lease: Lease,
    readonly owner: Owner,
    selection: Selection,
    settings: SessionSettings,
    options: TransferOptions,
    fetcher: Fetcher,
    readonly warnings: Warnings,
  ) {
    this.#fetcher = fetcher;
    this.columns = selection.columns;
    this.server = serverTraits(settings);
    this.#selection = selection;
    this.#settings = settings;
    this.#options = options;
  }

  plan(wire = this.#options.wire, takesBinary?: PlanInput['takesBinary']): Plan {
    const source = { settings: this.#settings, canPrint: this.#selection.canCast };
    return plan({ columns: this.columns.map((from) => ({ from })), wire, source, takesBinary });
  }

  /** The periods of the session's zone, if a column needs them. It must come before the COPY. */
  async zone(): Promise<Float64Array | undefined> {
    const isNeeded = !this.server.utc && this.columns.some(({ type }) => type.kind === 'timestamptz' && !type.array);
    return isNeeded ? zonePeriods(this.lease, this.#settings.TimeZone) : undefined;
  }

  /** Starts the COPY. `printed` says which columns the server must turn into text first. */
  fetch(copyOptions: string, header = false, printed: readonly boolean[] = []): Promise<FetchStream> {
    const selection = this.#selection;
    return this.#fetcher.start(this.owner, selection, (range, isFirst) => {
      const direct = range || printed.includes(true) ? undefined : selection.table?.direct;
      return {
        what: direct ?? inParentheses(selection.sql(printed, this.#settings, range)),
        copyOptions: header && isFirst ? `${copyOptions}, HEADER` : copyOptions,
        headerRows: header && isFirst ? 1 : 0,
        maxRowBytes: rowLimit(this.#options.maxRowBytes),
      };
    });
  }

  async fetchRows({ fetch: wire, columns }: Plan): Promise<FetchedRows> {
    const names = this.columns.map(({ name }) => name);
    const fields = columns.map(({ holds }, cell) => ({ name: names[cell] as string, cell, holds }));
    const records = serverRecords(this.owner, wire, names, rowLimit(this.#options.maxRowBytes));
    const printed = wire === 'binary' ? columns.map(({ holds }) => holds === 'text') : [];
    const fetch = await this.fetch(`FORMAT ${wire}`, false, printed);
    return { fetch, schema: { fields, binary: wire === 'binary' }, next: () => nextBatch(records, () => fetch.read()) };
  }
}

/**
 * A file in one of COPY's formats follows the session, as psql's would. Rows and typed formats must have the stored
 * value: under an `extra_float_digits` of 0, which Supabase sets, the server prints the float4 1234567.5 as 1.23457e+06.
 * And the writers of those formats read dates and bytes in one form only.
 */
function neededSettings(settings: SessionSettings, options: TransferOptions & { format?: string | undefined }) {
  const needed: Partial<SessionSettings> = {};
  if (options.format !== undefined && !isOtherFormat(options.format)) return needed;
  const isAsked = Object.keys(options.settings ?? {}).some((name) => name.toLowerCase() === 'extra_float_digits');
  if (Number(settings.extra_float_digits) < 1 && !isAsked) needed.extra_float_digits = '1';
  if (options.format && !settings.DateStyle.startsWith('ISO')) needed.DateStyle = 'ISO';
  if (options.format && settings.bytea_output !== 'hex') needed.bytea_output = 'hex';
  return needed;
}

/** Commits only once all of `work` has been read, since a query may also write. */
export async function* runExport<T>(
  db: Connection,
  from: ExportSource,
  options: TransferOptions,
  [signal, stop]: Parameters<Producer<T>>,
  work: (session: ExportSession) => AsyncGenerator<T, void>,
): AsyncGenerator<T, void> {
  const lease = await leasesOf(db).take(true, signal);
  const transaction = new Transaction(lease);
  const stopListening = onAbort(lease.signal, stop);
  const warnings = new Warnings();
  const fetcher = new Fetcher(lease, transaction, from, options, warnings);
  let owner: Owner | undefined;
  try {
    const { driver } = lease;
    const [settings, selection] = await transaction.begin(
      options.settings,
      () => inOrder([readSettings(driver), select(driver, from, options, lease.signal)]),
      fetcher.beginSql,
    );
    const needed = neededSettings(settings, options);
    await lease.wait(transaction.set(needed));
    Object.assign(settings, needed);
    owner = new Owner();
    yield* work(new ExportSession(lease, owner, selection, settings, options, fetcher, warnings));
    await fetcher.close();
    stopListening();
    await transaction.commit();
  } finally {
    // Whatever still reads in the background must send no more.
    stopListening();
    lease.abort(consumerStopped());
    owner?.releaseAll();
    await Promise.all([transaction.rollBack(), fetcher.close()]);
    lease.release();
  }
}
