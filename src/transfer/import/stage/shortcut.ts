// Skips the check of keys for a large segment. That check costs a third as much as the write, and most large sources
// are alike from start to end. So the segment is first written in a savepoint, as if it were like the one before. If
// the server refuses that, it is rolled back and the segment gets the full check. The outcome is the same either way.
import { CopyError } from '../../../base/error.js';
import { gatherFields } from './arrays.js';
import { Check } from './check.js';
import { Action } from './row-actions.js';
import { type Rows, select } from './rows.js';
import type { Segment } from './segment.js';
import type { Stage } from './stage.js';
import type { Slot, StagedPiece } from './staged-piece.js';
import type { Target } from './target.js';

/**
 *   new       all rows are new and good: COPY them
 *   checked   no key is taken, but some rows fail NOT NULL or a check: find those, and COPY the rest
 *   stored    some keys are stored, and no row is bad: UPDATE those, and leave the rest
 */
type Expectation = 'new' | 'checked' | 'stored' | undefined;

export class Shortcut {
  #expected: Expectation;
  /** The last UPDATE left some rows, so the next may have repeated keys. */
  #hasMissed = false;
  readonly #target: Target;
  readonly #mayCopy: boolean;
  readonly #mayUpdate: boolean;

  constructor(target: Target) {
    const { arbiter, updates, conflict, constraints, context } = target;
    // A sync must match its rows in any case. A key that is partly NULL is refused by us, and not by the server.
    const parts = arbiter?.parts ?? [];
    const mayLackPart =
      parts.length > 1 && parts.some(({ column }) => column === null || !target.column(column).notNull);
    this.#target = target;
    this.#expected = !target.stops && !updates && constraints.checks.length > 0 ? 'checked' : 'new';
    this.#mayCopy = target.takesCopy && !target.isSync && !mayLackPart;
    const dependsOnOrder = target.otherKeys.length > 0 || constraints.unlisted || !!context.options.onSkip;
    this.#mayUpdate =
      target.takesCopy && updates && !target.isSync && !dependsOnOrder && !conflict.skipUnchanged && !conflict.ifNewer;
  }

  /** Whether it would try these rows by COPY, which needs no temporary table. */
  willCopy(stage: Stage): boolean {
    // A failure would leave a gap in the ids.
    const drawsIds = stage.target.table.columns.some((column) => column.sequence && !stage.supplies(column));
    return this.#mayCopy && stage.fitsCopy && !drawsIds && (this.#expected === 'new' || this.#expected === 'checked');
  }

  /** Prepares a piece's arrays while the server is busy, so that the server need not wait for them later. */
  prepare(piece: StagedPiece): void {
    if (this.#expected !== 'checked' || !this.#mayCopy) return;
    const isChecked = ({ column }: Slot) =>
      !!column && !column.type.array && (column.notNull || !!this.#target.facts(column).consulted);
    gatherFields(piece, piece.slots.filter(isChecked));
  }

  /** Returns the rows that still need an outcome. */
  async tryOn(segment: Segment, rows: Rows): Promise<Rows> {
    const { stage, actions } = segment;
    const { savepoints, writer } = segment.tools;
    if (!stage.isLarge || rows.length === 0 || !savepoints.mayKeep) return rows;
    const check = new Check(stage, { actions, mayFail: true, mayReplace: false });
    if (this.willCopy(stage) && !stage.table) {
      const failing = this.#expected === 'checked' ? await check.findFailedChecks(rows) : undefined;
      const good = failing ? select(rows, (n) => !failing.has(n)) : rows;
      const refuseFailing = () => failing?.forEach((violation, n) => void segment.refuse(n, violation));
      const outcome =
        good.length > 0 && (await savepoints.attempt(() => writer.copy(stage, good, refuseFailing), false));
      if (outcome instanceof CopyError) {
        if (stage.target.updates) await stage.moveToTable();
        return segment.open(rows);
      }
      if (outcome) await segment.written(good, outcome);
      else refuseFailing();
      return rows.subarray(0, 0);
    }
    const isWhole = stage.assigned.length > 0 && stage.supplied.every(stage.alwaysSupplies);
    const asksFirst = this.#hasMissed;
    if (this.#expected !== 'stored' || !this.#mayUpdate || !isWhole || (asksFirst && (await check.hasRepeats(rows))))
      return rows;
    const outcome = await savepoints.attempt(async () => {
      const updated = await writer.updateStored(stage, rows);
      // Of the rows with one key, an UPDATE takes any one and misses the rest.
      this.#hasMissed = updated.missed?.length !== 0;
      const repeats = this.#hasMissed && !asksFirst && (await check.hasRepeats(rows));
      return repeats ? new CopyError('a key is repeated', { code: '21000' }) : updated;
    }, false);
    if (outcome instanceof CopyError) return rows;
    actions.set(rows, Action.Update);
    await segment.written(rows, outcome);
    return outcome.missed ?? rows;
  }

  /** Call it when a segment has been applied. */
  learn({ stage, actions, bad }: Segment): void {
    const hasStored = actions.hasStored;
    // Values that their type refuses are left out, since they are found before any write.
    const codes = [...bad.values()].map(({ code }) => code).filter((code) => !code.startsWith('22'));
    if (codes.length === 0) this.#expected = hasStored ? 'stored' : 'new';
    // In an update, a row that fails a check may be one that is not to be written at all.
    else
      this.#expected =
        !hasStored && !stage.target.updates && codes.every((code) => /^235(02|14)$/.test(code)) ? 'checked' : undefined;
  }
}
