import { PACKED_LENGTH } from '../../core/cells.js';
import { textOfBinaryCell } from './binary-cells.js';

/** The cells of a batch of JavaScript rows, kept for reports on rows that turn out bad. */
export class PackedCells {
  #texts: readonly string[];
  #numbers: Uint8Array;
  #borrowed = true;
  readonly #lengths: Int32Array;
  readonly #width: number;
  /** Where each cell ends: an offset in the text, or for a binary cell, in the numbers. */
  #ends: Int32Array | undefined;

  constructor(texts: readonly string[], numbers: Uint8Array, lengths: Int32Array, width: number) {
    this.#texts = texts;
    this.#numbers = numbers;
    this.#lengths = lengths;
    this.#width = width;
  }

  /** Until this is called, the numbers last only until the packer gets another row. */
  keep(): void {
    if (this.#borrowed) this.#numbers = this.#numbers.slice();
    this.#borrowed = false;
  }

  row(index: number): (string | null)[] {
    if (this.#texts.length !== 1) this.#texts = [this.#texts.join('')];
    const text = this.#texts[0] as string;
    let textEnd = 0;
    let numbersEnd = 0;
    this.#ends ??= this.#lengths.map((length) => {
      textEnd += Math.max(length, 0);
      numbersEnd += Math.max(PACKED_LENGTH - length, 0);
      return length < PACKED_LENGTH ? numbersEnd : textEnd;
    });
    const first = index * this.#width;
    return Array.from(this.#ends.subarray(first, first + this.#width), (end, column) => {
      const length = this.#lengths[first + column] as number;
      if (length < PACKED_LENGTH) return textOfBinaryCell(this.#numbers.subarray(end - (PACKED_LENGTH - length), end));
      return length < 0 ? null : text.slice(end - length, end);
    });
  }
}
