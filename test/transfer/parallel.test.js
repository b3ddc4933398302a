import { once } from 'node:events';
import { createServer, connect as dial } from 'node:net';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startPostgres } from '../../scripts/postgres.js';
import { connect, copyTable, exportFile, exportRows, importFile, importRows } from '../../src/index.ts';
import { createTunnel } from '../../src/proxy/index.ts';
import { bytesOf, failure, file } from '../support/bytes.js';
import { eventually, server, unique, useDatabase } from '../support/database.js';

const pg = useDatabase();
const COUNT = 40_000;
const csv = (row, count = COUNT) => file(`id,v\n${Array.from({ length: count }, (_, i) => `${row(i)}\n`).join('')}`);
const PLAIN = csv((i) => `${i},${'v'.repeat(30)}${i}`);
const digest = (table) => pg.rows(`SELECT count(*), md5(string_agg(r::text, '' ORDER BY r::text)) FROM ${table} r`);
/** How many transactions wrote the table. A plain import has no savepoints. */
const writers = async () => Number(await pg.value('SELECT count(DISTINCT xmin::text) FROM t'));

afterEach(() => eventually(async () => (await pg.busy()).length === 0));

describe('an import', () => {
  test('is shared among its connections, over TCP and the tunnel', async () => {
    await pg.sql('CREATE TABLE t (id int PRIMARY KEY, v text); CREATE TABLE alone (LIKE t)');
    const tunnel = await createTunnel({ allow: [`127.0.0.1:${server.port}`] }).listen(0);
    onTestFinished(() => tunnel.close());
    const alone = await importFile(pg.db, 'alone', PLAIN);
    for (const db of [pg.db, await pg.connect({ proxy: tunnel.url })]) {
      await pg.sql('TRUNCATE t');
      expect(await importFile(db, 't', PLAIN, { parallel: 3 })).toEqual(alone);
      expect([await digest('t'), await writers()]).toEqual([await digest('alone'), 3]);
    }
  });

  test.each([
    { onConflict: { action: 'update' } },
    { onConflict: { action: 'ignore' }, onError: 'reject' },
    { onConflict: { action: 'update', skipUnchanged: true }, onError: 'reject' },
    { onError: 'reject' },
  ])('with %j gives the rows, counts and rejects of one connection', async (options) => {
    await pg.sql(`CREATE TABLE t (id int PRIMARY KEY, v int CHECK (v <> 999)); CREATE TABLE alone (LIKE t INCLUDING ALL);
      INSERT INTO t VALUES (5, 5); INSERT INTO alone VALUES (5, 5)`);
    const bad = (i) => options.onError && (i % 5000 === 7 ? 'x' : i % 5000 === 8 && 999);
    const source = csv((i) => `${i % 3 ? '' : '00'}${(i * 7) % 30_011},${bad(i) || i + 1000}`);
    async function run(table, parallel) {
      const lines = [];
      const result = await importFile(pg.db, table, source, {
        ...options,
        parallel,
        onReject: ({ line, code }) => lines.push(`${line} ${code}`),
      });
      return [result, lines.sort(), await digest(table)];
    }
    expect(await run('t', 3)).toEqual(await run('alone', 1));
  });

  test("names a bad row's line, and stores nothing", async () => {
    await pg.sql('CREATE TABLE t (id int CHECK (id <> 31234), v text)');
    expect(await failure(importFile(pg.db, 't', PLAIN, { parallel: 3 }))).toMatchObject({
      code: '23514',
      line: 31_236,
    });
    expect(await pg.value('SELECT count(*) FROM t')).toBe('0');
  });

  test.each([{}, { onConflict: { action: 'update' } }])(
    'with %j reports two connections that wait on each other as a duplicate',
    async (options) => {
      await pg.sql('CREATE TABLE t (id int PRIMARY KEY, v int UNIQUE)');
      // Some pair of these is split, whichever way the rows are shared out.
      const source = csv((i) => `${i},${i >= 20_000 && i % 2000 === 1 ? i - 19_990 : i}`);
      const error = await failure(importFile(pg.db, 't', source, { ...options, parallel: 4 }));
      expect(error).toMatchObject({ code: '23505', constraint: 't_v_key' });
      expect(await pg.value('SELECT count(*) FROM t')).toBe('0');
    },
  );

  test("has the first connection's role and settings on all of them", async () => {
    await pg.sql('CREATE TABLE t (id int, v timestamptz, who text DEFAULT current_user)');
    const role = await pg.role('GRANT INSERT ON t TO $role');
    await pg.sql(`SET ROLE ${role}`);
    await importFile(
      pg.db,
      't',
      csv((i) => `${i},2024-03-15 12:00`),
      { parallel: 2, wire: 'text', settings: { TimeZone: 'Asia/Tokyo' } },
    );
    await pg.sql('RESET ROLE');
    expect([await pg.rows('SELECT DISTINCT v, who FROM t'), await writers()]).toEqual([
      [['2024-03-15 03:00:00+00', role]],
      2,
    ]);
  });

  test('goes on with fewer connections where the server refuses more', async () => {
    const role = unique('few');
    await pg.sql(`CREATE TABLE t (id int, v text); CREATE ROLE ${role} LOGIN PASSWORD 'p' CONNECTION LIMIT 2;
      GRANT USAGE ON SCHEMA public TO ${role}; GRANT ALL ON t TO ${role}`);
    const db = await pg.connect({}, pg.url.replace(/postgres:\w+@/, `${role}:p@`));
    const { loaded, warnings } = await importFile(db, 't', PLAIN, { parallel: 4 });
    expect([loaded, warnings]).toMatchObject([
      COUNT,
      [{ code: 'FEWER_CONNECTIONS', message: expect.stringMatching(/of 4 .* too many/) }],
    ]);
  });

  test.each([
    ['CREATE TABLE t (id int, v text)', { truncate: true }, /truncate/],
    ['CREATE TABLE t (id int, v text, n serial)', {}, /another order/],
    ['CREATE TABLE t (id int PRIMARY KEY, v text UNIQUE)', { onError: 'reject' }, /several unique keys/],
    ['CREATE TABLE t (id numeric PRIMARY KEY, v text)', { onConflict: { action: 'update' } }, /which keys are equal/],
    ['CREATE TABLE t (id int PRIMARY KEY, v text, p int REFERENCES t)', {}, /constraints/],
    ['CREATE TABLE t (id int, v text); BEGIN', {}, /caller's transaction/],
    ['', { create: true }, /being made/],
  ])('after "%s", with %j, uses one connection and says why', async (sql, options, why) => {
    await pg.sql(sql);
    const { warnings } = await importFile(pg.db, 't', file('id,v\n1,a\n'), { ...options, parallel: 2 });
    await pg.sql('COMMIT');
    expect(warnings).toMatchObject([{ code: 'FEWER_CONNECTIONS', message: expect.stringMatching(why) }]);
  });
});

describe('an export', () => {
  const fill = (table) => `INSERT INTO ${table} SELECT n, md5(n::text), now() FROM generate_series(1, ${COUNT}) n`;

  test.each([
    { format: 'csv', header: true },
    { format: 'csv', header: true, wire: 'text' },
    { format: 'binary' },
    { format: 'ndjson' },
  ])('as %j gives the bytes of one connection', async (options) => {
    await pg.sql(
      `CREATE TABLE t (id int, v text, at timestamptz); ${fill('t')}; DELETE FROM t WHERE id BETWEEN 9000 AND 31000`,
    );
    const [alone, shared] = [
      await bytesOf(exportFile(pg.db, { table: 't' }, options)),
      exportFile(pg.db, { table: 't' }, { ...options, parallel: 4 }),
    ];
    expect((await bytesOf(shared)).equals(alone)).toBe(true);
    expect(await shared.result).toMatchObject({ rowCount: COUNT - 22_001, warnings: [] });
  });

  test.each([
    'CREATE TABLE t (id int, v text, at timestamptz) PARTITION BY RANGE (id); CREATE TABLE a PARTITION OF t FOR VALUES FROM (0) TO (99); CREATE TABLE b PARTITION OF t DEFAULT',
    'CREATE TABLE t (id int, v text, at timestamptz); CREATE TABLE b () INHERITS (t)',
    'CREATE TABLE b (id int, v text, at timestamptz); CREATE VIEW t AS TABLE b',
  ])('loses no row, and nor does a copy, after %s', async (sql) => {
    await pg.sql(`${sql}; ${fill('b').replace('(1,', '(100,')}; CREATE TABLE copy (LIKE t)`);
    const rows = await exportRows(pg.db, { table: 't', columns: ['id'] }, { parallel: 3 }).toArray();
    await copyTable(await pg.connect(), { table: 't' }, pg.db, 'copy', { parallel: 3 });
    expect([new Set(rows.flat()).size, rows.length, await digest('copy')]).toEqual([
      COUNT - 99,
      COUNT - 99,
      await digest('t'),
    ]);
  });

  test('reads one snapshot on several connections, and closes them when its reader leaves', async () => {
    await pg.sql(`CREATE TABLE t AS SELECT n AS id, repeat('v', 1000) AS v FROM generate_series(1, 80000) n`);
    const db = await pg.connect();
    let sum = 0;
    for await (const batch of exportRows(db, { table: 't' }, { parallel: 2 }).batches()) {
      if (sum === 0)
        expect([await pg.busy(), await pg.sql('DELETE FROM t WHERE id > 70000')]).toMatchObject([
          [[expect.any(String)], [expect.any(String)]],
          {},
        ]);
      sum += batch.length;
    }
    expect(sum).toBe(80_000);
    for await (const _ of exportRows(db, { table: 't' }, { parallel: 2 })) break;
    expect([(await db.query('SELECT 1')).rows, db.inTransaction]).toEqual([[['1']], false]);
  });

  test('fails, and gives no empty file, if the table is emptied and filled while it waits', async () => {
    await pg.sql('CREATE TABLE t AS SELECT 1 AS id');
    const [holder, db] = [await pg.connect(), await pg.connect()];
    await holder.query('BEGIN; TRUNCATE t; INSERT INTO t VALUES (2)');
    const failing = failure(bytesOf(exportFile(db, { table: 't' }, { format: 'csv', parallel: 2 })));
    await eventually(async () => (await pg.busy("wait_event_type = 'Lock'")).length);
    await holder.query('COMMIT');
    expect((await failing).code).toBe('40001');
  });
});

/** A way to the server that cuts the second connection at its first statement that matches, before or after the server has it. */
async function cutting(url, pattern, when) {
  let links = 0;
  const relay = createServer((client) => {
    const [isVictim, upstream] = [links++ === 1, dial(new URL(url).port, '127.0.0.1')];
    for (const socket of [client, upstream]) socket.on('error', () => {});
    upstream.pipe(client);
    client.on('close', () => upstream.end());
    client.on('data', (bytes) => {
      const strikes = isVictim && pattern.test(bytes.toString('latin1'));
      if (!strikes || when === 'after') upstream.write(bytes);
      if (strikes) client.destroy();
    });
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const db = await connect(url.replace(/:\d+\//, `:${relay.address().port}/`));
  onTestFinished(() => db.close().then(() => void relay.close()));
  return db;
}

describe('a connection that is lost between the commits', () => {
  const rows = Array.from({ length: COUNT }, (_, i) => [i + 1]);

  test.each([{}, { onConflict: { action: 'update' } }])(
    'with %j is PARTLY_COMMITTED, and names exactly the stored lines',
    async (options) => {
      await pg.sql('CREATE TABLE t (id int PRIMARY KEY)');
      const error = await failure(
        importRows(await cutting(pg.url, /COMMIT/, 'before'), 't', rows, { ...options, parallel: 3 }),
      );
      expect(error.code).toBe('PARTLY_COMMITTED');
      const named = error.storedLines.flatMap(([from, to]) =>
        Array.from({ length: to - from + 1 }, (_, i) => from + i),
      );
      expect(named.join()).toBe(await pg.value("SELECT string_agg(id::text, ',' ORDER BY id) FROM t"));
      expect(named.length).toBeLessThan(COUNT);
    },
  );

  test('is no failure if the server did commit', async () => {
    await pg.sql('CREATE TABLE t (id int)');
    expect(await importRows(await cutting(pg.url, /COMMIT/, 'after'), 't', rows, { parallel: 3 })).toMatchObject({
      loaded: COUNT,
    });
    expect(await pg.value('SELECT count(*) FROM t')).toBe(String(COUNT));
  });

  describe('with prepared transactions', () => {
    let own;
    beforeAll(async () => {
      own = await startPostgres({ bin: server.bin, settings: { max_prepared_transactions: 4 } });
    });
    afterAll(() => own.stop());

    test.each([
      ['never', /^$/, 'before', COUNT],
      ['before PREPARE', /PREPARE TRANSACTION/, 'before', 0],
      ['after PREPARE', /PREPARE TRANSACTION/, 'after', 0],
      ['before COMMIT PREPARED', /COMMIT PREPARED/, 'before', COUNT],
      ['after COMMIT PREPARED', /COMMIT PREPARED/, 'after', COUNT],
    ])('%s stores all or nothing, and leaves none behind', async (_, pattern, when, count) => {
      const [db, role] = [await cutting(`${own.url}?sslmode=disable`, pattern, when), unique('role')];
      await db.query(
        `DROP TABLE IF EXISTS t; CREATE TABLE t (id int); CREATE ROLE ${role}; GRANT INSERT ON t TO ${role}`,
      );
      const outcome = await importRows(db, 't', rows, { parallel: 3, settings: { role } }).catch((error) => error);
      expect(outcome).toMatchObject(count ? { loaded: count, warnings: [] } : { code: '08006' });
      expect((await db.query('SELECT count(*), (SELECT count(*) FROM pg_prepared_xacts) FROM t')).rows).toEqual([
        [String(count), '0'],
      ]);
    });
  });
});
