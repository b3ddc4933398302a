// The NDJSON reader, as wasm/read/ndjson.h describes it.

import { decodeText } from '../base/bytes.js';
import { present } from './instance.js';
import type { Intake } from './intake.js';
import { intakeBits } from './intake.js';
import type { Owner } from './owner.js';
import { Reader, type ReadResult } from './reader.js';

const JSON_KINDS = ['string', 'number', 'boolean', 'container'] as const;

export type JsonKind = (typeof JSON_KINDS)[number];

const KEY_WORDS = 5;
const [KEY_LEFT_OUT, KEY_REFUSED] = [-1, -2];

export class NdjsonReader extends Reader {
  constructor(owner: Owner, setup: { maxRowBytes: number; firstLine: number }) {
    super(owner, { ...setup, format: 'ndjson' });
  }

  setIntakes(intakes: readonly Intake[]): void {
    this.setFlags(intakes.length, 0, Uint8Array.from(intakes, intakeBits));
  }

  /** After `'new keys'`, each of them is left out unless `place` says otherwise. */
  read(): ReadResult | 'new keys' {
    const status = this.advance();
    return status === 'new keys' ? status : this.outcome(status);
  }

  #keys(): Int32Array {
    const { core } = this.owner;
    const at = present(core.call.reader_keys(this.handle));
    return new Int32Array(core.buffer, at, KEY_WORDS * core.result(1));
  }

  /** The index of the first, and their names. The core may forget keys, and use their indexes again. */
  newKeys(): { first: number; names: string[] } {
    const { core } = this.owner;
    const keys = this.#keys();
    const [first, count, text] = [core.result(0), core.result(1), core.result(2)];
    const names = Array.from({ length: count - first }, (_, index) => {
      const [start = 0, length = 0] = keys.subarray(KEY_WORDS * (first + index));
      return decodeText(core.bytes(text + start, length));
    });
    return { first, names };
  }

  place(key: number, column: number | null | 'refused'): void {
    this.#keys()[KEY_WORDS * key + 2] = column === 'refused' ? KEY_REFUSED : (column ?? KEY_LEFT_OUT);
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
