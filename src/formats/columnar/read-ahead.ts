// Lets the reader of Parquet and Arrow look ahead for a decimal mark or a date order. A stream cannot be read twice, so
// the rows that were looked at are kept until `next` reaches them.
import { CellSource } from '../../core/cells.js';
import type { Owner } from '../../core/owner.js';
import type { ScanAhead } from '../style-resolver.js';
import type { AssembledRows } from './assembler.js';

export interface AssembledSource {
  /** `null` at the end. */
  next(): Promise<AssembledRows | null>;
}

/** Copies the rows out of the assembler's memory, which it reuses for the next rows. */
function detach(rows: AssembledRows): AssembledRows {
  for (const part of ['records', 'cells', 'aside', 'text'] as const) rows[part] = rows[part].slice();
  return rows;
}

export class ReadAhead implements AssembledSource {
  readonly #source: AssembledSource;
  readonly #owner: Owner;
  readonly #ahead: (AssembledRows | null)[] = [];
  #last: AssembledRows | null = null;

  constructor(source: AssembledSource, owner: Owner) {
    this.#source = source;
    this.#owner = owner;
  }

  async next(): Promise<AssembledRows | null> {
    this.#last = this.#ahead.length > 0 ? (this.#ahead.shift() ?? null) : await this.#source.next();
    return this.#last;
  }

  readonly look: ScanAhead = async (rest, bytes, visit) => {
    if (this.#last) detach(this.#last);
    await visit(rest);
    const cells = new CellSource(this.#owner);
    try {
      for (let at = 0, seen = 0; seen < bytes; at++) {
        if (at === this.#ahead.length) this.#ahead.push(await this.#source.next().then((rows) => rows && detach(rows)));
        const rows = this.#ahead[at];
        if (!rows) return true;
        seen += rows.text.length + rows.cells.length;
        const good = rows.count - (rows.bad ? 1 : 0);
        await visit(good > 0 ? cells.adopt(rows).slice(0, good) : undefined);
      }
      return false;
    } finally {
      cells.close();
    }
  };
}
