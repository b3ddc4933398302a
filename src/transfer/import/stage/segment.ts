// Gives each row of a stage its outcome, as if each had been written by itself, in order. Most segments take one pass:
//
//   read       finds the values that their type refuses, and joins the look-ups
//   check      asks what each row would do, and which constraints it would violate
//   schedule   says which rows can get their outcome now
//   write      writes the good ones. If the server refuses them all the same, fallback.ts finds the row.
import type { CopyError } from '../../../base/error.js';
import { type Problem, problemError } from '../../../base/problem.js';
import { inOrder } from '../../transaction.js';
import { cellOf, serverProblem } from '../piece.js';
import { isTypicalRowError } from '../row-errors.js';
import { validateRow } from '../steps/validate.js';
import {
  Check,
  type Findings,
  type LookedUp,
  MatchFailed,
  mismatchReason,
  type ReferenceGroup,
  type Violation,
} from './check.js';
import { Fallback, type SegmentState } from './fallback.js';
import type { LookupJoin, Miss } from './lookup.js';
import { Action, RowActions } from './row-actions.js';
import { type Rows, select } from './rows.js';
import type { Savepoints } from './savepoints.js';
import { type Policy, Schedule, State } from './schedule.js';
import type { FailureSearch } from './search.js';
import type { Stage } from './stage.js';
import { columnsToRead, findUnreadable, readValuesSql } from './unreadable.js';
import { KEYLESS_MARKER, MISMATCH_MARKER } from './write-sql.js';
import { type Outcome, type Writer, writerOf } from './writer.js';

const SMALLEST_PASS = 32;

/** What outlasts a segment. */
export interface Tools {
  savepoints: Savepoints;
  search: FailureSearch;
  lookups: readonly LookupJoin[];
  /** The writer of the current source. */
  writer: Writer;
}

export interface SegmentSetup {
  /** No row of the source comes after these, so a parent that is missing now is missing for good. */
  endsSource: boolean;
  /** One more bad row than this ends the import. */
  allowance: number;
  /** Where these are all the rows of a sync: the condition for the stored rows that it may delete. */
  scopeSql: string | undefined;
}

export class Segment implements SegmentState {
  readonly bad = new Map<number, Problem>();
  /** By a column: why some row has no value for it that the server could read. */
  readonly unreadable = new Map<string, Problem>();
  /** Rows whose key was taken, and whether they replaced an earlier row of the source. Only `onSkip` needs them. */
  readonly skips: [n: number, kept: boolean][] = [];
  /** In a sync, a row whose unique value is taken waits, since the row that has it may be one to delete. */
  holdsDuplicates = false;
  /** With `scopeSql`: every stored row of the scope has its row in the source. */
  matchesAll = false;
  readonly actions: RowActions;
  /** The rows from this one on need no outcome, since the import will have failed by then. */
  limit = Infinity;
  readonly #setup: SegmentSetup;
  /** Rows that the server has refused for something that later rows could change. */
  readonly #postponed = new Map<number, Violation>();
  /** Rows that follow a written row with their key. */
  readonly #followers = new Set<number>();
  /** For `onSkip`: each row's nearest earlier one with its key, and the rows that were written or replaced. */
  readonly #previous = new Map<number, number>();
  readonly #written = new Set<number>();
  readonly #validated = new Set<number>();
  #hasReadAll = false;
  #seesAll = true;
  #mayReplace = true;
  /** The last pass gave no row its outcome. */
  #wasStuck = false;

  constructor(
    readonly stage: Stage,
    readonly tools: Tools,
    setup: SegmentSetup,
  ) {
    this.#setup = setup;
    this.actions = new RowActions(stage.count);
  }

  refuse(n: number, problem: Problem): void {
    if (this.bad.has(n)) return;
    const row = this.stage.row(n);
    const column = problem.column ?? this.stage.target.columnUnder(problem.constraint);
    const value = problem.value ?? cellOf(row, column) ?? undefined;
    const { code, reason, constraint, detail, hint, cause } = problem;
    this.bad.set(n, { code, reason, line: this.stage.line(n), column, value, constraint, detail, hint, cause });
    const { allowance } = this.#setup;
    if (allowance === 0) this.limit = Math.min(this.limit, n);
    else if (this.bad.size === allowance + 1) this.limit = [...this.bad.keys()].reduce((a, b) => Math.max(a, b));
  }

