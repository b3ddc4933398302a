import type { Bytes } from '../core/slice.js';
import { checksum } from '../core/stateless.js';
import { type Chunks, writeNextChunk } from './chunks.js';

/** The size and the checksum of what has passed. */
export class Meter {
  bytes = 0;
  crc32c = 0;

  count<Chunk extends Bytes | null>(chunk: Chunk): Chunk {
    this.bytes += chunk?.length ?? 0;
    if (chunk) this.crc32c = checksum(chunk, this.crc32c);
    return chunk;
  }

  /** The same chunks, counted as they are read. */
  around(chunks: Chunks): Chunks {
    return {
      read: async () => this.count(await chunks.read()),
      writeTo: async (sink) => this.count(await writeNextChunk(chunks, sink)),
    };
  }
}
