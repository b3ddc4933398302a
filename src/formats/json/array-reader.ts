// Finds the array of objects in a JSON document, and reads it as NDJSON.
//
// Unless `path` names the array, the first megabytes are searched for candidates, and more than one is a question. A
// candidate that comes later is an error when it is reached, so that no array is ever chosen just for coming first.
import { decodeText } from '../../base/bytes.js';
import { CopyError, invalidOption, quoted } from '../../base/error.js';
import type { Chunks } from '../../input/chunks.js';
import { DecodedText } from '../../input/decoded-text.js';
import type { Input } from '../../input/input.js';
import { withoutFooter } from '../../input/lines.js';
import { Lookahead, MAX_LOOKAHEAD_BYTES, SAMPLE_BYTES } from '../../input/lookahead.js';
import { CHUNK_BYTES } from '../../input/source.js';
import { ambiguous, onlyChoice, type Question } from '../../schema/question.js';
import { checkNdjsonDialect, refuseFields } from '../file-dialect.js';
import type { Hints, OpenFile } from '../format.js';
import { refuseContainers } from '../signatures.js';
import { wrapFile } from '../wrap-file.js';
import { isBesideRows, mayHoldRows } from './array-names.js';
import { type ArrayPiece, walkArrays } from './document.js';
import { isPandasTable, RECORDS_HINT, refusePandasLayout } from './pandas.js';
import { openLines } from './reader.js';
import { sortOfJson } from './recognise.js';

const MAX_CHOICES = 100;
const KEY_SAMPLE_BYTES = 4096;

const holdsObjects = ({ lines }: ArrayPiece) => lines.find((byte) => byte > 32) === 0x7b;
const isEmpty = ({ lines }: ArrayPiece) => lines.every((byte) => byte <= 32);

function chunksOf(bytes: Uint8Array): Chunks {
  let at = -CHUNK_BYTES;
  return {
    async read() {
      at += CHUNK_BYTES;
      return at < bytes.length ? bytes.subarray(at, at + CHUNK_BYTES) : null;
    },
  };
}

/**
 * The arrays of objects in the start of a document, each with its first lines. The paths of empty arrays are added to
 * `empty`. Syntax errors are ignored here, since the real read meets them again.
 */
async function firstArrays(
  start: Uint8Array,
  { budget }: Hints,
  empty: string[] = [],
): Promise<Map<string, Uint8Array>> {
  const arrays = new Map<string, Uint8Array>();
  try {
    for await (const piece of walkArrays(chunksOf(start), true)) {
      await budget?.step();
      if (piece.opens && holdsObjects(piece)) arrays.set(piece.path, piece.lines.slice());
      else if (piece.opens && isEmpty(piece) && empty.length < MAX_CHOICES) empty.push(piece.path);
      if (piece.path === '' || arrays.size === MAX_CHOICES) break;
    }
  } catch (error) {
    // If the error came from the budget, it must not be ignored. This call throws it again.
    await budget?.step();
    if (!(error instanceof CopyError)) throw error;
  }
  return arrays;
}

function parsed(json: Uint8Array): object | undefined {
  try {
    return JSON.parse(decodeText(json));
  } catch {
    return undefined;
  }
}

function ask(question: Question, { questions }: Hints, line: number): void {
  if (!questions) throw ambiguous(question, line);
  if (!questions.some(({ option }) => option === 'path')) questions.push(question);
}

/**
 * {"id": 1, "items": [{"sku": 7}]} on one line is a row if the table has a column for the items, or has none for
 * their keys. If its own keys fit as well as theirs, that is a question. With no table to go by, it is likelier an
 * API's answer.
 */
