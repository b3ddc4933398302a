import { untilAborted } from '../base/async.js';
import { NO_BYTES } from '../base/bytes.js';
import { CopyError } from '../base/error.js';
import { Channel } from './channel.js';
import type { TlsOptions } from './transport.js';

const MAX_UNSENT_BYTES = 4 * 1024 * 1024;
const POLL_MS = 4;
const OPEN = 1;
const ABNORMAL_CLOSURE = 1006;

/** The standard WebSocket. It cannot pause and has no drain event, and a Worker's has no `bufferedAmount`. */
export class StandardChannel extends Channel {
  readonly #socket: WebSocket;

  constructor(socket: WebSocket) {
    super();
    this.#socket = socket;
    socket.binaryType = 'arraybuffer';
    socket.addEventListener('message', ({ data }) =>
      this.received(typeof data === 'string' ? data : new Uint8Array(data)),
    );
    socket.addEventListener('close', ({ code, reason }) => {
      this.endedWith(code, reason);
      // A Worker must answer the close frame itself.
      this.close();
    });
    // In a Worker, no close event need follow.
    socket.addEventListener('error', () => {
      this.close();
      this.endedWith(ABNORMAL_CLOSURE, '');
    });
  }

  get #isCongested(): boolean {
    return this.#socket.readyState === OPEN && this.#socket.bufferedAmount > MAX_UNSENT_BYTES;
  }

  send(data: string | Uint8Array): void {
    if (this.#socket.readyState === OPEN) this.#socket.send(data as string | Uint8Array<ArrayBuffer>);
  }

  room(): Promise<void> | undefined {
    return this.#isCongested ? this.#drain() : undefined;
  }

  async #drain(): Promise<void> {
    while (this.#isCongested) await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }

  keepAlive(): void {
    this.send(NO_BYTES);
  }

  close(code = 1000, reason = ''): void {
    try {
      this.#socket.close(code, reason);
    } catch {
      // A Worker's throws if it is closed already.
    }
  }

  destroy(): void {
    this.close();
    this.ended();
  }
}

export async function openWebSocket(url: URL, tls: TlsOptions | undefined, signal: AbortSignal): Promise<Channel> {
  if (tls) throw new CopyError("this runtime's WebSocket takes no tls settings", { code: 'UNSUPPORTED_SETTING' });
  const socket = new WebSocket(url.href);
  const channel = new StandardChannel(socket);
  const opened = new Promise((resolve, reject) => {
    socket.addEventListener('open', resolve);
    // A page is not told why a WebSocket failed.
    channel.closed.then(() => reject(new Error('it is unreachable, or refused this origin or this address')));
  });
  try {
    await untilAborted(opened, signal);
    return channel;
  } catch (error) {
    channel.destroy();
    throw error;
  }
}
