import { once } from 'node:events';
import { connect as connectSocket, createServer } from 'node:net';
import { Duplex, Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import postgres from 'pg';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { wrap } from '../../src/drivers/pg/index.ts';
import { describeTable, exportFile, exportRows, importFile, importRows } from '../../src/index.ts';
import { eventually, server, useDatabase } from '../support/database.js';
import * as framing from '../support/framing.js';
import { startRelay } from '../support/relay.js';
import { testWith } from '../support/tools.js';
import { ENDLESS, failureOf, firstValue, listenersOn, lockTable, openClient } from './clients.js';

const pg = useDatabase();
beforeEach(() => pg.sql('CREATE TABLE t (id int4 PRIMARY KEY, v text)'));

const ids = async () => (await pg.rows('SELECT id FROM t ORDER BY id')).flat().map(Number);
const textOf = (stream) => new Response(stream).text();

/** Rows that stop after the first, until `finish` is called. */
function pausedRows() {
  const rows = {};
  const finished = new Promise((resolve) => Object.assign(rows, { finish: resolve }));
  rows.started = new Promise((start) => {
    rows[Symbol.asyncIterator] = async function* () {
      yield [1, 'a'];
      start();
      await finished;
      yield [2, 'b'];
    };
  });
  return rows;
}

/** A relay that lets a test decide how the server's bytes reach the client. */
async function relayedClient(deliver) {
  const listener = createServer({ noDelay: true }, (client) => {
    const database = connectSocket(server.port, '127.0.0.1');
    client.pipe(database).on('data', (bytes) => deliver(bytes, client));
    client.on('error', () => {}).on('close', () => database.destroy());
    database.on('error', () => {}).on('close', () => client.end());
  }).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  onTestFinished(() => void listener.close());
  return openClient(pg.url.replace(`:${server.port}/`, `:${listener.address().port}/`));
}

test.each([
  ['default settings', {}],
  ['its own type parsers', { types: { getTypeParser: () => () => 'parsed' } }],
  ['binary results', { binary: true }],
])('every method and transfer works on a client with %s', async (_, options) => {
  const db = wrap(await openClient(pg.url, options));
  expect(await db.query('SELECT $1::int4 AS n, NULL', [7])).toMatchObject({ rows: [['7', null]], command: 'SELECT' });
  expect(await db.copyIn('COPY t FROM STDIN', '1\té\n')).toEqual({ rowCount: 1 });
  expect(await importRows(db, 't', [{ id: 2, v: null }])).toMatchObject({ loaded: 1 });
  const file = new Blob(['id;v\n3;c\nx;d\n1;é\n']);
  const upsert = { onError: 'reject', onConflict: { action: 'update' } };
  expect(await importFile(db, 't', file, upsert)).toMatchObject({ loaded: 2, updated: 1, rejected: 1 });
  const query = 'SELECT * FROM t ORDER BY id';
  expect(await textOf(db.copyOut(`COPY (${query}) TO STDOUT`))).toBe('1\té\n2\t\\N\n3\tc\n');
  expect(await textOf(exportFile(db, { query }, { format: 'csv' }))).toBe('1,é\n2,\n3,c\n');
  expect((await exportRows(db, { query }).toArray()).flat()).toEqual([1, 'é', 2, null, 3, 'c']);
  expect((await describeTable(db, 't')).map(({ name }) => name)).toEqual(['id', 'v']);
  await expect(db.query('SELECT 1/0')).rejects.toMatchObject({ name: 'CopyError', code: '22012' });
});

describe("the caller's transaction", () => {
  test.each(['before the wrap', 'after the wrap', 'in the queue', 'unknown to the client'])(
    'is joined when its BEGIN is %s',
    async (when) => {
      const client = await openClient(pg.url);
      // Older versions do not keep the status.
      if (when === 'unknown to the client') client.getTransactionStatus = undefined;
      const early = when === 'after the wrap' && wrap(client);
      const begun = client.query('BEGIN');
      if (when !== 'in the queue') await begun;
      const db = early || wrap(client);
      await importRows(db, 't', [[1, 'a']]);
      await expect(importRows(db, 't', [[2], [1]], { columns: ['id'] })).rejects.toMatchObject({ code: '23505' });
      expect([db.inTransaction, await ids()]).toEqual([true, []]);
      await client.query('COMMIT');
      expect([db.inTransaction, await ids()]).toEqual([false, [1]]);
    },
  );

  test('is seen by the client when we begin it, and can still choose its isolation', async () => {
    const client = await openClient(pg.url);
    await wrap(client).query('BEGIN');
    expect(client.getTransactionStatus()).toBe('T');
    const other = await openClient(pg.url);
    await other.query('BEGIN');
    await wrap(other).query('SET TRANSACTION ISOLATION LEVEL SERIALIZABLE');
  });

  test('stays failed, if it had failed', async () => {
    const client = await openClient(pg.url);
    await failureOf(client.query('BEGIN; SELECT 1/0'));
    const db = wrap(client);
    await expect(importRows(db, 't', [[1, 'a']])).rejects.toMatchObject({ code: '25P02' });
    expect(client.getTransactionStatus()).toBe('E');
    await db.query('ROLLBACK');
    expect(await importRows(db, 't', [[1, 'a']])).toMatchObject({ loaded: 1 });
  });
});

describe("the client's queue", () => {
  test('runs calls and queries in the order that they were made', async () => {
    const client = await openClient(pg.url);
    const db = wrap(client);
    const count = 'SELECT count(*)::int4 FROM t';
    const calls = [firstValue(client, count), importRows(db, 't', [[1, 'a']]), firstValue(client, count)];
    expect(await Promise.all(calls)).toMatchObject([0, { loaded: 1 }, 1]);
  });

  test('keeps a query that is made during a transfer out of its transaction', async () => {
    const client = await openClient(pg.url);
    const [rows, stop] = [pausedRows(), new AbortController()];
    const imported = failureOf(importRows(wrap(client), 't', rows, { signal: stop.signal }));
    await rows.started;
    const inserted = client.query('INSERT INTO t VALUES (9)');
    stop.abort();
    expect(await imported).toBe(stop.signal.reason);
    await inserted;
    expect(await ids()).toEqual([9]);
  });

  test("lets a waiting call be aborted, without touching the caller's statement", async () => {
    const client = await openClient(pg.url);
    const lock = await lockTable(pg);
    const inserted = client.query('INSERT INTO t VALUES (9)');
    const stop = new AbortController();
    const imported = failureOf(importRows(wrap(client), 't', [[1, 'a']], { signal: stop.signal }));
    await lock.waitedFor();
    stop.abort();
    expect(await imported).toBe(stop.signal.reason);
    await lock.release();
    await inserted;
    expect(await firstValue(client, 'SELECT array_agg(id) FROM t')).toEqual([9]);
  });

  test('is shared by two wraps, which close apart', async () => {
    const client = await openClient(pg.url);
    const [one, two] = [wrap(client), wrap(client)];
    await expect(importRows(two, 't', exportRows(one, { table: 't' }))).rejects.toMatchObject({
      code: 'CONNECTION_BUSY',
    });
    await one.close();
    await expect(one.query('SELECT 1')).rejects.toMatchObject({ code: '08003' });
    await client.query('BEGIN');
    expect(two.inTransaction).toBe(true);
  });
});

describe('cancelling', () => {
  async function expectCancelled(client) {
    const lock = await lockTable(pg);
    const stop = new AbortController();
    const imported = failureOf(importRows(wrap(client), 't', [[1, 'a']], { signal: stop.signal }));
    await lock.waitedFor();
    stop.abort();
    expect(await imported).toBe(stop.signal.reason);
    expect([await lock.waiters(), await firstValue(client, 'SELECT 1')]).toEqual([0, 1]);
  }
  const parts = () => {
    const { username: user, password } = new URL(pg.url);
    return { user, password, database: pg.name, port: server.port };
  };

  test('ends a lock wait over TCP', async () => expectCancelled(await openClient(pg.url)));

  test('and over a Unix socket', async () => {
    const host = await pg.value('SHOW unix_socket_directories');
    await expectCancelled(await openClient(undefined, { ...parts(), host }));
  });

  const negotiations = server.version >= 17 ? ['postgres', 'direct'] : ['postgres'];
  for (const sslnegotiation of negotiations) {
    testWith('openssl', server.tls)(`and over TLS, verified again, with ${sslnegotiation} negotiation`, async () => {
      const checked = [];
      const ssl = { ca: server.tls.server.cert, checkServerIdentity: (name) => void checked.push(name) };
      await expectCancelled(await openClient(undefined, { ...parts(), host: '127.0.0.1', ssl, sslnegotiation }));
      expect(checked.length).toBeGreaterThan(1);
    });
  }

  test('closes the client where its stream gives no address to cancel at', async () => {
    const socket = connectSocket(server.port, '127.0.0.1');
    const stream = Object.assign(Duplex.from({ readable: socket, writable: socket }), {
      setNoDelay() {},
      connect: () => socket.once('connect', () => stream.emit('connect')),
    });
    const client = await openClient(pg.url, { stream: () => stream });
    const lock = await lockTable(pg);
    const stop = new AbortController();
    const imported = failureOf(importRows(wrap(client), 't', [[1, 'a']], { signal: stop.signal }));
    await lock.waitedFor();
    stop.abort();
    expect(await imported).toBe(stop.signal.reason);
    await expect(client.query('SELECT 1')).rejects.toThrow('not queryable');
  });

  test("never hits the caller's next statement, however near the end it comes", async () => {
    const relay = await startRelay({ framing: framing.postgres });
    const client = await openClient(relay.urlFor(pg.url));
    const db = wrap(client);
    for (let milliseconds = 8; milliseconds < 24; milliseconds++) {
      const signal = AbortSignal.timeout(2);
      const call = db.query(`SELECT pg_sleep(${milliseconds / 1000})`, [], { signal }).catch(() => {});
      expect(await firstValue(client, 'SELECT 1 FROM pg_sleep(0.02)')).toBe(1);
      await call;
    }
    expect(relay.cancels).toBeGreaterThan(0);
  });

  test.each([
    ['query_timeout', /query_timeout/],
    ['statement_timeout', /statement timeout/],
  ])("follows from the client's %s", async (setting, message) => {
    const client = await openClient(pg.url, { [setting]: 1000 });
    const lock = await lockTable(pg);
    const error = await failureOf(importRows(wrap(client), 't', [[1, 'a']]));
    expect(error).toMatchObject({ code: '57014', message: expect.stringMatching(message) });
    expect([await lock.waiters(), await firstValue(client, 'SELECT 1')]).toEqual([0, 1]);
  });
});

describe('a connection that dies', () => {
  test("fails the call with the server's reason, and the pool drops the client", async () => {
    const pool = new postgres.Pool({ connectionString: pg.url });
    const client = await pool.connect();
    const rows = pausedRows();
    const db = wrap(client);
    const imported = failureOf(importRows(db, 't', rows));
    await rows.started;
    const queued = failureOf(client.query('SELECT 1'));
    await pg.sql(`SELECT pg_terminate_backend(${client.processID})`);
    expect(await imported).toMatchObject({ code: '57P01' });
    await expect(db.query('SELECT 1')).rejects.toMatchObject({ code: '08003' });
    client.release();
    expect(pool.totalCount).toBe(0);
    await queued;
    await pool.end();
  });

  test('is still reported to a caller who listens', async () => {
    const client = await openClient(pg.url);
    const heard = once(client, 'error');
    const killed = wrap(client).query('SELECT pg_terminate_backend(pg_backend_pid())');
    await expect(killed).rejects.toMatchObject({ code: '57P01' });
    await heard;
  });

  test('by client.end() fails the open call, and the waiting one', async () => {
    const client = await openClient(pg.url);
    const db = wrap(client);
    const calls = [failureOf(db.query('SELECT pg_sleep(1)')), failureOf(db.query('SELECT 1'))];
    await client.end();
    expect(await Promise.all(calls)).toMatchObject([{ code: '08006' }, { code: '08003' }]);
  });
});

describe('close', () => {
  test("undoes an open import, and leaves the client in the caller's transaction", async () => {
    const client = await openClient(pg.url);
    await client.query('BEGIN; INSERT INTO t VALUES (9)');
    const [db, rows] = [wrap(client), pausedRows()];
    const imported = failureOf(importRows(db, 't', rows));
    await rows.started;
    await db.close();
    expect(await imported).toMatchObject({ code: '08003' });
    await client.query('COMMIT');
    expect(await ids()).toEqual([9]);
  });

  test('ends a COPY whose reader has stalled, which the server had to wait for', async () => {
    const client = await openClient(pg.url);
    const before = listenersOn(client);
    const db = wrap(client);
    const reader = db.copyOut(ENDLESS).getReader();
    await reader.read();
    await eventually(
      async () => client.connection.stream.isPaused() && (await pg.busy("wait_event = 'ClientWrite'")).length,
    );
    await db.close();
    await expect(reader.read()).rejects.toMatchObject({ code: '08003' });
    expect(await firstValue(client, 'SELECT 1')).toBe(1);
    expect(listenersOn(client)).toEqual(before);
  });

  test('is not needed to keep listeners from piling up', async () => {
    const client = await openClient(pg.url);
    await wrap(client).query('SELECT 1');
    const before = listenersOn(client);
    for (let round = 0; round < 20; round++) await importRows(wrap(client), 't', [[round, 'a']]);
    expect(listenersOn(client)).toEqual(before);
  });
});

test.each([
  ['a wrap', async () => wrap(await openClient(pg.url))],
  ['our own connection', () => pg.connect()],
])('after a failed pipeline, which does not wait for the export to stop, %s takes the next call', async (_, open) => {
  const db = await open();
  const query = 'SELECT generate_series(1, 2000000000)';
  for (const stream of [db.copyOut(ENDLESS), exportFile(db, { query }, { format: 'csv' })]) {
    const full = new Writable({ write: (_chunk, _encoding, done) => setImmediate(done, new Error('full')) });
    await expect(pipeline(Readable.fromWeb(stream), full)).rejects.toThrow('full');
    expect((await db.query('SELECT 1')).rows).toEqual([['1']]);
  }
});

test('an import reads no further than the server has room for', async () => {
  const client = await openClient(pg.url);
  await pg.sql(`CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); END';
    CREATE TRIGGER stall BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION stall()`);
  const chunk = Buffer.from('1\ta\n'.repeat(2 ** 18));
  let megabytes = 0;
  function* endless() {
    for (; megabytes < 200; megabytes++) yield chunk;
  }
  const stop = new AbortController();
  const copied = failureOf(wrap(client).copyIn('COPY t FROM STDIN', endless(), { signal: stop.signal }));
  await eventually(
    async () => client.connection.stream.writableLength && (await pg.busy("wait_event = 'PgSleep'")).length,
  );
  stop.abort();
  expect(await copied).toBe(stop.signal.reason);
  expect(megabytes).toBeLessThan(64);
  expect(await firstValue(client, 'SELECT 1')).toBe(1);
});

describe('what the server says unasked', () => {
  test('reaches the client during a call, however the bytes are cut', async () => {
    const client = await openClient(pg.url);
    await client.query('LISTEN news');
    await pg.sql(`CREATE FUNCTION noisy(n int4) RETURNS int4 LANGUAGE plpgsql AS
      $$BEGIN RAISE NOTICE '%', n; PERFORM pg_notify('news', 'sent'); RETURN n; END$$`);
    let heard;
    client.on('notice', ({ message }) => heard.push(message)).on('notification', ({ payload }) => heard.push(payload));
    const { stream } = client.connection;
    const { emit } = stream;
    for (const size of [1, 2, 3, 4, 5, 6, 7, 11, 64]) {
      stream.emit = (name, bytes) => {
        if (name !== 'data') return emit.call(stream, name, bytes);
        for (let at = 0; at < bytes.length; at += size) emit.call(stream, name, bytes.subarray(at, at + size));
      };
      heard = [];
      const sql = 'COPY (SELECT noisy(generate_series(1, 3))) TO STDOUT';
      expect(await textOf(wrap(client).copyOut(sql))).toBe('1\n2\n3\n');
      expect(await firstValue(client, 'SELECT 1')).toBe(1);
      expect(heard).toEqual(['1', '2', '3', 'sent']);
    }
  });

  // The notification is 20 bytes long.
  const cuts = [1, 4, 5, 12, 19];
  const notification = Buffer.from('A\0\0\0\x13\0\0\0\x01news\0halve\0', 'latin1');

  test.each(cuts.flatMap((cut) => ['begins', 'ends'].map((when) => [cut, when])))(
    'is whole, though only %i of its bytes had come when a call %s',
    async (cut, when) => {
      let [before, after] = [[], []];
      const client = await relayedClient((bytes, socket) => {
        const ready = bytes.at(-6) === 'Z'.charCodeAt(0);
        socket.write(Buffer.concat([...before.splice(0), bytes, ...(ready ? after : [])]));
        if (ready && after.length) [before, after] = [[notification.subarray(cut)], []];
      });
      const db = wrap(client);
      await db.query('SELECT 1');
      const heard = once(client, 'notification');
      const calls = [() => firstValue(client, "SELECT 'a'"), async () => (await db.query("SELECT 'a'")).rows[0][0]];
      after = [notification.subarray(0, cut)];
      for (const call of when === 'begins' ? calls : calls.reverse()) expect(await call()).toBe('a');
      expect(await heard).toMatchObject([{ channel: 'news', payload: 'halve' }]);
    },
  );
});

describe('refusals', () => {
  test.each([
    ['a Pool', () => new postgres.Pool(), /not a Pool/],
    ['a promise', async () => {}, /needs a node-postgres client/],
    ['nothing', () => undefined, /needs a node-postgres client/],
    ['one of our connections', () => pg.db, /needs a node-postgres client/],
    ['a native client', () => ({ query() {}, native: {} }), /JavaScript client/],
    ['a pipelining client', () => new postgres.Client({ pipeline: true }), /pipeline: true/],
  ])('%s', (_, make, message) => {
    expect(() => wrap(make())).toThrow(
      expect.objectContaining({ code: 'INVALID_OPTION', message: expect.stringMatching(message) }),
    );
  });

  test('a client works from connect() to end(), and not outside them', async () => {
    const client = new postgres.Client(pg.url);
    const db = wrap(client);
    await expect(db.query('SELECT 1')).rejects.toMatchObject({ code: '08003', hint: 'Call client.connect() first.' });
    client.connect();
    expect((await db.query('SELECT 1')).rows).toEqual([['1']]);
    await client.end();
    await expect(db.query('SELECT 1')).rejects.toMatchObject({ code: '08003' });
  });

  test('a client that could not log in', async () => {
    const client = new postgres.Client(pg.url.replace(pg.name, 'absent'));
    const connected = failureOf(client.connect());
    await expect(wrap(client).query('SELECT 1')).rejects.toMatchObject({ code: '08003' });
    await connected;
    await expect(wrap(client).query('SELECT 1')).rejects.toMatchObject({ code: '08003' });
  });

  test.each(['before', 'after'])('another client_encoding, set %s the wrap, until it is set back', async (when) => {
    const client = await openClient(pg.url);
    if (when === 'after') await wrap(client).query('SELECT 1');
    await client.query("SET client_encoding = 'LATIN1'");
    const db = wrap(client);
    await expect(importRows(db, 't', [[1, 'é']])).rejects.toMatchObject({ code: 'UNSUPPORTED_SETTING' });
    await client.query('RESET client_encoding');
    await importRows(db, 't', [[1, 'é']]);
    expect(await pg.value('SELECT v FROM t')).toBe('é');
  });
});
