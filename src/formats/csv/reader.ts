// Reads a CSV file as a person or a spreadsheet saved it. sniff/shape.ts detects how it is written, and this reads its
// rows.
import { CopyError, quoted } from '../../base/error.js';
import { withoutUndefined } from '../../base/objects.js';
import { Batch } from '../../core/batch.js';
import { Reader } from '../../core/reader.js';
import { type Lookahead, MAX_LOOKAHEAD_BYTES } from '../../input/lookahead.js';
import type { ColumnStats } from '../../schema/column-stats.js';
import type { Destination } from '../../schema/matcher.js';
import { ambiguous } from '../../schema/question.js';
import { Styles } from '../../schema/styles.js';
import { type Guess, guessTypes } from '../../schema/type-guess.js';
import { cellOfRecord, RecordReader } from '../copy/records.js';
import type { FileDialect } from '../file-dialect.js';
import type { Hints, OpenFile } from '../format.js';
import { fileOrigins } from '../origins.js';
import { peekFrom, type ScanAhead, StyleResolver, visitAll } from '../style-resolver.js';
import { type BadRow, fieldsOf, type Part, type Schema, type SchemaField } from '../table.js';
import { LastLines } from './last-lines.js';
import { RecordFilter } from './record-filter.js';
import { detectShape, type FileShape } from './sniff/shape.js';
import { TableChecker } from './table-checker.js';

const DOS_END_OF_FILE = '\x1a';

/** Not a method: staged rows keep this function for a long time, and a method would keep the whole reader alive. */
const cellReader = (syntax: FileShape['syntax']) => (text: string, cell: number) => cellOfRecord(text, syntax, cell);

class CsvReader implements OpenFile {
  readonly #shape: FileShape;
  readonly #hints: Hints;
  readonly #records: RecordReader;
  readonly #styles: Styles;
  readonly #resolver: StyleResolver;
  readonly #checker: TableChecker;
  readonly #lastLines: LastLines | undefined;
  readonly #filter: RecordFilter;
  #strayQuotes = { count: 0, inLastBatch: false };
  #wrapped: boolean[] | undefined;

