import { deferred, ignore, untilAborted } from '../../base/async.js';
import { CopyError, invalidOption } from '../../base/error.js';
import { type Connection, connectionFrom } from '../connection.js';
import type { Driver } from '../driver.js';
import type { AcquiredDriver, LeaseProvider } from '../lease.js';
import { connectionClosed } from '../own/session-driver.js';
import { hasSocket, isNeonSocket, needsSocket, type PgClient, sharedBy } from './internals.js';
import { clientFailure, QueueEntry } from './queue-entry.js';
import { SessionWatch } from './session-watch.js';

/** A `pg.Client`, or a client from `pool.connect()`. Those of Neon's serverless driver will do too. */
export interface NodePostgresClient {
  query(...parameters: never[]): unknown;
  /** A `Pool` lacks this. */
  escapeLiteral(text: string): string;
}

/** Gives leases on a client's connection through the client's own query queue. */
export class ClientLeaseProvider implements LeaseProvider {
  readonly transfers: LeaseProvider['transfers'];
  readonly #client: PgClient;
  readonly #watch: SessionWatch;
  readonly #entries = new Set<QueueEntry>();
  #closed = false;

  constructor(client: PgClient) {
    this.#client = client;
    this.#watch = SessionWatch.join(client);
    this.transfers = Object.assign(sharedBy(client.connection), { client }).transfers;
  }

  get #isDead(): boolean {
    const client = this.#client;
    return !!(client._ending || client._connectionError || client.connection.stream.destroyed);
  }

  get inTransaction(): boolean {
    return !this.#closed && !this.#isDead && (this.#watch.status ?? 'I') !== 'I';
  }

  checkOpen(): void {
    if (this.#isDead) throw connectionClosed();
    // The client's queue would hold the call for ever.
    if (this.#client._connected === false && !this.#client._connecting)
      throw new CopyError('the client is not connected', { code: '08003', hint: 'Call client.connect() first.' });
  }

  async acquire(stop: AbortController): Promise<AcquiredDriver> {
    const watch = this.#watch;
    const begun = deferred<Driver>();
    const entry = new QueueEntry({
      begin(driver) {
        if (watch.isComplete) begun.resolve(driver);
        else watch.catchUp(driver).then(() => begun.resolve(driver), begun.reject);
      },
      onFailure: (error) => stop.abort(clientFailure(error)),
      get status() {
        return watch.status;
      },
      parameters: watch.parameters,
    });
    this.#entries.add(entry);
    entry.over.then(() => this.#entries.delete(entry));
    try {
      // Neon's client starts its first query before it has logged in, and the answers to that must not come to us.
      if (watch.status === undefined && isNeonSocket(this.#client.connection.stream)) this.#client.query('', ignore);
      this.#client.query(entry);
      const driver = await untilAborted(begun.promise, stop.signal);
      watch.checkEncoding();
      return { driver, release: () => void entry.end() };
    } catch (error) {
      await entry.end();
      throw error;
    }
  }

  /** Only waits: each aborted call rolls back its own work. */
  async close(): Promise<void> {
    await Promise.all([...this.#entries].map((entry) => entry.over));
    this.#closed = true;
    this.#watch.leave();
  }
}

export function checkClient(given: unknown): PgClient {
  const client = (given ?? {}) as PgClient;
  if (typeof client.query !== 'function') {
    const hint = given instanceof Promise ? 'It was given a promise: await it.' : undefined;
    throw invalidOption('wrap needs a node-postgres client', hint);
  }
  if ('totalCount' in client)
    throw invalidOption('wrap needs one client, not a Pool', 'Use wrap(await pool.connect()), and release it after.');
  if ('native' in client) throw needsSocket();
  if (!hasSocket(client.connection)) throw invalidOption('wrap needs a node-postgres client');
  if (client.pipeline) {
    throw invalidOption(
      'wrap cannot use a client with pipeline: true, which would send other queries into a COPY',
      'Use a client without that option.',
    );
  }
  return client;
}

/**
 * A `Connection` on a node-postgres client. Each call is queued among the client's own queries, inside its transaction
 * if one is open. The client stays the caller's to release or end.
 */
export function wrap(client: NodePostgresClient): Connection {
  return connectionFrom(new ClientLeaseProvider(checkClient(client)));
}
