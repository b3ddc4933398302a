// Given a delimiter, detects a file's quote, its escape, its text for NULL, and whether a space follows each delimiter.
import type { ReaderSetup } from '../../../core/reader.js';
import type { Peeked } from '../../../input/lookahead.js';
import type { Question } from '../../../schema/question.js';
import { sortOf } from '../../../schema/spelling.js';
import type { FileDialect } from '../../file-dialect.js';
import { isFilled, type Sample, takeSample, usualWidth } from './sample.js';

const SAMPLE_ROWS = 200;

export interface Reading {
  setup: ReaderSetup & { delimiter: string; quote: string; escape: string; null: string };
  sample: Sample;
  /** Set if the file has \N, and does not show what that makes of its other cells. */
  nullQuestion?: Question | undefined;
}

export interface ReadingHints {
  given: FileDialect;
  maxRowBytes: number;
  firstLine: number;
}

/** From 0 to 1: the share of records that have the usual width, less any trouble with quotes. */
export function evenness({ rows, faults, strayQuotes }: Sample): number {
  return (usualWidth(rows).count - strayQuotes / 2) / (rows.length + faults.length || 1);
}

/**
 * Only a space after every delimiter is part of the dialect, and any other is part of a value. Some
 * writers leave it out before a quote. The cells do not show quotes, so this walks the bytes.
 */
function isSpacedThroughout({ bytes }: Peeked, { setup, sample: { rows } }: Reading): boolean {
  const delimiter = setup.delimiter.charCodeAt(0);
  const quote = setup.quote.charCodeAt(0);
  const space = 32;
  const { width } = usualWidth(rows);
  let spacesOverQuotes = 0;
  for (const { cells, offset } of rows.filter((row) => row.cells.length === width)) {
    let quoted = false;
    for (let at = offset, field = 1; field < cells.length && at < bytes.length; at++) {
      const opensField = at === offset || bytes[at - 1] === delimiter || bytes[at - 1] === quote;
      const followsSpace = bytes[at - 1] === space && bytes[at - 2] === delimiter;
      if (bytes[at] === quote && (quoted || opensField || followsSpace)) quoted = !quoted;
      if (quoted || bytes[at] !== delimiter) continue;
      const filled = isFilled(cells[field++]);
      if (!filled) continue;
      if (bytes[at + 1] !== space && bytes[at + 1] !== quote) return false;
      spacesOverQuotes += bytes[at + 1] === space ? 1 : -1;
    }
  }
  return spacesOverQuotes > 0;
}

/** Apostrophes are quotes where they wrap all of a file's words, and that is more than one row's worth. */
function wrapsAllWords({ sample: plain }: Reading, { sample: quoted }: Reading): boolean {
  const cells = plain.rows.flatMap((row) => row.cells.filter(isFilled)).map((cell) => cell.trim());
  const words = cells.filter((cell) => sortOf(cell) < 0);
  const wrapped = words.filter((cell) => /^'.*'$/s.test(cell));
  const clean = quoted.strayQuotes === 0 && quoted.faults.length === 0;
  const isMoreEven = evenness(quoted) > evenness(plain) && wrapped.length > 0;
  return clean && (isMoreEven || (wrapped.length === words.length && wrapped.length >= Math.max(2, plain.rows.length)));
}

/** Whether a file with \N has only backslashes that MySQL could have written, and none of paths or patterns. */
function mayBeMysql(escaped: ReadonlySet<string>, { delimiter, quote }: Reading['setup']): boolean {
  return [...escaped].every((next) => `\\\n\r${delimiter}${quote}Nnrt0`.includes(next));
}

/** MySQL's default is tabs and no quotes, so such a file is taken to have escapes even if the sample shows none. */
function hasMysqlEscapes(
  escaped: ReadonlySet<string>,
  { delimiter, quote }: Reading['setup'],
  hasQuotes: boolean,
): boolean {
  return (delimiter === '\t' && !hasQuotes) || ['\\', '\n', '\r', delimiter, quote].some((next) => escaped.has(next));
}

/** A writer that escapes would have doubled the last backslash of these. */
const PATH = /(?<![\w\\])([a-z]:|\\\\[\w.$-]+)\\[^\\]/i;

