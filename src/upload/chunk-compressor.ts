// Decides which of an upload's chunks to compress, and keeps them in order while they are being compressed.
import { GZIP_SIGNATURE } from '../input/gzip.js';
import { CRC_BYTES, compressChunk } from './chunks.js';
import type { Link } from './link.js';
import { FREE_EXPANSION_BYTES, mayExpand } from './protocol.js';

// With fewer messages than this in flight, the link is about to go idle.
const BUSY_MESSAGES = 4;
// Gzip's own header and trailer would eat the gain.
const MIN_COMPRESSED_BYTES = 512;

export class ChunkCompressor {
  /** Resolves when every chunk so far has gone to the link. */
  sent: Promise<void> = Promise.resolve();
  /** How many chunks the gateway has taken. */
  acknowledged = 0;
  readonly #link: Link;
  /** `undefined` if no chunk may be compressed. */
  #maxExpansion: number | undefined;
  #offeredBytes = 0;
  readonly #totals = { messages: 0, dataBytes: 0, compressedBytes: 0 };

  constructor(link: Link, maxExpansion: number | undefined) {
    this.#link = link;
    this.#maxExpansion = maxExpansion;
  }

  /** Gzip is slower than a fast network. In a large file, it only uses time that would go to waiting for the link. */
  get #hasTime(): boolean {
    const isBusy = this.#totals.messages - this.acknowledged >= BUSY_MESSAGES;
    return isBusy || this.#link.holdsChunks || this.#offeredBytes <= FREE_EXPANSION_BYTES;
  }

  send(chunk: Uint8Array): void {
    const dataBytes = chunk.length - CRC_BYTES;
    // The gateway limits how far a gzip file expands from what was sent, so compressing it again could get it refused.
    if (this.#offeredBytes === 0 && chunk[CRC_BYTES] === GZIP_SIGNATURE[0]) this.#maxExpansion = undefined;
    this.#offeredBytes += dataBytes;
    const maxExpansion = this.#maxExpansion ?? 0;
    const tries = maxExpansion > 0 && dataBytes >= MIN_COMPRESSED_BYTES && this.#hasTime;
    // A runtime that cannot compress can still send.
    const compressing = tries ? compressChunk(chunk).catch(() => chunk) : chunk;
    this.sent = this.sent.then(async () => {
      const compressed = await compressing;
      const totals = this.#totals;
      totals.dataBytes += dataBytes;
      const isAllowed = mayExpand(
        totals.compressedBytes + compressed.length - CRC_BYTES,
        totals.dataBytes,
        maxExpansion,
      );
      const message = isAllowed && compressed.length < chunk.length ? compressed : chunk;
      totals.compressedBytes += message.length - CRC_BYTES;
      totals.messages++;
      this.#link.sendChunk(message, dataBytes);
    });
  }
}
