// Flat memory for a large transfer, no leak over many small ones, and no mix-up between many at once.
import assert from 'node:assert/strict';
import { rmSync, statSync } from 'node:fs';
import { connect, coreStats, exportFile, exportRows, importFile, importRows } from 'pg-copy-wasm';
import { withDatabase } from './database.js';
import { HAS_PROC } from './harness/resident.js';
import { repeatedEvents } from './inputs/inputs.js';
import { apart, figuresHeading, megabytes, reportFigure, scaled, skip, wanted } from './measure.js';
import { EVENTS_TABLE, toCsv } from './workloads.js';

const MOST_ABOVE_IDLE = 48e6;
const WARM_UP_TRANSFERS = 100;
const CONNECTIONS = 50;
const CSV = { format: 'csv', header: true };
const PAIRS = 'id int4, label text';

async function runOnce(contestant) {
  try {
    await contestant.open();
    return await contestant.run(true);
  } finally {
    await contestant.close();
  }
}

async function large({ db, url }) {
  if (!HAS_PROC) return skip('memory is read from /proc');
  // Without offsets, the export has the very lines of the file.
  const { path, count } = repeatedEvents(scaled(2e9), { offsets: false });
  const size = `${(statSync(path).size / 1e9).toFixed(1)} GB of \`events\``;
  await db.query(`CREATE UNLOGGED TABLE t (${EVENTS_TABLE})`);
  const read = await runOnce(apart('endurance', 'readFile', { path }));
  const imported = await runOnce(apart('transfers', 'importFile', { url, path }));
  rmSync(path);
  const exported = await runOnce(apart('endurance', 'exportCsv', { url }));
  assert.equal(imported.output.loaded, count);
  assert.equal(exported.output, read.output);
  await db.query('DROP TABLE t');
  for (const [name, { memory }] of Object.entries({ importFile: imported, exportFile: exported })) {
    const [measure, target] = [`Peak above idle: \`${name}\`, ${size}`, `≤ ${megabytes(MOST_ABOVE_IDLE)}`];
    reportFigure(measure, megabytes(memory), target, memory <= MOST_ABOVE_IDLE);
  }
  reportFigure('Peak above idle: Node only reading that file as a stream', megabytes(read.memory));
}

const pairs = (count, label) => Array.from({ length: count }, (_, id) => [String(id), `${label} ${id}`]);
const asFile = (rows) => toCsv([['id', 'label'], ...rows]);
const textOf = (stream) => new Response(stream).text();

function smallTransfers(db) {
  const rows = pairs(10, 'row');
  const file = asFile(rows);
  const from = { table: 'small' };
  const good = [
    async () => assert.equal((await importFile(db, 'sink', file)).loaded, rows.length),
    async () => assert.equal((await importRows(db, 'sink', rows)).loaded, rows.length),
    async () => assert.equal(await textOf(exportFile(db, from, CSV)), String(file)),
    async () => assert.equal(String(await exportRows(db, from).toArray()), String(rows)),
  ];
  function* breaking() {
    yield* rows;
    throw new Error('the source broke');
  }
  async function aborted() {
    const controller = new AbortController();
    for await (const _ of exportRows(db, from, { signal: controller.signal })) controller.abort(new Error('enough'));
  }
  const failsLate = { query: 'SELECT 1 / (9 - id) FROM small' };
  const failing = [
    () => assert.rejects(importFile(db, 'sink', asFile([...rows, ['ten', 'no number']])), { code: '22P02' }),
    () => assert.rejects(importRows(db, 'sink', [...rows, [-1, 'fails the check']]), { code: '23514' }),
    () => assert.rejects(importRows(db, 'sink', breaking()), /the source broke/),
    () => assert.rejects(textOf(exportFile(db, failsLate, CSV)), { code: '22012' }),
    () => assert.rejects(aborted(), /enough/),
  ];
  return (turn) => (turn % 10 === 9 ? failing[Math.floor(turn / 10) % failing.length] : good[turn % good.length])();
}

async function many({ db }) {
  await db.query(`CREATE TABLE small (${PAIRS}); CREATE TABLE sink (${PAIRS}, CHECK (id >= 0))`);
  await importRows(db, 'small', pairs(10, 'row'));
  const [transfer, count] = [smallTransfers(db), Math.max(scaled(10_000), 2 * WARM_UP_TRANSFERS)];
  let early;
  for (let turn = 0; turn < count; turn++) {
    if (turn === WARM_UP_TRANSFERS) early = coreStats();
    await transfer(turn);
  }
  const late = coreStats();
  const when = `after ${WARM_UP_TRANSFERS} small transfers and after ${count.toLocaleString('en')}, a tenth failing`;
  reportFigure(`Handles ${when}`, `${early.handles}, ${late.handles}`, 'The same', early.handles === late.handles);
  const sizes = [early, late].map(({ memoryBytes }) => `${memoryBytes / 1024} KiB`).join(', ');
  reportFigure("The core's memory at those two points", sizes, 'The same', early.memoryBytes === late.memoryBytes);
}

async function atOnce({ db, url }) {
  const jobs = [];
  for (let index = 0; index < CONNECTIONS; index++) {
    const table = `own_${index}`;
    await db.query(`CREATE TABLE ${table} (${PAIRS})`);
    // Each is several chunks long, so that the transfers interleave.
    jobs.push({ table, own: await connect(url), rows: pairs(20_000 + index, table), asRows: index % 2 });
  }
  const each = (work) => Promise.all(jobs.map(work));
  await each(({ own, table, rows, asRows }) =>
    asRows ? importRows(own, table, rows) : importFile(own, table, asFile(rows)),
  );
  const verdicts = await each(async ({ own, table, rows, asRows }) => {
    const from = { query: `SELECT * FROM ${table} ORDER BY id` };
    const exported = asRows ? asFile(await exportRows(own, from).toArray()) : await textOf(exportFile(own, from, CSV));
    const stored = (await own.query(from.query)).rows;
    await own.close();
    return String(exported) === String(asFile(rows)) && String(stored) === String(rows);
  });
  const right = verdicts.filter(Boolean).length;
  const measure = `Of ${CONNECTIONS} imports at once, and then as many exports, those with exactly their own rows`;
  reportFigure(measure, String(right), String(CONNECTIONS), right === CONNECTIONS);
}

export const endurance = () =>
  withDatabase(async (bench) => {
    figuresHeading('Large, many and simultaneous transfers');
    for (const [name, measure] of Object.entries({ large, many, simultaneous: atOnce })) {
      if (wanted(name)) await measure(bench);
    }
  });
