// The steps of a nightly job: NDJSON, embeddings, table to table, and mending a column.
import assert from 'node:assert/strict';
import { DIMENSIONS } from './contestants/rows.js';
import { emptyTable, filling, fingerprint, loadReference, withDatabase } from './database.js';
import { raceImports, reportRows } from './drivers.js';
import { input } from './inputs/inputs.js';
import { apart, heading, race, scaled, skip } from './measure.js';
import { NO_PSQL, psqlImports, psqlPiped } from './psql.js';
import { EVENTS_TABLE } from './workloads.js';

async function raceVectors({ db, url }) {
  const { rowCount } = await db.query("SELECT FROM pg_available_extensions WHERE name = 'vector'");
  if (!rowCount)
    return skip('this PostgreSQL has no pgvector. `node scripts/postgres-programs.js 18` gives a PG_BIN that has.');
  await db.query('CREATE EXTENSION vector');
  const setup = { url, count: scaled(20_000) };
  const before = () => emptyTable(db, `id int4, embedding vector(${DIMENSIONS})`);
  // The peer goes first, so ours must store what the server made of the text.
  let expected;
  const check = async () => {
    const stored = await fingerprint(db);
    assert.equal(Number.parseInt(stored, 10), setup.count);
    expected ??= stored;
    assert.equal(stored, expected);
  };
  return race({
    theirs: { ...apart('drivers', 'vectorsThroughStreams', setup), before, check },
    ours: { ...apart('transfers', 'importVectors', setup), before, check },
  });
}

async function raceCopies(bench) {
  const { db, url, psql } = bench;
  if (!psql) return skip(NO_PSQL);
  const expected = await loadReference(db, 'events');
  await db.query('ALTER TABLE t RENAME TO source');
  await db.query('VACUUM source');
  const piped = psqlPiped(bench, '\\copy source to stdout (format binary)', '\\copy t from pstdin (format binary)');
  return race({
    ours: filling(db, EVENTS_TABLE, expected, apart('transfers', 'copyTable', { url })),
    theirs: filling(db, EVENTS_TABLE, expected, piped),
  });
}

async function raceTransform(bench) {
  const { db, url, psql } = bench;
  if (!psql) return skip(NO_PSQL);
  const [{ path }, untouched] = [input('events'), await loadReference(db, 'events')];
  const mended = await fingerprint(db, '(SELECT id, device, at, upper(note), reading, valid, price, tags FROM t)');
  return race({
    ours: filling(db, EVENTS_TABLE, mended, apart('transfers', 'importTransformed', { url, path })),
    theirs: filling(db, EVENTS_TABLE, untouched, psqlImports(bench, path)),
  });
}

const ROWS = {
  ndjson: {
    work: '`importFile` of NDJSON, against `JSON.parse`, csv-stringify and pg-copy-streams',
    run: (bench) => raceImports(bench, 'ndjson', 'importFile', 'ndjsonThroughStreams'),
  },
  vectors: { work: '`importRows` of vectors, against `JSON.stringify` and pg-copy-streams', run: raceVectors },
  copyTable: {
    work: '`copyTable`',
    headline: ['Copy a table to another database', '`psql` piped into `psql`, in binary', 'The two server processes'],
    run: raceCopies,
  },
  transform: { work: '`importFile` with a `transform`, against `psql \\copy` with none', run: raceTransform },
};

export const ingest = () =>
  withDatabase((bench) => {
    heading('The steps of an ingest job', 'Ours', 'Peer');
    return reportRows(bench, ROWS);
  });
