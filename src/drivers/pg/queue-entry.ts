// An entry in the query queue of a node-postgres client. The client sees a single query, so none of the caller's
// statements can come between ours. While the entry runs, our own `Session` has the client's socket.
import { serialize } from 'pg-protocol/dist/serializer.js';
import { deferred, ignore, onAbort } from '../../base/async.js';
import { CopyError, messageOf } from '../../base/error.js';
import { MessageReader } from '../../wire/messages.js';
import { Session } from '../../wire/session.js';
import type { Driver } from '../driver.js';
import { connectionClosed, SessionDriver } from '../own/session-driver.js';
import { cancellerFor } from './cancel.js';
import { ClientSocket } from './client-socket.js';
import { clientOf, isNeonSocket, type PgConnection } from './internals.js';
import { NeonClientSocket } from './neon-socket.js';

const UNKNOWN = '';

/**
 * Our running call reports a lost connection. The client also emits it as an `error` event, which would crash a process
 * that has no listener.
 */
function suppressErrors(connection: PgConnection): void {
  const client = clientOf(connection);
  if (!client || client.listeners('error').includes(ignore)) return;
  client.on('error', ignore).once('end', () => client.off('error', ignore));
}

/** Our session on the client's socket, from taking the socket over until restoring it. */
class SocketSession {
  readonly session: Session;
  readonly #connection: PgConnection;
  readonly #socket: ClientSocket;
  readonly #stopListening: () => void;
  #clientKnows = false;

  constructor(connection: PgConnection, handler: QueueEntryHandler) {
    this.#connection = connection;
    this.#socket = new (isNeonSocket(connection.stream) ? NeonClientSocket : ClientSocket)(connection);
    const reader = new MessageReader();
    reader.authenticated = true;
    this.session = new Session({
      transport: this.#socket,
      reader,
      parameters: new Map(handler.parameters),
      anyEncoding: handler.anyEncoding ?? false,
      cancel: cancellerFor(connection),
      onNotice: ignore,
    });
    this.session.status = handler.status ?? UNKNOWN;
    connection.prependListener('error', this.#onEnd).prependListener('end', this.#onEnd);
    this.#stopListening = onAbort(this.session.lost, this.#onLoss);
  }

  get isLost(): boolean {
    return this.#clientKnows || this.#connection.stream.destroyed;
  }

  readonly #onEnd = (error?: Error) => {
    this.#clientKnows = true;
    suppressErrors(this.#connection);
    this.#socket.ended(error);
  };

  /**
   * Tells the client of the loss before our caller hears of it. Otherwise a pool would take the client back as healthy.
   */
  readonly #onLoss = (reason: unknown) => {
    if (this.isLost) return;
    suppressErrors(this.#connection);
    queueMicrotask(() => this.#connection.emit('error', reason));
  };

  /** Returns whether the client can go on. */
  end(): boolean {
    if (!this.#socket.canRestore) this.session.destroy(connectionClosed());
    this.#stopListening();
    this.#connection.off('error', this.#onEnd).off('end', this.#onEnd);
    // The client may not have heard yet.
    if (this.isLost && !this.#clientKnows) suppressErrors(this.#connection);
    this.#socket.restore();
    return !this.isLost;
  }
}

export interface QueueEntryHandler {
  /** Called inside the client's own code, so it must not throw. */
  begin(driver: Driver, connection: PgConnection): void;
  /** The client has failed the entry, before or after it began: by a timeout, for example. */
  onFailure(reason: Error): void;
  /** What is known of the session. */
  status?: string | undefined;
  parameters?: Map<string, string>;
  /** A stream's bytes pass as they are, so its statement may set `client_encoding`. */
  anyEncoding?: boolean;
}

export class QueueEntry {
  /** The client replaces this, and keeps its `query_timeout` running until it is called. */
  callback: (error?: Error | null) => void = ignore;
  readonly #handler: QueueEntryHandler;
  readonly #over = deferred();
  #connection: PgConnection | undefined;
  #socketSession: SocketSession | undefined;
  #ending = false;

  constructor(handler: QueueEntryHandler) {
    this.#handler = handler;
  }

  get over(): Promise<void> {
    return this.#over.promise;
  }

  /** Called by the client when the entry is first in its queue. Returning an error makes it go on to its next query. */
  submit(connection: PgConnection): Error | undefined {
    if (this.#ending) {
      // The entry may have ended before the client started its `query_timeout`, so stop that timer again.
      this.callback();
      return new Error('the call was withdrawn');
    }
    this.#connection = connection;
    this.#socketSession = new SocketSession(connection, this.#handler);
    this.#handler.begin(new SessionDriver(this.#socketSession.session), connection);
    return undefined;
  }

  handleError(error: Error): void {
    // The session reports a lost connection itself, with the server's final error.
    if (!this.#ending && !this.#socketSession?.isLost) this.#handler.onFailure(error);
  }

  /** The client calls this when we restore its socket. */
  handleReadyForQuery(): void {}

  /** Stops what is running, and lets the client go on once no cancel can hit its next statement. */
  end(): Promise<void> {
    if (this.#ending) return this.over;
    this.#ending = true;
    this.callback();
    const socketSession = this.#socketSession;
    if (!socketSession) this.#over.resolve();
    else socketSession.session.interrupt().then(() => this.#restoreClient(socketSession));
    return this.over;
  }

  #restoreClient(socketSession: SocketSession): void {
    const alive = socketSession.end();
    this.#over.resolve();
    if (!alive) return;
    const { status } = socketSession.session;
    // The client waits for a ReadyForQuery. If we have seen none to repeat, the server must send one.
    if (status === UNKNOWN) this.#connection?.stream.write(serialize.sync());
    else this.#connection?.emit('readyForQuery', { name: 'readyForQuery', length: 5, status });
  }
}

/** Gives a SQLSTATE to an error of the client's own, which has none. */
export function clientFailure(cause: Error): CopyError {
  if (cause instanceof CopyError) return cause;
  if (cause.message === 'Query read timeout')
    return new CopyError("the call took longer than the client's query_timeout", { code: '57014', cause });
  return new CopyError(`the connection is closed: ${messageOf(cause)}`, { code: '08003', cause });
}
