// Detects a file's delimiter, by parsing the sample with each candidate and scoring how much the result looks like a
// table.
import { decodeText } from '../../../base/bytes.js';
import type { Peeked } from '../../../input/lookahead.js';
import { isNumber, sortOf } from '../../../schema/spelling.js';
import { UNIT_SEPARATOR } from '../../file-dialect.js';
import { evenness, type Reading, type ReadingHints, readWith } from './quoting.js';
import { isFilled, MAX_TITLE_ROWS, type SampleRow, trimmedCells, usualWidth } from './sample.js';

// In order of preference: a file is less likely to split evenly on an earlier one by chance.
const DELIMITERS = ['\t', '|', ';', ','];
// These are far more often part of a value, and need stronger proof.
const RARE_DELIMITERS = ['^', '~', ':', ' '];

export interface SyntaxHints extends ReadingHints {
  /** Whether a cell names one of the target's columns. */
  namesColumn: ((cell: string) => boolean) | undefined;
}

const isSplit = ({ cells }: SampleRow) => cells.length > 1;

const topCells = ({ sample }: Reading) => sample.rows.slice(0, 30).flatMap(trimmedCells).filter(isFilled);
const share = (cells: string[], test: (cell: string) => boolean) => cells.filter(test).length / (cells.length || 1);

/** Whether a cell holds another delimiter, other than as prose or a number has a comma. */
function leftoverTest({ setup }: Reading): (cell: string) => boolean {
  const others = new RegExp(`[${DELIMITERS.filter((one) => one !== setup.delimiter).join('')}](?! )`);
  return (cell) => others.test(cell) && !isNumber(cell);
}

const leftovers = (reading: Reading) => share(topCells(reading), leftoverTest(reading));

/** The right delimiter gives even rows, leaves no other behind, gives cells that are numbers, and splits the header. */
function score(reading: Reading): number {
  const [first] = reading.sample.rows;
  const left = leftovers(reading);
  const unsplitHeader = left > 0 && first && !isSplit(first) && leftoverTest(reading)(first.cells[0] ?? '');
  return evenness(reading.sample) - left / 3 + share(topCells(reading), isNumber) / 5 - (unsplitHeader ? 0.5 : 0);
}

/** The most of the target's columns that one row names. */
function countNames({ sample }: Reading, { namesColumn }: SyntaxHints): number {
  let most = 0;
  for (const { cells } of sample.rows.slice(0, MAX_TITLE_ROWS))
    if (cells.length > most) most = Math.max(most, cells.filter((cell) => cell && namesColumn?.(cell)).length);
  return most;
}

/** One column under its name, whose values have commas: decimal ones, or those of names and addresses. */
function isColumnWithCommas({ setup, sample }: Reading): boolean {
  const [name, ...rows] = sample.rows;
  if (setup.delimiter !== ',' || !name || isSplit(name)) return false;
  const isDecimal = ({ cells }: SampleRow) => cells.length <= 2 && isNumber(cells.join(',').trim());
  const isProse = (row: SampleRow) => trimmedCells(row).every((cell) => sortOf(cell) < 0);
  return (
    rows.every(isDecimal) || (!!setup.spaceAfterDelimiter && rows[0]?.line === name.line + 1 && rows.every(isProse))
  );
}

/** Whether the lines of several fields are a table of their own: all together, under a row of words. */
function startsTable({ sample: { rows } }: Reading): boolean {
  const table = rows.slice(rows.findIndex(isSplit));
  const [first, second] = table.map((row) => trimmedCells(row).some(isNumber));
  return table.length > 1 && table.every(isSplit) && (table.length < rows.length - 1 || (!first && !!second));
}

/** Every line splits alike, and into the target's names or into measurements. */
function provesRareDelimiter(reading: Reading, hints: SyntaxHints): boolean {
  const [first, ...rows] = reading.sample.rows;
  if (!first || !isSplit(first) || evenness(reading.sample) < 1) return false;
  if (hints.namesColumn?.(first.cells.join(reading.setup.delimiter))) return false;
  if (countNames(reading, hints) === first.cells.length) return true;
  const cells = rows.flatMap(trimmedCells);
  const hasFractions = rows.some(({ cells: [cell] }) => cell?.includes('.')) || first.cells.length > 3;
  return (
    reading.setup.delimiter !== ':' && hasFractions && cells.every(isNumber) && cells.some((cell) => cell.includes('.'))
  );
}

/** Best first. A reading with two or more of the target's column names wins, and otherwise the highest score does. */
function rank(readings: readonly Reading[], hints: SyntaxHints) {
  return readings
    .map((reading) => ({
      reading,
      names: countNames(reading, hints),
      score: readings.length > 1 ? score(reading) : 0,
    }))
    .filter(
      ({ reading, names }) => names > 1 || (usualWidth(reading.sample.rows).width > 1 && !isColumnWithCommas(reading)),
    )
    .sort((a, b) => (Math.max(a.names, b.names) > 1 ? b.names - a.names : 0) || b.score - a.score);
}

/** `alternative` is another delimiter that reads the file as well. */
export function detectSyntax(peeked: Peeked, hints: SyntaxHints): Reading & { alternative?: string | undefined } {
  const { given } = hints;
  const text = decodeText(peeked.bytes);
  const read = (delimiter: string) => readWith(peeked, text, delimiter, hints);
  if (given.delimiter !== undefined) return read(given.delimiter);

  const isUsable = (one: string) => one !== given.quote && !given.null?.includes(one);
  const readEach = (delimiters: string[]) => delimiters.filter((one) => isUsable(one) && text.includes(one)).map(read);
  const readings = readEach(DELIMITERS);
  const oneColumn = () => {
    const splitting = readings.filter(({ sample }) => sample.rows.some(isSplit)).map(({ setup }) => setup.delimiter);
    return read(DELIMITERS.findLast((one) => isUsable(one) && !splitting.includes(one)) ?? UNIT_SEPARATOR);
  };

  const [best, second] = rank(readings, hints);
  if (!best) return readEach(RARE_DELIMITERS).find((reading) => provesRareDelimiter(reading, hints)) ?? oneColumn();
  if (best.names > 1) return best.reading;

  // A first line with no delimiter is a title, unless it is the one column's name.
  const top = best.reading.sample.rows[0]?.cells ?? [];
  const weak = evenness(best.reading.sample) - leftovers(best.reading) / 3 <= 0.5;
  const mayBeName = top.length === 1 && (hints.namesColumn?.(top[0] ?? '') || weak);
  if (mayBeName && !startsTable(best.reading)) return oneColumn();
  const tied = second && best.names === second.names && best.score - second.score < 0.02 && leftovers(best.reading) > 0;
  return { ...best.reading, alternative: tied ? second.reading.setup.delimiter : undefined };
}
