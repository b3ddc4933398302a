// Asks the server about some staged rows, without writing: what each would do to the table as it now is, which
// constraint it would violate, and which other rows it depends on. A constraint that no query can test is left out, and
// the findings say so. The write still enforces every constraint.
import { CopyError, quoted } from '../../../base/error.js';
import type { Problem } from '../../../base/problem.js';
import type { TargetColumn } from '../../catalog/table.js';
import { identifier } from '../../sql.js';
import { inOrder } from '../../transaction.js';
import { waitsForLaterTable } from '../deferred.js';
import * as sql from './check-sql.js';
import type { ForeignKey, Key } from './constraints.js';
import { isPresentSql, Query, readList } from './query.js';
import { Action, NULL_KEY, type RowActions } from './row-actions.js';
import { type Rows, select } from './rows.js';
import { tryQuery } from './savepoints.js';
import type { Stage } from './stage.js';
import type { Target } from './target.js';

export interface Violation extends Problem {
  /**
   * Whether the violation is certain. If not, a trigger or a hidden row could prove us wrong, and only the write can
   * tell.
   */
  sure: boolean;
  /** Set where later rows of the source could remove the violation. */
  kind?: 'unique' | 'orphan' | undefined;
  /** The rule is the import's, so the server would not refuse the row. */
  isOurs?: boolean;
  precedesConflict?: boolean;
}

/** For one value of a self-referencing key: the rows that would store it, and the rows that refer to it. */
export interface ReferenceGroup {
  parents: number[];
  children: number[];
  violation: Violation;
}

export interface Findings {
  /** By row: why it is bad, whether or not it would be written. */
  invalidRows: Map<number, Violation>;
  /** By row: the first constraint that it would break if it were written. */
  violations: Map<number, Violation>;
  /** Rows whose look-up an earlier row may change. */
  dependent: Set<number>;
  /** By row: earlier rows that share a unique value with it. Its action holds only if they write nothing. */
  earlier: Map<number, number[]>;
  /** By row: the last one before it with the same value of the arbiter. */
  previous: Map<number, number>;
  /** Rows of repeated keys, where only the last update of a key need be written. */
  replaceable: Set<number>;
  /** For each replaceable row, the result of `versionsSql`. */
  versions?: Map<number, [image: number, rank: number]>;
  referenceGroups: ReferenceGroup[];
  /** By parent row: the groups that it is in. */
  groupsByParent: Map<number, ReferenceGroup[]>;
  /** Every key was tested, so we know which rows depend on their order. */
  knowsKeys: boolean;
  /** Every constraint was tested, and is sure. A row that breaks none is good. */
  isComplete: boolean;
  /** With `scopeSql`: whether these rows match all of the stored rows that meet it. */
  matchesAll?: boolean;
}

/** What look-ups in the table itself have found. */
export type LookedUp = Pick<Findings, 'invalidRows' | 'dependent' | 'referenceGroups'>;

export interface CheckSetup {
  actions: RowActions;

  /** For a sync: the condition for the rows of its scope. */
  scopeSql?: string | undefined;
  /** Whether a write can still run in a savepoint that is kept, so that simply trying it is cheap. */
  mayFail: boolean;
  mayReplace: boolean;
}

/** The rows could not be matched to stored rows, and an update cannot go on without that. */
export class MatchFailed extends Error {
  declare cause: CopyError;
}

export const mismatchReason = ({ match }: Target): string =>
  match.length > 0 ? `the key is taken by a row with another value of ${match.join(', ')}` : 'the key is taken';

/** The server's own order: a row that breaks several constraints is told of the first. */
enum Rank {
  NotNull,
  Check,
  Unique,
  Foreign,
}

export class Check {
  readonly #stage: Stage;
  readonly #target: Target;
  readonly #setup: CheckSetup;
  readonly #found: [Rank, readonly number[], Violation][] = [];
  readonly #findings: Findings;
  /** Whether a key's or a foreign key's violation is certain. */
  readonly #sureOfKeys: boolean;
  /**
   * Whether a column could fail a row in a way that no query here tests. That does not matter for a row which a later
   * one replaces.
   */
  readonly #hasUntested: boolean;

