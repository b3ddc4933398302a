// Finds a file's delimiter and quoting by reading its sample each way, and seeing which gives a table.
import { decodeText } from '../base/bytes.js';
import type { ReaderSetup } from '../core/reader.js';
import type { Glimpse } from './lookahead.js';
import { isFilled, type Sample, takeSample, usualWidth } from './sample.js';
import { isNumber } from './spelling.js';

// A file that splits evenly on an earlier one is unlikely to do so by chance.
const DELIMITERS = ['\t', '|', ';', ','];
// For a one-column file whose values hold all of those.
const UNIT_SEPARATOR = '\x1f';
const SAMPLE_ROWS = 200;
/** How far down a header is looked for. */
export const MAX_TITLE_ROWS = 100;

export interface Reading {
  setup: ReaderSetup & { delimiter: string; quote: string; escape: string };
  sample: Sample;
}

export interface SyntaxHints {
  base: Omit<ReaderSetup, 'delimiter' | 'escape'> & { quote: string };
  delimiter: string | undefined;
  escape: string | undefined;
  spaceAfterDelimiter: boolean | undefined;
  /** Whether a cell names one of the target's columns. */
  namesColumn: ((cell: string) => boolean) | undefined;
}

/** From 0 to 1: the share of records that have the usual width, less any trouble with quotes. */
function evenness({ rows, faults, strayQuotes }: Sample): number {
  return (usualWidth(rows).count - strayQuotes / 2) / (rows.length + faults.length || 1);
}

/** The share of cells that hold another delimiter, other than as prose or a number has a comma. */
function leftovers({ setup, sample }: Reading): number {
  const others = new RegExp(`[${DELIMITERS.filter((one) => one !== setup.delimiter).join('')}](?! )`);
  const cells = sample.rows.slice(0, 30).flatMap((row) => row.cells.filter(isFilled));
  return cells.filter((cell) => others.test(cell) && !isNumber(cell.trim())).length / (cells.length || 1);
}

function countNames({ sample }: Reading, namesColumn: (cell: string) => boolean): number {
  const counts = sample.rows
    .slice(0, MAX_TITLE_ROWS)
    .map(({ cells }) => cells.filter((cell) => cell && namesColumn(cell)).length);
  return Math.max(0, ...counts);
}

function readWith(glimpse: Glimpse, text: string, delimiter: string, hints: SyntaxHints): Reading {
  const read = (escapeMark: string, spaceAfterDelimiter: boolean): Reading => {
    const setup = { ...hints.base, delimiter, escape: escapeMark, spaceAfterDelimiter };
    return { setup, sample: takeSample(glimpse, setup, SAMPLE_ROWS) };
  };
  const { quote } = hints.base;
  let best = read(hints.escape ?? quote, hints.spaceAfterDelimiter ?? false);
  if (hints.spaceAfterDelimiter === undefined && text.includes(`${delimiter} `)) {
    const spaced = read(best.setup.escape, true);
    // Only a space after every delimiter is the file's habit. Any other is part of a value.
    const { width } = usualWidth(spaced.sample.rows);
    const lines = new Set(spaced.sample.rows.filter(({ cells }) => cells.length === width).map(({ line }) => line));
    const later = best.sample.rows.filter(({ line }) => lines.has(line)).flatMap(({ cells }) => cells.slice(1));
    if (later.some(isFilled) && isSpacedThroughout(later, quote)) best = spaced;
  }
  if (hints.escape === undefined && text.includes(`\\${quote}`)) {
    const backslashed = read('\\', best.setup.spaceAfterDelimiter ?? false);
    if (evenness(backslashed.sample) > evenness(best.sample)) best = backslashed;
  }
  return best;
}

/** Read without the habit, a quoted value falls apart at its delimiters, and its pieces do not count. */
function isSpacedThroughout(cells: readonly (string | null)[], quote: string): boolean {
  let inside = false;
  return cells.every((cell) => {
    const fits = inside || !cell || cell.startsWith(' ');
    if (inside || cell?.trimStart().startsWith(quote)) inside = inside !== ((cell ?? '').split(quote).length % 2 === 0);
    return fits;
  });
}

/** One column of numbers with decimal commas, under its name. */
function isDecimalColumn({ setup, sample: { rows } }: Reading): boolean {
  const isValue = ({ cells }: Sample['rows'][number]) => cells.length <= 2 && isNumber(cells.join(',').trim());
  return setup.delimiter === ',' && rows[0]?.cells.length === 1 && rows.slice(1).every(isValue);
}

/** `rival` is another delimiter that reads the file as well. */
export function detectSyntax(glimpse: Glimpse, hints: SyntaxHints): Reading & { rival?: string | undefined } {
  const text = decodeText(glimpse.bytes);
  const read = (delimiter: string) => readWith(glimpse, text, delimiter, hints);
  if (hints.delimiter !== undefined) return read(hints.delimiter);

  const usable = DELIMITERS.filter((one) => one !== hints.base.quote && !hints.base.null?.includes(one));
  const readings = usable.filter((one) => text.includes(one)).map(read);
  const oneColumn = () => {
    const splits = (one: string) =>
      readings.some(
        ({ setup, sample }) => setup.delimiter === one && sample.rows.some(({ cells }) => cells.length > 1),
      );
    return read(usable.findLast((one) => !splits(one)) ?? UNIT_SEPARATOR);
  };

  const { namesColumn } = hints;
  const ranked = readings
    .map((reading) => ({
      reading,
      names: namesColumn ? countNames(reading, namesColumn) : 0,
      score: evenness(reading.sample) - leftovers(reading) / 3,
      tabular: usualWidth(reading.sample.rows).width > 1 && !isDecimalColumn(reading),
    }))
    .filter(({ names, tabular }) => names > 1 || tabular)
    .sort((a, b) => (Math.max(a.names, b.names) > 1 ? b.names - a.names : 0) || b.score - a.score);
  const [best, second] = ranked;
  if (!best) return oneColumn();
  if (best.names > 1) return best.reading;

  // A first line with no delimiter is a title, unless it is the one column's name.
  const top = best.reading.sample.rows[0]?.cells ?? [];
  if (top.length === 1 && (namesColumn?.(top[0] ?? '') || best.score <= 0.5) && !startsTable(best.reading))
    return oneColumn();
  const tied = second && best.names === second.names && best.score - second.score < 0.02 && leftovers(best.reading) > 0;
  return { ...best.reading, rival: tied ? second.reading.setup.delimiter : undefined };
}

/** Whether the lines of several fields are a table of their own: all together, under a row of words. */
function startsTable({ sample: { rows } }: Reading): boolean {
  const table = rows.slice(rows.findIndex(({ cells }) => cells.length > 1));
  const numbers = table.map(({ cells }) => cells.some((cell) => isFilled(cell) && isNumber(cell.trim())));
  return (
    table.length > 1 &&
    table.every(({ cells }) => cells.length > 1) &&
    (table.length < rows.length - 1 || (!numbers[0] && !!numbers[1]))
  );
}
