// What a person's table can hide in its rows, be it a CSV file or a sheet: a value under no name, a second table, and totals.
import { quoted } from '../../base/error.js';
import { problemError } from '../../base/problem.js';
import type { Warnings } from '../../base/warnings.js';
import type { Batch } from '../../core/batch.js';
import { mappingHint } from '../../schema/names.js';
import { Body } from './sniff/body.js';
import { countFilled, isFilled, type SampleRow } from './sniff/sample.js';
import { looksLikeTotals } from './totals.js';

// A file with a blank line after every row has no use for more.
const MAX_GAPS_EXAMINED = 1000;

export interface WatchedTable {
  names: readonly string[];
  /** The columns that are left out because they seemed empty. */
  spacers: readonly number[];
  /** Its first rows. */
  rows: readonly SampleRow[];
}

export class RowWatch {
  readonly #table: WatchedTable;
  readonly #warnings: Warnings;
  #body: Body | undefined;
  #last: Pick<SampleRow, 'cells' | 'line'> | undefined;
  #gaps = 0;

  constructor(table: WatchedTable, warnings: Warnings) {
    this.#table = table;
    this.#warnings = warnings;
  }

  see(batch: Batch): void {
    this.#checkSpacers(batch);
    this.#lookBelowGaps(batch);
    const last = batch.rows - 1;
    // No row of totals is long, and a long row is dear to copy.
    this.#last = { cells: batch.slice(last).textBytes < 4096 ? batch.cells(last) : [], line: batch.line(last) };
  }

  /** A spacer is left out, so a value in it would be lost. */
  #checkSpacers(batch: Batch): void {
    for (const cell of this.#table.spacers) {
      for (let row = 0; row < batch.rows; row++) {
        const value = batch.cell(row, cell);
        if (!isFilled(value)) continue;
        const column = this.#table.names[cell] as string;
        const reason = `${quoted(value)} is in a column that has no name in the header`;
        throw problemError({ code: '22P04', reason, hint: mappingHint(column), line: batch.line(row), column, value });
      }
    }
  }

  /** A second table begins below a blank line, and perhaps a title, with words where the first has values. */
  #lookBelowGaps(batch: Batch): void {
    let above = this.#last?.line ?? batch.line(0) - 1;
    if (batch.isConsecutive && batch.line(0) === above + 1) return;
    for (let row = 0; row < batch.rows && this.#gaps < MAX_GAPS_EXAMINED; above = batch.line(row++)) {
      if (batch.line(row) === above + 1) continue;
      this.#gaps++;
      const rowAt = (at: number): SampleRow => ({ cells: batch.cells(at), line: batch.line(at), offset: 0 });
      const top = countFilled(rowAt(row)) > 1 || row + 1 === batch.rows ? rowAt(row) : rowAt(row + 1);
      const [first, { rows }] = [batch.line(row), this.#table];
      this.#body ??= new Body(rows.filter(({ line }) => line < first));
      const hasBreaks = row > 0 && batch.cells(row - 1).some((cell) => cell?.includes('\n'));
      if (hasBreaks || countFilled(top) < 2 || !this.#body.isWords(top)) continue;
      const message =
        'a row of words below a blank line was read as data. If a second table begins there, set skipFooter or skipLines to read one of the two';
      this.#warnings.add('SECOND_TABLE', message, { line: top.line });
    }
  }

  /** After the last row. */
  warnOfTotal(): void {
    const { cells = [], line = 0 } = this.#last ?? {};
    this.#last = undefined;
    if (!looksLikeTotals(cells, line, this.#table.rows)) return;
    const message = `the last row, ${quoted(cells.find(isFilled) ?? '')}, was read as data. If it holds totals, set skipFooter to 1`;
    this.#warnings.add('TOTAL_ROW', message, { line });
  }
}
