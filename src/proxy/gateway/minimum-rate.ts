import { LONGEST_TIMER_MS } from '../../base/watchdog.js';

/** A twentieth of the slowest mobile uplink. */
export const MIN_BYTES_PER_SECOND = 500;

/**
 * Detects a caller who sends or reads too slowly. The caller has an allowance of time, which runs down only while the
 * gateway waits for them. Each byte earns some back, up to the initial allowance, so a fast start does not pay for a
 * slow transfer later.
 */
export class MinimumRate {
  readonly #maxMs: number;
  readonly #onSlow: () => void;
  #leftMs: number;
  #bytes = 0;
  #waitingSince: number | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(maxMs: number, onSlow: () => void) {
    this.#maxMs = maxMs;
    this.#leftMs = maxMs;
    this.#onSlow = onSlow;
  }

  #runDown(): void {
    if (this.#waitingSince === undefined) return;
    const now = Date.now();
    this.#leftMs -= now - this.#waitingSince;
    this.#waitingSince = now;
  }

  /** `bytes` is the total so far, so it does no harm if two layers report the same bytes. */
  moved(bytes: number): void {
    if (bytes <= this.#bytes) return;
    this.#runDown();
    this.#leftMs = Math.min(this.#maxMs, this.#leftMs + (1000 * (bytes - this.#bytes)) / MIN_BYTES_PER_SECOND);
    this.#bytes = bytes;
  }

  wait(): void {
    this.stopWaiting();
    if (this.#leftMs <= 0) return void this.#onSlow();
    this.#waitingSince = Date.now();
    this.#timer = setTimeout(() => this.wait(), Math.min(this.#leftMs, LONGEST_TIMER_MS));
  }

  stopWaiting(): void {
    this.#runDown();
    this.#waitingSince = undefined;
    clearTimeout(this.#timer);
  }
}
