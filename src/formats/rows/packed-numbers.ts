// Vectors and fractions on their way into the core, as wasm/read/cells.h describes. Printing a number, and
// reading it back, costs a hundred times what copying it does.
import { NO_BYTES, viewOf } from '../../base/bytes.js';
import { type ColumnType, isVectorKind, MAX_VECTOR_LENGTH } from '../../schema/types.js';

/** The zero byte, the count, and two more zero bytes. */
const HEADER_BYTES = 5;
/** Two zero bytes and the float8. No vector has this length. */
const FLOAT_BYTES = 10;
/** The least magnitude that rounds to a halfvec's infinity. */
const HALF_OVERFLOW = 65520;

/** Whether every element was written. One that only its text can settle is not. */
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

export class PackedNumbers {
  /** Set it back to drop the last ones. */
  length = 0;
  #bytes: Uint8Array = NO_BYTES;
  #view = viewOf(NO_BYTES);

  get bytes(): Uint8Array {
    return this.#bytes.subarray(0, this.length);
  }

  /** Returns the bytes that it took, or 0 if the value must go as text, as any invalid one does. */
  add(value: unknown, type: ColumnType): number {
    if (type.array) return 0;
    if (typeof value === 'number') return type.kind === 'float8' ? this.#addFraction(value) : 0;
    return isVectorKind(type) ? this.#addVector(value, type) : 0;
  }

  #addFraction(value: number): number {
    if (!Number.isFinite(value) || Number.isInteger(value)) return 0;
    const at = this.length;
    if (at + FLOAT_BYTES > this.#bytes.length) this.#grow(2 * (at + FLOAT_BYTES));
    this.#view.setUint16(at, 0);
    this.#view.setFloat64(at + 2, value);
    this.length += FLOAT_BYTES;
    return FLOAT_BYTES;
  }

  #addVector(value: unknown, { kind, modifier }: ColumnType): number {
    if (!Array.isArray(value) && !ArrayBuffer.isView(value)) return 0;
    const list = value as ArrayLike<unknown>;
    const count = list.length;
    if (!(count >= 1 && count <= MAX_VECTOR_LENGTH) || (modifier >= 0 && count !== modifier)) return 0;

    const [at, size] = [this.length, HEADER_BYTES + 4 * count];
    if (at + size > this.#bytes.length) this.#grow(2 * (at + size));
    this.#view.setUint8(at, 0);
    this.#view.setUint32(at + 1, count << 16);
    if (!writeElements(list, this.#view, at + HEADER_BYTES, kind === 'vector' ? Infinity : HALF_OVERFLOW)) return 0;
    this.length += size;
    return size;
  }

  #grow(size: number): void {
    const larger = new Uint8Array(size);
    larger.set(this.bytes);
    this.#bytes = larger;
    this.#view = viewOf(larger);
  }
}

/** Nine digits tell any two floats apart, and most need fewer. */
function floatText(single: number): string {
  for (let digits = 6; ; digits++) {
    const number = Number(single.toPrecision(digits));
    if (Math.fround(number) === single) return String(number);
  }
}

/** The text of a packed cell, for a report. */
export function unpackedText(cell: Uint8Array): string {
  if (cell.length === FLOAT_BYTES) return String(viewOf(cell).getFloat64(2));
  const [view, length] = [viewOf(cell), (cell.length - HEADER_BYTES) / 4];
  return `[${Array.from({ length }, (_, i) => floatText(view.getFloat32(HEADER_BYTES + 4 * i))).join()}]`;
}
