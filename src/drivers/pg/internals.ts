// What we use of node-postgres beyond its documented interface. It is never imported, so the
// caller's copy is the only one.
import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { type CopyError, invalidOption } from '../../base/error.js';
import { sharedByCopies } from '../../base/shared.js';
import type { Transfers } from '../lease.js';

/** What a client gives to `submit`. It emits each of the server's messages under its name. */
export interface PgConnection extends EventEmitter {
  stream: Socket & { encrypted?: boolean };
  ssl: boolean | ConnectionOptions;
  sslNegotiation?: string;
  connect(...address: [port: number, host: string] | [path: string]): void;
  requestSsl(): void;
}

/** What Neon's driver, which has its own copy of node-postgres, puts in the socket's place. */
export interface NeonSocket {
  /** This client's own settings, such as its proxy. */
  opts: object;
  ws: { bufferedAmount?: number; pause?(): void; resume?(): void } | null;
}

export const isNeonSocket = <T extends object>(stream: T): stream is T & NeonSocket => 'wsProxyAddrForHost' in stream;

export interface PgClient extends EventEmitter {
  connection: PgConnection;
  host: string;
  port: number;
  processID: number | null;
  secretKey: number | null;
  pipeline?: boolean;
  _connecting?: boolean;
  _connected?: boolean;
  _connectionError?: boolean;
  _ending?: boolean;
  query(submittable: object): unknown;
  query(sql: string, callback: () => void): unknown;
  getTransactionStatus?(): string | null;
}

/** pg-native has neither a connection nor a socket. */
export const hasSocket = (connection: unknown): connection is PgConnection => {
  const stream = (connection as Partial<PgConnection> | undefined)?.stream;
  return !!stream && (typeof stream.pause === 'function' || isNeonSocket(stream));
};

export const needsSocket = (): CopyError =>
  invalidOption("COPY needs node-postgres's JavaScript client", 'Use pg.Client, and not pg.native.');

interface Shared {
  client?: PgClient | undefined;
  readonly transfers: Transfers;
}

const shared = sharedByCopies('pg', new WeakMap<PgConnection, Shared>());

/** What every wrap and stream on one client has in common. */
export function sharedBy(connection: PgConnection): Shared {
  const found = shared.get(connection) ?? { transfers: new Set() };
  shared.set(connection, found);
  return found;
}

/** Runs the synchronous `action` while `target.emit` is replaced. */
export function withEmit(target: EventEmitter, emit: (name: string, value: unknown) => void, action: () => void): void {
  const own = Object.getOwnPropertyDescriptor(target, 'emit');
  if (!Reflect.set(target, 'emit', emit)) return;
  try {
    action();
  } finally {
    if (own) Object.defineProperty(target, 'emit', own);
    else Reflect.deleteProperty(target, 'emit');
  }
}

/**
 * Finds the client that owns a connection. A stream is given only the connection, but the key that cancels a statement
 * is on the client, and the connection has no reference to it. The client re-emits notices, so we give it a made-up
 * notice and see who calls `emit`. No listener hears that notice.
 *
 * This replaces `EventEmitter.prototype.emit` for that one synchronous call. Only `from` and `to` need it, once for
 * each client, when they must cancel or the connection is lost. `wrap` records its client in advance.
 */
export function clientOf(connection: PgConnection): PgClient | undefined {
  const known = sharedBy(connection);
  if (known.client) return known.client;
  const notice = { name: 'notice', severity: 'DEBUG', code: '00000', message: 'pg-copy-wasm is stopping a COPY' };
  let emitters: EventEmitter = Object.getPrototypeOf(connection);
  while (!Object.hasOwn(emitters, 'emit')) emitters = Object.getPrototypeOf(emitters);
  withEmit(
    emitters,
    function (this: PgClient) {
      if (this.connection === connection) known.client = this;
    },
    () => connection.listeners('notice')[0]?.(notice),
  );
  return known.client;
}
