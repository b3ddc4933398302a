import { describe, expect, test } from 'vitest';
import { copyTable, importFile, importRows } from '../../src/index.ts';
import { failure, file } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();
const stored = () => pg.rows('SELECT * FROM t ORDER BY 1');

async function withRejects(run) {
  const rejects = [];
  return { ...(await run({ onError: 'reject', onReject: (reject) => rejects.push(reject) })), rejects };
}

describe('lookup', () => {
  const lookup = { owner_id: { table: 'owners', by: 'name' } };
  const setUp = () =>
    pg.sql(`CREATE EXTENSION citext; CREATE TABLE owners (id int PRIMARY KEY, name citext, team int, since date);
      INSERT INTO owners VALUES (1, 'Ann', 1, '2024-03-15'), (2, 'Bo', 1, NULL), (3, 'bo', 2, NULL), (4, 'a"b\\', 2, NULL);
      CREATE TABLE t (id int PRIMARY KEY, owner_id int REFERENCES owners)`);

  test('stores the one match, and names the column and value of any other', async () => {
    await setUp();
    const source = file('id,owner_id\n1,ANN\n2,\n3,Cy\n4,Bo\n5,"a""b\\"\n');
    expect(await failure(importFile(pg.db, 't', source, { lookup }))).toMatchObject({
      code: 'LOOKUP_NO_MATCH',
      line: 4,
      column: 'owner_id',
      value: 'Cy',
    });
    const { rejects } = await withRejects((more) => importFile(pg.db, 't', source, { lookup, ...more }));
    expect(rejects).toMatchObject([
      { line: 4, code: 'LOOKUP_NO_MATCH', value: 'Cy', text: '3,Cy' },
      { line: 5, code: 'LOOKUP_AMBIGUOUS', value: 'Bo' },
    ]);
    expect(await stored()).toEqual([
      ['1', '1'],
      ['2', null],
      ['5', '4'],
    ]);
  });

  test('takes where and take, and reads a cell as a value of the column that it is looked up by', async () => {
    await setUp();
    await importRows(pg.db, 't', [[1, 'Bo']], {
      lookup: { ownerId: { ...lookup.owner_id, take: 'id', where: { team: 2 } } },
    });
    const bySince = { owner_id: { table: 'owners', by: 'since' } };
    const { rejects } = await withRejects((more) =>
      importFile(pg.db, 't', file('id;owner_id\n2;15.03.2024\n3;soon\n'), { lookup: bySince, ...more }),
    );
    expect(rejects).toMatchObject([{ line: 3, code: 'LOOKUP_NO_MATCH', value: 'soon' }]);
    expect(await stored()).toEqual([
      ['1', '3'],
      ['2', '1'],
    ]);
  });

  test('leaves a stored value alone where a row lacks the key', async () => {
    await setUp();
    await pg.sql('ALTER TABLE t ADD v int; INSERT INTO t VALUES (1, 1), (2, 1)');
    await importRows(
      pg.db,
      't',
      [
        { id: 1, owner_id: 'a"b\\', v: 1 },
        { id: 2, v: 2 },
      ],
      { lookup, onConflict: { action: 'update' } },
    );
    expect(await stored()).toEqual([
      ['1', '4', '1'],
      ['2', '1', '2'],
    ]);
  });

  test.each([3000, 60_000])('gives every row its own of %d owners', async (count) => {
    await setUp();
    await pg.sql(
      `INSERT INTO owners SELECT n, 'o' || n FROM generate_series(10, ${count + 9}) n; CREATE INDEX ON owners (name); ANALYZE owners`,
    );
    const rows = Array.from({ length: 60_000 }, (_, i) => [i, `o${10 + (i % count)}`]);
    await importRows(pg.db, 't', rows, { lookup });
    expect(await pg.value(`SELECT count(*) FROM t WHERE owner_id = 10 + id % ${count}`)).toBe('60000');
  });

  test('finds an earlier row of the same source, and no later one', async () => {
    await pg.sql('CREATE TABLE t (id serial PRIMARY KEY, name text UNIQUE, boss int REFERENCES t)');
    const options = { lookup: { boss: { table: 't', by: 'name' } } };
    const { rejects } = await withRejects((more) =>
      importFile(pg.db, 't', file('name,boss\na,\nb,a\nc,d\nd,b\n'), { ...options, ...more }),
    );
    expect(rejects).toMatchObject([{ line: 4 }]);
    expect(await stored()).toEqual([
      ['1', 'a', null],
      ['2', 'b', '1'],
      ['3', 'd', '2'],
    ]);
    await importFile(pg.db, 't', file('name,boss\ne,d\nf,e\n'), options);
    expect((await stored()).slice(3)).toEqual([
      ['4', 'e', '3'],
      ['5', 'f', '4'],
    ]);
  });

  test.each([
    ['a file', (options) => importFile(pg.db, 't', file('id,name,boss\n1,old,\n2,a,\n3,c,a\n'), options)],
    [
      'rows',
      (options) =>
        importRows(
          pg.db,
          't',
          [
            [1, 'old', null],
            [2, 'a', null],
            [3, 'c', 'a'],
          ],
          options,
        ),
    ],
    [
      'a copy',
      async (options) => {
        const query = "SELECT * FROM (VALUES (1, 'old', NULL), (2, 'a', NULL), (3, 'c', 'a')) rows (id, name, boss)";
        return copyTable(await pg.connect(), { query }, pg.db, 't', options);
      },
    ],
  ])('follows a name that an earlier row of %s took over', async (_, load) => {
    await pg.sql(
      "CREATE TABLE t (id int PRIMARY KEY, name text, boss int REFERENCES t); INSERT INTO t VALUES (1, 'a')",
    );
    await load({ onConflict: { action: 'update' }, lookup: { boss: { table: 't', by: 'name' } } });
    expect((await stored()).at(-1)).toEqual(['3', 'c', '2']);
  });

  test('works after a transform, and in a copy', async () => {
    await setUp();
    const options = { lookup, transform: { owner_id: (text) => text.slice(1) } };
    await copyTable(await pg.connect(), { query: "SELECT 1 AS id, '@Ann' AS owner_id" }, pg.db, 't', options);
    expect(await stored()).toEqual([['1', '1']]);
  });

  test.each([{ by: 'name', wher: {} }, { by: 5 }, { by: 'name', where: { team: undefined } }])(
    'refuses %j',
    async (entry) => {
      await setUp();
      const options = { lookup: { owner_id: { table: 'owners', ...entry } } };
      expect((await failure(importRows(pg.db, 't', [[1, 'Ann']], options))).code).toBe('INVALID_OPTION');
    },
  );
});

