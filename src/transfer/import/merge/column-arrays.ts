// From encoded rows to one binary array for each column, as an INSERT takes them.
import { concatBytes, viewOf } from '../../../base/bytes.js';
import { formatSync } from '../../../codec/format.js';
import { parseSync } from '../../../codec/parse.js';
import type { Kind } from '../../../core/kinds.js';
import { binaryHeader, binaryTrailer } from '../../../formats/copy/output.js';
import { oidOf } from '../../../schema/types.js';

const ARRAY_HEADER_BYTES = 20;

/** Calls `visit` with each field of binary COPY rows, its length included. An array's elements have the same form. */
function forEachField(
  parts: readonly Uint8Array[],
  width: number,
  visit: (column: number, bytes: Uint8Array, start: number, end: number) => void,
) {
  for (const bytes of parts) {
    const view = viewOf(bytes);
    for (let at = 0; at < bytes.length; ) {
      at += 2;
      for (let column = 0; column < width; column++) {
        const end = at + 4 + Math.max(view.getInt32(at), 0);
        visit(column, bytes, at, end);
        at = end;
      }
    }
  }
}

/** `parts` hold that many rows, in the binary format's framing. */
export function columnArrays(parts: readonly Uint8Array[], rows: number, kinds: readonly Kind[]): Uint8Array[] {
  const ends = kinds.map(() => ARRAY_HEADER_BYTES);
  forEachField(parts, kinds.length, (column, _, start, end) => {
    (ends[column] as number) += end - start;
  });
  const arrays = kinds.map((kind, column) => {
    const array = new Uint8Array(ends[column] as number);
    [1, 1, oidOf(kind), rows, 1].forEach((word, index) => void viewOf(array).setInt32(4 * index, word));
    return array;
  });
  ends.fill(ARRAY_HEADER_BYTES);
  forEachField(parts, kinds.length, (column, bytes, start, end) => {
    const array = arrays[column] as Uint8Array;
    let to = ends[column] as number;
    ends[column] = to + end - start;
    // A view costs more than a short loop.
    if (end - start > 64) array.set(bytes.subarray(start, end), to);
    else for (let from = start; from < end; from++) array[to++] = bytes[from] as number;
  });
  return arrays;
}

/** Puts rows of text COPY into that framing. It is slow, and only for the few rows that must change statements. */
export function reframe(parts: readonly Uint8Array[], width: number, maxRowBytes: number | undefined): Uint8Array[] {
  const rows = parseSync(concatBytes(parts), { format: 'text', maxRowBytes });
  const bytes = formatSync(rows, { format: 'binary', types: Array(width).fill('text'), maxRowBytes });
  return [bytes.subarray(binaryHeader().length, -binaryTrailer().length)];
}
