import type { Core } from './instance.js';
import { decodeAscii, decodeUtf16 } from './strings.js';

const TAG_BOOL = -3;
const TAG_INT = -4;
const TAG_NUMBER = -5;
const TAG_BIGINT = -6;
const TAG_ARRAY = -7;
const TAG_NUMBERS = -8;

/**
 * Makes JavaScript values from the layout that wasm/write/values.h describes. The text is decoded once and sliced, which
 * is far cheaper than a decoder call for each cell. It holds views of the core's memory, so read it before the next call.
 */
export class PackedValues {
  readonly #text: string;
  readonly #slots: Int32Array;
  readonly #items: Int32Array;
  readonly #numbers: Float64Array;
  readonly #bigints: BigInt64Array;
  readonly #bytes: Uint8Array;

  constructor(core: Core) {
    const { buffer } = core;
    const wideBytes = core.result(10);
    this.#text = wideBytes
      ? decodeUtf16(core, core.result(9), wideBytes)
      : decodeAscii(core, core.result(2), core.result(3));
    this.#slots = new Int32Array(buffer, core.result(5));
    this.#items = new Int32Array(buffer, core.result(6));
    this.#numbers = new Float64Array(buffer, core.result(7));
    this.#bigints = new BigInt64Array(buffer, core.result(7));
    this.#bytes = new Uint8Array(buffer, core.result(8));
  }

  rows(count: number, width: number): unknown[][] {
    const slots = this.#slots;
    const text = this.#text;
    const numbers = this.#numbers;
    const bigints = this.#bigints;
    const rows = new Array<unknown[]>(count);
    for (let index = 0, at = 0; index < count; index++) {
      const row = new Array<unknown>(width);
      for (let column = 0; column < width; column++, at += 2) {
        const value = slots[at] as number;
        const tag = slots[at + 1] as number;
        if (tag >= 0) row[column] = text.slice(value, value + tag);
        else if (tag === TAG_INT) row[column] = value;
        else if (tag === TAG_NUMBER) row[column] = numbers[value];
        else if (tag === TAG_BIGINT) row[column] = bigints[value];
        else if (tag >= TAG_BOOL) row[column] = tag === TAG_BOOL ? value !== 0 : null;
        else row[column] = this.#list(tag, value);
      }
      rows[index] = row;
    }
    return rows;
  }

  #list(tag: number, index: number): unknown {
    const items = this.#items;
    const length = items[2 * index] as number;
    if (tag === TAG_ARRAY) {
      const list = new Array<unknown>(length);
      for (let i = 0, at = 2 * index + 2; i < length; i++, at += 2) {
        const value = items[at] as number;
        list[i] = items[at + 1] === TAG_INT ? value : this.#element(items[at + 1] as number, value);
      }
      return list;
    }
    const first = items[2 * index + 1] as number;
    return tag === TAG_NUMBERS ? this.#numberList(first, length) : this.#bytes.slice(first, first + length);
  }

  #element(tag: number, value: number): unknown {
    if (tag >= 0) return this.#text.slice(value, value + tag);
    if (tag >= TAG_BOOL) return tag === TAG_BOOL ? value !== 0 : null;
    if (tag === TAG_NUMBER) return this.#numbers[value];
    return tag === TAG_BIGINT ? this.#bigints[value] : this.#list(tag, value);
  }

  /** Separate from `#list`, so that V8 stores these arrays as unboxed doubles without converting those of `#list`. */
  #numberList(first: number, length: number): number[] {
    const numbers = this.#numbers;
    const list = new Array<number>(length);
    for (let i = 0; i < length; i++) list[i] = numbers[first + i] as number;
    return list;
  }
}
