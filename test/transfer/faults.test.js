// Every call settles, all or nothing is stored, and nothing is left on either side.
import { getEventListeners } from 'node:events';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { exportFile, exportRows, importFile, importRows } from '../../src/index.ts';
import { createTunnel } from '../../src/proxy/index.ts';
import { failure } from '../support/bytes.js';
import { eventually, server, useDatabase } from '../support/database.js';
import { startRelay } from '../support/relay.js';

const pg = useDatabase();
const never = new Promise(() => {});
const REASON = new Error('enough');
let tunnel;

beforeAll(async () => {
  tunnel = await createTunnel({ allow: [`127.0.0.1:${server.port}`] }).listen(0);
});
afterAll(() => tunnel.close());
beforeEach(() => pg.sql('CREATE TABLE t (n int CHECK (n >= 0), v text); INSERT INTO t VALUES (0)'));

async function expectUntouched(db) {
  if (db) expect([(await db.query('SELECT 1')).rows, db.inTransaction]).toEqual([[['1']], false]);
  await eventually(async () => (await pg.busy()).length === 0);
  expect(await pg.value('SELECT count(*) FROM t')).toBe('1');
}

const terminateOthers = () =>
  pg.sql(
    'SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()',
  );
const someoneWaits = () => eventually(async () => (await pg.busy("wait_event_type = 'Lock'")).length > 0);

/** Ten megabytes of rows, the last of which is `last`, and then whatever `after` does. */
async function* batches(after, last = 1) {
  for (let i = 0; i < 10; i++) yield Array.from({ length: 2000 }, () => [1, 'v'.repeat(500)]);
  yield [[last, 'v']];
  await after?.();
}

async function* asRows(source) {
  for await (const batch of source) yield* batch;
}

async function* asBytes(source) {
  for await (const batch of source) yield Buffer.from(`${batch.join('\n')}\n`);
}

const IMPORTS = [
  ['importRows', (db, source, options) => importRows(db, 't', asRows(source), options)],
  ['importFile', (db, source, options) => importFile(db, 't', asBytes(source), options)],
  [
    'importFile with rejects',
    (db, source, options) => importFile(db, 't', asBytes(source), { onError: 'reject', ...options }),
  ],
];

const EXPORTS = [
  ['exportRows', (db, from, options) => exportRows(db, from, options).batches()],
  ['exportFile', (db, from, options) => exportFile(db, from, { format: 'csv', ...options })],
];
const ENDLESS = { query: "SELECT generate_series(1, 2e9::int), repeat('v', 100)" };

async function drain(chunks, onChunk) {
  for await (const _chunk of chunks) await onChunk?.();
}