  constructor(shape: FileShape, destinations: readonly (Destination | null)[], hints: Hints) {
    const { dialect, firstLine, spare, syntax, text } = shape;
    const { maxRowBytes, spaceAfterDelimiter } = syntax;
    this.#shape = shape;
    this.#hints = hints;
    const spacers = shape.spacers.filter((cell) => !destinations[cell]);
    this.#lastLines = hints.given.skipFooter === 0 ? undefined : new LastLines(shape.input);
    this.#checker = new TableChecker({ ...shape, spacers, lastLines: this.#lastLines }, hints);
    const layout = { delimiter: dialect.delimiter, quote: dialect.quote, spaceAfterDelimiter, destinations };
    this.#filter = new RecordFilter(shape, layout, hints);
    const names = destinations.map((destination, cell) => destination?.name ?? shape.names[cell] ?? '');
    const known = { names, types: undefined, width: names.length };
    const setup = {
      dialect,
      known,
      maxRowBytes,
      firstLine,
      spare,
      spaceAfterDelimiter,
      decodedFrom: () => text.encoding,
    };
    this.#records = new RecordReader(hints.owner, setup);

    const styles = new Styles(hints.given, dialect.delimiter);
    destinations.forEach((destination, cell) => {
      const unwraps = destination?.type && !destination.spelling && this.#hasWrappedText(cell);
      if (destination) styles.add(cell, unwraps ? { ...destination, spelling: { kind: 'text' } } : destination);
    });
    for (const { cells, line } of shape.rows) {
      if (this.#fits(cells.length)) styles.observe(styles.columns, (cell) => cells[cell], line);
    }
    styles.settleByOwnValues();
    this.#styles = styles;
    this.#resolver = new StyleResolver({ fields: fieldsOf(destinations) }, styles, this.#lookAhead, hints);
  }

  get names(): readonly string[] {
    return this.#shape.names;
  }

  get schema(): Schema | undefined {
    return this.names.length > 0 ? this.#resolver.schema : undefined;
  }

  get header(): string {
    // The records are UTF-8 by now, and the mark tells a spreadsheet so.
    return (this.#shape.text.encoding.label === 'utf-8' ? '' : '\ufeff') + this.#shape.headerText;
  }

  /** Leaves out options that are still in question, so that a caller who passes this back does not confirm a guess. */
  get dialect(): OpenFile['dialect'] {
    const { given } = this.#hints;
    const { text, skipLines, syntax, questions, dialect } = this.#shape;
    const { shown } = this.#styles;
    const found: OpenFile['dialect'] = {
      ...given,
      format: 'csv',
      rules: 'spreadsheet',
      encoding: text.question ? undefined : text.encoding.label,
      delimiter: dialect.delimiter,
      quote: this.#filter.hasBadQuotes ? undefined : dialect.quote,
      escape: dialect.escape,
      null: syntax.null || given.null,
      header: dialect.header,
      skipLines,
      spaceAfterDelimiter: syntax.spaceAfterDelimiter,
      decimal: given.decimal ?? shown.decimal,
      dateOrder: given.dateOrder ?? shown.dateOrder,
    };
    for (const { option } of questions) if (option !== 'zone') found[option] = undefined;
    // Whether the table has a header depends on where it begins.
    if (found.skipLines === undefined) found.header = given.header;
    return withoutUndefined(found);
  }

  get retryDialect(): FileDialect {
    const { delimiter, quote, escape, spaceAfterDelimiter } = this.#shape.syntax;
    return withoutUndefined({
      delimiter: this.#shape.dialect.header ? undefined : delimiter,
      quote: quote === '"' ? undefined : quote,
      escape: escape === quote ? undefined : escape,
      null: this.#shape.syntax.null || undefined,
      spaceAfterDelimiter: spaceAfterDelimiter || undefined,
      ...this.#styles.used,
    });
  }

  /** The first byte that is not ASCII, which shows the encoding, may come late in the file. */
  async lookFurther(): Promise<void> {
    if (!this.#shape.text.decided) await this.#shape.input.peek(MAX_LOOKAHEAD_BYTES);
  }

  /** People write ="00123" so that Excel keeps the zeros. Other text columns are spared the search for it. */
  #hasWrappedText(cell: number): boolean {
    return this.#shape.rows.some(({ cells }) => /^="[^"]*"$/.test(cells[cell] ?? ''));
  }

  #fits(width: number): boolean {
    const { names, spare } = this.#shape;
    return width >= names.length && width <= names.length + spare;
  }

  readonly #lookAhead: ScanAhead = async (rest, bytes, visit) => {
    const firstLine = rest.line(0);
    const { input, syntax } = this.#shape;
    const peeked = await peekFrom(rest, input, bytes);
    await visitAll(visit, (owner) => {
      const reader = new Reader(owner, { ...syntax, firstLine });
      reader.push(peeked.bytes);
      if (peeked.whole) reader.push(null);
      return () => {
        const next = reader.next();
        if (typeof next === 'string') return 'end';
        return next instanceof Batch && this.#fits(next.width) ? next : 'passed over';
      };
    });
    return peeked.whole;
  };

