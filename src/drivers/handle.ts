// Leases on another library's handle, such as a pool or a transaction, which has to be asked for a connection at each
// call.
import { deferred, ignore, untilAborted } from '../base/async.js';
import { sharedByCopies } from '../base/shared.js';
import { type Connection, connectionFrom } from './connection.js';
import type { AcquiredDriver, LeaseProvider, Transfers } from './lease.js';

export interface Handle {
  /** The library's own object. Every wrap of it shares one queue. */
  readonly key: object;
  /** For a pool, how many connections it may have. */
  readonly poolSize?: number | undefined;
  inTransaction(): boolean;
  /**
   * May ignore an abort of `stop`, and may abort it to revoke the lease. The driver is idle or lost when it is
   * released.
   */
  acquire(stop: AbortController): Promise<AcquiredDriver>;
}

interface Queue {
  readonly transfers: Transfers;
  last: Promise<unknown>;
}

const newQueue = (): Queue => ({ transfers: new Set(), last: Promise.resolve() });
const queues = sharedByCopies('queues', new WeakMap<object, Queue>());

class HandleLeaseProvider implements LeaseProvider {
  readonly #handle: Handle;
  readonly #active = new Set<Promise<unknown>>();

  constructor(handle: Handle) {
    this.#handle = handle;
    if (!queues.has(handle.key) && (handle.poolSize ?? 1) === 1) queues.set(handle.key, newQueue());
  }

  /** Calls on a pool of several connections do not wait for each other, so each gets a new queue. */
  get #queue(): Queue {
    return queues.get(this.#handle.key) ?? newQueue();
  }

  get transfers(): Transfers {
    return this.#queue.transfers;
  }

  get isPool(): boolean {
    return this.#handle.poolSize !== undefined;
  }

  get inTransaction(): boolean {
    return this.#handle.inTransaction();
  }

  /** Only `acquire` can tell whether the handle is still open. */
  checkOpen(): void {}

  async acquire(stop: AbortController): Promise<AcquiredDriver> {
    const queue = this.#queue;
    const released = deferred();
    const acquiring = queue.last.then(() => {
      stop.signal.throwIfAborted();
      return this.#handle.acquire(stop);
    });
    // A connection that arrives after the caller has aborted is released at once.
    const done = acquiring
      .then(async ({ driver, release }) => {
        await released.promise;
        await driver.interrupt();
        await release();
      })
      .catch(ignore);
    queue.last = done;
    try {
      const { driver } = await untilAborted(acquiring, stop.signal);
      this.#active.add(done);
      done.then(() => this.#active.delete(done));
      return { driver, release: released.resolve };
    } catch (error) {
      released.resolve();
      throw error;
    }
  }

  /** Only waits: each aborted call rolls back its own work. */
  async close(): Promise<void> {
    await Promise.all(this.#active);
  }
}

export const connectionOn = (handle: Handle): Connection => connectionFrom(new HandleLeaseProvider(handle));
