// The receiver's side of typed rows: gives the rows and bad rows that the sender's reader gave, and detects nothing
// again. The sender says only what its file has and how that is spelled. The receiver decides each column's destination
// and type.
import { encodeText } from '../../base/bytes.js';
import { CopyError } from '../../base/error.js';
import { withoutUndefined } from '../../base/objects.js';
import { type Problem, rowTooLarge, ZERO_BYTE } from '../../base/problem.js';
import type { Batch } from '../../core/batch.js';
import { CellSource, EXACT_LENGTH } from '../../core/cells.js';
import { unsupported } from '../../input/file-errors.js';
import type { Input } from '../../input/input.js';
import type { ColumnStats } from '../../schema/column-stats.js';
import type { Destination } from '../../schema/matcher.js';
import { Styles } from '../../schema/styles.js';
import { type Guess, guessTypes } from '../../schema/type-guess.js';
import { chosenColumns } from '../copy/dialect.js';
import { type FileDialect, followsCopyRules, refuseFields } from '../file-dialect.js';
import type { Hints, OpenFile } from '../format.js';
import { fileOrigins } from '../origins.js';
import { type ScanAhead, StyleResolver } from '../style-resolver.js';
import { type BadRow, fieldsOf, type Part, type Schema, type SchemaField } from '../table.js';
import { badRowOfErrors, errorShownAs } from '../xlsx/error-cells.js';
import {
  type BadRecord,
  type ColumnStyle,
  type Entry,
  LENGTHS_BYTES,
  type Row,
  SIGNATURE,
  type Start,
  VERSION,
} from './entries.js';
import { damagedRows, entriesIn, frameLength } from './frames.js';

const UNSTORABLE = /[\0\p{Surrogate}]/u;
/** Each change of style may cost a statement, and a real file decides a column's style only once. */
const STYLE_CHANGES_PER_COLUMN = 4;

async function readFrame(input: Input, { maxRowBytes }: Hints, delimiter: string): Promise<Entry[]> {
  async function peek(length: number): Promise<Uint8Array> {
    const { bytes } = await input.peek(length);
    if (bytes.length < length) throw damagedRows('it stops before its end');
    return bytes;
  }
  const frame = await peek(frameLength(await peek(LENGTHS_BYTES), maxRowBytes));
  input.skip(frame.length);
  return entriesIn(frame, delimiter);
}

/** Without `withExact`, a cell that a workbook stored as a number or a date is NULL. */
function load(source: CellSource, rows: readonly Row[], withExact: boolean): Batch {
  const width = rows[0]?.cells.length ?? 0;
  const lengths = new Int32Array(rows.length * width);
  let text = '';
  rows.forEach(({ cells, exact }, row) => {
    const first = row * width;
    for (const at of exact) lengths[first + at] = withExact ? EXACT_LENGTH : -1;
    cells.forEach((cell, at) => {
      if (cell === null || lengths[first + at] === -1) lengths[first + at] = -1;
      else {
        (lengths[first + at] as number) += cell.length;
        text += cell;
      }
    });
  });
  const batch = source.load(text, lengths, rows.length, 1);
  batch.setLines(rows.map(({ line }) => line));
  return batch;
}

class TypedRowsReader implements OpenFile {
  readonly #input: Input;
  readonly #start: Start;
  readonly #destinations: readonly (Destination | null)[];
  readonly #hints: Hints;
  readonly #cells: CellSource;
  readonly #forced: Record<'forceNull' | 'forceNotNull', boolean[]>;
  #styles!: Styles;
  #resolver!: StyleResolver;
  #styleChanges = 0;
  /** The present frame's, and how many of them have been taken. */
  #entries: Entry[] = [];
  #taken = 0;
  /** Those of the last batch. */
  #rows: Row[] = [];
  #lastLine = 0;
  #ended = false;

