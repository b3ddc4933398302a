import { encodeText, findLoneSurrogate } from '../base/bytes.js';
import { quoted } from '../base/error.js';
import { type Batch, MISSING } from '../core/batch.js';
import { CellSource, PACKED_LENGTH } from '../core/cells.js';
import type { Owner } from '../core/owner.js';
import { type Problem, rowTooLarge, ZERO_BYTE } from './errors.js';
import { PackedVectors, unpackedText } from './packed-vectors.js';
import { type ColumnType, isVectorKind } from './types.js';
import { valueText, WrongValue } from './value-text.js';

/** An array of values in column order, or an object with one for each column's name. */
export type InputRow = readonly unknown[] | object;
export type RowSource = Iterable<InputRow> | AsyncIterable<InputRow> | ReadableStream<InputRow>;

export interface PackerSetup {
  /** With no type, a value must speak for itself. */
  columns: readonly { name: string; type: ColumnType | undefined }[];
  /** The key that each column has in an object. */
  keys: readonly string[] | undefined;
  /** Whether a key that is not one of those makes a bad row. */
  refuseOtherKeys: boolean;
  /** The length that an array must have, and where each column is in it. The default is one each. */
  positions?: { length: number; of: readonly number[] } | undefined;
  maxRowBytes: number;
}

const BATCH_CHARACTERS = 64 * 1024;
const BATCH_CELLS = 8192;
const NO_KEY = Symbol('the object lacks the key');

/** A Map or a Date would have no keys, and so read as a row of NULLs. */
export const isObjectRow = (row: unknown): row is Record<string, unknown> =>
  Object.prototype.toString.call(row) === '[object Object]';

/** Some text that UTF-8 or PostgreSQL cannot hold, unless a pair of surrogates is whole. */
const SUSPECT = /[\0\ud800-\udfff]/;

export function unstorable(text: string): string | undefined {
  if (text.includes('\0')) return ZERO_BYTE;
  return findLoneSurrogate(text) < 0 ? undefined : 'half of a surrogate pair cannot be stored in text';
}

export class PackedCells {
  readonly #text: string;
  readonly #vectors: Uint8Array;
  readonly #lengths: Int32Array;
  readonly #width: number;
  /** Each is in the text or in the vectors, as its cell is. */
  #ends: Int32Array | undefined;

  constructor(text: string, vectors: Uint8Array, lengths: Int32Array, width: number) {
    this.#text = text;
    this.#vectors = vectors;
    this.#lengths = lengths;
    this.#width = width;
  }

  row(index: number): (string | null)[] {
    let [textEnd, vectorsEnd] = [0, 0];
    this.#ends ??= this.#lengths.map((length) => {
      textEnd += Math.max(length, 0);
      vectorsEnd += Math.max(PACKED_LENGTH - length, 0);
      return length < PACKED_LENGTH ? vectorsEnd : textEnd;
    });
    const first = index * this.#width;
    return Array.from(this.#ends.subarray(first, first + this.#width), (end, column) => {
      const length = this.#lengths[first + column] as number;
      if (length < PACKED_LENGTH) return unpackedText(this.#vectors.subarray(end - (PACKED_LENGTH - length), end));
      return length < 0 ? null : this.#text.slice(end - length, end);
    });
  }
}

/** Gathers JavaScript rows as text, to cross into the core together. */
export class RowPacker {
  readonly #setup: PackerSetup;
  readonly #cells: CellSource;
  readonly #lengths: Int32Array;
  readonly #keySet: ReadonlySet<string>;
  readonly #vectors = new PackedVectors();
  /** For each column, its type if that is a vector. */
  readonly #vectorTypes: (ColumnType | undefined)[];
  #text = '';
  #rows = 0;
  #firstLine = 1;

