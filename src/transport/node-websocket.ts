import { WebSocket } from 'ws';
import { type Deferred, deferred, untilAborted } from '../base/async.js';
import { Channel } from './channel.js';
import { secureContextOptions } from './node-socket.js';
import { type DialOptions, isLoopback, KEEP_ALIVE_MS, type TlsOptions } from './transport.js';

const MAX_UNSENT_BYTES = 512 * 1024;
const MAX_REASON_CHARACTERS = 300;

/** A `ws` socket, which unlike the standard one can pause. */
export class NodeChannel extends Channel {
  readonly #socket: WebSocket;
  #drained: Deferred<void> | undefined;

  constructor(socket: WebSocket) {
    super();
    this.#socket = socket;
    socket.on('message', (data, isBinary) => this.received(isBinary ? (data as Buffer) : String(data)));
    socket.on('error', (error) => this.ended(error));
    socket.on('close', (code, reason) => this.endedWith(code, String(reason)));
    this.closed.then(() => this.#release());
  }

  #release(): void {
    this.#drained?.resolve();
    this.#drained = undefined;
  }

  readonly #sent = () => {
    if (this.#socket.bufferedAmount < MAX_UNSENT_BYTES) this.#release();
  };

  send(data: string | Uint8Array): void {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(data, this.#sent);
  }

  room(): Promise<void> | undefined {
    if (this.#socket.readyState !== WebSocket.OPEN || this.#socket.bufferedAmount < MAX_UNSENT_BYTES) return undefined;
    this.#drained ??= deferred();
    return this.#drained.promise;
  }

  override pauseUntil(resume: Promise<void>): void {
    this.#socket.pause();
    resume.then(() => this.#socket.resume());
  }

  keepAlive(): void {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.ping();
  }

  close(code = 1000, reason = ''): void {
    this.#socket.close(code, reason);
  }

  destroy(): void {
    this.#socket.terminate();
    this.ended();
  }
}

function opened(socket: WebSocket): Promise<void> {
  return new Promise((resolve, reject) => {
    socket.once('open', resolve).once('error', reject);
    socket.once('unexpected-response', (_, response) => {
      let body = '';
      const refuse = () => {
        const reason = /^(text\/plain|application\/json)/.test(response.headers['content-type'] ?? '')
          ? body.trim()
          : '';
        const said = reason ? `: ${reason.slice(0, MAX_REASON_CHARACTERS)}` : '';
        reject(new Error(`it refused with HTTP status ${response.statusCode}${said}`));
      };
      response.on('data', (chunk) => {
        body += chunk;
        if (body.length > MAX_REASON_CHARACTERS) refuse();
      });
      response.on('end', refuse).on('error', refuse);
    });
  });
}

export async function openWebSocket(
  url: URL,
  tls: TlsOptions | undefined,
  signal: AbortSignal,
  { keepAliveMs = KEEP_ALIVE_MS }: DialOptions = {},
): Promise<Channel> {
  // WebSocket masking stops chosen bytes from poisoning an intermediate cache. Over TLS or loopback no cache can read
  // them, and a mask of zeros spares both ends a pass over every byte.
  const unseen = url.protocol === 'wss:' || isLoopback(url.hostname);
  const socket = new WebSocket(url, {
    ...secureContextOptions(tls ?? {}),
    ...(tls?.servername && { servername: tls.servername }),
    ...(unseen && { generateMask: (mask: Buffer) => void mask.fill(0) }),
    perMessageDeflate: false,
  });
  socket.once('upgrade', (response) => response.socket.setKeepAlive(keepAliveMs > 0, keepAliveMs));
  const channel = new NodeChannel(socket);
  try {
    await untilAborted(opened(socket), signal);
    return channel;
  } catch (error) {
    channel.destroy();
    throw error;
  }
}
