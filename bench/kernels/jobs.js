// The kernels' jobs, on chunks that were just copied into wasm, and so are in cache. Only the kernel is timed.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { digestOfBytes, digestOfRows, Tally } from '../contestants/tally.js';
import { BIRDSTRIKES, input } from '../inputs/inputs.js';
import { toCsv, toText, WORKLOADS } from '../workloads.js';
import { Batch, Reader, useCore, Writer, withOwner } from './internals.js';

const CHUNK_BYTES = 128 * 1024;
const BINARY_HEADER_BYTES = 19;

export const SYNTAX = {
  csv: { format: 'csv', delimiter: ',', quote: '"', escape: '"', null: '', maxRowBytes: 2 ** 26 },
  text: { format: 'text', delimiter: '\t', null: '\\N', maxRowBytes: 2 ** 26 },
  binary: { format: 'binary', delimiter: '\t', null: '', maxRowBytes: 2 ** 26 },
};

/** Each chunk begins with a record. In CSV, a line end after an odd number of quotes is inside a field. */
function wholeRecords(bytes, quote) {
  const chunks = [];
  for (let at = 0, start = 0, quoted = false; at < bytes.length; at++) {
    if (bytes[at] === quote) quoted = !quoted;
    if (at < bytes.length - 1 && (bytes[at] !== 10 || quoted || at - start < CHUNK_BYTES)) continue;
    chunks.push(bytes.subarray(start, at + 1));
    start = at + 1;
  }
  return chunks;
}

function wholeBinaryRows(bytes) {
  const chunks = [];
  for (let at = BINARY_HEADER_BYTES; bytes.readInt16BE(at) > 0; ) {
    const start = at;
    while (at - start < CHUNK_BYTES && bytes.readInt16BE(at) > 0) {
      let fields = bytes.readInt16BE(at);
      for (at += 2; fields--; ) at += 4 + bytes.readInt32BE(at);
    }
    chunks.push(bytes.subarray(start, at));
  }
  return chunks;
}

/** A job is { chunks, width, from, to?, type?, expected }. One with no `to` is timed reading. */
export function textJobs(name) {
  const rows = WORKLOADS[name].rows?.() ?? parse(readFileSync(BIRDSTRIKES));
  const width = rows[0].length;
  // Text has nothing to undo in a quote, so there the quotes become backslashes.
  const replaced = rows.map((row) => row.map((cell) => cell?.replaceAll('"', '\\')));
  const csv = toCsv(rows);
  const text = toText(replaced);
  const fromCsv = { chunks: wholeRecords(csv, 34), width, from: 'csv' };
  const fromText = { chunks: wholeRecords(text), width, from: 'text' };
  return {
    'field boundaries': { ...fromCsv, countsFields: true, expected: `${rows.length * width}:0` },
    'CSV in': { ...fromCsv, expected: digestOfRows(rows) },
    'text in': { ...fromText, expected: digestOfRows(replaced) },
    'CSV out': { ...fromCsv, to: 'csv', expected: digestOfBytes(csv) },
    'text out': { ...fromText, to: 'text', expected: digestOfBytes(text) },
  };
}

export function printingJob(name, type) {
  const { path, digests } = input(name, 'binary');
  const bytes = readFileSync(path);
  const header = bytes.subarray(0, BINARY_HEADER_BYTES);
  const width = WORKLOADS[name].types.length;
  return { header, chunks: wholeBinaryRows(bytes), width, from: 'binary', to: 'text', type, expected: digests.text };
}

/** `work(timed, tally)` does the job, and passes each call that is to count through `timed`. */
export function kernelContestant({ expected }, work) {
  return {
    selfTimed: true,
    run(checking) {
      const tally = new Tally(checking);
      let ms = 0;
      work((call) => {
        const started = performance.now();
        const result = call();
        ms += performance.now() - started;
        return result;
      }, tally);
      return { ms, digest: tally.digest };
    },
    check: ({ digest }) => assert.equal(digest, expected),
  };
}

export function tallyCells(tally, rows, width, cell) {
  if (!tally.checking) return;
  for (let row = 0; row < rows; row++) tally.row(Array.from({ length: width }, (_, column) => cell(row, column)));
}

function* batchesOf(reader, chunks, next) {
  for (const chunk of chunks) {
    reader.push(chunk);
    for (let batch = next(); batch instanceof Batch; batch = next()) yield batch;
  }
}

function countFields(owner, { chunks, from }, timed, tally) {
  for (const chunk of chunks) {
    const reader = new Reader(owner, SYNTAX[from]);
    reader.push(chunk);
    tally.count += timed(() => owner.core.call.reader_count_fields(reader.handle));
    reader.close();
  }
}

function read(owner, { chunks, width, from }, timed, tally) {
  const reader = new Reader(owner, SYNTAX[from]);
  reader.setColumns(width);
  for (const batch of batchesOf(reader, chunks, () => timed(() => reader.next()))) {
    tallyCells(tally, batch.rows, width, (row, column) => batch.cell(row, column));
  }
}

function write(owner, { header, chunks, width, from, to, type }, timed, tally) {
  const reader = new Reader(owner, SYNTAX[from]);
  reader.setColumns(width);
  const column = (_, source) => ({ source, type: { kind: 'text', modifier: -1, ...type } });
  const writer = new Writer(owner, { ...SYNTAX[to], columns: Array.from({ length: width }, column) });
  for (const batch of batchesOf(reader, header ? [header, ...chunks] : chunks, () => reader.next())) {
    for (let row = 0; row < batch.rows; ) {
      const { next, fault } = timed(() => writer.write(batch, row));
      assert.equal(fault, undefined);
      if (tally.checking) tally.bytes(writer.bytes());
      row = next;
    }
  }
}

export const onCore = (instance, job) =>
  kernelContestant(job, (timed, tally) => {
    useCore(instance);
    withOwner((owner) => (job.countsFields ? countFields : job.to ? write : read)(owner, job, timed, tally));
  });

/** Copies each chunk once, from cache to cache. */
export function copying({ chunks }) {
  // A copy to just past a multiple of 4 KiB from its source is many times slower on some processors.
  const room = 4096 * Math.ceil(Math.max(...chunks.map(({ length }) => length)) / 4096) + 2048;
  const memory = new Uint8Array(2 * room);
  return kernelContestant({ expected: digestOfBytes(Buffer.concat(chunks)) }, (timed, tally) => {
    for (const chunk of chunks) {
      memory.set(chunk);
      timed(() => memory.copyWithin(room, 0, chunk.length));
      tally.bytes(memory.subarray(room, room + chunk.length));
    }
  });
}
