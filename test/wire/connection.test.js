import { describe, expect, test } from 'vitest';
import { MessageReader } from '../../src/wire/messages.ts';
import { copyPlace } from '../../src/wire/server-error.ts';
import { failure, inChunks, textOf } from '../support/bytes.js';
import { eventually, useDatabase } from '../support/database.js';
import { postgres } from '../support/framing.js';
import { startRelay } from '../support/relay.js';

const pg = useDatabase();

describe('query', () => {
  test('gives text, columns, the count and the command', async () => {
    expect(await pg.sql('SELECT $1::int AS n, $2::text AS t', [5, null])).toEqual({
      rows: [['5', null]],
      columns: [
        { name: 'n', typeOid: 23 },
        { name: 't', typeOid: 25 },
      ],
      rowCount: 1,
      command: 'SELECT',
    });
    expect(await pg.sql('SELECT 1; CREATE TABLE t (n int)')).toEqual({
      rows: [],
      columns: [],
      rowCount: 0,
      command: 'CREATE TABLE',
    });
    expect(await pg.sql('INSERT INTO t VALUES (1), (2)')).toMatchObject({ rowCount: 2, command: 'INSERT' });
    expect(await pg.sql('')).toMatchObject({ rows: [], command: '' });
  });

  test('takes JavaScript values as parameters', async () => {
    const params = [2n ** 60n, true, new Date(0), Uint8Array.of(1), [['a"', null]]];
    expect(await pg.rows('SELECT $1::int8, $2::bool, $3::timestamptz, $4::bytea, $5::text[]', params)).toEqual([
      ['1152921504606846976', 't', '1970-01-01 00:00:00+00', '\\x01', '{{"a\\"",NULL}}'],
    ]);
    expect(await failure(pg.sql('SELECT $1', [{}]))).toMatchObject({ code: 'INVALID_VALUE' });
    expect(await failure(pg.sql('SELECT 1\0; SELECT 2'))).toMatchObject({ code: '22021' });
  });

  test('waits its turn, and one that is aborted while it waits never runs', async () => {
    await pg.sql('CREATE TABLE t (n int)');
    const controller = new AbortController();
    const queries = [
      pg.sql('INSERT INTO t SELECT 1 FROM pg_sleep(0.05)'),
      pg.db.query('INSERT INTO t VALUES (2)', [], { signal: controller.signal }),
      pg.sql('SELECT 1 / 0'),
      pg.rows('SELECT n FROM t'),
    ];
    controller.abort('no');
    const outcomes = await Promise.allSettled(queries);
    expect(outcomes.map(({ reason }) => reason?.code ?? reason)).toEqual([undefined, 'no', '22012', undefined]);
    expect(outcomes[3].value).toEqual([['1']]);
  });

  test('a cancel never hits the next statement', async () => {
    const relay = await startRelay({ framing: postgres });
    const db = await pg.connect({}, relay.urlFor(pg.url));
    for (let delay = 0; delay < 30; delay++) {
      await db
        .query(`SELECT pg_sleep(${(8 + delay / 2) / 1000})`, [], { signal: AbortSignal.timeout(1) })
        .catch(() => {});
      expect((await db.query('SELECT 1 FROM pg_sleep(0.01)')).rows).toEqual([['1']]);
    }
    expect(relay.cancels).toBeGreaterThan(0);
  });

  test('reports notices, and survives a listener that throws', async () => {
    const seen = [];
    const db = await pg.connect({ onNotice: (notice) => seen.push(notice).oops() });
    await db.query("DO $$ BEGIN RAISE NOTICE 'hello' USING HINT = 'there'; END $$");
    expect(seen).toMatchObject([{ message: 'hello', severity: 'NOTICE', hint: 'there' }]);
  });

  test('inTransaction follows the server', async () => {
    const states = [];
    for (const sql of ['BEGIN', 'SELECT 1 / 0', 'ROLLBACK'])
      states.push(
        await pg
          .sql(sql)
          .catch(() => {})
          .then(() => pg.db.inTransaction),
      );
    expect(states).toEqual([true, true, false]);
  });

  test('another client_encoding closes the connection before text can be misread', async () => {
    const db = await pg.connect();
    expect(await failure(db.query("SET client_encoding = 'LATIN1'"))).toMatchObject({ code: 'UNSUPPORTED_SETTING' });
  });
});

