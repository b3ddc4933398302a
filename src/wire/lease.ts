// Who may use a connection, and when. Queries wait their turn. A COPY or a transfer waits for the
// queries before it, and then refuses every call until it ends: an export piped into an import on
// the same connection would otherwise wait for itself.
import { deferred, ignore, onAbort, untilAborted } from '../base/async.js';
import { CopyError } from '../base/error.js';
import type { Driver } from './driver.js';
import { connectionClosed } from './session-driver.js';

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

export class Leases {
  readonly driver: Driver;
  readonly #closing = new AbortController();
  #last: Promise<unknown> = Promise.resolve();
  #exclusive = false;
  #closed: Promise<void> | undefined;

  constructor(driver: Driver) {
    this.driver = driver;
  }

  #checkOpen(): void {
    const { lost } = this.driver;
    if (this.#closing.signal.aborted || lost.aborted)
      throw connectionClosed(this.#closing.signal.aborted ? undefined : lost.reason);
  }

  /** Takes its place in the queue at once, before it first waits. */
  async take(exclusive: boolean, signal: AbortSignal | undefined): Promise<Lease> {
    signal?.throwIfAborted();
    this.#checkOpen();
    if (this.#exclusive) {
      throw new CopyError('the connection is busy with a transfer', {
        code: 'CONNECTION_BUSY',
        hint: 'Finish or cancel the transfer first, or use a second connection.',
      });
    }
    this.#exclusive = exclusive;
    const [before, released] = [this.#last, deferred()];
    this.#last = before.then(() => released.promise);
    const stop = new AbortController();
    let listeners: (() => void)[] = [];
    const release = () => {
      for (const stopListening of listeners) stopListening();
      if (exclusive) this.#exclusive = false;
      released.resolve();
    };
    try {
      await untilAborted(before, signal);
      this.#checkOpen();
    } catch (error) {
      release();
      throw error;
    }
    listeners = [signal, this.driver.lost, this.#closing.signal].map((one) =>
      onAbort(one, (reason) => stop.abort(reason)),
    );
    return {
      driver: this.driver,
      signal: stop.signal,
      abort: (reason) => stop.abort(reason),
      wait: (work) => untilAborted(work, stop.signal),
      release,
    };
  }

  /** Stops what is running, since the server would not notice a close while it waits for a lock. */
  close(): Promise<void> {
    this.#closing.abort(connectionClosed());
    this.#closed ??= this.driver
      .interrupt()
      .catch(ignore)
      .then(() => this.driver.close());
    return this.#closed;
  }
}
