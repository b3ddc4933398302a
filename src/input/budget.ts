// Counts the work of reading one file, so that the gateway can limit it. Other callers set no limit. Code that
// decompresses bytes, makes rows or loops over a file's parts counts its work here, and awaits the result. That
// yields to the event loop, and checks the abort signal.
//
// All work is counted in bytes. The same data is decompressed, then split into rows and perhaps rejected, so each of
// those has its own total, and the limit applies to each. 'overhead' is other work that gives no good row.
import { createYielder } from '../base/async.js';

/** What a server stores for a row that has no values. */
const ROW_BYTES = 24;
/** A step, such as a bad row, a page or a message, takes about as long as this many bytes, however small it is. */
const STEP_BYTES = 1024;

type Total = 'decompressed' | 'rows' | 'rejects' | 'overhead';
type Yield = Promise<void> | undefined;

export class Budget {
  readonly #signal: AbortSignal | undefined;
  readonly #limit: ((bytes: number) => void) | undefined;
  readonly #maybeYield = createYielder();
  readonly #totals: Record<Total, number> = { decompressed: 0, rows: 0, rejects: 0, overhead: 0 };
  /**
   * True until something is decompressed. The size of a plain file already bounds its rows and steps, so only what the
   * rows have beyond their text is counted.
   */
  #isPlain = true;

  /** `limit` is called with each new total, and throws if that is too high. */
  constructor(signal?: AbortSignal, limit?: (bytes: number) => void) {
    this.#signal = signal;
    this.#limit = limit;
  }

  throwIfAborted(): void {
    this.#signal?.throwIfAborted();
  }

  #add(total: Total, bytes: number): void {
    this.throwIfAborted();
    this.#totals[total] += bytes;
    this.#limit?.(this.#totals[total]);
  }

  #work(total: Total, bytes: number, plainBytes = 0): Yield {
    this.#add(total, this.#isPlain ? plainBytes : bytes);
    return this.#maybeYield(bytes);
  }

  /** For bytes whose number is known before they are decompressed. */
  reserve(bytes: number): void {
    this.#isPlain = false;
    this.#add('decompressed', bytes);
  }

  decompressed(bytes: number, wereReserved = false): Yield {
    this.reserve(wereReserved ? 0 : bytes);
    return this.#maybeYield(bytes);
  }

  /** A cell takes at least a byte, also where it is NULL or its key is missing. */
  rows({ rows, width, textBytes }: { rows: number; width: number; textBytes: number }, total: Total = 'rows'): Yield {
    const beyondText = Math.max(0, rows * width - textBytes);
    return this.#work(total, textBytes + beyondText + rows * ROW_BYTES, beyondText);
  }

  /** For what `dialect.values` adds to the rows. */
  grown(bytes: number): Yield {
    return this.#work('rows', bytes, bytes);
  }

  /** For work that gives no good row. */
  step(bytes = 0, total: Total = 'overhead'): Yield {
    return this.#work(total, STEP_BYTES + bytes);
  }
}
