// The jobs that people run: a fresh script or a command, with all that its start costs, and two in a running program.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { hasPython } from '../scripts/python-peers.js';
import { root } from '../scripts/tools.js';
import { digestOfBytes } from './contestants/tally.js';
import { creating, digestOfTable, filling, fingerprint, loadReference, NEW_EVENTS, withDatabase } from './database.js';
import { summary } from './harness/race.js';
import { HAS_PROC } from './harness/resident.js';
import { ROUNDS } from './harness/settings.js';
import { chosen, input } from './inputs/inputs.js';
import { AS_CSV, dump, writing } from './matrix/files.js';
import {
  apart,
  attempt,
  cold,
  coldPeer,
  fastest,
  heading,
  pgcopy,
  race,
  report,
  skip,
  wanted,
  wholeProcess,
} from './measure.js';
import { NO_PSQL, psqlImports, psqlProcess } from './psql.js';
import { columnsOf, EVENTS_TABLE, WORKLOADS } from './workloads.js';

const PSQL = '`psql \\copy`';
const copyFrom = (path) => `\\copy t from '${path}' (format csv, header)`;
const NO_PYTHON = 'pyarrow, ADBC and DuckDB need python3, with venv';

/** Gives the workload's file, and a function that makes a contestant import it into an empty table. */
async function importing({ db }, name) {
  const expected = await loadReference(db, name);
  return [input(name).path, (contestant) => filling(db, WORKLOADS[name].table, expected, contestant)];
}

async function load(bench) {
  const [{ url }, [path, checked]] = [bench, await importing(bench, 'events')];
  const { script, command, parallel, psql, streams } = await race({
    script: checked(cold('importFile', { url, path })),
    command: checked(pgcopy('import', path, 't', '--url', url)),
    parallel: checked(cold('importFile', { url, path, options: { parallel: 2 } })),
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
    atLeast: 2,
    headline: ['Load a CSV file from a script', peers.get(best), limit],
  });
  report('`pgcopy import`', command, psql, {
    atLeast: 1.8,
    headline: ['Load it with `pgcopy import`', PSQL, "The same, and Node's start"],
  });
  report('`parallel: 2`', parallel, psql, {
    atLeast: 2.6,
    headline: ['Load it from a script with `parallel: 2`', PSQL, 'The client and two server processes share the cores'],
  });
  for (const [time, peer] of peers) if (time !== best) report(`\`importFile\`, against ${peer}`, script, time);
}

async function gzip(bench) {
  const [{ url }, [csv, checked], path] = [bench, await importing(bench, 'events'), bench.path('events.csv.gz')];
  writeFileSync(path, gzipSync(readFileSync(csv)));
  const { script, command, psql } = await race({
    script: checked(cold('importFile', { url, path })),
    command: checked(pgcopy('import', path, 't', '--url', url)),
    psql: checked(psqlProcess(bench, `\\copy t from program 'gzip -dc ${path}' (format csv, header)`)),
  });
  const peer = `${PSQL} with \`gzip -dc\``;
  report('gzip', command, psql, {
    atLeast: 1.5,
    headline: ['Load it from gzip with `pgcopy import`', peer, 'zlib, our conversion and the server share the cores'],
  });
  report(`\`importFile\` from gzip, against ${peer}`, script, psql, { atLeast: 1.5 });
}

