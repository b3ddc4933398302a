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
export function textFields({ bytes: text, rows }: Pick<Piece, 'bytes' | 'rows'>, width: number): Fields {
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

/** Consecutive rows of one piece. */
export interface Run {
  piece: Piece;
  from: number;
  to: number;
}

export function runsOf(rows: readonly PieceRow[]): Run[] {
  const runs: Run[] = [];
  let run: Run | undefined;
  for (const { piece, index } of rows) {
    if (run?.piece === piece && run.to === index) run.to++;
    else {
      run = { piece, from: index, to: index + 1 };
      runs.push(run);
    }
  }
  return runs;
}

/** Where a piece has the fields of one column. */
export type ColumnFields = [fields: Fields, place: number];

function sizeOfFields([{ starts, stride }, place]: ColumnFields, { from, to }: Run): number {
  let size = 0;
  for (let at = from * stride + place; at < to * stride; at += stride)
    size += (starts[at + 1] as number) - (starts[at] as number);
  return size;
}

/** Returns where they end in `out`, which must have seven bytes to spare. */
function copyFields([fields, place]: ColumnFields, run: Run, out: Uint8Array, start: number): number {
  const [{ view, bytes, starts, stride }, outView] = [fields, viewOf(out)];
  let to = start;
  for (let at = run.from * stride + place; at < run.to * stride; at += stride) {
    const from = starts[at] as number;
    const length = (starts[at + 1] as number) - from;
    // A view costs more than a short loop, and whole words are copied even past the field's end.
    if (length > 128 || from + length + 7 > bytes.length) {
      out.set(bytes.subarray(from, from + length), to);
    } else {
      for (let i = 0; i < length; i += 8) {
        outView.setInt32(to + i, view.getInt32(from + i, true), true);
        outView.setInt32(to + i + 4, view.getInt32(from + i + 4, true), true);
      }
    }
    to += length;
  }
  return to;
}

export function columnArray(
  runs: readonly Run[],
  fieldsOf: (piece: Piece) => ColumnFields,
  elementOid: number,
): Uint8Array {
  let [length, size, end] = [0, 0, ARRAY_HEADER_BYTES];
  for (const run of runs) {
    length += run.to - run.from;
    size += sizeOfFields(fieldsOf(run.piece), run);
  }
  const array = emptyArray(elementOid, length, size + 7);
  for (const run of runs) end = copyFields(fieldsOf(run.piece), run, array, end);
  return array.subarray(0, end);
}

export function numberArray(rows: readonly { n: number }[]): Uint8Array {
  const array = emptyArray(INT4_OID, rows.length, 8 * rows.length);
  const view = viewOf(array);
  let at = ARRAY_HEADER_BYTES;
  for (const { n } of rows) {
    view.setInt32(at, 4);
    view.setInt32(at + 4, n);
    at += 8;
  }
  return array;
}
