import { host } from '#host';
import { ignore, settlesWithin } from '../../base/async.js';
import { CopyError } from '../../base/error.js';
import { uploadIncomplete } from './http-error.js';

const READ_BYTES = 128 * 1024;
const DISCARD_MS = 5000;
const LAST_BYTES_MS = 250;

interface Reader {
  read(): Promise<Uint8Array | undefined>;
  cancel(): Promise<void>;
}

/** Without a buffer to fill, a Worker gives a body 4 KiB at a time. */
function readerOf(body: ReadableStream<Uint8Array>): Reader {
  try {
    const reader = body.getReader({ mode: 'byob' });
    let buffer: ArrayBuffer | undefined;
    async function read() {
      const into = new Uint8Array(buffer ?? new ArrayBuffer(READ_BYTES));
      buffer = undefined;
      const { done, value } = await reader.read(into);
      buffer = value?.buffer;
      return done ? undefined : value;
    }
    return { read, cancel: () => reader.cancel() };
  } catch {
    const reader = body.getReader();
    return { read: async () => (await reader.read()).value, cancel: () => reader.cancel() };
  }
}

/** Reads a request's body, on demand. */
export class RequestBody {
  readonly #request: Request;
  readonly #onBytes: (bytes: number) => void;
  #bytes = 0;
  #reader: Reader | undefined | null;
  #discarding: Promise<void> | undefined;

  /** `onBytes` gets the total number of bytes read so far. */
  constructor(request: Request, onBytes: (bytes: number) => void = ignore) {
    this.#onBytes = onBytes;
    this.#request = request;
  }

  /** Gives chunks that are not empty, and then `null`. Each is valid until the next read. */
  async read(): Promise<Uint8Array | null> {
    const { body, bodyUsed } = this.#request;
    if (!this.#reader && bodyUsed)
      throw new CopyError('a middleware has read the body: mount the gateway before it', { code: 'SOURCE_FAILED' });
    this.#reader ??= body && readerOf(body);
    for (;;) {
      const chunk = await this.#reader
        ?.read()
        .catch((cause) => Promise.reject(cause instanceof CopyError ? cause : uploadIncomplete(cause)));
      this.#bytes += chunk?.length ?? 0;
      this.#onBytes(this.#bytes);
      if (chunk?.length !== 0) return chunk ?? null;
    }
  }

  /** Reads and drops the rest, within a time limit. An unread body would block the next request on its connection. */
  discard(milliseconds = DISCARD_MS): Promise<void> {
    const toTheEnd = async () => {
      while (await this.read());
    };
    this.#discarding ??= settlesWithin(toTheEnd(), milliseconds).then(() => void this.#reader?.cancel().catch(ignore));
    return this.#discarding;
  }

  /**
   * Waits briefly for the end of the body. A Worker closes a connection whose response comes before that, and the
   * caller may then lose the response.
   */
  async drainBriefly(): Promise<void> {
    host.waitUntil(this.discard());
    await settlesWithin(this.discard(), LAST_BYTES_MS);
  }
}
