// The client's side of the upload protocol, over a WebSocket or HTTP: sends the file, receives the rejects and commits.
import { deferred, ignore, onAbort, settlesWithin, untilAborted } from '../base/async.js';
import { isBytes } from '../base/bytes.js';
import { CopyError, callerFailure, messageOf } from '../base/error.js';
import { Heartbeat } from '../base/heartbeat.js';
import { checksum } from '../core/stateless.js';
import type { Chunks } from '../input/chunks.js';
import type { ImportFileOptions, ImportResult, Reject } from '../transfer/import/options.js';
import { progressReporter } from '../transfer/options.js';
import { ChunkCompressor } from './chunk-compressor.js';
import { ChunkSender } from './chunk-sender.js';
import { verifyChunk } from './chunks.js';
import type { Link } from './link.js';
import { errorFrom, type GatewayMessage, HEARTBEAT_MS, type ProgressCounts, type StartMessage } from './protocol.js';

// How long to wait for the outcome after an abort.
const OUTCOME_MS = 5000;
// How often to acknowledge during a slow onReject, so that the gateway does not take the caller for idle.
const KEEP_ALIVE_ACK_MS = 100;

const brokenProtocol = (reason: string) =>
  new CopyError(`the gateway broke its protocol: ${reason}`, { code: '08P01' });

export class UploadConversation {
  readonly #link: Link;
  /** Fires with the first reason for which the upload cannot go on. */
  readonly #stop: AbortController;
  readonly #options: ImportFileOptions;
  readonly #report: ReturnType<typeof progressReporter>;
  readonly #silence: Heartbeat;
  readonly #ready = deferred<number | undefined>();
  readonly #prepared = deferred();
  readonly #outcome = deferred<ImportResult>();
  #sending: { sender: ChunkSender; compressor: ChunkCompressor } | undefined;
  #progress: ProgressCounts = { bytes: 0, rows: 0, rejected: 0 };
  readonly #decoder = new TextDecoder();
  #partialLine = '';
  #rejectMessages = 0;
  #acknowledgedAt = 0;
  #rejectsDelivered: Promise<void> = Promise.resolve();

