// The state of the binary search for rows that the server refuses for a reason that no query could test. It also checks
// whether such an error is really the row's fault.
import { CopyError } from '../../../base/error.js';
import { problemError } from '../../../base/problem.js';
import type { TargetColumn } from '../../catalog/table.js';
import { identifier } from '../../sql.js';
import type { Violation } from './check.js';
import { tryQuery } from './savepoints.js';
import type { Target } from './target.js';

// A trigger that fills a required column makes every row a candidate, and each would cost a statement.
const MAX_FALSE_POSITIVES = 8;

export class FailureSearch {
  /**
   * How many rows to write at once. It is all of them until the server refuses some, and then we close in by halves.
   * Afterwards it follows the distance between such rows, which keeps the cost linear.
   */
  span = Infinity;
  readonly #target: Target;
  /** The refused row is among this many of the next rows. */
  #within = 0;
  #sinceLast = 0;
  /** By a violation's message: how many more of its candidates were bad than were good. */
  readonly #scores = new Map<string, number>();
  /** By the list of omitted columns: the errors that the table's defaults and policies give whatever the row. */
  readonly #tableErrors = new Map<string, string[]>();

  constructor(target: Target) {
    this.#target = target;
  }

  failed(rows: number): void {
    this.#within = rows;
    this.span = Math.max(rows >> 1, 1);
  }

  passed(rows: number): void {
    this.#sinceLast += rows;
    this.#within = Math.max(this.#within - rows, 0);
    if (this.#within > 0) this.span = Math.max(this.#within >> 1, 1);
    else if (rows >= this.span) this.span *= 2;
  }

  found(): void {
    this.span = Math.max(this.#sinceLast, 1);
    this.#within = 0;
    this.#sinceLast = 0;
  }

  isWorthTrying({ reason }: Violation): boolean {
    return (this.#scores.get(reason) ?? 0) > -MAX_FALSE_POSITIVES;
  }

  tried({ reason }: Violation, wasBad: boolean): void {
    this.#scores.set(reason, (this.#scores.get(reason) ?? 0) + (wasBad ? 1 : -1));
  }

  /** A default or a policy may fail by itself, as one does that casts a setting which is empty. */
  async #findTableErrors(omitted: readonly TargetColumn[]): Promise<string[]> {
    const target = this.#target;
    const { table, constraints, context } = target;
    const probes = omitted.flatMap((column) => {
      const { expression } = target.facts(column);
      return !expression || column.generated || expression.startsWith('nextval(')
        ? []
        : `SELECT (${expression})::${column.type.name}`;
    });
    for (const policy of table.rowSecurity ? constraints.policies : [])
      probes.push(`SELECT ${policy} FROM (SELECT (NULL::${table.sql}).* OFFSET 0) AS ${identifier(table.name)}`);
    const answers = await Promise.all(probes.map((sql) => tryQuery(context, sql)));
    return answers.flatMap((answer) => (answer instanceof CopyError ? [answer.message] : []));
  }

  /** For an error that one row gave. Throws if any other row would have given it too. */
  async checkIsRowError(error: CopyError, isSupplied: (column: TargetColumn) => boolean): Promise<void> {
    const target = this.#target;
    if (target.stops) return;
    const { code, message: reason, constraint, detail } = error;
    const key = code === '23505' && target.constraints.keys.find(({ name }) => name === constraint);
    if (key && !target.changesRows && target.generates(key, isSupplied)) {
      const hint = "The column's sequence is behind the stored ids. Move it forward with setval.";
      throw problemError({ code, reason, constraint, detail, hint, cause: error });
    }
    const omitted = target.table.columns.filter((column) => !isSupplied(column));
    const names = JSON.stringify(omitted.map(({ name }) => name));
    const tableErrors = this.#tableErrors.get(names) ?? (await this.#findTableErrors(omitted));
    this.#tableErrors.set(names, tableErrors);
    if (tableErrors.includes(reason)) throw problemError({ code, reason, constraint, detail, cause: error });
  }
}