  problemOf(error: CopyError, n: number | undefined, column = error.column): Problem {
    const { target, pieces } = this.stage;
    if (error.message.includes(MISMATCH_MARKER)) return { code: '23505', reason: mismatchReason(target) };
    if (error.message.includes(KEYLESS_MARKER))
      return {
        code: '23502',
        reason: 'the key has a NULL, or is outside its partial index, so it can match no stored row',
      };
    const row = n === undefined ? undefined : this.stage.row(n);
    return serverProblem(
      error,
      pieces[0]?.layout ?? { columns: [] },
      row,
      column ?? target.columnUnder(error.constraint),
    );
  }

  holds({ kind }: Pick<Violation, 'kind'>): boolean {
    if (kind !== 'orphan') return kind === 'unique' && this.holdsDuplicates;
    return !(this.#setup.endsSource && this.#seesAll && this.limit === Infinity);
  }

  /** Records the error that the server gave for one row. False if the row is postponed, and not yet bad. */
  async recordFailure(n: number, error: CopyError): Promise<boolean> {
    const { code, constraint = '' } = error;
    const problem = this.problemOf(error, n);
    const isOrphan = code === '23503' && this.stage.target.table.selfReferences?.includes(constraint);
    const kind = isOrphan ? 'orphan' : /^23(505|P01)$/.test(code) ? 'unique' : undefined;
    await this.tools.search.checkIsRowError(error, (column) => this.stage.has(n, column));
    if (this.holds({ kind })) this.#postponed.set(n, { ...problem, sure: true, kind });
    else this.refuse(n, problem);
    return this.bad.has(n);
  }

  /** The rows that still need an outcome. */
  open(rows: Rows): Rows {
    return this.bad.size === 0 ? rows : select(rows, (n) => n < this.limit && !this.bad.has(n));
  }

  #refuseValue([n, problem]: Miss, column: string): void {
    if (!this.unreadable.has(column)) this.unreadable.set(column, { ...problem, column, line: this.stage.line(n) });
    this.refuse(n, problem);
  }