describe.each([
  ['TCP', () => ({})],
  ['the tunnel', () => ({ proxy: tunnel.url })],
])('over %s', (_, route) => {
  describe.each(IMPORTS)('%s', (name, run) => {
    test('when the source throws, or a callback does', async () => {
      const db = await pg.connect(route());
      const throwing = () => {
        throw REASON;
      };
      expect(await failure(run(db, batches(throwing)))).toMatchObject({ code: 'SOURCE_FAILED', cause: REASON });
      expect(await failure(run(db, batches(), { onProgress: throwing }))).toMatchObject({
        code: 'CALLBACK_FAILED',
        cause: REASON,
      });
      await expectUntouched(db);
    });

    test('when aborted before it starts, while the source stalls, and after the last byte', async () => {
      const db = await pg.connect(route());
      expect(await failure(run(db, batches(), { signal: AbortSignal.abort(REASON) }))).toBe(REASON);
      for (const then of [never, undefined]) {
        const controller = new AbortController();
        const source = batches(() => controller.abort(REASON) ?? then);
        expect(await failure(run(db, source, { signal: controller.signal }))).toBe(REASON);
        expect(getEventListeners(controller.signal, 'abort')).toEqual([]);
      }
      await expectUntouched(db);
    });

    test.each([
      ['the table', 'LOCK t'],
      ['a key, with the socket full', 'INSERT INTO t VALUES (1)'],
    ])("when aborted while it waits for %s, in the caller's transaction", async (_what, lock) => {
      await pg.sql('ALTER TABLE t ADD UNIQUE (n)');
      const [db, holder, controller] = [await pg.connect(route()), await pg.connect(), new AbortController()];
      await Promise.all([db.query('BEGIN'), holder.query(`BEGIN; ${lock}`)]);
      const failed = failure(run(db, batches(), { signal: controller.signal }));
      await someoneWaits();
      controller.abort(REASON);
      expect(await failed).toBe(REASON);
      expect(await pg.busy("wait_event_type = 'Lock'")).toEqual([]);
      expect(await db.query('COMMIT')).toMatchObject({ command: 'COMMIT' });
      await holder.query('ROLLBACK');
      await expectUntouched(db);
    });

    test('when the backend is terminated while the source stalls', async () => {
      const db = await pg.connect(route());
      expect(
        (
          await failure(
            run(
              db,
              batches(() => terminateOthers().then(() => never)),
            ),
          )
        ).code,
      ).toMatch(/^(57P01|08006)$/);
      expect(await failure(db.query('SELECT 1'))).toMatchObject({ code: '08003' });
      await expectUntouched();
    });

    if (name.includes('rejects')) return;
    test('when the server refuses a row, or times out, while the source stalls', async () => {
      const db = await pg.connect(route());
      expect(
        await failure(
          run(
            db,
            batches(() => never, -1),
          ),
        ),
      ).toMatchObject({ code: '23514', line: 20_001 });
      await pg.sql('ALTER TABLE t ADD CHECK (pg_sleep(n) IS NOT NULL) NOT VALID');
      expect(
        await failure(
          run(
            db,
            batches(() => never),
            { settings: { statement_timeout: 300 } },
          ),
        ),
      ).toMatchObject({ code: '57014' });
      await expectUntouched(db);
    });
  });

  describe.each(EXPORTS)('%s', (_name, run) => {
    test("when the reader stops, even in the caller's transaction", async () => {
      const db = await pg.connect(route());
      await db.query('BEGIN');
      for await (const _chunk of run(db, ENDLESS)) break;
      expect(await db.query('COMMIT')).toMatchObject({ command: 'COMMIT' });
      await expectUntouched(db);
    });

    test('when aborted while the reader stalls and the server is blocked writing', async () => {
      const [db, controller] = [await pg.connect(route()), new AbortController()];
      const reader = run(db, ENDLESS, { signal: controller.signal })[Symbol.asyncIterator]();
      await reader.next();
      await eventually(async () => (await pg.busy("wait_event = 'ClientWrite'")).length > 0);
      controller.abort(REASON);
      await eventually(async () => (await pg.busy()).length === 0);
      expect(await failure(reader.next())).toBe(REASON);
      await expectUntouched(db);
    });

    test('when aborted while it waits for a lock', async () => {
      const [db, holder, controller] = [await pg.connect(route()), await pg.connect(), new AbortController()];
      await holder.query('BEGIN; LOCK t');
      const failed = failure(drain(run(db, { table: 't' }, { signal: controller.signal })));
      await someoneWaits();
      controller.abort(REASON);
      expect(await failed).toBe(REASON);
      await holder.query('ROLLBACK');
      await expectUntouched(db);
    });

    test('when the backend is terminated, or the connection is closed under it', async () => {
      expect((await failure(drain(run(await pg.connect(route()), ENDLESS), terminateOthers))).code).toMatch(
        /^(57P01|08006)$/,
      );
      const db = await pg.connect(route());
      expect(await failure(drain(run(db, ENDLESS), () => db.close()))).toMatchObject({ code: '08003' });
      await expectUntouched();
    });
  });
});

describe('around COMMIT', () => {
  async function importWhile(atCommit) {
    const [relay, controller] = [await startRelay(), new AbortController()];
    const db = await pg.connect({}, relay.urlFor(pg.url));
    relay.onRequest = (bytes) => bytes.includes('COMMIT\0') && atCommit(relay, controller);
    return importRows(db, 't', [[1, 'a']], { signal: controller.signal });
  }

  test('an abort is too late', async () => {
    expect(await importWhile((_, controller) => controller.abort())).toMatchObject({ loaded: 1 });
    expect(await pg.value('SELECT count(*) FROM t')).toBe('2');
  });

  test('a lost connection leaves the outcome unknown', async () => {
    expect(await failure(importWhile((relay) => relay.cut()))).toMatchObject({ code: '08007' });
  });
});

test('an abort settles even when the network has gone silent, and closes the connection', async () => {
  const [relay, controller] = [await startRelay(), new AbortController()];
  const db = await pg.connect({}, relay.urlFor(pg.url));
  const source = batches(() => {
    relay.silent = true;
    controller.abort(REASON);
  });
  expect(await failure(importRows(db, 't', asRows(source), { signal: controller.signal }))).toBe(REASON);
  expect(await failure(db.query('SELECT 1'))).toMatchObject({ code: '08003' });
  relay.cut();
  await expectUntouched();
});

test('the death of the tunnel fails the transfer', async () => {
  const mortal = await createTunnel({ allow: [`127.0.0.1:${server.port}`] }).listen(0);
  const db = await pg.connect({ proxy: mortal.url });
  expect(await failure(importRows(db, 't', asRows(batches(() => mortal.close().then(() => never)))))).toMatchObject({
    code: '08006',
  });
  await expectUntouched();
});