  constructor(stage: Stage, setup: CheckSetup, known?: LookedUp) {
    const { target } = stage;
    const { table, constraints } = target;
    this.#stage = stage;
    this.#target = target;
    this.#setup = setup;
    this.#sureOfKeys = !target.hasTriggers;
    const isUntested = (column: TargetColumn) => {
      const { required, referenced } = target.facts(column);
      const isDomain = column.typeOid !== column.baseOid;
      const isUnread = isDomain && (!stage.alwaysSupplies(column) || stage.lookedUp.has(column.name));
      return column.generated || isUnread || (required && !column.notNull) || (referenced && target.assigns(column));
    };
    this.#hasUntested = stage.hasUnreadValues || table.columns.some(isUntested);
    this.#findings = {
      invalidRows: new Map(),
      dependent: new Set(),
      referenceGroups: [],
      ...known,
      violations: new Map(),
      replaceable: new Set(),
      groupsByParent: new Map(),
      earlier: new Map(),
      previous: new Map(),
      knowsKeys: !constraints.unlisted,
      isComplete: this.#sureOfKeys && !table.rowSecurity && !constraints.unlistedBounds,
    };
  }

  get #relation(): string {
    return quoted(this.#target.table.name);
  }

  #knows(names: readonly (string | null)[]): names is readonly string[] {
    return new Query(this.#stage).knows(names);
  }

  /** Whether the key is checked as rows are written. A deferrable key may wait, even until the caller's COMMIT. */
  #isDue({ deferrable }: Key | ForeignKey): boolean {
    return !deferrable || !(this.#target.context.nested || this.#target.stops);
  }

  /** Gives nothing if the query fails, as it does where the role may not read what it asks about. */
  async #tryQuery(build: (query: Query) => string): Promise<(string | null)[][] | undefined> {
    const query = new Query(this.#stage);
    const answer = await tryQuery(this.#target.context, build(query), query.parameters);
    if (!(answer instanceof CopyError)) return answer.rows;
    this.#findings.isComplete = false;
    return undefined;
  }

  async #lists(build: (query: Query) => string): Promise<number[][] | undefined> {
    return (await this.#tryQuery(build))?.[0]?.map(readList);
  }

  #note(rank: Rank, rows: readonly number[], violation: Violation): void {
    if (!violation.sure) this.#findings.isComplete = false;
    this.#found.push([rank, rows, violation]);
  }

  #follow(n: number, before: number): void {
    const { earlier } = this.#findings;
    if (!earlier.get(n)?.push(before)) earlier.set(n, [before]);
  }

  #keyViolation(key: Key, code: number): Violation {
    const part = key.parts[code - NULL_KEY];
    const outside = `the row is outside the partial index ${quoted(key.name)}, so a sync would add it again each time`;
    if (!part) return { code: '23514', constraint: key.name, reason: outside, sure: true, isOurs: true };
    const reason = `the key has NULL in ${part.column === null ? part.sql : quoted(part.column)}, so it can match no stored row`;
    const hint = 'Fill it in, or declare the index with NULLS NOT DISTINCT.';
    return { code: '23502', column: part.column ?? undefined, reason, hint, sure: true, isOurs: true };
  }

  async #match(rows: Rows, key: Key): Promise<void> {
    const target = this.#target;
    const { actions, scopeSql } = this.#setup;
    const usual =
      target.conflict.skipUnchanged && target.updates
        ? Action.Unchanged
        : !target.updates
          ? Action.Ignore
          : target.isSync
            ? Action.Update
            : Action.Insert;
    const query = new Query(this.#stage);
    const answer = await tryQuery(
      target.context,
      sql.matchSql(query, rows, key, { usual, scopeSql }),
      query.parameters,
    );
    if (answer instanceof CopyError) throw new MatchFailed(answer.message, { cause: answer });
    const [numbers = [], codes = []] = answer.rows[0]?.slice(0, 2).map(readList) ?? [];
    const mismatch = { code: '23505', reason: mismatchReason(target), sure: !target.changesNewRows, isOurs: true };
    const { invalidRows } = this.#findings;
    let inScope = rows.length;
    actions.set(rows, usual);
    numbers.forEach((n, at) => {
      const code = (codes[at] as number) & ~sql.OUTSIDE_SCOPE;
      actions.set([n], code);
      if (code !== codes[at] || actions.action(n) === Action.Insert) inScope--;
      if (invalidRows.has(n)) return;
      if (code >= NULL_KEY) invalidRows.set(n, this.#keyViolation(key, code));
      else if (actions.action(n) === Action.Mismatch) invalidRows.set(n, mismatch);
    });
    if (scopeSql) this.#findings.matchesAll = Number(answer.rows[0]?.[2]) === inScope;
  }

  async #findRepeats(rows: Rows, key: Key): Promise<boolean> {
    const target = this.#target;
    const query = new Query(this.#stage);
    const answer = await tryQuery(target.context, sql.repeatsSql(query, rows, key), query.parameters);
    if (answer instanceof CopyError && target.updates && key === target.arbiter)
      throw new MatchFailed(answer.message, { cause: answer });
    if (answer instanceof CopyError) return false;
    const [repeats = [], before = []] = answer.rows[0]?.map(readList) ?? [];
    // An INSERT takes its rows in order, so where a trigger makes all else doubtful, there is nothing to gain by waiting.
    if (!target.updates && !this.#sureOfKeys && !target.table.selfReferences && !target.isSync)
      this.#conflict(repeats, key);
    else repeats.forEach((n, at) => void this.#follow(n, before[at] as number));
    if (key === target.arbiter) repeats.forEach((n, at) => void this.#findings.previous.set(n, before[at] as number));
    return true;
  }

  #conflict(rows: readonly number[], key: Key): void {
    if (this.#target.ignores(key)) {
      this.#setup.actions.set(rows, Action.Ignore);
      return;
    }
    const reason = `duplicate key value violates unique constraint "${key.name}"`;
    const sure = this.#sureOfKeys && this.#isDue(key);
    this.#note(Rank.Unique, rows, { code: '23505', constraint: key.name, reason, sure, kind: 'unique' });
  }

  async #findConflicts(rows: Rows, key: Key): Promise<void> {
    const target = this.#target;
    const findings = this.#findings;
    if (target.generates(key, this.#stage.supplies)) return;
    const isAskable = key.valid && !key.exclusion && this.#knows(key.reads);
    const [knowsRepeats, holders] = await inOrder([
      isAskable && this.#findRepeats(rows, key),
      key === target.arbiter ? [] : isAskable && this.#lists((query) => sql.holdersSql(query, rows, key)),
    ]);
    if (!knowsRepeats || !holders) findings.knowsKeys = false;
    const [taken = [], before = [], after = []] = holders || [];
    this.#conflict(taken, key);
    // An update may take the value from the row that has it.
    taken.forEach((n, at) => {
      if ((before[at] ?? -1) >= 0) this.#follow(n, before[at] as number);
      if ((after[at] ?? -1) >= 0) this.#follow(after[at] as number, n);
    });
  }

  #notNull({ name }: TargetColumn): Violation {
    const reason = `null value in column "${name}" of relation ${this.#relation} violates not-null constraint`;
    return { code: '23502', column: name, reason, sure: !this.#target.changesRows };
  }

  async #findFailedChecks(rows: Rows): Promise<void> {
    const stage = this.#stage;
    const { table, constraints, changesRows } = this.#target;
    const required = stage.supplied.filter(({ notNull }) => notNull);
    const tests = [
      ...required.map((column) => ({
        sql: isPresentSql(identifier(column.name)),
        reads: [column.name],
        rank: Rank.NotNull,
        violation: this.#notNull(column),
      })),
      ...constraints.checks.map(({ name, sql, reads, stable }) => {
        const rule = name === null ? 'partition constraint' : `check constraint "${name}"`;
        const reason =
          name === null && table.kind === 'p'
            ? `no partition of relation ${this.#relation} found for row`
            : `new row for relation ${this.#relation} violates ${rule}`;
        const violation = { code: '23514', constraint: name ?? undefined, reason, sure: stable && !changesRows };
        return { sql, reads, rank: Rank.Check, violation };
      }),
    ];
    const known = tests.filter(({ reads }) => this.#knows(reads));
    if (known.length < tests.length || known.some(({ violation }) => !violation.sure))
      this.#findings.isComplete = false;
    const answer = known.length > 0 && (await this.#tryQuery((query) => sql.checksSql(query, rows, known)));
    for (const [at, list] of answer || []) {
      const { rank, violation } = known[Number(at)] as (typeof known)[number];
      this.#note(rank, readList(list), violation);
    }
  }

  async #findOrphans(rows: Rows, key: ForeignKey): Promise<void> {
    const target = this.#target;
    const stage = this.#stage;
    const findings = this.#findings;
    const columns = key.parts.map(({ column }) => target.column(column));
    // A new row has NULL there, and an update leaves the key as it was.
    const isUntouched = (column: TargetColumn) => !stage.supplies(column) && !column.hasDefault && !column.generated;
    if (!key.unusual && columns.every(isUntouched)) return;
    if (key.unusual || !this.#knows(columns.map(({ name }) => name))) {
      findings.isComplete = false;
      return;
    }
    const offers = key.toItself && this.#knows(key.parts.map(({ parentColumn }) => parentColumn));
    const [orphans, selfReferences] = await inOrder([
      this.#lists((query) => sql.orphansSql(query, rows, key)),
      offers && this.#lists((query) => sql.referenceGroupsSql(query, rows, key)),
    ]);
    const seesAll =
      !!orphans && !key.parentIsSecured && !(key.toItself && (!selfReferences || target.table.rowSecurity));
    const violation: Violation = {
      code: '23503',
      constraint: key.name,
      reason: `insert or update on table ${this.#relation} violates foreign key constraint "${key.name}"`,
      // An update that leaves the key as it was is not checked, which matters if old rows never were.
      sure: this.#sureOfKeys && seesAll && this.#isDue(key) && (key.validated || !target.updates),
      ...(key.toItself && { kind: 'orphan' }),
    };
    if (!violation.sure) findings.isComplete = false;
    const lacking = new Set(orphans?.[0]);
    const referenceGroups = new Map<number, ReferenceGroup>();
    const [sides = [], firsts = []] = selfReferences || [];
    sides.forEach((side, at) => {
      const group = referenceGroups.get(firsts[at] as number) ?? { parents: [], children: [], violation };
      referenceGroups.set(firsts[at] as number, group);
      if (side % 2 === 0) group.parents.push(side >> 1);
      // Where the role may not read the table, we still know which rows may need others of the segment.
      else if (lacking.delete(side >> 1) || !orphans) group.children.push(side >> 1);
    });
    for (const group of referenceGroups.values()) if (group.children.length > 0) findings.referenceGroups.push(group);
    this.#note(Rank.Foreign, [...lacking], violation);
  }

  #testConstraints(rows: Rows): Promise<unknown> {
    const { constraints, updates, otherKeys, context } = this.#target;
    return inOrder([
      this.#findFailedChecks(rows),
      ...(updates ? otherKeys : constraints.keys).map((key) => this.#findConflicts(rows, key)),
      ...constraints.foreignKeys
        .filter(({ sql }) => !waitsForLaterTable(context.lease, sql))
        .map((key) => this.#findOrphans(rows, key)),
    ]);
  }

  /** Each row gets its first violation. */
  #conclude(rows: Rows): void {
    const target = this.#target;
    const stage = this.#stage;
    const findings = this.#findings;
    const { actions } = this.#setup;
    const required = target.table.columns.find(
      (column) => column.notNull && !column.hasDefault && !column.generated && !stage.supplies(column),
    );
    const isNew = (n: number) => actions.action(n) === Action.Insert || actions.action(n) === Action.Ignore;
    if (required) this.#note(Rank.NotNull, [...rows].filter(isNew), this.#notNull(required));
    // A conflict that we cannot see may excuse a row, or keep it from taking a value.
    const isUncertain = !findings.knowsKeys && !!target.conflict.action;
    for (const [rank, some, found] of this.#found.sort(([a], [b]) => a - b)) {
      const violation =
        rank < Rank.Unique
          ? { ...found, precedesConflict: !target.updates }
          : { ...found, sure: found.sure && !isUncertain };
      for (const n of some) if (!findings.violations.has(n)) findings.violations.set(n, violation);
    }
    for (const group of findings.referenceGroups) {
      if (isUncertain && !group.violation.isOurs) group.violation = { ...group.violation, sure: false };
      for (const n of group.parents) findings.groupsByParent.set(n, [...(findings.groupsByParent.get(n) ?? []), group]);
    }
    findings.isComplete &&= findings.knowsKeys;
    findings.matchesAll &&=
      findings.previous.size === 0 && (target.updates || findings.knowsKeys) && !target.hasTriggers;
  }

  /**
   * Finds the repeated keys for which only the last row need be written, since nothing could observe the others.
   * Otherwise a key that occurs a thousand times would take a thousand passes.
   */
  async #findReplaceable(rows: Rows, key: Key): Promise<void> {
    const stage = this.#stage;
    const target = this.#target;
    const findings = this.#findings;
    const { previous, earlier, isComplete, dependent, referenceGroups } = findings;
    const { returning, onChange } = target.context.options;
    const { ifNewer, skipUnchanged } = target.conflict;
    if (previous.size === 0 || !isComplete || returning || onChange || dependent.size + referenceGroups.length > 0)
      return;
    if (target.onUpdate.size > 0) return;
    if (!stage.assigned.every(stage.alwaysReplaces) || (ifNewer && !target.assigns(target.column(ifNewer)))) return;
    const firsts = new Map<number, number>();
    for (const n of rows) {
      const before = previous.get(n);
      if (before !== undefined) firsts.set(before, firsts.get(before) ?? before).set(n, firsts.get(before) as number);
    }
    // A row that shares a unique value with another key's row must be written, so that the other finds it there.
    const shared = new Set<number | undefined>();
    for (const [n, others] of earlier)
      for (const other of others)
        if (firsts.get(other) !== firsts.get(n)) shared.add(firsts.get(other)).add(firsts.get(n));
    const some = rows.filter((n) => firsts.has(n) && !shared.has(firsts.get(n)));
    if (some.length > 0 && (ifNewer || skipUnchanged)) {
      const [numbers, images = [], ranks = []] =
        (await this.#lists((query) => sql.versionsSql(query, some, key))) ?? [];
      if (!numbers) return;
      findings.versions = new Map(numbers.map((n, at) => [n, [images[at] as number, ranks[at] as number]]));
    }
    findings.replaceable = new Set(some);
  }

  /** In place of `run`, for rows that are all new: those that are sure to fail NOT NULL or a check. */
  async findFailedChecks(rows: Rows): Promise<Map<number, Violation>> {
    await this.#findFailedChecks(rows);
    return new Map(
      this.#found.flatMap(([, some, violation]) => (violation.sure ? some.map((n) => [n, violation] as const) : [])),
    );
  }

  /** In place of `run`: whether any value of the arbiter repeats. Also true if the query fails. */
  async hasRepeats(rows: Rows): Promise<boolean> {
    return (await this.#lists((query) => sql.repeatsSql(query, rows, this.#target.arbiter as Key)))?.[0]?.length !== 0;
  }

  async run(rows: Rows): Promise<Findings> {
    const target = this.#target;
    const { actions, mayFail, mayReplace } = this.#setup;
    const { arbiter, updates, stops, table, conflict } = target;
    actions.set(rows, Action.Insert);
    // Where the first bad row ends the import and rows do not depend on each other, the write finds it for less.
    if (stops && mayFail && !updates && !table.selfReferences && !target.isSync && !target.context.options.onSkip) {
      // But the write would accept a NULL in a key of several columns, which we refuse.
      if (arbiter && arbiter.parts.length > 1) await this.#match(rows, arbiter);
      this.#findings.isComplete = false;
      return this.#findings;
    }
    const matched = arbiter && inOrder([this.#match(rows, arbiter), updates && this.#findRepeats(rows, arbiter)]);
    if (conflict.skipUnchanged || conflict.ifNewer) {
      // Most rows of a sync are stored as they are, and those need no more questions.
      await matched;
      const { previous } = this.#findings;
      const changed = select(rows, (n) => actions.writes(n) || (previous.size > 0 && previous.has(n)));
      if (changed.length > 0) await this.#testConstraints(changed);
    } else {
      await inOrder([matched, this.#testConstraints(rows)]);
    }
    this.#conclude(rows);
    if (arbiter && updates && mayReplace) await this.#findReplaceable(rows, arbiter);
    if (this.#hasUntested) this.#findings.isComplete = false;
    return this.#findings;
  }
}
