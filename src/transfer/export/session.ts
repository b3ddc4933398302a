// The part that both exports share: the transaction, the plan, and the rows as batches.

import { onAbort } from '../../base/async.js';
import type { Producer } from '../../base/stream.js';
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
import type { TransferOptions } from '../options.js';
import type { Plan } from '../plan/plan.js';
import { plan } from '../plan/plan.js';
import { inOrder, Transaction } from '../transaction.js';
import { Fetch, inBrackets, nextBatch, serverRecords } from './fetch.js';
import { type ExportSource, type SelectedColumn, type Selection, select } from './selection.js';

/** A fetch, read as batches. */
export interface FetchedRows {
  fetch: Fetch;
  schema: Schema;
  next(): Promise<Batch | null>;
}

export class ExportSession {
  readonly columns: readonly SelectedColumn[];
  readonly server: ServerTraits;
  readonly #selection: Selection;
  readonly #settings: SessionSettings;
  readonly #options: TransferOptions;

  constructor(
    readonly lease: Lease,
    readonly owner: Owner,
    selection: Selection,
    settings: SessionSettings,
    options: TransferOptions,
  ) {
    this.columns = selection.columns;
    this.server = serverTraits(settings);
    this.#selection = selection;
    this.#settings = settings;
    this.#options = options;
  }

  plan(wire = this.#options.wire): Plan {
    const source = { settings: this.#settings, canPrint: this.#selection.canCast };
    return plan({ columns: this.columns.map((from) => ({ from })), wire, source });
  }

  /** Starts the COPY. `printed` says which columns the server must turn into text first. */
  fetch(copyOptions: string, headerRows = 0, printed: readonly boolean[] = []): Fetch {
    const direct = printed.includes(true) ? undefined : this.#selection.table?.direct;
    const what = direct ?? inBrackets(this.#selection.sql(printed, this.#settings));
    return new Fetch(this.lease, this.owner, {
      what,
      copyOptions,
      headerRows,
      maxRowBytes: rowLimit(this.#options.maxRowBytes),
    });
  }

  fetchRows({ fetch: wire, columns }: Plan): FetchedRows {
    const names = this.columns.map(({ name }) => name);
    const fields = columns.map(({ holds }, cell) => ({ name: names[cell] as string, cell, holds }));
    const records = serverRecords(this.owner, wire, names, rowLimit(this.#options.maxRowBytes));
    const fetch = this.fetch(
      `FORMAT ${wire}`,
      0,
      wire === 'binary' ? columns.map(({ holds }) => holds === 'text') : [],
    );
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
  let owner: Owner | undefined;
  try {
    const { driver } = lease;
    const [settings, selection] = await transaction.begin(options.settings, () =>
      inOrder([readSettings(driver), select(driver, from, options, lease.signal)]),
    );
    const needed = neededSettings(settings, options);
    await lease.wait(transaction.set(needed));
    Object.assign(settings, needed);
    owner = new Owner();
    yield* work(new ExportSession(lease, owner, selection, settings, options));
    stopListening();
    await transaction.commit();
  } finally {
    owner?.releaseAll();
    await transaction.rollBack();
    lease.release();
  }
}
