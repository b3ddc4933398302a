// The codec's peers that are written for Node.
import { parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import Papa from 'papaparse';
import { stringify as printUuid } from 'uuid';
import { fromBytes, fromRows, tallyRows } from './codec.js';

const BATCH_ROWS = 16;

export const papaParse = fromBytes((bytes, tally) => {
  const { data } = Papa.parse(bytes.toString(), { delimiter: ',' });
  // The header comes first, and a last line end makes an empty row.
  tallyRows(data.slice(1, bytes.at(-1) === 10 ? -1 : undefined), tally);
});

export const csvParse = fromBytes((bytes, tally) => tallyRows(parse(bytes, { from: 2 }), tally));

/** Its sync API on small batches is faster than its stream, and than one call for all the rows. */
export const csvStringify = fromRows((rows, tally) => {
  for (let at = 0; at < rows.length; at += BATCH_ROWS)
    tally.bytes(Buffer.from(stringify(rows.slice(at, at + BATCH_ROWS))));
});

const HEADER_BYTES = 19;
const encoder = new TextEncoder();

export const printUuids = fromBytes((bytes, tally) => {
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  for (let at = HEADER_BYTES; view.getInt16(at) > 0; ) {
    const ids = new Array(view.getInt32(at + 18));
    at += 26;
    for (let i = 0; i < ids.length; i++, at += 20) ids[i] = printUuid(bytes, at + 4);
    tally.bytes(encoder.encode(`{${ids.join(',')}}\n`));
  }
});

export const printInts = fromBytes((bytes, tally) => {
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  for (let at = HEADER_BYTES; view.getInt16(at) > 0; ) {
    const lines = [];
    for (; lines.length < 4096 && view.getInt16(at) > 0; at += 26) {
      lines.push([view.getInt32(at + 6), view.getInt32(at + 14), view.getInt32(at + 22)].join('\t'));
    }
    tally.bytes(encoder.encode(`${lines.join('\n')}\n`));
  }
});
