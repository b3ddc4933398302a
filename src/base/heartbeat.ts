import { LONGEST_TIMER_MS } from './watchdog.js';

export interface HeartbeatSetup {
  periodMs: number;
  /** How many whole periods the peer may stay silent. */
  maxSilentPeriods: number;
  onBeat?(): void;
  /** Called once. */
  onSilence(error: Error): void;
}

/**
 * Notices a peer that has vanished without closing. It counts timer ticks, not elapsed time,
 * so that a process that was itself blocked or asleep does not take the peer for dead.
 */
export class Heartbeat {
  readonly #timer: ReturnType<typeof setInterval>;
  #missed = 0;

  constructor({ periodMs, maxSilentPeriods, onBeat, onSilence }: HeartbeatSetup) {
    const beat = () => {
      if (this.#missed++ < maxSilentPeriods) return onBeat?.();
      this.stop();
      onSilence(new Error(`the other end said nothing for ${maxSilentPeriods * periodMs} ms`));
    };
    this.#timer = setInterval(beat, Math.min(periodMs, LONGEST_TIMER_MS));
  }

  heard(): void {
    this.#missed = 0;
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}
