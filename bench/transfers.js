// Whole transfers, from a file to a table and back, against psql on the same server.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { connect, exportFile, importFile } from 'pg-copy-wasm';
import { root } from '../scripts/tools.js';
import { emptyTable, fingerprint, withDatabase } from './database.js';
import { heading, race, report } from './measure.js';
import { WORKLOADS } from './workloads.js';

const NO_PSQL = 'SKIPPED: this PostgreSQL has no psql. Set PG_BIN to one that has.';
const TARGETS = { 'importFile events': 1.5, 'exportFile uuids': 3 };

/** `connection` is the one that ours imports through. */
function raceImports({ db, file, psql }, name, connection = db) {
  const { table } = WORKLOADS[name];
  const open = file(name);
  const before = () => emptyTable(db, table);
  let stored;
  const check = async () => {
    stored ??= await fingerprint(db);
    assert.equal(await fingerprint(db), stored);
  };
  return race({
    theirs: { before, run: () => psql(`\\copy t from '${name}.csv' (format csv, header)`), check },
    ours: { before, run: () => importFile(connection, 't', open()), check },
  });
}

async function compare(bench, name) {
  const { db, path, psql } = bench;
  const imports = await raceImports(bench, name);
  report(`\`importFile\`, \`${name}\``, imports.ours, imports.theirs, { atLeast: TARGETS[`importFile ${name}`] });

  await db.query('VACUUM t');
  // The imports' pages must not be written out during an export's turn.
  execFileSync('sync');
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
    if (!bench.psql) return console.error(NO_PSQL);
    heading(`Transfers, on PostgreSQL ${bench.version}`, 'Ours', '`psql \\copy`');
    const only = process.env.WORKLOADS?.split(',');
    for (const name of Object.keys(WORKLOADS)) if (only?.includes(name) ?? true) await compare(bench, name);
  });

/** The tunnel is `pgcopy proxy`, in a process of its own. psql connects directly. */
export const tunnel = () =>
  withDatabase(async (bench) => {
    if (!bench.psql) return console.error(NO_PSQL);
    const args = ['proxy', '--allow', new URL(bench.url).host, '--port', '0'];
    const child = spawn(process.execPath, [join(root, 'dist/node/cli/main.js'), ...args]);
    try {
      const [proxy] = /ws:\S+/.exec((await once(child.stderr, 'data'))[0]);
      const db = await connect(bench.url, { proxy });
      const { ours, theirs } = await raceImports(bench, 'events', db).finally(() => db.close());
      heading(`Through the Node tunnel, on PostgreSQL ${bench.version}`, 'Ours', '`psql \\copy`, direct');
      report('`importFile`, `events`', ours, theirs, { atLeast: 1.2 });
    } finally {
      child.kill();
    }
  });
