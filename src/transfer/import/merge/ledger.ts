// Plays the rows one after another against the judge's findings, as the server would if each had an
// INSERT of its own. Whether a row is good can depend on those before it: of three rows with one key,
// the second is a duplicate only if the first is good, and the third takes the key if neither is.
//
// What the rows take is written down so that it can be undone, for when the server refuses one of them.
import { type Breach, ELSEWHERE, type Findings, type KeyFindings, NONE, type ParentFindings } from './findings.js';
import type { Row } from './segment.js';

export type Verdict =
  /** `suspect` is a rule that it seems to break, which only the server can confirm. */
  | { is: 'good'; suspect?: Breach | undefined }
  | { is: 'bad'; breach: Breach }
  /** `onConflict` drops it. */
  | { is: 'ignored' }
  /** It waits for a later segment: for its parent, or behind a row with its key that does. */
  | { is: 'waiting' };

const GOOD: Verdict = { is: 'good' };
const IGNORED: Verdict = { is: 'ignored' };
export const WAITING: Verdict = { is: 'waiting' };
/** In place of the row that has a value: one that is waiting wants it. */
const RESERVED = -3;

export interface LedgerSetup {
  /** No more rows will come, so a missing parent is missing for good. */
  isLast: boolean;
  /** False where a bad row ends the import, and its error should be the server's own. */
  condemns: boolean;
  /** False for a rule whose suspects have proved good too often. */
  heeds(breach: Breach): boolean;
}

export class Ledger {
  readonly #findings: Findings;
  readonly #setup: LedgerSetup;
  readonly #keys: KeyFindings[];
  /** For each key, by a value's first row: the last good row that had the value. */
  readonly #taken = new Map<KeyFindings | ParentFindings, Int32Array>();
  #journal: [list: Int32Array, index: number, before: number][] = [];
  /** Keys that a stored row or another row of the segment may contest. The rest need no bookkeeping. */
  readonly #contested: KeyFindings[];

  constructor(findings: Findings, length: number, setup: LedgerSetup) {
    const { keys, update, parents } = findings;
    this.#findings = findings;
    this.#setup = setup;
    this.#keys = update ? [update.key, ...keys] : keys;
    const isHandedOver = keys.some(({ holder }) => holder.some((n) => n >= 0));
    this.#contested = this.#keys.filter(
      (key) => key.repeats || (key === update?.key && (isHandedOver || keys.some(({ repeats }) => repeats))),
    );
    for (const key of [...this.#keys, ...parents]) this.#taken.set(key, new Int32Array(length).fill(NONE));
  }

  get mark(): number {
    return this.#journal.length;
  }

  undo(mark = 0): void {
    for (const [list, index, before] of this.#journal.splice(mark).reverse()) list[index] = before;
  }

  commit(): void {
    this.#journal = [];
  }

  #set(key: KeyFindings | ParentFindings, index: number, value: number): void {
    const list = this.#taken.get(key) as Int32Array;
    this.#journal.push([list, index, list[index] as number]);
    list[index] = value;
  }

  #lastWith(key: KeyFindings, n: number): number {
    return this.#taken.get(key)?.[key.first[n] as number] as number;
  }

  /** In an update, the last good row with this row's key, or NONE. */
  previous({ n }: Row): number {
    const { update } = this.#findings;
    return update ? this.#lastWith(update.key, n) : NONE;
  }

  /** In an update, whether an earlier row of the source had this row's key. */
  repeats(row: Row): boolean {
    return this.previous(row) >= 0 || !!this.#findings.update?.stored[row.n]?.ours;
  }

  /** Who has the row's value of a key. It is `freed` if an update of the segment has taken it from another row. */
  #claim(key: KeyFindings, n: number): 'free' | 'freed' | 'taken' {
    const { update } = this.#findings;
    const [owner, holder] = [this.#lastWith(key, n), key.holder[n] as number];
    if (owner < 0 && holder === NONE) return 'free';
    if (!update) return 'taken';
    if (owner < 0) return holder === ELSEWHERE || this.#lastWith(update.key, holder) < 0 ? 'taken' : 'freed';
    if (update.key.first[owner] === update.key.first[n]) return 'free';
    return this.#lastWith(update.key, owner) === owner ? 'taken' : 'freed';
  }

  /** Whether the row takes a value that an earlier one gave up, and so must be written after it. */
  inherits({ n }: Row): boolean {
    return this.#findings.keys.some((key) => this.#claim(key, n) === 'freed');
  }

  #mismatches(row: Row): boolean {
    const { stored, firstMatching } = this.#findings.update ?? {};
    const previous = this.previous(row);
    if (stored?.[row.n]) return !!stored[row.n]?.mismatch;
    return previous >= 0 && !!firstMatching && firstMatching[previous] !== firstMatching[row.n];
  }

  lacksParent(key: ParentFindings, n: number): boolean {
    const value = key.kin?.refers[n] ?? NONE;
    if (!key.lacking[n]) return false;
    return value === NONE || (value !== key.kin?.offers[n] && this.#taken.get(key)?.[value] === NONE);
  }

  /** What follows from breaking a rule. `undefined` if we have stopped believing the rule. */
  #sentence(breach: Breach | undefined): Verdict | undefined {
    if (!breach) return undefined;
    if (breach.sure && this.#setup.condemns) return { is: 'bad', breach };
    return this.#setup.heeds(breach) ? { is: 'good', suspect: breach } : undefined;
  }

  orphaned({ toItself, breach }: ParentFindings): Verdict | undefined {
    return toItself && !this.#setup.isLast && this.#setup.heeds(breach) ? WAITING : this.#sentence(breach);
  }

  /** In the server's order. In a ring, the caller sees to the parents in the table itself. */
  verdict(row: Row, inRing = false): Verdict {
    const { n } = row;
    const { broken, brokenIfNew, keys, parents, update } = this.#findings;
    const alone = this.#sentence(broken.get(n));
    if (alone) return alone;
    for (const key of this.#contested) if (this.#lastWith(key, n) === RESERVED) return WAITING;
    const isNew = !update?.stored[n] && this.previous(row) === NONE;
    const early = this.#sentence(isNew ? brokenIfNew.get(n) : this.#mismatches(row) ? update?.mismatch : undefined);
    if (early) return early;
    for (const key of keys) if (key.resolved && this.#claim(key, n) === 'taken') return IGNORED;
    for (const key of keys) {
      const duplicate = this.#claim(key, n) === 'taken' && this.#sentence(key.breach);
      if (duplicate) return duplicate;
    }
    for (const key of parents) {
      const orphan = !(inRing && key.toItself) && this.lacksParent(key, n) && this.orphaned(key);
      if (orphan) return orphan;
    }
    return GOOD;
  }

  record({ n }: Row, { is }: Verdict): void {
    if (is !== 'good' && is !== 'waiting') return;
    for (const key of this.#contested) this.#set(key, key.first[n] as number, is === 'good' ? n : RESERVED);
    if (is === 'waiting') return;
    for (const key of this.#findings.parents) {
      const value = key.kin?.offers[n] ?? NONE;
      if (value !== NONE) this.#set(key, value, n);
    }
  }
}