  constructor(owner: Owner, setup: PackerSetup) {
    this.#setup = setup;
    this.#cells = new CellSource(owner);
    this.#lengths = new Int32Array(BATCH_CELLS + setup.columns.length);
    this.#keySet = new Set(setup.keys);
    this.#vectorTypes = setup.columns.map(({ type }) => (type && isVectorKind(type) && !type.array ? type : undefined));
  }

  get isFull(): boolean {
    const size = this.#text.length + this.#vectors.length;
    return size >= BATCH_CHARACTERS || this.#rows * (this.#setup.columns.length || 1) >= BATCH_CELLS;
  }

  /** Adds the row, or says why not. The rows of a batch must have consecutive numbers. */
  add(row: unknown, line: number): Problem | undefined {
    const kept = this.#vectors.length;
    const problem = this.#add(row, line);
    if (problem) this.#vectors.length = kept;
    return problem;
  }

  #add(row: unknown, line: number): Problem | undefined {
    const { columns, maxRowBytes } = this.#setup;
    const values = Array.isArray(row) && !this.#setup.positions ? row : this.#valuesOf(row);
    if (typeof values === 'string' || values.length !== columns.length) {
      const reason = typeof values === 'string' ? values : wrongCount(values.length, columns.length);
      return { code: '22P04', reason, line };
    }

    const lengths = this.#lengths;
    const first = this.#rows * columns.length;
    let text = '';
    let room = maxRowBytes;
    let at = 0;
    try {
      for (; at < columns.length; at++) {
        const value = values[at];
        const vectorType = this.#vectorTypes[at];
        const packed = vectorType ? this.#vectors.add(value, vectorType) : 0;
        if (packed) {
          lengths[first + at] = PACKED_LENGTH - packed;
          room -= packed;
          continue;
        }
        const cell = typeof value === 'string' ? value : value === NO_KEY ? null : valueText(value, columns[at]?.type);
        lengths[first + at] = cell === null ? (value === NO_KEY ? MISSING : -1) : cell.length;
        if (cell === null) continue;
        const reason = SUSPECT.test(cell) ? unstorable(cell) : undefined;
        if (reason) return { code: '22021', reason, line, column: columns[at]?.name, value: cell };
        text += cell;
      }
    } catch (error) {
      if (!(error instanceof WrongValue)) throw error;
      const value = typeof values[at] === 'object' ? undefined : String(values[at]);
      return { code: 'INVALID_VALUE', reason: error.message, line, column: columns[at]?.name, value };
    }
    if (3 * text.length > room && (text.length > room || encodeText(text).length > room)) {
      return rowTooLarge(maxRowBytes, line);
    }
    if (this.#rows++ === 0) this.#firstLine = line;
    this.#text += text;
    return undefined;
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
      const other = Object.keys(row).find((key) => !this.#keySet.has(key));
      if (other !== undefined)
        return `the row has the key ${quoted(other)}, which the first row lacks; list the keys in columns`;
    }
    // A column may be called "constructor".
    return keys.map((key) => {
      const value = key in Object.prototype && !Object.hasOwn(row, key) ? NO_KEY : row[key];
      return value === undefined && !(key in row) ? NO_KEY : value;
    });
  }

  /** The text of the rows that `take` will give, for as long as it is needed. */
  cells(): PackedCells {
    const width = this.#setup.columns.length;
    return new PackedCells(this.#text, this.#vectors.bytes.slice(), this.#lengths.slice(0, this.#rows * width), width);
  }

  close(): void {
    this.#cells.close();
  }

  /** The rows added since the last call, if any. */
  take(): Batch | undefined {
    if (this.#rows === 0) return undefined;
    const lengths = this.#lengths.subarray(0, this.#rows * this.#setup.columns.length);
    const batch = this.#cells.load(this.#text, lengths, this.#rows, this.#firstLine, this.#vectors.bytes);
    this.#vectors.length = 0;
    this.#text = '';
    this.#rows = 0;
    return batch;
  }
}

function wrongCount(found: number, wanted: number): string {
  return `the row has ${found} value${found === 1 ? '' : 's'}, and should have ${wanted}`;
}
