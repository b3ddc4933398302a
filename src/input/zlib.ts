// What `#zlib` gives: zlib-node.ts where the runtime has node:zlib, and zlib-web.ts elsewhere.
import { CopyError } from '../base/error.js';
import type { Chunks } from './chunks.js';

/**
 * Reads every member of a gzip file. Each part is borrowed until the next is asked for, and an empty one tells of work
 * that gave no bytes. The signal ends whatever runs ahead of the reader.
 */
export type InflateMembers = (input: Chunks, signal: AbortSignal) => AsyncGenerator<Uint8Array, void>;

/** Gives a function that decompresses gzip data at once, and throws if it is damaged or holds over `length` bytes. */
export type LoadGunzipSync = () => Promise<(compressed: Uint8Array, length: number) => Uint8Array>;

export const badGzip = (reason: string): CopyError =>
  new CopyError(`the gzip data is damaged or cut short: ${reason}`, { code: 'BAD_GZIP' });

export function withoutPadding(bytes: Uint8Array): Uint8Array {
  let zeros = 0;
  while (bytes[zeros] === 0) zeros++;
  return bytes.subarray(zeros);
}