  constructor(input: Input, start: Start, destinations: readonly (Destination | null)[], hints: Hints) {
    this.#input = input;
    this.#start = start;
    this.#destinations = destinations;
    this.#hints = hints;
    this.#cells = new CellSource(hints.owner);
    const names = destinations.map((_, cell) => this.#nameOf(cell) ?? '');
    const forced = (option: 'forceNull' | 'forceNotNull') =>
      chosenColumns({ ...hints.given, format: 'csv' }, option, names, names.length);
    this.#forced = { forceNull: forced('forceNull'), forceNotNull: forced('forceNotNull') };
    this.#restyle([]);
  }

  get names(): readonly string[] {
    return this.#start.names;
  }

  get schema(): Schema | undefined {
    return this.names.length > 0 ? this.#resolver.schema : undefined;
  }

  get header(): string {
    return this.#start.text;
  }

  get dialect(): OpenFile['dialect'] {
    const { given } = this.#hints;
    const { format, rules } = this.#start;
    return { ...given, format, rules: followsCopyRules(given) ? 'copy' : rules };
  }

  get retryDialect(): FileDialect {
    return withoutUndefined({ delimiter: this.#start.delimiter, ...this.#styles.used });
  }

  #nameOf(cell: number): string | undefined {
    return this.#destinations[cell]?.name ?? this.names[cell];
  }

  /** What the caller or a grant has said of the dialect comes before what the sender found. */
  #restyle(found: readonly ColumnStyle[]): void {
    const { given } = this.#hints;
    const { format, delimiter } = this.#start;
    const byCell = new Map(found.map((style) => [style.cell, style]));
    const styles = new Styles(given, format === 'xlsx' ? '' : delimiter);
    this.#destinations.forEach((to, cell) => {
      if (!to || followsCopyRules(this.dialect)) return;
      const { wrapped, currency, hasOwnNull, ...style } = byCell.get(cell) ?? { cell };
      const { decimal = style.decimal, dateOrder = style.dateOrder } = given;
      const unwraps = wrapped && to.type && !to.spelling;
      const spelling = { decimal, dateOrder, currency, hasOwnNull, orderGuessed: !given.dateOrder };
      styles.add(cell, unwraps ? { ...to, spelling: { kind: 'text' } } : to, spelling);
    });
    // Record the decimal commas in the statistics, since they make 1.234 ambiguous in any column that is still
    // undecided.
    for (const column of styles.columns)
      if (column.spelling.kind === 'number' && column.spelling.decimal === ',') column.stats.addNumber('0,5', 0);
    this.#styles = styles;
    this.#resolver = new StyleResolver({ fields: fieldsOf(this.#destinations) }, styles, this.#lookAhead, this.#hints);
  }

  /**
   * The sender decides each style before a row needs it. This is for the rest: a cell that a person has edited since,
   * and a column whose type the sender could not know, such as one that is looked up by a date.
   */
  readonly #lookAhead: ScanAhead = async (rest, length, visit) => {
    const { owner, maxRowBytes } = this.#hints;
    const { bytes, whole } = await this.#input.peek(length);
    const cells = new CellSource(owner);
    const look = async (entries: readonly Entry[]) => {
      const rows = entries.filter((entry): entry is Row => entry.type === 'row' && !this.#problemOf(entry));
      await visit(rows.length > 0 ? load(cells, rows, false) : undefined);
    };
    try {
      await look([...this.#rows.slice(rest.start), ...this.#entries.slice(this.#taken)]);
      for (let at = 0; at + LENGTHS_BYTES <= bytes.length; ) {
        const end = at + frameLength(bytes.subarray(at), maxRowBytes);
        if (end <= bytes.length) await look(entriesIn(bytes.subarray(at, end), this.#start.delimiter));
        at = end;
      }
    } finally {
      cells.close();
    }
    return whole;
  };

  /** Why the core cannot be given the row. */
  #problemOf({ line, cells, text }: Row): Problem | undefined {
    const { maxRowBytes } = this.#hints;
    const width = this.#destinations.length;
    const mayBeLong = (whole: string) => 3 * whole.length > maxRowBytes && encodeText(whole).length > maxRowBytes;
    if (mayBeLong(text) || mayBeLong(cells.join(''))) return rowTooLarge(maxRowBytes, line);
    if (cells.length !== width || width === 0)
      return { code: '22P04', reason: `the row has ${cells.length} fields, and should have ${width}`, line };
    const at = cells.findIndex((cell) => cell && UNSTORABLE.test(cell));
    if (at < 0) return undefined;
    const reason = cells[at]?.includes('\0') ? ZERO_BYTE : 'half of a surrogate pair cannot be stored in text';
    return { code: '22021', reason, line, column: this.#nameOf(at) };
  }

  #force({ cells }: Row): void {
    const { forceNull, forceNotNull } = this.#forced;
    const marker = this.#hints.given.null ?? '';
    cells.forEach((cell, at) => {
      if (cell === null && forceNotNull[at]) cells[at] = marker;
      else if (cell === marker && forceNull[at]) cells[at] = null;
    });
  }

  #advanceTo(line: number): void {
    if (line <= this.#lastLine) throw damagedRows('its lines are out of order');
    this.#lastLine = line;
  }

  #badRecord({ type: _, cell, text, fatal, ...problem }: BadRecord): BadRow {
    this.#advanceTo(problem.line);
    return { problem: { ...problem, column: cell === undefined ? undefined : this.#nameOf(cell) }, text, fatal };
  }

  async #partOf(whole: Batch): Promise<Part> {
    const rows = this.#rows;
    const origins: Part['origins'] = (batch, withText) => {
      const found = fileOrigins(batch, false);
      if (!withText) return found;
      const own = rows.slice(batch.start, batch.start + batch.rows);
      return {
        line: found.line,
        text: (row) => (own[row] as Row).text,
        cell: (row, cell) => own[row]?.cells[cell],
        textBytes: own.reduce((sum, { text }) => sum + 2 * text.length, 0),
        withoutText: () => found,
      };
    };
    const batch = await this.#resolver.take(whole);
    return { batch, schema: this.#resolver.schema, origins };
  }

  /** `first`, and the good rows that follow it in its frame. A row with an error cell goes alone. */
  async #readRows(first: Row): Promise<Part | BadRow> {
    const problem = this.#problemOf(first);
    const isPlain = (entry: Entry | undefined): entry is Row =>
      entry?.type === 'row' && entry.errorCells.length === 0 && !this.#problemOf(entry);
    const rows = [first];
    while (!problem && first.errorCells.length === 0 && isPlain(this.#entries[this.#taken]))
      rows.push(this.#entries[this.#taken++] as Row);
    for (const { line } of rows) this.#advanceTo(line);
    if (problem) return { problem, text: first.text, fatal: problem.code === '54000' };
    if (this.#hints.given.forceNull || this.#hints.given.forceNotNull) for (const row of rows) this.#force(row);
    this.#rows = rows;
    const part = await this.#partOf(load(this.#cells, rows, true));
    if (first.errorCells.length === 0) return part;
    const errorIn = (cell: number) => (first.errorCells.includes(cell) ? errorShownAs(first.cells[cell]) : undefined);
    return badRowOfErrors(part, errorIn, this.#hints.given.values) ?? part;
  }

  async next(): Promise<Part | BadRow | null> {
    const { rest } = this.#resolver;
    if (rest) return this.#partOf(rest);
    while (!this.#ended) {
      if (this.#taken === this.#entries.length) {
        this.#entries = await readFrame(this.#input, this.#hints, this.#start.delimiter);
        this.#taken = 0;
      }
      const entry = this.#entries[this.#taken++] as Entry;
      if (entry.type === 'row') return this.#readRows(entry);
      if (entry.type === 'bad') return this.#badRecord(entry);
      if (entry.type === 'start') throw damagedRows('it starts twice');
      if (entry.type === 'styles') {
        if (this.#styleChanges++ > STYLE_CHANGES_PER_COLUMN * this.#destinations.length)
          throw damagedRows('its styles change too often');
        this.#restyle(entry.styles);
        continue;
      }
      if ((await this.#input.peek(1)).bytes.length > 0) throw damagedRows('it goes on after its end');
      for (const { code, message, ...place } of entry.warnings) this.#hints.warnings.add(code, message, place);
      this.#ended = true;
    }
    return null;
  }

  chooseTypes(_: readonly SchemaField[], columnStats: readonly ColumnStats[]): Guess[] {
    return guessTypes(columnStats, this.#hints.given, '');
  }

  finish(): void {}
}

export async function openTypedRows(input: Input, hints: Hints): Promise<OpenFile> {
  const { given, matcher } = hints;
  const version = (await input.peek(SIGNATURE.length + 1)).bytes[SIGNATURE.length];
  if (version !== VERSION)
    throw unsupported(`the typed rows are not of version ${VERSION}`, 'Use one release of pg-copy-wasm on both sides.');
  input.skip(SIGNATURE.length + 1);
  const [start] = await readFrame(input, hints, ',');
  if (start?.type !== 'start') throw damagedRows('it has no start');
  const { format, names, named, line, spacers } = start;
  if ((given.format ?? format) !== format) {
    const wanted = String(given.format).toUpperCase();
    const code = wanted === 'TEXT' || wanted === 'BINARY' ? 'NOT_CSV' : `NOT_${wanted}`;
    throw new CopyError(`the rows were read from a file in the format ${format}, not ${given.format}`, { code });
  }
  if (format === 'xlsx') refuseFields(given, 'a workbook', ['null', 'forceNull', 'forceNotNull']);
  if (names.length === 0) return new TypedRowsReader(input, start, [], hints);
  const { destinations, errors } = matcher.byHeader({ names, named, line, spacers });
  if (errors[0]) throw errors[0];
  return new TypedRowsReader(input, start, destinations, hints);
}
