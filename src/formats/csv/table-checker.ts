// Checks the rows of a CSV file or a sheet, as they are read, for what is not the table's data: a value in a column
// with no name, a second table, and rows of totals.
import { concatBytes, decodeText } from '../../base/bytes.js';
import { quoted } from '../../base/error.js';
import { withoutUndefined } from '../../base/objects.js';
import { problemError } from '../../base/problem.js';
import type { Batch, Records } from '../../core/batch.js';
import type { ReaderSetup } from '../../core/reader.js';
import { mappingHint } from '../../schema/names.js';
import { ambiguous, type Question } from '../../schema/question.js';
import type { Hints } from '../format.js';
import { textOf } from './joined-rows.js';
import type { LastLines } from './last-lines.js';
import { Body, meansNoValue } from './sniff/body.js';
import { isMostlyNames } from './sniff/first-row.js';
import { countFilled, isFilled, type SampleRow, takeSample, trimmedCells } from './sniff/sample.js';
import { hasWholeNames, isValue } from './sniff/titles.js';
import { Totals } from './totals.js';

// Bounds the work for a file that has a blank line after every row.
const MAX_GAPS_EXAMINED = 1000;
/** Totals are looked for among so many last rows. */
const TAIL_ROWS = 16;
/** No footer is longer, and long rows are costly to copy. */
const MAX_TAIL_BYTES = 64 * 1024;

const LINE_END = Uint8Array.of(10);

const hasLines = (record: string) => /[\r\n]./.test(record);

export interface CheckedTable {
  names: readonly string[];
  /** The columns that are left out because they seemed empty. */
  spacers: readonly number[];
  /** Whether the first column is left out because it seemed to number the rows. */
  rowNumbers: boolean;
  /** The table's first rows. */
  rows: readonly SampleRow[];
  /** The syntax in which its records' text can be parsed again. */
  syntax: ReaderSetup;
  /** The lines that a workbook declares as totals. */
  totalsLines?: readonly number[];
  /** This library wrote it, so all of its rows are data. */
  exported?: boolean;
  /** Missing for a sheet, where `skipFooter` counts rows. */
  lastLines?: LastLines | undefined;
}

/** Rows that are not the table's. */
interface Footer {
  line: number;
  reason: string;
  example: string;
  /** How many records come before it. Missing where data follow, so that no `skipFooter` leaves it out. */
  start?: number | undefined;
  secondTable?: number | undefined;
}

export class TableChecker {
  readonly #table: CheckedTable;
  readonly #hints: Hints;
  /** Missing once the caller has said that all rows are data, or has been asked. */
  #totals: Totals | undefined;
  #body: Body | undefined;
  /** Copies of the last good rows, each run with the number of records before it. */
  #tail: { records: Records; rows: number; start: number }[] = [];
  #footer: Footer | undefined;
  /** The first row below a blank line, while only titles have followed. */
  #belowGap: Pick<Footer, 'line' | 'start'> | undefined;
  #line = Infinity;
  #records = 0;
  #hasBadRows = false;
  /** The last record's text, if that record is bad. */
  #badText: string | undefined;
  #gaps = 0;

  constructor(table: CheckedTable, hints: Hints) {
    this.#table = table;
    this.#hints = hints;
    if (hints.given.skipFooter !== 0 && !table.exported) this.#totals = new Totals(table.rows, table.names.length);
  }

