import { decodeText } from '../base/bytes.js';
import type { Core } from './instance.js';

const TAG_NULL = -1;
const TAG_FALSE = -2;
const TAG_TRUE = -3;
const TAG_NUMBER = -4;
const TAG_BIGINT = -5;
const TAG_BYTES = -6;
const TAG_NUMBERS = -8;

/**
 * Unpacks what wasm/write/values.h describes. The text is decoded once and sliced, which is far
 * cheaper than a decoder call for each cell. Holds views of the core: use it up at once.
 */
export class PackedValues {
  readonly #text: string;
  readonly #tags: Int32Array;
  readonly #numbers: Float64Array;
  readonly #bigints: BigInt64Array;
  readonly #bytes: Uint8Array;
  #textAt = 0;
  #tagAt = 0;
  #numberAt = 0;
  #bytesAt = 0;

  constructor(core: Core) {
    this.#text = decodeText(core.bytes(core.result(2), core.result(3)));
    this.#tags = new Int32Array(core.buffer, core.result(5), core.result(6));
    this.#numbers = new Float64Array(core.buffer, core.result(7), core.result(8));
    this.#bigints = new BigInt64Array(core.buffer, core.result(7), core.result(8));
    this.#bytes = core.bytes(core.result(9), core.result(10));
  }

  rows(count: number, width: number): unknown[][] {
    const rows = new Array<unknown[]>(count);
    for (let i = 0; i < count; i++) rows[i] = this.#list(width);
    return rows;
  }

  #list(length: number): unknown[] {
    const list = new Array<unknown>(length);
    const tags = this.#tags;
    const text = this.#text;
    for (let i = 0; i < length; i++) {
      const tag = tags[this.#tagAt++] as number;
      if (tag >= 0) {
        const start = this.#textAt;
        this.#textAt = start + tag;
        list[i] = text.substring(start, start + tag);
      } else {
        list[i] = this.#other(tag);
      }
    }
    return list;
  }

  /** Apart from `#list`, so that V8 keeps these arrays as unboxed doubles, and those as they are. */
  #numberList(length: number): number[] {
    const [numbers, first] = [this.#numbers, this.#numberAt];
    const list = new Array<number>(length);
    for (let i = 0; i < length; i++) list[i] = numbers[first + i] as number;
    this.#numberAt += length;
    return list;
  }

  #other(tag: number): unknown {
    if (tag === TAG_NULL) return null;
    if (tag === TAG_FALSE || tag === TAG_TRUE) return tag === TAG_TRUE;
    if (tag === TAG_BIGINT) return this.#bigints[this.#numberAt++];
    const number = this.#numbers[this.#numberAt++] as number;
    if (tag === TAG_NUMBER) return number;
    if (tag === TAG_NUMBERS) return this.#numberList(number);
    if (tag !== TAG_BYTES) return this.#list(number);
    this.#bytesAt += number;
    return this.#bytes.slice(this.#bytesAt - number, this.#bytesAt);
  }
}
