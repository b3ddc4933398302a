// Adds back-pressure to the socket of Neon's driver, which is a WebSocket with a stream's interface. That socket cannot
// pause, its `write` never asks for a wait, and it joins all writes of one task into one message, copying it again for
// each write.
import { MAX_MESSAGE_BYTES } from '../../transport/channel.js';
import { ClientSocket } from './client-socket.js';
import type { NeonSocket, PgConnection } from './internals.js';

const MAX_UNSENT_BYTES = 4 * 1024 * 1024;
const POLL_MS = 4;

type Stream = PgConnection['stream'] & NeonSocket;

export class NeonClientSocket extends ClientSocket {
  readonly #stream: Stream;
  #held = true;

  constructor(connection: PgConnection) {
    const stream = connection.stream as Stream;
    // The WebSocket of the `ws` package can pause. The standard one cannot.
    for (const name of ['pause', 'resume'] as const) {
      stream[name] ??= () => {
        stream.ws?.[name]?.();
        return stream;
      };
    }
    super(connection);
    this.#stream = stream;
  }

  get #isOpen(): boolean {
    return this.#held && !this.#stream.destroyed;
  }

  override async write(bytes: Uint8Array): Promise<void> {
    if (!this.#isOpen) return;
    const stream = this.#stream;
    const { opts } = stream;
    stream.opts = { ...opts, coalesceWrites: false };
    try {
      // Copies, since a WebSocket does not say when it is done with the bytes.
      for (let at = 0; at < bytes.length; at += MAX_MESSAGE_BYTES)
        stream.write(new Uint8Array(bytes.subarray(at, at + MAX_MESSAGE_BYTES)));
    } finally {
      stream.opts = opts;
    }
    while (this.#isOpen && (stream.ws?.bufferedAmount ?? 0) > MAX_UNSENT_BYTES)
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }

  override destroy(): void {
    super.destroy();
    this.#held = false;
  }
}
