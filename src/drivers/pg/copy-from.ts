import { addAbortSignal, Writable, type WritableOptions } from 'node:stream';
import { deferred } from '../../base/async.js';
import type { CopyInChannel } from '../driver.js';
import { type CopyQuery, StreamEntry, streamError } from './stream-entry.js';

type Done = (error?: Error | null) => void;

export interface CopyStreamQuery extends Writable, CopyQuery {}

class CopyFromStream extends Writable implements CopyQuery {
  readonly text: string;
  rowCount = 0;
  declare submit: CopyQuery['submit'];
  readonly #entry: StreamEntry;
  readonly #channel = deferred<CopyInChannel>();

  constructor(sql: string, options: WritableOptions | undefined) {
    // The signal is added below: if it has already fired, Node would destroy the stream before `#entry` exists.
    super({ ...options, signal: undefined });
    this.text = sql;
    this.#entry = new StreamEntry(this, sql, async (driver) => {
      const channel = driver.copyIn(sql);
      channel.onError((error) => this.destroy(streamError(error)));
      this.#channel.resolve(channel);
    });
    if (options?.signal) addAbortSignal(options.signal, this);
  }

  #use(work: (channel: CopyInChannel) => Promise<void>, done: Done): void {
    this.#channel.promise.then(work).then(
      () => done(),
      (error) => {
        this.destroy(streamError(error));
        done(this.errored ?? streamError(error));
      },
    );
  }

  override _writev(writes: { chunk: Uint8Array | string; encoding: BufferEncoding }[], done: Done): void {
    // Joining also copies, so a writer may reuse its chunk while the socket still holds the bytes.
    const joined = () =>
      Buffer.concat(
        writes.map(({ chunk, encoding }) => (typeof chunk === 'string' ? Buffer.from(chunk, encoding) : chunk)),
      );
    this.#use((channel) => channel.write(joined()), done);
  }

  override _final(done: Done): void {
    this.#use(async (channel) => {
      this.rowCount = await channel.end();
      await this.#entry.end();
    }, done);
  }

  override _destroy(error: Error | null, done: Done): void {
    this.#channel.reject(error ?? new Error('the stream was destroyed before the COPY began'));
    this.#entry.stop().then(() => done(error));
  }
}

/** A stream into `COPY … FROM STDIN`, to pass to `client.query`. Destroying it stops the statement. */
export function from(sql: string, options?: WritableOptions): CopyStreamQuery {
  return new CopyFromStream(sql, options);
}
