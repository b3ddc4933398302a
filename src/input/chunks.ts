import type { Reader } from '../core/reader.js';
import type { Slice } from '../core/slice.js';

/** The input side of a reader in the core. */
export type Sink = Pick<Reader, 'push' | 'takeBack'>;

/** Gives chunks, then `null`. A chunk is borrowed until the next call. */
export interface Chunks {
  read(): Promise<Uint8Array | null>;
  /**
   * Writes the next chunk, or the end, straight into a reader, and returns the reader's copy. A wrapper that only
   * inspects the bytes implements this and inspects that copy, so that the bytes are copied into the core only once.
   */
  writeTo?(sink: Sink): Promise<Slice | null>;
}

export function writeChunk(chunk: Uint8Array | null, sink: Sink): Slice | null {
  const placed = sink.push(chunk);
  return chunk && placed;
}

export const writeNextChunk = (chunks: Chunks, sink: Sink): Promise<Slice | null> =>
  chunks.writeTo?.(sink) ?? chunks.read().then((chunk) => writeChunk(chunk, sink));
