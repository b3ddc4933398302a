import { chunksOfFileStream } from '#file';
import { createYielder, ignore, untilAborted } from '../base/async.js';
import { encodeText, findLoneSurrogate, isBytes } from '../base/bytes.js';
import { CopyError, callerFailure, invalidOption } from '../base/error.js';
import type { Chunks } from './chunks.js';

/** Anything that has bytes to give. An iterable covers Node's streams. */
export type BinarySource =
  Uint8Array | Blob | Response | ReadableStream<Uint8Array> | Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

/** A string is always data, never a path. */
export type Source = string | BinarySource;

// What the core takes at once. A larger chunk would only grow its memory.
export const CHUNK_BYTES = 128 * 1024;
// For parseSync, whose rows keep alive the strings that they were sliced from. V8's collector never moves a string this
// large.
const KEPT_CHUNK_BYTES = 1024 * 1024;
const BLOB_SLICE_BYTES = 1024 * 1024;

/** Wraps the caller's iterator, so that its errors become SOURCE_FAILED and an abort ends any wait for it. */
export class CallerIterator<T> {
  readonly #iterator: Iterator<T> | AsyncIterator<T>;
  readonly #signal: AbortSignal | undefined;
  #done = false;
  #peeked: { value: T } | undefined;

  constructor(source: Iterable<T> | AsyncIterable<T> | ReadableStream<T>, signal: AbortSignal | undefined) {
    this.#signal = signal;
    try {
      this.#iterator = iteratorOf(source);
    } catch (cause) {
      throw callerFailure('the source', 'SOURCE_FAILED', cause);
    }
  }

