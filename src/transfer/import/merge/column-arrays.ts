// From encoded rows to one binary array for each column, which is how a query takes a set of rows.
// An element of such an array has the same form as a field of binary COPY: a length, then the bytes.
import { viewOf } from '../../../base/bytes.js';
import type { Piece, PieceRow } from '../piece.js';

const ARRAY_HEADER_BYTES = 20;
const INT4_OID = 23;
const [TAB, NEWLINE, BACKSLASH, CAPITAL_N] = [9, 10, 92, 78];
/** By the letter after the backslash: \b, \f, \n, \r, \t and \v. */
const ESCAPES: Record<number, number> = { 98: 8, 102: 12, 110: 10, 114: 13, 116: 9, 118: 11 };

/** A piece's fields. Each row has a start for each of them, and then the end of the last. */
export interface Fields {
  view: DataView;
  bytes: Uint8Array;
  starts: Uint32Array;
  stride: number;
}

export function binaryFields({ bytes, rows }: Piece, width: number): Fields {
  const [view, starts] = [viewOf(bytes), new Uint32Array(rows * (width + 1))];
  for (let at = 0, next = 0; next < starts.length; ) {
    at += 2;
    for (let column = 0; column < width; column++) {
      starts[next++] = at;
      at += 4 + Math.max(view.getInt32(at), 0);
    }
    starts[next++] = at;
  }
  return { view, bytes, starts, stride: width + 1 };
}

/** For a piece that was encoded for text COPY. */
export function textFields({ bytes: text, rows }: Piece, width: number): Fields {
  const bytes = new Uint8Array(text.length + 4 * rows * width);
  const [view, starts] = [viewOf(bytes), new Uint32Array(rows * (width + 1))];
  for (let from = 0, to = 0, next = 0; next < starts.length; ) {
    for (let column = 0; column < width; column++) {
      const start = to;
      const isNull = text[from] === BACKSLASH && text[from + 1] === CAPITAL_N;
      starts[next++] = start;
      to += 4;
      if (isNull) from += 2;
      for (let byte = text[from++] as number; byte !== TAB && byte !== NEWLINE; byte = text[from++] as number) {
        if (byte === BACKSLASH) byte = ESCAPES[text[from++] as number] ?? (text[from - 1] as number);
        bytes[to++] = byte;
      }
      view.setInt32(start, isNull ? -1 : to - start - 4);
    }
    starts[next++] = to;
  }
  return { view, bytes, starts, stride: width + 1 };
}

function emptyArray(elementOid: number, length: number, bytes: number): Uint8Array {
  const array = new Uint8Array(ARRAY_HEADER_BYTES + bytes);
  [1, 1, elementOid, length, 1].forEach((word, index) => void viewOf(array).setInt32(4 * index, word));
  return array;
}

/** One column of rows that all have it in the same place. */
export function columnArray(
  rows: readonly PieceRow[],
  fieldsOf: (piece: Piece) => Fields,
  place: number,
  elementOid: number,
): Uint8Array {
  let size = 0;
  let piece: Piece | undefined;
  let fields!: Fields;
  const firstOf = (row: PieceRow) => {
    if (row.piece !== piece) fields = fieldsOf(row.piece);
    piece = row.piece;
    return row.index * fields.stride + place;
  };
  for (const row of rows) {
    const at = firstOf(row);
    size += (fields.starts[at + 1] as number) - (fields.starts[at] as number);
  }
  const array = emptyArray(elementOid, rows.length, size);
  const out = viewOf(array);
  let to = ARRAY_HEADER_BYTES;
  for (const row of rows) {
    const at = firstOf(row);
    const { view, bytes, starts } = fields;
    let from = starts[at] as number;
    const end = starts[at + 1] as number;
    // A view costs more than a short loop.
    if (end - from > 128) {
      array.set(bytes.subarray(from, end), to);
      to += end - from;
      continue;
    }
    for (; from + 4 <= end; from += 4, to += 4) out.setInt32(to, view.getInt32(from, true), true);
    while (from < end) array[to++] = bytes[from++] as number;
  }
  return array;
}

export function numberArray(rows: readonly { n: number }[]): Uint8Array {
  const array = emptyArray(INT4_OID, rows.length, 8 * rows.length);
  const view = viewOf(array);
  rows.forEach(({ n }, index) => {
    view.setInt32(ARRAY_HEADER_BYTES + 8 * index, 4);
    view.setInt32(ARRAY_HEADER_BYTES + 8 * index + 4, n);
  });
  return array;
}
