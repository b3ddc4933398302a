// The good rows of part of a segment, sorted into the statements that will write them. One statement
// cannot update a row twice, so a key's second row either takes the place of its first, or goes into
// a later round.
import type { Breach, Findings, Stored } from './findings.js';
import type { Ledger } from './ledger.js';
import type { Row } from './segment.js';

export interface Entry {
  row: Row;
  /** `'unknown'` if the import has written the key since the judge looked. */
  stored: Stored | 'unknown' | undefined;
  round: number;
}

export interface DraftSetup {
  /** A row that a later one replaces can be left out, as it is known to be good and nothing would notice. */
  supersedes: boolean;
  /** Something could notice if rows with different keys changed places. */
  keepsOrder: boolean;
}

export class Draft {
  readonly entries: Entry[] = [];
  /** Rows that were not written because they repeat the values of the one before. */
  unchanged = 0;
  readonly bad: [Row, Breach][] = [];
  readonly waiting: Row[] = [];
  /** For `onSkip`: rows whose key was taken, and whether each is stored all the same. */
  readonly repeats: [Row, boolean][] = [];
  readonly suspects: [Row, Breach][] = [];
  readonly #findings: Findings;
  readonly #ledger: Ledger;
  readonly #setup: DraftSetup;
  /** By a key's first row. */
  readonly #latest = new Map<number, Entry>();
  /** The earliest round that the next row may join, and the last one so far. */
  #openRound = 0;
  #lastRound = 0;

  constructor(findings: Findings, ledger: Ledger, setup: DraftSetup) {
    this.#findings = findings;
    this.#ledger = ledger;
    this.#setup = setup;
  }

  /** Call it before the ledger records the row. */
  add(row: Row): void {
    const { update } = this.#findings;
    if (!update) return void this.entries.push({ row, stored: undefined, round: 0 });
    if (this.#ledger.inherits(row)) this.#openRound = this.#lastRound + 1;
    const key = update.key.first[row.n] as number;
    const earlier = update.key.repeats ? this.#latest.get(key) : undefined;
    if (earlier && this.#setup.supersedes && earlier.round >= this.#openRound && this.#supersede(earlier, row)) return;

    const round = Math.max(this.#openRound, earlier ? earlier.round + 1 : 0);
    if (this.#setup.keepsOrder) this.#openRound = round;
    this.#lastRound = Math.max(this.#lastRound, round);
    const entry: Entry = { row, stored: this.#ledger.previous(row) >= 0 ? 'unknown' : update.stored[row.n], round };
    this.entries.push(entry);
    if (update.key.repeats) this.#latest.set(key, entry);
  }

  /** It counts what `skipUnchanged` would have, had each row been written in turn. */
  #supersede(entry: Entry, row: Row): boolean {
    const { firstEqual } = this.#findings.update ?? {};
    if (firstEqual && firstEqual[row.n] === firstEqual[entry.row.n]) {
      this.unchanged++;
      return true;
    }
    if (firstEqual && entry.stored === 'unknown') return false;
    if (entry.stored !== 'unknown' && entry.stored?.same) {
      this.unchanged++;
      entry.stored = { ...entry.stored, same: false };
    }
    entry.row = row;
    return true;
  }
}

/** Each round in the source's order. */
export function roundsOf(entries: readonly Entry[]): (readonly Entry[])[] {
  if (entries.every(({ round, row }, at) => round === 0 && (at === 0 || row.n > (entries[at - 1] as Entry).row.n)))
    return entries.length > 0 ? [entries] : [];
  const rounds: Entry[][] = [];
  for (const entry of entries) if (!rounds[entry.round]?.push(entry)) rounds[entry.round] = [entry];
  return rounds.filter(Boolean).map((round) => round.sort((a, b) => a.row.n - b.row.n));
}
