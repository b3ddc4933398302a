import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { importFile, importRows } from '../../src/index.ts';
import { failure, file } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();
const table = async (name = 't') => (await pg.rows(`SELECT * FROM ${name} ORDER BY 1, 2`)).map((row) => row.join());
const UPDATE = { onConflict: { action: 'update' } };
const byKey = (...keys) => ({ onConflict: { action: 'update', keys } });

async function load(rows, options) {
  const rejects = [];
  const onReject = ({ line, code }) => rejects.push(`${line} ${code}`);
  return { ...(await importRows(pg.db, 't', rows, { ...UPDATE, onError: 'reject', onReject, ...options })), rejects };
}

describe('an update of some columns', () => {
  test.each([
    ['NOT NULL', 'name text NOT NULL', '23502'],
    ['of a NOT NULL domain', 'name needed', '23502'],
    ['checked with a supplied one', "name text DEFAULT '' CHECK (price < 2 OR name <> '')", '23514'],
    [
      'read by a required generated one',
      'name text, big text GENERATED ALWAYS AS (upper(name)) STORED NOT NULL',
      '23502',
    ],
  ])('passes where another is %s, and a new key does not', async (_, column, code) => {
    await pg.sql(`CREATE DOMAIN needed AS text NOT NULL; CREATE TABLE t (id int PRIMARY KEY, price int, ${column});
      INSERT INTO t VALUES (1, 1, 'a'), (2, 1, 'b')`);
    expect(await importFile(pg.db, 't', file('id,price\n1,2\n'), UPDATE)).toMatchObject({ loaded: 1, updated: 1 });
    const rows = [
      [2, 3],
      [3, 3],
      [2, 4],
    ];
    expect(await load(rows, { columns: ['id', 'price'] })).toMatchObject({
      loaded: 1,
      updated: 1,
      skipped: 1,
      rejects: [`2 ${code}`],
    });
    expect((await pg.rows('SELECT id, price, name FROM t ORDER BY 1')).join(' ')).toBe('1,2,a 2,4,b');
  });

  test('is checked against the stored row, and a new key gets the defaults', async () => {
    await pg.sql(`CREATE TABLE t (id int PRIMARY KEY, price int, cap int DEFAULT 10 CHECK (price <= cap)) PARTITION BY HASH (id);
      CREATE TABLE part PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0); INSERT INTO t VALUES (1, 1, 100), (2, 1, 2)`);
    const result = await load(
      [
        [1, 50],
        [2, 5],
        [3, 5],
      ],
      { columns: ['id', 'price'] },
    );
    expect(result).toMatchObject({ loaded: 2, updated: 1, rejects: ['2 23514'] });
    expect(await table()).toEqual(['1,50,100', '2,1,2', '3,5,10']);
  });

  test("needs no right to the other columns, and takes nothing from another tenant's row", async () => {
    await pg.sql(`CREATE TABLE t (id int PRIMARY KEY, tenant int, price int, cap int DEFAULT 10 CHECK (price <= cap));
      INSERT INTO t VALUES (1, 1, 1, 100), (2, 2, 1, 100), (3, 2, 1, 1)`);
    const role = await pg.role(
      'GRANT SELECT (id, tenant, price), INSERT (id, tenant, price), UPDATE (tenant, price) ON t TO $role',
    );
    const options = {
      columns: ['id', 'price'],
      set: { tenant: 1 },
      settings: { role },
      onConflict: { action: 'update', match: ['tenant'] },
    };
    const { rejects } = await load(
      [
        [1, 50],
        [2, 5],
        [3, 5],
        [2, 50],
        [3, 50],
      ],
      options,
    );
    expect(rejects).toEqual(['2 23505', '3 23505', '4 23505', '5 23505']);
    expect(await table()).toEqual(['1,1,50,100', '2,2,1,100', '3,2,1,1']);
  });

  test('passes a policy on another column, and skips a row that a trigger finds unchanged', async () => {
    await pg.sql(`CREATE TABLE t (id int PRIMARY KEY, price int, tenant int); INSERT INTO t VALUES (1, 1, 1), (2, 1, 1), (3, 1, 2);
      ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON t USING (tenant = 1);
      CREATE TRIGGER same BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()`);
    const settings = { role: await pg.role('GRANT ALL ON t TO $role') };
    const result = await load(
      [
        [1, 2],
        [2, 1],
        [3, 2],
      ],
      { columns: ['id', 'price'], settings },
    );
    expect(result).toMatchObject({ updated: 1, skipped: 1, rejects: ['3 42501'] });
  });

  test('leaves inheritance children alone, and works through a view', async () => {
    await pg.sql(`CREATE TABLE t (id int PRIMARY KEY, price int, name text NOT NULL); CREATE TABLE child () INHERITS (t);
      INSERT INTO t VALUES (1, 1, 'own'); INSERT INTO child VALUES (1, 0, 'child'); CREATE VIEW v AS SELECT id, price FROM ONLY t`);
    expect(await importRows(pg.db, 't', [{ id: 1, price: 2 }], UPDATE)).toMatchObject({ loaded: 1, updated: 1 });
    expect(await importRows(pg.db, 'v', [[1, 3]], byKey('id'))).toMatchObject({ loaded: 1, updated: 1 });
    expect(await table()).toEqual(['1,0,child', '1,3,own']);
  });
});

test.each([[['id', 'v']], [['id']]])(
  'an upsert of %j does not scan a small table again for each row',
  async (columns) => {
    await pg.sql(
      'CREATE TABLE t (id int PRIMARY KEY, v int CHECK (v > 0)); INSERT INTO t VALUES (0, 1); ANALYZE t; BEGIN',
    );
    const fetched = async () => Number(await pg.value("SELECT pg_stat_get_xact_blocks_fetched('t'::regclass)"));
    const before = await fetched();
    await importRows(
      pg.db,
      't',
      Array.from({ length: 10_000 }, (_, id) => ({ id, v: 1 })),
      { ...UPDATE, columns },
    );
    expect((await fetched()) - before).toBeLessThan(10 * 10_000);
    await pg.sql('ROLLBACK');
  },
);

