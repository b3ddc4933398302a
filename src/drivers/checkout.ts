// The lender for a handle of another library, from which each call must first check a connection out: a pool, or a
// transaction whose connection is the library's to give.
import { deferred, ignore, untilAborted } from '../base/async.js';
import { sharedByCopies } from '../base/shared.js';
import { type Connection, connectionFrom } from './connection.js';
import type { Driver } from './driver.js';
import type { Lender, Loan, Transfers } from './lease.js';

export interface Checkout {
  readonly driver: Driver;
  /** The driver is idle or lost by now. */
  checkIn(): void | Promise<void>;
}

export interface Handle {
  /** The library's own object. Every wrap of it shares one queue. */
  readonly key: object;
  /** For a pool, how many connections it may have. */
  readonly poolSize?: number | undefined;
  inTransaction(): boolean;
  /** It need not heed an abort of `stop`, and may abort it to call the loan in. */
  checkOut(stop: AbortController): Promise<Checkout>;
}

interface Queue {
  readonly transfers: Transfers;
  last: Promise<unknown>;
}

const newQueue = (): Queue => ({ transfers: new Set(), last: Promise.resolve() });
const queues = sharedByCopies('queues', new WeakMap<object, Queue>());

class CheckoutLender implements Lender {
  readonly #handle: Handle;
  readonly #loans = new Set<Promise<unknown>>();

  constructor(handle: Handle) {
    this.#handle = handle;
    if (!queues.has(handle.key) && (handle.poolSize ?? 1) === 1) queues.set(handle.key, newQueue());
  }

  /** Calls on a pool of several connections have nothing in common. */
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

  /** Only a checkout can tell. */
  checkOpen(): void {}

  async borrow(stop: AbortController): Promise<Loan> {
    const [queue, returned] = [this.#queue, deferred()];
    const checkout = queue.last.then(() => {
      stop.signal.throwIfAborted();
      return this.#handle.checkOut(stop);
    });
    // A checkout that arrives after its borrower has left goes straight back.
    const over = checkout
      .then(async ({ driver, checkIn }) => {
        await returned.promise;
        await driver.interrupt();
        await checkIn();
      })
      .catch(ignore);
    queue.last = over;
    try {
      const { driver } = await untilAborted(checkout, stop.signal);
      this.#loans.add(over);
      over.then(() => this.#loans.delete(over));
      return { driver, giveBack: returned.resolve };
    } catch (error) {
      returned.resolve();
      throw error;
    }
  }

  /** Each call undoes its own work as it stops. */
  async close(): Promise<void> {
    await Promise.all(this.#loans);
  }
}

export const connectionOn = (handle: Handle): Connection => connectionFrom(new CheckoutLender(handle));
