import { untilAborted } from '../base/async.js';
import { Inbox } from '../base/inbox.js';
import { messagesOf, type Transport } from './transport.js';

const MAX_UNSENT_BYTES = 1024 * 1024;
const POLL_MS = 4;

/** The standard WebSocket. It cannot pause, and has no drain event. */
class StandardWebSocket implements Transport {
  readonly #socket: WebSocket;
  readonly #inbox = new Inbox(Infinity);

  constructor(socket: WebSocket) {
    this.#socket = socket;
    socket.binaryType = 'arraybuffer';
    socket.addEventListener('message', ({ data }) => {
      if (typeof data !== 'string') this.#inbox.push(new Uint8Array(data));
    });
    socket.addEventListener('close', ({ code, reason }) => {
      this.#inbox.end(reason && code !== 1000 ? new Error(`the proxy said: ${reason}`) : undefined);
    });
  }

  read(): Promise<Uint8Array | null> {
    return this.#inbox.read();
  }

  async write(bytes: Uint8Array): Promise<void> {
    const socket = this.#socket;
    if (socket.readyState !== WebSocket.OPEN) return;
    for (const message of messagesOf(bytes)) socket.send(message as Uint8Array<ArrayBuffer>);
    while (socket.readyState === WebSocket.OPEN && socket.bufferedAmount > MAX_UNSENT_BYTES) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  destroy(): void {
    this.#socket.close();
    this.#inbox.discard();
  }
}

export async function openWebSocket(url: URL, signal: AbortSignal): Promise<Transport> {
  const socket = new WebSocket(url);
  const transport = new StandardWebSocket(socket);
  const opened = new Promise((resolve, reject) => {
    // A page is told nothing of why.
    const failed = () => reject(new Error('the proxy is unreachable, or refused this origin or this target'));
    socket.addEventListener('open', resolve);
    socket.addEventListener('error', failed);
    socket.addEventListener('close', failed);
  });
  try {
    await untilAborted(opened, signal);
    return transport;
  } catch (error) {
    transport.destroy();
    throw error;
  }
}
