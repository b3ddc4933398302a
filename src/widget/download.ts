// The bad rows with their reasons, as a workbook that a person corrects in a spreadsheet and drops again.
// Its cells are text, so that a spreadsheet neither runs one nor makes 422 of 00422.
import { Warnings } from '../base/warnings.js';
import { format } from '../codec/format.js';
import { unescapeFormula } from '../formats/formulas.js';
import type { BadRecord, ColumnStyle, Entries, Row } from '../formats/typed-rows/entries.js';
import { writeXlsx } from '../formats/xlsx/writer.js';
import { MAX_COLUMNS } from '../schema/columns.js';
import { unanimous } from '../schema/inference.js';
import { holdsNumbers, isNumber } from '../schema/spelling.js';
import { parseTypeName, TEXT_TYPE } from '../schema/types.js';
import type { BadRows } from './bad-rows.js';
import { cellsIn, withRound } from './corrections.js';
import { reasonOf } from './explain.js';
import { type Cells, markFor, type Spelling, UNREADABLE } from './marked-file.js';
import type { Reading } from './reading.js';
import type { Done } from './run.js';
import { entriesOf } from './sent-rows.js';
import type { Words } from './words.js';

const TYPE = 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet';
const MAX_CELL_CHARACTERS = 32_767;

type Styles = ReadonlyMap<number, ColumnStyle>;

/**
 * The download's headings: the file's own or, without a header, labels that will match the same columns. Only the
 * surplus cells of an earlier download get no heading.
 */
export function headingsOf({ reading: { names, targets, importDialect, mark }, columns }: BadRows): string[] {
  const label = (at: number) =>
    importDialect.header === false && columns.find(({ name }) => name === targets[at])?.label;
  return names.map((name, at) => name || label(at) || (mark ? '' : `Column ${at + 1}`));
}

/**
 * The download's spelling. It has one decimal mark, so a column with the other is respelled. If the columns differ in
 * date order, none is recorded, and the person is asked later.
 */
function spellingOf(styles: Styles, { importDialect }: Reading, hasExactNumbers: boolean): Spelling {
  const marks = [...styles.values()].map(({ decimal }) => decimal);
  const point = hasExactNumbers || marks.some(Boolean) ? '.' : undefined;
  return {
    decimal: importDialect.decimal ?? (marks.includes(',') ? ',' : point),
    dateOrder: importDialect.dateOrder ?? unanimous([...styles.values()].map(({ dateOrder }) => dateOrder)),
  };
}

const withMarksSwapped = (cell: string) => cell.replace(/[.,]/g, (mark) => (mark === '.' ? ',' : '.'));

/** What does not fit a cell is cut off, and marked so that the row stays bad. */
const fitted = (cell: string | null) =>
  cell && cell.length > MAX_CELL_CHARACTERS
    ? cell.slice(0, MAX_CELL_CHARACTERS - 1).replace(/\p{Surrogate}$/u, '') + UNREADABLE
    : cell;

/** Gives a row's cells as they would be imported, in the download's spelling. */
function cellWriter({ reading, columns, values = {} }: BadRows, styles: Styles, { decimal }: Spelling) {
  const { lead, importDialect, targets } = reading;
  const ofNumbers = targets.map((target) =>
    columns.some(({ name, type, baseType }) => name === target && holdsNumbers(parseTypeName(baseType ?? type))),
  );
  const matches = targets.map((target) => new Map(Object.entries((target && values[target]) || {})));
  return (entry: Row | BadRecord): Cells => {
    const all = cellsIn(entry, reading);
    const first = all.length > lead ? lead : 0;
    return all.slice(first).map((written, at) => {
      const style = styles.get(first + at);
      const cell =
        importDialect.formulasEscaped && importDialect.format !== 'xlsx' ? unescapeFormula(written) : written;
      if (cell === null) return cell;
      if (matches[at]?.has(cell)) return matches[at].get(cell) ?? null;
      if (style?.wrapped) return cell.replace(/^="([^"]*)"$/, '$1');
      const hasPoint = entry.exact?.includes(first + at) || style?.decimal === '.' || style?.decimal === '?';
      return decimal === ',' && hasPoint && ofNumbers[at] && isNumber(cell) ? withMarksSwapped(cell) : cell;
    });
  };
}

/** The styles are known only at the file's end, so this reads it once for them. */
async function collectStyles(entries: Entries, reading: Reading) {
  let styles: Styles = new Map();
  let width = 0;
  for await (const run of entries) {
    for (const entry of run) {
      if (entry.type === 'styles') styles = new Map(entry.styles.map((style) => [style.cell, style]));
      else if (entry.type === 'bad' || entry.type === 'row')
        width = Math.max(width, cellsIn(entry, reading).findLastIndex(Boolean) + 1);
    }
  }
  return { styles, width };
}

export async function downloadOf(done: Done, name: string, words: Words, signal: AbortSignal): Promise<File> {
  const { badRows, review, overflow, dryRun } = done;
  const { reading, columns } = badRows;
  const reasons = new Map([...badRows.rows, ...overflow].map((row) => [row.line, row]));
  const corrections = { ...withRound(done.corrections, badRows, false), only: new Set(reasons.keys()) };
  const read = () => entriesOf(review.file, review, corrections, signal);
  const { styles, width } = await collectStyles(read(), reading);
  const spelling = spellingOf(styles, reading, reading.importDialect.format === 'xlsx');
  const cellsFor = cellWriter(badRows, styles, spelling);
  const isOfCheck = (dryRun && !done.corrections.only && !reading.mark) || !!reading.mark?.isOfCheck;
  const names = [words.line, `${words.reason} ${markFor(spelling, isOfCheck)}`, ...headingsOf(badRows)];
  // A row's surplus cells stand under no heading, which keeps it bad.
  while (names.length < 2 + Math.min(width - reading.lead, MAX_COLUMNS - 2)) names.push('');
  async function* rows() {
    for await (const run of read()) {
      for (const entry of run) {
        const bad = (entry.type === 'row' || entry.type === 'bad') && reasons.get(entry.line);
        if (!bad) continue;
        const cells = [String(bad.line), reasonOf(words, columns, bad), ...cellsFor(entry)];
        yield names.map((_, at) => fitted(cells[at] ?? null));
      }
    }
  }
  const binary = format(rows(), { format: 'binary', types: names.map(() => 'text'), signal });
  const written = names.map((heading) => ({ name: heading, type: TEXT_TYPE, printed: false }));
  // A Blob may go to disk.
  const parts: Blob[] = [];
  for await (const chunk of writeXlsx(written, binary, { warnings: new Warnings(), allText: true }))
    parts.push(new Blob([chunk as Uint8Array<ArrayBuffer>]));
  return new File(parts, name, { type: TYPE });
}
