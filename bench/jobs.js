// The jobs that people run: a fresh script or a command, with all that its start costs.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { hasPython, peersPython } from '../scripts/python-peers.js';
import { root } from '../scripts/tools.js';
import { digestOfBytes } from './contestants/tally.js';
import { creating, filling, fingerprint, loadReference, NEW_EVENTS, withDatabase } from './database.js';
import { summary } from './harness/race.js';
import { ROUNDS } from './harness/settings.js';
import { chosen, input } from './inputs/inputs.js';
import { apart, cold, fastest, heading, race, report, selfTimed, skip, wanted, wholeProcess } from './measure.js';
import { NO_PSQL, psqlImports, psqlProcess } from './psql.js';
import { EVENTS_TABLE, WORKLOADS } from './workloads.js';

const PSQL = '`psql \\copy`';
const copyFrom = (path) => `\\copy t from '${path}' (format csv, header)`;
const pgcopy = (...args) => wholeProcess(process.execPath, [join(root, 'dist/node/cli/main.js'), ...args]);

/** Gives the workload's file, and a function that makes a contestant import it into an empty table. */
async function importing({ db }, name) {
  const expected = await loadReference(db, name);
  return [input(name).path, (contestant) => filling(db, WORKLOADS[name].table, expected, contestant)];
}

async function load(bench) {
  const [{ url }, [path, checked]] = [bench, await importing(bench, 'events')];
  const { script, command, psql, streams } = await race({
    script: checked(cold('importFile', { url, path })),
    command: checked(pgcopy('import', path, 't', '--url', url)),
    psql: checked(psqlProcess(bench, copyFrom(path))),
    streams: checked(cold('fileIntoStreams', { url, path })),
  });
  const limit = 'The server, storing binary rows, after our start';
  const peers = new Map([
    [psql, PSQL],
    [streams, 'the file piped into pg-copy-streams'],
  ]);
  const best = fastest(...peers.keys());
  report('`importFile`', script, best, {
    atLeast: 1.7,
    headline: ['Load a CSV file from a script', peers.get(best), limit],
  });
  report('`pgcopy import`', command, psql, {
    atLeast: 1.5,
    headline: ['Load it with `pgcopy import`', PSQL, "The same, and Node's start"],
  });
  for (const [time, peer] of peers) if (time !== best) report(`\`importFile\`, against ${peer}`, script, time);
}

async function create(bench) {
  const { db, url } = bench;
  const { path } = input('events');
  await loadReference(db, 'events');
  const expected = await fingerprint(db, NEW_EVENTS);
  const checked = (contestant) => creating(db, NEW_EVENTS, expected, contestant);
  const adbc = (reader) =>
    checked(selfTimed(peersPython(), [join(root, 'bench/contestants/adbc.py'), url, path, reader]));
  if (!hasPython()) skip('pyarrow and ADBC need python3, with venv');
  const { ours, psql, ...ways } = await race({
    ours: checked(cold('importFile', { url, path, options: { create: true } })),
    psql: checked(psqlProcess(bench, `CREATE TABLE t (${EVENTS_TABLE})`, copyFrom(path))),
    ...(hasPython() && { whole: adbc('read_csv'), streamed: adbc('open_csv') }),
  });
  report(`\`create\`, against ${PSQL} into a hand-made table`, ours, psql, { atLeast: 1.5 });
  if (!hasPython()) return;
  report('`create`', ours, fastest(...Object.values(ways)), {
    atLeast: 1,
    headline: [
      'Make a new table from it',
      'pyarrow with ADBC',
      'We also check each cell, and keep the rows for a second try',
    ],
  });
}

async function save(bench) {
  const { db, url } = bench;
  const path = bench.path('exported');
  await loadReference(db, 'events');
  await db.query('VACUUM t');
  await db.query('CHECKPOINT');
  execFileSync('sync');
  const chunks = [];
  for await (const chunk of db.copyOut('COPY t TO STDOUT (FORMAT csv)')) chunks.push(chunk);
  const expected = digestOfBytes(Buffer.concat(chunks.splice(0)));
  const checked = (contestant) => ({
    ...contestant,
    before: () => rmSync(path, { force: true }),
    check: () => assert.equal(digestOfBytes(readFileSync(path)), expected),
  });
  const { ours, theirs } = await race({
    ours: checked(cold('exportFile', { url, path, options: { format: 'csv' } })),
    theirs: checked(psqlProcess(bench, `\\copy t to '${path}' (format csv)`)),
  });
  report('`exportFile`', ours, theirs, {
    headline: ['Export a table as CSV', PSQL, 'The server sends a message for each row, and we print the values'],
  });
}

async function besidePg(bench) {
  const [path, checked] = await importing(bench, 'long');
  const { ours, theirs } = await race({
    ours: checked(apart('transfers', 'importBesidePg', { url: bench.url, path })),
    theirs: checked(psqlImports(bench, path)),
  });
  const work = '`importFile` of `long`, in a running process that has loaded `pg` and had a full collection';
  report(`${work}, against ${PSQL}`, ours, theirs, { atLeast: 1.3 });
}

async function smallFile(bench) {
  if (!chosen(['birdstrikes']).length) return;
  const [path, checked] = await importing(bench, 'birdstrikes');
  const { ours, theirs, node } = await race(
    {
      ours: checked(pgcopy('import', path, 't', '--url', bench.url)),
      theirs: checked(psqlProcess(bench, copyFrom(path))),
      node: { ...wholeProcess(process.execPath, [join(root, 'bench/contestants/nothing.js')]), check() {} },
    },
    3 * ROUNDS,
  );
  report('`birdstrikes`', summary(ours.times.map((ms) => ms - node.ms)), theirs, {
    atLeast: 0.33,
    headline: ["Load a 1 MB file with `pgcopy import`, less Node's start", PSQL, 'Loading and compiling our code'],
  });
}

export const jobs = () =>
  withDatabase(async (bench) => {
    if (!bench.psql) return skip(NO_PSQL);
    heading('Scripts and commands', 'Ours', 'Peer');
    for (const [name, job] of Object.entries({ load, create, save, pg: besidePg })) if (wanted(name)) await job(bench);
    await smallFile(bench);
  });