async function create(bench) {
  const { db, url } = bench;
  const { path } = input('events');
  await loadReference(db, 'events');
  const expected = await fingerprint(db, NEW_EVENTS);
  const checked = (contestant) => creating(db, NEW_EVENTS, expected, contestant);
  const adbc = (reader) => checked(coldPeer(reader, 'adbc_ingest', { url, path }));
  if (!hasPython()) skip(NO_PYTHON);
  const { ours, psql, ...ways } = await race({
    ours: checked(cold('importFile', { url, path, options: { create: true } })),
    psql: checked(psqlProcess(bench, `CREATE TABLE t (${EVENTS_TABLE})`, copyFrom(path))),
    ...(hasPython() && { whole: adbc('pyarrow_csv'), streamed: adbc('pyarrow_csv_streamed') }),
  });
  report(`\`create\`, against ${PSQL} into a hand-made table`, ours, psql, { atLeast: 1.9 });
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

/** The table's pages must not be written out during a contestant's turn. */
async function fillForExport(db) {
  await loadReference(db, 'events');
  await db.query('VACUUM t');
  await db.query('CHECKPOINT');
  execFileSync('sync');
}

async function save(bench) {
  const { db, url } = bench;
  const path = bench.path('exported');
  await fillForExport(db);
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

const saveAs = (format, name, atLeast) => async (bench) => {
  if (!hasPython()) return skip(NO_PYTHON);
  const [{ db, url }, target, reference] = [bench, bench.path(`exported.${format}`), bench.path('dumped.csv')];
  await fillForExport(db);
  await dump(db, AS_CSV, reference);
  const job = { url, target, reference, columns: columnsOf('events') };
  const { ours, theirs } = await race({
    ours: writing(job, cold('exportFile', { url, path: target, options: { format } })),
    theirs: writing(job, coldPeer('adbc_select', 'pyarrow_write', job)),
  });
  const work = `Export it as ${name}`;
  report(work, ours, theirs, {
    atLeast,
    headline: [work, 'ADBC with pyarrow', 'The server sends a message for each row'],
  });
};

async function toParquet(bench) {
  if (!hasPython()) return skip(NO_PYTHON);
  const [{ path }, target] = [input('events'), bench.path('converted.parquet')];
  const job = { path, target, reference: path, columns: columnsOf('events') };
  const { ours, theirs } = await race({
    ours: writing(job, cold('convertFile', { path, target, options: { format: 'parquet' } })),
    theirs: writing(job, coldPeer('duckdb_read', 'duckdb_write', job), true),
  });
  const work = 'Convert a CSV file to Parquet';
  report(work, ours, theirs, { atLeast: 1, headline: [work, 'DuckDB', 'We use one core, and DuckDB all of them'] });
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
    atLeast: 0.25,
    headline: ["Load a 1 MB file with `pgcopy import`, less Node's start", PSQL, 'Loading and compiling our code'],
  });
}

async function warmLoad(bench) {
  const [path, checked] = await importing(bench, 'events');
  // The server's processor time is read from /proc.
  const ours = apart('transfers', HAS_PROC ? 'importTimingServer' : 'importFile', { url: bench.url, path });
  const used = [];
  const run = async (checking) => {
    const result = await ours.run(checking);
    if (!checking) used.push(result);
    return result;
  };
  const times = await race({ ours: checked({ ...ours, run }), psql: checked(psqlImports(bench, path)) });
  report(`\`importFile\`, against ${PSQL}`, times.ours, times.psql, { atLeast: 2.2 });
  if (!HAS_PROC) return;
  const [client, server] = ['cpuMs', 'output'].map((side) => summary(used.map((result) => result[side])));
  report("The client's processor time in that load, as a share of the server's", client, server, { atMost: 0.6 });
}

async function exportRows({ db, url }) {
  await fillForExport(db);
  const expected = await digestOfTable(db, 'events');
  const check = ({ output }) => assert.equal(output, expected);
  const { ours, theirs } = await race({
    ours: { ...apart('transfers', 'exportRows', { url }), check },
    theirs: { ...apart('drivers', 'selectRows', { url }), check },
  });
  report('`exportRows`, against SELECT through Postgres.js', ours, theirs, { atLeast: 1.5 });
}

const TABLES = {
  'Scripts and commands': {
    load,
    gzip,
    create,
    save,
    parquet: saveAs('parquet', 'Parquet', 1.3),
    arrow: saveAs('arrow', 'Arrow', 1.1),
    convert: toParquet,
    pg: besidePg,
    birdstrikes: smallFile,
  },
  'In a running program': { warm: warmLoad, exportRows },
};

export const jobs = () =>
  withDatabase(async (bench) => {
    if (!bench.psql) return skip(NO_PSQL);
    for (const [title, rows] of Object.entries(TABLES)) {
      heading(title, 'Ours', 'Peer');
      for (const [name, job] of Object.entries(rows)) if (wanted(name)) await attempt(name, () => job(bench));
    }
  });
