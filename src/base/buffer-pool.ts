// Reuses the buffers that are written to a socket, since V8 counts every new buffer towards its next full collection.

const MIN_BYTES = 16 * 1024;
const MAX_BYTES = 2 * 1024 * 1024;

export interface PooledBytes {
  bytes: Uint8Array;
  /** Returns the buffer to the pool. The last user of the bytes may call it, once. */
  recycle?: (() => void) | undefined;
}

export class BufferPool {
  readonly #spare: ArrayBuffer[] = [];
  /** Buffers get spare room only once one has been returned. A WebSocket returns none, so the room would be wasted. */
  #buffersAreReturned = false;

  copyOf(source: Uint8Array): PooledBytes {
    const { length } = source;
    if (length < MIN_BYTES || length > MAX_BYTES) return { bytes: new Uint8Array(source) };
    const spare = this.#spare.pop();
    const fits = spare && spare.byteLength >= length;
    const bytes =
      fits || this.#buffersAreReturned
        ? new Uint8Array(fits ? spare : new ArrayBuffer(2 * length), 0, length)
        : undefined;
    bytes?.set(source);
    const copy = bytes ?? new Uint8Array(source);
    const recycle = () => {
      this.#buffersAreReturned = true;
      this.#spare.push(copy.buffer);
    };
    return { bytes: copy, recycle };
  }
}
