// The experiments of PostgreSQL's hackers that the kernels follow, repeated here against plain C in wasm.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32c } from 'pg-copy-wasm';
import { FLAGS, toolchain } from '../scripts/emscripten.js';
import { findOnPath, root, run } from '../scripts/tools.js';
import { checksumming, randomBlocks } from './crc.js';
import { scratchPath } from './harness/scratch.js';
import { chosen } from './inputs/inputs.js';
import { loadBuild } from './kernels/internals.js';
import { copying, kernelContestant, onCore, printingJob, tallyCells, textJobs } from './kernels/jobs.js';
import { heading, race, report, scaled, skip, wanted } from './measure.js';

const RETAINS = 1000;
const UUID_OID = 2950;

function instantiate(path) {
  const module = new WebAssembly.Module(readFileSync(path));
  // Its imports only pass on news of its memory.
  const env = Object.fromEntries(WebAssembly.Module.imports(module).map(({ name }) => [name, () => {}]));
  const { exports } = new WebAssembly.Instance(module, { env });
  exports._initialize();
  return exports;
}

function buildPlain() {
  const [{ emcc, env }, path] = [toolchain(), scratchPath('plain.wasm')];
  // The core is built for size, which must not hold its peer back.
  run(emcc, [...FLAGS, '-O3', '-msimd128', 'bench/kernels/plain.c', '-o', path], { cwd: root, env });
  const plain = instantiate(path);
  plain.prepare();
  return { ...plain, bytes: Buffer.from(plain.memory.buffer) };
}

const plainly = (plain, job, writer = job.to) =>
  kernelContestant(job, (timed, tally) => {
    const { bytes } = plain;
    for (const chunk of job.chunks) {
      bytes.set(chunk, plain.input());
      const read = () => plain[`read_${job.from}`](chunk.length);
      if (writer) {
        read();
        const length = timed(() => plain[`write_${writer}`](job.width));
        tally.bytes(bytes.subarray(plain.output(), plain.output() + length));
        continue;
      }
      const cells = new Int32Array(bytes.buffer, plain.cell_list(), 2 * timed(read));
      tallyCells(tally, cells.length / 2 / job.width, job.width, (row, column) => {
        const at = 2 * (row * job.width + column);
        return bytes.toString('utf8', cells[at], cells[at] + cells[at + 1]);
      });
    }
  });

/** One handle is retained a thousand times, and released as often. A release more must then be refused. */
const retaining = ({ retain, release }, makeHandle) => ({
  run() {
    const [owner, handle] = makeHandle();
    let statuses = 0;
    for (let round = scaled(200); round > 0; round--) {
      for (let i = 0; i < RETAINS; i++) statuses |= retain(owner, handle);
      for (let i = 0; i < RETAINS; i++) statuses |= release(owner, handle);
    }
    return [statuses, release(owner, handle)];
  },
  check: (statuses) => assert.deepEqual(statuses, [0, -1]),
});

const CONWAY = { 'CSV out': 'up to 2.5×', 'text out': '1.4×', 'CSV in': '1.3×', 'text in': '1.3×' };

export async function experiments() {
  if (!findOnPath('emcc') && !findOnPath('micromamba')) return skip('the plain C needs Emscripten, or micromamba');
  const [core, plain] = [loadBuild('core.wasm'), buildPlain()];
  async function compare(work, serversGain, contestants) {
    const { ours, theirs, memcpy = '' } = await race(contestants);
    report(work, ours, theirs, { beside: [serversGain, memcpy] });
  }
  const onJob = (job, writer) => ({
    ours: onCore(core, job),
    theirs: plainly(plain, job, writer),
    memcpy: copying(job),
  });

  const beside = ["The server's gain", 'Ceiling: `memcpy`'];
  heading("PostgreSQL's experiments, on our kernels", 'Kernel', 'The plain way', 'Our gain', ...beside);
  for (const name of chosen(['short', 'long', 'long-quotes'])) {
    const jobs = textJobs(name);
    for (const [kernel, gain] of Object.entries(CONWAY)) {
      const theirs = `${name === 'short' ? 'None' : gain} (Conway, 2024)`;
      await compare(`\`${name}\`: ${kernel}, against a byte loop`, theirs, onJob(jobs[kernel]));
    }
  }
  if (wanted('ints')) {
    const job = printingJob('ints', { kind: 'int4' });
    await compare('`ints`: printing, against `snprintf`', '2× (Piekarski, 1999)', onJob(job, 'ints'));
  }
  if (wanted('uuids')) {
    const job = printingJob('uuids', { kind: 'uuid', array: { delimiter: ',', elementOid: UUID_OID } });
    await compare('`uuids`: printing, against an element at a time', '1.26× (Albe, 2024)', onJob(job, 'uuids'));
  }
  if (wanted('crc')) {
    const blocks = randomBlocks();
    const bytewise = (block) => {
      plain.bytes.set(block, plain.input());
      return plain.crc32c(block.length) >>> 0;
    };
    await compare('CRC32C, against a byte at a time', '3× (Freund, 2010)', {
      ours: checksumming(blocks, (block) => crc32c(block)),
      theirs: checksumming(blocks, bytewise),
    });
  }
  if (wanted('retains')) {
    const bare = instantiate(join(root, 'wasm/core.wasm'));
    await compare('1,000 retains and releases of a handle, against an entry for each', '4× (Vondra, 2025)', {
      ours: retaining(bare, () => [bare.owner_create(), bare.cells_create(bare.owner_create())]),
      theirs: retaining(plain, () => [1n << 32n, (1n << 32n) + 1n]),
    });
  }
}