  readonly #origins: Part['origins'] = (batch, withText) =>
    fileOrigins(batch, withText && cellReader(this.#shape.syntax));

  async #pull(): Promise<Batch | BadRow | null> {
    const read = await this.#records.pull(this.#lastLines ?? this.#shape.input);
    const { count } = this.#records.reader.remarks().strayQuotes;
    this.#strayQuotes = { count, inLastBatch: count > this.#strayQuotes.count };
    return read;
  }

  async next(): Promise<Part | BadRow | null> {
    if (this.names.length === 0) return null;
    let next: Batch | BadRow | null | undefined = this.#resolver.rest;
    while (next === undefined) {
      const read = this.#filter.rest ?? (await this.#pull());
      next =
        read instanceof Batch
          ? this.#filter.take(read, this.#strayQuotes.inLastBatch)
          : read?.text === DOS_END_OF_FILE
            ? undefined
            : read;
      if (next === undefined) await this.#hints.budget?.step();
    }
    if (next instanceof Batch) {
      const batch = await this.#resolver.take(next);
      this.#checker.see(batch);
      return { batch, schema: this.#resolver.schema, origins: this.#origins };
    }
    if (next) this.#checker.seeBad(next.problem.line, next.text);
    else this.#checker.end();
    if (next?.problem.code === '22P04') next.problem.hint ??= this.#hintFor(next.text);
    return next;
  }

  /** For a record with too many fields, or too few. */
  #hintFor(text: string): string | undefined {
    const { delimiter, quote } = this.#shape.dialect;
    if (!text.includes(delimiter))
      return 'If it is a note below the table, set skipFooter to the number of lines to leave out.';
    const parts = text.replaceAll(quote + quote, '').split(quote);
    const isInsideField = (part: string, at: number) =>
      at > 0 &&
      /\S/.test(part) &&
      !part.startsWith(delimiter) &&
      !(parts[at - 1] || delimiter).trimEnd().endsWith(delimiter);
    return parts.some(isInsideField)
      ? 'It has a quote in the middle of a field. Inside a quoted field, a quote must be doubled.'
      : undefined;
  }

  chooseTypes(fields: readonly SchemaField[], columnStats: readonly ColumnStats[]): Guess[] {
    const guesses = guessTypes(columnStats, this.#hints.given, this.#shape.dialect.delimiter);
    this.#wrapped ??= this.names.map((_, cell) => this.#hasWrappedText(cell));
    return fields.map(({ cell }, at) => ({ ...(guesses[at] as Guess), wrapped: this.#wrapped?.[cell] }));
  }

  finish(): void {
    this.#checker.ask();
    const { warnings, questions } = this.#hints;
    const { blankRows, strayQuotes } = this.#records.reader.remarks();
    warnings.add('BLANK_ROWS_DROPPED', 'blank rows were dropped', blankRows);
    warnings.add(
      'STRAY_QUOTES',
      'fields that go on after their closing quote were kept as written, quotes and all',
      strayQuotes,
    );
    this.#styles.warnOfCurrencies(warnings);
    const { question } = this.#shape.text;
    if (question) questions?.unshift({ option: 'encoding', ...question });
  }
}

/** A header that names the listed columns in another order contradicts the list. */
export function checkOrder(
  { names, firstLine: line }: Pick<FileShape, 'names' | 'firstLine'>,
  listed: readonly (string | undefined)[],
): void {
  const at = names.findIndex((name, index) => listed.includes(name) && listed[index] !== name);
  if (at < 0) return;
  const both = `the header has ${quoted(names[at] ?? '')} where columns has ${quoted(listed[at] ?? '')}`;
  throw new CopyError(`${both}: to go by columns alone, set header to true`, { code: 'AMBIGUOUS_FILE', line });
}

export async function openCsv(input: Lookahead, hints: Hints): Promise<OpenFile> {
  const { given, matcher, maxRowBytes, warnings, questions, budget } = hints;
  const shape = await detectShape(
    input,
    { given, maxRowBytes, target: matcher.heading, asks: !!questions, budget },
    warnings,
  );
  const { names, firstLine: line, spacers } = shape;
  if (shape.questions[0] && !questions) throw ambiguous(shape.questions[0], line);
  questions?.push(...shape.questions);
  if (names.length === 0) return new CsvReader(shape, [], hints);

  const named = !!shape.dialect.header;
  const { destinations, errors } = matcher.byHeader({
    names,
    named,
    line,
    spacers: shape.rowNumbers ? [0, ...spacers] : spacers,
  });
  if (errors[0]) throw errors[0];
  if (named && matcher.heading && matcher.onlyKeys && given.header === undefined && !questions)
    checkOrder(
      shape,
      destinations.map((destination) => destination?.name),
    );
  return new CsvReader(shape, destinations, hints);
}
