// Lets the streams of `from` and `to` be passed to `client.query`, as those of pg-copy-streams are.
import { DatabaseError } from 'pg-protocol';
import { ignore } from '../../base/async.js';
import { invalidOption } from '../../base/error.js';
import { reportOf } from '../../wire/server-error.js';
import type { Driver } from '../driver.js';
import { hasSocket, isNeonSocket, needsSocket, sharedBy } from './internals.js';
import { QueueEntry } from './queue-entry.js';

/** What `client.query` takes, and gives back. */
export interface CopyQuery {
  readonly text: string;
  /** The server's count, once the COPY has ended well. */
  rowCount: number;
  submit(connection: unknown): void;
}

interface Stream {
  destroy(error: Error): void;
  emit(name: string): void;
}

/** pg-native goes on to its next query only when the current one emits `_done`. */
function refuseNative(stream: Stream): undefined {
  Object.assign(stream, { state: 'error' }).destroy(needsSocket());
  process.nextTick(() => stream.emit('_done'));
}

/** Code written for node-postgres expects a server's error as the installed pg-protocol's class, not our bundled copy's. */
export function streamError(error: unknown): Error {
  const report = reportOf(error);
  return report instanceof Error ? Object.setPrototypeOf(report, DatabaseError.prototype) : (error as Error);
}

/** A stream's place in a client's queue. A failure of `work`, or of the client, destroys the stream. */
export class StreamEntry {
  readonly #entry: QueueEntry;
  readonly #stop = new AbortController();
  #working: Promise<void> | undefined;

  constructor(stream: Stream, sql: unknown, work: (driver: Driver, stopped: AbortSignal) => Promise<void>) {
    if (typeof sql !== 'string') throw invalidOption('the statement must be a string');
    const fail = (error: unknown) => stream.destroy(streamError(error));
    const entry = new QueueEntry({
      begin: (driver, connection) => {
        const { transfers } = sharedBy(connection);
        transfers.add(this.#stop.signal);
        entry.over.then(() => transfers.delete(this.#stop.signal));
        this.#working = work(driver, this.#stop.signal).catch(fail);
      },
      onFailure: fail,
      anyEncoding: true,
    });
    this.#entry = entry;
    // To the client, the stream is the query.
    Object.defineProperties(stream, {
      submit: {
        value(connection: unknown) {
          if (!hasSocket(connection)) return refuseNative(stream);
          if (!isNeonSocket(connection.stream)) return entry.submit(connection);
          return invalidOption("from and to cannot use Neon's driver", 'Use copyIn and copyOut of wrap(client).');
        },
        writable: true,
      },
      handleError: { value: entry.handleError.bind(entry), writable: true },
      handleReadyForQuery: { value: ignore, writable: true },
      callback: { get: () => entry.callback, set: (callback) => Object.assign(entry, { callback }) },
    });
  }

  /** Lets the client go on to its next query. */
  end(): Promise<void> {
    return this.#entry.end();
  }

  /** Aborts `work`, waits for it to clean up, and then does as `end`. */
  async stop(): Promise<void> {
    this.#stop.abort();
    if (this.#working) await this.#working;
    await this.end();
  }
}
