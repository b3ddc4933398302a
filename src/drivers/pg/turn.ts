// One place in a client's queue. To the client it is a single query, so nothing of the caller's can
// come between our statements. While it lasts, a session of our own runs on the client's socket.
import { serialize } from 'pg-protocol/dist/serializer.js';
import { deferred, ignore, onAbort } from '../../base/async.js';
import { CopyError, messageOf } from '../../base/error.js';
import { MessageReader } from '../../wire/messages.js';
import { Session } from '../../wire/session.js';
import type { Driver } from '../driver.js';
import { connectionClosed, SessionDriver } from '../own/session-driver.js';
import { BorrowedSocket } from './borrowed-socket.js';
import { cancellerFor } from './cancel.js';
import { clientOf, isNeonSocket, type PgConnection } from './internals.js';
import { BorrowedNeonSocket } from './neon-socket.js';

const UNKNOWN = '';

/** The call that was open reports a loss. The client emits it too, which would end a process that is not listening. */
function hushErrors(connection: PgConnection): void {
  const client = clientOf(connection);
  if (!client || client.listeners('error').includes(ignore)) return;
  client.on('error', ignore).once('end', () => client.off('error', ignore));
}

/** The client's socket, and our session on it. */
class Tenancy {
  readonly session: Session;
  readonly #connection: PgConnection;
  readonly #socket: BorrowedSocket;
  readonly #stopListening: () => void;
  #clientKnows = false;

  constructor(connection: PgConnection, holder: TurnHolder) {
    this.#connection = connection;
    this.#socket = new (isNeonSocket(connection.stream) ? BorrowedNeonSocket : BorrowedSocket)(connection);
    const reader = new MessageReader();
    reader.authenticated = true;
    this.session = new Session({
      transport: this.#socket,
      reader,
      parameters: new Map(holder.parameters),
      anyEncoding: holder.anyEncoding ?? false,
      cancel: cancellerFor(connection),
      onNotice: ignore,
    });
    this.session.status = holder.status ?? UNKNOWN;
    connection.prependListener('error', this.#onEnd).prependListener('end', this.#onEnd);
    this.#stopListening = onAbort(this.session.lost, this.#onLoss);
  }

  get isLost(): boolean {
    return this.#clientKnows || this.#connection.stream.destroyed;
  }

  readonly #onEnd = (error?: Error) => {
    this.#clientKnows = true;
    hushErrors(this.#connection);
    this.#socket.ended(error);
  };

  /** The client learns of it before our caller does, or a pool would take it back as sound. */
  readonly #onLoss = (reason: unknown) => {
    if (this.isLost) return;
    hushErrors(this.#connection);
    queueMicrotask(() => this.#connection.emit('error', reason));
  };

  /** Returns whether the client can go on. */
  leave(): boolean {
    if (!this.#socket.canGiveBack) this.session.destroy(connectionClosed());
    this.#stopListening();
    this.#connection.off('error', this.#onEnd).off('end', this.#onEnd);
    // The client may not have heard yet.
    if (this.isLost && !this.#clientKnows) hushErrors(this.#connection);
    this.#socket.giveBack();
    return !this.isLost;
  }
}

export interface TurnHolder {
  /** Called inside the client's own code, so it must not throw. */
  begin(driver: Driver, connection: PgConnection): void;
  /** The client has given up on the turn, before or after it began. */
  recall(reason: Error): void;
  /** What is known of the session. */
  status?: string | undefined;
  parameters?: Map<string, string>;
  /** A stream's bytes pass as they are, so its statement may set `client_encoding`. */
  anyEncoding?: boolean;
}

export class Turn {
  /** The client replaces this, and keeps its `query_timeout` running until it is called. */
  callback: (error?: Error | null) => void = ignore;
  readonly #holder: TurnHolder;
  readonly #over = deferred();
  #connection: PgConnection | undefined;
  #tenancy: Tenancy | undefined;
  #ending = false;

  constructor(holder: TurnHolder) {
    this.#holder = holder;
  }

  get over(): Promise<void> {
    return this.#over.promise;
  }

  /** An error makes the client go on to its next query. */
  submit(connection: PgConnection): Error | undefined {
    if (this.#ending) {
      // It may have ended before the client started its timer.
      this.callback();
      return new Error('the call was withdrawn');
    }
    this.#connection = connection;
    this.#tenancy = new Tenancy(connection, this.#holder);
    this.#holder.begin(new SessionDriver(this.#tenancy.session), connection);
    return undefined;
  }

  handleError(error: Error): void {
    // The session reports a loss itself, with the server's last words.
    if (!this.#ending && !this.#tenancy?.isLost) this.#holder.recall(error);
  }

  /** The client calls this as we hand back. */
  handleReadyForQuery(): void {}

  /** Stops what is running, and lets the client go on once no cancel can hit its next statement. */
  end(): Promise<void> {
    if (this.#ending) return this.over;
    this.#ending = true;
    this.callback();
    const tenancy = this.#tenancy;
    if (!tenancy) this.#over.resolve();
    else tenancy.session.interrupt().then(() => this.#handBack(tenancy));
    return this.over;
  }

  #handBack(tenancy: Tenancy): void {
    const alive = tenancy.leave();
    this.#over.resolve();
    if (!alive) return;
    const { status } = tenancy.session;
    // The client waits for a ReadyForQuery. If we have seen none to repeat, the server must send one.
    if (status === UNKNOWN) this.#connection?.stream.write(serialize.sync());
    else this.#connection?.emit('readyForQuery', { name: 'readyForQuery', length: 5, status });
  }
}

/** What the client's own refusals mean here. It gives them no code. */
export function clientFailure(cause: Error): CopyError {
  if (cause instanceof CopyError) return cause;
  if (cause.message === 'Query read timeout')
    return new CopyError("the call took longer than the client's query_timeout", { code: '57014', cause });
  return new CopyError(`the connection is closed: ${messageOf(cause)}`, { code: '08003', cause });
}
