// Reads one column of one row group, a page at a time, and queues each page in the module, decompressed.
import type { ColumnChunk, CompressionCodec, Encoding, PageHeader } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { NO_BYTES, viewOf } from '../../base/bytes.js';
import { type CopyError, messageOf, quoted } from '../../base/error.js';
import type { FormatsModule } from '../../core/formats-module.js';
import type { Budget } from '../../input/budget.js';
import { MIB, overLimit, unsupported } from '../../input/file-errors.js';
import type { Ranges } from '../../input/source.js';
import { isCount } from '../columnar/nodes.js';
import { decompressorFor } from './decompressors.js';
import { damagedParquet, encrypted } from './footer.js';
import type { ParquetNode } from './schema.js';
import { measureStruct } from './thrift.js';

/** With the numbers of wasm/formats/parquet_pages.h. */
export const ENCODINGS: Partial<Record<Encoding, number>> = {
  PLAIN: 0,
  PLAIN_DICTIONARY: 1,
  RLE_DICTIONARY: 1,
  RLE: 2,
  DELTA_BINARY_PACKED: 3,
  DELTA_LENGTH_BYTE_ARRAY: 4,
  DELTA_BYTE_ARRAY: 5,
  BYTE_STREAM_SPLIT: 6,
};

/** The codecs that the module decompresses itself, in its order. */
const OWN_CODECS: readonly CompressionCodec[] = ['SNAPPY', 'LZ4_RAW', 'LZ4'];

const MAX_HEADER_BYTES = 16 * MIB;
/** DuckDB writes pages of 100 MB. */
const MAX_HELD_BYTES = 1024 * MIB;
/** A dictionary's value also takes a span. */
const SPAN_BYTES = 8;
const BROTLI_START_BYTES = 12 * 1024;

/** What the columns of a row group share. */
export class PageStore {
  readonly module: FormatsModule;
  readonly file: Ranges;
  /** How much a column reads at once. */
  readonly window: number;
  readonly budget: Budget;
  #held = 0;

  constructor(module: FormatsModule, file: Ranges, leaves: number, budget: Budget) {
    this.budget = budget;
    this.module = module;
    this.file = file;
    this.window = Math.max(16 * 1024, Math.min(MIB, Math.floor((16 * MIB) / leaves)));
  }

  /** Counts decompressed bytes against the memory limit, before they are allocated. A negative count releases them. */
  hold(bytes: number): void {
    this.#held += bytes;
    if (this.#held <= MAX_HELD_BYTES) return;
    throw overLimit(
      `the Parquet pages of one row unpack to more than the limit of ${MAX_HELD_BYTES / MIB} MiB`,
      'Have the file written with smaller pages or row groups, or read fewer columns.',
    );
  }
}

export class ColumnPages {
  readonly #store: PageStore;
  readonly #node: ParquetNode;
  readonly #leaf: number;
  readonly #name: string;
  readonly #codec: CompressionCodec;
  /** The bytes that have been read and not yet used. They end at `#next` in the file. */
  #window: Uint8Array = NO_BYTES;
  #next: number;
  readonly #end: number;
  #entriesLeft: number;
  #rowsStarted = 0;
  /** The decompressed sizes of the data pages that the module may still hold. */
  #held: number[] = [];

