// Reads rows from the caller's array, iterable or stream.
import { createYielder, type Deferred, deferred, ignore, settlesWithin } from '../../base/async.js';
import { isBytes } from '../../base/bytes.js';
import { invalidOption } from '../../base/error.js';
import { CallerIterator, ignoreEarlyErrors, isIterable } from '../../input/source.js';
import type { RowSource } from './row-packer.js';

// How long gathered rows wait for a source that has gone quiet.
const LINGER_MS = 20;

export function checkRowSource(rows: unknown): void {
  ignoreEarlyErrors(rows);
  if (isIterable(rows) && !isBytes(rows)) return;
  throw invalidOption('rows must be an iterable, an async iterable or a ReadableStream of arrays or objects');
}

/**
 * Reads the caller's rows. Each is handed over the moment it arrives, since a source may reuse
 * one array for them all.
 */
export class RowGatherer {
  readonly #rows: CallerIterator<unknown>;
  readonly #takeTurn = createYielder();
  /** The caller's own array is read by index, which costs a row far less than an iterator does. */
  #array: readonly unknown[] | undefined;
  #index = 0;
  readonly #signal: AbortSignal | undefined;
  #running: Promise<boolean> | undefined;
  #arrived = false;
  #arrival: Deferred<void> | undefined;

  constructor(rows: RowSource, signal: AbortSignal | undefined) {
    this.#rows = new CallerIterator<unknown>(rows, signal);
    this.#signal = signal;
    if (Array.isArray(rows) && rows[Symbol.iterator] === Array.prototype[Symbol.iterator]) this.#array = rows;
  }

  /** Whether rows may arrive before the next call of `gather`. */
  get isGathering(): boolean {
    return !!this.#running;
  }

  /**
   * Gives rows to `accept` until it returns false, or some have waited on a slow source. In that
   * case rows keep arriving before the next call. Resolves to false at the end.
   */
  async gather(accept: (row: unknown) => boolean): Promise<boolean> {
    await this.#takeTurn();
    if (this.#array) return this.#gatherFrom(this.#array, accept);
    this.#running ??= this.#rows.take((row) => {
      if (!this.#arrived) this.#arrival?.resolve();
      this.#arrived = true;
      return accept(row);
    });
    const running = this.#running;
    running.catch(ignore);
    this.#arrival = deferred();
    if (!this.#arrived) await Promise.race([running, this.#arrival.promise]);
    const finished = await settlesWithin(running, LINGER_MS);
    this.#arrived = false;
    if (!finished) return true;
    this.#running = undefined;
    return running;
  }

  #gatherFrom(rows: readonly unknown[], accept: (row: unknown) => boolean): boolean {
    this.#signal?.throwIfAborted();
    while (this.#index < rows.length) if (!accept(rows[this.#index++])) return true;
    return false;
  }

  close(): void {
    this.#array = undefined;
    this.#rows.close();
  }
}
