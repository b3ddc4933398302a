// `CopyInChannel` and `CopyOutChannel` over a backend, which runs each COPY as a single call.
import { ignore } from '../../base/async.js';
import { concatBytes } from '../../base/bytes.js';
import type { CopyError } from '../../base/error.js';
import { Inbox } from '../../base/inbox.js';
import { consumerStopped } from '../../base/stream.js';
import { READ_AHEAD_BYTES } from '../../transport/transport.js';
import { reportOf } from '../../wire/server-error.js';
import type { CopyInChannel, CopyOutChannel } from '../driver.js';
import type { Deliver } from './backend.js';

// A backend may send each chunk as one message, and the server holds a whole message in memory.
const MAX_CHUNK_BYTES = 1024 * 1024;

export class QueuedCopyIn implements CopyInChannel {
  readonly #inbox = new Inbox(MAX_CHUNK_BYTES);
  readonly #done: Promise<number>;
  #open = true;
  #abandoned = false;
  #onError: (error: CopyError) => void = ignore;

  constructor(run: (data: AsyncIterable<Uint8Array>) => Promise<number>) {
    this.#done = run(this.#data());
    this.#done.then(
      () => this.#close(),
      (error) => {
        this.#close();
        if (!this.#abandoned) this.#onError(error);
      },
    );
  }

  async *#data(): AsyncGenerator<Uint8Array> {
    for (let chunk = await this.#inbox.read(); chunk; chunk = await this.#inbox.read()) yield chunk;
  }

  #close(): void {
    if (this.#open) this.#inbox.end(consumerStopped());
    this.#open = false;
  }

  onError(listener: (error: CopyError) => void): void {
    this.#onError = listener;
  }

  async write(bytes: Uint8Array): Promise<void> {
    for (let at = 0; at < bytes.length && this.#open; at += MAX_CHUNK_BYTES)
      await this.#inbox.push(bytes.subarray(at, at + MAX_CHUNK_BYTES));
    if (this.#open) return;
    await this.#done;
    throw consumerStopped();
  }

  end(): Promise<number> {
    this.#inbox.end();
    this.#open = false;
    return this.#done;
  }

  /** What was written still goes to the server, which may find an earlier bad row in it. */
  async fail(): Promise<CopyError | undefined> {
    this.#abandoned = true;
    this.#close();
    return this.#done.then(
      () => undefined,
      (error: CopyError) => (reportOf(error) && error.code !== '57014' ? error : undefined),
    );
  }

  abandon(): void {
    this.#abandoned = true;
    if (this.#open) this.#inbox.discard(new Abandoned());
    this.#open = false;
  }
}

/** Thrown by a COPY's data when the caller no longer wants to hear of errors in the rows already written. */
export class Abandoned extends Error {}

export class QueuedCopyOut implements CopyOutChannel {
  rows = 0;
  tooLong: number | undefined;
  readonly #inbox = new Inbox(READ_AHEAD_BYTES);

  /** Without a `limit`, the messages are not rows. */
  constructor(run: (deliver: Deliver) => Promise<number>, limit: number | undefined) {
    const deliver: Deliver = (messages) => {
      if (limit !== undefined) {
        const long = messages.findIndex(({ length }) => length > limit);
        if (long >= 0) this.tooLong ??= this.rows + long + 1;
        this.rows += messages.length;
      }
      return this.#inbox.push(concatBytes(messages));
    };
    run(deliver).then(
      (rows) => {
        this.rows = rows;
        this.#inbox.end();
      },
      (error) => this.#inbox.end(error),
    );
  }

  read(): Promise<Uint8Array | null> {
    return this.#inbox.read();
  }

  abandon(): void {
    this.#inbox.discard(consumerStopped());
  }
}