describe('validate', () => {
  test.each([
    ['at once', (flaw) => flaw],
    ['later', async (flaw) => flaw],
  ])('sees each row as it would be stored, and may answer %s', async (_, answer) => {
    await pg.sql('CREATE TABLE t (id int, price numeric, day date)');
    const seen = [];
    const validate = (row) =>
      answer(seen.push(row) && row.price < 0 ? { column: 'price', message: 'No refunds' } : undefined);
    const source = file('id;price;day\n1;1.234,50;15.03.2024\n2;-1,50;\n3;1.2.3;\n');
    const { rejects } = await withRejects((more) => importFile(pg.db, 't', source, { validate, ...more }));
    expect(seen).toEqual([
      { id: '1', price: '1234.50', day: '2024-03-15' },
      { id: '2', price: '-1.50', day: null },
    ]);
    expect(rejects).toMatchObject([
      { line: 3, code: 'VALIDATION_FAILED', column: 'price', value: '-1,50', message: 'No refunds', text: '2;-1,50;' },
      { line: 4, code: '22P02' },
    ]);
  });

  test('gets only the keys that a row has, once, also for a new table', async () => {
    const seen = [];
    await importRows(pg.db, 't', [{ a: 1.5 }, { b: null }], { create: true, validate: (row) => void seen.push(row) });
    expect(seen).toEqual([{ a: '1.5' }, { b: null }]);
  });

  test('fails the import if it throws, answers false, or never answers an abort', async () => {
    await pg.sql('CREATE TABLE t (id int)');
    const run = (validate, signal) => failure(importRows(pg.db, 't', [[1]], { validate, signal, onError: 'reject' }));
    expect((await run(() => Promise.reject(new Error('down')))).code).toBe('CALLBACK_FAILED');
    expect((await run(() => false)).code).toBe('INVALID_OPTION');
    const stop = new AbortController();
    expect(await run(() => new Promise(() => stop.abort('enough')), stop.signal)).toBe('enough');
  });
});
