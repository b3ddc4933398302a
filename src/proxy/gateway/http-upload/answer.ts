// The response to an upload over HTTP: a line of JSON for each message.
//
// The response begins only when the whole request body has arrived. A browser reads nothing before that, and some
// proxies stop forwarding a body once its response has begun. Until then the rejects are held in memory, compressed.
// With storage they are all kept, to be stored with the upload's outcome.
import { encodeText } from '../../../base/bytes.js';
import { Inbox } from '../../../base/inbox.js';
import type { Reject } from '../../../transfer/import/options.js';
import { gunzip, gzip } from '../../../upload/chunks.js';
import type { GatewayMessage, LastMessage, ProgressCounts } from '../../../upload/protocol.js';
import type { Call } from '../call.js';
import { HttpError, uploadIncomplete } from '../http-error.js';

const MESSAGE_CHARACTERS = 128 * 1024;
const UNSENT_BYTES = 512 * 1024;
const MAX_HELD_BYTES = 16 * 1024 * 1024;
// This is also how soon a disconnect is noticed, on a host that reports one only by a failed write.
const PROGRESS_MS = 200;

export const failure = ({ status, body }: HttpError): LastMessage => ({ type: 'error', status, error: body });

export class Answer {
  progress: ProgressCounts = { bytes: 0, rows: 0, rejected: 0 };
  hasLeft = false;
  readonly held: Uint8Array[] = [];
  readonly #keepsRejects: boolean;
  #timer: ReturnType<typeof setInterval> | undefined;
  readonly #call: Call;
  readonly #lines = new Inbox(UNSENT_BYTES);
  #hasBegun = false;
  #rejects: string[] = [];
  #characters = 0;
  #heldBytes = 0;

  constructor(call: Call, keepsRejects: boolean) {
    this.#call = call;
    this.#keepsRejects = keepsRejects;
  }

  /** Starts the response. Progress is then sent regularly, so that no proxy's idle timeout ends a long import. */
  begin(onLeaving: (reason: unknown) => void): Response {
    this.#hasBegun = true;
    const lines = this.#lines;
    this.#timer = setInterval(() => lines.isEmpty && this.sendProgress(), PROGRESS_MS);
    const source: UnderlyingDefaultSource<Uint8Array> = {
      pull: async (controller) => {
        const line = await lines.read();
        if (line) controller.enqueue(line);
        else if (!this.hasLeft) controller.close();
      },
      cancel: () => {
        this.hasLeft = true;
        onLeaving(uploadIncomplete());
        lines.discard();
      },
    };
    const headers = { 'content-type': 'application/x-ndjson', 'x-accel-buffering': 'no' };
    return new Response(new ReadableStream(source, { highWaterMark: 0 }), { headers });
  }

  sendMessage(message: GatewayMessage): void {
    this.#lines.push(encodeText(`${JSON.stringify(message)}\n`));
  }

  sendProgress(): void {
    this.sendMessage({ type: 'progress', ...this.progress });
  }

  /** Without `last`, the client is left to ask again. */
  end(last?: LastMessage): void {
    clearInterval(this.#timer);
    if (last) this.sendMessage(last);
    this.#lines.end();
  }

  /** Wait for the returned promise before calling again. */
  addReject(reject: Reject): Promise<void> | undefined {
    const json = JSON.stringify(reject);
    this.#rejects.push(json);
    this.#characters += json.length;
    return this.#characters < MESSAGE_CHARACTERS ? undefined : this.flushRejects();
  }

  async flushRejects(): Promise<void> {
    const line = this.#rejects.length > 0 && encodeText(`{"type":"rejects","rejects":[${this.#rejects.join()}]}\n`);
    this.#rejects = [];
    this.#characters = 0;
    if (!this.#hasBegun) return line ? this.#hold(await gzip(line)) : undefined;
    if (!this.#keepsRejects) await this.sendHeld(this.held.splice(0));
    else if (line) this.#hold(await gzip(line));
    if (line) await this.#send(line);
  }

  async sendHeld(held: readonly Uint8Array[]): Promise<void> {
    for (const compressed of held) await this.#send(await gunzip(compressed));
  }

  async #send(line: Uint8Array): Promise<void> {
    const room = this.#lines.push(line);
    if (room) await this.#call.fromCaller(room);
  }

  #hold(compressed: Uint8Array): void {
    this.held.push(compressed);
    this.#heldBytes += compressed.length;
    if (this.#heldBytes <= MAX_HELD_BYTES) return;
    throw new HttpError(
      422,
      `the bad rows compress to more than the ${MAX_HELD_BYTES} bytes that an upload over HTTP may hold`,
      {
        code: 'TOO_MANY_REJECTS',
        hint: 'Split the file, or send it over a WebSocket.',
      },
    );
  }
}
