// The public codec against what a JavaScript program would otherwise use. Copies in and out of wasm count.
import assert from 'node:assert/strict';
import { chosen, input } from './inputs/inputs.js';
import { apart, heading, race, report } from './measure.js';
import { WORKLOADS } from './workloads.js';

const TEXT_WORKLOADS = ['short', 'long', 'birdstrikes'];

/** Both contestants are functions of contestants/codec.js, and their output must have the input's `digest`. */
async function compare(workloads, { form, digest, ours, theirs, atLeast, typed, ...options }) {
  for (const workload of chosen(workloads)) {
    const { path, digests } = input(workload, form);
    const { passes, types } = WORKLOADS[workload];
    const setup = { path, passes, types: typed ? types : undefined, ...options };
    const check = ({ output }) => assert.equal(output, digests[digest]);
    const times = await race([ours, theirs].map((name) => ({ ...apart('codec', name, setup), check })));
    report(`\`${workload}\``, times[0], times[1], { atLeast });
  }
}

export async function codec() {
  heading('CSV bytes to rows of strings', '`parse`', 'uDSV');
  await compare(TEXT_WORKLOADS, { form: 'csv', digest: 'rows', ours: 'oursStreamed', theirs: 'udsvStreamed' });
  heading('CSV bytes to typed rows', '`parse` with `types`', "uDSV's typed rows");
  const typed = { typed: true, atLeast: 1.5 };
  await compare(['ints', 'events'], { form: 'csv', digest: 'typed', ours: 'oursTyped', theirs: 'udsvTyped', ...typed });
  heading('Rows of strings to CSV', '`format`', 'Tuned JavaScript');
  await compare(TEXT_WORKLOADS, { form: 'json', digest: 'csv', to: 'csv', ours: 'oursFormat', theirs: 'plainFormat' });
  heading('CSV to COPY text', '`convert`', 'uDSV and the tuned writer');
  await compare(TEXT_WORKLOADS, {
    form: 'csv',
    digest: 'text',
    to: 'text',
    ours: 'oursConvert',
    theirs: 'udsvConvert',
  });
}
