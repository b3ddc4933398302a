export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Calls `onQuiet` each time that `milliseconds` pass without a touch. A touch sets no timer, so it is cheap. */
export class Watchdog {
  readonly #milliseconds: number;
  readonly #onQuiet: () => void;
  #touchedAt = Date.now();
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(milliseconds: number, onQuiet: () => void) {
    this.#milliseconds = milliseconds;
    this.#onQuiet = onQuiet;
    this.#wait(milliseconds);
  }

  #wait(milliseconds: number): void {
    this.#timer = setTimeout(() => this.#check(), Math.min(milliseconds, LONGEST_TIMER_MS));
  }

  #check(): void {
    const left = this.#touchedAt + this.#milliseconds - Date.now();
    this.#wait(left > 0 ? left : this.#milliseconds);
    if (left <= 0) this.#onQuiet();
  }

  touch(): void {
    this.#touchedAt = Date.now();
  }

  stop(): void {
    clearTimeout(this.#timer);
  }
}
