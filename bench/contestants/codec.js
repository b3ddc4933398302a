// The codec and its peers, in code that runs in Node, Deno and browsers. Each starts from its input in memory.
import { convert, format, parse, parseSync } from 'pg-copy-wasm';
import { inferSchema, initParser } from 'udsv';
import { plainWriter } from './plain-writer.js';
import { Tally } from './tally.js';

// That of Node's file streams.
const CHUNK_BYTES = 65_536;
const CSV = { format: 'csv', header: true };
const decoder = new TextDecoder();

/** A small input is gone through several times in one run, so that the run is long enough to time. */
const contestant =
  (load, work) =>
  async ({ path, passes = 1, ...options }, read) => {
    const input = load(await read(path));
    return async (checking) => {
      let tally;
      for (let pass = 0; pass < (checking ? 1 : passes); pass++) {
        tally = new Tally(checking);
        await work(input, tally, options);
      }
      return tally.digest;
    };
  };

export const fromBytes = (work) => contestant((bytes) => bytes, work);
export const fromRows = (work) => contestant((bytes) => JSON.parse(decoder.decode(bytes)), work);

export function* chunksOf(bytes) {
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES) yield bytes.subarray(at, at + CHUNK_BYTES);
}

export function tallyRows(rows, tally) {
  for (let i = 0; i < rows.length; i++) tally.row(rows[i]);
}

async function tallyBytes(stream, tally) {
  for await (const chunk of stream) tally.bytes(chunk);
}

/** The inputs are ASCII, so this can use the decoder's fast way, which would break a character that a chunk cut. */
function udsvInChunks(bytes, onRow) {
  let parser;
  for (const chunk of chunksOf(bytes)) {
    const text = decoder.decode(chunk);
    parser ??= initParser(inferSchema(text));
    parser.chunk(text, parser.stringArrs, onRow);
  }
  return parser.end();
}

export const oursStreamed = fromBytes(async (bytes, tally) => {
  for await (const rows of parse(chunksOf(bytes), CSV).batches()) tallyRows(rows, tally);
});

export const udsvStreamed = fromBytes((bytes, tally) => udsvInChunks(bytes, tally.row));

export const oursKept = fromBytes((bytes, tally) => tallyRows(parseSync(bytes, CSV), tally));

export const udsvKeptInChunks = fromBytes((bytes, tally) => tallyRows(udsvInChunks(bytes), tally));

export const udsvKeptWhole = fromBytes((bytes, tally) => {
  const text = decoder.decode(bytes);
  tallyRows(initParser(inferSchema(text)).stringArrs(text), tally);
});

export const oursFormat = fromRows((rows, tally, { to }) => tallyBytes(format(rows, { format: to }), tally));

export const plainFormat = fromRows((rows, tally, { to }) => {
  const writer = plainWriter(to, tally.bytes);
  for (let i = 0; i < rows.length; i++) writer.row(rows[i]);
  writer.end();
});

export const oursConvert = fromBytes((bytes, tally, { from = CSV, to, types }) =>
  tallyBytes(convert(chunksOf(bytes), { from, to: { format: to }, types }), tally),
);

export const udsvConvert = fromBytes((bytes, tally) => {
  const writer = plainWriter('text', tally.bytes);
  udsvInChunks(bytes, (row) => {
    // To COPY, an empty cell of CSV is NULL.
    for (let i = 0; i < row.length; i++) if (row[i] === '') row[i] = null;
    writer.row(row);
  });
  writer.end();
});
