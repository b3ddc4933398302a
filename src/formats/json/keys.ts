// Tracks the keys that the core's NDJSON reader has met, and the flattened name under which each is matched to a
// column.
import type { NdjsonReader } from '../../core/ndjson.js';
import type { Member, Nesting } from '../../schema/nesting.js';

export class LineKeys {
  /** By the core's index. `parent` is the index of the object that has it, or -1. */
  readonly members: (Member & { parent: number })[] = [];
  readonly #reader: NdjsonReader;
  readonly #nesting: Nesting | undefined;

  constructor(reader: NdjsonReader, nesting: Nesting | undefined) {
    this.#reader = reader;
    this.#nesting = nesting;
    if (nesting) reader.setNulls([]);
  }

  /** After `'new keys'`. It opens the objects among them, and leaves their values for the caller to place. */
  takeNew(): { first: number; members: Member[] } {
    const { first, keys } = this.#reader.newKeys();
    this.members.length = first;
    for (const { name, parent, sort } of keys) {
      const member = this.#nesting?.member(this.members[parent]?.opened, name, sort) ?? { key: name };
      this.#reader.describe(this.members.push({ ...member, parent }) - 1, !!member.opened, member.dotted);
    }
    return { first, members: this.members.slice(first) };
  }

  /**
   * Tells the core which cells a null object sets to NULL, since any new key may add to them. Returns the size of that
   * table.
   */
  placeNulls(cellOf: (key: string) => number | undefined): number {
    const nesting = this.#nesting;
    if (!nesting) return 0;
    const cellsOf = ({ nulled }: Member) =>
      nulled ? nesting.keysBelow(nulled).flatMap((key) => cellOf(key) ?? []) : [];
    const cells = this.members.map(cellsOf);
    this.#reader.setNulls(cells);
    return cells.reduce((sum, { length }) => sum + length, cells.length);
  }

  /** The keys in document order. The core meets a nested object's members only after the rest of the line. */
  inOrder(): Member[] {
    const below = new Map<number, number[]>();
    for (const [index, { parent }] of this.members.entries()) {
      if (!below.has(parent)) below.set(parent, []);
      below.get(parent)?.push(index);
    }
    const from = (parent: number): Member[] =>
      (below.get(parent) ?? []).flatMap((index) => [this.members[index] as Member, ...from(index)]);
    return from(-1);
  }
}
