// What a small job pays: the start, the round trips, and the bytes to download.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { connect as connectSocket, createServer } from 'node:net';
import { join } from 'node:path';
import { connect, importFile, importRows } from 'pg-copy-wasm';
import { root } from '../scripts/tools.js';
import { emptyTable, withDatabase } from './database.js';
import { ROUNDS } from './harness/settings.js';
import { showTime } from './harness/tables.js';
import { figuresHeading, race, reportFigure, wanted } from './measure.js';
import { EVENTS_HEADER, EVENTS_TABLE, eventRows, toCsv } from './workloads.js';

const MOST_ROUND_TRIPS = 4;
const QUIET_MS = 200;

async function start() {
  const fresh = (name) => ({
    selfTimed: true,
    run: () => JSON.parse(execFileSync(process.execPath, [join(root, 'bench/contestants/first-row.js'), name])),
    check: ({ row }) => assert.deepEqual(row, ['1', 'one, two']),
  });
  const contestants = { ours: fresh('ours'), uDSV: fresh('udsv'), 'csv-parse': fresh('csvParse') };
  const { ours, ...peers } = await race(contestants, 4 * ROUNDS + 1);
  const measure = 'From `import` to the first parsed row, in a fresh process';
  reportFigure(measure, showTime(ours));
  for (const [name, time] of Object.entries(peers)) reportFigure(`The same for ${name}`, showTime(time));
  const ratio = ours.ms / peers.uDSV.ms;
  reportFigure("Ours, as a multiple of uDSV's", `${ratio.toFixed(2)}×`, '≤ 1.5×', ratio <= 1.5);
}

/** Holds the server's answers until both sides are quiet. Each delivery is thus one that the client had to wait for. */
async function countingRelay(url) {
  const relay = { roundTrips: 0 };
  const listener = createServer({ noDelay: true }, (client) => {
    const database = connectSocket({ host: '127.0.0.1', port: new URL(url).port, noDelay: true });
    const answers = [];
    const quiet = setTimeout(() => {
      if (!answers.length) return;
      relay.roundTrips++;
      client.write(Buffer.concat(answers.splice(0)));
    }, QUIET_MS);
    client.on('data', () => quiet.refresh()).pipe(database);
    database.on('data', (bytes) => answers.push(bytes) && quiet.refresh()).on('end', () => client.end());
  }).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  return Object.assign(relay, {
    url: url.replace(/:\d+\//, `:${listener.address().port}/`),
    close: () => listener.close(),
  });
}

const roundTrips = () =>
  withDatabase(async ({ db, url }) => {
    const rows = eventRows(10, { offsets: false });
    const imports = {
      importFile: (far) => importFile(far, 't', toCsv([EVENTS_HEADER, ...rows])),
      importRows: (far) => importRows(far, 't', rows),
    };
    const relay = await countingRelay(url);
    for (const [name, load] of Object.entries(imports)) {
      await emptyTable(db, EVENTS_TABLE);
      const far = await connect(relay.url);
      relay.roundTrips = 0;
      await load(far);
      const count = relay.roundTrips;
      await far.close();
      assert.deepEqual((await db.query('SELECT * FROM t ORDER BY id')).rows, rows);
      const measure = `Round trips of a ten-row \`${name}\`, the first on its connection`;
      reportFigure(measure, String(count), `≤ ${MOST_ROUND_TRIPS}`, count <= MOST_ROUND_TRIPS);
    }
    relay.close();
  });

async function sizes() {
  const { measureSizes } = await import('../scripts/sizes.js');
  for (const { name, bytes } of await measureSizes()) {
    reportFigure(`${name}: size`, `${(bytes / 1000).toFixed(1)} KB`);
  }
  // Packing builds the package again, with its types.
  const listing = execFileSync('npm', ['pack', '--dry-run', '--json'], { cwd: root, stdio: 'pipe' });
  const [{ unpackedSize }] = JSON.parse(listing);
  reportFigure('The installed package', `${(unpackedSize / 1e6).toFixed(2)} MB`, '≤ 7 MB', unpackedSize <= 7e6);
}

export async function small() {
  figuresHeading('Small jobs');
  for (const [name, measure] of Object.entries({ start, trips: roundTrips, sizes })) if (wanted(name)) await measure();
}
