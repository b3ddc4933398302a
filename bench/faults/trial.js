// node trial.js LIBRARY SCENARIO URL TABLE puts one library through one fault, and prints what it saw as JSON.
import { once } from 'node:events';
import { connect as connectSocket, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { LIBRARIES } from './libraries.js';
import { SCENARIOS } from './scenarios.js';

const PATIENCE_MS = 5000;
const [library, name, url, table] = process.argv.slice(2);
const scenario = SCENARIOS[name];

async function plainClient() {
  const client = new pg.Client(url);
  await client.connect();
  return async (text) => (await client.query({ text, rowMode: 'array' })).rows?.[0]?.[0];
}

/** Returns a URL that leads through it, and a way to cut what is connected. */
async function startRelay() {
  const [address, sockets] = [new URL(url), []];
  const { port, hostname } = address;
  const relay = createServer({ noDelay: true }, (near) => {
    const far = connectSocket({ port, host: hostname, noDelay: true });
    near.pipe(far).pipe(near);
    near.on('error', () => far.destroy());
    far.on('error', () => near.end());
    sockets.push(near, far);
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  address.port = relay.address().port;
  return [address.href, () => sockets.splice(0).map((socket) => socket.destroy())];
}

async function comesTrue(check) {
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await sleep(20)) if (await check()) return true;
  return false;
}

const outcomeOf = (work) =>
  Promise.race([
    work.then(
      () => 'resolves',
      () => 'rejects',
    ),
    sleep(PATIENCE_MS, 'hangs'),
  ]);

const [observer, rival] = [await plainClient(), await plainClient()];
await observer(
  `CREATE TABLE ${table} (id int4 PRIMARY KEY, v text); INSERT INTO ${table} VALUES (0, repeat('x', 200))`,
);
if (scenario.before) await rival(scenario.before(table));
const [relayUrl, cut] = await startRelay();
const { query, load, unload } = await LIBRARIES[library](relayUrl);
const pid = await query('SELECT pg_backend_pid()');
const running = (condition = 'true') =>
  observer(`SELECT true FROM pg_stat_activity WHERE pid = ${pid} AND state <> 'idle' AND ${condition}`);

const stop = new AbortController();
const call = await outcomeOf(
  scenario.run({
    table,
    query,
    cut,
    load: (source) => load(`COPY ${table} FROM STDIN`, source, stop.signal),
    unload: (what, sink) => unload(`COPY ${what} TO STDOUT`, sink, stop.signal),
    abort: () => stop.abort(),
    terminate: () => observer(`SELECT pg_terminate_backend(${pid})`),
    async waitsFor(event) {
      if (await comesTrue(() => running(`wait_event = '${event}'`))) return sleep(100);
      // The fault never came, so there is nothing to report.
      console.error(`the backend never waited for ${event}`);
      process.exit(2);
    },
  }),
);
const [stopped, next] = await Promise.all([comesTrue(async () => !(await running())), outcomeOf(query('SELECT 1'))]);
// A statement that was only waiting now goes on.
await rival('ROLLBACK');
await comesTrue(async () => !(await running("wait_event IS DISTINCT FROM 'ClientWrite'")));
const stored = Number(await observer(`SELECT count(*) FROM ${table}`));
process.stdout.write(JSON.stringify({ call, stopped, next, stored }), () => process.exit(0));
