// Puts the guesses together: from a person's bytes to where their rows start and how to read them.
import { decodeText } from '../base/bytes.js';
import { type CopyError, checkChoice, checkCount, quoted } from '../base/error.js';
import type { Warnings } from '../base/warnings.js';
import { defaultName } from '../codec/columns.js';
import { type Dialect, type FullDialect, resolveDialect } from '../codec/dialect.js';
import { problemError, recordProblem } from '../codec/errors.js';
import type { DateOrder } from '../core/plan.js';
import type { ReaderSetup } from '../core/reader.js';
import { refuseOtherFormats } from './container.js';
import { DecodedText } from './encoding.js';
import { detectHeading, type Heading, type HeadingHints } from './header.js';
import { Lookahead, MAX_LOOKAHEAD_BYTES, SAMPLE_BYTES } from './lookahead.js';
import { isFilled, type SampleRow, usualWidth } from './sample.js';
import { detectSyntax, type SyntaxHints } from './syntax.js';

/** What the caller knows of a file. The rest is detected. */
export interface FileDialect extends Omit<Dialect, 'format'> {
  format?: Dialect['format'] | undefined;
  /** Lines to pass over before the header, or before the first row. */
  skipLines?: number | undefined;
  decimal?: '.' | ',' | undefined;
  dateOrder?: DateOrder | undefined;
  /** Whether one space after each delimiter belongs to the delimiter. */
  spaceAfterDelimiter?: boolean | undefined;
}

/** Something that the file leaves open, and that one option settles. */
export interface Question {
  option: 'delimiter' | 'header' | 'decimal' | 'dateOrder' | 'encoding';
  choices: (string | boolean)[];
  /** The text in the file that raises it. */
  example: string;
}

export function ambiguous({ option, choices, example }: Question, line?: number, column?: string): CopyError {
  const set = `set ${option} to ${choices.map((choice) => JSON.stringify(choice).replaceAll('"', "'")).join(' or ')}`;
  const message = {
    header: `the first row, ${quoted(example)}, names no column, and may be a header or data: ${set}, and for a header give columns`,
    delimiter: `the file can be split into columns in two ways: ${set}`,
    decimal: `nothing in the file shows whether ${quoted(example)} has a decimal mark or a thousands separator: ${set}`,
    dateOrder: `nothing in the file shows whether ${quoted(example)} has the day or the month first: ${set}`,
    encoding: set,
  }[option];
  return problemError({
    code: 'AMBIGUOUS_FILE',
    reason: message,
    line,
    column,
    value: column === undefined ? undefined : example,
  });
}

export function checkFileDialect(given: FileDialect): void {
  checkChoice('decimal', given.decimal, ['.', ',']);
  checkChoice('dateOrder', given.dateOrder, ['dmy', 'mdy', 'ymd']);
  checkCount('skipLines', given.skipLines);
  const format = given.format ?? 'csv';
  resolveDialect({ ...given, format, ...(format === 'csv' && { delimiter: given.delimiter ?? '\x1f' }) }, 'read');
}

export const followsCopyRules = ({ format = 'csv', rules }: FileDialect): boolean =>
  format !== 'csv' || rules === 'copy';

export interface FileShape {
  /** UTF-8, from the header's last row on, or else from the first row. */
  input: Lookahead;
  text: DecodedText;
  firstLine: number;
  dialect: FullDialect;
  syntax: ReaderSetup;
  /** Lines above the table. */
  skipLines: number;
  /** One for each column. Made up where the file has none. */
  names: string[];
  /** As the header has them, and empty where it has none. */
  headerNames: string[];
  /** Empty fields that may follow the last column. */
  spare: number;
  rows: SampleRow[];
  /** The header as the file has it, with its line end. */
  headerText: string;
  questions: Question[];
}

export interface ShapeHints {
  given: FileDialect;
  maxRowBytes: number;
  target?: HeadingHints['target'];
  /** Whether a column that the header leaves out may be given a name. */
  namesColumns: boolean;
  /** An unknown encoding is a question for the caller, not an error. */
  asks?: boolean | undefined;
}

/** Drops lines as a text editor counts them. */
export async function skipLines(input: Lookahead, count: number): Promise<void> {
  for (let left = count; left > 0; ) {
    const { bytes, whole } = await input.peek(SAMPLE_BYTES);
    const end = whole ? bytes.length : bytes.length - 1;
    let at = 0;
    for (; at < end && left > 0; at++) if (bytes[at] === 10 || (bytes[at] === 13 && bytes[at + 1] !== 10)) left--;
    input.skip(at);
    if (whole) return;
  }
}

const ENOUGH_ROWS = 20;

async function readSyntax(input: Lookahead, hints: SyntaxHints) {
  for (let length = SAMPLE_BYTES; ; length *= 4) {
    const glimpse = await input.peek(length);
    const reading = detectSyntax(glimpse, hints);
    const { rows, faults } = reading.sample;
    const enough = rows.length + faults.length >= (length < MAX_LOOKAHEAD_BYTES ? ENOUGH_ROWS : 1);
    if (enough || glimpse.whole || length > hints.base.maxRowBytes) return { ...reading, seen: glimpse.bytes };
  }
}

