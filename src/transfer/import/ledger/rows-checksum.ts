// A checksum of the rows that have been read, by which a resumed load knows that they are still the same.
//
// A checksum of the file's bytes would not do. Readers look ahead, so it would cover the bad row that stopped the load,
// which the user will correct. And a workbook or Parquet is not read from start to end. Ledgers store this checksum, so
// its definition must never change, nor depend on where batches end.
import { encodeText } from '../../../base/bytes.js';
import { MISSING } from '../../../core/batch.js';
import { type BadRow, isBad, type Part } from '../../../formats/table.js';

function mix(sum: number, word: number): number {
  const product = Math.imul(sum ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** A negative length is NULL's. */
function addBytes(seed: number, memory: DataView, start: number, length: number): number {
  let sum = mix(seed, length);
  let at = 0;
  for (; at + 4 <= length; at += 4) sum = mix(sum, memory.getInt32(start + at, true));
  for (; at < length; at++) sum = mix(sum, memory.getUint8(start + at));
  return sum;
}

function addText(seed: number, text: string): number {
  const { buffer, byteOffset, length } = encodeText(text);
  return addBytes(seed, new DataView(buffer), byteOffset, length);
}

export function addRows(previous: number, rows: Part | BadRow): number {
  if (isBad(rows)) return addText(previous, rows.text) >>> 0;
  const { batch, schema } = rows;
  const spans = batch.cellSpans;
  const { width } = batch;
  const memory = new DataView(spans.buffer);
  const cells = Int32Array.from(schema.fields, ({ cell }) => cell);
  const seeds = Int32Array.from(schema.fields, ({ name }) => addText(1, name));
  let sum = previous | 0;
  for (let row = 0; row < batch.rows; row++) {
    // By addition, since rows with keys have their cells in no fixed order.
    let ofRow = 1;
    for (let field = 0; field < cells.length; field++) {
      const at = 2 * (row * width + (cells[field] as number));
      const length = spans[at + 1] as number;
      if (length !== MISSING)
        ofRow = (ofRow + addBytes(seeds[field] as number, memory, (spans[at] as number) >>> 0, length)) | 0;
    }
    sum = mix(sum, ofRow);
  }
  return sum >>> 0;
}
