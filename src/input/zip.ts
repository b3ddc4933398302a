// Reads a zip archive by byte ranges, with zip.js, which uses the runtime's own inflater and verifies each checksum.
import { type FileEntry, Reader, ZipReader } from '@zip.js/zip.js/lib/zip-core-custom.js';
import { deferred, ignore } from '../base/async.js';
import { NO_BYTES } from '../base/bytes.js';
import { CopyError, messageOf, quoted } from '../base/error.js';
import type { Budget } from './budget.js';
import type { Chunks } from './chunks.js';
import { damaged, overLimit, unsupported } from './file-errors.js';
import type { Ranges } from './source.js';

const MAX_ENTRIES = 10_000;
const COMPRESSED_CHUNK_BYTES = 32 * 1024;
const WINDOW_BYTES = 512 * 1024;
/** What it costs to start an inflater. */
const OPENING_BYTES = 64 * 1024;
const STORED = 0;
const DEFLATED = 8;

export interface ZipEntry {
  name: string;
  /** The uncompressed size. Reading fails if the file turns out to have any other. */
  size: number;
  open(): Chunks & { close(): void };
}

class RangeReader extends Reader<Ranges> {
  readonly #ranges: Ranges;
  /** What the source threw, such as an abort, which must not be reported as a damaged file. */
  failure: { cause: unknown } | undefined;

  constructor(ranges: Ranges) {
    super(ranges);
    this.#ranges = ranges;
    this.size = ranges.size;
  }

  /** Reads large ranges but passes on small chunks, since the inflater holds all that one chunk decompresses to. */
  override createReadable(range?: { offset?: number; size?: number }): ReadableStream<Uint8Array> {
    const offset = range?.offset ?? 0;
    const size = range?.size ?? this.size - offset;
    let next = offset;
    let window: Uint8Array = NO_BYTES;
    const pull = async (controller: ReadableStreamDefaultController<Uint8Array>) => {
      if (window.length === 0) {
        window = await this.readUint8Array(next, Math.min(WINDOW_BYTES, offset + size - next));
        next += window.length;
      }
      if (window.length === 0) return controller.close();
      // Some runtimes take over the buffer of what they are given.
      controller.enqueue(new Uint8Array(window.subarray(0, COMPRESSED_CHUNK_BYTES)));
      window = window.subarray(COMPRESSED_CHUNK_BYTES);
    };
    return new ReadableStream({ pull });
  }

  override async readUint8Array(from: number, length: number): Promise<Uint8Array> {
    try {
      // A copy, since zip.js would use a view's whole buffer.
      return new Uint8Array(await this.#ranges.slice(from, from + length));
    } catch (cause) {
      this.failure = { cause };
      throw cause;
    }
  }
}

/** Lets the inflater run one chunk ahead of the reader, and no further. */
class EntryChunks implements Chunks {
  readonly #stop = new AbortController();
  #offered = deferred<Uint8Array | null>();
  #taken = deferred();

  constructor(entry: FileEntry, explain: (cause: unknown) => unknown) {
    const write = (chunk: Uint8Array) => {
      this.#stop.signal.throwIfAborted();
      this.#taken = deferred();
      this.#offered.resolve(chunk);
      return this.#taken.promise;
    };
    const options = { checkSignature: true, useWebWorkers: false, signal: this.#stop.signal };
    // The end is reported only after the checksum has been verified.
    entry.getData(new WritableStream({ write }), options).then(
      () => this.#taken.promise.then(() => this.#offered.resolve(null)),
      (cause) => this.#fail(explain(cause)),
    );
    this.#taken.resolve();
  }

  async #fail(error: unknown): Promise<void> {
    await this.#taken.promise;
    this.#offered.promise.catch(ignore);
    this.#offered.reject(error);
  }

  async read(): Promise<Uint8Array | null> {
    const chunk = await this.#offered.promise;
    if (!chunk) return null;
    this.#offered = deferred();
    this.#taken.resolve();
    return chunk;
  }

  close(): void {
    this.#stop.abort();
    this.#taken.resolve();
  }
}

/** The archive's files, without its folders. `what` names it in errors. */
export async function listZip(ranges: Ranges, what: string, budget: Budget): Promise<ZipEntry[]> {
  const reader = new RangeReader(ranges);
  const explain = (reason: string) => (cause: unknown) =>
    reader.failure?.cause ??
    (cause instanceof CopyError ? cause : damaged(what, `${reason} (${messageOf(cause)})`, undefined, cause));

  const opened = new Set<FileEntry>();
  function open(entry: FileEntry): ReturnType<ZipEntry['open']> {
    const name = quoted(entry.filename);
    if (entry.encrypted) throw unsupported(`${name} in ${what} has a password`, 'Unpack it first, with the password.');
    if (entry.compressionMethod !== STORED && entry.compressionMethod !== DEFLATED) {
      const message = `${name} in ${what} is packed by method ${entry.compressionMethod}, and only Deflate is read`;
      throw unsupported(message, 'Unpack it first.');
    }
    // The first reading counts the stated size at once. A later one, which mostly stops early, counts what it reads.
    const isAgain = opened.has(entry);
    opened.add(entry);
    budget.reserve(OPENING_BYTES + (isAgain ? 0 : entry.uncompressedSize));
    const chunks = new EntryChunks(entry, explain(`${name} cannot be unpacked`));
    async function read() {
      const chunk = await chunks.read();
      await budget.decompressed(chunk?.length ?? 0, !isAgain);
      return chunk;
    }
    return { read, close: () => chunks.close() };
  }

  const entries: ZipEntry[] = [];
  let count = 0;
  try {
    // No name is ever used as a path, so none is unsafe.
    for await (const entry of new ZipReader(reader, { filenameValidation: 'tolerant' }).getEntriesGenerator()) {
      if (++count > MAX_ENTRIES) throw overLimit(`${what} holds more than the limit of ${MAX_ENTRIES} files`);
      await budget.step();
      const name = entry.filename.replaceAll('\\', '/');
      if (!entry.directory) entries.push({ name, size: entry.uncompressedSize, open: () => open(entry) });
    }
  } catch (cause) {
    budget.throwIfAborted();
    throw explain('its list of files cannot be read')(cause);
  }
  return entries;
}
