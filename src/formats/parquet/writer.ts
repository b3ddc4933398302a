// Writes Parquet a row group at a time. The pages come from wasm/formats/parquet_chunks.h, and hyparquet-writer makes the footer.
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { concatBytes, encodeText } from '../../base/bytes.js';
import type { Bytes } from '../../core/slice.js';
import { BatchBuilder } from '../columnar/batches.js';
import type { BatchColumn } from '../columnar/column-types.js';
import type { WrittenColumn } from '../written-columns.js';
import { BOUND_BYTES, readBounds } from './statistics.js';
import { conversionOf, elementsOf, leafElement } from './written-types.js';

// hyparquet-writer has its own version of these types.
type RowGroup = Parameters<typeof writeMetadata>[1]['row_groups'][number];
type ColumnChunk = RowGroup['columns'][number];

/** The size of a row group's values, before they are encoded. */
const GROUP_BYTES = 16 * 2 ** 20;
/** A row group leaves in chunks of about this size. */
const CHUNK_BYTES = 2 ** 20;
const MAGIC = 'PAR1';

class ParquetFile {
  readonly #batches: BatchBuilder;
  readonly #columns: readonly BatchColumn[];
  /** The address of the `row_group`. */
  readonly #group: number;
  readonly #written: RowGroup[] = [];
  #offset = MAGIC.length;

  constructor(batches: BatchBuilder, columns: readonly BatchColumn[]) {
    this.#batches = batches;
    this.#columns = columns;
    this.#group = batches.module.call.row_group_create(columns.length);
  }

  /** Encodes the next row group, and says how many rows it has. */
  async fillGroup(): Promise<number> {
    const batches = this.#batches;
    const { call } = this.#batches.module;
    call.row_group_clear(this.#group);
    let rows = 0;
    for (let bytes = 0; bytes < GROUP_BYTES; bytes += batches.bytes) {
      const count = await batches.next();
      if (count === 0) break;
      call.row_group_add(this.#group, batches.at);
      rows += count;
    }
    call.row_group_finish(this.#group, batches.at);
    return rows;
  }

  /** The column's chunk, which goes next into the file, and what the footer says of it. */
  #takeChunk(
    column: BatchColumn,
    index: number,
  ): { parts: Uint8Array[]; described: ColumnChunk; uncompressedBytes: number } {
    const { module } = this.#batches;
    const at = module.call.row_group_chunk(this.#group, index);
    const [entries = 0, values = 0, uncompressedBytes = 0] = module.words(at, 3);
    const dictionary = module.content(at + 12);
    const pages = module.content(at + 24);
    const start = this.#offset;
    this.#offset += dictionary.length + pages.length;
    const meta_data: ColumnChunk['meta_data'] = {
      type: leafElement(column).type as NonNullable<ColumnChunk['meta_data']>['type'],
      encodings: dictionary.length > 0 ? ['PLAIN', 'RLE', 'RLE_DICTIONARY'] : ['PLAIN', 'RLE'],
      path_in_schema: elementsOf(column).map(({ name }) => name),
      codec: 'SNAPPY',
      num_values: BigInt(entries),
      total_uncompressed_size: BigInt(uncompressedBytes),
      total_compressed_size: BigInt(this.#offset - start),
      data_page_offset: BigInt(start + dictionary.length),
      ...(dictionary.length > 0 && { dictionary_page_offset: BigInt(start) }),
      statistics: { null_count: BigInt(entries - values), ...readBounds(module, at + 36, column) },
    };
    return { parts: [dictionary, pages], described: { file_offset: 0n, meta_data }, uncompressedBytes };
  }

  *takeGroup(rows: number): Generator<Uint8Array, void> {
    const start = this.#offset;
    const chunks = this.#columns.map((column, index) => this.#takeChunk(column, index));
    this.#written.push({
      columns: chunks.map(({ described }) => described),
      num_rows: BigInt(rows),
      total_byte_size: BigInt(chunks.reduce((sum, { uncompressedBytes }) => sum + uncompressedBytes, 0)),
      file_offset: BigInt(start),
      total_compressed_size: BigInt(this.#offset - start),
    });
    let waiting: Uint8Array[] = [];
    let bytes = 0;
    for (const part of chunks.flatMap(({ parts }) => parts)) {
      for (let at = 0; at < part.length; at += CHUNK_BYTES) {
        const piece = part.subarray(at, at + CHUNK_BYTES);
        waiting.push(piece);
        bytes += piece.length;
        if (bytes < CHUNK_BYTES) continue;
        yield copyOf(waiting);
        waiting = [];
        bytes = 0;
      }
    }
    if (bytes > 0) yield copyOf(waiting);
  }

  footer(): Uint8Array {
    const output = new ByteWriter();
    const metadata = {
      version: 1,
      created_by: 'pg-copy-wasm',
      schema: [{ name: 'root', num_children: this.#columns.length }, ...this.#columns.flatMap(elementsOf)],
      num_rows: this.#written.reduce((sum, { num_rows }) => sum + num_rows, 0n),
      row_groups: this.#written,
      metadata_length: 0,
    };
    writeMetadata(output, metadata, BOUND_BYTES);
    return concatBytes([output.getBytes(), encodeText(MAGIC)]);
  }
}

const copyOf = (views: Uint8Array[]) =>
  views.length === 1 ? new Uint8Array(views[0] as Uint8Array) : concatBytes(views);

export async function* writeParquet(
  columns: readonly WrittenColumn[],
  rows: AsyncIterable<Bytes>,
): AsyncGenerator<Uint8Array, void> {
  const batches = new BatchBuilder({ name: 'Parquet', conversionOf }, columns, rows);
  try {
    const file = new ParquetFile(batches, await batches.open());
    // Before any output, so that a refused export has no first bytes.
    let count = await file.fillGroup();
    yield encodeText(MAGIC);
    for (; count > 0; count = await file.fillGroup()) yield* file.takeGroup(count);
    yield file.footer();
  } finally {
    await batches.close();
  }
}
