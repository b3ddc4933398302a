// Serves the tunnel or the gateway on Node's HTTP server: requests, WebSocket upgrades and `listen`.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { WebSocketServer } from 'ws';
import { ignore, onAbort } from '../../base/async.js';
import { CopyError, messageOf } from '../../base/error.js';
import { NodeChannel } from '../../transport/node-websocket.js';
import { KEEP_ALIVE_MS } from '../../transport/transport.js';
import { asksForWebSocket, isAcceptance, type Listening, type Service } from './host.js';
import { headerPairs, serverOf, toRequest } from './node-request.js';

// Closed with unread data, a socket is reset, and the answer may be lost with it.
const LINGER_MS = 5000;

const malformed = () => new Response('the request is malformed', { status: 400 });

/** Sends what was written, but no last chunk, so the client knows that the body is not whole. */
function breakOff(response: ServerResponse): void {
  setTimeout(() => response.destroy(), LINGER_MS).unref();
  if (response.req.httpVersionMajor === 1) response.socket?.end();
  else response.destroy(new Error('the body failed'));
}

async function sendBody(body: ReadableStream<Uint8Array>, response: ServerResponse, gone: AbortSignal): Promise<void> {
  const reader = body.getReader();
  reader.closed.catch(() => breakOff(response));
  onAbort(gone, () => void reader.cancel().catch(ignore));
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    if (!response.write(next.value)) await once(response, 'drain', { signal: gone });
  }
}

export async function answerRequest(
  service: Service,
  message: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const gone = new AbortController();
  response.once('close', () => response.writableFinished || gone.abort());
  if (response.destroyed || response.headersSent) return;
  try {
    const request = toRequest(message, gone.signal);
    const answer = request ? ((await service.answer(request, false)) as Response) : malformed();
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    if (answer.body) await sendBody(answer.body, response, gone.signal);
    response.end();
    if (message.complete) return;
    const timer = setTimeout(() => message.destroy(), LINGER_MS).unref();
    message
      .on('error', ignore)
      .on('data', ignore)
      .once('end', () => clearTimeout(timer))
      .resume();
  } catch {
    breakOff(response);
  }
}

/**
 * curl and Java offer HTTP/2 in an Upgrade header. Node has already detached the socket from its parser, so the socket
 * is handed back to the server with the same request, less that header.
 */
function declineUpgrade(message: IncomingMessage, socket: Duplex, head: Uint8Array): void {
  const headers = headerPairs(message).filter(([name]) => !/^upgrade$/i.test(name));
  const lines = [
    `${message.method} ${message.url} HTTP/${message.httpVersion}`,
    ...headers.map((pair) => pair.join(': ')),
  ];
  socket.unshift(Buffer.concat([Buffer.from(`${lines.join('\r\n')}\r\n\r\n`, 'latin1'), head]));
  serverOf(message)?.emit('encrypted' in socket ? 'secureConnection' : 'connection', socket);
}

export async function answerUpgrade(
  service: Service,
  message: IncomingMessage,
  socket: Duplex,
  head: Uint8Array,
): Promise<void> {
  if (message.headers.upgrade?.toLowerCase() !== 'websocket' && serverOf(message))
    return declineUpgrade(message, socket, head);
  const request = toRequest(message);
  const answer = request ? await service.answer(request, asksForWebSocket(request)) : malformed();
  if (!isAcceptance(answer)) {
    const body = await answer.text();
    const headers = [...answer.headers, ['connection', 'close'], ['content-length', Buffer.byteLength(body)]];
    const lines = [
      `HTTP/1.1 ${answer.status} ${STATUS_CODES[answer.status]}`,
      ...headers.map((pair) => pair.join(': ')),
    ];
    socket.end(`${lines.join('\r\n')}\r\n\r\n${body}`, () => socket.destroy());
    return;
  }
  const abandon = () => answer.abandon?.();
  if (socket.destroyed) return abandon();
  socket.once('close', abandon);
  const upgrader = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: service.maxMessageBytes });
  upgrader.handleUpgrade(message, socket, Buffer.from(head), (client) => {
    socket.off('close', abandon);
    (socket as Partial<Socket>).setKeepAlive?.(true, KEEP_ALIVE_MS);
    answer.serve(new NodeChannel(client));
  });
}

export async function listen(service: Service, port: number, host: string): Promise<Listening> {
  const sockets = new Set<Duplex>();
  // Node would end an upload after five minutes. The service has its own deadlines.
  const server = createServer({ requestTimeout: 0, headersTimeout: 60_000 })
    .on('request', (message, response) => answerRequest(service, message, response))
    .on('upgrade', (message, socket, head) => answerUpgrade(service, message, socket.on('error', ignore), head))
    .on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    throw new CopyError(`could not listen on ${host}:${port}: ${messageOf(cause)}`, { code: 'LISTEN_FAILED', cause });
  }
  const place = `${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
  return {
    url: service.url.scheme + place + service.url.path,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        for (const socket of sockets) socket.destroy();
      }),
  };
}
