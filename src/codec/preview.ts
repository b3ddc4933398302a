// Reads a few of an open file's rows for a preview: as they are written, and as they would be stored.

import { createYielder } from '../base/async.js';
import { decodeText } from '../base/bytes.js';
import { quoted } from '../base/error.js';
import { withoutUndefined } from '../base/objects.js';
import type { Problem } from '../base/problem.js';
import type { Batch } from '../core/batch.js';
import type { Owner } from '../core/owner.js';
import { Writer } from '../core/writer.js';
import type { FileDialect } from '../formats/file-dialect.js';
import type { Hints, OpenFile } from '../formats/format.js';
import { type BadRow, isBad, type Part, type SchemaField } from '../formats/table.js';
import { SAMPLE_BYTES } from '../input/lookahead.js';
import { ColumnStats } from '../schema/column-stats.js';
import { MAX_COLUMNS } from '../schema/columns.js';
import { destination, type Matcher } from '../schema/matcher.js';
import { closeWithNotes } from '../schema/notes.js';
import { isOpen } from '../schema/styles.js';
import { type TimeOptions, timeQuestion, withTimeRules } from '../schema/times.js';
import type { Guess } from '../schema/type-guess.js';
import type { ColumnType } from '../schema/types.js';
import { valueProblem } from '../schema/value-faults.js';

const PREVIEW_ROWS = 20;
const SAMPLE_ROWS = 200;
/** After the time of day: a sign, or letters other than those of AM and PM. */
const NAMES_ZONE = /\d:\d\d.*(?:[+\u2212-]|(?![apm])[a-z])/i;

/** Gives each of the file's columns to one of the same name. `types` has their types, by position. */
export function ownColumns(heading: Matcher['heading'], types: readonly ColumnType[] = []): Matcher {
  let known: readonly string[] = [];
  const destinationAt = (name: string, at: number) => destination(name, types[at]);
  return {
    heading,
    byHeader: ({ names }) => ({ destinations: names.map(destinationAt), errors: [] }),
    byKeys: (keys) => keys.map((key) => (known.includes(key) ? destinationAt(key, known.indexOf(key)) : null)),
    firstKeys: {
      bytes: SAMPLE_BYTES,
      take(keys) {
        known = keys.slice(0, MAX_COLUMNS);
        return known;
      },
    },
  };
}

/**
 * Visits the first rows: those of the preview, and more up to the size of the sample. `shown` is how many of the
 * visited rows are in the preview.
 */
export async function readStart(file: OpenFile, visit: (next: Part | BadRow, shown: number) => void): Promise<void> {
  // Totals show only at the end, which a short file reaches within the sample's bytes.
  const mayHaveFooter = ['csv', 'xlsx'].includes(file.dialect.format);
  let rows = 0;
  let bad = 0;
  let bytes = 0;
  while (bad < SAMPLE_ROWS && (rows < PREVIEW_ROWS || bytes < SAMPLE_BYTES)) {
    const next = await file.next();
    if (!next) return;
    const room = Math.max(0, PREVIEW_ROWS - rows);
    if (isBad(next)) {
      visit(next, Math.min(room, 1));
      bad++;
      bytes += next.text.length;
      continue;
    }
    // A key may first come in any line of the sample, so all of those count.
    const most = next.schema.keyed || mayHaveFooter ? Infinity : SAMPLE_ROWS - rows;
    const batch = next.batch.slice(0, Math.min(next.batch.rows, most));
    visit({ ...next, batch }, Math.min(room, batch.rows));
    if (batch.rows === most) return;
    rows += batch.rows;
    bytes += batch.textBytes + 1;
  }
}

/** The same dialect, but with no cell replaced. */
export const asWrittenUnder = (dialect: FileDialect): FileDialect =>
  withoutUndefined(dialect, ['values', 'formulasEscaped']);

/** For a file that was opened with no types: its first rows as they are written, and the types that they suggest. */
export async function readAsWritten(
  file: OpenFile,
): Promise<{ rows: (string | null)[][]; lines: number[]; guesses: Guess[] }> {
  const fields = file.schema?.fields ?? [];
  const allStats = fields.map(() => new ColumnStats());
  const rows: (string | null)[][] = [];
  const lines: number[] = [];
  await readStart(file, (next, shown) => {
    // A workbook's bad cell may be in a column that will be left out, so its row is shown.
    const batch = isBad(next) ? file.dialect.format === 'xlsx' && next.cells?.part.batch : next.batch;
    for (let row = 0; batch && row < shown && rows.length < PREVIEW_ROWS; row++) {
      rows.push(batch.cells(row));
      lines.push(batch.line(row));
    }
    if (!isBad(next) && !next.schema.binary) fields.forEach(({ cell }, at) => void allStats[at]?.add(next.batch, cell));
  });
  return { rows, lines, guesses: file.chooseTypes(fields, allStats) };
}

