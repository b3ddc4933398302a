import { type Deferred, deferred, untilAborted } from '../base/async.js';
import { addChecksum, CRC_BYTES, MAX_CHUNK_BYTES } from './chunks.js';
import { WINDOW_MESSAGES } from './protocol.js';

interface ChunkSink {
  send(chunk: Uint8Array): void;
}

/**
 * Sends a stream of bytes as checksummed chunks, with at most WINDOW_MESSAGES unacknowledged. Bytes wait for a chunk to
 * fill only while an earlier chunk is unacknowledged, so a slow source is not delayed, and a fast one gets full chunks.
 */
export class ChunkSender {
  readonly #sink: ChunkSink;
  readonly #signal: AbortSignal;
  /**
   * A buffer for each message in the window, and one that is being filled. A socket may use a buffer until its message
   * is acknowledged.
   */
  readonly #ring: Uint8Array[] = [];
  #filled = 0;
  #sent = 0;
  #acknowledged = 0;
  #progress: Deferred<void> | undefined;

  constructor(sink: ChunkSink, signal: AbortSignal) {
    this.#sink = sink;
    this.#signal = signal;
  }

  get #message(): Uint8Array {
    const slot = this.#sent % (WINDOW_MESSAGES + 1);
    this.#ring[slot] ??= new Uint8Array(CRC_BYTES + MAX_CHUNK_BYTES);
    return this.#ring[slot];
  }

  get #unacknowledged(): number {
    return this.#sent - this.#acknowledged;
  }

  /** `messages` is the total that the other side has received. Returns false if that number is impossible. */
  acknowledge(messages: number): boolean {
    if (!Number.isInteger(messages) || messages < this.#acknowledged || messages > this.#sent) return false;
    if (messages > this.#acknowledged) this.#progress?.resolve();
    this.#acknowledged = messages;
    this.#send(false);
    return true;
  }

  #send(evenIfShort: boolean): void {
    const worthwhile = evenIfShort || this.#filled === MAX_CHUNK_BYTES || this.#unacknowledged === 0;
    if (this.#filled === 0 || !worthwhile || this.#unacknowledged >= WINDOW_MESSAGES) return;
    this.#sink.send(addChecksum(this.#message.subarray(0, CRC_BYTES + this.#filled)));
    this.#filled = 0;
    this.#sent++;
  }

  #nextAcknowledgement(): Promise<void> {
    this.#progress = deferred();
    return untilAborted(this.#progress.promise, this.#signal);
  }

  /** Copies the bytes. One call at a time. */
  async write(bytes: Uint8Array): Promise<void> {
    for (let at = 0; at < bytes.length; ) {
      while (this.#filled === MAX_CHUNK_BYTES) await this.#nextAcknowledgement();
      const part = bytes.subarray(at, at + MAX_CHUNK_BYTES - this.#filled);
      this.#message.set(part, CRC_BYTES + this.#filled);
      this.#filled += part.length;
      at += part.length;
      this.#send(false);
    }
  }

  /** Resolves when all that was written has been sent. */
  async flush(): Promise<void> {
    for (this.#send(true); this.#filled > 0; this.#send(true)) await this.#nextAcknowledgement();
  }
}
