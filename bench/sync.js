// A nightly sync: `events` into a table with a primary key, from a fresh script, against psql with a staging table.
import assert from 'node:assert/strict';
import { emptyTable, fingerprint, loadReference, serverLoads, withDatabase } from './database.js';
import { input } from './inputs/inputs.js';
import { cold, heading, race, report, skip, wanted } from './measure.js';
import { NO_PSQL, psqlProcess } from './psql.js';
import { EVENTS_HEADER, EVENTS_TABLE } from './workloads.js';

const PEER = '`psql` with a staging table';
const VALUES = EVENTS_HEADER.slice(1);
const of = (alias) => VALUES.map((name) => `${alias}.${name}`).join(', ');
const UPSERT = `INSERT INTO t SELECT * FROM staged ON CONFLICT (id) DO UPDATE SET (${VALUES}) = (${of('excluded')})`;
const merge = (condition) => `MERGE INTO t USING staged s ON t.id = s.id
  WHEN MATCHED ${condition} THEN UPDATE SET (${VALUES}) = (${of('s')})
  WHEN NOT MATCHED THEN INSERT VALUES (s.id, ${of('s')})`;
const differs = (alias) => `(${of('t')}) IS DISTINCT FROM (${of(alias)})`;

const ROWS = {
  new: {
    work: 'Upsert rows with new keys',
    limit: 'The server, storing the rows and filling the index',
    atLeast: 1.3,
    statements: [UPSERT, merge('')],
  },
  stored: {
    work: 'Upsert rows with stored keys',
    limit: 'The server, unpacking our arrays and looking each key up',
    atLeast: 1.15,
    stored: true,
    statements: [UPSERT, merge('')],
  },
  unchanged: {
    work: 'Sync an unchanged table, with `skipUnchanged`',
    limit: 'The server looks each key up in the index, where MERGE scans the table once',
    atLeast: 1.3,
    stored: true,
    skipUnchanged: true,
    statements: [`${UPSERT} WHERE ${differs('excluded')}`, merge(`AND ${differs('s')}`)],
  },
};

async function upsert(bench, expected, { work, limit, atLeast, stored, skipUnchanged, statements }) {
  const [{ db, url }, { path }] = [bench, input('events')];
  const writers = async () => (await db.query('SELECT DISTINCT xmin::text FROM t')).rows.join();
  let wrote;
  async function before() {
    // Nothing changes an unchanged table, so it is loaded once.
    if (skipUnchanged && wrote) return;
    await emptyTable(db, EVENTS_TABLE);
    if (stored) await serverLoads(db, path);
    await db.query('ALTER TABLE t ADD PRIMARY KEY (id)');
    await db.query('VACUUM ANALYZE t');
    if (skipUnchanged) wrote = await writers();
  }
  async function check() {
    assert.equal(await fingerprint(db), expected);
    if (skipUnchanged) assert.equal(await writers(), wrote);
  }
  const staging = ['CREATE TEMP TABLE staged (LIKE t)', `\\copy staged from '${path}' (format csv, header)`];
  const [onConflict, merging] = statements.map((sql) => ({ ...psqlProcess(bench, ...staging, sql), before, check }));
  const options = { onConflict: { action: 'update', skipUnchanged } };
  const times = await race({
    ours: { ...cold('importFile', { url, path, options }), before, check },
    onConflict,
    merging,
  });
  const merged = times.merging.ms < times.onConflict.ms;
  const peer = `${PEER} and ${merged ? 'MERGE' : 'ON CONFLICT'}`;
  report(work, times.ours, merged ? times.merging : times.onConflict, { atLeast, headline: [work, peer, limit] });
}

export const sync = () =>
  withDatabase(async (bench) => {
    if (!bench.psql) return skip(NO_PSQL);
    heading('A nightly sync', 'Ours', PEER);
    const expected = await loadReference(bench.db, 'events');
    for (const [name, row] of Object.entries(ROWS)) if (wanted(name)) await upsert(bench, expected, row);
  });
