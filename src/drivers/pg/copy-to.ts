import { addAbortSignal, Readable, type ReadableOptions } from 'node:stream';
import { type Deferred, deferred, ignore, onAbort, untilAborted } from '../../base/async.js';
import type { Driver } from '../driver.js';
import { type CopyQuery, StreamTurn, streamError } from './stream-turn.js';

const SAVEPOINT = 'pg_copy_wasm';

export interface CopyToStreamQuery extends Readable, CopyQuery {}

class CopyToStream extends Readable implements CopyQuery {
  readonly text: string;
  rowCount = 0;
  declare submit: CopyQuery['submit'];
  readonly #turn: StreamTurn;
  #wanted: Deferred<void> | undefined;

  constructor(sql: string, options: ReadableOptions | undefined) {
    // Node would act on a signal that has already fired before there is a turn to give up.
    super({ ...options, signal: undefined });
    this.text = sql;
    this.#turn = new StreamTurn(this, sql, (driver, stopped) => this.#run(driver, stopped));
    if (options?.signal) addAbortSignal(options.signal, this);
  }

  /** A cancel would fail the caller's transaction, so a reader that stops early has a savepoint to go back to. */
  async #run(driver: Driver, stopped: AbortSignal): Promise<void> {
    // Its answer says whether a transaction is open.
    await untilAborted(driver.control(''), stopped);
    stopped.throwIfAborted();
    const nested = driver.transaction === 'open';
    if (nested) driver.control(`SAVEPOINT ${SAVEPOINT}`).catch(ignore);
    // A reader that has stalled would not learn of a loss.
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
    await this.#turn.end();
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
    this.#turn.stop().then(() => done(error));
  }
}

/** A stream out of `COPY … TO STDOUT`, to pass to `client.query`. Destroying it stops the statement. */
export function to(sql: string, options?: ReadableOptions): CopyToStreamQuery {
  return new CopyToStream(sql, options);
}
