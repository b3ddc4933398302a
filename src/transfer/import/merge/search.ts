// Loads the good rows of a list, and finds the bad ones, by trying parts of it.
import type { CopyError } from '../../../base/error.js';
import type { Table } from '../../catalog/table.js';
import type { PieceRow } from '../piece.js';
import type { Attempts } from './attempts.js';

// COPY stores rows in batches of up to this many, and only then do their index entries fail.
const UNSTORED_ROWS = 1000;
const LEAST_SPAN = 16;

export type BadRowHandler = (row: PieceRow, error: CopyError) => Promise<void>;

export class Search {
  readonly #attempts: Attempts;
  readonly #table: Table;
  readonly #onBad: BadRowHandler;
  readonly #attempt: Attempts['attempt'];
  /** How many rows to try at once. It follows the distance between bad rows, which keeps the cost linear. */
  #span = Infinity;
  #found = 0;

  constructor(attempts: Attempts, table: Table, onBad: BadRowHandler, attempt = attempts.attempt.bind(attempts)) {
    this.#attempts = attempts;
    this.#table = table;
    this.#onBad = onBad;
    this.#attempt = attempt;
  }

  async settle(rows: readonly PieceRow[]): Promise<void> {
    for (let at = 0; at < rows.length; ) {
      const window = rows.slice(at, at + this.#span);
      const error = await this.#attempt(window);
      const index = error && namedRow(error, window);
      if (!error) this.#span = Math.ceil(this.#span * 1.5);
      else this.#span = Math.max(index === undefined ? Math.ceil(window.length / 2) : 2 * index, LEAST_SPAN);
      at += error ? await this.#resolve(window, error) : window.length;
    }
  }

  async #settleWhole(rows: readonly PieceRow[]): Promise<boolean> {
    const before = this.#found;
    for (let rest = rows; rest.length > 0; ) {
      const error = await this.#attempt(rest);
      rest = error ? rest.slice(await this.#resolve(rest, error)) : [];
    }
    return this.#found === before;
  }

  /** Deals with at least the first of some rows that failed together, and returns with how many. */
  async #resolve(rows: readonly PieceRow[], error: CopyError): Promise<number> {
    const index = rows.length === 1 ? 0 : namedRow(error, rows);
    if (index === undefined) {
      // A foreign key or an INSERT names no row. If the first half is clean, the fault is in the second.
      const half = Math.ceil(rows.length / 2);
      const clean = await this.#settleWhole(rows.slice(0, half));
      return clean && rows.length - half > 1 ? half + (await this.#resolve(rows.slice(half), error)) : half;
    }
    const { checksLate, indexed } = this.#table;
    const sure = checksLate ? 0 : Math.max(0, index - (indexed ? UNSTORED_ROWS : 0));
    await this.#attempts
      .load(rows.slice(0, sure))
      .catch((failure) => Promise.reject(this.#attempts.locate(failure, rows)));
    // The row may have failed only through an earlier one that is itself bad, and is then tried again.
    if (!(await this.#settleWhole(rows.slice(sure, index)))) return index;
    this.#found++;
    await this.#onBad(rows[index] as PieceRow, error);
    return index + 1;
  }
}

function namedRow({ line }: CopyError, rows: readonly PieceRow[]): number | undefined {
  return line !== undefined && line >= 1 && line <= rows.length ? line - 1 : undefined;
}
