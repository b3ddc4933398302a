import { type Deferred, deferred, untilAborted } from '../base/async.js';
import { CRC_BYTES, MAX_CHUNK_BYTES, sealChunk } from './chunks.js';
import { WINDOW_MESSAGES } from './protocol.js';

interface Outlet {
  send(chunk: Uint8Array): void;
}

/**
 * Sends a stream of bytes in sealed chunks, within the window. Bytes wait for a full chunk only
 * while an earlier one is unacknowledged, so neither a trickle nor a flood is slow.
 */
export class ChunkSender {
  readonly #outlet: Outlet;
  readonly #signal: AbortSignal;
  /** One for each message in the window, and the one being filled. A socket may hold each until it is acknowledged. */
  readonly #ring: Uint8Array[] = [];
  #filled = 0;
  #sent = 0;
  #acknowledged = 0;
  #progress: Deferred<void> | undefined;

  constructor(outlet: Outlet, signal: AbortSignal) {
    this.#outlet = outlet;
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

  /** `messages` is how many the other side has taken in all. False if it cannot have. */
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
    this.#outlet.send(sealChunk(this.#message.subarray(0, CRC_BYTES + this.#filled)));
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
