// Sends requests on one connection, and routes the server's answers. Requests may be pipelined: each is an `Exchange`,
// and the oldest open one gets the server's messages up to its ReadyForQuery. The session reads all the time, even
// while it writes or is idle, so it cannot deadlock and notices a lost connection at once.
import { serialize } from 'pg-protocol/dist/serializer.js';
import { type Deferred, deferred, ignore, settlesWithin } from '../base/async.js';
import { CopyError, messageOf } from '../base/error.js';
import type { Transport } from '../transport/transport.js';
import { INTERRUPT_DEADLINE_MS, interrupt, isCancelHit } from './interrupt.js';
import { type Message, type MessageReader, protocolViolation } from './messages.js';
import { type ServerReport, serverError } from './server-error.js';

export interface SessionSetup {
  transport: Transport;
  reader: MessageReader;
  parameters: Map<string, string>;
  /** No text is read from this session, so `client_encoding` may change. */
  anyEncoding?: boolean;
  /** For an error's message: the proxy that the connection went through, and how that ended it. */
  describeProxy?: (() => string) | undefined;
  /**
   * Resolves once the server has received the cancel. `deadline` stops it at any point. `needless` fires no later than
   * that, and stops only a cancel that is not yet sent.
   */
  cancel(deadline: AbortSignal, needless?: AbortSignal): Promise<void>;
  onNotice(report: ServerReport): void;
}

export interface Exchange {
  /** It must not be cancelled, since it begins or ends a transaction. */
  readonly uncancellable: boolean;
  /** Reading pauses until a returned promise resolves. */
  receive(message: Message): Promise<void> | undefined | void;
  /** The result is no longer wanted: do what lets the server finish soonest. */
  abandon?(): void;
  /** The server is ready again, or with `lost`, never will be. */
  finish(lost?: CopyError): void;
}

const TERMINATE_MS = 1000;

export class Session {
  readonly parameters: Map<string, string>;
  readonly reader: MessageReader;
  /** I, T or E: idle, in a transaction, or in a failed one. */
  status = 'I';
  readonly #setup: SessionSetup;
  readonly #open: Exchange[] = [];
  readonly #lost = new AbortController();
  readonly #reading: Promise<void>;
  #idle: Deferred<void> | undefined;
  #interrupting: Promise<void> | undefined;
  #orphanCancel: Promise<void> | undefined;
  #lastError: ServerReport | undefined;
  #cancelHits = 0;

  constructor(setup: SessionSetup) {
    this.#setup = setup;
    this.parameters = setup.parameters;
    this.reader = setup.reader;
    this.#reading = this.#read();
  }

  /** Fires, with a CopyError, when the connection ends for any reason. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  start(exchange: Exchange, request: Uint8Array): void {
    if (this.lost.aborted) {
      exchange.finish(this.lost.reason);
      return;
    }
    this.#open.push(exchange);
    this.write(request);
  }

  write(bytes: Uint8Array, recycle?: () => void): Promise<void> {
    return this.#setup.transport.write(bytes, recycle).catch(ignore);
  }

  async #read(): Promise<void> {
    const { transport, reader } = this.#setup;
    const read = () => transport.readView?.() ?? transport.read();
    let cause: unknown;
    try {
      for (let chunk = await read(); chunk; chunk = await read()) {
        for (const message of reader.read(chunk)) {
          const room = this.#dispatch(message);
          if (room) await room;
        }
      }
    } catch (error) {
      cause = error;
    }
    // A server that ends a session says why first.
    if (this.#lastError && /^(57P|25P0[34]|08|XX|40001)/.test(this.#lastError.code ?? ''))
      return this.destroy(serverError(this.#lastError));
    if (this.#open.some(({ uncancellable }) => !uncancellable)) this.#orphanCancel = this.#cancelOrphan();
    if (cause instanceof CopyError) return this.destroy(cause);
    const proxy = this.#setup.describeProxy?.();
    const why = cause ? `: ${messageOf(cause)}` : '';
    const message = `the connection to the server was lost${proxy ? ` at ${proxy}` : ''}${why}`;
    this.destroy(new CopyError(message, { code: '08006', cause }));
  }

  /** A backend that waits for a lock does not notice that its connection is gone, and keeps the locks it has. */
  async #cancelOrphan(): Promise<void> {
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), INTERRUPT_DEADLINE_MS);
    await this.#setup.cancel(deadline.signal).catch(ignore);
    clearTimeout(timer);
  }

  #dispatch(message: Message): Promise<void> | undefined | void {
    switch (message.name) {
      case 'notice':
        return this.#setup.onNotice(message);
      case 'parameterStatus':
        this.parameters.set(message.parameterName, message.parameterValue);
        if (this.#setup.anyEncoding) return undefined;
        if (message.parameterName !== 'client_encoding' || message.parameterValue === 'UTF8') return undefined;
        throw new CopyError('client_encoding must stay UTF8, so the connection was closed', {
          code: 'UNSUPPORTED_SETTING',
          hint: "For data in another encoding, use a dialect's encoding, or COPY's ENCODING option.",
        });
      case 'readyForQuery':
        if (this.#open.length === 0) throw protocolViolation('it answered a request that was never made');
        this.status = message.status;
        this.#lastError = undefined;
        this.#open.shift()?.finish();
        if (this.#open.length === 0) this.#idle?.resolve();
        return undefined;
      case 'error':
        this.#lastError = message;
        if (isCancelHit(message)) this.#cancelHits++;
        break;
    }
    return this.#open[0]?.receive(message);
  }

  /**
   * Ends whatever is running. Afterwards the session is idle, with no cancel still on its way to
   * hit a later statement, or else it is closed.
   */
  interrupt(): Promise<void> {
    if (this.#open.length > 0) this.#interrupting ??= this.#interrupt();
    return this.#interrupting ?? this.#orphanCancel ?? Promise.resolve();
  }

  async #interrupt(): Promise<void> {
    this.#idle = deferred();
    const idle = this.#idle.promise;
    for (const exchange of this.#open) exchange.abandon?.();
    await interrupt({
      idle,
      lost: this.lost,
      isUncancellable: () => !!this.#open[0]?.uncancellable,
      cancel: (deadline, needless) => this.#setup.cancel(deadline, needless),
      hits: () => this.#cancelHits,
      destroy: (reason) => this.destroy(reason),
    });
    await this.#orphanCancel;
    this.#interrupting = undefined;
  }

  destroy(reason: CopyError): void {
    if (this.lost.aborted) return;
    this.#lost.abort(reason);
    this.#setup.transport.destroy();
    for (const exchange of this.#open.splice(0)) exchange.finish(reason);
    this.#idle?.resolve();
  }

  /** Sends Terminate, and waits briefly for the server to close the connection. */
  async close(reason: CopyError): Promise<void> {
    if (this.lost.aborted) return;
    this.#lost.abort(reason);
    for (const exchange of this.#open.splice(0)) exchange.finish(reason);
    this.write(serialize.end());
    await settlesWithin(this.#reading, TERMINATE_MS);
    this.#setup.transport.destroy();
  }
}