describe('COPY', () => {
  test('carries bytes as they are, both ways', async () => {
    await pg.sql('CREATE TABLE t (n int, v text)');
    const data = `1,é\n2,${'x'.repeat(3_000_000)}\n`;
    expect(await pg.db.copyIn('COPY t FROM STDIN CSV', inChunks(data, 70_000))).toEqual({ rowCount: 2 });
    expect(await textOf(pg.db.copyOut('COPY t TO STDOUT CSV'))).toBe(data);
  });

  test('the wrong method for a statement is an error, not a hang', async () => {
    await pg.sql('CREATE TABLE t AS SELECT 1 AS n');
    const [into, outOf] = ['COPY t FROM STDIN', 'COPY t TO STDOUT'];
    const calls = [
      () => pg.sql(into),
      () => pg.sql(outOf),
      () => pg.db.copyIn(outOf, '1\n'),
      () => pg.db.copyIn('SELECT 1', '1\n'),
      () => pg.db.copyIn(`${into}; ${into}`, '1\n'),
      () => textOf(pg.db.copyOut(into)),
      () => textOf(pg.db.copyOut('SELECT 1')),
    ];
    for (const call of calls) expect(await failure(call)).toMatchObject({ code: 'WRONG_METHOD' });
    expect(await pg.value('SELECT count(*) FROM t')).toBe('1');
  });

  test("a refusal has the server's place, even while the source stalls", async () => {
    await pg.sql('CREATE TABLE t (n int)');
    const stalling = new ReadableStream({ start: (controller) => controller.enqueue(Buffer.from('1\noops\n')) });
    expect(await failure(pg.db.copyIn('COPY t FROM STDIN', stalling))).toMatchObject({
      code: '22P02',
      line: 2,
      column: 'n',
      value: 'oops',
    });
    expect(await pg.value('SELECT count(*) FROM t')).toBe('0');
  });

  test('a flood of notices does not deadlock it', async () => {
    await pg.sql(`CREATE TABLE t (v text);
      CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE '%', NEW.v; RETURN NEW; END $$;
      CREATE TRIGGER shout BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION shout()`);
    expect(await pg.db.copyIn('COPY t FROM STDIN', `${'x'.repeat(20_000)}\n`.repeat(1500))).toEqual({ rowCount: 1500 });
  });

  test('holds the connection from its first read until its end', async () => {
    const reader = pg.db.copyOut('COPY (SELECT generate_series(1, 1e9::int)) TO STDOUT').getReader();
    expect(await pg.value('SELECT 1')).toBe('1');
    await reader.read();
    expect(await failure(pg.sql('SELECT 1'))).toMatchObject({ code: 'CONNECTION_BUSY' });
    await reader.cancel();
    expect(await pg.value('SELECT 1')).toBe('1');
  });
});

test('close fails what is open, stops it on the server, and may be called again', async () => {
  const db = await pg.connect();
  const open = [failure(db.query('SELECT pg_sleep(600)')), failure(db.query('SELECT 1'))];
  await eventually(async () => (await pg.busy()).length === 1);
  await Promise.all([db.close(), db[Symbol.asyncDispose]()]);
  expect(await Promise.all([...open, failure(db.query('SELECT 1'))])).toMatchObject([
    { code: '08003' },
    { code: '08003' },
    { code: '08003' },
  ]);
  expect(await pg.busy()).toEqual([]);
});

test('messages are read the same wherever the stream is cut', () => {
  const frame = (type, body) =>
    Buffer.concat([Buffer.of(type.charCodeAt(0), 0, 0, 0, 4 + body.length), Buffer.from(body, 'latin1')]);
  const stream = Buffer.concat([
    frame('H', '\0\0\0'),
    frame('d', 'a\n'),
    frame('d', ''),
    frame('N', 'Mhi\0\0'),
    frame('d', 'ddd\n'),
    frame('c', ''),
    frame('Z', 'I'),
  ]);
  for (let size = 1; size <= stream.length; size++) {
    const reader = Object.assign(new MessageReader(), { authenticated: true });
    let told = '';
    for (let at = 0; at < stream.length; at += size) {
      for (const message of reader.read(Buffer.from(stream.subarray(at, at + size))))
        told += message.payload ? Buffer.from(message.payload) : `<${message.name}>`;
    }
    expect(told).toBe('<copyOutResponse>a\n<notice>ddd\n<copyDone><readyForQuery>');
  }
});

test.each([
  ['COPY t, line 12, column n: "a, b"', { line: 12, column: 'n', value: 'a, b' }],
  ['COPY t2, line 3: "1\t2"', { line: 3 }],
  ['COPY t, line 3, column my col', { line: 3, column: 'my col' }],
  ['PL/pgSQL function f() line 7 at RAISE\nCOPY t, line 5: "x"', { line: 5 }],
  ['JSON data, line 1: {\nCOPY t, line 9, column j: "{"', { line: 9, column: 'j', value: '{' }],
  ['COPY t, Zeile 4, Spalte n: »x«', { line: 4, column: 'n', value: 'x' }],
  ['COPY t, ligne 4, colonne n : « x »', { line: 4, column: 'n', value: 'x' }],
  ['tのCOPY、行 4、列 n: "x"', { line: 4, column: 'n', value: 'x' }],
  ['PL/pgSQL function f() line 7 at RAISE', {}],
])('the context %j is understood', (where, place) => {
  expect(copyPlace({ where })).toEqual(place);
});
