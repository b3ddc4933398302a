// Decides which rows get their outcome in this pass. The check describes the table as it now is, so its findings hold
// for a row only if no earlier row that it depends on is written first. Any other row waits for the next pass.
//
//   rows with the keys   a  b  a  c  a      pass 1 writes a, b and c
//                                           pass 2 finds that the key a is taken
import type { Findings, Violation } from './check.js';
import { Action, OURS, type RowActions } from './row-actions.js';
import type { Rows } from './rows.js';

export const State = {
  Write: 1,
  /** Its key is taken, and it changes nothing. */
  Skip: 2,
  /** A later row of this pass updates the same stored row. */
  Replaced: 3,
  Bad: 4,
  Wait: 5,
  /** It waits for the rest of the source. */
  Held: 6,
} as const;
export type State = (typeof State)[keyof typeof State];

export interface Policy {
  /**
   * The state for a row with this violation. `Write` makes it a candidate, to be tried by itself. `undefined` treats it
   * as good.
   */
  treat(violation: Violation): State | undefined;
  /** Whether a row that seems to change nothing goes to the server all the same. */
  sends(n: number): boolean;
  /** Rows may depend on each other in ways that we do not know, so none may be written before an earlier one. */
  keepsOrder: boolean;
  /** A row that is sent for a key that is taken locks the stored row, so a later one with that key must wait. */
  locks: boolean;
}

export class Schedule {
  /** By row: why it is bad or held, or for a candidate, the violation that it may have. */
  readonly reasons = new Map<number, Violation>();
  readonly #rows: Rows;
  readonly #first: number;
  readonly #states: Uint8Array;
  readonly #findings: Findings;
  readonly #actions: RowActions;
  readonly #policy: Policy;
  /** Rows that were to be written, until their parents turned out not to be. */
  readonly #withheld = new Map<number, [State, Violation]>();

  constructor(rows: Rows, findings: Findings, actions: RowActions, policy: Policy) {
    this.#rows = rows;
    this.#first = rows[0] ?? 0;
    this.#states = new Uint8Array((rows.at(-1) ?? 0) + 1 - this.#first);
    this.#findings = findings;
    this.#actions = actions;
    this.#policy = policy;
    do this.#inOrder();
    while (this.#withholdOrphans());
  }

  state(n: number): State {
    return this.#states[n - this.#first] as State;
  }

  set(n: number, state: State): void {
    this.#states[n - this.#first] = state;
  }

  #breaks(n: number, violation: Violation | undefined): State | undefined {
    const state = violation && this.#policy.treat(violation);
    if (state) this.reasons.set(n, violation);
    return state;
  }

  /** As if no other row were written. */
  #ownState(n: number): State {
    const { invalidRows, violations } = this.#findings;
    const actions = this.#actions;
    if (invalidRows.size + violations.size + this.#withheld.size === 0)
      return actions.writes(n) || this.#policy.sends(n) ? State.Write : State.Skip;
    const [withheld, reason] = this.#withheld.get(n) ?? [];
    if (withheld && reason) {
      this.reasons.set(n, reason);
      return withheld;
    }
    const violation = violations.get(n);
    // ON CONFLICT DO NOTHING tests the row itself before it looks for a conflict.
    const applies = actions.writes(n) || (actions.action(n) === Action.Ignore && violation?.precedesConflict);
    const writes = actions.writes(n) || this.#policy.sends(n);
    return (
      this.#breaks(n, invalidRows.get(n) ?? (applies ? violation : undefined)) ?? (writes ? State.Write : State.Skip)
    );
  }

  /** For a row whose stored row an earlier one of the pass updates. It takes that one's place if it can. */
  #stateAfter(n: number, current: number): State {
    const { versions, invalidRows } = this.#findings;
    const actions = this.#actions;
    if (invalidRows.has(n)) return this.#ownState(n);
    const [image, rank] = versions?.get(n) ?? [n, 0];
    const [storedImage, storedRank] = versions?.get(current) ?? [current, 0];
    const isOlder = storedRank > 0 && rank <= storedRank;
    const action = image === storedImage ? Action.Unchanged : isOlder ? Action.Older : Action.Update;
    if (action !== Action.Update) {
      actions.set([n], action);
      return State.Skip;
    }
    const state = this.#breaks(n, this.#findings.violations.get(n));
    if (state) return state === State.Bad ? state : State.Wait;
    actions.set([n], Action.Update + (actions.isOurs(current) ? OURS : 0));
    this.set(current, State.Replaced);
    return State.Write;
  }

  #inOrder(): void {
    const { earlier, previous, replaceable, dependent } = this.#findings;
    const actions = this.#actions;
    const { keepsOrder, locks } = this.#policy;
    /** By a row of `replaceable`: the one that is so far to update its stored row. */
    const currents = new Map<number, number>();
    const blocks = (n: number) =>
      this.state(n) === State.Replaced || (this.state(n) === State.Write && (locks || actions.writes(n)));
    let isCut = false;
    let hasFinishedRow = false;
    let hasWaiting = false;
    this.reasons.clear();
    for (let at = 0; at < this.#rows.length; at++) {
      const n = this.#rows[at] as number;
      const before = earlier.size > 0 ? earlier.get(n) : undefined;
      const current = before && currents.get(previous.get(n) ?? -1);
      let state: State;
      if (isCut) state = State.Wait;
      else if (current !== undefined) state = this.#stateAfter(n, current);
      else if (before?.some((other) => this.state(other) === State.Held)) state = State.Held;
      else if (before?.some(blocks) || (hasFinishedRow && dependent.has(n))) {
        state = State.Wait;
        isCut = keepsOrder;
      } else if (before?.some((other) => this.state(other) === State.Wait)) state = State.Wait;
      else if (dependent.size > 0 && dependent.has(n)) state = hasWaiting ? State.Wait : State.Held;
      else state = this.#ownState(n);
      this.set(n, state);
      hasFinishedRow ||= state < State.Wait;
      hasWaiting ||= state === State.Wait;
      if (replaceable.size === 0 || !replaceable.has(n) || state >= State.Wait) continue;
      if (state === State.Write && actions.action(n) === Action.Update && !this.reasons.has(n)) currents.set(n, n);
      else if (current !== undefined) currents.set(n, current);
    }
  }

  /** A row whose parent is not stored can be written only along with it. True if it took any row out. */
  #withholdOrphans(): boolean {
    const { referenceGroups, groupsByParent } = this.#findings;
    const known = this.#withheld.size;
    const actions = this.#actions;
    // The list grows as we go, which takes a long chain in one round.
    const open = [...referenceGroups];
    for (const { parents, children, violation } of open) {
      const has = (state: State) => parents.some((n) => this.state(n) === state);
      if (parents.some((n) => this.state(n) === State.Write && (actions.writes(n) || this.#policy.locks))) continue;
      const state = has(State.Wait) ? State.Wait : has(State.Held) ? State.Held : this.#policy.treat(violation);
      for (const n of state ? children : []) {
        if (this.state(n) !== State.Write || !actions.writes(n)) continue;
        if (!this.reasons.has(n)) this.reasons.set(n, violation);
        if (state === State.Write) continue;
        this.set(n, state as State);
        this.#withheld.set(n, [state as State, violation]);
        open.push(...(groupsByParent.get(n) ?? []));
      }
    }
    return this.#withheld.size > known;
  }
}