describe("in the caller's transaction, past its one savepoint", () => {
  const filler = Array.from({ length: 5000 }, (_, i) => [i + 10, 'x'.repeat(1000)]);

  test.each([
    ['a modifier', 'k numeric(10,2)', '', ['1.001', '1.002']],
    ['a trigger', 'k text', 'CREATE TRIGGER low BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION low()', ['A', 'a']],
  ])('the last row wins among keys that %s makes equal', async (_, key, setup, [first, second]) => {
    await pg.sql(`CREATE TABLE t (${key} PRIMARY KEY, v text);
      CREATE FUNCTION low() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.k = lower(NEW.k); RETURN NEW; END'; ${setup}`);
    await pg.sql('BEGIN');
    const rows = [...filler, [first, 'first'], [second, 'last']];
    expect(await importRows(pg.db, 't', rows, { ...UPDATE, wire: 'text' })).toMatchObject({ loaded: 5001, skipped: 1 });
    expect(await pg.rows("SELECT v FROM t WHERE v NOT LIKE 'x%'")).toEqual([['last']]);
    await pg.sql('ROLLBACK');
  });

  test('of two rows that differ in match, the second is bad', async () => {
    await pg.sql('CREATE TABLE t (k int PRIMARY KEY, v text); BEGIN');
    const rows = [...filler, [1, 'a'], [1, 'b']];
    const error = await failure(importRows(pg.db, 't', rows, { onConflict: { action: 'update', match: ['v'] } }));
    expect(error).toMatchObject({ code: '23505', line: 5002 });
    await pg.sql('ROLLBACK');
  });
});

test.each([
  ['varchar(3)', 'toolong', 'ok'],
  ['varchar(3)[]', '{toolong}', '{ok}'],
  ['numeric(2)', '100', '1'],
])('a value that %s refuses is bad on either wire, though a later row replaces it', async (type, bad, good) => {
  await pg.sql(`CREATE TABLE t (k int PRIMARY KEY, v ${type})`);
  for (const wire of ['auto', 'text'])
    expect(
      (
        await load(
          [
            [1, bad],
            [1, good],
          ],
          { wire },
        )
      ).rejects,
    ).toEqual([expect.stringMatching(/^1 2200[13]$/)]);
});

test.each(['', ', other int DEFAULT 1 CHECK (other > 0)'])(
  'NULL keys are equal under NULLS NOT DISTINCT%s',
  async (more) => {
    await pg.sql(`CREATE TABLE t (k int UNIQUE NULLS NOT DISTINCT, v text ${more}); INSERT INTO t VALUES (NULL, 'a')`);
    const result = await load(
      [
        [null, 'b'],
        [null, 'c'],
      ],
      { ...byKey('k'), columns: ['k', 'v'] },
    );
    expect(result).toMatchObject({ loaded: 1, updated: 1, skipped: 1 });
    expect(await pg.rows('SELECT v FROM t')).toEqual([['c']]);
  },
);

test.each([
  ['interval hour[]', '{5}'],
  ['interval year[]', '{5,NULL,"1 year 3 mons"}'],
  ['interval minute to second', '1:30'],
  ['regclass', '1259'],
  ['bit(3)[]', '{101}'],
  ['char(3)', 'a'],
  ['timestamptz(0)[]', '{"2024-01-01 10:00:00.6"}'],
])('an INSERT reads %s as COPY does', async (type, value) => {
  await pg.sql(`CREATE TABLE t (v ${type})`);
  await importRows(pg.db, 't', [[value], [null]], { wire: 'text' });
  const expected = await pg.rows('DELETE FROM t RETURNING *');
  for (const wire of ['auto', 'text']) {
    await importRows(pg.db, 't', [[value], [null]], { wire, onConflict: { action: 'ignore' } });
    expect(await pg.rows('DELETE FROM t RETURNING *')).toEqual(expected);
  }
});

test('the last row wins among keys that a collation makes equal', async ({ skip }) => {
  const withIcu = await pg.rows("SELECT FROM pg_collation WHERE collprovider = 'i' LIMIT 1");
  // conda-forge builds only later versions with ICU.
  skip(!withIcu.length && inject('server').version < 16, 'SKIPPED: this PostgreSQL has no ICU');
  await pg.sql(`CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    CREATE TABLE t (k text COLLATE caseless PRIMARY KEY, v text, n int NOT NULL); INSERT INTO t VALUES ('a', 'old', 1)`);
  const result = await load(
    [
      ['A', 'first'],
      ['a', 'last'],
    ],
    { columns: ['k', 'v'] },
  );
  expect([result.updated, result.skipped, await table()]).toEqual([1, 1, ['a,last,1']]);
});

test("a key is compared by its index's operator, though the search path lacks it", async () => {
  await pg.sql('CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext');
  onTestFinished(() => pg.sql('DROP SCHEMA ext CASCADE'));
  await pg.sql(
    "CREATE TABLE t (email ext.citext PRIMARY KEY, n int, name text NOT NULL); INSERT INTO t VALUES ('A@b', 1, 'Ann')",
  );
  const result = await importRows(pg.db, 't', [{ email: 'a@B', n: 2 }], { onConflict: { action: 'update' } });
  expect(result).toMatchObject({ loaded: 1, updated: 1 });
  expect(await pg.rows('TABLE t')).toEqual([['A@b', '2', 'Ann']]);
});
