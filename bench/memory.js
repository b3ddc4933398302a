// Peak memory of a client and of the Worker between it and a slow far end, at two sizes.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { WebSocket } from 'ws';
import { freePort } from '../scripts/postgres.js';
import { runtimePrograms } from '../scripts/runtime-programs.js';
import { root } from '../scripts/tools.js';
import { startWorker } from '../scripts/workerd.js';
import { emptyTable, withDatabase } from './database.js';
import { bytesIn, HAS_PROC } from './harness/resident.js';
import { megabytes as inMegabytes, row, scaled, skip, table } from './measure.js';
import { SLOW_BYTES_PER_SECOND, slowly } from './memory/pace.js';

// Under 25 MB, a transfer ends before there are enough samples.
const MEGABYTES = [250, 1000].map((size) => Math.max(scaled(size), 25));
const ROUTES = ['tunnel, in', 'tunnel, out', '`upload`', 'POST', 'GET'];
const EXPORTS = ['tunnel, out', 'GET'];
const folder = join(root, 'bench/memory');

/** Stands before the database, and is slow only towards it. */
async function slowWayTo(url) {
  const relay = createServer({ noDelay: true }, (client) => {
    const database = connect({ host: '127.0.0.1', port: new URL(url).port, noDelay: true });
    Promise.all([pipeline(client, slowly, database), pipeline(database, client)]).catch(() => client.destroy());
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  return { url: url.replace(/:\d+\//, `:${relay.address().port}/`), close: () => relay.close() };
}

/** Of the whole process: the isolate, and workerd's own buffers around it. */
function workerdMemory(field) {
  const children = readFileSync(`/proc/self/task/${process.pid}/children`, 'utf8').trim().split(' ');
  const status = children
    .map((pid) => readFileSync(`/proc/${pid}/status`, 'utf8'))
    .find((text) => /^Name:\s*workerd/.test(text));
  return bytesIn(status, field);
}

/** Samples the heap and the buffers that the isolate has in use, garbage included. */
async function watchIsolate(port) {
  const inspector = new WebSocket(`ws://127.0.0.1:${port}/core:user:`);
  await once(inspector, 'open');
  const samples = [];
  const ask = () => inspector.send('{"id":1,"method":"Runtime.getHeapUsage"}');
  let timer = setTimeout(ask);
  inspector.on('message', (data) => {
    const { result } = JSON.parse(data);
    if (!result) return;
    samples.push(result.usedSize + result.backingStorageSize + result.embedderHeapUsedSize);
    timer = setTimeout(ask, 25);
  });
  return () => {
    clearTimeout(timer);
    inspector.terminate();
    assert(samples.length > 20, `only ${samples.length} samples`);
    // The low points come after collections, so they show what is really held.
    const lateOn = samples.slice(0.7 * samples.length, 0.9 * samples.length);
    return { isolate: Math.max(...samples), held: Math.min(...lateOn) };
  };
}

async function measure(programs, url, route, megabytes) {
  const inspectorPort = await freePort();
  const worker = await startWorker(programs, folder, { vars: { DATABASE_URL: url }, inspectorPort });
  try {
    await fetch(`${worker.url}/tables/t/columns`);
    const idle = workerdMemory('VmRSS');
    const stopWatching = await watchIsolate(inspectorPort);
    const setup = JSON.stringify({ route, worker: worker.url, url, megabytes });
    const { rows, peak } = JSON.parse(
      (await promisify(execFile)(process.execPath, [join(folder, 'client.js'), setup])).stdout,
    );
    assert.equal(rows, 1000 * megabytes);
    return { client: peak, ...stopWatching(), worker: workerdMemory('VmHWM') - idle };
  } finally {
    await worker.close();
  }
}

export const memory = () =>
  withDatabase(async ({ db, url }) => {
    if (!HAS_PROC) return skip('memory is read from /proc');
    const [programs, slow] = [runtimePrograms(), await slowWayTo(url)];
    const peaks = new Map(ROUTES.map((route) => [route, []]));
    for (const megabytes of MEGABYTES) {
      for (const route of ROUTES) {
        if (!EXPORTS.includes(route)) await emptyTable(db, 'id int, v text');
        peaks.get(route).push(await measure(programs, slow.url, route, megabytes));
      }
    }
    slow.close();

    const title = `Memory through a Worker, with the far end at ${SLOW_BYTES_PER_SECOND / 1e6} MB/s`;
    table(title, ['Route', 'Size', 'Isolate, held', 'Isolate, peak', 'workerd, peak above idle', 'Client, peak']);
    for (const [route, bySize] of peaks) {
      bySize.forEach(({ held, isolate, worker, client }, index) => {
        row([route, `${MEGABYTES[index]} MB`, ...[held, isolate, worker, client].map(inMegabytes)]);
      });
    }
  });
