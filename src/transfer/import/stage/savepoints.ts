// Runs statements in savepoints, so that a failure does not abort the transaction.
//
// A savepoint that wrote and was released stays in a per-backend cache of 64, and once that overflows every other
// session slows down. So only a limited number are kept. After that, rows that are known to be good are written with no
// savepoint. Others are tried in a savepoint that is always rolled back, and written again if they pass.
import { ignore } from '../../../base/async.js';
import { CopyError } from '../../../base/error.js';
import type { Parameter, QueryResult } from '../../../drivers/driver.js';
import { inOrder } from '../../transaction.js';
import { type LoadContext, query } from '../context.js';
import { mayBeRowError } from '../row-errors.js';

const SAVEPOINT = 'pg_copy_wasm_rows';
const UNDO = `ROLLBACK TO ${SAVEPOINT}; RELEASE ${SAVEPOINT}`;
const KEPT = 40;
// The caller may run many imports in one transaction, and has savepoints of their own.
const KEPT_IF_NESTED = 1;

const asAnswer = (error: unknown) => (mayBeRowError(error) ? error : Promise.reject(error));

/**
 * Runs a read-only query, and returns an error that a row may have caused in place of throwing it. The query is sent at
 * once. Its savepoint is rolled back, and so does not count towards the limit.
 */
export async function tryQuery(
  context: LoadContext,
  sql: string,
  parameters?: readonly Parameter[],
): Promise<QueryResult | CopyError> {
  const [, answer] = await inOrder([
    query(context, `SAVEPOINT ${SAVEPOINT}`),
    query(context, sql, parameters).catch(asAnswer),
    query(context, UNDO),
  ]);
  return answer;
}

export class Savepoints {
  readonly #context: LoadContext;
  #left: number;

  constructor(context: LoadContext) {
    this.#context = context;
    this.#left = context.nested ? KEPT_IF_NESTED : KEPT;
  }

  get mayKeep(): boolean {
    return this.#left > 0;
  }

  async #run<T>(write: () => Promise<T>, keep: boolean): Promise<T | CopyError> {
    const context = this.#context;
    const [, outcome] = await inOrder([query(context, `SAVEPOINT ${SAVEPOINT}`), write().catch(asAnswer)]);
    const isKept = keep && !(outcome instanceof CopyError);
    if (isKept) this.#left--;
    // Waiting for this would cost a round trip. Should it fail, so does whatever follows it.
    query(context, isKept ? `RELEASE ${SAVEPOINT}` : UNDO).catch(ignore);
    return outcome;
  }

  /** Leaves nothing behind, whatever the outcome. */
  tryAndRollBack<T>(write: () => Promise<T>): Promise<T | CopyError> {
    return this.#run(write, false);
  }

  /** Writes all of the rows, or none and returns the error that one of them may have caused. */
  async attempt<T>(write: () => Promise<T>, areGood: boolean): Promise<T | CopyError> {
    if (this.mayKeep) return this.#run(write, true);
    // This one is never released. It gives the rows an xmin that no earlier write of the transaction has.
    if (this.#left-- === 0) await query(this.#context, 'SAVEPOINT pg_copy_wasm_rest');
    const outcome = !areGood && (await this.tryAndRollBack(write));
    return outcome instanceof CopyError ? outcome : write();
  }
}
