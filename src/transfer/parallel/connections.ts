// The connections of a transfer with `parallel`: the caller's own, and as many more like it as the server will give.
// Each has a transaction of its own. When one fails or is stopped, all are.
import { ignore, onAbort } from '../../base/async.js';
import { messageOf } from '../../base/error.js';
import type { Warnings } from '../../base/warnings.js';
import type { Driver } from '../../drivers/driver.js';
import { DriverLeaseProvider, type Lease, Leases } from '../../drivers/lease.js';
import type { TransferOptions } from '../options.js';
import { inOrder, Transaction } from '../transaction.js';

const MAX_CONNECTIONS = 64;

// A name with several addresses may lead to another server, and a temporary table is no other session's.
const IDENTITY_SQL = `SELECT pg_catalog.concat(pg_catalog.pg_postmaster_start_time() - '2000-01-01 00:00Z', ' ', pg_catalog.current_database()),
  pg_catalog.pg_backend_pid()`;

// The roles come last, since they may not be allowed to set the rest.
const SESSION_SQL = `SELECT name, setting FROM pg_catalog.pg_settings WHERE source = 'session' AND name NOT LIKE 'transaction\\_%'
  UNION ALL SELECT name, pg_catalog.current_setting(name) FROM pg_catalog.unnest('{session_authorization,role}'::pg_catalog.text[]) name`;

export interface Worker {
  lease: Lease;
  transaction: Transaction;
  /** Its server process. */
  pid: string;
}

export interface WorkerSetup {
  /**
   * `beginSql` begins a new worker's transaction, and `lock` takes its locks. `lock` must not wait, since the holder
   * could be one of our own connections.
   */
  beginSql?: string;
  lock: string;
}

export class Connections {
  /** The caller's connection is the first. */
  readonly workers: Worker[];
  /** Maps another worker's error to the reason with which the first worker is aborted. */
  explain: (error: unknown) => unknown = (error) => error;
  readonly #first: Worker;
  readonly #options: TransferOptions;
  readonly #warnings: Warnings;
  #stopListening: (() => void)[] = [];
  /** Ends the passing on of the first connection's abort to the others. */
  #stopForwarding = ignore;

  constructor(lease: Lease, transaction: Transaction, options: TransferOptions, warnings: Warnings) {
    this.#first = { lease, transaction, pid: '' };
    this.workers = [this.#first];
    this.#options = options;
    this.#warnings = warnings;
  }

  get wanted(): number {
    return Math.min(this.#options.parallel ?? 1, MAX_CONNECTIONS);
  }

  /**
   * Whether more connections are wanted, and could be opened. `whySingle` is the transfer's own reason to use only one.
   */
  mayGrow(whySingle: string | undefined): boolean {
    const { lease, transaction } = this.#first;
    const why = !lease.driver.openAnother
      ? 'only a connection from connect() can open more'
      : transaction.nested
        ? "the transfer is part of the caller's transaction"
        : whySingle;
    if (why && this.wanted > 1) this.#warnings.add('FEWER_CONNECTIONS', `one connection was used, since ${why}`);
    return !why && this.wanted > 1;
  }

  openDriver(signal: AbortSignal): Promise<Driver> {
    return (this.#first.lease.driver as Required<Driver>).openAnother(signal);
  }

  async #openWorker(
    identity: unknown,
    settings: TransferOptions['settings'],
    { beginSql, lock }: WorkerSetup,
    signal: AbortSignal,
  ): Promise<Worker> {
    const driver = await this.openDriver(signal);
    try {
      const lease = await new Leases(new DriverLeaseProvider(driver)).take(true, signal);
      const transaction = new Transaction(lease);
      const [{ rows }] = await transaction.begin(
        settings,
        () => inOrder([driver.query(IDENTITY_SQL), driver.query(lock)]),
        beginSql,
      );
      if (rows[0]?.[0] !== identity) throw new Error('it reached another server');
      return { lease, transaction, pid: rows[0]?.[1] as string };
    } catch (error) {
      await driver.close();
      throw error;
    }
  }

  async grow(setup: WorkerSetup): Promise<void> {
    const { driver, signal, wait, abort } = this.#first.lease;
    signal.throwIfAborted();
    const [identity, session] = await wait(inOrder([driver.query(IDENTITY_SQL), driver.query(SESSION_SQL)]));
    this.#first.pid = identity.rows[0]?.[1] as string;
    // The catalog does not list a setting such as app.tenant.
    const unlisted = Object.entries(this.#options.settings ?? {}).filter(([name]) => name.includes('.'));
    const settings = Object.fromEntries([...unlisted, ...session.rows]);
    // One listener serves them all, since Node warns of a leak at the eleventh on a signal.
    const stops = Array.from({ length: this.wanted - 1 }, () => new AbortController());
    this.#stopForwarding = onAbort(signal, (reason) => {
      for (const stop of stops) stop.abort(reason);
    });
    const opening = stops.map((stop) => this.#openWorker(identity.rows[0]?.[0], settings, setup, stop.signal));
    let failure: unknown;
    for (const outcome of await Promise.allSettled(opening)) {
      if (outcome.status === 'rejected') failure = outcome.reason;
      else this.workers.push(outcome.value);
    }
    this.#stopListening = this.workers
      .slice(1)
      .map(({ lease }) => onAbort(lease.signal, (error) => abort(this.explain(error))));
    signal.throwIfAborted();
    if (failure === undefined) return;
    const message = `${this.workers.length} of ${this.wanted} connections were used, since another failed: ${messageOf(failure)}`;
    this.#warnings.add('FEWER_CONNECTIONS', message);
  }

  /** From here on, one worker's end no longer stops the first. */
  detach(): void {
    for (const stop of this.#stopListening.splice(0)) stop();
  }

  /** Ends all but the caller's connection. Never fails. */
  async close(): Promise<void> {
    this.detach();
    this.#stopForwarding();
    const closing = this.workers.splice(1).map(async ({ lease, transaction }) => {
      await transaction.rollBack();
      lease.release();
      await lease.driver.close().catch(ignore);
    });
    await Promise.all(closing);
  }
}
