// Reads the rows of a file under spreadsheet rules.
import { quoted } from '../../base/error.js';
import { problemError } from '../../base/problem.js';
import type { Warnings } from '../../base/warnings.js';
import { Batch } from '../../core/batch.js';
import type { Fault } from '../../core/faults.js';
import type { Owner } from '../../core/owner.js';
import { MAX_LOOKAHEAD_BYTES, SAMPLE_BYTES } from '../../input/lookahead.js';
import type { KnownColumns } from '../../schema/columns.js';
import { mappingHint } from '../../schema/names.js';
import { ambiguous } from '../../schema/question.js';
import { isOpen, type StyledColumn, settleByContext, settleByOwnValues } from '../../schema/styles.js';
import { RecordReader, type RecordSetup } from '../copy/records.js';
import { type BadRow, FileRows } from '../table.js';
import { cellsOf, isFilled, visitRecords } from './sniff/sample.js';
import type { FileShape } from './sniff/shape.js';

const DOS_END_OF_FILE = '\x1a';
const TOTAL = /^\s*((grand |sub)?total(s|e|es)?|totaal|sum(me|ma)?|gesamt(summe)?|razem|итого|合計|合计)\s*:?\s*$/i;

/** A column's style is settled when its first local value comes. */
export class SavedFileRows extends FileRows {
  readonly #owner: Owner;
  readonly #shape: FileShape;
  readonly #setup: RecordSetup;
  readonly #columns: readonly StyledColumn[];
  readonly #warnings: Warnings;
  readonly #spacers: readonly number[];
  /** The latest row's label, if it is that of a row of totals. */
  #total: { label: string; line: number } | undefined;

  constructor(
    owner: Owner,
    shape: FileShape,
    known: KnownColumns,
    columns: readonly StyledColumn[],
    warnings: Warnings,
  ) {
    const { dialect, firstLine, spare, syntax, text } = shape;
    const { maxRowBytes, spaceAfterDelimiter } = syntax;
    const setup = {
      dialect,
      known,
      maxRowBytes,
      firstLine,
      spare,
      spaceAfterDelimiter,
      decodedFrom: () => text.encoding,
    };
    super(shape.input, new RecordReader(owner, setup));
    this.#owner = owner;
    this.#shape = shape;
    this.#setup = setup;
    this.#columns = columns;
    this.#warnings = warnings;
    this.#spacers = shape.spacers.filter((spacer) => !columns.some(({ source }) => source === spacer));
    observeSample(shape, columns);
  }

  override async next(): Promise<Batch | BadRow | null> {
    const next = await super.next();
    if (next instanceof Batch) {
      this.#checkSpacers(next);
      this.#noteTotal(next);
    } else if (!next) {
      this.#warnOfTotal();
    } else if (next.text === DOS_END_OF_FILE) {
      return this.next();
    } else if (next.problem.code === '22P04' && !next.text.includes(this.dialect.delimiter)) {
      next.problem.hint ??= 'If it is a note below the table, set skipFooter to the number of lines to leave out.';
    }
    return next;
  }

