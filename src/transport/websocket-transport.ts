// A `Transport` over a WebSocket. A page cannot pause its socket and a Worker cannot see how much is unsent, so our
// client and tunnel use credit-based flow control. A credit of zero is their heartbeat, since a page sees no pings. See
// docs/protocols.md.
import { type Deferred, deferred } from '../base/async.js';
import { Heartbeat } from '../base/heartbeat.js';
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
// How many heartbeats the other end may miss. A client gets more, because its program may be busy with other work.
const TUNNEL_MISSED_BEATS = 3;
const CLIENT_MISSED_BEATS = 10;

/** A client has `asked` and awaits the answer. A tunnel has `agreed`, or was not asked. */
export type CreditUse = 'asked' | 'agreed' | 'none';

interface CreditMessage {
  credit: number;
  /** From a client: it would like heartbeats, and will answer each. */
  heartbeat?: boolean;
  /** From a tunnel: this is a heartbeat, and the next comes in so long. */
  heartbeatMs?: number;
}

function parseCredit(text: string): CreditMessage | undefined {
  try {
    const grant = JSON.parse(text);
    const { version, credit } = grant;
    return version === CREDITS.version && Number.isSafeInteger(credit) && credit >= 0 ? grant : undefined;
  } catch {
    return undefined;
  }
}

export class WebSocketTransport implements Transport {
  readonly #channel: Channel;
  readonly #inbox = new Inbox(READ_AHEAD_BYTES);
  readonly #maxBacklog: number;
  readonly #isClient: boolean;
  readonly #heartbeatMs: number;
  #heartbeat: Heartbeat | undefined;
  #credits: CreditUse;
  /** Granted to us, less what we have sent. */
  #allowance = 0;
  /** Read from the inbox, and not yet granted again. */
  #owed = 0;
  #unsent: Uint8Array[] = [];
  #sent: Deferred<void> | undefined;
  #ended = false;

  /** `heartbeatMs` is for the tunnel's end. */
  constructor(channel: Channel, credits: CreditUse, heartbeatMs = Infinity) {
    this.#channel = channel;
    this.#isClient = credits === 'asked';
    this.#heartbeatMs = heartbeatMs;
    this.#credits = credits;
    this.#maxBacklog = this.#isClient ? Infinity : MAX_BACKLOG_BYTES;
    if (credits === 'agreed') this.#grant({ credit: WINDOW_BYTES });
    channel.listen({
      message: (data) => {
        this.#heartbeat?.heard();
        if (typeof data === 'string') this.#takeCredit(data);
        else this.#takeBytes(data);
      },
      close: (error) => this.#end(error),
    });
  }

  #grant(grant: CreditMessage): void {
    this.#channel.send(JSON.stringify({ version: CREDITS.version, ...grant }));
  }

  #takeCredit(text: string): void {
    const grant = this.#credits === 'none' ? undefined : parseCredit(text);
    if (!grant) return;
    if (this.#credits === 'asked') this.#grant({ credit: WINDOW_BYTES, heartbeat: true });
    this.#credits = 'agreed';
    // However much credit the other end gives, no more than this waits in our send buffer.
    this.#allowance = Math.min(this.#allowance + grant.credit, WINDOW_BYTES);
    this.#flush();
    if (this.#isClient) this.#answerHeartbeat(grant);
    else if (grant.heartbeat === true) this.#startBeating();
  }

  #startBeating(): void {
    const periodMs = this.#heartbeatMs;
    if (this.#heartbeat || periodMs === Infinity) return;
    const onBeat = () => this.#grant({ credit: 0, heartbeatMs: periodMs });
    this.#heartbeat = new Heartbeat({
      periodMs,
      maxSilentPeriods: CLIENT_MISSED_BEATS,
      onBeat,
      onSilence: this.#giveUp,
    });
    onBeat();
  }

  /** A client only answers heartbeats and starts none, because a hidden tab's timers are slowed. */
  #answerHeartbeat({ heartbeatMs: periodMs }: CreditMessage): void {
    if (typeof periodMs !== 'number' || periodMs < 1) return;
    this.#heartbeat ??= new Heartbeat({ periodMs, maxSilentPeriods: TUNNEL_MISSED_BEATS, onSilence: this.#giveUp });
    this.#grant({ credit: 0 });
  }

  readonly #giveUp = (error: Error) => {
    this.#inbox.end(error);
    this.#channel.destroy();
  };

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
    this.#heartbeat?.stop();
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
      this.#grant({ credit: this.#owed });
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
