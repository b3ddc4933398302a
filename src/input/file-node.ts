// Reads a file quickly, by alternating between two buffers. Node's file streams allocate a buffer for each chunk, and
// the garbage collections that this causes take a third of an import's processor time.
import type { ReadStream } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { ignore } from '../base/async.js';

// Each read is a trip to another thread. At a stream's default size, those trips are a fifth of an import.
const READ_BYTES = 512 * 1024;

/** The next part is read while this one is worked on. Closes the file. */
export async function* fileChunks(file: FileHandle): AsyncGenerator<Uint8Array> {
  const buffers = [Buffer.allocUnsafeSlow(READ_BYTES), Buffer.allocUnsafeSlow(READ_BYTES)];
  const readInto = (index: number) => file.read(buffers[index % 2] as Buffer, 0, READ_BYTES, null);
  let reading = readInto(0);
  try {
    for (let index = 1; ; index++) {
      const { buffer, bytesRead } = await reading;
      if (bytesRead === 0) return;
      reading = readInto(index);
      reading.catch(ignore);
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    file.close().catch(ignore);
  }
}

type FileStream = ReadStream & { fd?: number | null; start?: number; end?: number };

/** Whether the stream is unread, has no other consumer, and covers the whole file as bytes. */
const isUntouched = (stream: FileStream) =>
  stream.readableFlowing === null &&
  !stream.readableDidRead &&
  !stream.readableEncoding &&
  stream.bytesRead === 0 &&
  stream.start === undefined &&
  stream.end === Infinity;

let fsModule: typeof import('node:fs') | undefined;

/** The bytes of the file that the stream has open, unless that is a pipe, or was replaced or deleted since. */
async function bytesOf(stream: FileStream): Promise<AsyncIterable<Uint8Array> | Uint8Array[] | undefined> {
  fsModule ??= await import('node:fs');
  const fs = fsModule;
  if (stream._read !== fs.ReadStream.prototype._read || stream.destroyed) return undefined;
  if (stream.pending) await new Promise<void>((resolve) => stream.once('ready', resolve).once('close', resolve));
  const own = fs.fstatSync(stream.fd as number);
  if (!own.isFile() || own.size === 0) return undefined;
  if (own.size < READ_BYTES) {
    // One read, which leaves the stream's own position alone. The spare byte shows a file that has grown.
    const buffer = Buffer.allocUnsafeSlow(own.size + 1);
    const count = await new Promise((resolve) =>
      fs.read(stream.fd as number, buffer, 0, buffer.length, 0, (error, bytes) => resolve(error ?? bytes)),
    );
    return count === own.size && isUntouched(stream) ? [buffer.subarray(0, own.size)] : undefined;
  }
  const file = await fs.promises.open(stream.path);
  const { dev, ino } = fs.fstatSync(file.fd);
  if (dev === own.dev && ino === own.ino && isUntouched(stream)) return fileChunks(file);
  await file.close();
  return undefined;
}

/**
 * Reads the stream's file directly. The stream still counts the bytes, fails and ends as if it had read them itself.
 */
async function* readFor(stream: FileStream): AsyncGenerator<Uint8Array> {
  // Whatever went wrong, the stream's own reading will meet it and report it.
  const chunks = await bytesOf(stream).catch(ignore);
  if (chunks) {
    for await (const chunk of chunks) {
      if (stream.destroyed) break;
      stream.bytesRead += chunk.length;
      yield chunk;
    }
    if (!stream.destroyed) stream.push(null);
  }
  yield* stream;
}

export const chunksOfFileStream = (stream: object): AsyncIterable<Uint8Array> | undefined =>
  typeof (stream as FileStream).path === 'string' && isUntouched(stream as FileStream)
    ? readFor(stream as FileStream)
    : undefined;
