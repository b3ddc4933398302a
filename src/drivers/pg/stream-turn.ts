import { ignore } from '../../base/async.js';
import { invalidOption } from '../../base/error.js';
import { reportOf } from '../../wire/server-error.js';
import type { Driver } from '../driver.js';
import { hasSocket, isNeonSocket, needsSocket, sharedBy } from './internals.js';
import { Turn } from './turn.js';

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

/** pg-native goes on to its next query only when told in its own way. */
function refuseNative(stream: Stream): undefined {
  Object.assign(stream, { state: 'error' }).destroy(needsSocket());
  process.nextTick(() => stream.emit('_done'));
}

/** Code written for node-postgres expects the server's errors as it makes them. */
export function streamError(error: unknown): Error {
  const report = reportOf(error);
  return report instanceof Error ? report : (error as Error);
}

/** A stream's place in a client's queue. A failure of `work`, or of the client, destroys the stream. */
export class StreamTurn {
  readonly #turn: Turn;
  readonly #stop = new AbortController();
  #working: Promise<void> | undefined;

  constructor(stream: Stream, sql: unknown, work: (driver: Driver, stopped: AbortSignal) => Promise<void>) {
    if (typeof sql !== 'string') throw invalidOption('the statement must be a string');
    const fail = (error: unknown) => stream.destroy(streamError(error));
    const turn = new Turn({
      begin: (driver, connection) => {
        const { transfers } = sharedBy(connection);
        transfers.add(this.#stop.signal);
        turn.over.then(() => transfers.delete(this.#stop.signal));
        this.#working = work(driver, this.#stop.signal).catch(fail);
      },
      recall: fail,
      anyEncoding: true,
    });
    this.#turn = turn;
    // To the client, the stream is the query.
    Object.defineProperties(stream, {
      submit: {
        value(connection: unknown) {
          if (!hasSocket(connection)) return refuseNative(stream);
          if (!isNeonSocket(connection.stream)) return turn.submit(connection);
          return invalidOption("from and to cannot use Neon's driver", 'Use copyIn and copyOut of wrap(client).');
        },
        writable: true,
      },
      handleError: { value: turn.handleError.bind(turn), writable: true },
      handleReadyForQuery: { value: ignore, writable: true },
      callback: { get: () => turn.callback, set: (callback) => Object.assign(turn, { callback }) },
    });
  }

  /** Lets the client go on. */
  end(): Promise<void> {
    return this.#turn.end();
  }

  /** The same, once `work` has undone what it must. */
  async stop(): Promise<void> {
    this.#stop.abort();
    if (this.#working) await this.#working;
    await this.end();
  }
}
