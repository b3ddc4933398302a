// What a Node program would otherwise do with `events`.
import assert from 'node:assert/strict';
import { digestOfRows } from './contestants/tally.js';
import { filling, loadReference, withDatabase } from './database.js';
import { input } from './inputs/inputs.js';
import { apart, fastest, heading, race, report, wanted } from './measure.js';
import { WORKLOADS } from './workloads.js';

const { table } = WORKLOADS.events;

/** A peer with several ways is credited with its fastest. */
export async function raceImports({ db, url }, form, ourWay, ...theirWays) {
  const expected = await loadReference(db, 'events');
  const setup = { url, path: input('events', form).path };
  const importing = (module, name) => filling(db, table, expected, apart(module, name, setup));
  const { ours, ...theirs } = await race({
    ours: importing('transfers', ourWay),
    ...Object.fromEntries(theirWays.map((name) => [name, importing('drivers', name)])),
  });
  return { ours, theirs: fastest(...Object.values(theirs)) };
}

async function raceExports({ db, url }) {
  await loadReference(db, 'events');
  await db.query('VACUUM t');
  // Each value as JavaScript's String() would have it.
  const printed = "SELECT id, device, at, note, reading, valid::text, price, array_to_string(tags, ',') FROM t";
  const expected = digestOfRows((await db.query(printed)).rows);
  const check = ({ output }) => assert.equal(output, expected);
  return race({
    ours: { ...apart('transfers', 'exportRows', { url }), check },
    theirs: { ...apart('drivers', 'selectEvents', { url }), check },
  });
}

const ROWS = {
  piped: {
    work: '`importFile`, against the file piped into pg-copy-streams',
    run: (bench) => raceImports(bench, 'csv', 'importFile', 'fileIntoStreams'),
  },
  parsed: {
    work: '`importFile`, against csv-parse, csv-stringify and pg-copy-streams',
    run: (bench) => raceImports(bench, 'csv', 'importFile', 'csvThroughStreams'),
  },
  importRows: {
    work: '`importRows`, against batched INSERT through Postgres.js',
    run: (bench) => raceImports(bench, 'json', 'importEvents', 'insertByHelper', 'insertPrepared'),
  },
  exportRows: { work: '`exportRows`, against SELECT through Postgres.js', atLeast: 1.5, run: raceExports },
};

export async function reportRows(bench, rows) {
  for (const [name, { work, run, ...options }] of Object.entries(rows)) {
    const result = wanted(name) && (await run(bench));
    if (result) report(work, result.ours, result.theirs, options);
  }
}

export const drivers = () =>
  withDatabase((bench) => {
    heading('`events`, against the drivers', 'Ours', 'Peer');
    return reportRows(bench, ROWS);
  });
