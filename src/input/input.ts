import { Budget } from './budget.js';
import type { Chunks } from './chunks.js';
import { Lookahead } from './lookahead.js';
import type { Ranges } from './source.js';

export interface InputSetup {
  /** The same bytes, where the source can give any part of them. */
  ranges?: Ranges | undefined;
  /** Counts the work on these bytes, and on all that is decompressed from them. */
  budget?: Budget | undefined;
  /** A `Meter` counts the chunks, so they must be read even if only `ranges` is needed. */
  metered?: boolean | undefined;
}

/** A file's bytes, as a format gets them. */
export class Input extends Lookahead {
  readonly budget: Budget;
  readonly #cleanUps: (() => void)[] = [];

  constructor(
    chunks: Chunks,
    readonly setup: InputSetup = {},
  ) {
    super(chunks);
    this.budget = setup.budget ?? new Budget();
  }

  /** Registers a clean-up, such as for a decompressor that is still running when the reading stops. */
  onClose(cleanUp: () => void): void {
    this.#cleanUps.push(cleanUp);
  }

  close(): void {
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
  }
}
