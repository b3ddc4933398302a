// What an upload needs of its transport.
import type { Channel } from '../transport/channel.js';
import { type ClientMessage, type GatewayMessage, parseMessage } from './protocol.js';

export interface LinkListener {
  /** `undefined` stands for text that is no message. A link that can pause waits for the returned promise. */
  message(message: GatewayMessage | Uint8Array | undefined): Promise<void> | void;
  close(error: Error | undefined): void;
}

export interface Link {
  /** How many heartbeat periods may pass without a message from the gateway. */
  readonly maxSilentPeriods: number;
  /** Whether chunks are held somewhere before their import, so that compressing them always pays. */
  readonly holdsChunks: boolean;
  /** Whether the gateway may have all that it needs to commit. */
  readonly mayCommit: boolean;
  listen(listener: LinkListener): void;
  send(message: ClientMessage): void;
  /** The chunk is the link's until it is acknowledged. `dataBytes` is its length before compression. */
  sendChunk(chunk: Uint8Array, dataBytes: number): void;
  destroy(): void;
}

export class SocketLink implements Link {
  readonly maxSilentPeriods = 6;
  readonly holdsChunks = false;
  mayCommit = false;
  readonly #channel: Channel;

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  listen({ message, close }: LinkListener): void {
    this.#channel.listen({
      message: (data) => void message(typeof data === 'string' ? parseMessage<GatewayMessage>(data) : data),
      close,
    });
  }

  send(message: ClientMessage): void {
    this.mayCommit ||= message.type === 'commit';
    this.#channel.send(JSON.stringify(message));
  }

  sendChunk(chunk: Uint8Array): void {
    this.#channel.send(chunk);
  }

  destroy(): void {
    this.#channel.destroy();
  }
}
