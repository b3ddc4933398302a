// Keeps the chunks of an export so that they can be read twice: once to measure decimals, and once to write them.
import { temporaryFileIfAllowed } from '#temporary-file';
import { ignore } from '../../base/async.js';
import type { TemporaryFile } from '../../base/temporary-file.js';
import { type Bytes, viewOfBytes } from '../../core/slice.js';

const SEGMENT_BYTES = 2 ** 20;
const MEMORY_SEGMENTS = 32;
const MAX_SEGMENTS = 2048;

/** `first` keeps the chunks that it reads, in memory and then in a temporary file. `again` replays them. */
export class HeldChunks {
  bytes = 0;
  /** Set once the file can take no more. Later chunks stay in memory, so the caller must stop reading `first` soon. */
  isFull = false;
  readonly #source: AsyncIterator<Bytes>;
  /** Each segment's bytes, or its offset in the file once it has been spilled. */
  readonly #segments: (Uint8Array | number)[] = [];
  readonly #spare: Uint8Array[] = [];
  #file: Promise<TemporaryFile | undefined | void> | undefined;
  #stored = MEMORY_SEGMENTS;
  #storing: Promise<void> | undefined;

  constructor(source: AsyncIterable<Bytes>) {
    this.#source = source[Symbol.asyncIterator]();
  }

  #keep(bytes: Uint8Array): void {
    for (let from = 0; from < bytes.length; ) {
      const at = this.bytes % SEGMENT_BYTES;
      if (at === 0) this.#segments.push(this.#spare.pop() ?? new Uint8Array(SEGMENT_BYTES));
      const part = bytes.subarray(from, from + SEGMENT_BYTES - at);
      (this.#segments.at(-1) as Uint8Array).set(part, at);
      from += part.length;
      this.bytes += part.length;
    }
  }

  /** Moves a segment to the file. One that cannot be written stays in memory. */
  async #store(index: number): Promise<void> {
    this.#file ??= temporaryFileIfAllowed().catch(ignore);
    const file = index < MAX_SEGMENTS && (await this.#file);
    const segment = this.#segments[index] as Uint8Array;
    const at = (index - MEMORY_SEGMENTS) * SEGMENT_BYTES;
    if (file && (await file.write(segment, at).then(() => true, ignore))) {
      this.#segments[index] = at;
      this.#spare.push(segment);
    } else this.isFull = true;
  }

  async *first(): AsyncGenerator<Bytes, void> {
    for (let next = await this.#source.next(); !next.done; next = await this.#source.next()) {
      this.#keep(viewOfBytes(next.value));
      yield next.value;
      // One segment is written while the next fills.
      while (this.#stored < this.#segments.length - 1 && !this.isFull) {
        await this.#storing;
        this.#storing = this.#store(this.#stored++);
      }
    }
  }

  async #load(index: number): Promise<Uint8Array | undefined> {
    const segment = this.#segments[index];
    if (typeof segment !== 'number') return segment;
    const into = this.#spare.pop() ?? new Uint8Array(SEGMENT_BYTES);
    await ((await this.#file) as TemporaryFile).read(into, segment);
    return into;
  }

  /** All the chunks: those that were kept, and then the rest of the source. */
  async *again(): AsyncGenerator<Bytes, void> {
    await this.#storing;
    let loading = this.#load(0);
    for (let index = 0, segment = await loading; segment; segment = await loading) {
      const left = this.bytes - index * SEGMENT_BYTES;
      loading = this.#load(++index);
      loading.catch(ignore);
      yield segment.subarray(0, left);
      this.#spare.push(segment);
    }
    this.#segments.length = this.#spare.length = 0;
    await this.close();
    for (let next = await this.#source.next(); !next.done; next = await this.#source.next()) yield next.value;
  }

  /** Never fails. */
  async close(): Promise<void> {
    await this.#storing;
    await (await this.#file)?.close().catch(ignore);
  }
}