  constructor(link: Link, stop: AbortController, options: ImportFileOptions) {
    this.#link = link;
    this.#stop = stop;
    this.#options = options;
    this.#report = progressReporter(options, stop);
    this.#silence = new Heartbeat({
      periodMs: HEARTBEAT_MS,
      maxSilentPeriods: link.maxSilentPeriods,
      onSilence: (error) => this.#connectionLost(error),
    });
    this.#outcome.promise.catch((error) => stop.abort(error));
    link.listen({ message: (message) => this.#receive(message), close: (cause) => this.#connectionLost(cause) });
  }

  #connectionLost(cause: Error | undefined): void {
    const message = `the connection to the gateway was lost${cause ? `: ${messageOf(cause)}` : ''}`;
    this.#outcome.reject(
      this.#link.mayCommit && !this.#options.dryRun
        ? new CopyError(`${message}. It was free to commit by then, so the outcome is unknown`, {
            code: '08007',
            cause,
          })
        : cause instanceof CopyError && cause.code === 'CALLBACK_FAILED'
          ? cause
          : new CopyError(message, { code: '08006', cause }),
    );
  }

  #receive(message: GatewayMessage | Uint8Array | undefined): Promise<void> | void {
    this.#silence.heard();
    if (isBytes(message)) return this.#queueRejects(() => this.#rejectsIn(message));
    switch (message?.type) {
      case 'ready':
        return this.#ready.resolve(message.maxExpansion);
      case 'ack':
        this.#acknowledged(message.messages);
        return 'rows' in message ? this.#reportProgress(message) : undefined;
      case 'progress':
        return this.#reportProgress(message);
      case 'rejects':
        return this.#queueRejects(() => message.rejects);
      case 'prepared':
        return this.#prepared.resolve();
      case 'result':
        return this.#outcome.resolve(message.result);
      case 'error':
        return this.#outcome.reject(errorFrom(message.error));
      case undefined:
        return this.#stop.abort(brokenProtocol('a message is not JSON. Is this a gateway?'));
    }
  }

  #acknowledged(messages: number): void {
    if (!this.#sending) return;
    this.#sending.compressor.acknowledged = messages;
    if (!this.#sending.sender.acknowledge(messages)) this.#stop.abort(brokenProtocol('it acknowledged too much'));
  }

  /**
   * Counts never go down. Over HTTP, the client's count of sent bytes comes first, and the gateway's may lag behind it.
   */
  #reportProgress(counts: ProgressCounts): void {
    const most = (name: keyof ProgressCounts) => Math.max(this.#progress[name], counts[name]);
    const { bytes, rows, rejected } = { bytes: most('bytes'), rows: most('rows'), rejected: most('rejected') };
    this.#progress = { bytes, rows, rejected };
    try {
      if (!this.#stop.signal.aborted) this.#report(bytes, rows, rejected);
    } catch {
      // The reporter has stopped the upload, with the reason.
    }
  }

  /** The chunks hold lines of JSON, cut anywhere. */
  #rejectsIn(chunk: Uint8Array): Reject[] {
    const bytes = verifyChunk(chunk);
    if (!bytes) throw new CopyError('a list of rejects was damaged on its way', { code: 'CHECKSUM_MISMATCH' });
    const lines = this.#decoder.decode(bytes, { stream: true }).split('\n');
    lines[0] = this.#partialLine + lines[0];
    this.#partialLine = lines.pop() ?? '';
    return lines.map((line) => JSON.parse(line));
  }

  #queueRejects(rejects: () => Reject[]): Promise<void> {
    this.#rejectsDelivered = this.#rejectsDelivered.then(() => this.#deliverRejects(rejects()));
    return this.#rejectsDelivered.catch((error) => this.#stop.abort(error));
  }

  async #deliverRejects(rejects: Reject[]): Promise<void> {
    for (const reject of rejects) {
      this.#stop.signal.throwIfAborted();
      try {
        const returned = 'code' in reject ? this.#options.onReject?.(reject) : this.#options.onSkip?.(reject);
        if (returned) await untilAborted(returned, this.#stop.signal);
      } catch (cause) {
        throw callerFailure('onReject', 'CALLBACK_FAILED', cause);
      }
      if (Date.now() - this.#acknowledgedAt > KEEP_ALIVE_ACK_MS) this.#acknowledgeRejects();
    }
    this.#rejectMessages++;
    this.#acknowledgeRejects();
  }

  #acknowledgeRejects(): void {
    this.#silence.heard();
    this.#acknowledgedAt = Date.now();
    this.#link.send({ type: 'ack', messages: this.#rejectMessages });
  }

  async #sendSource(chunks: Chunks, maxExpansion: number | undefined): Promise<void> {
    const compressor = new ChunkCompressor(this.#link, maxExpansion);
    const sender = new ChunkSender(compressor, this.#stop.signal);
    this.#sending = { sender, compressor };
    const totals = { bytes: 0, crc32c: 0 };
    for (let chunk = await chunks.read(); chunk; chunk = await chunks.read()) {
      totals.bytes += chunk.length;
      totals.crc32c = checksum(chunk, totals.crc32c);
      await sender.write(chunk);
    }
    await sender.flush();
    await compressor.sent;
    this.#stop.signal.throwIfAborted();
    this.#link.send({ type: 'end', ...totals });
  }

  async run(startMessage: StartMessage, chunks: Chunks): Promise<ImportResult> {
    const { signal } = this.#stop;
    const stopListening = onAbort(this.#options.signal, (reason) => this.#stop.abort(reason));
    try {
      await this.#prepare(startMessage, chunks);
      this.#link.send({ type: 'commit' });
      await untilAborted(this.#outcome.promise, signal).catch(ignore);
      // After `commit`, an abort is too late. It only bounds the wait for the outcome.
      return await this.#outcomeSoon();
    } catch (error) {
      return await this.#giveUp(error);
    } finally {
      stopListening();
      this.#silence.stop();
      this.#link.destroy();
    }
  }

  async #prepare(startMessage: StartMessage, chunks: Chunks): Promise<void> {
    const { signal } = this.#stop;
    this.#link.send(startMessage);
    await this.#sendSource(chunks, await untilAborted(this.#ready.promise, signal));
    await untilAborted(this.#prepared.promise, signal);
    await untilAborted(this.#rejectsDelivered, signal);
    signal.throwIfAborted();
  }

  async #outcomeSoon(): Promise<ImportResult> {
    if (!(await settlesWithin(this.#outcome.promise, OUTCOME_MS))) this.#connectionLost(undefined);
    return this.#outcome.promise;
  }

  /** Aborts, and waits until the gateway has rolled back. Over HTTP, the gateway may already have committed. */
  async #giveUp(error: unknown): Promise<ImportResult> {
    this.#stop.abort(error);
    this.#link.send({ type: 'abort' });
    const result = await this.#outcomeSoon().catch((ending) =>
      Promise.reject(ending?.code === '08007' ? ending : error),
    );
    if (this.#options.dryRun) throw error;
    const message = `the rows were stored before the upload could be stopped: ${messageOf(error)}`;
    return { ...result, warnings: [...result.warnings, { code: 'STOPPED_TOO_LATE', message, count: 1 }] };
  }
}
