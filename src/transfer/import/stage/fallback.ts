// Writes the rows of a pass, and finds the bad ones that the check could not. Usually one statement is enough. If the
// server refuses it, as a trigger may, ranges of rows are written in savepoints, and a range that fails is halved. A
// candidate, which is a row with an uncertain violation, is tried by itself.
import { CopyError } from '../../../base/error.js';
import { type Problem, problemError } from '../../../base/problem.js';
import { isTypicalRowError } from '../row-errors.js';
import type { Findings, ReferenceGroup, Violation } from './check.js';
import { parentsFirst } from './parents-first.js';
import { Action, type RowActions } from './row-actions.js';
import { type Rows, select } from './rows.js';
import type { Savepoints } from './savepoints.js';
import { type Schedule, State } from './schedule.js';
import type { FailureSearch } from './search.js';
import type { Stage } from './stage.js';
import { MAX_PASSED_ROWS } from './write-sql.js';
import { type Outcome, writerOf } from './writer.js';

// A row below this size fits any index entry, and a row with this few columns fits a page.
const SHORT_ROW_BYTES = 2000;
const FEW_COLUMNS = 300;

/** Where the rows' outcomes are kept. segment.ts explains each member. */
export interface SegmentState {
  readonly stage: Stage;
  readonly actions: RowActions;
  readonly tools: { savepoints: Savepoints; search: FailureSearch };
  readonly bad: ReadonlyMap<number, Problem>;
  readonly limit: number;
  written(rows: Rows, outcome: Outcome): Promise<void>;
  recordFailure(n: number, error: CopyError): Promise<boolean>;
  readAgain(): Promise<boolean>;
  problemOf(error: CopyError, n: number | undefined): Problem;
}

export class Fallback {
  readonly #segment: SegmentState;
  readonly #findings: Findings;
  readonly #schedule: Schedule;
  readonly #keepsOrder: boolean;
  #expectsConflicts = false;
  /** By child row: the group that it is in. */
  #groupByChild: Map<number, ReferenceGroup> | undefined;

  constructor(segment: SegmentState, findings: Findings, schedule: Schedule, keepsOrder: boolean) {
    this.#segment = segment;
    this.#findings = findings;
    this.#schedule = schedule;
    this.#keepsOrder = keepsOrder;
  }

  readonly #isDue = (n: number) => this.#schedule.state(n) === State.Write && n < this.#segment.limit;

