import { ignore, onAbort } from './async.js';
import { CopyError } from './error.js';

/**
 * A generator that starts when it is first read. `signal` fires on abort, and when the consumer stops reading.
 * The producer can call `stop` to end itself while nobody is reading.
 */
export type Producer<T> = (signal: AbortSignal, stop: (reason: unknown) => void) => AsyncGenerator<T, void>;

export type ByteStream = ReadableStream<Uint8Array> & AsyncIterable<Uint8Array>;

export const consumerStopped = (): CopyError =>
  new CopyError('the reader stopped before the end', { code: 'CANCELLED' });

/**
 * Runs a producer. A bare generator cleans up only when it is next resumed, and cannot be resumed
 * while it waits. This class stops it at once in both cases, and settles a read only after the clean-up.
 */
export class ProducerRunner<T> {
  readonly #stop = new AbortController();
  readonly #generator: AsyncGenerator<T, void>;
  readonly #signal: AbortSignal | undefined;
  #stopListening: (() => void) | undefined;
  #stopped: Promise<unknown> | undefined;

  constructor(producer: Producer<T>, signal: AbortSignal | undefined) {
    this.#generator = producer(this.#stop.signal, (reason) => void this.stop(reason));
    this.#signal = signal;
  }

  /** `undefined` at the end. */
  async read(): Promise<T | undefined> {
    this.#stopListening ??= onAbort(this.#signal, (reason) => void this.stop(reason));
    try {
      this.#stop.signal.throwIfAborted();
      const { done, value } = await this.#generator.next();
      if (!done) return value;
      this.#stopListening();
      return undefined;
    } catch (error) {
      this.#stopListening();
      await this.#stopped;
      throw error;
    }
  }

  async stop(reason: unknown = consumerStopped()): Promise<void> {
    this.#stopListening?.();
    this.#stop.abort(reason);
    this.#stopped ??= this.#generator.return().catch(ignore);
    await this.#stopped;
  }
}

async function* iterate(this: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = this.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    await reader.cancel().catch(ignore);
    reader.releaseLock();
  }
}

/** `onFailure` is called if the stream fails or is cancelled. */
export function byteStream(
  producer: Producer<Uint8Array>,
  signal: AbortSignal | undefined,
  onFailure: (reason: unknown) => void = ignore,
): ByteStream {
  const production = new ProducerRunner(producer, signal);
  let cancelled = false;
  const source: UnderlyingDefaultSource<Uint8Array> = {
    async pull(controller) {
      try {
        const chunk = await production.read();
        if (cancelled) return;
        if (chunk) controller.enqueue(chunk);
        else controller.close();
      } catch (error) {
        onFailure(error);
        throw error;
      }
    },
    async cancel() {
      cancelled = true;
      await production.stop();
      onFailure(signal?.aborted ? signal.reason : consumerStopped());
    },
  };
  // With no read-ahead, nothing starts until someone reads.
  const stream = new ReadableStream(source, { highWaterMark: 0 });
  // Many versions of Safari cannot iterate over a stream.
  if (!(Symbol.asyncIterator in stream)) Object.assign(stream, { [Symbol.asyncIterator]: iterate });
  return stream as ByteStream;
}