  /** A spacer is left out, so a value in it would be lost. */
  #checkSpacers(batch: Batch): void {
    for (const source of this.#spacers) {
      for (let row = 0; row < batch.rows; row++) {
        const value = batch.cell(row, source);
        if (!isFilled(value)) continue;
        const column = this.#shape.names[source] as string;
        const reason = `${quoted(value)} is in a column that has no name in the header`;
        throw problemError({ code: '22P04', reason, hint: mappingHint(column), line: batch.line(row), column, value });
      }
    }
  }

  #noteTotal(batch: Batch): void {
    const last = batch.rows - 1;
    if (last < 0 || batch.width < 2) return;
    const label = cellsOf(batch, last).find(isFilled);
    this.#total = label && TOTAL.test(label) ? { label, line: batch.line(last) } : undefined;
  }

  /** Only its label tells it from data, which is too little to drop a row for. */
  #warnOfTotal(): void {
    if (!this.#total) return;
    const { label, line } = this.#total;
    const message = `the last row, ${quoted(label)}, was read as data. If it holds totals, set skipFooter to 1`;
    this.#warnings.add('TOTAL_ROW', message, { line });
    this.#total = undefined;
  }

  override async restyle(fault: Fault, batch: Batch, row: number, source: number): Promise<boolean> {
    const column = this.#columns.find((one) => one.source === source);
    if (!column || !isOpen(column) || (fault !== 'OTHER_DECIMAL_MARK' && fault !== 'OTHER_DATE_ORDER')) return false;
    const [line, value] = [batch.line(row), batch.cell(row, source)];
    // A date that no order would mend is simply bad.
    column.evidence.add(column.style.kind, value, line);
    if (column.style.kind === 'date' && !column.evidence.order && !column.evidence.doubt) return false;

    this.#shape.input.unread(batch.inputFrom(row));
    this.#addRemarks(line);
    this.records.reader.close();
    this.records = new RecordReader(this.#owner, {
      ...this.#setup,
      dialect: { ...this.#setup.dialect, header: false },
      firstLine: line,
    });
    const seenWhole = await lookFurther(this.#shape, this.#columns, () => isOpen(column), line, false);
    const question = settleByContext(column, this.#columns, this.#shape.dialect.delimiter);
    if (question) throw ambiguous(question, column.evidence.doubt?.line, column.name, seenWhole);
    return true;
  }

  #addRemarks(beforeLine: number): void {
    const { blankRows, strayQuotes } = this.records.reader.remarks();
    if (blankRows.line < beforeLine) this.#warnings.add('BLANK_ROWS_DROPPED', 'blank rows were dropped', blankRows);
    if (strayQuotes.line < beforeLine) {
      this.#warnings.add(
        'STRAY_QUOTES',
        'fields that go on after their closing quote were kept as written, quotes and all. If a backslash escapes quotes, set escape',
        strayQuotes,
      );
    }
  }

  override finish(): void {
    this.#addRemarks(Infinity);
    warnOfStyles(this.#columns, this.#warnings);
  }
}

function observeSample(shape: FileShape, columns: readonly StyledColumn[]): void {
  for (const { cells, line } of shape.rows) {
    if (cells.length < shape.names.length || cells.length > shape.names.length + shape.spare) continue;
    for (const { evidence, style, source } of columns) evidence.add(style.kind, cells[source], line);
  }
  settleByOwnValues(columns);
}

/** Reads ahead, further each time, for as long as `needed` and the limit allow. Returns whether it saw the end. */
export async function lookFurther(
  shape: FileShape,
  columns: readonly StyledColumn[],
  needed: () => boolean,
  firstLine: number,
  header: boolean,
): Promise<boolean> {
  let seen = header ? firstLine : 0;
  for (let length = 2 * SAMPLE_BYTES; needed() && length <= MAX_LOOKAHEAD_BYTES; length *= 8) {
    const glimpse = await shape.input.peek(length);
    const open = columns.filter(isOpen);
    visitRecords(glimpse, { ...shape.syntax, firstLine }, (batch, row) => {
      const line = batch.line(row);
      if (line <= seen || batch.width < shape.names.length || batch.width > shape.names.length + shape.spare)
        return true;
      seen = line;
      for (const { evidence, style, source } of open) evidence.add(style.kind, batch.cell(row, source), line);
      return true;
    });
    settleByOwnValues(columns);
    if (glimpse.whole) return true;
  }
  return false;
}

function warnOfStyles(columns: readonly StyledColumn[], warnings: Warnings): void {
  for (const { evidence, style } of columns) {
    if (evidence.shortYear !== undefined) {
      warnings.add('SHORT_YEARS', 'years of two digits were read as 1970 to 2069', { line: evidence.shortYear });
    }
    if (style.currency)
      warnings.add('CURRENCY_DROPPED', `the currency sign ${style.currency} was dropped from numbers`);
  }
}
