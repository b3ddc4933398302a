// The memory that a socket reads into. V8 counts every fresh buffer towards its next full collection,
// so the bytes go end to end into a few blocks, and a block is used again once all of it has been read.

const BLOCK_BYTES = 512 * 1024;
const LEAST_ROOM = 64 * 1024;
const MAX_SPARE_BLOCKS = 3;

export class ReadBlocks {
  readonly #spare: ArrayBufferLike[] = [];
  #block: Uint8Array = Buffer.allocUnsafeSlow(BLOCK_BYTES);
  /** What lies between these two has arrived, and has not been taken. */
  #start = 0;
  #end = 0;
  #inUse: ArrayBufferLike | undefined;

  get waiting(): number {
    return this.#end - this.#start;
  }

  /** When true, call `take` before more bytes arrive, since those will go to another block. */
  get isFull(): boolean {
    return BLOCK_BYTES - this.#end < LEAST_ROOM;
  }

  /** Where the next bytes go. */
  room(): Uint8Array {
    if (this.isFull) {
      const spare = this.#spare.pop();
      this.#block = spare ? new Uint8Array(spare) : Buffer.allocUnsafeSlow(BLOCK_BYTES);
      this.#start = this.#end = 0;
    }
    return this.#block.subarray(this.#end);
  }

  fill(length: number): void {
    this.#end += length;
  }

  take(): Uint8Array {
    const chunk = this.#block.subarray(this.#start, this.#end);
    this.#start = this.#end;
    return chunk;
  }

  /** The reader now has this chunk, and so is done with all earlier ones. */
  markInUse({ buffer }: Uint8Array): void {
    if (this.#inUse && this.#inUse !== buffer && this.#spare.length < MAX_SPARE_BLOCKS) this.#spare.push(this.#inUse);
    this.#inUse = buffer;
  }
}
