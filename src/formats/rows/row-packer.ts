// Packs JavaScript rows into a batch for the core.
import { encodeText, findLoneSurrogate } from '../../base/bytes.js';
import { quoted } from '../../base/error.js';
import { type Problem, rowTooLarge, ZERO_BYTE } from '../../base/problem.js';
import { type Batch, MISSING } from '../../core/batch.js';
import { CellSource, PACKED_LENGTH } from '../../core/cells.js';
import type { Owner } from '../../core/owner.js';
import type { TimeOptions } from '../../schema/times.js';
import type { ColumnType } from '../../schema/types.js';
import { BinaryCells, type BinaryForm, binaryFormOf } from './binary-cells.js';
import { PackedCells } from './packed-cells.js';
import { valueText, WrongValue } from './value-text.js';

export type { PackedCells };

/** An array of values in column order, or an object with one for each column's name. */
export type InputRow = readonly unknown[] | object;
export type RowSource = Iterable<InputRow> | AsyncIterable<InputRow> | ReadableStream<InputRow>;

export interface PackerSetup {
  /** With no type, only values that have one obvious text form are accepted. */
  columns: readonly { name: string; type: ColumnType | undefined }[];
  /** The key that each column has in an object. */
  keys: readonly string[] | undefined;
  /** Whether a key that is not one of those makes a bad row. */
  refuseOtherKeys: boolean;
  /** The length that an array must have, and where each column is in it. The default is one each. */
  positions?: { length: number; of: readonly number[] } | undefined;
  maxRowBytes: number;
  /** For a caller that stops at the first bad row. Checking a whole batch's text is far cheaper: see `lateProblem`. */
  checksTextLate?: boolean | undefined;
  /** Whether `undefined` in an array is a missing value. In an object it always is. */
  undefinedIsMissing?: boolean | undefined;
  times?: TimeOptions | undefined;
}

const BATCH_CHARACTERS = 64 * 1024;
const BATCH_CELLS = 8192;
const LONG_CELL = 384;
const NO_KEY = Symbol('the object lacks the key');

/** A Map or a Date would have no keys, and so read as a row of NULLs. */
export const isObjectRow = (row: unknown): row is Record<string, unknown> =>
  !Array.isArray(row) && Object.prototype.toString.call(row) === '[object Object]';

/** A quick test for text that may be unstorable: a zero byte or any surrogate. `unstorable` then checks the pairs. */
const MAYBE_UNSTORABLE = /[\0\ud800-\udfff]/;
const SURROGATE = /[\ud800-\udfff]/;

/** In long text `includes` is far faster than a pattern, and V8 knows at once of Latin-1 that it has no surrogate. */
const mayBeUnstorable = (text: string): boolean =>
  text.length < 32 ? MAYBE_UNSTORABLE.test(text) : text.includes('\0') || SURROGATE.test(text);

export function unstorable(text: string): string | undefined {
  if (text.includes('\0')) return ZERO_BYTE;
  return findLoneSurrogate(text) < 0 ? undefined : 'half of a surrogate pair cannot be stored in text';
}

/** Gathers JavaScript rows, as text and binary forms, to cross into the core together. */
export class RowPacker {
  /** With `checksTextLate`: what `take` found wrong with the row after those that it gave. */
  lateProblem: Problem | undefined;
  readonly #setup: PackerSetup;
  readonly #width: number;
  readonly #checksLate: boolean;
  readonly #cells: CellSource;
  readonly #lengths: Int32Array;
  readonly #keySet: ReadonlySet<string>;
  readonly #forms: readonly (BinaryForm | undefined)[];
  readonly #numbers = new BinaryCells();
  /** The text is these, and then `#joined`. Short cells cross fastest when joined, and long ones as they are. */
  #texts: string[] = [];
  #joined = '';
  /** The characters of the text, and the bytes of the packed numbers. */
  #size = 0;
  #count = 0;
  #rows = 0;
  #firstLine = 1;

  constructor(owner: Owner, setup: PackerSetup) {
    const { columns } = setup;
    this.#setup = setup;
    this.#width = columns.length;
    this.#checksLate = !!setup.checksTextLate;
    this.#cells = new CellSource(owner);
    this.#lengths = new Int32Array(BATCH_CELLS + columns.length);
    this.#keySet = new Set(setup.keys);
    this.#forms = columns.map(({ type }) => binaryFormOf(type));
  }

  get isFull(): boolean {
    return this.#size >= BATCH_CHARACTERS || this.#count >= BATCH_CELLS || this.#rows >= BATCH_CELLS;
  }

