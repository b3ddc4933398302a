// pandas stores an index such as 101, 102, 103 as its start and step. Here it becomes a column like any other.
import type { FileMetaData } from 'hyparquet';
import type { FormatsModule } from '../../core/formats-module.js';
import { integerType } from '../columnar/nodes.js';
import type { RangeIndex } from '../columnar/pandas.js';
import { ENCODINGS } from './pages.js';
import type { ParquetNode } from './schema.js';

/**
 * No node if the range's length is not the file's row count, as when the file is part of a DataFrame. pandas ignores it
 * too.
 */
export function rangeNodes(range: RangeIndex | undefined, { row_groups: groups }: FileMetaData): ParquetNode[] {
  const rows = groups.reduce((sum, group) => sum + Number(group.num_rows), 0);
  if (!range) return [];
  const { name, start, stop, step } = range;
  const exact = [start, stop, step].every(Number.isSafeInteger);
  if (exact && Math.ceil((stop - start) / step) !== rows) return [];
  const leaf = { type: integerType(64, true), size: 8 };
  const own = { defined: 0, repetition: 0, range };
  return [{ name, shape: 'value', children: [], leaf, own, unreadable: exact ? undefined : 'an index past 2^53' }];
}

const varint = (n: bigint): number[] => (n < 128n ? [Number(n)] : [Number(n & 127n) | 128, ...varint(n >> 7n)]);
const zigzag = (n: bigint): number[] => varint(n < 0n ? -2n * n - 1n : 2n * n);

/** Queues a row group's values as one page of differences. They are all the same, and so take no bits. */
export function queueRange(module: FormatsModule, leaf: number, range: RangeIndex, before: number, rows: number): void {
  const step = BigInt(range.step);
  const blockSize = 2n ** 31n - 128n;
  const miniblocks = 1n;
  const first = BigInt(range.start) + BigInt(before) * step;
  const header = [blockSize, miniblocks, BigInt(rows)].flatMap(varint);
  const length = module.setScratch(Uint8Array.of(...header, ...zigzag(first), ...zigzag(step), 0));
  const page = module.call.page_create(length, length, length, 0);
  module.call.leaf_add_page(leaf, page, rows, ENCODINGS.DELTA_BINARY_PACKED as number, -1, -1);
}
