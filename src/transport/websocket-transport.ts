// A byte pipe over a WebSocket. A page cannot pause its socket and a Worker cannot see what it has
// not yet sent, so our own two ends hold each other back by credits: see docs/tunnel.md.
import { type Deferred, deferred } from '../base/async.js';
import { Inbox } from '../base/inbox.js';
import { type Channel, MAX_MESSAGE_BYTES } from './channel.js';
import { READ_AHEAD_BYTES, type Transport } from './transport.js';

/** The parameter by which a client asks for credits, and the version of them. */
export const CREDITS = { parameter: 'credits', version: 1 } as const;

// Over a round trip of 50 ms, this allows 80 MB/s.
const WINDOW_BYTES = 4 * 1024 * 1024;
const LEAST_GRANT_BYTES = WINDOW_BYTES / 8;
// What a tunnel holds for a client that it can neither pause nor limit.
const MAX_BACKLOG_BYTES = 32 * 1024 * 1024;

/** A client has `asked` and awaits the answer. A tunnel has `agreed`, or was not asked. */
export type CreditUse = 'asked' | 'agreed' | 'none';

function creditIn(text: string): number | undefined {
  try {
    const { version, credit } = JSON.parse(text);
    return version === CREDITS.version && Number.isSafeInteger(credit) && credit >= 0 ? credit : undefined;
  } catch {
    return undefined;
  }
}

export class WebSocketTransport implements Transport {
  readonly #channel: Channel;
  readonly #inbox = new Inbox(READ_AHEAD_BYTES);
  readonly #maxBacklog: number;
  #credits: CreditUse;
  /** Granted to us, less what we have sent. */
  #allowance = 0;
  /** Read from the inbox, and not yet granted again. */
  #owed = 0;
  #unsent: Uint8Array[] = [];
  #sent: Deferred<void> | undefined;
  #ended = false;

  constructor(channel: Channel, credits: CreditUse) {
    this.#channel = channel;
    this.#credits = credits;
    this.#maxBacklog = credits === 'asked' ? Infinity : MAX_BACKLOG_BYTES;
    if (credits === 'agreed') this.#grant(WINDOW_BYTES);
    channel.listen({
      message: (data) => (typeof data === 'string' ? this.#takeCredit(data) : this.#takeBytes(data)),
      close: (error) => this.#end(error),
    });
  }

  #grant(credit: number): void {
    this.#channel.send(JSON.stringify({ version: CREDITS.version, credit }));
  }

  #takeCredit(text: string): void {
    const credit = this.#credits === 'none' ? undefined : creditIn(text);
    if (credit === undefined) return;
    if (this.#credits === 'asked') this.#grant(WINDOW_BYTES);
    this.#credits = 'agreed';
    // However generous the other end, no more than this waits in our send buffer.
    this.#allowance = Math.min(this.#allowance + credit, WINDOW_BYTES);
    this.#flush();
  }

  #takeBytes(bytes: Uint8Array): void {
    const overrun = this.#inbox.bytes > this.#maxBacklog;
    const room = this.#inbox.push(bytes);
    // A paused socket would not hear the credits that its own writes wait for.
    if (room && this.#credits !== 'agreed' && this.#channel.pauseUntil) this.#channel.pauseUntil(room);
    else if (overrun) this.#overrun();
  }

  #overrun(): void {
    const reason = 'the client sent faster than the database took it';
    this.#channel.close(4429, reason);
    this.#inbox.discard(new Error(reason));
  }

  #end(error: Error | undefined): void {
    this.#ended = true;
    this.#inbox.end(error);
    this.#unsent = [];
    this.#flush();
  }

  #flush(): void {
    for (let [bytes] = this.#unsent; bytes; [bytes] = this.#unsent) {
      const allowed = this.#credits === 'agreed' ? this.#allowance : Infinity;
      if (allowed <= 0) return;
      const message = bytes.subarray(0, Math.min(allowed, MAX_MESSAGE_BYTES));
      this.#allowance -= message.length;
      this.#channel.send(message);
      if (message.length < bytes.length) this.#unsent[0] = bytes.subarray(message.length);
      else this.#unsent.shift();
    }
    this.#sent?.resolve();
    this.#sent = undefined;
  }

  async read(): Promise<Uint8Array | null> {
    const chunk = await this.#inbox.read();
    this.#owed += chunk?.length ?? 0;
    if (this.#credits === 'agreed' && this.#owed >= LEAST_GRANT_BYTES) {
      this.#grant(this.#owed);
      this.#owed = 0;
    }
    return chunk;
  }

  async write(bytes: Uint8Array): Promise<void> {
    if (this.#ended) return;
    this.#unsent.push(bytes);
    this.#flush();
    if (this.#unsent.length > 0) {
      this.#sent ??= deferred();
      await this.#sent.promise;
    }
    await this.#channel.room();
  }

  destroy(): void {
    this.#inbox.discard();
    this.#channel.destroy();
  }
}
