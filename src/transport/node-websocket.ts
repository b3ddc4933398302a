import { WebSocket } from 'ws';
import { type Deferred, deferred, untilAborted } from '../base/async.js';
import { Inbox } from '../base/inbox.js';
import { secureContextOptions } from './node-socket.js';
import { isLoopback, messagesOf, READ_AHEAD_BYTES, type TlsOptions, type Transport } from './transport.js';

const MAX_UNSENT_BYTES = 512 * 1024;
const MAX_REASON_CHARACTERS = 300;

/** Either end of a `ws` socket, which unlike the standard one can pause. */
export class NodeWebSocket implements Transport {
  readonly #socket: WebSocket;
  readonly #inbox = new Inbox(READ_AHEAD_BYTES);
  #drained: Deferred<void> | undefined;

  constructor(socket: WebSocket) {
    this.#socket = socket;
    socket.on('message', (data, isBinary) => {
      const room = isBinary ? this.#inbox.push(data as Buffer) : undefined;
      if (!room) return;
      socket.pause();
      room.then(() => socket.resume());
    });
    socket.on('error', (error) => this.#inbox.end(error));
    socket.on('close', (code, reason) => {
      this.#inbox.end(reason.length && code !== 1000 ? new Error(`the proxy said: ${reason}`) : undefined);
      this.#release();
    });
  }

  #release(): void {
    this.#drained?.resolve();
    this.#drained = undefined;
  }

  readonly #sent = () => {
    if (this.#socket.bufferedAmount < MAX_UNSENT_BYTES) this.#release();
  };

  read(): Promise<Uint8Array | null> {
    return this.#inbox.read();
  }

  async write(bytes: Uint8Array): Promise<void> {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    for (const message of messagesOf(bytes)) this.#socket.send(message, this.#sent);
    if (this.#socket.bufferedAmount < MAX_UNSENT_BYTES) return;
    this.#drained ??= deferred();
    await this.#drained.promise;
  }

  destroy(): void {
    this.#socket.terminate();
    this.#inbox.discard();
    this.#release();
  }
}

function opened(socket: WebSocket): Promise<void> {
  return new Promise((resolve, reject) => {
    socket.once('open', resolve).once('error', reject);
    socket.once('unexpected-response', (_, response) => {
      let body = '';
      const refuse = () => {
        const reason = response.headers['content-type']?.startsWith('text/plain') ? body.trim() : '';
        const said = reason ? `: ${reason.slice(0, MAX_REASON_CHARACTERS)}` : '';
        reject(new Error(`the proxy refused with HTTP status ${response.statusCode}${said}`));
      };
      response.on('data', (chunk) => {
        body += chunk;
        if (body.length > MAX_REASON_CHARACTERS) refuse();
      });
      response.on('end', refuse).on('error', refuse);
    });
  });
}

export async function openWebSocket(url: URL, tls: TlsOptions | undefined, signal: AbortSignal): Promise<Transport> {
  // A mask keeps chosen bytes from fooling a cache on the way. Where none can read them, a mask
  // of zeros spares both ends a pass over every byte.
  const unseen = url.protocol === 'wss:' || isLoopback(url.hostname);
  const socket = new WebSocket(url, {
    ...secureContextOptions(tls ?? {}),
    ...(tls?.servername && { servername: tls.servername }),
    ...(unseen && { generateMask: (mask: Buffer) => void mask.fill(0) }),
    perMessageDeflate: false,
  });
  const transport = new NodeWebSocket(socket);
  try {
    await untilAborted(opened(socket), signal);
    return transport;
  } catch (error) {
    transport.destroy();
    throw error;
  }
}
