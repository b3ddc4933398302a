// Opens an import's files in order. Opening a small file takes longer than loading it, so several are opened and read
// ahead. After a large file only the next one is opened, and only at the large file's end, since a server may drop an
// idle connection.
import { deferred, ignore, untilAborted } from '../../../base/async.js';
import { callerFailure, invalidOption } from '../../../base/error.js';
import { errorInFile } from '../../../base/problem.js';
import {
  type BinarySource,
  CallerIterator,
  ignoreEarlyErrors,
  refuseString,
  SourceReader,
} from '../../../input/source.js';
import type { NamedSource, NamedSources } from './named-source.js';

const SMALL_BYTES = 1024 * 1024;
const FILES_AHEAD = 8;

class ReadAhead extends SourceReader {
  onEnd: ((bytes: number) => void) | undefined;
  readonly #held: Uint8Array[] = [];
  #reading: Promise<void> | undefined;
  #isWanted = false;
  #bytes = 0;

  /** Each file has its own signal, since Node would warn of too many listeners on the import's. */
  constructor(
    source: BinarySource,
    readonly stop = new AbortController(),
  ) {
    super(source, stop.signal);
  }

  async #take(): Promise<Uint8Array | null> {
    const chunk = await super.read();
    this.#bytes += chunk?.length ?? 0;
    return chunk;
  }

  async #fill(): Promise<void> {
    while (!this.#isWanted && this.#bytes < SMALL_BYTES) {
      const chunk = await this.#take();
      if (!chunk) return;
      // The source may reuse its chunk.
      this.#held.push(new Uint8Array(chunk));
    }
  }

  begin(): this {
    this.#reading = this.#fill();
    this.#reading.catch(ignore);
    return this;
  }

  override async read(): Promise<Uint8Array | null> {
    this.#isWanted = true;
    if (this.#held.length === 0) await this.#reading;
    const chunk = this.#held.shift() ?? (await this.#take());
    if (!chunk) this.onEnd?.(this.#bytes);
    return chunk;
  }
}

export interface QueuedFile {
  name: string;
  chunks: SourceReader;
}

function closeUnread(file: NamedSource | undefined): void {
  try {
    if (typeof file?.source === 'object') new SourceReader(file.source, undefined).close();
  } catch {
    // What cannot be opened has nothing to close.
  }
}

async function openFile(file: NamedSource) {
  const { name, source } = file;
  try {
    const opened = typeof source === 'function' ? await source() : source;
    refuseString(opened, 'importFiles');
    return { name, chunks: new ReadAhead(opened).begin() };
  } catch (cause) {
    throw errorInFile(name, callerFailure('the source', 'SOURCE_FAILED', cause));
  }
}

export class FileQueue {
  readonly #items: CallerIterator<NamedSource>;
  readonly #list: readonly NamedSource[] | undefined;
  readonly #ahead: ReturnType<typeof openFile>[] = [];
  #taken = 0;
  #arrival = deferred();
  #current: ReadAhead | undefined;
  /** Settles when the latest item has come. A failure stays here, and shows once the files before it are read. */
  #taking: Promise<void> = Promise.resolve();
  /**
   * Set where files may share one input, as the entries of a tar stream do. Asking for the next would drop the rest of
   * this one.
   */
  #mustWait = false;

  constructor(files: NamedSources) {
    this.#list = Array.isArray(files) ? files : undefined;
    for (const file of this.#list ?? []) ignoreEarlyErrors(file?.source);
    this.#items = new CallerIterator(files, undefined);
  }

  /** Opens files until `count` of them are waiting. */
  #openAhead(count: number): Promise<void> {
    const accept = (file: NamedSource) => {
      this.#taken++;
      if (typeof file?.name !== 'string' || !file.source) throw invalidOption('each file must be { name, source }');
      this.#mustWait = !(this.#list || typeof file.source === 'function' || file.source instanceof Blob);
      const opening = openFile(file);
      opening.catch(ignore);
      this.#ahead.push(opening);
      this.#arrival.resolve();
      return false;
    };
    const takeOne = async () => {
      if (this.#ahead.length < count && !this.#mustWait) await this.#items.take(accept);
    };
    for (let more = this.#ahead.length; more < count; more++) this.#taking = this.#taking.then(takeOne);
    this.#taking.catch(ignore);
    return this.#taking;
  }

  /** Call it when the file before has been read to its end. */
  async next(signal: AbortSignal): Promise<QueuedFile | undefined> {
    if (this.#ahead.length === 0) {
      this.#mustWait = false;
      this.#arrival = deferred();
      await untilAborted(Promise.race([this.#arrival.promise, this.#openAhead(1)]), signal);
    }
    if (!this.#ahead[0]) return undefined;
    const file = await untilAborted(this.#ahead[0], signal);
    signal.throwIfAborted();
    this.#ahead.shift();
    if (!this.#current)
      signal.addEventListener('abort', () => this.#current?.stop.abort(signal.reason), { once: true });
    this.#current = file.chunks;
    file.chunks.onEnd = (bytes) => this.#openAhead(bytes < SMALL_BYTES ? FILES_AHEAD : 1).catch(ignore);
    return file;
  }

  /** Closes the files that `next` has not returned. */
  close(): void {
    for (const opening of this.#ahead.splice(0)) opening.then(({ chunks }) => chunks.close(), ignore);
    this.#items.close();
    for (const file of this.#list?.slice(this.#taken) ?? []) closeUnread(file);
    this.#taken = Infinity;
  }
}
