// The gateway's side of an upload over a WebSocket.
import { deferred, ignore } from '../../base/async.js';
import { encodeText } from '../../base/bytes.js';
import { Inbox } from '../../base/inbox.js';
import { Watchdog } from '../../base/watchdog.js';
import type { Reject } from '../../transfer/import/options.js';
import type { Progress } from '../../transfer/options.js';
import { type Channel, MAX_MESSAGE_BYTES } from '../../transport/channel.js';
import { ChunkSender } from '../../upload/chunk-sender.js';
import {
  type ClientMessage,
  type EndMessage,
  type GatewayMessage,
  HEARTBEAT_MS,
  parseMessage,
  type StartMessage,
  WINDOW_MESSAGES,
} from '../../upload/protocol.js';
import { closeGracefully } from '../host/host.js';
import { Call, type GatewaySetup } from './call.js';
import { checkStartMessage, optionsOfUpload } from './caller-options.js';
import { asHttpError, badRequest, httpError, uploadIncomplete } from './http-error.js';
import { importFrom, offeredExpansion, type Sender } from './import.js';
import { IncomingFile } from './incoming-file.js';

// Until the first message, nobody has been authorized.
const START_MESSAGE_MS = 10_000;

/** These say who is asking or from where, and only the handshake can be believed about that. */
const HANDSHAKE_ONLY = /^(origin|host|forwarded|x-forwarded-|x-real-ip$|true-client-ip$|cf-|sec-)/;

const send = (channel: Channel, message: GatewayMessage) => channel.send(JSON.stringify(message));

/** Adds the start message's headers to the handshake's. The handshake's win, since a proxy may have set them. */
function requestWith(handshake: Request, { headers: claimed }: StartMessage): Request {
  const headers = new Headers(handshake.headers);
  try {
    for (const [name, value] of new Headers(claimed))
      if (!headers.has(name) && !HANDSHAKE_ONLY.test(name)) headers.set(name, value);
  } catch {
    throw badRequest('headers has a name or a value that HTTP does not allow');
  }
  return new Request(handshake, { headers, signal: null });
}

/** Waits for the start message, and then stops listening to the channel. */
async function readStartMessage(channel: Channel, limitMs: number): Promise<StartMessage> {
  const first = deferred<string | Uint8Array>();
  const timer = setTimeout(() => first.reject(httpError(408, 'TIMEOUT', 'the upload did not begin')), limitMs);
  channel.listen({
    message(data) {
      // An abort may be in the same packet.
      channel.stopListening();
      first.resolve(data);
    },
    close: () => first.reject(uploadIncomplete()),
  });
  return checkStartMessage(await first.promise.finally(() => clearTimeout(timer)));
}

class SocketSender implements Sender {
  readonly totalBytes: number | undefined;
  readonly #call: Call;
  readonly #channel: Channel;
  readonly #chunks = new Inbox(Infinity);
  readonly wantsSkips: boolean;
  readonly #rejects: ChunkSender;
  readonly #commit = deferred();
  readonly #heartbeat = new Watchdog(HEARTBEAT_MS, () => this.#acknowledge());
  readonly #file: IncomingFile;
  #received = 0;
  /**
   * How many more acks may restart the idle timer. A client sends at most one for each reject and one for each message
   * of rejects. Any more would only serve to hold the connection.
   */
  #keepAliveAcks = 0;
  #ending: EndMessage | undefined;
  #progress = { bytes: 0, rows: 0, rejected: 0 };
  #stage: 'authorizing' | 'receiving' | 'ended' | 'prepared' | 'committing' = 'authorizing';

