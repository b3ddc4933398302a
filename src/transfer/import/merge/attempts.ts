// Runs statements so that a failure can be survived.
//
// A savepoint that wrote and was released stays in a per-backend cache of 64, and once that
// overflows every other session slows down. So only so many are kept. After that, rows whose
// outcome is foreseen are written with none. Others are rehearsed in a savepoint that is always
// rolled back, and if they pass, written again.
import { ignore } from '../../../base/async.js';
import { CopyError } from '../../../base/error.js';
import type { Parameter, QueryResult } from '../../../drivers/driver.js';
import type { LoadContext } from '../context.js';
import { mayBlameRow } from './blame.js';

const SAVEPOINT = 'pg_copy_wasm_rows';
const QUESTION = 'pg_copy_wasm_question';
const CHECKPOINT = 'pg_copy_wasm_checkpoint';
const KEPT_SAVEPOINTS = 40;
// The caller may run many imports in one transaction, and has savepoints of their own.
const KEPT_SAVEPOINTS_IF_NESTED = 1;

export class Attempts {
  readonly #context: LoadContext;
  #savepointsLeft: number;
  #hasCheckpoint = false;

  constructor(context: LoadContext) {
    this.#context = context;
    this.#savepointsLeft = context.nested ? KEPT_SAVEPOINTS_IF_NESTED : KEPT_SAVEPOINTS;
  }

  get canKeep(): boolean {
    return this.#savepointsLeft > 0;
  }

  async run(sql: string, parameters?: readonly Parameter[]): Promise<QueryResult> {
    const { driver, wait, signal } = this.#context.lease;
    signal.throwIfAborted();
    return wait(driver.query(sql, parameters));
  }

  /** For a query that writes nothing, and so costs no savepoint. It is sent at once, and its error is an answer too. */
  async ask(sql: string, parameters?: readonly Parameter[]): Promise<QueryResult | CopyError> {
    const { driver, signal } = this.#context.lease;
    signal.throwIfAborted();
    driver.query(`SAVEPOINT ${QUESTION}`).catch(ignore);
    const answer = driver.query(sql, parameters);
    answer.catch(ignore);
    await this.run(`ROLLBACK TO ${QUESTION}; RELEASE ${QUESTION}`);
    return answer.catch((error) => (mayBlameRow(error) ? error : Promise.reject(error)));
  }

  async #undo(savepoint: string): Promise<void> {
    const { driver, signal } = this.#context.lease;
    signal.throwIfAborted();
    // After a failed COPY, PgBouncer is in step again only once a statement has failed.
    if (driver.transaction === 'failed') driver.query('SELECT 1').catch(ignore);
    await this.run(`ROLLBACK TO ${savepoint}; RELEASE ${savepoint}`);
  }

  async #inSavepoint<T>(write: () => Promise<T>, keep: boolean): Promise<T | CopyError> {
    const { driver, signal } = this.#context.lease;
    signal.throwIfAborted();
    // If this fails, so does the write behind it.
    driver.query(`SAVEPOINT ${SAVEPOINT}`).catch(ignore);
    const outcome = await write().catch((error) => (mayBlameRow(error) ? error : Promise.reject(error)));
    if (outcome instanceof CopyError || !keep) {
      await this.#undo(SAVEPOINT);
    } else {
      this.#savepointsLeft--;
      await this.run(`RELEASE ${SAVEPOINT}`);
    }
    return outcome;
  }

  /** Needs `canKeep`. Writes all of the rows, or none and returns the error that one of them may have caused. */
  keep<T>(write: () => Promise<T>): Promise<T | CopyError> {
    return this.#inSavepoint(write, true);
  }

  /** Leaves nothing behind, whatever the outcome. */
  rehearse<T>(write: () => Promise<T>): Promise<T | CopyError> {
    return this.#inSavepoint(write, false);
  }

  /** A failure here ends the import. It undoes earlier writes too, and leaves the session fit to look for the cause. */
  async risk<T>(write: () => Promise<T>): Promise<T | CopyError> {
    if (!this.#hasCheckpoint) await this.run(`SAVEPOINT ${CHECKPOINT}`);
    this.#hasCheckpoint = true;
    try {
      return await write();
    } catch (error) {
      if (!mayBlameRow(error)) throw error;
      await this.#undo(CHECKPOINT);
      return error;
    }
  }
}
