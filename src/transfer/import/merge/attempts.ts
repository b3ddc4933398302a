// Writes rows so that a failure can be survived.
//
// A savepoint that wrote and was released stays in a per-backend cache of 64, and once that
// overflows every other session slows down. So only so many are kept. After that, rows are tried
// in a savepoint that is always rolled back, and if they pass, written again without one.
import { ignore } from '../../../base/async.js';
import type { CopyError } from '../../../base/error.js';
import { problemError } from '../../../base/problem.js';
import { reportOf } from '../../../wire/server-error.js';
import type { LoadContext } from '../context.js';
import { type Counts, isServerError, type PieceRow, serverProblem } from '../piece.js';
import type { RowWriter } from './writes.js';

const SAVEPOINT = 'pg_copy_wasm_rows';
const KEPT_SAVEPOINTS = 40;
// The caller may run many imports in one transaction, and has savepoints of their own.
const KEPT_SAVEPOINTS_IF_NESTED = 1;

/** Whether a row could have caused the error, and not the session or the server. */
export const mayBlameRow = (error: unknown): error is CopyError =>
  isServerError(error) && !/^(08|25|3B|40|53|55|57|58|XX)/.test(error.code);

/** A data exception, a broken constraint, a value that its type refused, a RAISE, or a policy. */
const blamesRow = (error: CopyError) =>
  /^(2[1237]|44|54000|P0)/.test(error.code) ||
  error.column !== undefined ||
  /^(exec_stmt_raise|ExecWithCheckOptions)$/.test(reportOf(error)?.routine ?? '');

export class Attempts {
  readonly counts: Counts = { loaded: 0, updated: 0 };
  statements = 0;
  readonly #context: LoadContext;
  readonly #writer: RowWriter;
  #savepointsLeft: number;

  constructor(context: LoadContext, writer: RowWriter) {
    this.#context = context;
    this.#writer = writer;
    this.#savepointsLeft = context.nested ? KEPT_SAVEPOINTS_IF_NESTED : KEPT_SAVEPOINTS;
  }

  /** Whether rows that pass are written only once. */
  get isCheap(): boolean {
    return this.#savepointsLeft > 0;
  }

  #write(rows: readonly PieceRow[]): Promise<Counts> {
    this.statements++;
    return this.#writer.write(rows);
  }

  async #keep({ loaded, updated }: Counts): Promise<void> {
    await this.#writer.kept?.();
    this.counts.loaded += loaded;
    this.counts.updated += updated;
  }

  async run(sql: string): Promise<void> {
    const { driver, wait, signal } = this.#context.lease;
    signal.throwIfAborted();
    await wait(driver.query(sql));
  }

  /** Loads the rows, or loads none and returns the error that one of them caused. */
  async attempt(rows: readonly PieceRow[]): Promise<CopyError | undefined> {
    const { driver, signal } = this.#context.lease;
    signal.throwIfAborted();
    // If this fails, so does the write behind it.
    driver.query(`SAVEPOINT ${SAVEPOINT}`).catch(ignore);
    let counts: Counts;
    try {
      counts = await this.#write(rows);
    } catch (error) {
      if (!mayBlameRow(error)) throw this.locate(error, rows);
      await this.undo(SAVEPOINT);
      if (blamesRow(error) || (await this.#writer.findColumn?.(rows, error))) return error;
      throw this.locate(error, rows);
    }
    if (this.#savepointsLeft-- > 0) {
      await this.#keep(counts);
      await this.run(`RELEASE ${SAVEPOINT}`);
    } else {
      await this.undo(SAVEPOINT);
      await this.load(rows).catch((error) => Promise.reject(this.locate(error, rows)));
    }
    return undefined;
  }

  undo(savepoint: string): Promise<void> {
    const { driver } = this.#context.lease;
    // After a failed COPY, PgBouncer is in step again only once a statement has failed.
    if (driver.transaction === 'failed') driver.query('SELECT 1').catch(ignore);
    return this.run(`ROLLBACK TO ${savepoint}; RELEASE ${savepoint}`);
  }

  /** With no savepoint: a failure is the end of the transaction. */
  async load(rows: readonly PieceRow[]): Promise<void> {
    if (rows.length > 0) await this.#keep(await this.#write(rows));
  }

  locate(error: unknown, rows: readonly PieceRow[]): unknown {
    if (!isServerError(error)) return error;
    return problemError(serverProblem(error, (rows[0] as PieceRow).piece.layout, rows[(error.line ?? 0) - 1]));
  }
}
