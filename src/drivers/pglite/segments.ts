// PGlite takes a COPY's data whole, before the statement starts. To keep memory flat and an abort prompt, a long COPY
// of ours is cut between rows into several.
import { concatBytes, viewOf } from '../../base/bytes.js';
import { binaryHeader, binaryTrailer } from '../../formats/copy/output.js';

export const SEGMENT_BYTES = 8 * 1024 * 1024;

export interface Cut {
  /** A whole COPY's data. */
  segment: Uint8Array[];
  /** The start of the next. */
  rest: Uint8Array[];
}

/** Where the last whole row ends. */
function endOfBinaryRows(bytes: Uint8Array, start: number): number {
  const view = viewOf(bytes);
  for (let end = start; ; ) {
    let at = end + 2;
    let fields = at <= bytes.length ? view.getInt16(end) : -1;
    for (; fields > 0 && at + 4 <= bytes.length; fields--) at += 4 + Math.max(view.getInt32(at), 0);
    if (fields !== 0 || at > bytes.length) return end;
    end = at;
  }
}

/** In the text that we write, a line end inside a value is always `\n`. The segment may have no row. */
export function cutBetweenRows(parts: readonly Uint8Array[], binary: boolean): Cut {
  const bytes = concatBytes(parts);
  const header = binaryHeader();
  const end = binary ? endOfBinaryRows(bytes, header.length) : bytes.lastIndexOf(0x0a) + 1;
  const rows = bytes.subarray(0, end);
  const rest = bytes.slice(end);
  return binary ? { segment: [rows, binaryTrailer()], rest: [header, rest] } : { segment: [rows], rest: [rest] };
}
