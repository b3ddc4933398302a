// Filters out CSV records that parse, but are not rows of the table:
//
//   - the header again, where files were concatenated, which is dropped
//   - several lines that two stray quotes have joined into one record, which is a bad row
//   - a quoted field whose inner quotes are not doubled, which is a bad row
import { encodeText } from '../../base/bytes.js';
import type { Batch } from '../../core/batch.js';
import type { Hints } from '../format.js';
import type { BadRow } from '../table.js';
import { JoinedRows, joinedRowsAt, type RecordLayout, textOf } from './joined-rows.js';
import { Body } from './sniff/body.js';
import type { FileShape } from './sniff/shape.js';

const UNDOUBLED = 'a quoted field has quotes inside that are not doubled';

export class RecordFilter {
  readonly #shape: FileShape;
  readonly #hints: Hints;
  /**
   * The cell by which a repeated header is found. It is the last name, since a byte order mark may precede the first.
   */
  readonly #mark: { cell: number; bytes: Uint8Array } | undefined;
  /** The rows of the last batch that `take` has not dealt with yet. */
  rest: Batch | undefined;
  /** Whether a row was bad for its quotes. */
  hasBadQuotes = false;
  readonly #joined: JoinedRows;

  constructor(shape: FileShape, layout: RecordLayout, hints: Hints) {
    this.#joined = new JoinedRows(layout, hints, hints.given.quote !== undefined || shape.dialect.escape === '\\');
    const { headerCells = [], names, rows } = shape;
    this.#shape = shape;
    this.#hints = hints;
    const cell = headerCells.slice(0, names.length).findLastIndex(Boolean);
    // In one column of text, the name may well be a value too.
    const canTell = cell > 0 || (cell === 0 && new Body(rows).hasTypes);
    this.#mark = canTell ? { cell, bytes: encodeText(headerCells[cell] as string) } : undefined;
  }

  #firstHeader(batch: Batch): number {
    const mark = this.#mark;
    const { headerCells = [] } = this.#shape;
    for (let row = 0; mark; row++) {
      row += batch.slice(row).rowsBefore(mark.cell, mark.bytes);
      if (row === batch.rows) break;
      const isSame = (cell: string | null, at: number) =>
        (cell ?? '').replace(/^\ufeff"?|(?<=^\ufeff".*)"$/g, '') === (headerCells[at] ?? '');
      if (batch.cells(row).every(isSame)) return row;
    }
    return batch.rows;
  }

  /** `"Big" Joe` is as it is written. But in `"a "big" one"`, the outer quotes are hardly part of the value. */
  #firstUndoubled(batch: Batch): number {
    const { quote } = this.#shape.dialect;
    const found = batch.cellsStartingWith(quote.charCodeAt(0)).find(([row, column]) => {
      const cell = batch.cell(row, column) as string;
      const isWrapped = cell.length > 2 && (cell.endsWith(quote) || cell.includes(`\\${quote}`));
      const text = isWrapped ? textOf(batch, row) : '';
      return text.includes(cell) && !text.includes(quote + cell.replaceAll(quote, quote + quote) + quote);
    });
    return found?.[0] ?? batch.rows;
  }

  /** The batch's leading good rows. If its first record is no row: a bad row, or nothing for a repeated header. */
  take(batch: Batch, hasStrayQuotes: boolean): Batch | BadRow | undefined {
    const header = this.#firstHeader(batch);
    const undoubled =
      hasStrayQuotes && this.#hints.given.quote === undefined ? this.#firstUndoubled(batch) : batch.rows;
    const end = Math.min(header, undoubled);
    // A sync must stop at a joined row even if that is bad in another way too.
    const looked = this.#hints.stopsAtJoinedRows ? Math.max(end, 1) : end;
    const rows = looked > 0 ? Math.min(end, this.#joined.rowsBefore(batch.slice(0, looked))) : 0;
    this.rest = Math.max(rows, 1) < batch.rows ? batch.slice(Math.max(rows, 1)) : undefined;
    if (rows > 0) return batch.slice(0, rows);
    const line = batch.line(0);
    if (header === 0)
      return void this.#hints.warnings.add('HEADER_REPEATED', 'rows that repeat the header were dropped', { line });
    this.hasBadQuotes = true;
    const hint = "If a backslash escapes them, set escape. To keep the field as it is written, set quote to '\"'.";
    return {
      problem: undoubled === 0 ? { code: '22P04', reason: UNDOUBLED, hint, line } : joinedRowsAt(line),
      text: textOf(batch, 0),
    };
  }
}
