// The answer to an upload over HTTP: a line of JSON for each message.
//
// It begins only when the whole body has come. A browser reads nothing before that, and some proxies stop passing a body on
// once its answer has begun. Until then the rejects are held, packed.
import { encodeText } from '../../../base/bytes.js';
import { Inbox } from '../../../base/inbox.js';
import type { Reject } from '../../../transfer/import/options.js';
import { gunzip, gzip } from '../../../upload/chunks.js';
import type { GatewayMessage } from '../../../upload/protocol.js';
import type { Call } from '../call.js';
import { Refusal, stoppedShort } from '../refusal.js';

const MESSAGE_CHARACTERS = 128 * 1024;
const UNSENT_BYTES = 512 * 1024;
const MAX_HELD_BYTES = 16 * 1024 * 1024;

export class Answer {
  readonly #call: Call;
  readonly #lines = new Inbox(UNSENT_BYTES);
  #hasBegun = false;
  #rejects: string[] = [];
  #characters = 0;
  readonly #held: Uint8Array[] = [];
  #heldBytes = 0;

  constructor(call: Call) {
    this.#call = call;
  }

  /** Whether the caller has taken all that was said. */
  get isIdle(): boolean {
    return this.#hasBegun && this.#lines.isEmpty;
  }

  begin(onLeaving: (reason: unknown) => void): Response {
    this.#hasBegun = true;
    const lines = this.#lines;
    let hasLeft = false;
    const source: UnderlyingDefaultSource<Uint8Array> = {
      async pull(controller) {
        const line = await lines.read();
        if (line) controller.enqueue(line);
        else if (!hasLeft) controller.close();
      },
      cancel() {
        hasLeft = true;
        onLeaving(stoppedShort());
        lines.discard();
      },
    };
    const headers = { 'content-type': 'application/x-ndjson', 'x-accel-buffering': 'no' };
    return new Response(new ReadableStream(source, { highWaterMark: 0 }), { headers });
  }

  say(message: GatewayMessage): void {
    this.#lines.push(encodeText(`${JSON.stringify(message)}\n`));
  }

  end(last: GatewayMessage): void {
    this.say(last);
    this.#lines.end();
  }

  /** One call at a time. */
  addReject(reject: Reject): Promise<void> | undefined {
    const json = JSON.stringify(reject);
    this.#rejects.push(json);
    this.#characters += json.length;
    return this.#characters < MESSAGE_CHARACTERS ? undefined : this.flushRejects();
  }

  async flushRejects(): Promise<void> {
    const line = this.#rejects.length > 0 && encodeText(`{"type":"rejects","rejects":[${this.#rejects.join()}]}\n`);
    [this.#rejects, this.#characters] = [[], 0];
    if (!this.#hasBegun) return line ? this.#hold(await gzip(line)) : undefined;
    for (const packed of this.#held.splice(0)) await this.#send(await gunzip(packed));
    if (line) await this.#send(line);
  }

  async #send(line: Uint8Array): Promise<void> {
    const room = this.#lines.push(line);
    if (room) await this.#call.fromCaller(room);
  }

  #hold(packed: Uint8Array): void {
    this.#held.push(packed);
    this.#heldBytes += packed.length;
    if (this.#heldBytes <= MAX_HELD_BYTES) return;
    throw new Refusal(
      422,
      `the bad rows pack to more than the ${MAX_HELD_BYTES} bytes that an upload over HTTP may hold`,
      {
        code: 'TOO_MANY_REJECTS',
        hint: 'Split the file, or send it over a WebSocket.',
      },
    );
  }
}
