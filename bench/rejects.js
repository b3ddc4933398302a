// What bad rows and local spelling cost, against the same rows in a clean file, and how that cost grows.
import assert from 'node:assert/strict';
import { filling, fingerprint, loadReference, withDatabase } from './database.js';
import { input } from './inputs/inputs.js';
import { apart, figuresHeading, heading, megabytes, race, report, reportFigure, wanted } from './measure.js';
import { EVENTS_TABLE } from './workloads.js';

const MOST_GROWTH = 12;
// In the workload `bad`, one row in a hundred has the id -1, which each of these refuses.
const CONSTRAINTS = {
  check: ['a CHECK', 'CHECK (id > 0)'],
  unique: ['a unique key', 'UNIQUE (id)', 'INSERT INTO t (id) VALUES (-1)'],
  foreign: ['a foreign key', 'FOREIGN KEY (id) REFERENCES parents'],
};
const GOOD_ROWS = '(SELECT * FROM t WHERE id > 0)';

/** A contestant that also notes the WAL and the statements of its last run. */
async function importing({ db, url }, name, [, constraint, seed], options) {
  await loadReference(db, name, EVENTS_TABLE);
  const expected = await fingerprint(db, GOOD_ROWS);
  const contestant = apart('transfers', 'importFile', { url, path: input(name).path, options });
  const { before } = filling(db, `${EVENTS_TABLE}, ${constraint}`, expected, contestant);
  const used = {};
  const walPosition = async () => Number((await db.query("SELECT pg_current_wal_insert_lsn() - '0/0'")).rows[0][0]);
  return {
    ...contestant,
    used,
    async before() {
      await before();
      if (seed) await db.query(seed);
      await db.query('SELECT pg_stat_statements_reset()');
      used.wal = -(await walPosition());
    },
    async run(checking) {
      const result = await contestant.run(checking);
      used.wal += await walPosition();
      used.statements = Number((await db.query('SELECT sum(calls) FROM pg_stat_statements')).rows[0][0]);
      return result;
    },
    check: async () => assert.equal(await fingerprint(db, GOOD_ROWS), expected),
  };
}

async function german({ db, url }) {
  const expected = await loadReference(db, 'events');
  const as = (form) =>
    filling(db, EVENTS_TABLE, expected, apart('transfers', 'importFile', { url, path: input('events', form).path }));
  const { clean, local } = await race({ clean: as('csv'), local: as('german') });
  report('`events` as a German spreadsheet', local, clean, { atMost: 1.25 });
}

export const rejects = () =>
  withDatabase(
    async (bench) => {
      await bench.db.query(`CREATE EXTENSION pg_stat_statements;
        CREATE TABLE parents AS SELECT generate_series(1, ${input('events').count})::int8 AS id;
        ALTER TABLE parents ADD PRIMARY KEY (id); ANALYZE parents`);
      heading('Files that are not clean', 'This file', 'A clean one', 'Time');
      if (wanted('german')) await german(bench);
      const growths = [];
      for (const [name, constraint] of Object.entries(CONSTRAINTS)) {
        if (!wanted(name)) continue;
        const contestants = {
          clean: await importing(bench, 'events', constraint),
          bad: await importing(bench, 'bad', constraint, { onError: 'reject' }),
          tenth: await importing(bench, 'bad-tenth', constraint, { onError: 'reject' }),
        };
        const times = await race(contestants);
        report(`One row in 100 fails ${constraint[0]}`, times.bad, times.clean, { atMost: 2 });
        growths.push([
          constraint[0],
          ...['tenth', 'bad'].map((size) => ({ ...times[size], ...contestants[size].used })),
        ]);
      }
      figuresHeading('Ten times the rows, with one in 100 rejected');
      for (const [words, small, large] of growths) {
        const ratios = ['ms', 'wal', 'statements'].map((measure) => large[measure] / small[measure]);
        const [time, wal, statements] = ratios.map((ratio) => `${ratio.toFixed(1)}×`);
        const figure = `Time ${time}, WAL ${wal}, statements ${statements}, memory from ${megabytes(small.memory)} to ${megabytes(large.memory)}`;
        reportFigure(`Rejected by ${words}`, figure, `≤ ${MOST_GROWTH}×`, Math.max(...ratios) <= MOST_GROWTH);
      }
    },
    { shared_preload_libraries: 'pg_stat_statements' },
  );
