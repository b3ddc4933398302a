import { once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { finished, pipeline } from 'node:stream/promises';
import postgres from 'pg';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { from, to, wrap } from '../../src/drivers/pg/index.ts';
import { eventually, useDatabase } from '../support/database.js';
import { ENDLESS, failureOf, firstValue, listenersOn, lockTable, openClient } from './clients.js';

const pg = useDatabase();
const [IN, OUT] = ['COPY t FROM STDIN', 'COPY t TO STDOUT'];
const BOTH = [
  ['from', () => from(IN)],
  ['to', () => to(OUT)],
];
let client;
beforeEach(async () => {
  await pg.sql('CREATE TABLE t (id int4 PRIMARY KEY, v text)');
  client = await openClient(pg.url);
});

const count = () => firstValue(client, 'SELECT count(*)::int4 FROM t');
const closed = (stream) => new Promise((resolve) => stream.once('close', resolve));

test('many rows go in and come out, and nothing is left on the client', async () => {
  const before = listenersOn(client);
  const lines = Array.from({ length: 50_000 }, (_, id) => `${id}\t${'é'.repeat(id % 100)}\n`);
  const into = client.query(from(IN));
  await pipeline(Readable.from(lines), into);
  const out = client.query(to('COPY (SELECT * FROM t ORDER BY id) TO STDOUT'));
  expect((await text(out)) === lines.join('')).toBe(true);
  expect([into.rowCount, out.rowCount]).toEqual([lines.length, lines.length]);
  expect(listenersOn(client)).toEqual(before);
});

test('a writer may reuse its chunk once it is called back', async () => {
  const stream = client.query(from(IN));
  const chunk = Buffer.from('0\ta\n');
  for (let digit = 0; digit < 10; digit++) {
    chunk.write(String(digit));
    await new Promise((resolve) => stream.write(chunk, resolve));
  }
  await finished(stream.end());
  expect(await count()).toBe(10);
});

test('streams take their turns among queries, and may be written before theirs', async () => {
  const results = await Promise.all([
    count(),
    finished(client.query(from(IN)).end('1\ta\n')),
    text(client.query(to(OUT))),
    count(),
  ]);
  expect(results).toEqual([0, undefined, '1\ta\n', 1]);
});

test('a wrap is busy while a stream has the client', async () => {
  const stream = client.query(from(IN));
  await expect(wrap(client).query('SELECT 1')).rejects.toMatchObject({ code: 'CONNECTION_BUSY' });
  await finished(stream.end());
  await wrap(client).query('SELECT 1');
});

test("bytes pass as they are under the client's encoding", async () => {
  await client.query("SET client_encoding = 'LATIN1'");
  const bytes = Buffer.from('1\té\n', 'latin1');
  await finished(client.query(from(IN)).end(bytes));
  expect([await pg.value('SELECT v FROM t'), await buffer(client.query(to(OUT)))]).toEqual(['é', bytes]);
});

test('rowCount is that of the COPY, whatever statements stand around it', async () => {
  const into = client.query(from(`BEGIN; TRUNCATE t; ${IN}; UPDATE t SET v = 'c' WHERE id = 1; COMMIT`));
  await finished(into.end('1\ta\n2\tb\n'));
  const out = client.query(to(`SELECT 1; ${OUT}; SELECT 1`));
  await text(out);
  expect([into.rowCount, out.rowCount]).toEqual([2, 2]);
  expect(await wrap(client).copyIn(`${IN}; ANALYZE t`, '3\tc\n')).toEqual({ rowCount: 1 });
});

test("a stream's own statement may set the client's encoding", async () => {
  const bytes = Buffer.from('1\té\n', 'latin1');
  await finished(client.query(from(`SET client_encoding = 'LATIN1'; ${IN}`)).end(bytes));
  expect(await buffer(client.query(to(`SET client_encoding = 'WIN1252'; ${OUT}`)))).toEqual(bytes);
  expect([await pg.value('SELECT v FROM t'), await count()]).toEqual(['é', 1]);
});

test.each([
  [from, IN],
  [to, ENDLESS],
])('%o with a signal that has already fired never runs, and the client goes on', async (make, sql) => {
  const stream = client.query(make(sql, { signal: AbortSignal.abort() }));
  const failure = failureOf(finished(stream));
  expect(await count()).toBe(0);
  expect(await failure).toMatchObject({ name: 'AbortError' });
});

test('a stream that was destroyed before it was queued leaves no query_timeout running', async () => {
  const impatient = await openClient(pg.url, { query_timeout: 60_000 });
  const [set, clear] = [vi.spyOn(globalThis, 'setTimeout'), vi.spyOn(globalThis, 'clearTimeout')];
  onTestFinished(() => void vi.restoreAllMocks());
  impatient.query(to(OUT).destroy());
  expect(clear).toHaveBeenCalledWith(set.mock.results[0].value);
});

describe.each(BOTH)('%s', (_, make) => {
  test('is cancelled by destroy() while it waits for a lock', async () => {
    const lock = await lockTable(pg);
    const stream = client.query(make());
    await lock.waitedFor();
    await closed(stream.destroy());
    expect([await lock.waiters(), await firstValue(client, 'SELECT 1')]).toEqual([0, 1]);
  });

  test('and by the signal among its options', async () => {
    const lock = await lockTable(pg);
    const stop = new AbortController();
    const stream = client.query((make().text === IN ? from : to)(make().text, { signal: stop.signal }));
    await lock.waitedFor();
    stop.abort();
    await expect(finished(stream)).rejects.toMatchObject({ name: 'AbortError' });
    expect(await lock.waiters()).toBe(0);
  });

  test("and by the client's query_timeout", async () => {
    const impatient = await openClient(pg.url, { query_timeout: 1000 });
    const lock = await lockTable(pg);
    await expect(finished(impatient.query(make()))).rejects.toThrow('Query read timeout');
    expect([await lock.waiters(), await firstValue(impatient, 'SELECT 1')]).toEqual([0, 1]);
  });

  test('never runs if it is destroyed in the queue', async () => {
    const lock = await lockTable(pg);
    const first = client.query('SELECT 1');
    await closed(client.query(make()).destroy());
    await first;
    expect([await firstValue(client, 'SELECT 1'), await lock.waiters()]).toEqual([1, 0]);
  });

  test('fails when the backend is terminated, with no error listener on the client', async () => {
    const lock = await lockTable(pg);
    const failure = failureOf(finished(client.query(make())));
    await lock.waitedFor();
    await pg.sql(`SELECT pg_terminate_backend(${client.processID})`);
    expect(await failure).toBeInstanceOf(postgres.DatabaseError);
    expect(await failure).toMatchObject({ code: '57P01' });
  });

  test('refuses pg-native, which hands over a client with no socket, and lets its queue go on', async () => {
    const stream = make();
    const next = new Promise((resolve) => stream.once('_done', resolve));
    stream.submit({ native: {} });
    await expect(finished(stream)).rejects.toMatchObject({ code: 'INVALID_OPTION' });
    await next;
    expect(stream.state).toBe('error');
  });

  test('fails on a client that has ended, or pipelines', async () => {
    await client.end();
    await expect(finished(client.query(make()))).rejects.toThrow('not queryable');
    const pipelining = await openClient(pg.url, { pipeline: true });
    await expect(finished(pipelining.query(make()))).rejects.toThrow('pipeline mode');
  });
});

test.each([
  [from, OUT, 'WRONG_METHOD'],
  [from, 'SELECT 1', 'WRONG_METHOD'],
  [from, 'COPY t FROM STDIN\0', '22021'],
  [to, IN, 'WRONG_METHOD'],
  [to, 'SELECT 1', 'WRONG_METHOD'],
  [to, 'COPY t TO STDOUT\0', '22021'],
])('%o with %j is an error, and the client still knows its transaction', async (make, sql, code) => {
  await client.query('BEGIN');
  await expect(finished(client.query(make(sql)))).rejects.toMatchObject({ code });
  await client.query('');
  expect(client.getTransactionStatus()).toBe(sql === IN ? 'E' : 'T');
  await client.query('ROLLBACK');
});

test('a statement that is not a string is refused at once', () => {
  for (const make of [from, to]) expect(() => make({ text: IN })).toThrow('must be a string');
});

describe('from', () => {
  test('reports a bad row while its source is silent', async () => {
    const stream = client.query(from(IN));
    // The server reads ahead by a buffer.
    stream.write(`x\ta\n${'1\ta\n'.repeat(20_000)}`);
    await expect(finished(stream)).rejects.toMatchObject({ code: '22P02' });
    expect(await count()).toBe(0);
  });

  test("stores nothing, and gives the source's error, when the source throws", async () => {
    const broken = new Error('broken');
    async function* source() {
      yield '1\ta\n';
      await eventually(async () => (await pg.busy()).length);
      throw broken;
    }
    await expect(pipeline(source, client.query(from(IN)))).rejects.toBe(broken);
    expect(await count()).toBe(0);
  });

  test('is cancelled after its last byte, while a key is locked', async () => {
    const holder = await pg.connect();
    await holder.query('BEGIN; INSERT INTO t VALUES (1)');
    const stream = client.query(from(IN)).end('1\ta\n');
    await eventually(async () => (await pg.busy("wait_event_type = 'Lock'")).length);
    await closed(stream.destroy());
    await holder.query('ROLLBACK');
    expect(await count()).toBe(0);
  });
});

describe('to', () => {
  const stops = {
    'a loop breaks': async (stream) => {
      for await (const _ of stream) break;
    },
    'its destination fails': (stream) =>
      failureOf(pipeline(stream, new Writable({ write: (_chunk, _encoding, done) => done(new Error('full')) }))),
    'it is destroyed unread': async (stream) => {
      await eventually(
        async () => client.connection.stream.isPaused() && (await pg.busy("wait_event = 'ClientWrite'")).length,
      );
      expect(stream.readableLength).toBeLessThan(2 ** 21);
      stream.destroy();
    },
  };

  test.each(Object.keys(stops))("stops when %s, and spares the caller's transaction", async (how) => {
    await stops[how](client.query(to(ENDLESS)));
    await client.query('BEGIN; INSERT INTO t VALUES (1)');
    await stops[how](client.query(to(ENDLESS)));
    expect((await client.query('COMMIT')).command).toBe('COMMIT');
    expect([await count(), await pg.busy()]).toEqual([1, []]);
  });

  test("leaves no savepoint, and lets the server's error fail the transaction", async () => {
    await client.query('BEGIN');
    await text(client.query(to(OUT)));
    await expect(client.query('RELEASE pg_copy_wasm')).rejects.toMatchObject({ code: '3B001' });
    await client.query('ROLLBACK; BEGIN');
    const failing = 'COPY (SELECT 1 / (100000 - generate_series(1, 100000))) TO STDOUT';
    await expect(text(client.query(to(failing)))).rejects.toMatchObject({ code: '22012' });
    expect((await client.query('COMMIT')).command).toBe('ROLLBACK');
  });

  test('finds its key without a notice reaching the caller', async () => {
    const notices = [];
    client.on('notice', (notice) => notices.push(notice));
    const stream = client.query(to(ENDLESS));
    await once(stream, 'readable');
    await closed(stream.destroy());
    expect([notices, await pg.busy()]).toEqual([[], []]);
  });
});
