// Each kernel in the SIMD build, against the same kernel in the scalar twin.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { root } from '../scripts/tools.js';
import { Batch, loadBuild, Reader, useCore, Writer, withOwner } from './internals.js';
import { heading, race, report } from './measure.js';
import { toCsv, WORKLOADS } from './workloads.js';

const BUILDS = { simd: loadBuild('core.wasm'), scalar: loadBuild('core-scalar.wasm') };
const SYNTAX = {
  csv: { format: 'csv', delimiter: ',', quote: '"', escape: '"', null: '', maxRowBytes: 2 ** 26 },
  text: { format: 'text', delimiter: '\t', null: '\\N', maxRowBytes: 2 ** 26 },
};
const CHUNK = 128 * 1024;

/** A kernel sees a chunk that was just copied in, and so is in cache. Only `work` is timed. */
function overChunks(bytes, format, work) {
  return withOwner((owner) => {
    const totals = { ms: 0, count: 0 };
    const timed = (call) => {
      const started = performance.now();
      const result = call();
      totals.ms += performance.now() - started;
      return result;
    };
    const step = work(owner, SYNTAX[format], timed);
    for (let at = 0, end; at < bytes.length; at = end) {
      // No workload has a line end inside a field, so each chunk begins with a record.
      end = bytes.indexOf(10, at + CHUNK) + 1 || bytes.length;
      totals.count += step(bytes.subarray(at, end));
    }
    return totals;
  });
}

/** Counts fields. */
const boundaries = (owner, syntax, timed) => (chunk) => {
  const reader = new Reader(owner, syntax);
  reader.push(chunk);
  const count = timed(() => owner.core.call.reader_count_fields(reader.handle));
  reader.close();
  return count;
};

function eachBatch(reader, chunk, next, visit) {
  let count = 0;
  reader.push(chunk);
  for (let batch = next(); batch instanceof Batch; batch = next()) count += visit(batch);
  return count;
}

/** Counts rows. */
const fields = (width) => (owner, syntax, timed) => {
  const reader = new Reader(owner, syntax);
  reader.setColumns(width);
  return (chunk) =>
    eachBatch(
      reader,
      chunk,
      () => timed(() => reader.next()),
      (batch) => batch.rows,
    );
};

/** Counts bytes. */
const output = (width, format) => (owner, syntax, timed) => {
  const reader = new Reader(owner, syntax);
  const columns = Array.from({ length: width }, (_, source) => ({ source, type: { kind: 'text', modifier: -1 } }));
  const writer = new Writer(owner, { ...SYNTAX[format], columns });
  return (chunk) =>
    eachBatch(
      reader,
      chunk,
      () => reader.next(),
      (batch) => timed(() => writer.write(batch, 0)) && writer.bytes().length,
    );
};

const TARGETS = { 'short: field boundaries': 3, 'long: field boundaries': 6 };

async function compare(name, rows) {
  const width = rows[0].length;
  const csv = toCsv(rows);
  // Text has nothing to undo in a quote, so there the quotes become escaped backslashes.
  const text = Buffer.from(rows.map((row) => `${row.join('\t').replaceAll('"', '\\\\')}\n`).join(''));
  const kernels = {
    'field boundaries': [csv, 'csv', boundaries, rows.length * width],
    'CSV in': [csv, 'csv', fields(width), rows.length],
    'text in': [text, 'text', fields(width), rows.length],
    'CSV out': [csv, 'csv', output(width, 'csv'), csv.length],
    'text out': [text, 'text', output(width, 'text'), text.length],
  };
  for (const [kernel, [bytes, format, work, expected]] of Object.entries(kernels)) {
    const contestant = (instance) => ({
      before: () => useCore(instance),
      run: () => overChunks(bytes, format, work),
      selfTimed: true,
      check: ({ count }) => assert.equal(count, expected),
    });
    const { simd, scalar } = await race({ simd: contestant(BUILDS.simd), scalar: contestant(BUILDS.scalar) });
    report(`\`${name}\`: ${kernel}`, simd, scalar, {
      atLeast: TARGETS[`${name}: ${kernel}`] ?? (name === 'short' ? 1 : undefined),
    });
  }
}

export async function kernels() {
  heading('Kernels', 'SIMD', 'Scalar twin');
  for (const [name, { rows }] of Object.entries(WORKLOADS)) if (rows) await compare(name, rows());
  const real = join(root, '../shared/data/birdstrikes.csv');
  if (existsSync(real)) await compare('birdstrikes', parse(readFileSync(real)));
  else console.error(`SKIPPED: ${real} is absent`);
}

export async function handles() {
  const instance = BUILDS.simd;
  useCore(instance);
  const CALLS = 1_000_000;
  const retaining = (times) => ({
    run() {
      const memory = instance.buffer.byteLength;
      for (let done = 0; done < CALLS; done += times) {
        withOwner((owner) => {
          const { handle } = new Reader(owner, SYNTAX.text);
          for (let i = 0; i < times; i++) owner.retain(handle);
          assert.equal(instance.call.handles_live(), 2);
        });
      }
      return instance.buffer.byteLength - memory;
    },
    check: (growth) => assert.equal(growth, 0),
  });
  const { many, few } = await race({ few: retaining(1000), many: retaining(CALLS) });
  heading('Handles', 'One handle, 1,000,000 times', '1,000 handles, 1,000 times each', 'Time');
  report('A million retains, with no growth of memory', many, few, { atMost: 1.1 });
}
