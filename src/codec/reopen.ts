// Opens the same Blob repeatedly with different settings, as the widget does. A workbook's directory, styles and
// shared strings are read once, and cached for as long as the Blob lives.
import { ignore } from '../base/async.js';
import { Warnings } from '../base/warnings.js';
import { Owner } from '../core/owner.js';
import { rowLimit } from '../formats/copy/dialect.js';
import { checkFileDialect, type FileDialect } from '../formats/file-dialect.js';
import type { Cache, Hints, OpenFile } from '../formats/format.js';
import { openTable } from '../formats/open.js';
import { decompressInput } from '../input/decompress.js';
import type { Input } from '../input/input.js';
import { SourceReader } from '../input/source.js';
import type { Matcher } from '../schema/matcher.js';
import type { Question } from '../schema/question.js';

export interface Opening {
  dialect: FileDialect;
  matcher: Matcher;
  signal: AbortSignal;
}

type Use<T> = (file: OpenFile, hints: Hints & { questions: Question[] }) => Promise<T>;

interface FileState {
  cache: Cache;
  /** Openings run one at a time, since they share the memory of the workbook's module. */
  last: Promise<void>;
}

const states = new WeakMap<Blob, FileState>();

function stateOf(blob: Blob): FileState {
  const state = states.get(blob) ?? { cache: new Map(), last: Promise.resolve() };
  states.set(blob, state);
  return state;
}

/** The file's cache, in which a caller may store its own findings too. */
export const cacheOf = (blob: Blob): Cache => stateOf(blob).cache;

async function openOnce<T>(blob: Blob, { dialect: given, matcher, signal }: Opening, use: Use<T>): Promise<T> {
  signal.throwIfAborted();
  checkFileDialect(given);
  const chunks = new SourceReader(blob, signal);
  // The cached workbook reads by these ranges, so they must outlive this opening's signal.
  const { ranges } = new SourceReader(blob, undefined);
  const owner = new Owner();
  const maxRowBytes = rowLimit(undefined);
  const hints = { owner, given, matcher, maxRowBytes, cache: cacheOf(blob), warnings: new Warnings(), questions: [] };
  let input: Input | undefined;
  try {
    input = await decompressInput(chunks, { ranges });
    const file = await openTable(input, hints);
    const read = file.next.bind(file);
    file.next = async () => {
      signal.throwIfAborted();
      return read();
    };
    return await use(file, hints);
  } finally {
    input?.close();
    chunks.close();
    owner.releaseAll();
  }
}

/** Opens the file as an import does, except that ambiguities become questions, and closes it after `use`. */
export function reopen<T>(blob: Blob, opening: Opening, use: Use<T>): Promise<T> {
  const state = stateOf(blob);
  const result = state.last.then(() => openOnce(blob, opening, use));
  state.last = result.then(ignore, ignore);
  return result;
}
