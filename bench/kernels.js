// Each kernel in the SIMD build, against the same kernel in the scalar twin.
import assert from 'node:assert/strict';
import { chosen } from './inputs/inputs.js';
import { loadBuild, Reader, useCore, withOwner } from './kernels/internals.js';
import { copying, onCore, SYNTAX, textJobs } from './kernels/jobs.js';
import { heading, race, report } from './measure.js';
import { WORKLOADS } from './workloads.js';

const TARGETS = { 'short: field boundaries': 3, 'long: field boundaries': 6 };

export async function kernels() {
  const [simd, scalar] = ['core.wasm', 'core-scalar.wasm'].map(loadBuild);
  heading('Kernels', 'SIMD', 'Scalar twin', 'Speed-up', 'Ceiling: `memcpy`');
  for (const name of chosen(Object.keys(WORKLOADS))) {
    for (const [kernel, job] of Object.entries(textJobs(name))) {
      const times = await race({ simd: onCore(simd, job), scalar: onCore(scalar, job), memcpy: copying(job) });
      const atLeast = TARGETS[`${name}: ${kernel}`] ?? (name === 'short' ? 1 : undefined);
      report(`\`${name}\`: ${kernel}`, times.simd, times.scalar, { atLeast, beside: [times.memcpy] });
    }
  }
}

export async function handles() {
  const instance = loadBuild('core.wasm');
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
