// V8 counts every fresh buffer towards its next full collection, so those on their way to a socket are used again.

const LEAST_BYTES = 16 * 1024;
const MOST_BYTES = 2 * 1024 * 1024;

export interface PooledBytes {
  bytes: Uint8Array;
  /** Whoever has the bytes last may call this, once. */
  giveBack?: (() => void) | undefined;
}

export class BufferPool {
  readonly #spare: ArrayBuffer[] = [];
  /** A WebSocket gives nothing back, and spare room would then be wasted on every buffer. */
  #getsBack = false;

  copyOf(source: Uint8Array): PooledBytes {
    const { length } = source;
    if (length < LEAST_BYTES || length > MOST_BYTES) return { bytes: new Uint8Array(source) };
    const spare = this.#spare.pop();
    const fits = spare && spare.byteLength >= length;
    const bytes =
      fits || this.#getsBack ? new Uint8Array(fits ? spare : new ArrayBuffer(2 * length), 0, length) : undefined;
    bytes?.set(source);
    const copy = bytes ?? new Uint8Array(source);
    const giveBack = () => {
      this.#getsBack = true;
      this.#spare.push(copy.buffer);
    };
    return { bytes: copy, giveBack };
  }
}
