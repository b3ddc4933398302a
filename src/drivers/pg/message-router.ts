// Splits the server's messages between us and a node-postgres client while we have its socket. The answers to our
// requests are ours. Asynchronous messages (notifications, notices and changed settings) still go to the client.
import { type PgConnection, withEmit } from './internals.js';

const HEADER_BYTES = 5;
const OURS = 1;
const THEIRS = 2;
const OWNERS = new Uint8Array(256).fill(OURS);
OWNERS['A'.charCodeAt(0)] = THEIRS;
OWNERS['N'.charCodeAt(0)] = THEIRS;
OWNERS['S'.charCodeAt(0)] = OURS | THEIRS;
const ASYNC_MESSAGES = ['notification', 'notice', 'parameterStatus'];

type Receiver = (bytes: Buffer) => void;

export class MessageRouter {
  readonly #connection: PgConnection;
  readonly #toUs: Receiver;
  readonly #toClient: Receiver;
  /** The bytes so far, until it is known where a message starts. */
  #unaligned: number[] | undefined = [];
  #owner = OURS;
  #headerSeen = 0;
  #length = 0;
  #bodyLeft = 0;

  constructor(connection: PgConnection, toUs: Receiver, toClient: Receiver) {
    this.#connection = connection;
    this.#toUs = toUs;
    this.#toClient = toClient;
  }

  /** Whether the client's parser can go on from here. */
  get canRestore(): boolean {
    return this.#owner !== OURS || (this.#headerSeen === 0 && this.#bodyLeft === 0);
  }

  /** The client comes last, since its listeners may throw. */
  route(chunk: Buffer): void {
    const forClient: (() => void)[] = [];
    const aligned = this.#unaligned ? this.#align(chunk, this.#unaligned, forClient) : chunk;
    this.#split(aligned, forClient);
    for (const deliver of forClient) deliver();
  }

  /**
   * Finds the first message boundary. The client's parser may hold the first half of a notification, and cannot be
   * asked, so it is fed a byte at a time until it emits a message. If that message answers a request, all of it is in
   * `seen`, and it is ours.
   */
  #align(chunk: Buffer, seen: number[], forClient: (() => void)[]): Buffer {
    const events: [string, unknown][] = [];
    let used = 0;
    withEmit(
      this.#connection,
      (...event) => events.push(event),
      () => {
        for (; used < chunk.length && events.length === 0; used++) {
          seen.push(chunk[used] as number);
          this.#toClient(Buffer.from(chunk.subarray(used, used + 1)));
        }
      },
    );
    const last = events.at(-1);
    if (last) {
      this.#unaligned = undefined;
      if (ASYNC_MESSAGES.includes(last[0]))
        forClient.push(...events.map((event) => () => this.#connection.emit(...event)));
      else this.#toUs(Buffer.from(seen));
    }
    return chunk.subarray(used);
  }

  #split(chunk: Buffer, forClient: (() => void)[]): void {
    let start = 0;
    const pass = (end: number) => {
      if (end === start) return;
      const run = chunk.subarray(start, end);
      start = end;
      if (this.#owner & OURS) this.#toUs(run);
      // The client gets a copy, since its parser writes into the buffers that it is given.
      if (this.#owner & THEIRS) forClient.push(() => this.#toClient(Buffer.from(run)));
    };
    let at = this.#bodyLeft;
    while (at < chunk.length) {
      if (this.#headerSeen > 0) {
        this.#length = this.#length * 256 + (chunk[at++] as number);
        this.#headerSeen = (this.#headerSeen + 1) % HEADER_BYTES;
        if (this.#headerSeen === 0) at += Math.max(this.#length - 4, 0);
        continue;
      }
      const owner = OWNERS[chunk[at] as number] as number;
      if (owner !== this.#owner) {
        pass(at);
        this.#owner = owner;
      }
      if (at + HEADER_BYTES <= chunk.length) {
        at += 1 + Math.max(chunk.readInt32BE(at + 1), 4);
      } else {
        this.#headerSeen = 1;
        this.#length = 0;
        at++;
      }
    }
    this.#bodyLeft = at - chunk.length;
    pass(chunk.length);
  }
}
