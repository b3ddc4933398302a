import type { Reader } from '../core/reader.js';
import type { Stretch } from '../core/stretch.js';

/** A reader in the core, as its input sees it. */
export type Inlet = Pick<Reader, 'push' | 'takeBack'>;

/** Gives chunks, then `null`. A chunk is borrowed until the next call. */
export interface Chunks {
  read(): Promise<Uint8Array | null>;
  /**
   * Puts the next chunk, or the end, straight into a reader, and returns where the chunk lies. A stage that
   * only looks at the bytes has this, so that it can look there, and they enter the core once.
   */
  pour?(inlet: Inlet): Promise<Stretch | null>;
}

export function pourChunk(chunk: Uint8Array | null, inlet: Inlet): Stretch | null {
  const placed = inlet.push(chunk);
  return chunk && placed;
}

export const pour = (chunks: Chunks, inlet: Inlet): Promise<Stretch | null> =>
  chunks.pour?.(inlet) ?? chunks.read().then((chunk) => pourChunk(chunk, inlet));
