import { startsWithBytes } from '../base/bytes.js';
import type { Chunks } from './chunks.js';
import { GZIP_SIGNATURE, gunzipChunks } from './gzip.js';
import { Input, type InputSetup } from './input.js';

const ZSTD_SIGNATURE = [0x28, 0xb5, 0x2f, 0xfd];
/** pzstd begins with a frame that holds no data. */
const ZSTD_SKIPPED = [0x50, 0x2a, 0x4d, 0x18];

export const isCompressed = (start: Uint8Array): boolean =>
  [GZIP_SIGNATURE, ZSTD_SIGNATURE, ZSTD_SKIPPED].some((signature) => startsWithBytes(start, signature));

/** Decompresses gzip and zstd, and passes anything else through. No text file begins with their signatures. */
export async function decompressInput(source: Chunks, setup: InputSetup = {}): Promise<Input> {
  const raw = new Input(source, setup);
  const { budget } = raw;
  const { bytes } = await raw.peek(4);
  if (startsWithBytes(bytes, ZSTD_SIGNATURE) || startsWithBytes(bytes, ZSTD_SKIPPED))
    return new Input((await import('./zstd.js')).decompressZstd(raw, budget), { budget });
  if (!startsWithBytes(bytes, GZIP_SIGNATURE)) return raw;
  const chunks = gunzipChunks(raw, budget);
  const decompressed = new Input(chunks, { budget });
  decompressed.onClose(chunks.close);
  return decompressed;
}
