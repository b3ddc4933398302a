// What the judge learns of a segment. Lists are indexed by a row's `n`, and have NONE for no row.
import type { CopyErrorFields } from '../../../base/error.js';

export const NONE = -1;
/** As a holder: a stored row that the segment will not change. */
export const ELSEWHERE = -2;

/** A rule of the table, and the words for a row that breaks it. */
export interface Breach extends Pick<CopyErrorFields, 'code' | 'column' | 'constraint'> {
  reason: string;
  /** If not, a trigger or a hidden row could prove us wrong. The row is then a suspect, and the server decides. */
  sure: boolean;
}

/** The stored row that has a row's key. */
export interface Stored {
  /** This import wrote it, so it has been counted. */
  ours: boolean;
  same: boolean;
  mismatch: boolean;
  ctid: string | undefined;
  identity: string | undefined;
}

/** One from before the import, of which no more is known. */
export const THEIRS: Stored = { ours: false, same: false, mismatch: false, ctid: undefined, identity: undefined };

export interface KeyFindings {
  breach: Breach;
  /** Whether `onConflict` deals with a conflict on it. */
  resolved: boolean;
  /** The first row with the same value, which may be the row itself. */
  first: Int32Array;
  repeats: boolean;
  /** Who has the value in the table: NONE, ELSEWHERE, or the first row that would update the stored row. */
  holder: Int32Array;
}

/** For a key to the table itself, values are named by the first row that offers them. */
export interface Kin {
  offers: Int32Array;
  refers: Int32Array;
}

export interface ParentFindings {
  breach: Breach;
  /** 1 where the row needs a parent, and none is stored. */
  lacking: Uint8Array;
  toItself: boolean;
  kin: Kin | undefined;
}

export interface UpdateFindings {
  key: KeyFindings;
  stored: (Stored | undefined)[];
  mismatch: Breach;
  /** Where keys repeat: the first row with the same key that also has the same `match`, or the same values. */
  firstMatching?: Int32Array | undefined;
  firstEqual?: Int32Array | undefined;
}

export interface Findings {
  /** What a row breaks by itself: NOT NULL, or a check. */
  broken: Map<number, Breach>;
  /** What it breaks only if it is new, by leaving out a required column. */
  brokenIfNew: Map<number, Breach>;
  /** In an update, these are the keys other than that of `update`. */
  keys: KeyFindings[];
  parents: ParentFindings[];
  update: UpdateFindings | undefined;
  /** Every key was tested, so we know which rows depend on their order. */
  knowsKeys: boolean;
  /** Every rule was tested, and is sure. A row that breaks none need not be shown to the server. */
  knowsRules: boolean;
}
