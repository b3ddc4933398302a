// The `Sender` of an upload over HTTP, whether the file is in the request's body or in stored parts.
import { deferred } from '../../../base/async.js';
import type { Query } from '../../../drivers/driver.js';
import type { ImportResult, Reject } from '../../../transfer/import/options.js';
import type { Progress } from '../../../transfer/options.js';
import {
  type CallerOptions,
  type ClientMessage,
  GRACE_MS,
  parseMessage,
  type StartMessage,
} from '../../../upload/protocol.js';
import type { Call } from '../call.js';
import { checkStartMessage, optionsOfUpload } from '../caller-options.js';
import { badRequest, uploadIncomplete } from '../http-error.js';
import type { Sender } from '../import.js';
import { IncomingFile } from '../incoming-file.js';
import type { Answer } from './answer.js';
import { type Body, Frames } from './frames.js';
import { POLL_MS, sleep, type UploadState } from './registry.js';

const COMMAND_POLL_MS = 100;

export class HttpSender implements Sender {
  startMessage: StartMessage | undefined;
  readonly bodyEnded = deferred();
  readonly #call: Call;
  readonly #state: UploadState;
  readonly #answer: Answer;
  readonly #frames: Frames;
  readonly #file: IncomingFile;
  readonly #timer = setInterval(() => this.#state.command === 'abort' && this.giveUp(uploadIncomplete()), POLL_MS);
  #hasRejects = false;

  constructor(call: Call, state: UploadState, body: Body, answer: Answer) {
    this.#call = call;
    this.#state = state;
    this.#frames = new Frames(call, body);
    this.#file = new IncomingFile(call);
    this.#answer = answer;
  }

  get totalBytes(): number | undefined {
    return this.startMessage?.totalBytes;
  }

  get sentBytes(): number {
    return this.#file.sentBytes;
  }

  readonly giveUp = (reason: unknown): void => {
    if (!this.#state.reachedCommit) this.#call.abort(reason);
  };

  async readOptions(): Promise<CallerOptions> {
    this.startMessage = checkStartMessage(await this.#call.fromCaller(this.#frames.next()));
    return optionsOfUpload(this.#call.request, this.startMessage);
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
    this.#answer.progress = { bytes, rows, rejected };
  }

  get wantsSkips(): boolean {
    return this.startMessage?.skips === true;
  }

  onReject(reject: Reject): Promise<void> | undefined {
    if (this.startMessage?.rejects === false) return undefined;
    this.#hasRejects = true;
    return this.#answer.addReject(reject);
  }

  /** Brings the state up to date with the commands that reached other instances. */
  protected async collectCommands(_query: Query): Promise<void> {}

  async beforeCommit(dryRun: boolean, query: Query, _result: ImportResult): Promise<void> {
    const state = this.#state;
    await this.#answer.flushRejects();
    const waits = this.#hasRejects && !dryRun;
    this.#answer.sendProgress();
    this.#answer.sendMessage({ type: 'prepared', waits });
    await this.collectCommands(query);
    // The caller's `onReject` may still fail, so they get a grace period in which to abort. Each `wait` restarts it.
    for (let quiet = 0; waits && quiet < GRACE_MS && !state.command; quiet += COMMAND_POLL_MS) {
      const { commands } = state;
      await sleep(COMMAND_POLL_MS);
      this.#call.signal.throwIfAborted();
      await this.collectCommands(query);
      if (state.commands > commands) quiet = 0;
    }
    if (state.command === 'abort') throw uploadIncomplete();
    state.reachedCommit = true;
  }

  close(): void {
    clearInterval(this.#timer);
  }
}
