import { deferred } from '../base/async.js';

/** Workers close a WebSocket at 1 MiB, and other hosts have limits too. */
export const MAX_MESSAGE_BYTES = 256 * 1024;

/**
 * A page cannot see the HTTP status of a refused WebSocket. So our servers may accept it, and close it with this number
 * plus the status.
 */
export const STATUS_CLOSE_CODE_BASE = 4000;

export interface ChannelListener {
  message(data: string | Uint8Array): void;
  /** Called once. A normal close has no error. */
  close(error: Error | undefined): void;
}

/** Either end of an open WebSocket, alike in every runtime. */
export abstract class Channel {
  readonly #closed = deferred();
  #listener: ChannelListener | undefined;
  #early: ((listener: ChannelListener) => void)[] = [];
  #ended = false;
  #closeCode: number | undefined;

  /** Does nothing once the socket is closing. Takes over the bytes. */
  abstract send(data: string | Uint8Array): void;
  /** While much is unsent, returns a promise that resolves when there is room again. */
  abstract room(): Promise<void> | undefined;
  /** Sends something that the other end's program will not see as data. */
  abstract keepAlive(): void;
  /** Closes after all that was sent. The reason is at most 123 bytes. */
  abstract close(code?: number, reason?: string): void;
  /** Closes at once, as far as the runtime allows. */
  abstract destroy(): void;
  /** Stops reading until the promise resolves. The standard WebSocket cannot. */
  pauseUntil?(resume: Promise<void>): void;

  get closed(): Promise<void> {
    return this.#closed.promise;
  }

  /** The code with which the other end closed, or 1006 if it vanished. */
  get closeCode(): number | undefined {
    return this.#closeCode;
  }

  /** The listener also gets the events that came before it was set. */
  listen(listener: ChannelListener): void {
    this.#listener = listener;
    for (const event of this.#early.splice(0)) this.#tell(event);
  }

  /** What comes from now on waits for the next listener. */
  stopListening(): void {
    this.#listener = undefined;
  }

  #tell(event: (listener: ChannelListener) => void): void {
    if (this.#listener) event(this.#listener);
    else this.#early.push(event);
  }

  protected received(data: string | Uint8Array): void {
    if (!this.#ended) this.#tell((listener) => listener.message(data));
  }

  protected ended(error?: Error): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#tell((listener) => listener.close(error));
    this.#closed.resolve();
  }

  protected endedWith(code: number, reason: string): void {
    if (!this.#ended) this.#closeCode = code;
    const status = code > STATUS_CLOSE_CODE_BASE ? ` with status ${code - STATUS_CLOSE_CODE_BASE}` : '';
    this.ended(reason && code !== 1000 ? new Error(`the WebSocket was closed${status}: ${reason}`) : undefined);
  }
}
