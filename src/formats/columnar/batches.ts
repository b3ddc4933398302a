// Turns binary COPY into batches of columns in Arrow's layout, for the writers of Parquet and Arrow. It wraps
// wasm/formats/columnar.h.
import { decodeText } from '../../base/bytes.js';
import { CopyError, quoted } from '../../base/error.js';
import { problemError } from '../../base/problem.js';
import { FormatsModule } from '../../core/formats-module.js';
import type { Bytes } from '../../core/slice.js';
import { findRepeated } from '../../schema/columns.js';
import { Blocks } from '../blocks.js';
import type { WrittenColumn } from '../written-columns.js';
import { type BatchColumn, batchColumn, CONVERSIONS, type Conversion } from './column-types.js';
import { chooseDecimals } from './decimals.js';
import { HeldChunks } from './held-chunks.js';

const BATCH_BYTES = 2 ** 20;
/** Each column has a header in each batch, so a wide table has larger batches. */
const COLUMN_BYTES = 4096;
/** A numeric of ten bytes can print as 130,000 digits, so a block's size does not bound that of its text. */
const PRINTED_NUMERIC_ROWS = 64;
const STATUSES = ['ok', 'unfit', 'nested', 'damaged'] as const;
const ARRAY_BYTES = 44;

export interface ColumnarFormat {
  name: 'Parquet' | 'Arrow';
  /** The conversion to use in place of the default, if this format stores the column's type differently. */
  conversionOf(column: BatchColumn): Conversion | undefined;
}

/** Its buffers are views of the module's memory. */
export interface ArrowArray {
  length: number;
  nullCount: number;
  validity: Uint8Array;
  offsets: Uint8Array;
  values: Uint8Array;
}

function checkNames(columns: readonly WrittenColumn[], { name: format }: ColumnarFormat): void {
  const column = findRepeated(columns.map(({ name }) => name));
  if (column !== undefined) {
    const message = `two columns are named ${quoted(column)}, as none in ${format} may be`;
    throw new CopyError(message, { code: '42701', column, hint: 'Give each column a name of its own.' });
  }
  if (columns.length === 0) throw new CopyError(`a file in ${format} needs at least one column`, { code: '42P16' });
}

/** Call `open` first, and `close` whatever happens. */
export class BatchBuilder {
  readonly module = new FormatsModule();
  /** The address of the `columnar` struct in the module. */
  readonly at: number;
  readonly #format: ColumnarFormat;
  readonly #source: readonly WrittenColumn[];
  readonly #held: HeldChunks;
  readonly #blocks: Blocks;
  #columns: BatchColumn[] = [];

  constructor(format: ColumnarFormat, columns: readonly WrittenColumn[], rows: AsyncIterable<Bytes>) {
    checkNames(columns, format);
    this.#format = format;
    this.#source = columns;
    this.#held = new HeldChunks(rows);
    this.#blocks = new Blocks(this.module, columns, this.#held.again());
    this.at = this.module.call.columnar_create(columns.length);
  }

  /** Chooses the columns' types, for which it may have to read all the rows. */
  async open(): Promise<readonly BatchColumn[]> {
    const decimals = await chooseDecimals(this.module, this.at, this.#source, this.#held);
    this.#columns = this.#source.map((source, index) => {
      const column = batchColumn(source, decimals[index]);
      const conversion = this.#format.conversionOf(column) ?? column.conversion;
      const { precision = 0, scale = 0 } = column.decimal ?? {};
      this.module.call.columnar_set_column(
        this.at,
        index,
        CONVERSIONS.indexOf(conversion),
        column.isList,
        precision,
        scale,
      );
      return { ...column, conversion };
    });
    return this.#columns;
  }

  /** About the size of the batch. */
  get bytes(): number {
    return this.module.words(this.at, 1)[0] as number;
  }

  /** Makes the next batch, and says how many rows it has. 0 is the end. */
  async next(): Promise<number> {
    const { call } = this.module;
    call.columnar_clear(this.at);
    const printsNumeric = this.#columns.some(
      ({ conversion }, index) => conversion === 'printed' && this.#source[index]?.type.kind === 'numeric',
    );
    let rows = 0;
    while (this.bytes < Math.max(BATCH_BYTES, COLUMN_BYTES * this.#columns.length)) {
      const count = await this.#blocks.next(printsNumeric ? PRINTED_NUMERIC_ROWS : undefined);
      if (count === 0) break;
      const status = STATUSES[call.columnar_add(this.at, this.#blocks.at)];
      if (status !== 'ok') throw this.#failure(status);
      rows += count;
    }
    return rows;
  }

  #failure(status: (typeof STATUSES)[number] | undefined): CopyError {
    const [, index = 0, row = 0] = this.module.words(this.at, 3);
    const { name: column, decimal } = this.#columns[index] as BatchColumn;
    const format = this.#format.name;
    const line = this.#blocks.rowsBefore + row + 1;
    if (status === 'damaged')
      return problemError({ code: '22P03', reason: 'incorrect binary data format', line, column });
    const typeName = decimal
      ? `${format}'s decimal(${decimal.precision},${decimal.scale})`
      : `the type that the column has in ${format}`;
    const reason =
      status === 'nested'
        ? `the array has several dimensions, and a list in ${format} has one`
        : `${quoted(decodeText(this.module.content(this.at + 12)))} does not fit ${typeName}`;
    const hint = `Cast the column to text${decimal && status === 'unfit' ? ', or to a plain numeric' : ' or jsonb'}.`;
    return problemError({ code: '22003', reason, hint, line, column });
  }

  /** A column of the current batch: its values (`leaves`), or for a column of lists, the lists that group them. */
  array(index: number, part: 'lists' | 'leaves'): ArrowArray {
    const { module } = this;
    const at = module.call.columnar_column(this.at, index) + (part === 'lists' ? 0 : ARRAY_BYTES);
    const [length = 0, nullCount = 0] = module.words(at, 2);
    return {
      length,
      nullCount,
      validity: module.content(at + 8),
      offsets: module.content(at + 20),
      values: module.content(at + 32),
    };
  }

  close(): Promise<void> {
    return this.#held.close();
  }
}