/** The header's names, with any column that it leaves out and without empty ones at the end. */
function settleColumns(
  heading: Heading,
  rows: readonly SampleRow[],
  hints: ShapeHints,
): { names: string[]; spare: number } {
  const widest = Math.max(usualWidth(rows).width, heading.names.length);
  const usedBy = ({ cells }: SampleRow) => cells.findLastIndex(isFilled) + 1;
  if (!heading.headerRows) {
    const width = hints.target?.types.length ?? widest;
    const spare = rows.every((row) => row.cells.length !== widest || usedBy(row) <= width)
      ? Math.max(0, widest - width)
      : 0;
    return { names: new Array<string>(width).fill(''), spare };
  }
  const named = heading.names.findLastIndex((name) => name !== '') + 1;
  const even = rows.filter(({ cells }) => cells.length === widest);
  const used = Math.max(named, ...even.map(usedBy));
  const unnamed = used > heading.names.length;
  if (
    used > named &&
    !(unnamed ? hints.namesColumns && even.length === rows.length && even.length > 1 : hints.namesColumns)
  ) {
    // Values with no name above them are bad rows, where they are few or a table must take them.
    const trailing =
      heading.names.length > named || 2 * even.filter((row) => usedBy(row) <= named).length > rows.length;
    return { names: heading.names.slice(0, named), spare: trailing ? widest - named : 0 };
  }
  // R writes no name above its first column, which holds each row's own name.
  const rowNames = unnamed && widest === named + 1 && new Set(rows.map(({ cells }) => cells[0])).size === rows.length;
  const names = Array.from({ length: used }, (_, i) => heading.names[rowNames ? i - 1 : i] ?? '');
  return { names, spare: widest - used };
}

export async function detectShape(bytes: Lookahead, hints: ShapeHints, warnings: Warnings): Promise<FileShape> {
  const { given, maxRowBytes, target } = hints;
  await refuseOtherFormats(bytes);
  const text = await DecodedText.open(bytes, given.encoding, warnings, hints.asks ?? false);
  const input = new Lookahead(text);
  const announced = /^"?sep=([\0-\x7f])"?[^\w\r\n]*[\r\n]/i.exec(decodeText((await input.peek(256)).bytes))?.[1];
  const skipped = given.skipLines ?? (announced ? 1 : 0);
  await skipLines(input, skipped);

  const { setup, sample, rival, seen } = await readSyntax(input, {
    base: {
      format: 'csv',
      spreadsheet: true,
      quote: given.quote ?? '"',
      null: given.null ?? '',
      maxRowBytes,
      firstLine: skipped + 1,
    },
    delimiter: given.delimiter ?? announced,
    escape: given.escape,
    spaceAfterDelimiter: given.spaceAfterDelimiter,
    namesColumn: given.header === false ? undefined : target?.namesColumn,
  });
  const header = given.header === undefined ? undefined : !!given.header;
  const heading = detectHeading(sample.rows, { header, findTitles: given.skipLines === undefined, target });
  const [top, firstRow] = [sample.rows[heading.titles], heading.titles + heading.headerRows];
  const rows = sample.rows.slice(firstRow);

  // A record that cannot be read may be the header itself, so it is never dropped as a title.
  const [broken] = sample.faults;
  const brokenAbove = broken && broken.line < (top?.line ?? Infinity);
  if (brokenAbove && (heading.headerRows ? !heading.names.some((name) => target?.namesColumn(name)) : !top)) {
    throw problemError(
      recordProblem(broken, { names: undefined, width: undefined, maxRowBytes, encoding: text.encoding, csv: true }),
    );
  }
  const atStart = { offset: 0, line: skipped + 1 };
  const start = heading.headerRows
    ? (sample.rows[firstRow - 1] as SampleRow)
    : heading.titles && !brokenAbove
      ? (top as SampleRow)
      : atStart;
  const headerEnd = [rows[0], ...sample.faults].reduce(
    (end, next) => (next && next.offset > start.offset ? Math.min(end, next.offset) : end),
    seen.length,
  );
  const headerText = heading.headerRows ? decodeText(seen.subarray(top?.offset, headerEnd)) : '';
  input.skip(start.offset);

  const titles = start === atStart ? 0 : heading.titles + sample.faults.filter(({ line }) => line < start.line).length;
  warnings.add('TITLE_DROPPED', 'lines above the table were dropped', { line: sample.rows[0]?.line, count: titles });
  if (!titles && start !== atStart) {
    warnings.add('BLANK_ROWS_DROPPED', 'blank rows were dropped', {
      line: skipped + 1,
      count: (top?.line ?? 0) - skipped - 1,
    });
  }
  if (heading.headerRows > 1)
    warnings.add('HEADER_JOINED', 'the header has several rows, which were joined', { line: top?.line });
  const { names, spare } = top ? settleColumns(heading, rows, hints) : { names: [], spare: 0 };
  if (spare)
    warnings.add('TRAILING_DELIMITER', 'empty fields at the ends of the lines were dropped', { line: top?.line });
  if (heading.headerRows && names.includes('')) {
    warnings.add('UNNAMED_COLUMN', 'the header has no name for some columns', {
      line: top?.line,
      count: names.filter((name) => !name).length,
    });
  }

  const example = top?.cells.join(setup.delimiter) ?? '';
  const questions: Question[] = [];
  if (rival) questions.push({ option: 'delimiter', choices: [setup.delimiter, rival], example });
  if (heading.doubtful) questions.push({ option: 'header', choices: [true, false], example });
  const { delimiter, quote, escape } = setup;
  return {
    input,
    text,
    firstLine: start.line,
    dialect: resolveDialect(
      { ...given, format: 'csv', rules: 'spreadsheet', delimiter, quote, escape, header: heading.headerRows > 0 },
      'read',
    ),
    syntax: setup,
    skipLines: start === atStart ? skipped : (top as SampleRow).line - 1,
    names: names.map((name, index) => name || defaultName(index)),
    headerNames: names,
    spare,
    rows,
    headerText,
    questions,
  };
}
