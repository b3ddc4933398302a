// Leases give each call sole use of a connection. Queries wait in a queue. A COPY or a transfer waits for the queries
// before it, and then every new call is refused until it ends: otherwise an export piped into an import on the same
// connection would wait for itself.
import { deferred, ignore, onAbort, sharedWait, untilAborted } from '../base/async.js';
import { CopyError } from '../base/error.js';
import type { Driver } from './driver.js';
import { connectionClosed } from './own/session-driver.js';

/** Sole use of a connection. */
export interface Lease {
  readonly driver: Driver;
  /** Fires on the caller's abort, on `abort`, and when the connection is lost or being closed. */
  readonly signal: AbortSignal;
  abort(reason: unknown): void;
  /** Waits for `work`, but no longer than the signal allows. */
  wait<T>(work: T | PromiseLike<T>): Promise<T>;
  release(): void;
}

/** For each transfer, the signal that stops it. */
export type Transfers = Set<AbortSignal>;

/** What a provider hands out. `Leases` adds the abort signal to make a `Lease` of it. */
export interface AcquiredDriver {
  readonly driver: Driver;
  release(): void | Promise<void>;
}

/** Queues the calls that want a connection: in our own queue, or in that of the library that owns the connection. */
export interface LeaseProvider {
  readonly inTransaction: boolean;
  /** Whether each call may get a different connection. */
  readonly isPool?: boolean;
  /** The transfers that have the connection, or wait for it. All providers of one connection share this set. */
  readonly transfers: Transfers;
  /** Throws if the connection is of no more use. */
  checkOpen(): void;
  /**
   * Joins the queue synchronously. Aborting `stop` ends the wait, and the provider may abort it to revoke the lease.
   */
  acquire(stop: AbortController): Promise<AcquiredDriver>;
  /** Called after every call that holds or awaits a lease has been aborted. */
  close(): Promise<void>;
}

/** For a connection that no other library uses. */
export class DriverLeaseProvider implements LeaseProvider {
  readonly transfers: Transfers = new Set();
  readonly #driver: Driver;
  #last: Promise<unknown> = Promise.resolve();

  constructor(driver: Driver) {
    this.#driver = driver;
  }

  get inTransaction(): boolean {
    return this.#driver.transaction !== 'none';
  }

  checkOpen(): void {
    const { lost } = this.#driver;
    if (lost.aborted) throw connectionClosed(lost.reason);
  }

  async acquire({ signal }: AbortController): Promise<AcquiredDriver> {
    const before = this.#last;
    const released = deferred();
    this.#last = before.then(() => released.promise);
    try {
      await untilAborted(before, signal);
      this.checkOpen();
    } catch (error) {
      released.resolve();
      throw error;
    }
    return { driver: this.#driver, release: released.resolve };
  }

  /** Stops what is running, since the server would not notice a close while it waits for a lock. */
  async close(): Promise<void> {
    await this.#driver.interrupt().catch(ignore);
    await this.#driver.close();
  }
}

export class Leases {
  readonly #provider: LeaseProvider;
  /** One for each call that has a lease, or waits for one. */
  readonly #stops = new Set<AbortController>();
  #closed: Promise<void> | undefined;

  constructor(provider: LeaseProvider) {
    this.#provider = provider;
  }

  get inTransaction(): boolean {
    return this.#provider.inTransaction;
  }

  get isPool(): boolean {
    return !!this.#provider.isPool;
  }

  /** Not private, since the argument of `sharesWith` may come from another copy of this package. */
  get transfers(): Transfers {
    return this.#provider.transfers;
  }

  sharesWith(other: Leases): boolean {
    return this.transfers === other.transfers;
  }

  /** Joins the queue synchronously. `exclusive` is for a transfer: other calls are refused until it ends. */
  async take(exclusive: boolean, signal: AbortSignal | undefined): Promise<Lease> {
    const { transfers } = this.#provider;
    signal?.throwIfAborted();
    if (this.#closed) throw connectionClosed();
    this.#provider.checkOpen();
    // An aborted transfer does not count. It ends by itself, and its caller may not have waited for that.
    if ([...transfers].some(({ aborted }) => !aborted)) {
      throw new CopyError('the connection is busy with a transfer', {
        code: 'CONNECTION_BUSY',
        hint: 'Finish or cancel the transfer first, or use a second connection.',
      });
    }
    const stop = new AbortController();
    const abort = (reason: unknown) => stop.abort(reason);
    const listeners = [onAbort(signal, abort)];
    let acquired: AcquiredDriver | undefined;
    const release = () => {
      if (!this.#stops.delete(stop)) return;
      for (const stopListening of listeners) stopListening();
      transfers.delete(stop.signal);
      acquired?.release();
    };
    this.#stops.add(stop);
    if (exclusive) transfers.add(stop.signal);
    try {
      acquired = await this.#provider.acquire(stop);
      stop.signal.throwIfAborted();
    } catch (error) {
      release();
      throw error;
    }
    listeners.push(onAbort(acquired.driver.lost, abort));
    return {
      driver: acquired.driver,
      signal: stop.signal,
      abort,
      wait: sharedWait(stop.signal),
      release,
    };
  }

  close(): Promise<void> {
    if (this.#closed) return this.#closed;
    const closed = deferred();
    // Set first, since an abort's listener may make a call.
    this.#closed = closed.promise;
    for (const stop of this.#stops) stop.abort(connectionClosed());
    this.#provider.close().then(closed.resolve, closed.reject);
    return this.#closed;
  }
}