  /** Adds the row, or says why not. The rows of a batch must have consecutive numbers. */
  add(row: unknown, line: number): Problem | undefined {
    const width = this.#width;
    const values = Array.isArray(row) && !this.#setup.positions ? row : this.#valuesOf(row);
    if (typeof values === 'string' || values.length !== width) {
      return { code: '22P04', reason: typeof values === 'string' ? values : wrongCount(values.length, width), line };
    }

    const lengths = this.#lengths;
    const first = this.#count;
    const keptTexts = this.#texts.length;
    const keptNumbers = this.#numbers.length;
    let joined = this.#joined;
    let size = 0;
    let problem: Problem | undefined;
    for (let at = 0; at < width; at++) {
      const value = values[at];
      const cell = typeof value === 'string' ? value : value === null ? -1 : this.#cellOf(value, at, line);
      if (typeof cell === 'string') {
        const harmless = this.#checksLate || (cell !== value && (typeof value !== 'object' || value instanceof Date));
        problem = harmless ? undefined : this.#textProblem(cell, at, line);
        if (problem) break;
        const { length } = cell;
        lengths[first + at] = length;
        size += length;
        if (length < LONG_CELL) {
          joined += cell;
        } else {
          if (joined !== '') this.#texts.push(joined);
          this.#texts.push(cell);
          joined = '';
        }
      } else if (typeof cell === 'number') {
        lengths[first + at] = cell;
      } else {
        problem = cell;
        break;
      }
    }
    size += this.#numbers.length - keptNumbers;
    if (3 * size > this.#setup.maxRowBytes) problem ??= this.#sizeProblem(size, keptTexts, joined, line);
    if (problem) {
      this.#texts.length = keptTexts;
      this.#numbers.length = keptNumbers;
      return problem;
    }
    if (this.#rows++ === 0) this.#firstLine = line;
    this.#count = first + width;
    this.#size += size;
    this.#joined = joined;
    return undefined;
  }

  /** The value's text, or the length to list for one that has none. */
  #cellOf(value: unknown, at: number, line: number): string | number | Problem {
    if (value === NO_KEY || (value === undefined && this.#setup.undefinedIsMissing)) return MISSING;
    const form = this.#forms[at];
    const packed = form ? this.#numbers.add(value, form) : 0;
    return packed ? PACKED_LENGTH - packed : this.#textOf(value, at, line);
  }

  #textOf(value: unknown, at: number, line: number): string | number | Problem {
    const { name, type } = this.#setup.columns[at] as PackerSetup['columns'][number];
    try {
      return valueText(value, type, this.#setup.times) ?? -1;
    } catch (error) {
      if (!(error instanceof WrongValue)) throw error;
      const shown = typeof value === 'object' ? undefined : String(value);
      return { code: 'INVALID_VALUE', reason: error.message, line, column: name, value: shown };
    }
  }

  #textProblem(value: string, at: number, line: number): Problem | undefined {
    const reason = mayBeUnstorable(value) && unstorable(value);
    return reason ? { code: '22021', reason, line, column: this.#setup.columns[at]?.name, value } : undefined;
  }

  /** For the row that is being added, which takes at least `size` bytes. */
  #sizeProblem(size: number, keptTexts: number, joined: string, line: number): Problem | undefined {
    const { maxRowBytes } = this.#setup;
    if (size > maxRowBytes) return rowTooLarge(maxRowBytes, line);
    const text = [...this.#texts.slice(keptTexts), joined].join('').slice(this.#joined.length);
    return size - text.length + encodeText(text).length > maxRowBytes ? rowTooLarge(maxRowBytes, line) : undefined;
  }

  /** The row's values in column order, or the reason that it has none. */
  #valuesOf(row: unknown): readonly unknown[] | string {
    const { keys, refuseOtherKeys, positions } = this.#setup;
    if (Array.isArray(row) && positions) {
      return row.length === positions.length
        ? positions.of.map((at) => row[at])
        : wrongCount(row.length, positions.length);
    }
    if (!isObjectRow(row)) return 'a row must be an array or a plain object';
    if (!keys) return 'the row is an object, but the columns have no names';
    if (refuseOtherKeys) {
      const other = Object.keys(row).find((key) => !this.#keySet.has(key) && row[key] !== undefined);
      if (other !== undefined)
        return `the row has the key ${quoted(other)}, which the first row lacks; list the keys in columns`;
    }
    // A column may be called "constructor".
    return keys.map((key) => {
      const value = key in Object.prototype && !Object.hasOwn(row, key) ? undefined : row[key];
      return value === undefined ? NO_KEY : value;
    });
  }

  /** The text of the rows that `take` will give. */
  cells(): PackedCells {
    const lengths = this.#lengths.slice(0, this.#count);
    return new PackedCells([...this.#texts, this.#joined], this.#numbers.bytes, lengths, this.#width);
  }

  close(): void {
    this.#cells.close();
  }

  /** The rows added since the last call, if any. */
  take(): Batch | undefined {
    const texts = this.#texts;
    texts.push(this.#joined);
    let batch = this.#load(texts, this.#rows);
    // A zero byte would have misled the core about the packed cells, so then the batch is never used.
    const needsCheck = this.#checksLate && (this.#numbers.length > 0 || !batch?.isAscii());
    if (batch && needsCheck && texts.some(mayBeUnstorable)) batch = this.#checkLate(batch, texts);
    this.#texts = [];
    this.#joined = '';
    this.#numbers.length = this.#size = this.#count = this.#rows = 0;
    return batch;
  }

  #load(texts: readonly string[], rows: number): Batch | undefined {
    if (rows === 0) return undefined;
    const lengths = this.#lengths.subarray(0, rows * this.#width);
    return this.#cells.load(texts, lengths, rows, this.#firstLine, this.#numbers.bytes);
  }

  /** Gives the rows before the first that has text which cannot be stored. */
  #checkLate(batch: Batch, texts: readonly string[]): Batch | undefined {
    const text = texts.join('');
    for (let row = 0, end = 0; row < this.#rows; row++) {
      const rowStart = end;
      for (let at = 0; at < this.#width; at++) {
        const start = end;
        end += Math.max(this.#lengths[row * this.#width + at] as number, 0);
        this.lateProblem = this.#textProblem(text.slice(start, end), at, this.#firstLine + row);
        if (this.lateProblem) return this.#load([text.slice(0, rowStart)], row);
      }
    }
    return batch;
  }
}

function wrongCount(found: number, wanted: number): string {
  return `the row has ${found} value${found === 1 ? '' : 's'}, and should have ${wanted}`;
}
