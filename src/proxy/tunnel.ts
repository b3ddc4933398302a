import { createServer, type IncomingMessage, STATUS_CODES } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import { ignore, settlesWithin } from '../base/async.js';
import { CopyError, messageOf } from '../base/error.js';
import { openSocket } from '../transport/node-socket.js';
import { NodeWebSocket } from '../transport/node-websocket.js';
import type { Transport } from '../transport/transport.js';
import { type Origins, originChecker, type Refusal, targetChecker } from './policy.js';

export interface TunnelOptions {
  /** The `host:port` targets that clients may reach, matched exactly. */
  allow: readonly string[];
  /** The pages that may connect. By default, none. */
  origins?: Origins | undefined;
}

export interface Listening {
  url: string;
  /** Stops listening, and drops the open connections. */
  close(): Promise<void>;
}

/** Node's own types, spelled out so that a program without them still compiles. */
export interface UpgradeRequest {
  url?: string | undefined;
  headers: { origin?: string | undefined };
}

export interface UpgradeSocket {
  destroy(): unknown;
}

export interface Tunnel {
  /** Port 0 picks a free one. */
  listen(port: number, host?: string): Promise<Listening>;
  /** Mounts the tunnel on a server of your own: `server.on('upgrade', tunnel.handleUpgrade)`. */
  handleUpgrade(request: UpgradeRequest, socket: UpgradeSocket, head: Uint8Array): void;
}

const CONNECT_TIMEOUT_MS = 10_000;
const CLOSE_TIMEOUT_MS = 5000;
// Other drivers send a whole statement as one message, and each is held in memory.
const MAX_INCOMING_BYTES = 64 * 1024 * 1024;

function refuse(socket: Duplex, { status, reason }: Refusal): void {
  const head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\nContent-Type: text/plain`;
  socket.end(`${head}\r\nContent-Length: ${Buffer.byteLength(reason)}\r\n\r\n${reason}`, () => socket.destroy());
}

/** Each side is read only as fast as the other takes it. */
async function pour(from: Transport, to: Transport): Promise<void> {
  for (let chunk = await from.read(); chunk; chunk = await from.read()) await to.write(chunk);
}

async function relay(socket: WebSocket, database: Transport): Promise<void> {
  const client = new NodeWebSocket(socket);
  const closed = new Promise((resolve) => socket.once('close', resolve));
  const [inward, outward] = [pour(client, database).catch(ignore), pour(database, client).catch(ignore)];
  // What one side said last, a goodbye or a fatal error, gets a moment to reach the other.
  await Promise.race([outward, closed]);
  socket.close(1000);
  await settlesWithin(Promise.all([inward, closed]), CLOSE_TIMEOUT_MS);
  database.destroy();
  client.destroy();
}

/** Relays PostgreSQL's protocol between WebSockets and TCP, at the URLs of Neon's wsproxy. */
export function createTunnel(options: TunnelOptions): Tunnel {
  const findTarget = targetChecker(options?.allow);
  const isAllowedOrigin = originChecker(options.origins);
  const upgrader = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: MAX_INCOMING_BYTES });

  async function upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    socket.on('error', ignore);
    if (!isAllowedOrigin(request.headers.origin))
      return refuse(socket, { status: 403, reason: 'this origin is not allowed' });
    const target = findTarget(new URLSearchParams(request.url?.split('?')[1]).get('address'));
    if ('status' in target) return refuse(socket, target);

    let database: Transport;
    try {
      database = await openSocket(target, AbortSignal.timeout(CONNECT_TIMEOUT_MS));
    } catch (error) {
      const why = (error as NodeJS.ErrnoException).code;
      return refuse(socket, {
        status: 502,
        reason: `the tunnel could not reach the database (${typeof why === 'string' ? why : 'timeout'})`,
      });
    }
    let upgraded = false;
    upgrader.handleUpgrade(request, socket, head, (client) => {
      upgraded = true;
      relay(client, database);
    });
    if (!upgraded) database.destroy();
  }

  const handleUpgrade: Tunnel['handleUpgrade'] = (request, socket, head) => {
    upgrade(request as IncomingMessage, socket as Duplex, head as Buffer).catch(() => socket.destroy());
  };

  async function listen(port: number, host = '127.0.0.1'): Promise<Listening> {
    const sockets = new Set<Duplex>();
    const server = createServer((_, response) => response.writeHead(426, { upgrade: 'websocket' }).end());
    server.on('upgrade', handleUpgrade).on('connection', (socket) => {
      sockets.add(socket.once('close', () => sockets.delete(socket)));
    });
    await new Promise<void>((resolve, reject) => server.once('error', reject).listen(port, host, resolve)).catch(
      (cause) => {
        throw new CopyError(`could not listen on ${host}:${port}: ${messageOf(cause)}`, {
          code: 'LISTEN_FAILED',
          cause,
        });
      },
    );
    return {
      url: `ws://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}/v1`,
      close: () =>
        new Promise((resolve) => {
          server.close(() => resolve());
          for (const socket of sockets) socket.destroy();
        }),
    };
  }

  return { listen, handleUpgrade };
}
