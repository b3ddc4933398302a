// The NDJSON reader, as wasm/read/ndjson.h describes it.

import { decodeText } from '../base/bytes.js';
import { present } from './instance.js';
import type { JsonHandling } from './json-handling.js';
import { jsonHandlingBits } from './json-handling.js';
import type { Owner } from './owner.js';
import { Reader, type ReadResult } from './reader.js';

const JSON_KINDS = ['string', 'number', 'boolean', 'container'] as const;

export type JsonKind = (typeof JSON_KINDS)[number];

const MEMBER_SORTS = ['value', 'null', 'object', 'wrapper'] as const;

/** A wrapper is an object that stands for one value. */
export type MemberSort = (typeof MEMBER_SORTS)[number];

interface NewKey {
  name: string;
  /** The index of the object that has it, or -1. */
  parent: number;
  sort: MemberSort;
}

const DOTTED = [undefined, 'path', 'key'] as const;

const KEY_WORDS = 12;
const COLUMN = 2;
const PARENT = 5;
const OPENS = 7;
const FIRST_NULL = 9;
const KEY_LEFT_OUT = -1;
const KEY_REFUSED = -2;

export class NdjsonReader extends Reader {
  constructor(owner: Owner, setup: { maxRowBytes: number; firstLine: number }) {
    super(owner, { ...setup, format: 'ndjson' });
  }

  setJsonHandling(handlings: readonly JsonHandling[]): void {
    this.setFlags(handlings.length, 0, Uint8Array.from(handlings, jsonHandlingBits));
  }

  /** After `'new keys'`, each new key is left out unless `place` gives it a column. */
  read(): ReadResult | 'new keys' {
    const status = this.advance();
    return status === 'new keys' ? status : this.outcome(status);
  }

  #keys(): Int32Array {
    const { core } = this.owner;
    const at = present(core.call.reader_keys(this.handle));
    return new Int32Array(core.buffer, at, KEY_WORDS * core.result(1));
  }

  /** The keys that the last read met, and the index of the first. The core may forget keys, and reuse their indexes. */
  newKeys(): { first: number; keys: NewKey[] } {
    const { core } = this.owner;
    const keys = this.#keys();
    const first = core.result(0);
    const count = core.result(1);
    const text = core.result(2);
    const found = Array.from({ length: count - first }, (_, index) => {
      const [start = 0, length = 0] = keys.subarray(KEY_WORDS * (first + index));
      const [parent = -1, sort = 0] = keys.subarray(KEY_WORDS * (first + index) + PARENT);
      return { name: decodeText(core.bytes(text + start, length)), parent, sort: MEMBER_SORTS[sort] as MemberSort };
    });
    return { first, keys: found };
  }

  place(key: number, column: number | null | 'refused'): void {
    this.#keys()[KEY_WORDS * key + COLUMN] = column === 'refused' ? KEY_REFUSED : (column ?? KEY_LEFT_OUT);
  }

  describe(key: number, opens: boolean, dotted: (typeof DOTTED)[number]): void {
    if (opens || dotted) this.#keys().set([Number(opens), DOTTED.indexOf(dotted)], KEY_WORDS * key + OPENS);
  }

  /**
   * Sets, for each key, the columns that become NULL when it is null. A first call, before any reading, turns on the
   * reading of nested objects.
   */
  setNulls(columns: readonly (readonly number[])[]): void {
    const { core } = this.owner;
    const all = columns.flat();
    const at = present(core.call.reader_nest(this.handle, all.length));
    new Uint32Array(core.buffer, at, all.length).set(all);
    const keys = columns.length > 0 ? this.#keys() : undefined;
    let first = 0;
    columns.forEach(({ length }, key) => {
      keys?.set([first, length], KEY_WORDS * key + FIRST_NULL);
      first += length;
    });
  }

  /** The kinds of value that a column has held so far. */
  kindsIn(column: number): JsonKind[] {
    const { core } = this.owner;
    // Until it has read, the reader has no such state.
    if (!core.call.reader_keys(this.handle)) return [];
    const [held = 0] = core.bytes(core.result(3) + column, 1);
    return JSON_KINDS.filter((_, bit) => held & (1 << bit));
  }
}
