import { toHex } from '../../../base/bytes.js';
import { problemError } from '../../../base/problem.js';
import type { TargetColumn } from '../../catalog/table.js';
import { query } from '../context.js';
import { CopyStatement } from '../copy-statement.js';
import { isServerError, type PieceRow, serverProblem } from '../piece.js';

import type { Slot, StagedPiece } from './staged-piece.js';
import type { Target } from './target.js';

export const temporaryName = (stem: string): string =>
  `pg_temp.pg_copy_wasm_${stem}_${toHex(crypto.getRandomValues(new Uint8Array(6)))}`;

/** The temporary table, which serves each segment of an import in turn. */
export class StageTable {
  readonly sql = temporaryName('stage');
  readonly #target: Target;
  readonly #slots = new Set<string>();
  #copy: CopyStatement | undefined;
  #rows = 0;
  #isStale = false;
  #narrowReads = 0;

  constructor(target: Target) {
    this.#target = target;
  }

  get exists(): boolean {
    return this.#slots.size > 0;
  }

  /** Compressing a long value only to compare it would be wasted, and would override how the table stores it. */
  #definitionSql(slots: readonly Slot[]): string {
    const isLong = ({ type }: Slot) => /text|char|json|bytea|\[\]/.test(type);
    const changes = [
      ...slots.map(({ name, type }) => `ADD ${name} ${type}`),
      ...slots.filter(isLong).map(({ name }) => `ALTER ${name} SET STORAGE EXTERNAL`),
      // A small sample tells the planner enough.
      ...slots.map(({ name }) => `ALTER ${name} SET STATISTICS 2`),
    ];
    const create = `CREATE TEMP TABLE ${this.sql} () WITH (toast_tuple_target = 8160) ON COMMIT DROP; `;
    return `${this.exists ? '' : create}ALTER TABLE ${this.sql} ${changes.join(', ')}`;
  }

  /** For a new segment. */
  clear(): void {
    this.#isStale = this.exists;
    this.#rows = 0;
  }

  async write(
    { slots, bytes, rows }: StagedPiece,
    rowAt: (n: number) => PieceRow,
    recycle?: () => void,
  ): Promise<void> {
    const { context } = this.#target;
    const into = `${this.sql} (${slots.map(({ name }) => name)})`;
    if (this.#copy?.into !== into) {
      await this.endCopy();
      const fresh = slots.filter(({ name }) => !this.#slots.has(name));
      const before = [
        ...(this.#isStale ? [`TRUNCATE ${this.sql}`] : []),
        ...(fresh.length > 0 ? [this.#definitionSql(fresh)] : []),
      ];
      if (before.length > 0) await query(context, before.join('; '));
      for (const { name } of fresh) this.#slots.add(name);
      this.#isStale = false;
      this.#copy = new CopyStatement(context, into, 'binary', this.sql.slice('pg_temp.'.length));
      const first = this.#rows;
      // The import may be waiting for its source, so a server error must abort that wait.
      this.#copy.channel.onError((error) => {
        const row = isServerError(error) && error.line ? rowAt(first + error.line - 1) : undefined;
        const column = slots.find(({ name }) => name === error.column)?.column?.name;
        context.lease.abort(row ? problemError(serverProblem(error, row.piece.layout, row, column)) : error);
      });
    }
    this.#rows += rows;
    await this.#copy.write(bytes, recycle);
  }

  /** `next` sends its requests straight after the end of the data. */
  async endCopy(next?: () => Promise<unknown>): Promise<void> {
    const copy = this.#copy;
    this.#copy = undefined;
    await (copy ? copy.end(next) : next?.());
  }

  /** Call it after a segment's last row. The planner needs to know only the columns that are joined on. */
  finish(slotsOf: (column: TargetColumn) => readonly Slot[]): Promise<void> {
    const { context, constraints } = this.#target;
    const names = [
      ...constraints.keys.flatMap(({ reads }) => reads),
      ...constraints.foreignKeys.flatMap(({ parts }) => parts.map(({ column }) => column)),
      ...Object.keys(context.options.lookup ?? {}),
    ];
    const slots = this.#target.inputsOf(names).flatMap((column) => slotsOf(column).map(({ name }) => name));
    return this.endCopy(() => query(context, `ANALYZE ${this.sql} (${['n', ...slots]})`));
  }

  /** Drops the table, which the caller's transaction would otherwise keep until it ends. */
  async drop(): Promise<void> {
    if (this.exists && this.#target.context.nested) await query(this.#target.context, `DROP TABLE ${this.sql}`);
  }

  /** Call it outside any savepoint that may be rolled back. A few scans cost less than an index does. */
  async willReadFew(): Promise<void> {
    if (++this.#narrowReads === 3) await query(this.#target.context, `CREATE INDEX ON ${this.sql} (n)`);
  }
}
