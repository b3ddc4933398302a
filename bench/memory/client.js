// One transfer through the Worker, in a process of its own. Prints the rows moved and its peak memory.
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { connect, exportFile, importFile, upload } from 'pg-copy-wasm';
import { peakResident } from '../harness/resident.js';
import { slowly } from './pace.js';

const { route, worker, url, megabytes } = JSON.parse(process.argv[2]);

/** A thousand rows of a thousand bytes for each megabyte. */
function* file() {
  const megabyte = Buffer.from(`1234567,${'x'.repeat(991)}\n`.repeat(1000));
  yield Buffer.from('id,v\n');
  for (let i = 0; i < megabytes; i++) yield megabyte;
}

async function rowsIn(chunks) {
  let bytes = 0;
  for await (const chunk of slowly(chunks)) bytes += chunk.length;
  return bytes / 1000;
}

async function tunnelled(work) {
  const db = await connect(url, { proxy: `${worker.replace('http', 'ws')}/v1` });
  return work(db).finally(() => db.close());
}

// Node's fetch holds on to all of a request's body.
function post() {
  return new Promise((resolve, reject) => {
    pipeline(
      file(),
      request(`${worker}/tables/t`, { method: 'POST' }, (response) => resolve(json(response))),
    ).catch(reject);
  });
}

const ROUTES = {
  'tunnel, in': async () => (await tunnelled((db) => importFile(db, 't', file()))).loaded,
  'tunnel, out': () => tunnelled((db) => rowsIn(exportFile(db, { table: 't' }, { format: 'csv' }))),
  '`upload`': async () => (await upload(worker, 't', file())).loaded,
  POST: async () => (await post()).loaded,
  GET: async () => rowsIn((await fetch(`${worker}/tables/t?format=csv&header=false`)).body),
};

const rows = await ROUTES[route]();
// resourceUsage() would count what the parent had when it forked.
console.log(JSON.stringify({ rows, peak: peakResident('self') }));
