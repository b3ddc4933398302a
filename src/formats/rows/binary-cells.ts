// Writes JavaScript numbers, Dates and lists of numbers in their binary forms for the core, as wasm/read/cells.h
// describes. Printing such a value and parsing it again would cost many times as much.
import { NO_BYTES, viewOf } from '../../base/bytes.js';
import { KINDS, type Kind } from '../../core/kinds.js';
import { type ColumnType, MAX_VECTOR_LENGTH } from '../../schema/types.js';

/** A zero byte, and the kind. */
const MARK_BYTES = 2;
const IS_ARRAY = 0x80;
const VECTOR_HEADER_BYTES = 4;
const ARRAY_HEADER_BYTES = 20;
const INT2 = KINDS.indexOf('int2');
const INT4 = KINDS.indexOf('int4');
const INT8 = KINDS.indexOf('int8');
const FLOAT8 = KINDS.indexOf('float8');
const VECTOR = KINDS.indexOf('vector');
const TIMESTAMP = KINDS.indexOf('timestamp');
const TIMESTAMPTZ = KINDS.indexOf('timestamptz');

const SIZES: Partial<Record<Kind, number>> = { int2: 2, int4: 4, int8: 8, float8: 8, timestamp: 8, timestamptz: 8 };

const MS_TO_2000 = 946_684_800_000;
/** The least magnitude that rounds to a halfvec's infinity. */
const HALF_OVERFLOW = 65520;

/** How a column's values are written, worked out once. */
export interface BinaryForm {
  type: ColumnType;
  /** An index of KINDS. */
  kind: number;
  /** Of a value, or of an array's element. */
  size: number;
}

export function binaryFormOf(type: ColumnType | undefined): BinaryForm | undefined {
  if (!type?.known) return undefined;
  if (type.kind === 'vector' || type.kind === 'halfvec')
    return type.array ? undefined : { type, kind: VECTOR, size: 4 };
  const size = SIZES[type.kind];
  // A Date has three decimals, which a smaller precision would round.
  const isTimestamp = type.kind.startsWith('timestamp');
  if (!size || (isTimestamp && (type.array || (type.modifier >= 0 && type.modifier < 3)))) return undefined;
  return { type, kind: KINDS.indexOf(type.kind), size };
}

function writeInt64(view: DataView, at: number, value: number): boolean {
  view.setInt32(at, Math.floor(value / 2 ** 32));
  view.setUint32(at + 4, value);
  return Number.isSafeInteger(value);
}

/** False for a value that must go as text, as any invalid one does. */
function writeScalar(view: DataView, at: number, kind: number, value: unknown): boolean {
  if (kind >= TIMESTAMP) return value instanceof Date && writeInt64(view, at, 1000 * (value.getTime() - MS_TO_2000));
  if (typeof value === 'bigint' && kind === INT8) {
    view.setBigInt64(at, value);
    return BigInt.asIntN(64, value) === value;
  }
  if (typeof value !== 'number') return false;
  if (kind === INT8) return writeInt64(view, at, value);
  if (kind === FLOAT8) view.setFloat64(at, value);
  else view.setInt32(at, kind === INT2 ? value << 16 : value);
  return kind === FLOAT8 ? Number.isFinite(value) : value === (kind === INT2 ? (value << 16) >> 16 : value | 0);
}

/** Whether every element was written. It stops at one that must go as text to be rounded or refused correctly. */
function writeElements(list: ArrayLike<unknown>, view: DataView, at: number, limit: number): boolean {
  for (let i = 0; i < list.length; i++) {
    const number = list[i];
    if (typeof number !== 'number') return false;
    const single = Math.fround(number);
    if (!(Math.abs(single) < limit)) return false;
    if (single !== number) {
      // Exactly halfway between two floats, the last digit of its text decides.
      const opposite = 2 * number - single;
      if (Math.fround(opposite) === opposite) return false;
    }
    view.setFloat32(at + 4 * i, single);
  }
  return true;
}

export class BinaryCells {
  /** Set it back to drop the last ones. */
  length = 0;
  #bytes: Uint8Array = NO_BYTES;
  #view = viewOf(NO_BYTES);

