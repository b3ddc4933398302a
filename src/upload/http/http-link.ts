// The `Link` for an upload over plain HTTP, which behaves like the one over a WebSocket.
//
// With storage, the gateway takes the body in parts, and a last request imports them. Without storage the body is a
// single POST, because a second request may reach another instance. Either way the gateway commits without being told
// to. Each command that follows the file (wait, commit, abort) is a small request of its own.
import { ignore } from '../../base/async.js';
import { encodeText, toHex } from '../../base/bytes.js';
import type { Reject } from '../../transfer/import/options.js';
import type { Link, LinkListener } from '../link.js';
import {
  type ClientMessage,
  type Command,
  type ErrorBody,
  type GatewayMessage,
  GRACE_MS,
  type HttpOffer,
  PARTS_HEADER,
  parseMessage,
  SECRET_HEADER,
  TEXT_FRAME,
} from '../protocol.js';
import { askGateway, below, errorInAnswer } from '../request.js';
import { BlobPost } from './blob-post.js';
import { frame } from './frame.js';
import { PartsPost } from './parts-post.js';
import type { Post, PostRequest } from './post.js';
import { StreamedPost } from './streamed-post.js';

const MAX_REFUSAL_CHARACTERS = 1024 * 1024;
const COMMAND_MS = 5000;
const ABORT_TRIES = 3;
const IS_BROWSER = typeof XMLHttpRequest === 'function';

const randomId = () => toHex(crypto.getRandomValues(new Uint8Array(16)));

const textFrame = (message: ClientMessage) => frame(encodeText(JSON.stringify(message)), TEXT_FRAME);

/** Gives the caller's headers as they are now. */
export type HeaderSource = () => Promise<Record<string, string>>;

export class HttpLink implements Link {
  // Nothing is heard while the gateway waits for a lock, or while a proxy holds its answer back.
  readonly maxSilentPeriods = 20;
  readonly #url: URL;
  readonly #callerHeaders: HeaderSource;
  readonly #secret = randomId();
  readonly #offer: HttpOffer;
  readonly #hangUp = new AbortController();
  #listener: LinkListener = { message: ignore, close: ignore };
  #post: Post | undefined;
  #chunksTaken = 0;
  #unread = '';
  /** How often each reject has been passed to the listener. */
  readonly #passedOn = new Map<string, number>();
  /** How many of those a retried response has yet to repeat. */
  #repeats = new Map<string, number>();
  #isDelivering = false;
  #hasOutcome = false;
  #isAwaited = false;
  #isOver = false;
  #cannotCommit = false;
  #askingToWait: ReturnType<typeof setInterval> | undefined;

  /** First asks whether the gateway takes uploads over HTTP, before any of the source is consumed. */
  static async open(
    tableUrl: URL,
    headers: Record<string, string>,
    renew: HeaderSource,
    signal: AbortSignal,
  ): Promise<HttpLink> {
    const url = below(tableUrl, 'uploads');
    const isOffer = (body: HttpOffer) => typeof body?.maxExpansion === 'number';
    const { body } = await askGateway<HttpOffer>(url, headers, signal, isOffer);
    return new HttpLink(below(url, randomId()), renew, body);
  }

  private constructor(url: URL, headers: HeaderSource, offer: HttpOffer) {
    this.#url = url;
    this.#callerHeaders = headers;
    this.#offer = offer;
  }

  get isInParts(): boolean {
    return !!this.#offer.parts;
  }

  get holdsChunks(): boolean {
    return this.isInParts || IS_BROWSER;
  }

  async #headers(): Promise<Record<string, string>> {
    return { ...(await this.#callerHeaders()), [SECRET_HEADER]: this.#secret };
  }

  get mayCommit(): boolean {
    return !this.#cannotCommit && !!this.#post?.mayBeWhole;
  }

  /** Cookies go to another origin, as they do with a WebSocket, if the gateway's CORS headers allow that. */
  get #credentials(): RequestCredentials | undefined {
    if (!IS_BROWSER) return undefined;
    return this.#offer.credentials ? 'include' : 'same-origin';
  }

  listen(listener: LinkListener): void {
    this.#listener = listener;
  }

