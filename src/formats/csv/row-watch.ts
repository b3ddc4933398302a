// What a person's table can hide in its rows, be it a CSV file or a sheet: a value under no name, and totals.
import { quoted } from '../../base/error.js';
import { problemError } from '../../base/problem.js';
import type { Warnings } from '../../base/warnings.js';
import type { Batch } from '../../core/batch.js';
import { mappingHint } from '../../schema/names.js';
import { isFilled } from './sniff/sample.js';

const TOTAL = /^\s*((grand |sub)?total(s|e|es)?|totaal|sum(me|ma)?|gesamt(summe)?|razem|итого|合計|合计)\s*:?\s*$/i;

export class RowWatch {
  readonly #names: readonly string[];
  readonly #spacers: readonly number[];
  /** The latest row's label, if it is that of a row of totals. */
  #total: { label: string; line: number } | undefined;

  /** `spacers` are the columns that are left out because they seemed empty. */
  constructor(names: readonly string[], spacers: readonly number[]) {
    this.#names = names;
    this.#spacers = spacers;
  }

  see(batch: Batch): void {
    this.#checkSpacers(batch);
    this.#noteTotal(batch);
  }

  /** A spacer is left out, so a value in it would be lost. */
  #checkSpacers(batch: Batch): void {
    for (const cell of this.#spacers) {
      for (let row = 0; row < batch.rows; row++) {
        const value = batch.cell(row, cell);
        if (!isFilled(value)) continue;
        const column = this.#names[cell] as string;
        const reason = `${quoted(value)} is in a column that has no name in the header`;
        throw problemError({ code: '22P04', reason, hint: mappingHint(column), line: batch.line(row), column, value });
      }
    }
  }

  #noteTotal(batch: Batch): void {
    const last = batch.rows - 1;
    if (batch.width < 2) return;
    let label: string | null = null;
    for (let cell = 0; cell < batch.width && !isFilled(label); cell++) label = batch.cell(last, cell);
    this.#total = label && TOTAL.test(label) ? { label, line: batch.line(last) } : undefined;
  }

  /** Only its label tells it from data, which is too little to drop a row for. */
  warnOfTotal(warnings: Warnings): void {
    if (!this.#total) return;
    const { label, line } = this.#total;
    const message = `the last row, ${quoted(label)}, was read as data. If it holds totals, set skipFooter to 1`;
    warnings.add('TOTAL_ROW', message, { line });
    this.#total = undefined;
  }
}
