// Detects how a CSV file is written, and where its rows start. `detectShape` runs these stages in order, and none of
// them guesses what the caller's dialect gives:
//
//   1. Other formats     Refuses a file that is not CSV, such as a PDF.    formats/signatures.ts
//   2. Encoding          Detects it, and decodes to UTF-8.                 input/decoded-text.ts
//   3. Syntax            The delimiter,                                    syntax.ts
//                        with the quote, escape and NULL under each one.   quoting.ts
//   4. Titles, header    Which rows are names and which are data:          header.ts
//                        the titles above the table,                       titles.ts
//                        a header of several rows,                         header-rows.ts
//                        and a first row with no table to match it to.     first-row.ts
//   5. Columns           How many, where the header and the rows differ.   width.ts
//
// Stages 3 to 5 work on a sample of the first rows (sample.ts). Stage 4 compares the top rows with the rest (body.ts).
//
// The remaining stages run while csv/reader.ts reads the rows:
//
//   6. Non-data rows     Repeated headers and stray quotes,                csv/record-filter.ts, csv/joined-rows.ts
//                        totals and second tables.                         csv/table-checker.ts, csv/totals.ts
//   7. Styles            Each column's decimal mark and date order.        formats/style-resolver.ts
import { decodeText } from '../../../base/bytes.js';
import { quoted } from '../../../base/error.js';
import { problemError } from '../../../base/problem.js';
import type { Warnings } from '../../../base/warnings.js';
import type { ReaderSetup, RecordFault } from '../../../core/reader.js';
import type { Budget } from '../../../input/budget.js';
import { DecodedText } from '../../../input/decoded-text.js';
import { overLimit } from '../../../input/file-errors.js';
import { skipLines, withoutFooter } from '../../../input/lines.js';
import { Lookahead, MAX_LOOKAHEAD_BYTES, SAMPLE_BYTES } from '../../../input/lookahead.js';
import { defaultName } from '../../../schema/columns.js';
import type { HeadingTarget } from '../../../schema/matcher.js';
import type { Question } from '../../../schema/question.js';
import { type FullDialect, resolveDialect } from '../../copy/dialect.js';
import { recordProblem } from '../../copy/faults.js';
import type { FileDialect } from '../../file-dialect.js';
import { refuseOtherFormats } from '../../signatures.js';
import { detectHeading, type Heading } from './header.js';
import { isFilled, type Sample, type SampleRow } from './sample.js';
import { detectSyntax, type SyntaxHints } from './syntax.js';
import { findTableInTitles } from './titles.js';
import { detectColumns, type FileColumns } from './width.js';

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
  /** Columns that only space the others out: no name, no value so far, and no place in the target. */
  spacers: number[];
  /** Whether the first column is left out, as it only numbers the rows. */
  rowNumbers: boolean;
  /** The cells of the header's last row. */
  headerCells: SampleRow['cells'] | undefined;
  /** Empty fields that may follow the last column. */
  spare: number;
  rows: SampleRow[];
  /** The header as the file has it, with its line end. */
  headerText: string;
  questions: Question[];
}

interface ShapeHints {
  given: FileDialect;
  maxRowBytes: number;
  target?: HeadingTarget | undefined;
  /** An unknown encoding is a question for the caller, not an error. */
  asks?: boolean | undefined;
  budget?: Budget | undefined;
}

const ENOUGH_ROWS = 20;
/** From here on a few long rows are enough. */
const LARGE_SAMPLE_BYTES = 1024 * 1024;

const MAX_BLANK_BYTES = 1024 * 1024;

/** For the budget: each syntax that is tried reads every line, blank or not. */
const SAMPLED_LINE_BYTES = 32;

function countLineEnds(bytes: Uint8Array): number {
  let count = 0;
  for (let at = 0; at < bytes.length; at++) if (bytes[at] === 10 || bytes[at] === 13) count++;
  return count;
}

const isBlank = (bytes: Uint8Array) => !/[^\s,;|]/.test(decodeText(bytes));

/** Excel reads a first line such as sep=; as naming the delimiter. */
async function announcedDelimiter(input: Lookahead): Promise<string | undefined> {
  return /^"?sep=([\0-\x7f])"?[^\w\r\n]*[\r\n]/i.exec(decodeText((await input.peek(256)).bytes))?.[1];
}

