// An upload over plain HTTP, made to look like one over a WebSocket.
//
// The file goes in a single POST, because a second request may reach another instance of the gateway. So the gateway
// commits without being told to. What the client says after the file (wait, commit, abort) goes in small requests
// of their own, which help where they reach the same instance, and are not needed where they do not.
import { ignore } from '../../base/async.js';
import { concatBytes, encodeText, toHex, viewOf } from '../../base/bytes.js';
import type { Link, LinkListener } from '../link.js';
import {
  type ClientMessage,
  type ErrorBody,
  FRAME_HEADER_BYTES,
  type GatewayMessage,
  GRACE_MS,
  type HttpOffer,
  parseMessage,
  TEXT_FRAME,
  type Word,
} from '../protocol.js';
import { askGateway, errorInAnswer } from '../request.js';
import { BlobPost } from './blob-post.js';
import type { Post } from './post.js';
import { StreamedPost } from './streamed-post.js';

const MAX_REFUSAL_CHARACTERS = 1024 * 1024;
const WORD_MS = 5000;

function frame(content: Uint8Array, flag = 0): Uint8Array {
  const framed = concatBytes([new Uint8Array(FRAME_HEADER_BYTES), content]);
  viewOf(framed).setUint32(0, content.length + flag);
  return framed;
}

const textFrame = (message: ClientMessage) => frame(encodeText(JSON.stringify(message)), TEXT_FRAME);

function below(url: URL, step: string): URL {
  const lower = new URL(url);
  lower.pathname += `/${step}`;
  return lower;
}

export class HttpLink implements Link {
  // Nothing is heard while the gateway waits for a lock, or while a proxy holds its answer back.
  readonly patience = 20;
  readonly sendsLater = typeof XMLHttpRequest === 'function';
  readonly #url: URL;
  readonly #headers: Record<string, string>;
  readonly #offer: HttpOffer;
  readonly #hangUp = new AbortController();
  #listener: LinkListener = { message: ignore, close: ignore };
  #post: Post | undefined;
  #chunksTaken = 0;
  #unread = '';
  #isAwaited = false;
  #isOver = false;
  #cannotCommit = false;
  #askingToWait: ReturnType<typeof setInterval> | undefined;

  /** Asks first whether the gateway takes such uploads, before any of the source is spent on it. */
  static async open(tableUrl: URL, headers: Record<string, string>, signal: AbortSignal): Promise<HttpLink> {
    const url = below(tableUrl, 'uploads');
    const isOffer = (body: HttpOffer) => typeof body?.maxExpansion === 'number';
    const { body } = await askGateway<HttpOffer>(url, headers, signal, isOffer);
    return new HttpLink(below(url, toHex(crypto.getRandomValues(new Uint8Array(16)))), headers, body);
  }

  private constructor(url: URL, headers: Record<string, string>, offer: HttpOffer) {
    this.#url = url;
    this.#headers = headers;
    this.#offer = offer;
  }

  get mayCommit(): boolean {
    return !this.#cannotCommit && !!this.#post?.mayBeWhole;
  }

  /** As a WebSocket does, it carries cookies to another origin, if the gateway lets the page read the answer then. */
  get #credentials(): RequestCredentials {
    return this.#offer.credentials ? 'include' : 'same-origin';
  }

  listen(listener: LinkListener): void {
    this.#listener = listener;
  }

  send(message: ClientMessage): void {
    if (message.type === 'start') this.#begin({ ...message, headers: {}, halfDuplex: this.sendsLater });
    else if (message.type === 'end') this.#post?.end(textFrame(message));
    else if (message.type === 'abort') this.#abort();
    else if (message.type === 'commit') {
      clearInterval(this.#askingToWait);
      if (this.#isAwaited) this.#say('commit');
    }
  }

  sendChunk(chunk: Uint8Array, dataBytes: number): void {
    const taken = () => this.#listener.message({ type: 'ack', messages: ++this.#chunksTaken });
    // A failure shows in the answer.
    this.#post?.write(frame(chunk), dataBytes).then(taken, ignore);
  }

  #begin(opening: ClientMessage & { type: 'start' }): void {
    const { maxBytes = Infinity, maxExpansion } = this.#offer;
    if ((opening.totalBytes ?? 0) > maxBytes) {
      const message = `the upload is larger than maxBytes, which is ${maxBytes}`;
      this.#listener.message({ type: 'error', status: 413, error: { code: 'TOO_LARGE', message } });
      return;
    }
    const post = new (this.sendsLater ? BlobPost : StreamedPost)({
      url: this.#url,
      headers: { ...this.#headers, 'content-type': 'application/octet-stream' },
      credentials: this.#credentials,
      signal: this.#hangUp.signal,
      onSent: (bytes) => this.#listener.message({ type: 'progress', bytes, rows: 0, rejected: 0 }),
      onText: (text, status) => this.#read(text, status),
    });
    this.#post = post;
    post.write(textFrame(opening), 0).catch(ignore);
    post.answered.then(
      (status) => this.#finish(status),
      (cause) => this.#abort(cause),
    );
    this.#listener.message({ type: 'ready', maxExpansion });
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
      if (message?.type === 'rejects' && !this.#isOver)
        this.#askingToWait ??= setInterval(() => this.#say('wait'), GRACE_MS / 4);
      this.#isOver ||= message?.type === 'result' || message?.type === 'error';
      await this.#listener.message(message);
    }
  }

  #finish(status: number): void {
    const error = status === 200 ? undefined : errorInAnswer(this.#unread, status);
    this.#isOver ||= !!error;
    if (error) this.#listener.message({ type: 'error', status, error });
    // A proxy's own 502 or 504 says nothing of what the gateway did.
    else this.#abort(status === 200 ? undefined : new Error(`something answered with status ${status}`));
  }

  /** `undefined` unless the instance that has the upload heard it in time. */
  async #say(word: Word): Promise<{ error: ErrorBody | undefined } | undefined> {
    const init = { method: 'POST', headers: this.#headers, signal: AbortSignal.timeout(WORD_MS) };
    const credentials = this.sendsLater && { credentials: this.#credentials };
    const response = await fetch(below(this.#url, word), { ...init, ...credentials }).catch(ignore);
    const text = await response?.text().catch(ignore);
    const error = response?.status === 200 ? errorInAnswer(text ?? '', 200) : undefined;
    return error || response?.status === 204 ? { error } : undefined;
  }

  /** Hanging up alone would do for a body that is not whole, but the gateway may not notice while it waits for a lock. */
  async #abort(cause?: Error): Promise<void> {
    if (this.#isOver) return;
    this.#isOver = true;
    clearInterval(this.#askingToWait);
    this.#cannotCommit = !this.mayCommit;
    if (this.#cannotCommit) this.#hangUp.abort();
    const heard = this.#post && (await this.#say('abort'));
    if (heard) this.#cannotCommit = true;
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
