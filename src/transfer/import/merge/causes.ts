// What an import learns about why the server refuses rows.
import { CopyError } from '../../../base/error.js';
import { problemError } from '../../../base/problem.js';
import type { TargetColumn } from '../../catalog/table.js';
import { identifier } from '../../sql.js';
import type { Attempts } from './attempts.js';
import { Unmatched } from './blame.js';
import type { Breach } from './findings.js';
import type { Target } from './target.js';

// A trigger that fills a required column makes every row a suspect, and each would cost a statement.
const FALSE_ALARMS_ALLOWED = 8;

export class Causes {
  readonly #target: Target;
  readonly #attempts: Attempts;
  /** By a rule's words: how many more of its suspects were bad than were good. */
  readonly #credit = new Map<string, number>();
  /** By the omitted columns: the errors that the table gives with no row at all. */
  readonly #standing = new Map<string, string[]>();

  constructor(target: Target, attempts: Attempts) {
    this.#target = target;
    this.#attempts = attempts;
  }

  heeds({ reason }: Breach): boolean {
    return (this.#credit.get(reason) ?? 0) > -FALSE_ALARMS_ALLOWED;
  }

  note({ reason }: Breach, wasBad: boolean): void {
    this.#credit.set(reason, (this.#credit.get(reason) ?? 0) + (wasBad ? 1 : -1));
  }

  /** A default or a policy may fail by itself, as one does that casts a setting which is empty. */
  async #standingErrors(omitted: readonly TargetColumn[]): Promise<string[]> {
    const { table, rules } = this.#target;
    const probes = omitted.flatMap(({ name, type }) =>
      rules.defaults
        .filter(([column, sql]) => column === name && !sql.startsWith('nextval('))
        .map(([, sql]) => `SELECT (${sql})::${type.name}`),
    );
    for (const policy of table.rowSecurity ? rules.policies : [])
      probes.push(`SELECT ${policy} FROM (SELECT (NULL::${table.sql}).* OFFSET 0) AS ${identifier(table.name)}`);
    const answers = await Promise.all(probes.map((sql) => this.#attempts.ask(sql)));
    return answers.flatMap((answer) => (answer instanceof CopyError ? [answer.message] : []));
  }

  /** For an error that one row gave. Throws if any other row would have given it too. */
  async check(error: CopyError, supplied: readonly TargetColumn[]): Promise<void> {
    const target = this.#target;
    if (error instanceof Unmatched) throw error;
    if (target.stops) return;
    const { code, message: reason, constraint, detail } = error;
    const key = code === '23505' && target.rules.keys.find(({ name }) => name === constraint);
    if (key && !target.changesRows && target.generates(key, supplied)) {
      const hint = "The column's sequence is behind the stored ids. Move it forward with setval.";
      throw problemError({ code, reason, constraint, detail, hint, cause: error });
    }
    const omitted = target.omitted(supplied);
    const names = JSON.stringify(omitted.map(({ name }) => name));
    const standing = this.#standing.get(names) ?? (await this.#standingErrors(omitted));
    this.#standing.set(names, standing);
    if (standing.includes(reason)) throw problemError({ code, reason, constraint, detail, cause: error });
  }
}