  constructor(call: Call, channel: Channel, { totalBytes, skips }: StartMessage) {
    this.totalBytes = totalBytes;
    this.#file = new IncomingFile(call);
    this.#call = call;
    this.#channel = channel;
    this.#rejects = new ChunkSender(channel, call.signal);
    this.wantsSkips = skips === true;
    channel.listen({ message: (data) => this.#receive(data), close: ignore });
    channel.closed.then(() => this.#giveUp(uploadIncomplete()));
  }

  get sentBytes(): number {
    return this.#file.sentBytes;
  }

  #giveUp(reason: unknown): void {
    if (this.#stage !== 'committing') this.#call.abort(reason);
  }

  #receive(data: string | Uint8Array): void {
    if (this.#call.signal.aborted) return;
    try {
      if (data.length > MAX_MESSAGE_BYTES) throw badRequest(`a message is longer than ${MAX_MESSAGE_BYTES} bytes`);
      if (typeof data === 'string') this.#handleMessage(parseMessage<ClientMessage>(data));
      else this.#takeChunk(data);
    } catch (error) {
      this.#giveUp(error);
    }
  }

  #takeChunk(message: Uint8Array): void {
    if (this.#stage !== 'receiving' || ++this.#received - this.#file.chunks > WINDOW_MESSAGES)
      throw badRequest('a chunk came out of turn');
    // The inbox would skip an empty chunk, which must fail as damaged.
    this.#chunks.push(message.length > 0 ? message : new Uint8Array(1));
  }

  #handleMessage(message: ClientMessage | undefined): void {
    if (message?.type === 'abort') throw uploadIncomplete();
    if (message?.type === 'ack' && this.#rejects.acknowledge(message.messages)) {
      if (this.#keepAliveAcks-- > 0) this.#call.touch();
      return;
    }
    if (message?.type === 'commit' && this.#stage === 'prepared') {
      this.#stage = 'committing';
      this.#commit.resolve();
      return;
    }
    if (message?.type !== 'end' || this.#stage !== 'receiving')
      throw badRequest('a message is malformed or came out of turn');
    this.#ending = message;
    this.#stage = 'ended';
    this.#chunks.end();
  }

  #acknowledge(): void {
    this.#heartbeat.touch();
    send(this.#channel, { type: 'ack', messages: this.#file.chunks, ...this.#progress });
  }

  async read(): Promise<Uint8Array | null> {
    if (this.#stage === 'authorizing') {
      // Lets an abort that came with the start message arrive first. A Worker gives each message its own task.
      await new Promise((resolve) => setTimeout(resolve, 1));
      this.#call.signal.throwIfAborted();
      this.#stage = 'receiving';
      send(this.#channel, { type: 'ready', maxExpansion: offeredExpansion(this.#call.setup) });
    }
    const message = await this.#chunks.read();
    if (!message) return this.#ending ? this.#file.end(this.#ending) : Promise.reject(uploadIncomplete());
    const data = await this.#file.open(message);
    this.#acknowledge();
    return data;
  }

  onProgress({ bytes, rows, rejected }: Progress): void {
    this.#progress = { bytes, rows, rejected };
  }

  onReject(reject: Reject): Promise<void> {
    const line = encodeText(`${JSON.stringify(reject)}\n`);
    this.#keepAliveAcks = Math.max(0, this.#keepAliveAcks) + 1 + Math.ceil(line.length / MAX_MESSAGE_BYTES);
    return this.#call.fromCaller(this.#rejects.write(line));
  }

  async beforeCommit(): Promise<void> {
    await this.#call.fromCaller(this.#rejects.flush());
    this.#acknowledge();
    this.#stage = 'prepared';
    send(this.#channel, { type: 'prepared' });
    await this.#call.fromCaller(this.#commit.promise);
  }

  close(): void {
    this.#heartbeat.stop();
    this.#chunks.discard();
  }
}

export async function socketUploadRoute(
  setup: GatewaySetup,
  handshake: Request,
  table: string,
  channel: Channel,
): Promise<void> {
  let call: Call | undefined;
  let sender: SocketSender | undefined;
  let last: GatewayMessage;
  try {
    const startMessage = await readStartMessage(channel, Math.min(START_MESSAGE_MS, setup.idleTimeoutMs));
    call = new Call(setup, requestWith(handshake, startMessage), { action: 'import', table });
    sender = new SocketSender(call, channel, startMessage);
    const chosen = () => optionsOfUpload(handshake, startMessage);
    last = { type: 'result', result: await importFrom(call, sender, chosen) };
  } catch (error) {
    const { status, body } = call?.httpErrorFor(error) ?? asHttpError(error);
    last = { type: 'error', status, error: body };
  }
  // After a refused opening nobody listens, and what an untrusted caller sends would pile up.
  channel.listen({ message: ignore, close: ignore });
  sender?.close();
  await call?.end();
  send(channel, last);
  await closeGracefully(channel);
}
