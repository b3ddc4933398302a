// One call on one of the awkward inputs. Each gives the number of rows that it dealt with.
import { connect, convert, exportFile, exportRows, importFile, parse } from 'pg-copy-wasm';
import { INPUTS } from '../awkward-inputs.js';

async function sum(parts, count) {
  let total = 0;
  for await (const part of parts) total += count(part);
  return total;
}

function lineFeedsIn(chunk) {
  const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
  let count = 0;
  for (let at = bytes.indexOf(10); at >= 0; at = bytes.indexOf(10, at + 1)) count++;
  return count;
}

const rowsIn = (rows) => sum(rows.batches(), (batch) => batch.length);

const CALLS = {
  parse: ({ file }, size) => rowsIn(parse(file(size), { format: 'csv', header: true })),
  convert: ({ file, options }, size) =>
    sum(convert(file(size), { ...options, from: 'auto', to: { format: 'text' } }), lineFeedsIn),
  importFile: async ({ file, options }, size, db) => (await importFile(db, 't', file(size), options)).loaded,
  rejects: async ({ file, options }, size, db) =>
    (await importFile(db, 't', file(size), { ...options, onError: 'reject', onReject() {} })).rejected,
  exportRows: ({ query }, size, db) => rowsIn(exportRows(db, { query: query(size) })),
  exportFile: ({ query }, size, db) => sum(exportFile(db, { query: query(size) }, { format: 'csv' }), lineFeedsIn),
};

export async function awkward({ input, call, size, url }) {
  const db = await connect(url);
  return () => CALLS[call](INPUTS[input], size, db);
}
