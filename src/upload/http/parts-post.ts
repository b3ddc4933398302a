// Sends an upload's body in parts, to a gateway with storage. Each request may reach any instance, and may be retried.
import { deferred, ignore, onAbort, untilAborted } from '../../base/async.js';
import { PART_BYTES, PARTS_HEADER, PARTS_IN_FLIGHT } from '../protocol.js';
import { below, errorInAnswer } from '../request.js';
import { type Post, type PostRequest, readAnswer } from './post.js';

// The waits between the tries of one request come to about a minute.
const TRIES = 12;
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 8000;
// Multiplied by the number of the try, for the sake of a slow uplink.
const PART_TIMEOUT_MS = 90_000;
// The gateway reports progress several times a second.
const SILENCE_MS = 60_000;

export interface PartsRequest extends PostRequest {
  /** The answer is about to begin anew. */
  onRepeat(): void;
  /** Whether the answer has given the result or the error. */
  hasOutcome(): boolean;
}

/** An answer that refuses a request, and so shows that the request did nothing. */
class Refused extends Error {
  constructor(
    readonly status: number,
    readonly text: string,
  ) {
    super(errorInAnswer(text, status)?.message);
  }
}

/** A token may have expired on the way, so a refused login gets one more try, with new headers. */
function isWorthRetrying({ status, text }: Refused, tries: number): boolean {
  if (status === 401 || status === 403) return tries === 1;
  return [408, 429, 503].includes(status) || errorInAnswer(text, status)?.code === 'UPLOAD_INCOMPLETE';
}

export class PartsPost implements Post {
  /** Whether the gateway may be holding anything. */
  hasBegun = false;
  readonly #request: PartsRequest;
  readonly #answer = deferred<number>();
  #part = new Uint8Array(PART_BYTES);
  #filled = 0;
  #parts = 0;
  #dataBytes = 0;
  /** Oldest first. */
  readonly #inFlight: Promise<void>[] = [];
  #writing: Promise<void> = Promise.resolve();
  /** How many times the last request has left, and was not refused. */
  #lastRequests = 0;
  #hasFailed = false;

  constructor(request: PartsRequest) {
    this.#request = request;
    onAbort(request.signal, this.#answer.reject);
  }

  get answered(): Promise<number> {
    return this.#answer.promise;
  }

  get mayBeWhole(): boolean {
    return this.#lastRequests > 0;
  }

  write(piece: Uint8Array, dataBytes: number): Promise<void> {
    this.#writing = this.#writing.then(() => this.#append(piece, dataBytes));
    return this.#writing;
  }

  end(piece: Uint8Array): void {
    this.write(piece, 0)
      .then(() => Promise.all(this.#inFlight))
      .then(() => this.#retry((signal) => this.#sendLast(signal)))
      .then(() => this.#answer.resolve(200), this.#fail);
  }

  readonly #fail = async (error: unknown): Promise<void> => {
    if (this.#hasFailed) return;
    this.#hasFailed = true;
    // A refusal says nothing of what an earlier try did.
    if (!(error instanceof Refused) || this.mayBeWhole) return this.#answer.reject(error);
    this.#request.onRepeat();
    await this.#request.onText(error.text, error.status);
    this.#answer.resolve(error.status);
  };

  async #append(piece: Uint8Array, dataBytes: number): Promise<void> {
    for (let at = 0; at < piece.length; ) {
      if (this.#filled === PART_BYTES) await this.#sendPart();
      const taken = piece.subarray(at, at + PART_BYTES - this.#filled);
      this.#part.set(taken, this.#filled);
      this.#filled += taken.length;
      at += taken.length;
    }
    this.#dataBytes += dataBytes;
  }

  async #sendPart(): Promise<void> {
    // The first part is sent alone, since it establishes who owns the upload.
    if (this.#parts === 1 || this.#inFlight.length === PARTS_IN_FLIGHT) await this.#inFlight.shift();
    const url = below(this.#request.url, String(this.#parts++));
    const part = this.#part;
    const dataBytes = this.#dataBytes;
    this.#part = new Uint8Array(PART_BYTES);
    this.#filled = 0;
    const send = async (signal: AbortSignal) => {
      const response = await this.#post(url, part, await this.#request.headers(), signal);
      if (response.status !== 204) throw await failureIn(response);
    };
    const sending = this.#retry(send, PART_TIMEOUT_MS).then(() => this.#request.onSent(dataBytes));
    sending.catch(this.#fail);
    this.#inFlight.push(sending);
  }

  /** The last request carries the rest of the body, so a small file takes one request. */
  async #sendLast(signal: AbortSignal): Promise<void> {
    const { url, onRepeat, onText, hasOutcome } = this.#request;
    const headers = { ...(await this.#request.headers()), [PARTS_HEADER]: String(this.#parts) };
    signal.throwIfAborted();
    this.#lastRequests++;
    const response = await this.#post(url, this.#part.slice(0, this.#filled), headers, signal);
    if (response.status !== 200) {
      const failure = await failureIn(response);
      if (failure instanceof Refused && failure.status !== 502) this.#lastRequests--;
      throw failure;
    }
    onRepeat();
    await readAnswer(response, { onText, signal }, SILENCE_MS).catch((error) => hasOutcome() || Promise.reject(error));
    if (!hasOutcome()) throw new Error('the answer ended before the outcome');
  }

  #post(url: URL, body: Uint8Array<ArrayBuffer>, headers: Record<string, string>, signal: AbortSignal) {
    const { credentials } = this.#request;
    this.hasBegun = true;
    return fetch(url, {
      method: 'POST',
      body,
      headers,
      signal,
      redirect: 'manual',
      ...(credentials && { credentials }),
    });
  }

  async #retry(send: (signal: AbortSignal) => Promise<void>, timeoutMs?: number): Promise<void> {
    for (let tries = 1; ; tries++) {
      const stop = new AbortController();
      const stopListening = onAbort(this.#request.signal, (reason) => stop.abort(reason));
      const timer = timeoutMs && setTimeout(() => stop.abort(new Error('a part got no answer')), tries * timeoutMs);
      try {
        return await send(stop.signal);
      } catch (error) {
        stop.abort();
        if (tries === TRIES || (error instanceof Refused && !isWorthRetrying(error, tries))) throw error;
      } finally {
        clearTimeout(timer);
        stopListening();
      }
      await this.#backOff(tries);
    }
  }

  /** Has random jitter, so that the clients of a host that restarts do not all return at once. */
  async #backOff(tries: number): Promise<void> {
    const waited = deferred();
    const waitMs = Math.min(FIRST_WAIT_MS * 2 ** (tries - 1), LONGEST_WAIT_MS) * (0.75 + Math.random() / 2);
    const timer = setTimeout(waited.resolve, waitMs);
    await untilAborted(waited.promise, this.#request.signal).finally(() => clearTimeout(timer));
  }
}

async function failureIn(response: Response): Promise<Error> {
  // A browser hides the status of a redirect, which leads to a login page.
  const status = response.type === 'opaqueredirect' ? 302 : response.status;
  const text = (await response.text().catch(ignore)) ?? '';
  return errorInAnswer(text, status)
    ? new Refused(status, text)
    : new Error(`something answered with status ${status}`);
}
