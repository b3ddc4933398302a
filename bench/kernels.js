// Each kernel in the SIMD build, against the same kernel in the scalar twin.
import { chosen } from './inputs/inputs.js';
import { loadBuild } from './kernels/internals.js';
import { copying, onCore, textJobs } from './kernels/jobs.js';
import { heading, race, report } from './measure.js';
import { WORKLOADS } from './workloads.js';

export async function kernels() {
  const [simd, scalar] = ['core.wasm', 'core-scalar.wasm'].map(loadBuild);
  heading('Kernels', 'SIMD', 'Scalar twin', 'Speed-up', 'Ceiling: `memcpy`');
  for (const name of chosen(Object.keys(WORKLOADS))) {
    for (const [kernel, job] of Object.entries(textJobs(name))) {
      const times = await race({ simd: onCore(simd, job), scalar: onCore(scalar, job), memcpy: copying(job) });
      report(`\`${name}\`: ${kernel}`, times.simd, times.scalar, { beside: [times.memcpy] });
    }
  }
}
