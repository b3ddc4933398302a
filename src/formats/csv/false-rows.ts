// Records that the core cuts rightly, and that are no rows all the same: the header again, where files were
// joined end to end, and several lines of a tab file that two lone quotes have made into one.
import { decodeText, encodeText } from '../../base/bytes.js';
import type { Batch } from '../../core/batch.js';
import type { Hints } from '../format.js';
import type { BadRow } from '../table.js';
import { Body } from './sniff/body.js';
import type { FileShape } from './sniff/shape.js';

const MERGED = 'a quote opens on this line and closes on a later one, yet each of those lines looks like a whole row';

export class FalseRows {
  readonly #shape: FileShape;
  readonly #hints: Hints;
  /** The header's last cell that is kept, since a byte order mark may stand before its first. */
  readonly #mark: { cell: number; bytes: Uint8Array } | undefined;
  /** The rows of the last batch that follow a false one, or begin with it. */
  rest: Batch | undefined;

  constructor(shape: FileShape, hints: Hints) {
    const { headerCells = [], names, rows } = shape;
    this.#shape = shape;
    this.#hints = hints;
    const cell = headerCells.slice(0, names.length).findLastIndex(Boolean);
    // In one column of text, the name may well be a value too.
    const canTell = cell > 0 || (cell === 0 && new Body(rows).hasTypes);
    this.#mark = canTell ? { cell, bytes: encodeText(headerCells[cell] as string) } : undefined;
  }

  #firstHeader(batch: Batch): number {
    const [mark, { headerCells = [] }] = [this.#mark, this.#shape];
    for (let row = 0; mark; row++) {
      row += batch.slice(row).rowsBefore(mark.cell, mark.bytes);
      if (row === batch.rows) break;
      const isSame = (cell: string | null, at: number) =>
        (cell ?? '').replace(/^\ufeff"?|(?<=^\ufeff".*)"$/g, '') === (headerCells[at] ?? '');
      if (batch.cells(row).every(isSame)) return row;
    }
    return batch.rows;
  }

  /** Programs that write tabs seldom quote, so there a quote is as likely an inch mark or the start of a speech. */
  #firstMerged(batch: Batch): number {
    if (this.#shape.dialect.delimiter !== '\t' || batch.width < 2) return batch.rows;
    for (let row = batch.isConsecutive ? batch.rows - 1 : 0; row < batch.rows; row++) {
      if (row + 1 < batch.rows && batch.line(row + 1) === batch.line(row) + 1) continue;
      const lines = textOf(batch, row).split(/\r\n?|\n/);
      if (lines.length < 2 || !lines.every((line) => line.split('\t').length === batch.width)) continue;
      if (this.#hints.given.quote === undefined && this.#shape.dialect.escape !== '\\') return row;
      this.#hints.warnings.add('ROWS_MERGED', `${MERGED}. They were read as one`, { line: batch.line(row) });
    }
    return batch.rows;
  }

  /** The batch's first true rows, a bad row, or nothing if its first row was dropped. */
  take(batch: Batch): Batch | BadRow | undefined {
    const header = this.#firstHeader(batch);
    const rows = header > 0 ? this.#firstMerged(batch.slice(0, header)) : 0;
    this.rest = Math.max(rows, 1) < batch.rows ? batch.slice(Math.max(rows, 1)) : undefined;
    if (rows > 0) return batch.slice(0, rows);
    const line = batch.line(0);
    if (header === 0)
      return void this.#hints.warnings.add('HEADER_REPEATED', 'rows that repeat the header were dropped', { line });
    const hint =
      "If the file quotes its fields, set quote to '\"'. If it does not, set quote to a character that it lacks.";
    return { problem: { code: '22P04', reason: MERGED, hint, line }, text: textOf(batch, 0) };
  }
}

const textOf = (batch: Batch, row: number) =>
  decodeText(
    batch
      .slice(row, row + 1)
      .input()
      .view(),
  );
