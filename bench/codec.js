// The public codec against what a JavaScript program would otherwise use. Copies in and out of wasm count.
import assert from 'node:assert/strict';
import { chosen, input } from './inputs/inputs.js';
import { apart, fastest, heading, race, report, reportMean } from './measure.js';
import { WORKLOADS } from './workloads.js';

export const TEXT_WORKLOADS = ['short', 'long', 'long-quotes', 'birdstrikes'];

/**
 * A job names its input's form, the digest that its output must have, and its contestants as `module.function`.
 * A peer with several ways is credited with its fastest.
 */
export const JOBS = {
  streamed: { form: 'csv', digest: 'rows', ours: 'codec.oursStreamed', theirs: ['codec.udsvStreamed'] },
  kept: {
    form: 'csv',
    digest: 'rows',
    ours: 'codec.oursKept',
    theirs: ['codec.udsvKeptWhole', 'codec.udsvKeptInChunks'],
  },
  text: { form: 'json', digest: 'text', to: 'text', ours: 'codec.oursFormat', theirs: ['codec.plainFormat'] },
  csv: { form: 'json', digest: 'csv', to: 'csv', ours: 'codec.oursFormat', theirs: ['codec.plainFormat'] },
  convert: { form: 'csv', digest: 'text', to: 'text', ours: 'codec.oursConvert', theirs: ['codec.udsvConvert'] },
};

/** `place` makes a contestant, as `apart` does. */
export async function raceJob({ form, digest, ours, theirs, ...options }, workload, place = apart) {
  const { path, digests } = input(workload, form);
  const setup = { path, passes: WORKLOADS[workload].passes, ...options };
  const check = ({ output }) => assert.equal(output, digests[digest]);
  const results = await race(
    Object.fromEntries([ours, ...theirs].map((name) => [name, { ...place(...name.split('.'), setup), check }])),
  );
  return [results[ours], fastest(...theirs.map((name) => results[name]))];
}

async function compare(job, { each, ...mean }) {
  for (const workload of chosen(TEXT_WORKLOADS)) {
    report(`\`${workload}\``, ...(await raceJob(job, workload)), { atLeast: each });
  }
  reportMean(mean);
}

export async function parse() {
  heading('CSV bytes to rows of strings, streamed', '`parse`', 'uDSV');
  await compare(JOBS.streamed, { each: 0.9, atLeast: 1.3, headline: ['Parse CSV, streamed', 'uDSV'] });
  heading('CSV bytes to rows of strings, all kept', '`parseSync`', 'uDSV');
  await compare(JOBS.kept, { each: 0.9, atLeast: 1.3, headline: ['Parse CSV, all rows kept', 'uDSV'] });
}

export async function otherParsers() {
  heading('CSV bytes to rows of strings, all kept, against the popular parsers', '`parseSync`', 'Peer');
  for (const workload of chosen(['short', 'birdstrikes'])) {
    for (const [peer, name] of Object.entries({ 'Papa Parse': 'papaParse', 'csv-parse': 'csvParse' })) {
      report(
        `\`${workload}\`, ${peer}`,
        ...(await raceJob({ ...JOBS.kept, theirs: [`node-codec.${name}`] }, workload)),
      );
    }
  }
}

export async function format() {
  heading('Rows of strings to COPY text', '`format`', 'Tuned JavaScript');
  await compare(JOBS.text, { atLeast: 1.3, headline: ['Write COPY text', 'a tuned JavaScript writer'] });
  heading('Rows of strings to CSV', '`format`', 'Tuned JavaScript');
  await compare(JOBS.csv, { atLeast: 1.3, headline: ['Write CSV', 'a tuned JavaScript writer'] });
}

export async function stringify() {
  heading('Rows of strings to CSV, against csv-stringify', '`format`', 'csv-stringify');
  const job = { ...JOBS.csv, theirs: ['node-codec.csvStringify'] };
  await compare(job, { atLeast: 4, headline: ['Write CSV', 'csv-stringify'] });
}

export async function convert() {
  heading('CSV to COPY text', '`convert`', 'uDSV and the tuned writer');
  await compare(JOBS.convert, { atLeast: 5, headline: ['Convert CSV to text', 'uDSV feeding the tuned writer'] });
}

export async function printing() {
  heading('Binary to text', '`convert`', 'JavaScript');
  const peers = {
    uuids: ["the uuid package's `stringify` and `join`", 'printUuids', 10],
    ints: ['`DataView`, `join` and `TextEncoder`', 'printInts', 3],
  };
  for (const workload of chosen(Object.keys(peers))) {
    const [description, name, atLeast] = peers[workload];
    const reading = { form: 'binary', from: { format: 'binary' }, types: WORKLOADS[workload].types };
    const job = { ...JOBS.convert, ...reading, theirs: [`node-codec.${name}`] };
    report(`\`${workload}\`, against ${description}`, ...(await raceJob(job, workload)), { atLeast });
  }
}