  see(batch: Batch): void {
    this.#checkSpacers(batch);
    if (this.#totals && !this.#footer) {
      this.#totals.add(batch);
      this.#lookBelowGaps(batch);
      this.#lookForDeclaredTotals(batch);
    }
    let from = Math.max(0, batch.rows - TAIL_ROWS);
    while (from < batch.rows && batch.slice(from).textBytes > MAX_TAIL_BYTES) from++;
    if (from > 0) this.#tail = [];
    const rows = batch.rows - from;
    const start = this.#records + from;
    if (rows > 0) this.#tail.push({ records: batch.slice(from).records(true), rows, start });
    if (this.#tail.length > TAIL_ROWS) this.#tail.shift();
    this.#records += batch.rows;
    this.#badText = undefined;
    this.#line = batch.line(batch.rows - 1);
  }

  seeBad(line: number | undefined, text?: string): void {
    // A title has too few fields to be a row.
    const isBelowGap = line !== undefined && line > this.#line + 1 && !hasLines(decodeText(this.#lastBytes));
    if (isBelowGap && !this.#hasBadRows) this.#belowGap ??= { line, start: this.#records };
    this.#records++;
    this.#hasBadRows = true;
    this.#badText = text;
    this.#line = line ?? this.#line;
  }

  #unnamedValue(cell: number, value: string, line: number): Error {
    const column = this.#table.names[cell] as string;
    const reason = `${quoted(value)} is in a column that has no name in the header`;
    return problemError({ code: '22P04', reason, hint: mappingHint(column), line, column, value });
  }

  /** A spacer is left out, so a value in it would be lost. */
  #checkSpacers(batch: Batch): void {
    for (const cell of this.#table.spacers) {
      for (let row = 0; row < batch.rows; row++) {
        const value = batch.cell(row, cell);
        if (isFilled(value)) throw this.#unnamedValue(cell, value, batch.line(row));
      }
    }
  }

