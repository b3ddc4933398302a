// The public `Connection`, and `connect`. Each method takes a lease, and runs on its driver.
import { onAbort } from '../base/async.js';
import { CopyError, invalidOption } from '../base/error.js';
import { sharedByCopies } from '../base/shared.js';
import { type ByteStream, byteStream } from '../base/stream.js';
import { type Source, SourceReader } from '../input/source.js';
import { type ConnectOptions, readConfig } from '../wire/config.js';
import type { QueryResult } from './driver.js';
import { DriverLeaseProvider, type Lease, type LeaseProvider, Leases } from './lease.js';
import { openDriver } from './own/startup.js';
import { parameterText, type QueryParameter } from './parameters.js';

export interface CallOptions {
  /** An abort cancels the statement on the server. */
  signal?: AbortSignal | undefined;
}

/** `Symbol.asyncDispose` where the caller's TypeScript library has it, and otherwise nothing. */
type Disposal = SymbolConstructor extends { asyncDispose: infer Key extends symbol }
  ? { [K in Key]: () => Promise<void> }
  : unknown;

interface ConnectionMethods {
  /** Values come as their text forms. Without `params`, `sql` may be several statements, and the last gives the result. */
  query(sql: string, params?: readonly QueryParameter[], options?: CallOptions): Promise<QueryResult>;
  /** Runs a `COPY … FROM STDIN`, and sends the source's bytes as they are. */
  copyIn(sql: string, source: Source, options?: CallOptions): Promise<{ rowCount: number }>;
  /** Runs a `COPY … TO STDOUT` when the stream is first read. */
  copyOut(sql: string, options?: CallOptions): ByteStream;
  readonly inTransaction: boolean;
  /** Fails the calls that are still open, and rolls back an open transaction. A wrapped client stays open, and in its transaction. */
  close(): Promise<void>;
}

export type Connection = ConnectionMethods & Disposal;

const leasesByConnection = sharedByCopies('connections', new WeakMap<object, Leases>());

export function leasesOf(db: Connection): Leases {
  const leases = leasesByConnection.get(db);
  if (!leases) throw invalidOption('the first argument must be a Connection from connect() or wrap()');
  return leases;
}

/** Also true of two wraps of one client. */
export const isSameConnection = (one: Connection, other: Connection): boolean =>
  leasesOf(one).sharesWith(leasesOf(other));

function checkSql(sql: unknown): void {
  if (typeof sql !== 'string') throw invalidOption('the statement must be a string');
}

class LeasedConnection implements ConnectionMethods {
  readonly #leases: Leases;

  constructor(provider: LeaseProvider) {
    this.#leases = new Leases(provider);
    leasesByConnection.set(this, this.#leases);
  }

  get inTransaction(): boolean {
    return this.#leases.inTransaction;
  }

  async query(sql: string, params: readonly QueryParameter[] = [], { signal }: CallOptions = {}): Promise<QueryResult> {
    checkSql(sql);
    if (!Array.isArray(params)) throw invalidOption('params must be an array');
    const parameters = params.map(parameterText);
    const lease = await this.#leases.take(false, signal);
    try {
      const { driver } = lease;
      const wasOutside = driver.transaction === 'none';
      const { rows, columns, rowCount, command } = await outcomeOf(lease, driver.query(sql, parameters));
      if (this.#leases.isPool && wasOutside && driver.transaction !== 'none') {
        await driver.control('ROLLBACK');
        throw new CopyError('a transaction cannot stay open on a pool, so it was rolled back', {
          code: 'WRONG_METHOD',
          hint: "Begin it with the pool's own library, and wrap the transaction.",
        });
      }
      return { rows, columns, rowCount, command };
    } finally {
      lease.release();
    }
  }

  async copyIn(sql: string, source: Source, { signal }: CallOptions = {}): Promise<{ rowCount: number }> {
    checkSql(sql);
    const stop = new AbortController();
    const chunks = new SourceReader(source, stop.signal);
    let lease: Lease | undefined;
    try {
      lease = await this.#leases.take(true, signal);
      onAbort(lease.signal, (reason) => stop.abort(reason));
      const channel = lease.driver.copyIn(sql);
      channel.onError((error) => stop.abort(error));
      for (let chunk = await chunks.read(); chunk; chunk = await chunks.read()) {
        // The source may reuse its chunk while the socket still holds it.
        await lease.wait(channel.write(new Uint8Array(chunk)));
      }
      lease.signal.throwIfAborted();
      const { driver } = lease;
      // Outside a transaction, the end of the data is also the commit.
      const commits = driver.transaction === 'none';
      const rowCount = await outcomeOf(lease, channel.end()).catch((cause) => {
        if (!commits || !driver.lost.aborted) throw cause;
        throw new CopyError('the connection was lost at the end of the COPY, so the outcome is unknown', {
          code: '08007',
          cause,
        });
      });
      return { rowCount };
    } finally {
      chunks.close();
      await lease?.driver.interrupt();
      lease?.release();
    }
  }

  copyOut(sql: string, { signal }: CallOptions = {}): ByteStream {
    checkSql(sql);
    const leases = this.#leases;
    return byteStream(async function* (stopped, stop) {
      const lease = await leases.take(true, stopped);
      // A reader that has stalled must not keep a connection that is being closed.
      onAbort(lease.signal, stop);
      try {
        const channel = lease.driver.copyOut(sql);
        for (let chunk = await lease.wait(channel.read()); chunk; chunk = await lease.wait(channel.read())) yield chunk;
      } finally {
        await lease.driver.interrupt();
        lease.release();
      }
    }, signal);
  }

  close(): Promise<void> {
    return this.#leases.close();
  }

  [Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose')](): Promise<void> {
    return this.close();
  }
}

/**
 * Waits for `work`, and cancels it on an abort. If it finishes before the cancel arrives, its result is returned, since
 * a statement outside a transaction has then committed.
 */
async function outcomeOf<T>(lease: Lease, work: Promise<T>): Promise<T> {
  try {
    return await lease.wait(work);
  } catch (reason) {
    await lease.driver.interrupt();
    return work.catch(() => Promise.reject(reason));
  }
}

export const connectionFrom = (provider: LeaseProvider): Connection =>
  new LeasedConnection(provider) as ConnectionMethods as Connection;

/** Without a URL, Node reads `DATABASE_URL`, and then the `PG*` variables. */
export async function connect(url?: string | URL, options: ConnectOptions = {}): Promise<Connection> {
  const config = readConfig(url, options);
  const openAnother = (signal: AbortSignal) => openDriver({ ...config, options: { ...config.options, signal } });
  return connectionFrom(new DriverLeaseProvider(Object.assign(await openDriver(config), { openAnother })));
}
