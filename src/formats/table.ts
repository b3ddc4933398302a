// Reads the rows of a file, under either kind of rules.
import { decodeText } from '../base/bytes.js';
import type { Problem } from '../base/problem.js';
import { Batch } from '../core/batch.js';
import type { Fault } from '../core/faults.js';
import type { Chunks } from '../input/source.js';
import type { FullDialect } from './copy/dialect.js';
import type { RecordReader } from './copy/records.js';

export interface BadRow {
  problem: Problem;
  /** The record as the source had it. */
  text: string;
  /** No later row can be read. */
  fatal?: boolean;
}

export type RowFile = Pick<FileRows, 'columns' | 'next' | 'restyle' | 'finish'>;

export class FileRows {
  protected records: RecordReader;
  readonly #input: Chunks;
  #held: Batch | BadRow | null | undefined;

  constructor(input: Chunks, records: RecordReader) {
    this.#input = input;
    this.records = records;
  }

  get dialect(): FullDialect {
    return this.records.dialect;
  }

  /** The columns, from the header or the first row. */
  async columns(): Promise<{ names: string[]; named: boolean }> {
    if (!this.records.columns) this.#held = await this.next();
    return { names: this.records.columns?.map(({ name }) => name) ?? [], named: this.records.named };
  }

  /** `null` at the end. */
  async next(): Promise<Batch | BadRow | null> {
    const held = this.#held;
    this.#held = undefined;
    if (held !== undefined) return held;
    for (;;) {
      const next = this.records.next();
      if (next === 'done') return null;
      if (next instanceof Batch) return next;
      if (next === 'needs input') this.records.push(await this.#input.read());
      else
        return { problem: this.records.problem(next), text: decodeText(next.raw), fatal: this.records.isFatal(next) };
    }
  }

  /**
   * For a value that the core refused. True if that was for lack of a style which is now settled:
   * plan anew, and `next` gives the rows again from this one on.
   */
  async restyle(_fault: Fault, _batch: Batch, _row: number, _source: number): Promise<boolean> {
    return false;
  }

  /** Adds the warnings that only the whole file shows. */
  finish(): void {}
}