  get bytes(): Uint8Array {
    return this.#bytes.subarray(0, this.length);
  }

  /** Returns the bytes that it took, or 0 if the value must go as text. */
  add(value: unknown, form: BinaryForm): number {
    const { kind, type } = form;
    const at = this.length + MARK_BYTES;
    let size: number;
    if (kind === VECTOR) size = this.#writeVector(at, value, type);
    else if (type.array) size = this.#writeArray(at, value, form);
    else size = writeScalar(this.#viewUpTo(at), at, kind, value) ? form.size : 0;
    if (size === 0) return 0;
    this.#view.setUint16(this.length, type.array ? kind | IS_ARRAY : kind);
    this.length = at + size;
    return MARK_BYTES + size;
  }

  #writeArray(at: number, list: unknown, { kind, size, type }: BinaryForm): number {
    if (!Array.isArray(list) || list.length === 0) return 0;
    const end = at + ARRAY_HEADER_BYTES + list.length * (4 + size);
    const view = this.#viewUpTo(end);
    for (let i = 0, to = at + ARRAY_HEADER_BYTES; to < end; i++, to += 4 + size) {
      view.setInt32(to, size);
      if (!writeScalar(view, to + 4, kind, list[i])) return 0;
    }
    // One dimension, no NULL, the elements' type, the length, and the lower bound.
    view.setInt32(at, 1);
    view.setInt32(at + 4, 0);
    view.setUint32(at + 8, type.array?.elementOid ?? 0);
    view.setInt32(at + 12, list.length);
    view.setInt32(at + 16, 1);
    return end - at;
  }

  #writeVector(at: number, value: unknown, { kind, modifier }: ColumnType): number {
    if (!Array.isArray(value) && !ArrayBuffer.isView(value)) return 0;
    const list = value as ArrayLike<unknown>;
    const count = list.length;
    if (!(count >= 1 && count <= MAX_VECTOR_LENGTH) || (modifier >= 0 && count !== modifier)) return 0;
    const size = VECTOR_HEADER_BYTES + 4 * count;
    const view = this.#viewUpTo(at + size);
    view.setUint32(at, count << 16);
    return writeElements(list, view, at + VECTOR_HEADER_BYTES, kind === 'vector' ? Infinity : HALF_OVERFLOW) ? size : 0;
  }

  /** With room for one more scalar past `end`. */
  #viewUpTo(end: number): DataView {
    if (end + 8 > this.#bytes.length) {
      const larger = new Uint8Array(2 * (end + 8));
      larger.set(this.bytes);
      this.#bytes = larger;
      this.#view = viewOf(larger);
    }
    return this.#view;
  }
}

/** Nine digits tell any two floats apart, and most need fewer. */
function floatText(single: number): string {
  for (let digits = 6; ; digits++) {
    const number = Number(single.toPrecision(digits));
    if (Math.fround(number) === single) return String(number);
  }
}

function scalarText(view: DataView, at: number, kind: number): string {
  if (kind === FLOAT8) return String(view.getFloat64(at));
  if (kind === INT2 || kind === INT4) return String(kind === INT2 ? view.getInt16(at) : view.getInt32(at));
  const value = view.getBigInt64(at);
  return kind === TIMESTAMP || kind === TIMESTAMPTZ
    ? new Date(Number(value) / 1000 + MS_TO_2000).toISOString()
    : String(value);
}

/** The text of such a cell, for a report. */
export function textOfBinaryCell(cell: Uint8Array): string {
  const view = viewOf(cell.subarray(MARK_BYTES));
  const kind = (cell[1] as number) & ~IS_ARRAY;
  const list = (length: number, text: (index: number) => string) => Array.from({ length }, (_, i) => text(i)).join();
  if (kind === VECTOR)
    return `[${list(view.getUint16(0), (i) => floatText(view.getFloat32(VECTOR_HEADER_BYTES + 4 * i)))}]`;
  if (kind === cell[1]) return scalarText(view, 0, kind);
  const step = 4 + view.getInt32(ARRAY_HEADER_BYTES);
  return `{${list(view.getInt32(12), (i) => scalarText(view, ARRAY_HEADER_BYTES + 4 + i * step, kind))}}`;
}