  #lookForDeclaredTotals(batch: Batch): void {
    for (const line of this.#table.totalsLines ?? []) {
      if (line < batch.line(0) || line > batch.line(batch.rows - 1)) continue;
      for (let row = 0; row < batch.rows; row++)
        if (batch.line(row) === line) this.#footer ??= totalsAt({ cells: batch.cells(row), line }, this.#records + row);
    }
  }

  /** A second table begins below a blank line, and perhaps titles. */
  #lookBelowGaps(batch: Batch): void {
    let above = this.#line;
    if (!this.#belowGap && batch.isConsecutive && batch.line(0) <= above + 1) return;
    for (let row = 0; row < batch.rows && this.#gaps < MAX_GAPS_EXAMINED; above = batch.line(row++)) {
      const line = batch.line(row);
      if (line <= above + 1 && !this.#belowGap) continue;
      this.#gaps++;
      const textAbove = () => (row ? textOf(batch, row - 1) : decodeText(this.#lastBytes));
      if (!this.#belowGap && hasLines(textAbove())) continue;
      const top = { cells: batch.cells(row), line, offset: 0 };
      const first = this.#belowGap ?? { line, start: this.#records + row };
      this.#belowGap = countFilled(top) < 2 ? first : undefined;
      if (this.#belowGap || !this.#isHeader(top, first.line)) continue;
      const example = top.cells.filter(isFilled).join();
      const reason = `a second table seems to begin at ${quoted(example)}`;
      this.#footer = { ...first, reason, example, secondTable: line - 1 };
      if (this.#hints.questions) return;
      // The table's types would refuse these words before the end is reached.
      const hint = `To read the first, set skipFooter to the number of lines from line ${first.line} on that are not blank. To read the second, set skipLines to ${line - 1}. If it is one table, set skipFooter to 0.`;
      throw problemError({ code: 'AMBIGUOUS_FILE', reason, hint, line, question: footerQuestion(this.#footer, [0]) });
    }
  }

  get #lastBytes(): Uint8Array {
    const last = this.#tail.at(-1);
    return last?.records.bytes(last.rows - 1) ?? new Uint8Array();
  }

  /**
   * Whether a row below a blank line is a second header. It is if it has words where the other rows have values,
   * repeats names of the first header, or stands out above columns of text.
   */
  #isHeader(top: SampleRow, gapEnd: number): boolean {
    const { rows, names } = this.#table;
    const cells = trimmedCells(top);
    if (!hasWholeNames(top, cells.findLastIndex(isFilled) + 1)) return false;
    this.#body ??= new Body(rows.filter(({ line }) => line < gapEnd));
    if (this.#body.numbering(top) === 'names') return true;
    if (cells.some((cell) => isValue(cell) || meansNoValue(cell))) return false;
    if (this.#body.isWords(top) || 2 * cells.filter((cell) => names.includes(cell)).length >= countFilled(top))
      return true;
    if (this.#body.hasTypes) return false;
    const below = rows.filter(({ line }) => line > top.line).slice(0, 10);
    if (new Body(below).isWords(top)) return true;
    // Blank lines also separate the groups of one table, or all of its rows.
    if (this.#body.recurs(top) || (below[0] && below[0].line > top.line + 1)) return false;
    const isTitled = gapEnd < top.line;
    const { used } = this.#body;
    const isNarrower = [top, ...below].every(({ cells }) => !isFilled(cells[used - 1]));
    return isTitled || (isNarrower && below.length > 1) || isMostlyNames(top, below, rows);
  }

  /** After the last row. */
  end(): void {
    const { syntax, rowNumbers, rows } = this.#table;
    const totals = this.#totals;
    const places = (totals || rowNumbers ? this.#tail : [])
      .flatMap(({ records, rows, start }) =>
        Array.from({ length: rows }, (_, row) => ({ records, row, start: start + row })),
      )
      .slice(-TAIL_ROWS);
    const read = (bytes: Uint8Array) => takeSample({ bytes, whole: true }, syntax, TAIL_ROWS).rows;
    // Parse all these records at once. If that skips one as blank, they are parsed one by one below.
    const together = read(concatBytes(places.flatMap(({ records, row }) => [records.bytes(row), LINE_END])));
    const tail = places.map(({ records, row, start }, at) => ({
      cells: (together.length === places.length ? together[at] : read(records.bytes(row))[0])?.cells ?? [],
      line: records.line(row),
      offset: 0,
      start,
    }));
    const total = totals?.findIn(tail);
    if (total && total.line < (this.#footer?.line ?? Infinity)) this.#footer = totalsAt(total, total.start);
    const top = totals?.findAtTop(this.#line);
    if (top && top.line !== total?.line) this.#footer = totalsAt(top);
    this.ask(true);
    this.#tail = [];

    const last = tail.at(-1);
    if (!rowNumbers || !last || this.#hasBadRows || this.#hints.questions) return;
    if (Number(last.cells[0]) !== Number(rows[0]?.cells[0]) + this.#records - 1)
      throw this.#unnamedValue(0, last.cells[0] ?? '', last.line);
  }

  /**
   * Reports a footer that was found, as a question or an error. A count for `skipFooter` can be offered only `atEnd`.
   */
  ask(atEnd = false): void {
    const { questions, given } = this.#hints;
    const [subtotal, another] = this.#totals?.subtotals ?? [];
    const isInside = subtotal && (another || subtotal.line < (this.#footer?.line ?? Infinity));
    const footer = isInside ? totalsAt(subtotal) : this.#footer;
    this.#footer = this.#totals = undefined;
    if (!footer) return;
    const { line, start } = footer;
    const rows = atEnd && start !== undefined ? this.#records - start : 0;
    const { lastLines } = this.#table;
    const lines =
      rows && lastLines ? lastLines.count(this.#line - line, this.#badText ?? decodeText(this.#lastBytes)) : rows;
    const question = footerQuestion(footer, lines ? [(given.skipFooter ?? 0) + lines, 0] : [0]);
    if (lines && lines !== rows) question.extraLines = lines - rows;
    if (!questions) throw ambiguous(question, line);
    questions.push(question);
  }
}

function footerQuestion({ line, reason, example, secondTable }: Footer, choices: number[]): Question {
  return withoutUndefined({ option: 'skipFooter', choices, reason, example, line, secondTable });
}

function totalsAt({ cells, line }: Pick<SampleRow, 'cells' | 'line'>, start?: number): Footer {
  const example = cells.filter(isFilled).join();
  const advice = start === undefined ? '. Remove such rows, or to read them as data' : '';
  return { line, start, example, reason: `the row ${quoted(example)} seems to hold totals, and not data${advice}` };
}
