// A transfer is one transaction, or one savepoint inside the caller's.
import { ignore, settlesWithin } from '../base/async.js';
import { CopyError } from '../base/error.js';
import type { Lease } from '../drivers/lease.js';
import type { TransferOptions } from './options.js';

const SAVEPOINT = 'pg_copy_wasm';
// How long a rollback may take, or a commit once its caller has aborted, before the connection is given up.
const DEADLINE_MS = 5000;

const settingText = (value: unknown) => (typeof value === 'object' ? JSON.stringify(value) : String(value));

export class Transaction {
  /** Whether it is a savepoint. */
  readonly nested: boolean;
  readonly #lease: Lease;
  #begun: Promise<unknown> | undefined;
  #ended = false;
  /** The settings to restore: after a savepoint is released, ours would stay in force in the caller's transaction. */
  #earlierSettings: [string, string | null][] = [];

  constructor(lease: Lease) {
    this.#lease = lease;
    this.nested = lease.driver.transaction !== 'none';
  }

  /** Sends BEGIN or SAVEPOINT and then `next`'s requests, so that they share one round trip. */
  async begin<T>(settings: TransferOptions['settings'], next: () => Promise<T>, beginSql = 'BEGIN'): Promise<T> {
    const { driver, signal, wait } = this.#lease;
    signal.throwIfAborted();
    // A ledger begins an import's transaction itself, to claim the file.
    if (this.#begun) return wait(next());
    this.#begun = driver.control(this.nested ? `SAVEPOINT ${SAVEPOINT}` : beginSql);
    const [, , result] = await wait(inOrder([this.#begun, this.set(settings), next()]));
    return result;
  }

  /** Changes settings until the transfer ends. */
  async set(settings: TransferOptions['settings']): Promise<void> {
    const { driver, signal } = this.#lease;
    signal.throwIfAborted();
    const applied = Object.entries(settings ?? {}).map(async ([name, value]): Promise<[string, string | null]> => {
      const sql = 'SELECT pg_catalog.current_setting($1, true), pg_catalog.set_config($1, $2, true)';
      return [name, (await driver.query(sql, [name, settingText(value)])).rows[0]?.[0] ?? null];
    });
    // transaction_read_only cannot be set back, and a savepoint's end undoes it anyway.
    const earlier = (await inOrder(applied)).filter(([name]) => name.toLowerCase() !== 'transaction_read_only');
    this.#earlierSettings.unshift(...earlier.reverse());
  }

  /** From the moment that COMMIT is sent, an abort is too late. `commitSql` may prepare the transaction instead. */
  async commit(commitSql = 'COMMIT'): Promise<void> {
    const { driver, signal, wait } = this.#lease;
    if (this.nested) {
      await wait(
        inOrder(
          this.#earlierSettings.map((setting) => driver.query('SELECT pg_catalog.set_config($1, $2, true)', setting)),
        ),
      );
    }
    signal.throwIfAborted();
    this.#ended = true;
    const sent = driver.control(this.nested ? `RELEASE ${SAVEPOINT}` : commitSql);
    await wait(sent).catch(() => this.#destroyOnTimeout(sent));
    const { command } = await sent.catch((cause) => {
      if (!driver.lost.aborted || this.nested) throw cause;
      throw new CopyError('the connection was lost during COMMIT, so the outcome is unknown', { code: '08007', cause });
    });
    if (command === 'ROLLBACK') throw new CopyError('the server rolled the transaction back', { code: '25P02' });
  }

  /** Never fails: it leaves the connection as it was before the transfer, or closed. */
  async rollBack(): Promise<void> {
    const { driver } = this.#lease;
    if (this.#ended || !this.#begun) return;
    this.#ended = true;
    await driver.interrupt();
    if (!(await this.#begun.then(() => true, ignore))) return;
    // After a failed COPY, PgBouncer frees its server connection only once a statement has failed.
    if (driver.transaction === 'failed') driver.control('SELECT 1').catch(ignore);
    const sent = driver.control(this.nested ? `ROLLBACK TO ${SAVEPOINT}; RELEASE ${SAVEPOINT}` : 'ROLLBACK');
    await this.#destroyOnTimeout(sent);
    await sent.catch((cause) =>
      driver.destroy(new CopyError('the connection was closed, because a rollback failed', { code: '08006', cause })),
    );
  }

  async #destroyOnTimeout(work: Promise<unknown>): Promise<void> {
    if (await settlesWithin(work, DEADLINE_MS)) return;
    this.#lease.driver.destroy(
      new CopyError('the connection was closed, because the server did not answer', { code: '08006' }),
    );
  }
}

/**
 * Waits for pipelined requests. After one fails the rest do too, so this reports the first in
 * the list, and not whichever rejection happens to arrive first.
 */
export async function inOrder<const T extends readonly unknown[]>(
  requests: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  const outcomes = await Promise.allSettled(requests);
  return outcomes.map((outcome) => {
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  }) as { -readonly [K in keyof T]: Awaited<T[K]> };
}
