// `Rows`, the result through which a caller reads JavaScript rows.
import { ignore } from '../../base/async.js';
import { invalidOption } from '../../base/error.js';
import { type Producer, ProducerRunner } from '../../base/stream.js';

/** What a cell is read as, unless `decode` says otherwise. */
export type Value = string | number | bigint | boolean | Uint8Array | null | Value[];

export type Row<V = Value> = V[] | Record<string, V>;

export interface ColumnInfo {
  name: string;
  type: string;
}

/** Rows that can be read once: one by one, in batches, or all together. */
export interface Rows<R = Row> extends AsyncIterable<R> {
  /** Much faster than a row at a time. */
  batches(): AsyncIterable<R[]>;
  toArray(): Promise<R[]>;
  /** Asking for this starts the reading, if nothing else has. */
  readonly columns: Promise<ColumnInfo[]>;
}

/** The columns come first, and once. */
export type RowsEvent<R> = { columns: ColumnInfo[] } | R[];

const DONE = { done: true, value: undefined } as const;

export class ProducedRows<R> implements Rows<R> {
  readonly #production: ProducerRunner<RowsEvent<R>>;
  readonly #signal: AbortSignal | undefined;
  #columns: Promise<ColumnInfo[]> | undefined;
  #taken = false;

  constructor(producer: Producer<RowsEvent<R>>, signal: AbortSignal | undefined) {
    this.#production = new ProducerRunner(producer, signal);
    this.#signal = signal;
  }

  get columns(): Promise<ColumnInfo[]> {
    this.#columns ??= this.#production.read().then((first) => (first as { columns: ColumnInfo[] }).columns);
    this.#columns.catch(ignore);
    return this.#columns;
  }

  batches(): AsyncIterableIterator<R[]> & { return(): Promise<typeof DONE> } {
    if (this.#taken) throw invalidOption('these rows were already read, and can be read only once');
    this.#taken = true;
    let left = false;
    return {
      next: async () => {
        try {
          await this.columns;
          const batch = (await this.#production.read()) as R[] | undefined;
          return batch ? { done: false, value: batch } : DONE;
        } catch (error) {
          if (left) return DONE;
          throw error;
        }
      },
      return: async () => {
        left = true;
        await this.#production.stop();
        return DONE;
      },
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  // Written out, because an async generator costs three promises for each row.
  [Symbol.asyncIterator](): AsyncIterator<R> {
    const batches = this.batches();
    const signal = this.#signal;
    let batch: R[] = [];
    let at = 0;
    let refill: Promise<boolean> | undefined;
    const take = (result: IteratorResult<R[]>) => {
      batch = result.value ?? [];
      at = 0;
      return !result.done;
    };
    const next = (): Promise<IteratorResult<R>> => {
      if (at < batch.length && !signal?.aborted) return Promise.resolve({ done: false, value: batch[at++] as R });
      refill ??= batches
        .next()
        .then(take)
        .finally(() => {
          refill = undefined;
        });
      return refill.then((more) => (more ? next() : DONE));
    };
    return {
      next,
      return: async () => {
        batch = [];
        await batches.return();
        return DONE;
      },
    };
  }

  async toArray(): Promise<R[]> {
    const all: R[] = [];
    for await (const batch of this.batches()) for (const row of batch) all.push(row);
    return all;
  }
}