  send(message: ClientMessage): void {
    if (message.type === 'start') this.#begin({ ...message, headers: {}, halfDuplex: IS_BROWSER });
    else if (message.type === 'end') this.#post?.end(textFrame(message));
    else if (message.type === 'abort') this.#abort();
    else if (message.type === 'commit') {
      clearInterval(this.#askingToWait);
      if (this.#isAwaited) this.#sendCommand('commit');
    }
  }

  sendChunk(chunk: Uint8Array, dataBytes: number): void {
    const taken = () => this.#listener.message({ type: 'ack', messages: ++this.#chunksTaken });
    // A failure shows in the answer.
    this.#post?.write(frame(chunk), dataBytes).then(taken, ignore);
  }

  #begin(startMessage: ClientMessage & { type: 'start' }): void {
    const { maxBytes = Infinity, maxExpansion } = this.#offer;
    if ((startMessage.totalBytes ?? 0) > maxBytes) {
      const message = `the upload is larger than maxBytes, which is ${maxBytes}`;
      this.#listener.message({ type: 'error', status: 413, error: { code: 'TOO_LARGE', message } });
      return;
    }
    const post = this.#openPost({
      url: this.#url,
      headers: async () => ({ ...(await this.#headers()), 'content-type': 'application/octet-stream' }),
      credentials: this.#credentials,
      signal: this.#hangUp.signal,
      onSent: (bytes) => this.#listener.message({ type: 'progress', bytes, rows: 0, rejected: 0 }),
      onText: (text, status) => this.#read(text, status),
    });
    this.#post = post;
    post.write(textFrame(startMessage), 0).catch(ignore);
    post.answered.then(
      (status) => this.#finish(status),
      (cause) => this.#abort(cause),
    );
    this.#listener.message({ type: 'ready', maxExpansion });
  }

  #openPost(request: PostRequest): Post {
    if (!this.isInParts) return new (IS_BROWSER ? BlobPost : StreamedPost)(request);
    const onRepeat = () => {
      this.#unread = '';
      this.#repeats = new Map(this.#passedOn);
    };
    return new PartsPost({ ...request, onRepeat, hasOutcome: () => this.#hasOutcome });
  }

  /** Filters out the rejects that a retried response repeats. They are counted, as rows of JSON may share a line. */
  #isNew({ line, code }: Reject): boolean {
    const key = `${line} ${code}`;
    const repeats = this.#repeats.get(key) ?? 0;
    if (repeats > 0) this.#repeats.set(key, repeats - 1);
    else this.#passedOn.set(key, (this.#passedOn.get(key) ?? 0) + 1);
    return repeats === 0;
  }

  /** A good answer is lines of JSON. Any other is kept whole, for `#finish`. */
  async #read(text: string, status: number): Promise<void> {
    if (status !== 200) {
      if (this.#unread.length < MAX_REFUSAL_CHARACTERS) this.#unread += text;
      return;
    }
    const lines = text.split('\n');
    lines[0] = this.#unread + lines[0];
    this.#unread = lines.pop() ?? '';
    for (const line of lines) {
      const message = parseMessage<GatewayMessage>(line);
      if (message?.type === 'prepared') this.#isAwaited = !!message.waits;
      if (message?.type === 'rejects') {
        if (this.isInParts) message.rejects = message.rejects.filter((reject) => this.#isNew(reject));
        if (!this.#isOver)
          this.#askingToWait ??= setInterval(() => this.#isDelivering && this.#sendCommand('wait'), GRACE_MS / 4);
      }
      this.#hasOutcome ||= message?.type === 'result' || message?.type === 'error';
      this.#isOver ||= this.#hasOutcome;
      this.#isDelivering = true;
      await this.#listener.message(message);
      this.#isDelivering = false;
    }
  }

  #finish(status: number): void {
    const error = status === 200 ? undefined : errorInAnswer(this.#unread, status);
    this.#isOver ||= !!error;
    // Lets the gateway delete the stored parts now, and not when they expire.
    if (error && this.isInParts && error.code !== 'FORBIDDEN') this.#sendCommand('abort');
    if (error) this.#listener.message({ type: 'error', status, error });
    // A proxy's own 502 or 504 says nothing of what the gateway did.
    else this.#abort(status === 200 ? undefined : new Error(`something answered with status ${status}`));
  }

  /** `undefined` unless the command reached the upload. */
  async #sendCommand(command: Command): Promise<{ error?: ErrorBody | undefined; isTooLate?: boolean } | undefined> {
    const credentials = this.#credentials;
    const signal = AbortSignal.timeout(COMMAND_MS);
    const post = (own: Record<string, string>) => {
      const headers = { ...own, ...(this.isInParts && { [PARTS_HEADER]: '0' }) };
      return fetch(below(this.#url, command), { method: 'POST', headers, signal, ...(credentials && { credentials }) });
    };
    const response = await this.#headers().then(post).catch(ignore);
    const text = await response?.text().catch(ignore);
    if (response?.status === 409) return { isTooLate: true };
    const error = response?.status === 200 ? errorInAnswer(text ?? '', 200) : undefined;
    return error || response?.status === 204 ? { error } : undefined;
  }

  /**
   * Sends an abort command. Disconnecting would stop an incomplete body too, but the gateway may not notice that while
   * it waits for a lock.
   */
  async #abort(cause?: Error): Promise<void> {
    if (this.#isOver) return;
    this.#isOver = true;
    clearInterval(this.#askingToWait);
    this.#cannotCommit = !this.mayCommit;
    if (this.#cannotCommit) this.#hangUp.abort();
    const hasBegun = this.#post instanceof PartsPost ? this.#post.hasBegun : !!this.#post;
    let heard = hasBegun ? await this.#sendCommand('abort') : undefined;
    for (let tries = 1; !heard && this.isInParts && this.mayCommit && tries < ABORT_TRIES; tries++)
      heard = await this.#sendCommand('abort');
    // The result is on its way, unless the answer is what failed.
    if (heard?.isTooLate) await this.#post?.answered.catch(ignore);
    else if (heard) this.#cannotCommit = true;
    // A gateway that only saw the connection break has nothing to add.
    if (heard?.error && heard.error.code !== 'UPLOAD_INCOMPLETE')
      this.#listener.message({ type: 'error', status: 200, error: heard.error });
    else this.#listener.close(cause);
  }

  destroy(): void {
    clearInterval(this.#askingToWait);
    this.#hangUp.abort();
  }
}