/** Why reading \N as NULL is ambiguous, if it is: it also changes how empty cells and other backslashes are read. */
function nullAmbiguity(
  text: string,
  whole: boolean,
  escaped: ReadonlySet<string>,
  { setup, sample }: Reading,
): string | undefined {
  const { delimiter, quote, escape } = setup;
  const unescapes = escape === '\\' && escaped.size > 1;
  // MySQL writes none of these, and PostgreSQL's text format has tabs.
  const hasLetters = delimiter !== '\t' && [...'nrt'].some((letter) => escaped.has(letter));
  if (unescapes && (hasLetters || PATH.test(text)))
    return 'its other backslashes may be text, or escapes, for which escape must be a backslash too';
  const marks = sample.rows.flatMap(({ cells }) => cells.filter((cell) => cell === null)).length;
  if (!whole && marks === 1 && escape !== '\\')
    return 'empty cells and backslashes further down could be read two ways';
  if (unescapes || (escape === '\\' && marks > 1)) return undefined;
  const unquoted = text
    .split(quote)
    .filter((_, at) => at % 2 === 0)
    .join(quote);
  const gaps = [delimiter + delimiter, `\n${delimiter}`, `${delimiter}\n`, `${delimiter}\r`];
  return gaps.some((gap) => unquoted.includes(gap)) ? 'its empty cells may be NULL, or empty strings' : undefined;
}

/** `text` is the peeked bytes, decoded. */
export function readWith(peeked: Peeked, text: string, delimiter: string, hints: ReadingHints): Reading {
  const { given, maxRowBytes, firstLine } = hints;
  const read = (setup: Reading['setup']) => ({ setup, sample: takeSample(peeked, setup, SAMPLE_ROWS) });
  const quoting = (quote: string) => ({ quote, escape: given.escape ?? quote });
  let best: Reading = read({
    format: 'csv',
    spreadsheet: true,
    delimiter,
    ...quoting(given.quote ?? '"'),
    null: given.null ?? '',
    spaceAfterDelimiter: given.spaceAfterDelimiter ?? false,
    maxRowBytes,
    firstLine,
  });
  const isBetter = (other: Reading) => evenness(other.sample) > evenness(best.sample);

  const opensField = (mark: string) =>
    text.includes(mark) && (text.startsWith(mark) || text.includes(delimiter + mark) || text.includes(`\n${mark}`));
  if (given.quote === undefined && opensField("'") && !opensField('"') && !`${delimiter}${given.null}`.includes("'")) {
    const single = read({ ...best.setup, ...quoting("'") });
    if (wrapsAllWords(best, single)) best = single;
  }
  if (given.spaceAfterDelimiter === undefined && delimiter !== ' ' && text.includes(`${delimiter} `)) {
    const spaced = read({ ...best.setup, spaceAfterDelimiter: true });
    if (isBetter(spaced) || isSpacedThroughout(peeked, spaced)) best = spaced;
  }
  let nullQuestion: Question | undefined;
  const escaped = new Set(
    text.includes('\\') ? Array.from(text.matchAll(/\\(.)/gs), ([, next]) => next as string) : [],
  );
  if (given.null === undefined && !'\\N'.includes(delimiter) && escaped.has('N') && mayBeMysql(escaped, best.setup)) {
    const mysql = given.escape === undefined && hasMysqlEscapes(escaped, best.setup, opensField(best.setup.quote));
    const marked = read({ ...best.setup, null: '\\N', ...(mysql && { escape: '\\' }) });
    // In quotes it is text. Under this reading, nothing else is NULL.
    const line = marked.sample.rows.find(({ cells }) => cells.includes(null))?.line;
    const ambiguity = line && nullAmbiguity(text, peeked.whole, escaped, marked);
    const reason = `the file has \\N on line ${line}, so ${ambiguity}`;
    if (ambiguity) nullQuestion = { option: 'null', choices: ['', '\\N'], example: '\\N', reason };
    else if (line) best = marked;
  }
  if (given.escape === undefined && text.includes(`\\${best.setup.quote}`)) {
    const backslashed = read({ ...best.setup, escape: '\\' });
    if (isBetter(backslashed)) best = backslashed;
  }
  return { ...best, nullQuestion };
}
