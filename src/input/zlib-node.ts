// `#zlib` on node:zlib. It inflates on another thread, ahead of the reader, so that decompressing overlaps converting.
import { Readable } from 'node:stream';
import type { Gunzip } from 'node:zlib';
import { inNextTask, onAbort } from '../base/async.js';
import { NO_BYTES } from '../base/bytes.js';
import { messageOf } from '../base/error.js';
import type { Chunks } from './chunks.js';
import { CHUNK_BYTES } from './source.js';
import { badGzip, type InflateMembers, type LoadGunzipSync, withoutPadding } from './zlib.js';

const COMPRESSED_AHEAD_BYTES = 256 * 1024;
// Each piece of output is a trip to the other thread, and the default is 16 KiB.
const STREAM_OPTIONS = { chunkSize: 512 * 1024, readableHighWaterMark: 1024 * 1024 };

/** Reads the compressed bytes ahead, and feeds them to one zlib stream after another. */
class Feeder {
  readonly #ahead: Readable;
  readonly #chunks: AsyncIterator<Uint8Array>;
  /** The latest chunk, and where in the input it ends. */
  #chunk: Uint8Array = NO_BYTES;
  #end = 0;
  /** What the source threw, such as an abort, which must not be reported as a damaged file. */
  failure: { cause: unknown } | undefined;

  constructor(input: Chunks) {
    const read = () =>
      input.read().then(
        // The chunk is only borrowed. An empty one would not be followed by another call.
        (chunk): unknown => (chunk?.length === 0 ? read() : this.#ahead.push(chunk && Buffer.from(chunk))),
        (cause) => {
          this.failure = { cause };
          this.#ahead.push(null);
        },
      );
    this.#ahead = new Readable({ highWaterMark: COMPRESSED_AHEAD_BYTES, read });
    this.#chunks = this.#ahead[Symbol.asyncIterator]();
  }

  async #advance(): Promise<boolean> {
    const { done, value } = await this.#chunks.next();
    if (done && this.failure) throw this.failure.cause;
    this.#chunk = done ? NO_BYTES : value;
    this.#end += this.#chunk.length;
    return !done;
  }

  /** The offset of the first byte from `offset` on that is not padding, if there is one. */
  async seekMember(offset: number): Promise<number | undefined> {
    this.#chunk = withoutPadding(this.#chunk.subarray(this.#chunk.length - (this.#end - offset)));
    while (this.#chunk.length === 0) {
      if (!(await this.#advance())) return undefined;
      this.#chunk = withoutPadding(this.#chunk);
    }
    return this.#end - this.#chunk.length;
  }

  /** Writes one chunk at a time, so that what the stream leaves unused is all in the latest. */
  async feed(stream: Gunzip, start: number): Promise<void> {
    do {
      await new Promise((resolve) => stream.write(this.#chunk, resolve));
      if (stream.destroyed || start + stream.bytesWritten < this.#end) return;
    } while (await this.#advance());
    stream.end();
  }

  close(): void {
    this.#ahead.destroy();
  }
}

/** A zlib stream goes from one member to the next, but ends without an error at a zero. Another starts after the zeros. */
export const inflateMembers: InflateMembers = async function* (input, signal) {
  const { createGunzip } = await import('node:zlib');
  const feeder = new Feeder(input);
  let stream: Gunzip | undefined;
  const close = () => {
    feeder.close();
    stream?.destroy();
  };
  const stopListening = onAbort(signal, close);
  try {
    for (let start = await feeder.seekMember(0); start !== undefined; ) {
      stream = createGunzip(STREAM_OPTIONS);
      feeder.feed(stream, start).catch((cause) => stream?.destroy(new Error('the source failed', { cause })));
      for await (const { buffer, byteOffset, length } of stream) {
        // Not a Buffer, whose `slice` makes no copy.
        const bytes = new Uint8Array(buffer, byteOffset, length);
        for (let at = 0; at < bytes.length; at += CHUNK_BYTES) {
          // Only a turn of the event loop gives the other thread its next piece of work.
          await new Promise<void>(inNextTask);
          yield bytes.subarray(at, at + CHUNK_BYTES);
        }
      }
      start = await feeder.seekMember(start + stream.bytesWritten);
      if (start !== undefined) yield NO_BYTES;
    }
  } catch (error) {
    signal.throwIfAborted();
    throw feeder.failure ? feeder.failure.cause : badGzip(messageOf(error));
  } finally {
    stopListening();
    close();
  }
};

export const loadGunzipSync: LoadGunzipSync = async () => {
  const { constants, gunzipSync } = await import('node:zlib');
  // With room to spare in one piece of output, nothing is copied.
  return (compressed, length) =>
    gunzipSync(compressed, { maxOutputLength: length, chunkSize: length + constants.Z_MIN_CHUNK });
};