/** Detects the syntax, on a larger and larger sample until that has enough rows. */
async function readSyntax(input: Lookahead, hints: SyntaxHints, budget: Budget | undefined) {
  for (let length = SAMPLE_BYTES; ; length *= 4) {
    const peeked = await input.peek(length);
    if (length >= MAX_BLANK_BYTES && !peeked.whole && isBlank(peeked.bytes.subarray(0, MAX_BLANK_BYTES)))
      throw overLimit(
        'the file begins with more than the limit of 1 MiB of blank lines',
        'To pass over them, set skipLines.',
      );
    if (length > SAMPLE_BYTES) await budget?.step(SAMPLED_LINE_BYTES * countLineEnds(peeked.bytes));
    const reading = detectSyntax(peeked, hints);
    const { rows, faults } = reading.sample;
    const enough = rows.length + faults.length >= (length < MAX_LOOKAHEAD_BYTES ? ENOUGH_ROWS : 1);
    const longRows = length >= LARGE_SAMPLE_BYTES && rows.length > 2 && (rows.at(-1) as SampleRow).offset > length / 4;
    if (enough || longRows || peeked.whole || length > hints.maxRowBytes) return { ...reading, seen: peeked.bytes };
  }
}

/**
 * The unparsable record to fail on, if any. One above the header may be the real header, so it is skipped as a title
 * only if the header below it names a column of the target.
 */
function brokenHeader(
  { rows, faults: [broken] }: Sample,
  heading: Heading,
  target?: HeadingTarget,
): RecordFault | undefined {
  const top = rows[heading.titles];
  if (!broken || !top) return broken;
  const namesAreKnown = heading.names.some((name) => target?.namesColumn(name));
  return broken.line < top.line && heading.headerRows > 0 && !namesAreKnown ? broken : undefined;
}

/** The row that the reader begins with, unless it begins where the sample does. */
function startingRow({ rows, faults: [broken] }: Sample, { titles, headerRows }: Heading): SampleRow | undefined {
  if (headerRows) return rows[titles + headerRows - 1];
  const top = rows[titles];
  // With no header, a broken record above the first row is a bad row, and must be met again.
  return titles && top && !(broken && broken.line < top.line) ? top : undefined;
}

function headerTextOf(seen: Uint8Array, { rows, faults }: Sample, { titles, headerRows }: Heading): string {
  const top = rows[titles];
  const last = rows[titles + headerRows - 1];
  if (!headerRows || !top || !last) return '';
  const later = [...rows, ...faults].filter(({ offset }) => offset > last.offset);
  const end = later.reduce((least, { offset }) => Math.min(least, offset), seen.length);
  // In a file of one column, blank lines would be read again as NULLs.
  return decodeText(seen.subarray(top.offset, end)).replace(/(?<![\r\n])(\r\n|\r|\n)[\r\n]*$/, '$1');
}

export function warnOfTitles(warnings: Warnings, { rows, faults }: Sample, heading: Heading, firstLine: number): void {
  const top = rows[heading.titles] as SampleRow;
  const above = findTableInTitles(rows.slice(0, heading.titles));
  if (above !== undefined) {
    const reason = `the file has two tables, and the second begins on line ${top.line}`;
    const hint = `To read the second, set skipLines to ${top.line - 1}. To read the first, set skipLines to ${above - 1}, and skipFooter.`;
    const example = top.cells.filter(isFilled).join();
    const choices = [above - 1, top.line - 1];
    const question: Question = { option: 'skipLines', choices, reason, example, line: top.line };
    throw problemError({ code: 'AMBIGUOUS_FILE', reason, hint, line: above, question });
  }
  const titles = heading.titles + faults.filter(({ line }) => line < top.line).length;
  if (titles)
    warnings.add('TITLE_DROPPED', 'lines above the table were dropped', { line: rows[0]?.line, count: titles });
  else warnings.add('BLANK_ROWS_DROPPED', 'blank rows were dropped', { line: firstLine, count: top.line - firstLine });
}

export function warnOfColumns(
  warnings: Warnings,
  { headerRows }: Heading,
  { names, spare, shifted }: FileColumns,
  line?: number,
): void {
  if (headerRows > 1) warnings.add('HEADER_JOINED', `the header was taken to have ${headerRows} rows`, { line });
  if (spare) warnings.add('TRAILING_DELIMITER', 'empty fields at the ends of the lines were dropped', { line });
  const unnamed = headerRows ? names.filter((name) => !name).length : 0;
  warnings.add(
    'UNNAMED_COLUMN',
    `the header has no name for ${shifted ? 'one column, which was taken to be the first, as R writes it' : 'some columns'}`,
    { line, count: unnamed },
  );
}

export function findSpacers(names: readonly string[], rows: readonly SampleRow[], target: HeadingTarget): number[] {
  const isSpacer = (column: number) =>
    !names[column] && !target.namesColumn(defaultName(column)) && !rows.some(({ cells }) => isFilled(cells[column]));
  return [...names.keys()].filter(isSpacer);
}

