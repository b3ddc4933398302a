// Whole transfers, from a file to a table and back, against psql on the same server.
import assert from 'node:assert/strict';
import { createWriteStream, readFileSync, rmSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { exportFile, importFile } from 'pg-copy-wasm';
import { emptyTable, fingerprint, withDatabase } from './database.js';
import { heading, race, report } from './measure.js';
import { toCsv, WORKLOADS } from './workloads.js';

const TARGETS = { 'importFile events': 1.5, 'exportFile uuids': 3 };

async function compare({ db, file, path, psql }, name, { table, rows }) {
  const header = table.match(/(?<=^|, )\w+/g);
  const open = file('in.csv', toCsv([header, ...rows()]));
  const before = () => emptyTable(db, table);
  let stored;
  const check = async () => {
    stored ??= await fingerprint(db);
    assert.equal(await fingerprint(db), stored);
  };
  const imports = await race({
    theirs: { before, run: () => psql("\\copy t from 'in.csv' (format csv, header)"), check },
    ours: { before, run: () => importFile(db, 't', open()), check },
  });
  report(`\`importFile\`, \`${name}\``, imports.ours, imports.theirs, { atLeast: TARGETS[`importFile ${name}`] });

  await db.query('VACUUM t');
  // Overwriting a large file takes time that has nothing to do with either.
  const fresh = (output) => () => rmSync(path(output), { force: true });
  const exports = await race({
    theirs: { before: fresh('theirs'), run: () => psql("\\copy t to 'theirs'"), check: () => {} },
    ours: {
      before: fresh('ours'),
      run: () => pipeline(exportFile(db, { table: 't' }, { format: 'text' }), createWriteStream(path('ours'))),
      check: () => assert(readFileSync(path('ours')).equals(readFileSync(path('theirs')))),
    },
  });
  report(`\`exportFile\`, \`${name}\``, exports.ours, exports.theirs, { atLeast: TARGETS[`exportFile ${name}`] });
}

export const transfers = () =>
  withDatabase(async (bench) => {
    if (!bench.psql) return console.error('SKIPPED: this PostgreSQL has no psql. Set PG_BIN to one that has.');
    heading(`Transfers, on PostgreSQL ${bench.version}`, 'Ours', '`psql \\copy`');
    const only = process.env.WORKLOADS?.split(',');
    for (const [name, workload] of Object.entries(WORKLOADS))
      if (only?.includes(name) ?? true) await compare(bench, name, workload);
  });
