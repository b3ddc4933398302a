import { type Deferred, deferred } from './async.js';

/** A queue of chunks with backpressure, between a producer that pushes and one consumer that pulls. */
export class Inbox<Chunk extends { length: number } = Uint8Array> {
  readonly #limit: number;
  #chunks: Chunk[] = [];
  #bytes = 0;
  #outcome: { error?: unknown } | undefined;
  #arrival: Deferred<void> | undefined;
  #room: Deferred<void> | undefined;

  constructor(limit: number) {
    this.#limit = limit;
  }

  get isEmpty(): boolean {
    return this.#chunks.length === 0;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** When the queue is full, returns a promise that resolves once it has room. The producer should wait for that. */
  push(chunk: Chunk): Promise<void> | undefined {
    if (this.#outcome || chunk.length === 0) return undefined;
    this.#chunks.push(chunk);
    this.#bytes += chunk.length;
    this.#arrival?.resolve();
    if (this.#bytes < this.#limit) return undefined;
    this.#room ??= deferred();
    return this.#room.promise;
  }

  /** The consumer gets what is waiting first, and then the end or the error. */
  end(error?: unknown): void {
    this.#outcome ??= { error };
    this.#arrival?.resolve();
    this.#room?.resolve();
  }

  discard(error?: unknown): void {
    this.#chunks = [];
    this.end(error);
  }

  async read(): Promise<Chunk | null> {
    while (this.isEmpty && !this.#outcome) {
      this.#arrival = deferred();
      await this.#arrival.promise;
    }
    const chunk = this.#chunks.shift();
    if (!chunk) {
      if (this.#outcome?.error) throw this.#outcome.error;
      return null;
    }
    this.#bytes -= chunk.length;
    if (this.#bytes <= this.#limit / 2) {
      this.#room?.resolve();
      this.#room = undefined;
    }
    return chunk;
  }
}