/** pandas and R number their rows in a first column with no name. It is left out, unless it may hold the table's ids. */
export function hasRowNumbers(
  names: readonly string[],
  rows: readonly SampleRow[],
  target: HeadingTarget,
  warnings: Warnings,
): boolean {
  const first = names[0];
  const numbers = rows.map(({ cells }) => cells[0] ?? '');
  const isUnnamed =
    (first === '' || first === 'Unnamed: 0') && !target.listed && !target.namesColumn(first || defaultName(0));
  const start = numbers[0] === '0' ? 0 : 1;
  // A bad row is not in the sample, and leaves a gap in the lines as well.
  const counts = (cell: string, at: number) =>
    cell === String(start + at) || cell === String(start + (rows[at] as SampleRow).line - (rows[0] as SampleRow).line);
  if (!isUnnamed || rows.length === 0 || !numbers.every(counts) || target.lacksId(names)) return false;
  warnings.add(
    'ROW_NUMBERS_DROPPED',
    `the first column has no name and numbers the rows, so it was left out. To keep it, map ${quoted(first || defaultName(0))} in columns`,
  );
  return true;
}

export async function detectShape(bytes: Lookahead, hints: ShapeHints, warnings: Warnings): Promise<FileShape> {
  const { given, maxRowBytes, target } = hints;
  await refuseOtherFormats(bytes, given);
  const text = await DecodedText.open(bytes, given.encoding, warnings, hints.asks ?? false);
  const input = withoutFooter(new Lookahead(text), given.skipFooter);
  const announced = await announcedDelimiter(input);
  const skipped = given.skipLines ?? (announced ? 1 : 0);
  await skipLines(input, skipped);

  const { setup, sample, alternative, nullQuestion, seen } = await readSyntax(
    input,
    {
      given: { ...given, delimiter: given.delimiter ?? announced },
      maxRowBytes,
      firstLine: skipped + 1,
      namesColumn: given.header === false ? undefined : target?.namesColumn,
    },
    hints.budget,
  );
  const header = given.header === undefined ? undefined : !!given.header;
  const heading = detectHeading(sample.rows, { header, findTitles: given.skipLines === undefined, target });
  const broken = brokenHeader(sample, heading, target);
  if (broken) {
    const context = { names: undefined, width: undefined, maxRowBytes, encoding: text.encoding, csv: true };
    throw problemError(recordProblem(broken, context));
  }

  const top = sample.rows[heading.titles];
  const rows = sample.rows.slice(heading.titles + heading.headerRows);
  const columns = top ? detectColumns(heading, rows, target) : { names: [], spare: 0 };
  const start = startingRow(sample, heading);
  if (start) warnOfTitles(warnings, sample, heading, skipped + 1);
  warnOfColumns(warnings, heading, columns, top?.line);
  input.skip(start?.offset ?? 0);

  const { delimiter, quote, escape } = setup;
  const example = top?.cells.join(delimiter) ?? '';
  const questions: Question[] = [];
  if (alternative) questions.push({ option: 'delimiter', choices: [delimiter, alternative], example });
  else if (heading.question?.option === 'header') questions.push({ ...heading.question, example });
  else if (heading.question) questions.push(heading.question);
  else if (columns.short && header === undefined) {
    const reason = `the header, ${quoted(example)}, has fewer names than the rows have fields. If they are those of the first columns`;
    questions.push({ option: 'header', choices: [true], example, reason });
  }
  if (nullQuestion) questions.push(nullQuestion);
  if (setup.null !== (given.null ?? ''))
    warnings.add(
      'NULL_GUESSED',
      "\\N was read as NULL, as MySQL writes it, and so an empty cell in a text column as the empty string. To keep \\N as text and make empty cells NULL, set null to ''",
    );
  const found = { delimiter, quote, escape, null: setup.null, header: heading.headerRows > 0 };
  return {
    input,
    text,
    firstLine: start?.line ?? skipped + 1,
    dialect: resolveDialect({ ...given, ...found, format: 'csv', rules: 'spreadsheet' }, 'read'),
    syntax: setup,
    skipLines: start && top ? top.line - 1 : skipped,
    names: columns.names.map((name, index) => name || defaultName(index)),
    spacers: target && found.header ? findSpacers(columns.names, rows, target) : [],
    rowNumbers: !!target && found.header && hasRowNumbers(columns.names, rows, target, warnings),
    headerCells: found.header ? start?.cells : undefined,
    spare: columns.spare,
    rows,
    headerText: headerTextOf(seen, sample, heading),
    questions,
  };
}