  async #readValues(rows: Rows, everyColumn: boolean): Promise<void> {
    const { stage } = this;
    const found = await findUnreadable(
      stage,
      rows,
      columnsToRead(stage, everyColumn),
      readValuesSql,
      this.#setup.allowance === 0,
    );
    for (const { rows: same, column, error } of found)
      for (const n of same) this.#refuseValue([n, this.problemOf(error, n, column.name)], column.name);
  }

  /**
   * After a failure, has the server read the values that the core had accepted. It does so only once. True if that
   * found a bad row.
   */
  async readAgain(): Promise<boolean> {
    const known = this.bad.size;
    if (!this.#hasReadAll) await this.#readValues(this.open(this.stage.all), true);
    this.#hasReadAll = true;
    return this.bad.size > known;
  }

  /** Returns the rows that are good so far. */
  async read(): Promise<Rows> {
    const { stage } = this;
    const all = this.stage.all;
    for (const lookup of this.tools.lookups) {
      const unreadable = await lookup.findUnreadable(stage, all, this.#setup.allowance === 0);
      const out = new Set(unreadable.map(([n]) => n));
      for (const miss of unreadable) this.#refuseValue(miss, lookup.name);
      // A sync needs the key of a bad row too.
      const rows = lookup.isTarget ? all.subarray(0, 0) : all.filter((n) => n < this.limit && !out.has(n));
      for (const miss of await lookup.resolve(stage, rows)) this.#refuseValue(miss, lookup.name);
    }
    await this.#readValues(all, false);
    return this.open(all);
  }

  /** For the keys of bad rows: looks these columns up in the table itself, as it now is. */
  async resolveKeys(rows: Rows, names: readonly string[]): Promise<void> {
    for (const lookup of this.tools.lookups) {
      if (!lookup.isTarget || !names.includes(lookup.name) || this.unreadable.has(lookup.name)) continue;
      for (const miss of await lookup.resolve(this.stage, rows)) this.#refuseValue(miss, lookup.name);
    }
  }

  /** Look-ups in the table itself, and `validate`, which sees what they found. */
  async #resolveSelfLookups(rows: Rows): Promise<LookedUp> {
    const { stage } = this;
    const { lookups } = this.tools;
    const invalidRows = new Map<number, Violation>();
    const dependent = new Set<number>();
    const referenceGroups: ReferenceGroup[] = [];
    const own = lookups.filter(({ isTarget }) => isTarget);
    const missesOf = await inOrder(own.map(async (lookup) => new Map(await lookup.resolve(stage, rows))));
    for (const [at, lookup] of own.entries()) {
      const misses = missesOf[at] as Map<number, Problem>;
      const [offers, dependentRows] = await inOrder([
        lookup.findStagedMatches(stage, rows, misses),
        lookup.findDependent(stage, rows, [...misses.keys()]),
      ]);
      const served = new Set(offers.flatMap(({ children }) => children));
      for (const group of offers) referenceGroups.push(group);
      for (const n of dependentRows) if (!served.has(n)) dependent.add(n);
      for (const [n, problem] of misses)
        if (!served.has(n) && !invalidRows.has(n)) invalidRows.set(n, { ...problem, sure: true, isOurs: true });
    }

    const { context } = stage.target;
    const validate = lookups.length > 0 && context.options.validate;
    for (const n of validate ? rows : []) {
      if (
        !validate ||
        n >= this.limit ||
        invalidRows.has(n) ||
        dependent.has(n) ||
        this.#validated.has(n) ||
        stage.row(n).piece.isValidated
      )
        continue;
      this.#validated.add(n);
      const problem = await validateRow(context, validate, stage.texts(n), stage.line(n));
      if (!problem) continue;
      this.refuse(n, problem);
      invalidRows.set(n, { ...problem, sure: true, isOurs: true });
    }
    return { invalidRows, dependent, referenceGroups };
  }

  #policy(findings: Findings): Policy {
    const { stage, actions } = this;
    const { search, lookups } = this.tools;
    const { target } = stage;
    const isUncertain = (n: number) => target.changesNewRows && stage.mayPropose(n);
    return {
      treat: (violation) => {
        if (!violation.sure && !search.isWorthTrying(violation)) return undefined;
        if (this.holds(violation)) return State.Held;
        // Where the row ends the import, its error should be the server's own.
        return violation.sure && (violation.isOurs || !target.stops) ? State.Bad : State.Write;
      },
      sends: (n) => (target.updates ? isUncertain(n) : actions.action(n) === Action.Ignore && !findings.isComplete),
      keepsOrder: target.reactsToInsert || !findings.knowsKeys || lookups.some(({ isTarget }) => isTarget),
      locks: target.updates || target.tracksConflicts,
    };
  }

  #skip(n: number, action: Action): void {
    if (action === Action.Unchanged) writerOf(this.stage, n).counts.unchanged++;
    else if (this.stage.target.context.options.onSkip) this.skips.push([n, false]);
  }

  /** Records the outcome of a write that has been kept. */
  async written(rows: Rows, outcome: Outcome): Promise<void> {
    const { stage, actions } = this;
    await writerOf(stage, rows[0] as number).keep(stage, outcome, actions);
    for (const [n, action] of outcome.passed) {
      actions.set([n], action);
      this.#skip(n, action);
    }
    // Here the statement cannot say which rows it ignored.
    const { changesNewRows, listsPassedRows, table } = stage.target;
    if ((changesNewRows && !listsPassedRows) || table.extension === 'citus')
      for (const n of rows) if (actions.action(n) === Action.Ignore) this.#skip(n, Action.Ignore);
  }

  #noteReplacing(rows: Rows, schedule: Schedule, { previous }: Findings): void {
    const written = new Set<number>();
    for (const n of rows) {
      const state = schedule.state(n);
      const writes = state === State.Replaced || (state === State.Write && this.actions.writes(n) && !this.bad.has(n));
      const before = previous.get(n);
      // A later pass no longer has the rows that are done.
      if (before !== undefined && !this.#previous.has(n)) this.#previous.set(n, before);
      if (writes) this.#written.add(n);
      if (written.has(before ?? -1)) this.#followers.add(n);
      if (writes || this.#followers.has(n)) written.add(n);
      if (writes && (this.#followers.has(n) || this.actions.isOurs(n))) this.skips.push([n, true]);
    }
  }

  /** The row whose place this one took, unless that is in an earlier segment. */
  replacedBy(n: number): number | undefined {
    let before = this.#previous.get(n);
    while (before !== undefined && !this.#written.has(before)) before = this.#previous.get(before);
    return before;
  }

  /** Returns the rows that are left, and how many of those are held. */
  async #pass(rows: Rows): Promise<{ left: Rows; held: number }> {
    const { stage, actions } = this;
    const { savepoints } = this.tools;
    await stage.willRead(rows);
    const scopeSql = rows.length === stage.count ? this.#setup.scopeSql : undefined;
    const setup = {
      actions,

      scopeSql,
      mayFail: savepoints.mayKeep,
      mayReplace: this.#mayReplace,
    };
    const findings = await new Check(stage, setup, await this.#resolveSelfLookups(rows)).run(rows);
    this.matchesAll ||= !!findings.matchesAll;
    for (const [n, violation] of this.#postponed) if (this.holds(violation)) findings.invalidRows.set(n, violation);

    const policy = this.#policy(findings);
    const schedule = new Schedule(rows, findings, actions, {
      ...policy,
      keepsOrder: policy.keepsOrder && !this.#wasStuck,
    });
    const refuseBad = () =>
      schedule.reasons.forEach((reason, n) => void (schedule.state(n) === State.Bad && this.refuse(n, reason)));
    // A bad row may spare us the rows after it. But a pass that replaces rows may have to be done again.
    if (findings.replaceable.size === 0) refuseBad();
    const isKept = await new Fallback(this, findings, schedule, policy.keepsOrder).write(rows);
    if (!isKept) {
      this.#mayReplace = false;
      return this.#pass(this.open(rows));
    }
    refuseBad();
    const left = select(rows, (n) => {
      if (schedule.state(n) === State.Skip) this.#skip(n, actions.action(n));
      return schedule.state(n) >= State.Wait;
    });
    if (stage.target.context.options.onSkip && stage.target.updates) this.#noteReplacing(rows, schedule, findings);

    const held = left.filter((n) => schedule.state(n) === State.Held).length;
    // Rows may wait for each other, if one is behind another's key and is also its parent.
    const stuck = this.#seesAll && left.length === rows.length && held < left.length;
    // Or a parent waits only to keep the order, and may then be written early.
    const mayGoAhead = stuck && policy.keepsOrder && !this.#wasStuck;
    this.#wasStuck = stuck;
    const [n, reason] =
      (stuck && !mayGoAhead && [...schedule.reasons].find(([one]) => schedule.state(one) === State.Wait)) || [];
    if (n === undefined || !reason) return { left, held };
    if (this.holds(reason)) this.#postponed.set(n, reason);
    else this.refuse(n, reason);
    return { left, held };
  }

  /** Returns the rows that are held. */
  async apply(given: Rows): Promise<Rows> {
    const rows = given.slice();
    for (let start = 0, size = rows.length; ; ) {
      let end = rows.length;
      if (this.limit < Infinity) while (end > start && (rows[end - 1] as number) >= this.limit) end--;
      const stop = Math.min(start + size, end);
      const some = this.open(rows.subarray(start, stop));
      if (some.length === 0 && stop === end) return some;
      this.#seesAll = stop === end;
      let left = some;
      let held = 0;
      try {
        if (some.length > 0) ({ left, held } = await this.#pass(some));
      } catch (error) {
        if (!(error instanceof MatchFailed)) throw error;
        if (await this.readAgain()) continue;
        if (!isTypicalRowError(error.cause)) throw problemError(this.problemOf(error.cause, undefined));
        if (some.length === 1) this.refuse(some[0] as number, this.problemOf(error.cause, some[0]));
        size = Math.max((stop - start) >> 1, 1);
        continue;
      }
      if (this.#seesAll && held === left.length) return this.open(left);
      // A pass takes a few times as many rows as the last one finished, so that the work stays linear.
      const finished = stop - start - left.length;
      size = finished === 0 ? 2 * size : held + Math.max(4 * finished, SMALLEST_PASS);
      start = stop - left.length;
      rows.set(left, start);
    }
  }
}