  /** Whether only another session could make a write fail. */
  get #areGood(): boolean {
    const { target, longestRow } = this.#segment.stage;
    const mayBeTooLong = target.constraints.indexesLongValues || target.table.columns.length > FEW_COLUMNS;
    return this.#findings.isComplete && (!mayBeTooLong || longestRow < SHORT_ROW_BYTES);
  }

  get #mostAtOnce(): number {
    const { table, context, listsPassedRows } = this.#segment.stage.target;
    // Citus returns rows shard by shard, so they could not be matched to ours.
    if (table.extension === 'citus' && context.options.returning) return 1;
    return Math.min(this.#segment.tools.search.span, listsPassedRows ? MAX_PASSED_ROWS : Infinity);
  }

  #writing(rows: Rows): () => Promise<Outcome> {
    const { stage, actions, tools } = this.#segment;
    const writeOptions = {
      keepsOrder: this.#keepsOrder,
      expectsConflicts: this.#expectsConflicts || !tools.savepoints.mayKeep,
    };
    return () => writerOf(stage, rows[0] as number).write(stage, rows, actions, writeOptions);
  }

  /** Writes all of the rows, or none and returns the error. */
  async #attempt(rows: Rows, areCandidates: boolean): Promise<CopyError | undefined> {
    const segment = this.#segment;
    const { stage, tools } = segment;
    await stage.moveToTable();
    await stage.willRead(rows);
    const outcome = await tools.savepoints.attempt(this.#writing(rows), this.#areGood && !areCandidates);
    if (!(outcome instanceof CopyError)) return void (await segment.written(rows, outcome));
    // Another transaction may have inserted one of the keys since we asked.
    if (outcome.code !== '23505' || !stage.target.updates || this.#expectsConflicts || areCandidates) return outcome;
    this.#expectsConflicts = true;
    return this.#attempt(rows, false);
  }

  /**
   * Tries COPY if all the rows are new, and returns whether it wrote them. After an error an INSERT follows, which
   * reports the error more exactly.
   */
  async #copy(rows: Rows): Promise<boolean> {
    const segment = this.#segment;
    const { stage, actions, tools } = segment;
    const { takesCopy, conflict } = stage.target;
    if (
      stage.table ||
      !stage.isLarge ||
      !stage.fitsCopy ||
      !takesCopy ||
      (conflict.action && !tools.savepoints.mayKeep)
    )
      return false;
    if (rows.some((n) => actions.action(n) !== Action.Insert)) return false;
    const outcome = await tools.savepoints.attempt(
      () => writerOf(stage, rows[0] as number).copy(stage, rows),
      this.#areGood,
    );
    if (!(outcome instanceof CopyError)) await segment.written(rows, outcome);
    return !(outcome instanceof CopyError);
  }

  /** Takes a row out of the write. The rows that need it as their parent are left to the next pass. */
  #withdraw(first: number, state: State): void {
    const schedule = this.#schedule;
    schedule.set(first, state);
    schedule.reasons.delete(first);
    const gone = [first];
    for (const n of gone) {
      for (const { parents, children, violation } of this.#findings.groupsByParent.get(n) ?? []) {
        // The next pass could only make these candidates too, and would work through a chain one row at a time.
        const areCandidates = !violation.sure && parents.every((parent) => schedule.state(parent) === State.Bad);
        for (const child of children) {
          if (schedule.state(child) !== State.Write) continue;
          if (areCandidates) schedule.reasons.set(child, violation);
          else schedule.set(child, State.Wait);
          if (!areCandidates) gone.push(child);
        }
      }
    }
  }

  /**
   * Assigns an error to one row, or to rows of one cycle. Written alone, each row of a cycle lacks its parent, so a row
   * that fails in any other way is the cause.
   */
  async #assignError(rows: Rows, error: CopyError): Promise<void> {
    const segment = this.#segment;
    const failures: [number, CopyError][] = [];
    for (const n of rows.length > 1 ? rows : []) {
      const outcome = await segment.tools.savepoints.tryAndRollBack(this.#writing(Int32Array.of(n)));
      if (outcome instanceof CopyError) failures.push([n, outcome]);
    }
    const { selfReferences } = segment.stage.target.table;
    const lacksParent = ({ code, constraint = '' }: CopyError) =>
      code === '23503' && selfReferences?.includes(constraint);
    let failedRows = failures.filter(([, failure]) => !lacksParent(failure));
    if (failedRows.length === 0 && lacksParent(error)) failedRows = failures;
    if (failedRows.length === 0)
      failedRows = [[rows.findLast((n) => this.#schedule.reasons.has(n)) ?? (rows.at(-1) as number), error]];
    for (const [n, failure] of failedRows) {
      if (lacksParent(failure) && this.#awaitsParent(n)) continue;
      this.#withdraw(n, (await segment.recordFailure(n, failure)) ? State.Bad : State.Held);
    }
  }

  /** A trigger may have dropped the row's parent, and a later row with that key is still to come. The row then waits too. */
  #awaitsParent(n: number): boolean {
    const schedule = this.#schedule;
    this.#groupByChild ??= new Map(
      this.#findings.referenceGroups.flatMap((group) => group.children.map((child) => [child, group])),
    );
    const group = this.#groupByChild.get(n);
    const state = [State.Wait, State.Held].find((one) =>
      group?.parents.some((parent) => schedule.state(parent) === one),
    );
    if (!group || !state) return false;
    this.#withdraw(n, state);
    schedule.reasons.set(n, group.violation);
    return true;
  }

  /** False if it wrote nothing, and the pass must be done again with no row replacing another. */
  async write(all: Rows): Promise<boolean> {
    const segment = this.#segment;
    const { reasons } = this.#schedule;
    const findings = this.#findings;
    const { stage, tools } = segment;
    const { search } = tools;
    const due = select(all, this.#isDue);
    if (due.length === 0) return true;
    const isCandidate = (n: number) =>
      reasons.has(n) && this.#schedule.state(n) === State.Write && search.isWorthTrying(reasons.get(n) as Violation);
    const isOneSource = stage.sourceOf(due[0] as number) === stage.sourceOf(due.at(-1) as number);
    let failure: CopyError | undefined;
    if (isOneSource && due.length <= this.#mostAtOnce && ![...reasons.keys()].some(isCandidate)) {
      failure = (await this.#copy(due)) ? undefined : await this.#attempt(due, false);
      if (!failure) search.passed(due.length);
      if (!failure) return true;
    }
    if (findings.replaceable.size > 0) return false;

    const { rows, cycles } = parentsFirst(due, findings.referenceGroups);
    for (let at = 0; at < rows.length; ) {
      // A unit is a row or a cycle. A candidate has a statement to itself.
      let end = at;
      let units = 0;
      let candidates: number[] = [];
      const most = failure ? Infinity : this.#mostAtOnce;
      const source = stage.sourceOf(rows[at] as number);
      while (end < rows.length && units < most && candidates.length === 0) {
        const next = cycles.get(end) ?? end + 1;
        const some = reasons.size > 0 ? [...rows.subarray(end, next).filter(isCandidate)] : [];
        if (units > 0 && (some.length > 0 || (!isOneSource && stage.sourceOf(rows[end] as number) !== source))) break;
        end = next;
        units = units + 1;
        candidates = some;
      }
      const some = rows.subarray(at, end).filter(this.#isDue).sort();
      const error = failure ?? (some.length > 0 ? await this.#attempt(some, candidates.length > 0) : undefined);
      failure = undefined;
      for (const n of candidates) search.tried(reasons.get(n) as Violation, !!error);
      if (!error) {
        search.passed(some.length);
        at = end;
      } else if (await segment.readAgain()) {
        for (const n of rows.subarray(at)) if (segment.bad.has(n)) this.#withdraw(n, State.Bad);
      } else if (!isTypicalRowError(error)) {
        throw problemError(segment.problemOf(error, undefined));
      } else if (units > 1) {
        search.failed(units);
      } else {
        if (candidates.length === 0) search.found();
        await this.#assignError(some, error);
      }
    }
    return true;
  }
}