  /** Gives `accept` item after item, until it returns false. Resolves to false at the end. */
  async take(accept: (item: T) => boolean): Promise<boolean> {
    this.#signal?.throwIfAborted();
    const outcome = this.#takeReady(accept);
    if (typeof outcome !== 'boolean') {
      // One listener for the whole run: one for each item would cost more than most items do.
      return untilAborted(this.#takeAwaited(outcome, accept), this.#signal);
    }
    this.#signal?.throwIfAborted();
    return outcome;
  }

  /** Takes items while the iterator is synchronous. Returns the first promise that it gives, if any. */
  #takeReady(accept: (item: T) => boolean): boolean | Promise<IteratorResult<T>> {
    while (!this.#done) {
      let next: IteratorResult<T> | Promise<IteratorResult<T>>;
      try {
        next = this.#iterator.next();
        if ('then' in next) return next;
      } catch (cause) {
        this.#fail(cause);
      }
      if (next.done) this.#done = true;
      else if (this.#done || !accept(next.value)) return true;
    }
    return false;
  }

  async #takeAwaited(first: Promise<IteratorResult<T>>, accept: (item: T) => boolean): Promise<boolean> {
    let outcome: boolean | Promise<IteratorResult<T>> = first;
    while (typeof outcome !== 'boolean') {
      let next: IteratorResult<T>;
      try {
        next = await outcome;
      } catch (cause) {
        this.#fail(cause);
      }
      if (next.done) this.#done = true;
      else if (this.#done || !accept(next.value)) return true;
      outcome = this.#takeReady(accept);
    }
    return outcome;
  }

  /** The first item, which `remaining` gives again. */
  async peek(): Promise<T | undefined> {
    await this.take((value) => {
      this.#peeked = { value };
      return false;
    });
    return this.#peeked?.value;
  }

  remaining(): AsyncIterable<T> {
    const iterator = {
      next: () => {
        const peeked = this.#peeked;
        this.#peeked = undefined;
        return peeked ?? (this.#done ? { done: true } : this.#iterator.next());
      },
      return: () => this.close(),
    };
    // It is synchronous where the caller's iterator is, which `take` allows.
    return { [Symbol.asyncIterator]: () => iterator as unknown as AsyncIterator<T> };
  }

  #fail(cause: unknown): never {
    this.#done = true;
    throw callerFailure('the source', 'SOURCE_FAILED', cause);
  }

  /** Does not wait: a stalled source may never answer. */
  close(): void {
    if (this.#done) return;
    this.#done = true;
    (async () => this.#iterator.return?.())().catch(ignore);
  }
}

function iteratorOf<T>(source: Iterable<T> | AsyncIterable<T> | ReadableStream<T>): Iterator<T> | AsyncIterator<T> {
  if ('getReader' in source) {
    const reader = source.getReader();
    const end = async () => ({ done: true as const, value: await reader.cancel() });
    return { next: () => reader.read() as Promise<IteratorResult<T>>, return: end };
  }
  if (!(Symbol.asyncIterator in source)) return source[Symbol.iterator]();
  if (!isNodeStream(source)) return source[Symbol.asyncIterator]();
  ignoreEarlyErrors(source);
  const iterator = ((chunksOfFileStream(source) as AsyncIterable<T> | undefined) ?? source)[Symbol.asyncIterator]();
  // Its iterator cannot end it before the first read, or during one.
  const end = async () => {
    source.destroy();
    return { done: true as const, value: await iterator.return?.() };
  };
  return { next: () => iterator.next(), return: end };
}

interface NodeStream {
  destroy(): unknown;
  on(event: 'error', listener: () => void): unknown;
}

const isNodeStream = (value: unknown): value is NodeStream =>
  typeof (value as NodeStream)?.destroy === 'function' && typeof (value as NodeStream).on === 'function';

/** Keeps a Node stream's early error from ending the process. The first read still throws it. */
export function ignoreEarlyErrors(source: unknown): void {
  if (isNodeStream(source)) source.on('error', ignore);
}

export function isIterable(value: unknown): value is Iterable<unknown> | AsyncIterable<unknown> | ReadableStream {
  if (typeof value !== 'object' || value === null) return false;
  return Symbol.iterator in value || Symbol.asyncIterator in value || 'getReader' in value;
}

const isBlob = (value: object): value is Blob => 'size' in value && 'slice' in value && 'arrayBuffer' in value;
const isResponse = (value: object): value is Response => 'body' in value && 'bodyUsed' in value;

function* textChunks(text: string, size = CHUNK_BYTES): Generator<Uint8Array> {
  for (let at = 0; at < text.length; ) {
    const cutsPair = (text.codePointAt(at + size - 1) ?? 0) > 0xffff;
    const part = text.slice(at, at + size - (cutsPair ? 1 : 0));
    const lone = findLoneSurrogate(part);
    yield encodeText(lone < 0 ? part : part.slice(0, lone));
    // TextEncoder would put U+FFFD here. The surrogate's own first byte gets it refused, with its line.
    if (lone >= 0) yield Uint8Array.of(0xed, 0xa0);
    at += lone < 0 ? part.length : lone + 1;
  }
}

/** Node's Blob.stream() reads far ahead, and copies a Blob of one part whole. */
async function* blobChunks(blob: Blob): AsyncGenerator<Uint8Array> {
  for (let at = 0; at < blob.size; at += BLOB_SLICE_BYTES) {
    yield new Uint8Array(await blob.slice(at, at + BLOB_SLICE_BYTES).arrayBuffer());
  }
}

function responseBody(response: Response): Iterable<never> | ReadableStream<Uint8Array> {
  if (response.ok !== false) return response.body ?? [];
  response.body?.cancel().catch(ignore);
  throw new CopyError(`the source is a response with HTTP status ${response.status}`, { code: 'SOURCE_FAILED' });
}

function partsOf(source: Source): Iterable<unknown> | AsyncIterable<unknown> | ReadableStream {
  if (typeof source === 'string') return textChunks(source);
  if (isBytes(source)) return [source];
  if (source instanceof ArrayBuffer) return [new Uint8Array(source)];
  if (typeof source === 'object' && source !== null) {
    if (isBlob(source)) return blobChunks(source);
    if (isResponse(source)) return responseBody(source);
    if (isIterable(source)) return source;
    if ('httpEtag' in source)
      throw invalidOption('the R2 object has no body', 'head, list and a get whose onlyIf fails give none. Use get.');
  }
  throw invalidOption('a source must be a string, a Uint8Array, a Blob, a Response, a stream or an iterable of bytes');
}

export function* syncChunks(input: string | Uint8Array): Generator<Uint8Array> {
  if (typeof input !== 'string' && !isBytes(input)) throw invalidOption('the input must be a string or a Uint8Array');
  if (typeof input === 'string') yield* textChunks(input, KEPT_CHUNK_BYTES);
  else for (let at = 0; at < input.length; at += KEPT_CHUNK_BYTES) yield input.subarray(at, at + KEPT_CHUNK_BYTES);
}

/** Random access to bytes. */
export interface Ranges {
  size: number;
  /** Stops at the end of the file. The caller may keep the bytes, and must not change them. */
  slice(from: number, to: number): Promise<Uint8Array>;
}

/** Under this key, a stream may offer the same bytes as `Ranges`. It is no part of the public API. */
export const RANGES = Symbol('ranges');

function rangesIn(source: Source): Ranges | undefined {
  if (typeof source === 'string') return undefined;
  if (isBytes(source)) return { size: source.length, slice: async (from, to) => source.subarray(from, to) };
  if (!isBlob(source)) return (source as { [RANGES]?: Ranges })[RANGES];
  return { size: source.size, slice: async (from, to) => new Uint8Array(await source.slice(from, to).arrayBuffer()) };
}

export class SourceReader implements Chunks {
  /** Where the source can give any part of itself. */
  readonly ranges: Ranges | undefined;
  /** Where the source knows it. */
  readonly size: number | undefined;
  readonly #parts: CallerIterator<unknown>;
  readonly #signal: AbortSignal | undefined;
  readonly #maybeYield = createYielder();
  #rest: Uint8Array | undefined;
  #lastLength = 0;

  constructor(source: Source, signal: AbortSignal | undefined) {
    this.#parts = new CallerIterator(partsOf(source), signal);
    this.#signal = signal;
    this.size = sizeOf(source);
    const ranges = rangesIn(source);
    const fail = (cause: unknown) => Promise.reject(callerFailure('the source', 'SOURCE_FAILED', cause));
    this.ranges = ranges && {
      size: ranges.size,
      slice: async (from, to) => {
        await this.#maybeYield();
        return untilAborted(ranges.slice(from, to).catch(fail), signal);
      },
    };
  }

  async read(): Promise<Uint8Array | null> {
    do {
      await this.#maybeYield(this.#lastLength);
      if (!this.#rest?.length && !(await this.#parts.take((part) => this.#accept(part)))) return null;
    } while (!this.#rest?.length);
    this.#signal?.throwIfAborted();
    const chunk = this.#rest.subarray(0, CHUNK_BYTES);
    this.#rest = this.#rest.subarray(chunk.length);
    this.#lastLength = chunk.length;
    return chunk;
  }

  #accept(part: unknown): false {
    if (!isBytes(part)) {
      throw new CopyError(`the source gave ${typeof part === 'string' ? 'a string' : 'a value'} in place of bytes`, {
        code: 'SOURCE_FAILED',
        hint: 'Each chunk must be a Uint8Array. Open a Node stream without an encoding.',
      });
    }
    this.#rest = part;
    return false;
  }

  close(): void {
    this.#parts.close();
  }
}

function sizeOf(source: Source): number | undefined {
  if (typeof source === 'string') return undefined;
  if (isBytes(source)) return source.length;
  if (isBlob(source)) return source.size;
  // The header counts the bytes as they were sent, and a compressed body arrives decompressed. An R2 object has no headers.
  if (!isResponse(source) || !source.headers || source.headers.has('content-encoding')) return undefined;
  return Number(source.headers.get('content-length')) || undefined;
}

export function refuseString(source: unknown, caller: string): void {
  if (typeof source !== 'string') return;
  throw invalidOption(
    `${caller} takes no string, which could be a path or the data itself. ` +
      'For a path, pass fs.createReadStream(path) or await fs.openAsBlob(path). For data, pass new Blob([text]).',
  );
}
