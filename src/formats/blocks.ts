// Cuts binary COPY into blocks of columns, for the writers of JSON, workbooks, Parquet and Arrow. It wraps
// wasm/formats/blocks.h.
import { CopyError } from '../base/error.js';
import type { FormatsModule } from '../core/formats-module.js';
import { KINDS } from '../core/kinds.js';
import { type Bytes, viewOfBytes } from '../core/slice.js';
import { arrivingType, type WrittenColumn } from './written-columns.js';

const NEED_INPUT = 0;
const ENDED = -1;

/** Reads chunks of binary COPY into the module, a block of rows at a time. */
export class Blocks {
  /** The address of the `blocks` struct in the module. */
  readonly at: number;
  /** How many rows came before the present block. */
  rowsBefore = 0;
  #count = 0;
  readonly #module: FormatsModule;
  readonly #chunks: AsyncIterator<Bytes>;

  constructor(module: FormatsModule, columns: readonly WrittenColumn[], chunks: AsyncIterable<Bytes>) {
    this.#module = module;
    this.#chunks = chunks[Symbol.asyncIterator]();
    this.at = module.call.blocks_create(columns.length);
    columns.forEach((column, index) => {
      const { array } = arrivingType(column);
      const kind = KINDS.indexOf(column.type.kind);
      const delimiter = array?.delimiter.charCodeAt(0) ?? 0;
      module.call.blocks_set_column(this.at, index, kind, delimiter, array?.elementOid ?? 0, column.printed);
    });
  }

  /**
   * Makes the next block, of up to `most` rows, and returns its row count. 0 means that the source ended with no error.
   */
  async next(most = 2 ** 30): Promise<number> {
    const module = this.#module;
    this.rowsBefore += this.#count;
    this.#count = 0;
    for (;;) {
      const count = module.call.blocks_next(this.at, most);
      if (count > 0) {
        this.#count = count;
        return count;
      }
      // A source may still fail after its last row, so it is read to its end.
      const chunk = count === NEED_INPUT || count === ENDED ? await this.#chunks.next() : undefined;
      if (chunk?.done && count === ENDED) return 0;
      if (!chunk || chunk.done) throw new CopyError('the rows are not in the binary COPY format', { code: '22P04' });
      const bytes = viewOfBytes(chunk.value);
      module.bytes(module.call.blocks_add_input(this.at, bytes.length), bytes.length).set(bytes);
    }
  }
}