/** The problems in the rows that are shown. A time in any of the batch's rows may raise a question. */
function* badValues(
  { owner, warnings, questions }: Hints,
  batch: Batch,
  field: SchemaField,
  type: ColumnType,
  shown: number,
): Generator<Problem> {
  const { name, cell, spelling } = field;
  const writer = new Writer(owner, { format: 'binary', columns: [{ source: cell, type, spelling }] });
  for (let from = 0; from < batch.rows; ) {
    const { next: row, fault } = writer.write(batch, from);
    from = fault ? row + 1 : row;
    const question = fault && timeQuestion(fault, batch.cell(row, cell) ?? '');
    if (question && !questions?.some(({ option }) => option === question.option))
      questions?.push({ ...question, line: batch.line(row) });
    if (row >= shown || question?.option === 'firstYear') continue;
    // A value that only a server can check is not a problem yet, and an undecided style is a question instead.
    const excused = fault === 'UNSURE' || (fault?.startsWith('OTHER_') && spelling && isOpen(spelling));
    if (fault && !excused) yield valueProblem(fault, { name, type }, batch.line(row), batch.cell(row, cell), spelling);
  }
  closeWithNotes(writer, warnings);
}

/** Each row's cell as the server would print it. What the core cannot print stays as it was read. */
function* storedValues(owner: Owner, batch: Batch, { cell, spelling }: SchemaField, given: ColumnType) {
  for (let row = 0; row < batch.rows; row++) {
    const text = batch.cell(row, cell);
    // With no offset, a time is one of the session's zone, which is not known here.
    const isLocal = given.kind === 'timestamptz' && !given.array && !NAMES_ZONE.test(text ?? '');
    const type = isLocal ? { ...given, kind: 'timestamp' as const } : given;
    const writer = new Writer(owner, { format: 'csv', columns: [{ source: cell, type, spelling, forceQuote: true }] });
    const printed = writer.write(batch, row, row + 1).fault ? undefined : decodeText(writer.bytes());
    writer.close();
    // NULL alone has no quotes.
    yield printed === '\n' ? null : (printed?.slice(1, -2).replaceAll('""', '"') ?? text);
  }
}

function unknownLabel(column: string, line: number, value: string): Problem {
  return { code: '22P02', reason: `${quoted(value)} is not one of the column's choices`, line, column, value };
}

export interface TypedRow {
  line: number;
  /** Missing for a record that cannot be cut into the file's columns. */
  cells: (string | null)[] | undefined;
  /** As they would be stored, by column. */
  values: Map<string | undefined, string | null>;
  problems: Problem[];
}

/** What the cells go to. */
export interface Typing extends Pick<TimeOptions, 'zone' | 'sessionZone'> {
  columnOf(field: SchemaField): { type: ColumnType | undefined; choices: readonly string[] | undefined };
}

/** For a file that was opened with types: what becomes of the first `shown` of these rows. */
export function typedRows(next: Part | BadRow, shown: number, hints: Hints, typing: Typing): TypedRow[] {
  if (isBad(next)) {
    const { problem, cells } = next;
    return [{ line: problem.line ?? 0, cells: cells?.part.batch.cells(0), values: new Map(), problems: [problem] }];
  }
  const { columnOf, ...zones } = typing;
  const batch = next.batch.slice(0, shown);
  const rows: TypedRow[] = Array.from({ length: batch.rows }, (_, row) => ({
    line: batch.line(row),
    cells: batch.cells(row),
    values: new Map(),
    problems: [],
  }));
  for (const own of next.schema.fields) {
    const { type, choices } = columnOf(own);
    if (!type) continue;
    const spelling = withTimeRules(own.spelling, type, { ...zones, firstYear: hints.given.firstYear });
    const field = { ...own, spelling };
    for (const problem of badValues(hints, spelling?.times ? next.batch : batch, field, type, shown))
      rows.find(({ line }) => line === problem.line)?.problems.push(problem);
    if (next.schema.binary) continue;
    [...storedValues(hints.owner, batch, field, type)].forEach((value, row) => {
      const { line, values, problems } = rows[row] as TypedRow;
      values.set(field.name, value);
      if (choices && value !== null && !choices.includes(value)) problems.push(unknownLabel(field.name, line, value));
    });
  }
  return rows;
}

/** The preview's rows. `fields` is how the last rows that were looked at were read. */
export async function readAsTyped(
  file: OpenFile,
  hints: Hints,
  typing: Typing,
): Promise<{ rows: TypedRow[]; fields: readonly SchemaField[] }> {
  const rows: TypedRow[] = [];
  let fields = file.schema?.fields ?? [];
  await readStart(file, (next, shown) => {
    if (!isBad(next)) fields = next.schema.fields;
    if (shown > 0) rows.push(...typedRows(next, shown, hints, typing));
  });
  return { rows, fields };
}

/** Reads to the end, yielding to the event loop, and gives what `convert` makes of the last `count` rows. */
export async function readLast<T>(file: OpenFile, count: number, convert: (next: Part | BadRow) => T[]): Promise<T[]> {
  const last: T[] = [];
  const maybeYield = createYielder();
  for (let next = await file.next(); next; next = await file.next()) {
    const end = isBad(next) ? next : { ...next, batch: next.batch.slice(Math.max(0, next.batch.rows - count)) };
    for (const row of convert(end)) last.push(row);
    if (last.length > 2 * count) last.splice(0, last.length - count);
    await maybeYield(isBad(next) ? next.text.length : next.batch.textBytes);
  }
  return last.slice(-count);
}
