import { concatBytes } from '../base/bytes.js';
import type { Slice } from '../core/slice.js';
import type { Chunks, Sink } from './chunks.js';
import { writeChunk, writeNextChunk } from './chunks.js';
import { CHUNK_BYTES } from './source.js';

/** Detection first looks at this much of a file. */
export const SAMPLE_BYTES = 64 * 1024;
/** Detection looks at up to this much before it calls the file ambiguous. */
export const MAX_LOOKAHEAD_BYTES = 8 * 1024 * 1024;

export interface Peeked {
  bytes: Uint8Array;
  /** Whether the bytes reach the end of the input. */
  whole: boolean;
}

/** Lets detection see bytes that the reader will then get again. */
export class Lookahead implements Chunks {
  readonly #input: Chunks;
  #held: Uint8Array = new Uint8Array();
  #ended = false;

  constructor(input: Chunks) {
    this.#input = input;
  }

  /** Exactly the next `length` bytes, if there are that many, so that chunking cannot sway a guess. */
  async peek(length: number): Promise<Peeked> {
    const parts = [this.#held];
    for (let total = this.#held.length; total <= length && !this.#ended; ) {
      const chunk = await this.#input.read();
      this.#ended = !chunk;
      total += chunk?.length ?? 0;
      // The source may reuse its chunk.
      if (chunk) parts.push(new Uint8Array(chunk));
    }
    if (parts.length > 1)
      this.#held = parts.length === 2 && !parts[0]?.length ? (parts[1] as Uint8Array) : concatBytes(parts);
    return { bytes: this.#held.subarray(0, length), whole: this.#ended && this.#held.length <= length };
  }

  /** Drops bytes that were peeked at. */
  skip(length: number): void {
    this.#held = this.#held.subarray(length);
  }

  unread(bytes: Uint8Array): void {
    this.#held = concatBytes([bytes, this.#held]);
  }

  async read(): Promise<Uint8Array | null> {
    if (this.#held.length === 0) {
      const chunk = this.#ended ? null : await this.#input.read();
      this.#ended = !chunk;
      return chunk;
    }
    const chunk = this.#held.subarray(0, CHUNK_BYTES);
    this.#held = chunk.length < this.#held.length ? this.#held.subarray(chunk.length) : new Uint8Array();
    return chunk;
  }

  async writeTo(sink: Sink): Promise<Slice | null> {
    if (this.#held.length > 0 || this.#ended) return writeChunk(await this.read(), sink);
    const placed = await writeNextChunk(this.#input, sink);
    this.#ended = !placed;
    return placed;
  }
}

/** Returns a function that gives the input from its start, as often as it is called. All that is read stays in memory. */
export function rereadable(chunks: Chunks): () => Chunks {
  const kept: Uint8Array[] = [];
  return () => {
    let next = 0;
    const read = async () => {
      const chunk = next === kept.length && (await chunks.read());
      if (chunk) kept.push(new Uint8Array(chunk));
      return next < kept.length ? (kept[next++] as Uint8Array) : null;
    };
    return { read };
  };
}
