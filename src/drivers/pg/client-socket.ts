import { type Deferred, deferred } from '../../base/async.js';
import { Inbox } from '../../base/inbox.js';
import { READ_AHEAD_BYTES, type Transport } from '../../transport/transport.js';
import type { PgConnection } from './internals.js';
import { MessageRouter } from './message-router.js';

type DataListener = (chunk: Buffer) => void;

/** A node-postgres client's socket as a `Transport`. The client's own parser is detached until `restore`. */
export class ClientSocket implements Transport {
  readonly #socket: PgConnection['stream'];
  readonly #theirListeners: DataListener[];
  readonly #router: MessageRouter;
  readonly #inbox = new Inbox(READ_AHEAD_BYTES);
  #drained: Deferred<void> | undefined;
  #held = true;

  constructor(connection: PgConnection) {
    const socket = connection.stream;
    this.#socket = socket;
    this.#theirListeners = socket.listeners('data') as DataListener[];
    this.#router = new MessageRouter(connection, this.#keep, (bytes) => {
      for (const listener of this.#theirListeners) listener.call(socket, bytes);
    });
    socket.on('data', this.#receive).on('drain', this.#wake);
    for (const listener of this.#theirListeners) socket.off('data', listener);
  }

  readonly #receive = (chunk: Buffer) => this.#router.route(chunk);

  readonly #keep = (bytes: Buffer) => {
    const room = this.#inbox.push(bytes);
    if (!room) return;
    this.#socket.pause();
    room.then(() => this.#socket.resume());
  };

  readonly #wake = () => {
    this.#drained?.resolve();
    this.#drained = undefined;
  };

  read(): Promise<Uint8Array | null> {
    return this.#inbox.read();
  }

  async write(bytes: Uint8Array, recycle?: () => void): Promise<void> {
    const socket = this.#socket;
    if (!this.#held || !socket.writable) return;
    // Statements sent in the same tick leave in one packet.
    socket.cork();
    process.nextTick(() => socket.uncork());
    if (socket.write(bytes, recycle)) return;
    this.#drained ??= deferred();
    await this.#drained.promise;
  }

  /** The reader gets what has arrived first, since a server that ends a session says why. */
  ended(error?: Error): void {
    this.#inbox.end(error);
    this.#wake();
  }

  destroy(): void {
    if (this.#held) this.#socket.destroy();
    this.#inbox.discard();
    this.#wake();
  }

  /**
   * False in the middle of a message. With no request open, that can only be the server's error before it disconnects.
   */
  get canRestore(): boolean {
    return this.#router.canRestore;
  }

  restore(): void {
    this.#held = false;
    for (const listener of this.#theirListeners) this.#socket.on('data', listener);
    this.#socket.off('data', this.#receive).off('drain', this.#wake).resume();
    this.destroy();
  }
}
