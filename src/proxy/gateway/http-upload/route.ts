// The gateway's side of an upload over HTTP. src/upload/http/http-link.ts says why it takes this form.
import { host } from '#host';
import { deferred } from '../../../base/async.js';
import type { Reject } from '../../../transfer/import/options.js';
import type { Progress } from '../../../transfer/options.js';
import {
  type CallerOptions,
  type ClientMessage,
  type GatewayMessage,
  GRACE_MS,
  type Opening,
  parseMessage,
  type Tally,
} from '../../../upload/protocol.js';
import type { Call } from '../call.js';
import { checkOpening, optionsOfUpload } from '../caller-options.js';
import { importFrom, type Sender } from '../import.js';
import { IncomingFile } from '../incoming-file.js';
import { badRequest, stoppedShort } from '../refusal.js';
import { Answer } from './answer.js';
import { type Desk, nextPoll, POLL_MS, type Slip } from './desk.js';
import { Frames } from './frames.js';

// Also how soon a host that tells of a hang-up only by a failed write will notice one.
const POLLS_PER_PROGRESS = 8;
const KEPT_ERROR_CHARACTERS = 2048;

class BodySender implements Sender {
  opening: Opening | undefined;
  readonly answer: Answer;
  readonly bodyEnded = deferred();
  readonly #call: Call;
  readonly #slip: Slip;
  readonly #frames: Frames;
  readonly #file: IncomingFile;
  readonly #timer = setInterval(() => this.#poll(), POLL_MS);
  #polls = 0;
  #progress: Tally = { bytes: 0, rows: 0, rejected: 0 };
  #hasRejects = false;

  constructor(call: Call, slip: Slip) {
    this.#call = call;
    this.#slip = slip;
    this.#frames = new Frames(call);
    this.#file = new IncomingFile(call);
    this.answer = new Answer(call);
  }

  get totalBytes(): number | undefined {
    return this.opening?.totalBytes;
  }

  get sentBytes(): number {
    return this.#file.sentBytes;
  }

  readonly giveUp = (reason: unknown): void => {
    if (!this.#slip.reachedCommit) this.#call.abort(reason);
  };

  #poll(): void {
    if (this.#slip.word === 'abort') this.giveUp(stoppedShort());
    if (++this.#polls % POLLS_PER_PROGRESS === 0 && this.answer.isIdle) this.#sayProgress();
  }

  #sayProgress(): void {
    this.answer.say({ type: 'progress', ...this.#progress });
  }

  async readOptions(): Promise<CallerOptions> {
    this.opening = checkOpening(await this.#call.fromCaller(this.#frames.next()));
    return optionsOfUpload(this.#call.request, this.opening);
  }

  async read(): Promise<Uint8Array | null> {
    const data = await this.#frames.next();
    if (typeof data !== 'string') return this.#file.open(data);
    const message = parseMessage<ClientMessage>(data);
    if (message?.type !== 'end') throw badRequest('a message is malformed or came out of turn');
    this.#file.end(message);
    await this.#frames.expectEnd();
    this.bodyEnded.resolve();
    return null;
  }

  onProgress({ bytes, rows, rejected }: Progress): void {
    this.#progress = { bytes, rows, rejected };
  }

  get wantsSkips(): boolean {
    return this.opening?.skips === true;
  }

  onReject(reject: Reject): Promise<void> | undefined {
    if (this.opening?.rejects === false) return undefined;
    this.#hasRejects = true;
    return this.answer.addReject(reject);
  }

  /** The caller's `onReject` may yet fail, so they get a moment to say so, which each word of theirs renews. */
  async #awaitVerdict(): Promise<void> {
    const slip = this.#slip;
    for (let quiet = 0; quiet < GRACE_MS && slip.word !== 'commit'; quiet += POLL_MS) {
      const { heard } = slip;
      await nextPoll();
      this.#call.signal.throwIfAborted();
      if (slip.heard > heard) quiet = 0;
    }
  }

  async beforeCommit(dryRun: boolean): Promise<void> {
    await this.answer.flushRejects();
    const waits = this.#hasRejects && !dryRun;
    this.#sayProgress();
    this.answer.say({ type: 'prepared', waits });
    if (waits) await this.#awaitVerdict();
    if (this.#slip.word === 'abort') throw stoppedShort();
    this.#slip.reachedCommit = true;
  }

  close(): void {
    clearInterval(this.#timer);
  }
}

export async function httpUploadRoute(call: Call, desk: Desk, id: string): Promise<Response> {
  const slip = desk.open(id);
  const sender = new BodySender(call, slip);
  const importing = importFrom(call, sender, () => sender.readOptions()).finally(async () => {
    sender.close();
    await call.end();
    slip.isOver = true;
  });
  try {
    await Promise.race([sender.bodyEnded.promise, importing]);
  } catch (error) {
    const refused = call.refusalFor(error);
    if (JSON.stringify(refused.body).length <= KEPT_ERROR_CHARACTERS) slip.error = refused.body;
    // A client may take an answer that comes before it has sent everything for a broken connection. A browser always does.
    const isOverLimit = refused.code === 'TIMEOUT' || refused.code === 'TOO_LARGE';
    if (sender.opening?.halfDuplex && !isOverLimit) await call.body.discard(call.setup.totalTimeoutMs);
    throw error;
  }
  const last = importing.then(
    (result): GatewayMessage => ({ type: 'result', result }),
    (error): GatewayMessage => {
      const { status, body } = call.refusalFor(error);
      return { type: 'error', status, error: body };
    },
  );
  host.protect(last.then((message) => sender.answer.end(message)));
  return sender.answer.begin(sender.giveUp);
}
