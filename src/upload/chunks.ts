// The format of an upload's chunks: the CRC32C of some data, and then either that data or its gzip. A chunk is taken to
// be compressed if the checksum does not match the bytes as they are.
//
// Each chunk is compressed alone. That costs about 1% against one long stream. In return, a slow source is never held
// back in a compressor, and no chunk can decompress to more than MAX_CHUNK_BYTES.
import { ignore, inNextTask } from '../base/async.js';
import { concatBytes, viewOf } from '../base/bytes.js';
import { checksum } from '../core/stateless.js';
import { gunzipChunks } from '../input/gzip.js';
import { MAX_MESSAGE_BYTES } from '../transport/channel.js';

export const CRC_BYTES = 4;
export const MAX_CHUNK_BYTES = MAX_MESSAGE_BYTES - CRC_BYTES;

/** Fills in the CRC32C of the data that follows it. */
export function addChecksum(message: Uint8Array): Uint8Array {
  viewOf(message).setUint32(0, checksum(message.subarray(CRC_BYTES), 0));
  return message;
}

export const checksumOfChunk = (message: Uint8Array): number => viewOf(message).getUint32(0);

/** The data of a chunk that is not compressed, or `undefined` if there is none or its CRC32C is wrong. */
export function verifyChunk(message: Uint8Array): Uint8Array | undefined {
  const data = message.subarray(CRC_BYTES);
  return data.length > 0 && checksumOfChunk(message) === checksum(data, 0) ? data : undefined;
}

// A browser compresses on the thread that writes. A slice takes a few milliseconds, and has a task to itself.
const PAGE_SLICE_BYTES = 64 * 1024;

async function feed(writer: WritableStreamDefaultWriter<BufferSource>, data: Uint8Array): Promise<void> {
  const isPage = typeof document !== 'undefined';
  const sliceBytes = isPage ? PAGE_SLICE_BYTES : data.length;
  for (let at = 0; at < data.length; at += sliceBytes) {
    if (isPage) await new Promise<void>(inNextTask);
    await writer.write(data.subarray(at, at + sliceBytes) as Uint8Array<ArrayBuffer>);
  }
  await writer.close();
}

export async function gzip(data: Uint8Array): Promise<Uint8Array> {
  const { readable, writable } = new CompressionStream('gzip');
  const reader = readable.getReader();
  const writer = writable.getWriter();
  // A failure shows on the reading side.
  feed(writer, data).catch(ignore);
  const parts: Uint8Array[] = [];
  for (let next = await reader.read(); !next.done; next = await reader.read()) parts.push(next.value);
  return concatBytes(parts);
}

/** Stops as soon as it has more than `limit` bytes. */
export async function gunzip(compressed: Uint8Array, limit = Infinity): Promise<Uint8Array> {
  const waiting = [compressed];
  const decompressing = gunzipChunks({ read: async () => waiting.pop() ?? null });
  const parts: Uint8Array[] = [];
  for (let bytes = 0; bytes <= limit; ) {
    const part = await decompressing.read();
    if (!part) break;
    parts.push(part.slice());
    bytes += part.length;
  }
  decompressing.close();
  return concatBytes(parts);
}

export async function compressChunk(chunk: Uint8Array): Promise<Uint8Array> {
  return concatBytes([chunk.subarray(0, CRC_BYTES), await gzip(chunk.subarray(CRC_BYTES))]);
}

/** The data of a compressed chunk, or `undefined` if it is damaged or too long. */
export async function decompressChunk(message: Uint8Array): Promise<Uint8Array | undefined> {
  const data = await gunzip(message.subarray(CRC_BYTES), MAX_CHUNK_BYTES).catch(ignore);
  if (!data?.length || data.length > MAX_CHUNK_BYTES) return undefined;
  return checksumOfChunk(message) === checksum(data, 0) ? data : undefined;
}
