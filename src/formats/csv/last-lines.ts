// Keeps the end of a CSV file as it is read, to count a footer's lines as `skipFooter` does. Its records do not give that
// count: a cell may have line breaks, and a repeated header or a row of empty quotes is no record.
import { concatBytes, decodeText } from '../../base/bytes.js';
import type { Chunks, Sink } from '../../input/chunks.js';
import { countFooterLines, MAX_FOOTER_BYTES } from '../../input/lines.js';
import type { Lookahead } from '../../input/lookahead.js';

const LINE_END = /\r\n?|\n/;

export class LastLines implements Chunks {
  readonly #input: Lookahead;
  readonly #ring = new Uint8Array(MAX_FOOTER_BYTES);
  #written = 0;

  constructor(input: Lookahead) {
    this.#input = input;
  }

  async read(): Promise<Uint8Array | null> {
    const chunk = await this.#input.read();
    if (chunk) this.#keep(chunk);
    return chunk;
  }

  async writeTo(sink: Sink) {
    const placed = await this.#input.writeTo(sink);
    if (placed) this.#keep(placed.view());
    return placed;
  }

  #keep(chunk: Uint8Array): void {
    const bytes = chunk.subarray(-MAX_FOOTER_BYTES);
    const at = this.#written % MAX_FOOTER_BYTES;
    this.#ring.set(bytes.subarray(0, MAX_FOOTER_BYTES - at), at);
    this.#ring.set(bytes.subarray(MAX_FOOTER_BYTES - at));
    this.#written += bytes.length;
  }

  /**
   * The count for a footer that begins `above` lines above the last record, whose text is `last`. Undefined if the
   * footer is too long to leave out.
   */
  count(above: number, last: string): number | undefined {
    const at = this.#written % MAX_FOOTER_BYTES;
    const isCut = this.#written > MAX_FOOTER_BYTES;
    const bytes = concatBytes([this.#ring.subarray(at, this.#written), this.#ring.subarray(0, at)]);
    const lines = decodeText(bytes).split(LINE_END);
    const own = last.replace(/\r?\n$|\r$/, '').split(LINE_END);
    const start = lines.findLastIndex((_, from) => own.every((line, index) => line === lines[from + index])) - above;
    return last && start >= (isCut ? 1 : 0) ? countFooterLines(lines.slice(start).join('\n')) : undefined;
  }
}
