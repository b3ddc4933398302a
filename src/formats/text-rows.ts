// Prints typed rows as JSON objects or as the rows of a sheet. It wraps wasm/formats/text_rows.h.
import { encodeText } from '../base/bytes.js';
import { problemError } from '../base/problem.js';
import { FAULTS, type Fault } from '../core/faults.js';
import { FormatsModule } from '../core/formats-module.js';
import type { Bytes } from '../core/slice.js';
import { valueProblem } from '../schema/value-faults.js';
import { Blocks } from './blocks.js';
import type { WrittenColumn } from './written-columns.js';

const TARGETS = ['ndjson', 'json elements', 'sheet'] as const;
const REPORT_FIELDS = 6;
const CHUNK_BYTES = 256 * 1024;

export interface PrintedRows {
  count: number;
  bytes: Uint8Array<ArrayBuffer>;
}

export class TextRows {
  readonly #module = new FormatsModule();
  readonly #columns: readonly WrittenColumn[];
  readonly #blocks: Blocks;
  readonly #at: number;
  /** The present block's rows, and how many of them have been printed. */
  #count = 0;
  #done = 0;

  /** A label is what stands before a member's value, or before the line number in a cell's reference. */
  constructor(
    target: (typeof TARGETS)[number],
    columns: readonly WrittenColumn[],
    labels: readonly string[],
    rows: AsyncIterable<Bytes>,
  ) {
    const module = this.#module;
    this.#columns = columns;
    this.#blocks = new Blocks(module, columns, rows);
    this.#at = module.call.text_rows_create(this.#blocks.at, TARGETS.indexOf(target));
    for (const [index, label] of labels.entries())
      module.call.text_rows_set_label(this.#at, index, module.setScratch(encodeText(label)));
  }

  /** For a sheet, which otherwise shows instants in UTC. */
  setZone(periods: Float64Array): void {
    this.#module.call.text_rows_set_zone(this.#at, this.#module.setScratch(new Uint8Array(periods.buffer)));
  }

  /** A column's name, as a cell of a sheet's first row. */
  heading(column: number): Uint8Array {
    const length = this.#module.setScratch(encodeText(this.#columns[column]?.name ?? ''));
    this.#check(FAULTS[this.#module.call.text_rows_heading(this.#at, column, length)], column, 1);
    return this.#output();
  }

  /** Up to `most` rows, of which the first has that line in a sheet. `undefined` at the end. */
  async next(most?: number, line = 0): Promise<PrintedRows | undefined> {
    if (this.#done === this.#count) {
      this.#count = await this.#blocks.next(most);
      this.#done = 0;
    }
    if (this.#count === 0) return undefined;
    const count = this.#module.call.text_rows_print(this.#at, this.#done, line, CHUNK_BYTES);
    this.#done += count;
    const [rows = 0, fault = 0, column = 0] = this.#module.doubles(this.#at, REPORT_FIELDS);
    this.#check(FAULTS[fault], column, rows + 1);
    return { count, bytes: this.#output() };
  }

  /** A sheet's times that were rounded, and the first of them. */
  get rounded(): { count: number; line: number; column: string } {
    const [, , , count = 0, line = 0, column = 0] = this.#module.doubles(this.#at, REPORT_FIELDS);
    return { count, line, column: this.#columns[column]?.name ?? '' };
  }

  #output(): Uint8Array<ArrayBuffer> {
    return this.#module.content(this.#at + 8 * REPORT_FIELDS).slice();
  }

  #check(fault: Fault | undefined, index: number, line: number): void {
    if (!fault) return;
    const column = this.#columns[index] as WrittenColumn;
    if (fault !== 'TOO_LONG') throw problemError(valueProblem(fault, column, line, null));
    const reason = 'the value is longer than the 32767 characters that a cell of a workbook can hold';
    const hint = 'Shorten it with left(), leave the column out, or choose another format.';
    throw problemError({ code: '22001', reason, hint, line, column: column.name });
  }
}
