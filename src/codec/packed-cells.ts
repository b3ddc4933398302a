import { PACKED_LENGTH } from '../core/cells.js';
import { unpackedText } from './packed-vectors.js';

/** The cells of a batch of JavaScript rows, kept for reports on rows that turn out bad. */
export class PackedCells {
  #texts: readonly string[];
  readonly #vectors: Uint8Array;
  readonly #lengths: Int32Array;
  readonly #width: number;
  /** Each is in the text or in the vectors, as its cell is. */
  #ends: Int32Array | undefined;

  constructor(texts: readonly string[], vectors: Uint8Array, lengths: Int32Array, width: number) {
    this.#texts = texts;
    this.#vectors = vectors;
    this.#lengths = lengths;
    this.#width = width;
  }

  row(index: number): (string | null)[] {
    if (this.#texts.length !== 1) this.#texts = [this.#texts.join('')];
    const text = this.#texts[0] as string;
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
      return length < 0 ? null : text.slice(end - length, end);
    });
  }
}
