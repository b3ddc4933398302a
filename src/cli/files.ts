// Opens a command's input and output: a file, a URL, or a standard stream.
import type { Stats } from 'node:fs';
import { type FileHandle, open, realpath, rename, rm, stat } from 'node:fs/promises';
import { ignore, untilAborted } from '../base/async.js';
import { fileChunks } from '../input/file-node.js';
import { RANGES, type Ranges } from '../input/source.js';
import { UsageError } from './flags.js';
import { type HttpHeaders, isUrl, urlChunks } from './http.js';

export interface Input {
  source: AsyncIterable<Uint8Array>;
  totalBytes: number | undefined;
  stats: Stats | undefined;
}

function explain(doing: string, path: string) {
  return (cause: NodeJS.ErrnoException): never => {
    throw new Error(`cannot ${doing} ${path}: ${/^\w+: ([^,]+)/.exec(cause.message)?.[1] ?? cause.message}`, { cause });
  };
}

/**
 * Each range opens its own handle. The sequential reader closes its handle at the end of the file, when a workbook or a
 * Parquet file may still be read by ranges.
 */
function fileRanges(path: string, { size, ino, mtimeMs }: Stats): Ranges {
  async function slice(from: number, to: number): Promise<Uint8Array> {
    const file = await open(path);
    try {
      const bytes = new Uint8Array(Math.max(0, Math.min(to, size) - from));
      const { bytesRead } = await file.read(bytes, 0, bytes.length, from);
      const now = await file.stat();
      if (now.ino !== ino || now.mtimeMs !== mtimeMs) throw new Error(`${path} has changed while it was read`);
      return bytes.subarray(0, bytesRead);
    } finally {
      await file.close();
    }
  }
  return { size, slice };
}

async function* chunksAt(path: string, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  // A named pipe does not open until it has a writer.
  yield* fileChunks(await untilAborted(open(path).catch(explain('read', path)), signal));
}

/** Nothing is opened until it is read, since a folder may have more files than a process may hold open. */
export async function openInput(
  path: string,
  signal: AbortSignal,
  label = 'the URL',
  headers: HttpHeaders = [],
): Promise<Input> {
  if (path === '-') return { source: process.stdin, totalBytes: undefined, stats: undefined };
  if (isUrl(path)) return { source: urlChunks(path, label, headers, signal), totalBytes: undefined, stats: undefined };
  const stats = await stat(path).catch(explain('read', path));
  if (stats.isDirectory()) throw new Error(`cannot read ${path}: it is a folder`);
  const chunks = chunksAt(path, signal);
  return {
    source: stats.isFile() ? Object.assign(chunks, { [RANGES]: fileRanges(path, stats) }) : chunks,
    totalBytes: stats.isFile() ? stats.size : undefined,
    stats,
  };
}

/** The reader of standard output has gone, as `head` does. */
export class OutputClosed extends Error {}

export interface Output {
  /** Whether a reader sees each write at once, as with a pipe. A file appears only at `finish`. */
  readonly isLive: boolean;
  write(bytes: Uint8Array | string): Promise<void>;
  /** Closes the file until the next write, since a command may have more outputs than a process may hold open. */
  suspend(): Promise<void>;
  finish(): Promise<void>;
  /** Does nothing after `finish`. */
  discard(): Promise<void>;
}

function standardOutput(signal: AbortSignal): Output {
  const write = (bytes: Uint8Array | string) =>
    new Promise<void>((resolve, reject) => {
      process.stdout.write(bytes, (error) => {
        if (!error) resolve();
        else reject((error as NodeJS.ErrnoException).code === 'EPIPE' ? new OutputClosed() : error);
      });
    });
  return {
    isLive: true,
    write: (bytes) => untilAborted(write(bytes), signal),
    suspend: async () => {},
    finish: async () => {},
    discard: async () => {},
  };
}

export async function refuseToOverwrite(path: string | undefined, input: Input | undefined): Promise<void> {
  if (path === undefined || path === '-' || !input?.stats) return;
  const existing = await stat(path).catch(ignore);
  if (existing?.ino === input.stats.ino && existing.dev === input.stats.dev)
    throw new UsageError(`${path} is the input, and would be overwritten`);
}

/** Writes to a temporary name and renames at the end, so that `path` never holds a partial file. */
export async function openOutput(path: string | undefined, signal: AbortSignal, input?: Input): Promise<Output> {
  if (path === undefined || path === '-') return standardOutput(signal);
  await refuseToOverwrite(path, input);
  const existing = await stat(path).catch(ignore);
  // A device or a pipe cannot be replaced, and a link is followed.
  const direct = !!existing && !existing.isFile();
  const target = existing && !direct ? await realpath(path) : path;
  const partial = direct ? path : `${target}.${crypto.randomUUID().slice(0, 8)}.partial`;
  const openAs = (how: string) => open(partial, how, existing?.mode).catch(explain('write', path));
  let file: FileHandle | undefined = await openAs(direct ? 'w' : 'wx');
  return {
    isLive: direct,
    async write(bytes) {
      file ??= await openAs('a');
      await file.writeFile(bytes).catch(explain('write', path));
    },
    async suspend() {
      if (direct) return;
      await file?.close();
      file = undefined;
    },
    async finish() {
      await file?.close();
      if (!direct) await rename(partial, target);
    },
    async discard() {
      await file?.close();
      if (!direct) await rm(partial, { force: true });
    },
  };
}

export async function writeAll(chunks: AsyncIterable<Uint8Array>, output: Output): Promise<void> {
  try {
    for await (const chunk of chunks) await output.write(chunk);
    await output.finish();
  } finally {
    await output.discard();
  }
}
