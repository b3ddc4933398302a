// Reads the rows of a file, under either kind of rules.
import { decodeText } from '../base/bytes.js';
import type { Warnings } from '../base/warnings.js';
import type { KnownColumns } from '../codec/columns.js';
import type { FullDialect } from '../codec/dialect.js';
import type { Problem } from '../codec/errors.js';
import { RecordReader, type RecordSetup } from '../codec/records.js';
import type { Chunks } from '../codec/source.js';
import { Batch } from '../core/batch.js';
import type { Fault } from '../core/faults.js';
import type { Owner } from '../core/owner.js';
import { MAX_LOOKAHEAD_BYTES, SAMPLE_BYTES } from './lookahead.js';
import { visitRecords } from './sample.js';
import { ambiguous, type FileShape } from './shape.js';
import { isOpen, type StyledColumn, settleByContext, settleByOwnValues } from './styles.js';

export interface BadRow {
  problem: Problem;
  /** The record as the source had it. */
  text: string;
  /** No later row can be read. */
  fatal?: boolean;
}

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

/** Under spreadsheet rules. A column's style is settled when its first local value comes. */
export class SavedFileRows extends FileRows {
  readonly #owner: Owner;
  readonly #shape: FileShape;
  readonly #setup: RecordSetup;
  readonly #columns: readonly StyledColumn[];
  readonly #warnings: Warnings;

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
    observeSample(shape, columns);
  }

  override async restyle(fault: Fault, batch: Batch, row: number, source: number): Promise<boolean> {
    const column = this.#columns.find((one) => one.source === source);
    if (!column || !isOpen(column) || (fault !== 'OTHER_DECIMAL_MARK' && fault !== 'OTHER_DATE_ORDER')) return false;
    const [line, value] = [batch.line(row), batch.cell(row, source)];
    // A date that no order would mend is simply bad.
    column.evidence.add(column.style.kind, value, line);
    const { orders, doubt, dotted } = column.evidence;
    if (column.style.kind === 'date' && !orders.winner && !doubt && !dotted) return false;

    this.#shape.input.unread(batch.inputFrom(row));
    this.#addRemarks(line);
    this.records.reader.close();
    this.records = new RecordReader(this.#owner, {
      ...this.#setup,
      dialect: { ...this.#setup.dialect, header: false },
      firstLine: line,
    });
    await lookFurther(this.#shape, this.#columns, () => isOpen(column), line, false);
    const question = settleByContext(column, this.#columns, this.#shape.dialect.delimiter);
    if (question) throw ambiguous(question, column.evidence.doubt?.line, column.name);
    return true;
  }

  #addRemarks(beforeLine: number): void {
    const { blankRows, strayQuotes } = this.records.reader.remarks();
    if (blankRows.line < beforeLine) this.#warnings.add('BLANK_ROWS_DROPPED', 'blank rows were dropped', blankRows);
    if (strayQuotes.line < beforeLine) {
      this.#warnings.add(
        'STRAY_QUOTES',
        'fields that go on after their closing quote were kept as written, quotes and all',
        strayQuotes,
      );
    }
  }

  override finish(): void {
    this.#addRemarks(Infinity);
    warnOfStyles(this.#columns, this.#warnings);
  }
}

export function observeSample(shape: FileShape, columns: readonly StyledColumn[]): void {
  for (const { cells, line } of shape.rows) {
    if (cells.length < shape.names.length || cells.length > shape.names.length + shape.spare) continue;
    for (const { evidence, style, source } of columns) evidence.add(style.kind, cells[source], line);
  }
  settleByOwnValues(columns);
}

/** Reads ahead, further each time, for as long as `needed` and the limit allow. */
export async function lookFurther(
  shape: FileShape,
  columns: readonly StyledColumn[],
  needed: () => boolean,
  firstLine: number,
  header: boolean,
): Promise<void> {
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
    if (glimpse.whole) return;
  }
}

export function warnOfStyles(columns: readonly StyledColumn[], warnings: Warnings): void {
  for (const { evidence, style } of columns) {
    if (evidence.shortYear !== undefined) {
      warnings.add('SHORT_YEARS', 'years of two digits were read as 1970 to 2069', { line: evidence.shortYear });
    }
    if (style.currency)
      warnings.add('CURRENCY_DROPPED', `the currency sign ${style.currency} was dropped from numbers`);
  }
}