async function isOneRow(input: Lookahead, hints: Hints): Promise<boolean> {
  const { heading } = hints.matcher;
  const { bytes, whole } = await input.peek(MAX_LOOKAHEAD_BYTES);
  const lineEnd = bytes.indexOf(10, bytes.indexOf(0x7b));
  if (lineEnd >= 0 && bytes.subarray(lineEnd).some((byte) => byte > 32)) return true;
  const start = (json: Uint8Array) => decodeText(json.subarray(0, KEY_SAMPLE_BYTES));
  const line = whole ? parsed(bytes) : undefined;
  refusePandasLayout(start(bytes), line, !!heading?.types.some(({ kind }) => kind.startsWith('json')));
  const arrays = await firstArrays(bytes, hints);
  if (!heading) return arrays.size === 0;

  const countColumns = (keys: string[]) => [...new Set(keys)].filter((key) => heading.namesColumn(key)).length;
  const columnsIn = (json: Uint8Array) =>
    countColumns([...start(json).matchAll(/"([^"]*)"\s*:/g)].map(([, key = '']) => key));
  // An API's response with no rows has only an empty array where they would be.
  if (arrays.size === 0) return columnsIn(bytes) > 0 || !/:\s*\[\s*\]/.test(start(bytes));
  const [path, lines] =
    [...arrays].find(([path, lines]) => !heading.namesColumn(path.split('.')[0] as string) && columnsIn(lines)) ?? [];
  if (path === undefined || !lines) return true;
  if (arrays.size === 1 && countColumns(Object.keys(line ?? {})) >= columnsIn(lines)) {
    const reason = `the line may be one row, for which format must be 'ndjson', or have its rows at ${quoted(path)}`;
    ask({ option: 'path', choices: [path], example: path, reason }, hints, 1);
  }
  return false;
}

function noArray({ given }: Hints, others: readonly string[]): CopyError {
  if (given.path !== undefined) {
    const hint = others.length ? `It has arrays at ${others.map(quoted).join(', ')}.` : undefined;
    return invalidOption(`the JSON document has no array at the path ${quoted(given.path)}`, hint);
  }
  const hint = `Each row must be an object in one array, or an object on a line of its own, as jq -c . writes. ${RECORDS_HINT}`;
  return new CopyError('the file is JSON, but holds no array of objects', {
    code: given.format ? 'NOT_JSON' : 'NOT_CSV',
    hint,
  });
}

async function firstChoices(start: Uint8Array, hints: Hints): Promise<string[]> {
  const empty: string[] = [];
  const filled = [...(await firstArrays(start, hints, empty)).keys()];
  return [...filled, ...empty.filter((path) => filled.some((other) => mayHoldRows(path, other)))];
}

/** For an array that was found, and not named. */
function checkChosen(chosen: string, empty: readonly string[], hints: Hints, line: number): void {
  const alternative = empty.find((path) => mayHoldRows(path, chosen));
  if (alternative !== undefined)
    throw ambiguous({ option: 'path', choices: [chosen, alternative], example: chosen }, line);
  const reason = `the JSON document has objects at ${quoted(chosen)}, which may not be its rows`;
  if (isBesideRows(chosen)) ask({ option: 'path', choices: [chosen], example: chosen, reason }, hints, line);
}

/** The pieces of the one array. Without `path`, that is the first that holds objects, and there must be no other. */
async function* chosenPieces(input: Chunks, path: string | undefined, hints: Hints): AsyncGenerator<ArrayPiece, void> {
  const others: string[] = [];
  const empty: string[] = [];
  let chosen: string | undefined;
  let inside = false;
  for await (const piece of walkArrays(input)) {
    if (piece.opens) {
      await hints.budget?.step();
      inside = path === undefined ? holdsObjects(piece) : piece.path === path;
      if (inside && chosen === piece.path)
        throw new CopyError(`line ${piece.line}: the JSON document has ${quoted(chosen)} twice`, {
          code: '22P02',
          line: piece.line,
        });
      if (inside && chosen !== undefined)
        throw ambiguous({ option: 'path', choices: [chosen, piece.path], example: chosen }, piece.line);
      if (inside) chosen = piece.path;
      else if (others.length < 10) others.push(piece.path);
      if (path === undefined && isEmpty(piece) && empty.length < MAX_CHOICES) empty.push(piece.path);
      if (path === undefined && chosen !== undefined) checkChosen(chosen, empty, hints, piece.line);
    }
    if (inside) yield piece;
  }
  if (chosen === undefined && empty.length === 0) throw noArray(hints, others);
}

export async function openDocument(bytes: Input, hints: Hints): Promise<OpenFile> {
  const { given, maxRowBytes, warnings, questions } = hints;
  const isGuess = !given.format && given.path === undefined && (await sortOfJson(bytes, false)) === 'lines';
  checkNdjsonDialect({ ...given, format: 'json' });
  await refuseContainers(bytes, 'JSON');
  const text = await DecodedText.open(bytes, given.encoding ?? 'utf-8', warnings, false);
  const document = new Lookahead(text);
  if (isGuess && (await isOneRow(document, hints)))
    return openLines({ input: withoutFooter(document, given.skipFooter), text, firstLine: 1, maxRowBytes }, hints);
  refuseFields(given, 'a JSON document', ['skipLines', 'skipFooter']);

  const isBare = (await document.peek(256)).bytes.find((byte) => byte > 32) === 0x5b;
  const searches = given.path === undefined && !isBare;
  const known = searches && isPandasTable(decodeText((await document.peek(SAMPLE_BYTES)).bytes)) ? 'data' : undefined;
  const candidates =
    searches && !known ? await firstChoices((await document.peek(MAX_LOOKAHEAD_BYTES)).bytes, hints) : [];
  const asked = candidates.length > 1 ? onlyChoice('path', candidates, questions) : undefined;
  const pieces = chosenPieces(document, given.path ?? known ?? asked, hints);
  const { value: first } = await pieces.next();
  let waiting = first;
  async function read(): Promise<Uint8Array | null> {
    const piece = waiting ?? (await pieces.next()).value;
    waiting = undefined;
    return piece ? piece.lines : null;
  }
  if (isGuess && first) {
    const message = `the rows were taken from the array at ${quoted(first.path)}. If the whole line is one row, set format to 'ndjson'`;
    warnings.add('ARRAY_CHOSEN', message);
  }

  const file = await openLines(
    { input: new Lookahead({ read }), text, firstLine: first?.line ?? 1, maxRowBytes },
    hints,
  );
  // The blank lines are ours: they keep each object on the line that it has in the document.
  const isAsked = questions?.some(({ option }) => option === 'path');
  const path = !isAsked && first?.path ? { path: first.path } : {};
  return wrapFile(file, { format: 'json', ...path }, { finish() {} });
}
