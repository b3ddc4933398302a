// What a Node program would otherwise do with `events`.
import assert from 'node:assert/strict';
import { digestOfBytes, digestOfRows } from './contestants/tally.js';
import { filling, loadReference, serverLoads, withDatabase } from './database.js';
import { input } from './inputs/inputs.js';
import { apart, fastest, heading, race, report, wanted } from './measure.js';
import { WORKLOADS } from './workloads.js';

const { table, types } = WORKLOADS.events;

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

async function raceConversion({ db }) {
  const [{ path }, stored] = [input('events'), await loadReference(db, 'events')];
  const chunks = [];
  for await (const chunk of db.copyOut('COPY (SELECT * FROM t ORDER BY id) TO STDOUT (FORMAT binary)'))
    chunks.push(chunk);
  const expected = digestOfBytes(Buffer.concat(chunks.splice(0)));
  return race({
    ours: {
      ...apart('codec', 'oursConvert', { path, to: 'binary', types }),
      check: ({ output }) => assert.equal(output, expected),
    },
    theirs: filling(db, table, stored, { run: () => serverLoads(db, path) }),
  });
}

const ROWS = {
  binary: {
    headline: ['`convert` CSV to binary', "the server's COPY FROM"],
    atLeast: 4,
    run: raceConversion,
  },
  importFile: {
    headline: ['`importFile`', 'csv-parse, csv-stringify, pg-copy-streams'],
    atLeast: 10,
    run: (bench) => raceImports(bench, 'csv', 'importFile', 'csvThroughStreams'),
  },
  importRows: {
    headline: ['`importRows`', 'batched INSERT through Postgres.js'],
    atLeast: 4,
    run: (bench) => raceImports(bench, 'json', 'importEvents', 'insertByHelper', 'insertPrepared'),
  },
  exportRows: { headline: ['`exportRows`', 'SELECT through Postgres.js'], atLeast: 1.5, run: raceExports },
};

export async function reportRows(bench, rows) {
  for (const [name, { run, ...options }] of Object.entries(rows)) {
    const result = wanted(name) && (await run(bench));
    if (result) report(options.headline.join(', against '), result.ours, result.theirs, options);
  }
}

export const drivers = () =>
  withDatabase((bench) => {
    heading('`events`, against the server and the drivers', 'Ours', 'Peer');
    return reportRows(bench, ROWS);
  });
