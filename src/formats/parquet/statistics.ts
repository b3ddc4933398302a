// Reads a column chunk's minimum and maximum, the `bounds` of wasm/formats/parquet_bounds.h, for the footer's
// statistics.
import type { FormatsModule } from '../../core/formats-module.js';
import type { BatchColumn } from '../columnar/column-types.js';
import { leafElement } from './written-types.js';

/** The footer keeps this much of a string, and rounds the greatest up. */
export const BOUND_BYTES = 64;
const BOUND_STRUCT_BYTES = 80;
const KNOWN = 1;

type Bound = boolean | number | bigint | Uint8Array;

/** A zero that bounds floats must stand for both zeros. */
function boundOf(column: BatchColumn, bytes: Uint8Array, zero: number): Bound {
  const view = new DataView(bytes.buffer);
  switch (leafElement(column).type) {
    case 'BOOLEAN':
      return bytes[0] === 1;
    case 'INT32':
      return view.getInt32(0, true);
    case 'INT64':
      return view.getBigInt64(0, true);
    case 'FLOAT':
      return view.getFloat32(0, true) || zero;
    case 'DOUBLE':
      return view.getFloat64(0, true) || zero;
    default:
      return column.decimal ? (view.getBigInt64(0) << 64n) | view.getBigUint64(8) : bytes;
  }
}

export function readBounds(
  module: FormatsModule,
  at: number,
  column: BatchColumn,
): { min_value?: Bound; max_value?: Bound } {
  if (module.words(at, 1)[0] !== KNOWN) return {};
  const bytesAt = (bound: number) => module.bytes(bound + 4, module.words(bound, 1)[0] as number).slice();
  const least = bytesAt(at + 4);
  const greatest = bytesAt(at + 4 + BOUND_STRUCT_BYTES);
  // A truncated maximum must be rounded up, which may be impossible if it begins with the highest bytes or characters.
  if (greatest.length > BOUND_BYTES && (greatest[0] as number) >= 0xf4) return {};
  return { min_value: boundOf(column, least, -0), max_value: boundOf(column, greatest, 0) };
}
