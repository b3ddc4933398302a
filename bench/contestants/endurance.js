import { createReadStream } from 'node:fs';
import { connect, exportFile } from 'pg-copy-wasm';
import { LineSum } from './tally.js';

async function sumOf(chunks) {
  const lines = new LineSum();
  for await (const chunk of chunks) lines.add(chunk);
  return lines.sum;
}

export const readFile =
  ({ path }) =>
  () =>
    sumOf(createReadStream(path));

export async function exportCsv({ url }) {
  const db = await connect(url);
  return () => sumOf(exportFile(db, { table: 't' }, { format: 'csv', header: true }));
}
