// The client's side of one upload.
import { deferred, ignore, onAbort, settlesWithin, untilAborted } from '../base/async.js';
import { CopyError, callerFailure, messageOf } from '../base/error.js';
import { Heartbeat } from '../base/heartbeat.js';
import { checksum } from '../core/stateless.js';
import type { Chunks } from '../input/source.js';
import type { ImportFileOptions, ImportResult } from '../transfer/import/options.js';
import { progressReporter } from '../transfer/options.js';
import type { Channel } from '../transport/channel.js';
import { ChunkSender } from './chunk-sender.js';
import {
  type ClientMessage,
  errorFrom,
  type GatewayMessage,
  HEARTBEAT_MS,
  type Opening,
  openChunk,
  parseMessage,
} from './protocol.js';

const PATIENCE_IN_HEARTBEATS = 6;
// How long to wait, after giving up, to hear how it ended.
const OUTCOME_MS = 5000;
// A slow onReject must not pass for a caller who has gone idle.
const SIGN_OF_LIFE_MS = 100;

const brokenProtocol = (reason: string) =>
  new CopyError(`the gateway broke its protocol: ${reason}`, { code: '08P01' });

export class UploadConversation {
  readonly #channel: Channel;
  /** Fires with the first reason for which the upload cannot go on. */
  readonly #stop: AbortController;
  readonly #options: ImportFileOptions;
  readonly #sender: ChunkSender;
  readonly #report: ReturnType<typeof progressReporter>;
  readonly #silence = new Heartbeat({
    periodMs: HEARTBEAT_MS,
    patience: PATIENCE_IN_HEARTBEATS,
    onSilence: (error) => this.#lose(error),
  });
  readonly #ready = deferred();
  readonly #prepared = deferred();
  readonly #outcome = deferred<ImportResult>();
  #committing = false;
  readonly #decoder = new TextDecoder();
  #cutReject = '';
  #rejectMessages = 0;
  #acknowledgedAt = 0;
  #rejectsDelivered: Promise<void> = Promise.resolve();

  constructor(channel: Channel, stop: AbortController, options: ImportFileOptions) {
    this.#channel = channel;
    this.#stop = stop;
    this.#options = options;
    this.#sender = new ChunkSender(channel, stop.signal);
    this.#report = progressReporter(options, stop);
    this.#outcome.promise.catch((error) => stop.abort(error));
    channel.listen({ message: (data) => this.#receive(data), close: (cause) => this.#lose(cause) });
  }

  #send(message: ClientMessage): void {
    this.#channel.send(JSON.stringify(message));
  }

  #lose(cause: Error | undefined): void {
    const message = `the connection to the gateway was lost${cause ? `: ${messageOf(cause)}` : ''}`;
    this.#outcome.reject(
      this.#committing
        ? new CopyError(`${message}. That was during the commit, so the outcome is unknown`, { code: '08007', cause })
        : new CopyError(message, { code: '08006', cause }),
    );
  }

  #receive(data: string | Uint8Array): void {
    this.#silence.heard();
    if (typeof data !== 'string') {
      this.#rejectsDelivered = this.#rejectsDelivered.then(() => this.#deliverRejects(data));
      this.#rejectsDelivered.catch((error) => this.#stop.abort(error));
      return;
    }
    const message = parseMessage<GatewayMessage>(data);
    switch (message?.type) {
      case 'ready':
        this.#ready.resolve();
        break;
      case 'ack':
        if (!this.#sender.acknowledge(message.messages)) this.#stop.abort(brokenProtocol('it acknowledged too much'));
        this.#reportProgress(message.bytes, message.rows, message.rejected);
        break;
      case 'prepared':
        this.#prepared.resolve();
        break;
      case 'result':
        this.#outcome.resolve(message.result);
        break;
      case 'error':
        this.#outcome.reject(errorFrom(message.error));
        break;
      case undefined:
        this.#stop.abort(brokenProtocol('a message is not JSON. Is this a gateway?'));
    }
  }

  #reportProgress(bytes: number, rows: number, rejected: number): void {
    try {
      if (!this.#stop.signal.aborted) this.#report(bytes, rows, rejected);
    } catch {
      // The reporter has stopped the upload, with the reason.
    }
  }

  /** The chunks hold lines of JSON, cut anywhere. */
  async #deliverRejects(message: Uint8Array): Promise<void> {
    const bytes = openChunk(message);
    if (!bytes) throw new CopyError('a list of rejects was damaged on its way', { code: 'CHECKSUM_MISMATCH' });
    const lines = this.#decoder.decode(bytes, { stream: true }).split('\n');
    lines[0] = this.#cutReject + lines[0];
    this.#cutReject = lines.pop() ?? '';
    for (const line of lines) {
      this.#stop.signal.throwIfAborted();
      try {
        const returned = this.#options.onReject?.(JSON.parse(line));
        if (returned) await returned;
      } catch (cause) {
        throw callerFailure('onReject', 'CALLBACK_FAILED', cause);
      }
      if (Date.now() - this.#acknowledgedAt > SIGN_OF_LIFE_MS) this.#acknowledgeRejects();
    }
    this.#rejectMessages++;
    this.#acknowledgeRejects();
  }

  #acknowledgeRejects(): void {
    this.#acknowledgedAt = Date.now();
    this.#send({ type: 'ack', messages: this.#rejectMessages });
  }

  async #sendSource(chunks: Chunks): Promise<void> {
    const totals = { bytes: 0, crc32c: 0 };
    for (let chunk = await chunks.read(); chunk; chunk = await chunks.read()) {
      totals.bytes += chunk.length;
      totals.crc32c = checksum(chunk, totals.crc32c);
      await this.#sender.write(chunk);
    }
    await this.#sender.flush();
    this.#send({ type: 'end', ...totals });
  }

  async run(opening: Opening, chunks: Chunks): Promise<ImportResult> {
    const { signal } = this.#stop;
    const stopListening = onAbort(this.#options.signal, (reason) => this.#stop.abort(reason));
    try {
      this.#send(opening);
      await untilAborted(this.#ready.promise, signal);
      await this.#sendSource(chunks);
      await untilAborted(this.#prepared.promise, signal);
      await untilAborted(this.#rejectsDelivered, signal);
      signal.throwIfAborted();
      return await this.#commit();
    } catch (error) {
      this.#stop.abort(error);
      // The answer comes once the gateway has rolled back, and let go of its locks.
      this.#send({ type: 'abort' });
      await settlesWithin(this.#outcome.promise, OUTCOME_MS);
      throw error;
    } finally {
      stopListening();
      this.#silence.stop();
      this.#channel.destroy();
    }
  }

  /** From here on, an abort is too late. It only bounds the wait for the outcome. */
  async #commit(): Promise<ImportResult> {
    this.#committing = true;
    this.#send({ type: 'commit' });
    const outcome = this.#outcome.promise;
    await untilAborted(outcome, this.#stop.signal).catch(ignore);
    if (!(await settlesWithin(outcome, OUTCOME_MS))) this.#lose(undefined);
    return outcome;
  }
}
