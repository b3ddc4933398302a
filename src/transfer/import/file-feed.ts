// Opens a file for an import: counts its bytes, unpacks it, and hands it to the feed for its format.

import type { Batch } from '../../core/batch.js';
import type { Fault } from '../../core/faults.js';
import { checksum } from '../../core/stateless.js';
import { rowLimit } from '../../formats/copy/dialect.js';
import type { FileDialect } from '../../formats/file-dialect.js';
import { type Unpacked, unpack } from '../../formats/foreign.js';
import { openNdjson } from '../../formats/json/reader.js';
import { isNdjson } from '../../formats/json/recognise.js';
import type { BadRow } from '../../formats/table.js';
import { type BinarySource, SourceReader } from '../../input/source.js';
import { confinementOf } from '../confinement.js';
import type { NewColumn } from './create/create.js';
import { DelimitedFeed } from './delimited-feed.js';
import type { Feed, FeedContext, FormatFeed, ImportContext, RowOrigins } from './feed.js';
import type { Layout } from './layout.js';
import { NdjsonFeed } from './ndjson-feed.js';

export class FileFeed implements Feed {
  bytes = 0;
  crc32c = 0;
  readonly #context: ImportContext;
  readonly #given: FileDialect;
  readonly #source: SourceReader;
  #unpacked: Unpacked | undefined;
  #inner: FormatFeed | undefined;

  constructor(context: ImportContext, source: BinarySource, given: FileDialect) {
    this.#context = context;
    this.#given = given;
    this.#source = new SourceReader(source, context.lease.signal);
  }

  get totalBytes(): number | undefined {
    return this.#source.size;
  }

  get layout(): Layout | undefined {
    return this.#inner?.layout;
  }

  get headerText(): string {
    return this.#inner?.headerText ?? '';
  }

  get habits(): FileDialect {
    return this.#inner?.habits ?? {};
  }

  readonly #read = async () => {
    const chunk = await this.#source.read();
    this.bytes += chunk?.length ?? 0;
    if (chunk) this.crc32c = checksum(chunk, this.crc32c);
    return chunk;
  };

  async #start(): Promise<FormatFeed> {
    if (this.#inner) return this.#inner;
    const [context, given] = [this.#context, this.#given];
    const maxRowBytes = rowLimit(context.options.maxRowBytes);
    this.#unpacked = await unpack({ read: this.#read }, confinementOf(context.options)?.checkExpansion);
    const { input } = this.#unpacked;
    this.#inner = (await isNdjson(input, given))
      ? new NdjsonFeed(context, await openNdjson(input, given, maxRowBytes, context.warnings), given)
      : new DelimitedFeed(context, input, given);
    return this.#inner;
  }

  async proposeColumns(): Promise<string[]> {
    return (await this.#start()).proposeColumns();
  }

  guessedColumns(): NewColumn[] {
    return this.#inner?.guessedColumns() ?? [];
  }

  async open(context: FeedContext): Promise<void> {
    await (await this.#start()).open(context);
  }

  async next(): Promise<Batch | BadRow | null> {
    const next = await this.#inner?.next();
    if (next) return next;
    // An end marker may come before the end of the source, which the result describes whole.
    while (await this.#unpacked?.input.read());
    return null;
  }

  origins(batch: Batch, from: number, to: number, withText: boolean): RowOrigins {
    return (this.#inner as FormatFeed).origins(batch, from, to, withText);
  }

  restyle(fault: Fault, batch: Batch, row: number, source: number): Promise<boolean> {
    return (this.#inner as FormatFeed).restyle(fault, batch, row, source);
  }

  close(): void {
    this.#unpacked?.close();
    this.#source.close();
  }
}
