// Between Node's HTTP server and a service.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { WebSocketServer } from 'ws';
import { ignore, onAbort } from '../../base/async.js';
import { CopyError, messageOf } from '../../base/error.js';
import { NodeChannel } from '../../transport/node-websocket.js';
import { isAcceptance, type Listening, type Service } from './host.js';

// Closed with unread data, a socket is reset, and the answer may be lost with it.
const LINGER_MS = 5000;

/** Unlike Readable.toWeb, it reads only when asked, and cancelling it leaves the socket to carry an answer. */
function bodyOf(message: IncomingMessage): ReadableStream<Uint8Array> {
  const chunks = message.iterator({ destroyOnReturn: false });
  const source: UnderlyingDefaultSource<Uint8Array> = {
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => void chunks.return?.().catch(ignore),
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}

/** `undefined` if the message has no form as a Request. */
function toRequest(message: IncomingMessage & { originalUrl?: string }, signal?: AbortSignal): Request | undefined {
  // Express strips the path that a handler is mounted at, and keeps the whole here.
  const {
    method = 'GET',
    originalUrl: path = message.url ?? '',
    headers: { host = 'localhost' },
    rawHeaders,
  } = message;
  try {
    const { origin } = new URL(`${'encrypted' in message.socket ? 'https' : 'http'}://${host}`);
    const headers = new Headers();
    for (let i = 0; i < rawHeaders.length; i += 2) headers.append(rawHeaders[i] as string, rawHeaders[i + 1] as string);
    const body = method === 'POST' ? bodyOf(message) : null;
    const init = { method, headers, body, duplex: 'half' };
    const request = new Request(origin + (path.startsWith('/') ? path : `/${path}`), init);
    // A Request follows a signal only for as long as the garbage collector lets it.
    return signal ? Object.defineProperty(request, 'signal', { value: signal }) : request;
  } catch {
    return undefined;
  }
}

const malformed = () => new Response('the request is malformed', { status: 400 });

async function sendBody(body: ReadableStream<Uint8Array>, response: ServerResponse, gone: AbortSignal): Promise<void> {
  const reader = body.getReader();
  // Without its last chunk, the client knows that the body is not whole.
  reader.closed.catch(() => response.destroy());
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
  if (response.destroyed) return;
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
    response.destroy();
  }
}

export async function answerUpgrade(
  service: Service,
  message: IncomingMessage,
  socket: Duplex,
  head: Uint8Array,
): Promise<void> {
  const request = toRequest(message);
  const answer = request ? await service.answer(request, true) : malformed();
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