  /** `leaf` is the node's address in the module. */
  constructor(store: PageStore, node: ParquetNode, leaf: number, column: string, chunk: ColumnChunk | undefined) {
    this.#store = store;
    this.#node = node;
    this.#leaf = leaf;
    this.#name = quoted(column);
    if (chunk?.crypto_metadata) throw encrypted();
    if (chunk?.file_path) throw unsupported('the Parquet file only lists other files', 'Load each of those.');
    const about = chunk?.meta_data;
    if (!about || about.type !== node.own.physical) throw this.#damaged('is not as its schema says');
    const data = Number(about.data_page_offset);
    const dictionary = Number(about.dictionary_page_offset);
    this.#codec = about.codec;
    this.#next = dictionary > 0 && (dictionary < data || !data) ? dictionary : data;
    this.#end = this.#next + Number(about.total_compressed_size);
    this.#entriesLeft = Number(about.num_values);
    if (![this.#next, this.#end, this.#entriesLeft].every(isCount) || this.#end > store.file.size)
      throw this.#damaged('lies outside the file');
  }

  #damaged(reason: string, cause?: unknown): CopyError {
    return damagedParquet(`the column ${this.#name} ${reason}`, undefined, cause);
  }

  get finished(): boolean {
    return this.#entriesLeft === 0;
  }

  /** How many of the group's rows have all their entries queued. A list may go on in the next page. */
  get wholeRows(): number {
    return this.#rowsStarted - (this.#node.own.repetition > 0 && !this.finished ? 1 : 0);
  }

  /** Queues pages until the row after the `done` first ones is whole. */
  async queueAfter(done: number): Promise<void> {
    for (const bytes of this.#held.splice(0, this.#held.length - 1)) this.#store.hold(-bytes);
    while (this.wholeRows <= done) {
      if (this.finished) throw this.#damaged('has too few rows');
      await this.#queuePage();
    }
  }

  /** Makes the window that long, if the file is. Some old writers state too short a length for the column. */
  async #fill(length: number): Promise<void> {
    if (this.#window.length >= length) return;
    const { file, window } = this.#store;
    const from = this.#next - this.#window.length;
    this.#window = await file.slice(from, Math.max(from + length, Math.min(from + length + window, this.#end)));
    this.#next = from + this.#window.length;
  }

  async #take(length: number): Promise<Uint8Array> {
    if (this.#next - this.#window.length + length <= this.#store.file.size) await this.#fill(length);
    if (this.#window.length < length) throw this.#damaged('has a page that is longer than the file');
    const bytes = this.#window.subarray(0, length);
    this.#window = this.#window.subarray(length);
    return bytes;
  }

  async #takeHeader(): Promise<PageHeader> {
    if (this.#next - this.#window.length >= this.#end) throw this.#damaged('has too few values');
    for (let wanted = 64; wanted <= MAX_HEADER_BYTES; wanted *= 8) {
      await this.#fill(wanted);
      const length = measureStruct(this.#window);
      if (length === 'malformed') break;
      if (length === 'short') continue;
      const bytes = await this.#take(length);
      try {
        return parquetHeader({ view: viewOf(bytes), offset: 0 });
      } catch (cause) {
        throw this.#damaged('has a page with no valid header', cause);
      }
    }
    throw this.#damaged('has a page with no valid header');
  }

  /** The first `plain` bytes are never compressed. Returns the page's address. */
  async #decompress(body: Uint8Array, length: number, plain: number): Promise<number> {
    const { module } = this.#store;
    const parts = [body];
    const codec = OWN_CODECS.indexOf(this.#codec);
    if (plain < length && codec < 0) {
      // The Brotli decoder builds its tables anew for each page.
      if (this.#codec === 'BROTLI') await this.#store.budget.step(BROTLI_START_BYTES);
      const decompress = await decompressorFor(this.#codec);
      try {
        parts.splice(0, 1, body.subarray(0, plain), decompress(body.subarray(plain), length - plain));
      } catch (cause) {
        throw this.#damaged(`has a page that cannot be unpacked (${messageOf(cause)})`, cause);
      }
    }
    const given = module.setScratch(...parts);
    const asIs = parts.length > 1 ? length : plain;
    const page =
      given >= asIs && (parts.length === 1 || given === length) && module.call.page_create(length, asIs, given, codec);
    if (!page) throw this.#damaged('has a page that does not unpack to its stated length');
    return page;
  }

  #encodingOf({ data_page_header: first, data_page_header_v2: second }: PageHeader): number {
    const name = (first ?? second)?.encoding;
    const oldLevels =
      (this.#node.own.defined > 0 && first?.definition_level_encoding === 'BIT_PACKED') ||
      (this.#node.own.repetition > 0 && first?.repetition_level_encoding === 'BIT_PACKED');
    const encoding = name && !oldLevels ? ENCODINGS[name] : undefined;
    if (encoding !== undefined) return encoding;
    throw unsupported(
      `the Parquet column ${this.#name} has the encoding ${oldLevels ? 'BIT_PACKED' : (name ?? 'of a later version')}, which cannot be read`,
      "Have the file written with its program's default encodings.",
    );
  }

  async #queuePage(): Promise<void> {
    const { module, budget } = this.#store;
    await budget.step();
    const header = await this.#takeHeader();
    const { type, uncompressed_page_size: length, compressed_page_size: stored, crc } = header;
    const second = type === 'DATA_PAGE_V2' ? header.data_page_header_v2 : undefined;
    const isDictionary = type === 'DICTIONARY_PAGE';
    const count = (isDictionary ? header.dictionary_page_header : (second ?? header.data_page_header))?.num_values;
    const levels = [second?.repetition_levels_byte_length ?? 0, second?.definition_levels_byte_length ?? 0] as const;
    if (type === 'INDEX_PAGE' && isCount(stored)) return void (await this.#take(stored));
    if (!isCount(count) || ![length, stored, ...levels].every(isCount) || levels[0] + levels[1] > length)
      throw this.#damaged('has a page with no valid header');
    if (!isDictionary && count > this.#entriesLeft) throw this.#damaged('has more values than it states');

    const heldBytes = length + (isDictionary ? count * SPAN_BYTES : 0);
    await budget.decompressed(heldBytes);
    this.#store.hold(heldBytes);
    const body = await this.#take(stored);
    if (typeof crc === 'number' && module.call.crc32(module.setScratch(body)) !== crc)
      throw this.#damaged('has a page whose checksum is wrong');
    const isCompressed = this.#codec !== 'UNCOMPRESSED' && second?.is_compressed !== false;
    const page = await this.#decompress(body, length, isCompressed ? levels[0] + levels[1] : length);
    if (isDictionary) {
      if (!module.call.leaf_set_dictionary(this.#leaf, page, count)) throw this.#damaged('has a broken dictionary');
      return;
    }
    const [repetitions, definitions] = second ? levels : [-1, -1];
    const rows = module.call.leaf_add_page(this.#leaf, page, count, this.#encodingOf(header), repetitions, definitions);
    if (rows < 0) throw this.#damaged('has a page with broken levels');
    this.#rowsStarted += rows;
    this.#entriesLeft -= count;
    this.#held.push(length);
  }
}
