import { addAbortSignal, Readable, type ReadableOptions } from 'node:stream';
import { type Deferred, deferred, ignore, onAbort, untilAborted } from '../../base/async.js';
import type { Driver } from '../driver.js';
import { type CopyQuery, StreamEntry, streamError } from './stream-entry.js';

const SAVEPOINT = 'pg_copy_wasm';

export interface CopyToStreamQuery extends Readable, CopyQuery {}

class CopyToStream extends Readable implements CopyQuery {
  readonly text: string;
  rowCount = 0;
  declare submit: CopyQuery['submit'];
  readonly #entry: StreamEntry;
  #wanted: Deferred<void> | undefined;

  constructor(sql: string, options: ReadableOptions | undefined) {
    // The signal is added below: if it has already fired, Node would destroy the stream before `#entry` exists.
    super({ ...options, signal: undefined });
    this.text = sql;
    this.#entry = new StreamEntry(this, sql, (driver, stopped) => this.#run(driver, stopped));
    if (options?.signal) addAbortSignal(options.signal, this);
  }

  /** A cancel would fail the caller's transaction, so a reader that stops early has a savepoint to go back to. */
  async #run(driver: Driver, stopped: AbortSignal): Promise<void> {
    // The answer to an empty statement says whether a transaction is open.
    await untilAborted(driver.control(''), stopped);
    stopped.throwIfAborted();
    const nested = driver.transaction === 'open';
    if (nested) driver.control(`SAVEPOINT ${SAVEPOINT}`).catch(ignore);
    // A reader that has stopped reading would not otherwise learn that the connection is lost.
    const stopListening = onAbort(driver.lost, (reason) => this.destroy(streamError(reason)));
    try {
      await this.#pump(driver, stopped);
    } catch (error) {
      if (nested && stopped.aborted) {
        await driver.interrupt();
        driver.control(`ROLLBACK TO ${SAVEPOINT}; RELEASE ${SAVEPOINT}`).catch(ignore);
      }
      throw error;
    } finally {
      stopListening();
    }
    if (nested && driver.transaction === 'open') driver.control(`RELEASE ${SAVEPOINT}`).catch(ignore);
    await this.#entry.end();
    this.push(null);
  }

  async #pump(driver: Driver, stopped: AbortSignal): Promise<void> {
    const channel = driver.copyOut(this.text);
    const read = () => untilAborted(channel.read(), stopped);
    for (let chunk = await read(); chunk; chunk = await read()) {
      this.#wanted = deferred();
      if (!this.push(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length)))
        await untilAborted(this.#wanted.promise, stopped);
    }
    this.rowCount = channel.rows;
  }

  override _read(): void {
    this.#wanted?.resolve();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#entry.stop().then(() => done(error));
  }
}

/** A stream out of `COPY … TO STDOUT`, to pass to `client.query`. Destroying it stops the statement. */
export function to(sql: string, options?: ReadableOptions): CopyToStreamQuery {
  return new CopyToStream(sql, options);
}
