import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { CopyError, coreStats, crc32c, exportFile, importFile, importFiles, importTables } from '../../src/index.ts';
import { Places } from '../../src/transfer/import/files/places.ts';
import { useDatabase } from '../support/database.js';
import { typesOf } from '../support/formats.js';

const pg = useDatabase();
const named = (files) => Object.entries(files).map(([name, data]) => ({ name, source: new Blob([data]) }));
const load = (files, options) => importFiles(pg.db, 't', named(files), options);
const stored = async (columns = '*') =>
  (await pg.rows(`SELECT ${columns} FROM t ORDER BY 1`)).map((row) => row.map(String).join('|'));
const written = (format, query) => new Response(exportFile(pg.db, { query }, { dialect: { format } })).bytes();
const UPSERT = { onConflict: { action: 'update' } };

test.each([{}, { onError: 'reject' }, UPSERT, { fileColumn: 'f' }])(
  'each file has its own format, dialect and columns, with %j',
  async (options) => {
    await pg.sql("CREATE TABLE t (id int PRIMARY KEY, price numeric, day date, state text DEFAULT 'new', f text)");
    const before = coreStats().handles;
    const result = await load(
      {
        'a.csv': 'id,price,day,state\n1,"1,234.5",03/25/2024,\n2,2.5,01/02/2024,old\n',
        'b.csv': gzipSync('day;price;id\n25/03/2024;1.234,5;3\n01/02/2024;2,5;4\n'),
        'empty.csv': '',
        'c.ndjson': '{"id":5,"state":"x"}\n{"id":6}\n',
        'd.parquet': await written('parquet', 'SELECT 1.5 AS price, 7 AS id'),
        'e.xlsx': await written('xlsx', 'SELECT 8 AS id, 1.125::float8 AS price'),
      },
      options,
    );
    expect(result).toMatchObject({ read: 8, loaded: 8, files: { loaded: 6, skipped: 0 } });
    expect(await stored('id, price, day, state')).toEqual([
      '1|1234.5|2024-03-25|null',
      '2|2.5|2024-01-02|old',
      '3|1234.5|2024-03-25|new',
      '4|2.5|2024-02-01|new',
      '5|null|null|x',
      '6|null|null|new',
      '7|1.5|null|new',
      '8|1.125|null|new',
    ]);
    expect(coreStats().handles).toBe(before);
  },
);

test("a file is never read by another's guess", async () => {
  const files = { a: 'id,day\n1,25/03/2024\n', b: 'id,day\n2,01/02/2024\n' };
  expect((await load(files, { create: true })).warnings).toMatchObject([{ code: 'KEPT_AS_TEXT' }]);
  expect(await stored()).toEqual(['1|25/03/2024', '2|01/02/2024']);
  await pg.sql('DROP TABLE t; CREATE TABLE t (id int, day date)');
  await expect(load(files)).rejects.toMatchObject({ code: 'AMBIGUOUS_FILE', file: 'b', line: 2 });
});

test('files with the same columns share one COPY, in any order', async () => {
  await pg.sql('CREATE TABLE t (id int, v text)');
  const files = { a: 'id,v\n1,a\n', b: 'v;id\nb;2\n', c: '{"v":"c","id":3}\n' };
  const all = Buffer.from(Object.values(files).join(''));
  expect(await load(files)).toMatchObject({ bytes: all.length, crc32c: crc32c(all) });
  expect([await stored(), await pg.value('SELECT count(DISTINCT cmin::text) FROM t')]).toEqual([
    ['1|a', '2|b', '3|c'],
    '1',
  ]);
});

test.each([
  ['x', '22P02', {}],
  ['1', '23505', {}],
  ['-1', '23514', UPSERT],
  ['3,4', '22P04', {}],
  ['x', 'TOO_MANY_REJECTS', { onError: 'reject', maxRejects: 0 }],
  ['9', 'CALLBACK_FAILED', { validate: ({ id }) => (id === '9' ? JSON.parse('') : undefined) }],
])('the error for %s is %s, with its file and line', async (row, code, options) => {
  await pg.sql('CREATE TABLE t (id int PRIMARY KEY CHECK (id > 0))');
  const later = Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`z${at}`, `id\n${at + 100}\n`]));
  const error = await load(
    { a: 'id\n1\n', b: `id\n2\n${row}\n`, ...later },
    { dialect: { delimiter: ',' }, ...options },
  ).catch((error) => error);
  expect(error).toMatchObject({ code, file: 'b', line: 3, message: expect.stringMatching(/^in b: .*line 3\b/) });
  expect(await stored()).toEqual([]);
});

test('rejects, skips, headers, warnings and progress name their file', async () => {
  await pg.sql('CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n > 0), f text)');
  const [heard, shown] = [[], new Set()];
  const { warnings } = await load(
    { a: 'id,n\n1,1\n2,0\n', b: 'n;id\n5;1\n\nx;3\n' },
    {
      ...UPSERT,
      fileColumn: 'f',
      onError: 'reject',
      onHeader: (text, file) => heard.push([file, text]),
      onReject: ({ file, line, text }) => heard.push([file, line, text]),
      onSkip: ({ file, line, replaced }) => heard.push([file, line, replaced.file, replaced.line]),
      onProgress: ({ file }) => shown.add(file),
    },
  );
  expect(heard).toEqual([
    ['a', 'id,n\n'],
    ['a', 3, '2,0'],
    ['b', 'n;id\n'],
    ['b', 4, 'x;3'],
    ['b', 2, 'a', 2],
  ]);
  expect([[...shown], await stored()]).toEqual([['a', 'b'], ['1|5|b']]);
  expect(warnings).toMatchObject([{ code: 'BLANK_ROWS_DROPPED', file: 'b', line: 3 }]);
});

test('create takes its types from all the files, and each keeps its spelling', async () => {
  const files = {
    'y=2023/a.csv': 'id,price,day,code,late\n1,1.5,03/25/2024,1,\n2,2,01/02/2024,2,\n',
    'y=2024/b.csv': 'Day;id;price;code;late;more\n25/03/2024;3;2,5;x;1;true\n01/02/2024;9000000000;1,25;4;2;false\n',
  };
  await load(files, { create: true, fileColumn: 'f' });
  expect(await stored('id, price, day, code, late, more, y, f')).toEqual([
    '1|1.5|2024-03-25|1|null|null|2023|y=2023/a.csv',
    '2|2|2024-01-02|2|null|null|2023|y=2023/a.csv',
    '3|2.5|2024-03-25|x|1|t|2024|y=2024/b.csv',
    '9000000000|1.25|2024-02-01|4|2|f|2024|y=2024/b.csv',
  ]);
  expect(Object.values(await typesOf(pg)).join()).toMatch(
    /bigint.*numeric.*date.*text.*integer.*integer.*text.*boolean/,
  );
});

test('create widens the types of Parquet files, and of a file after the first megabytes', async () => {
  const files = {
    a: await written(
      'parquet',
      "SELECT g AS id, 0.5::float4 AS x, '2024-01-01'::date AS at, ARRAY[1] AS list, 1 AS v, repeat('x', 500) AS pad FROM generate_series(1, 10000) g",
    ),
    b: await written(
      'parquet',
      "SELECT 'a' AS v, 9000000000 AS id, 0.1::float8 AS x, '2024-01-01 10:00'::timestamp AS at, ARRAY[9000000000] AS list",
    ),
  };
  expect((await load(files, { create: true })).loaded).toBe(10001);
  expect(
    await pg.rows(
      'SELECT id, x, at, list, v, pg_typeof(x), pg_typeof(list) FROM t WHERE id IN (1, 9000000000) ORDER BY 1',
    ),
  ).toEqual([
    ['1', '0.5', '2024-01-01 00:00:00', '{1}', '1', 'double precision', 'bigint[]'],
    ['9000000000', '0.1', '2024-01-01 10:00:00', '{9000000000}', 'a', 'double precision', 'bigint[]'],
  ]);
});

test.each([{ create: true }, { create: true, ledger: 'loads' }, { addColumns: true }])(
  'with flatten and %j, an object that one file has only as null gets no column',
  async (options) => {
    if (options.addColumns) await pg.sql('CREATE TABLE t (id int)');
    const files = {
      a: '{"id":1,"pr":null,"never":null,"late":null,"by":{"org":null}}\n',
      b: '[{"id":2,"pr":{"n":7},"never":null,"late":5,"by":{"org":{"id":3}}}]',
      c: '{"id":3,"pr":null}\n',
    };
    await load(files, { ...options, flatten: true });
    expect((await pg.rows('SELECT to_json(t) FROM t ORDER BY id')).flat().map((row) => JSON.parse(row))).toEqual([
      { id: 1, pr_n: null, late: null, by_org_id: null, never: null },
      { id: 2, pr_n: 7, late: 5, by_org_id: 3, never: null },
      { id: 3, pr_n: null, late: null, by_org_id: null, never: null },
    ]);
  },
);

test('addColumns adds those of every file, of the folders and of the name', async () => {
  await pg.sql('CREATE TABLE t (id int)');
  await load({ 'n=1/a': 'id,a\n1,1\n', 'n=2/b': '{"id":2,"b":true}\n' }, { addColumns: true, fileColumn: 'f' });
  expect(await stored('id, a + n, b, f')).toEqual(['1|2|null|n=1/a', '2|null|t|n=2/b']);
});

test.each([{ truncate: true }, { ...UPSERT, deleteMissing: true }])(
  'the files are one source for %j, and none is an error',
  async (options) => {
    await pg.sql('CREATE TABLE t (id int, r text, PRIMARY KEY (id, r)); INSERT INTO t VALUES (1, 1), (9, 1)');
    await load({ 'r=1/a': 'id\n1\n', 'r=2/b': 'id\n1\n' }, options);
    await expect(load({}, options)).rejects.toMatchObject({ code: 'EMPTY_SOURCE' });
    expect((await stored()).sort()).toEqual(['1|1', '1|2']);
  },
);

test("Hive's folders fill their columns, also for files with no header", async () => {
  await pg.sql("CREATE TABLE t (region text DEFAULT 'none', id int, n int)");
  await load({
    'x/region=a%2Fb%C3%A9 100%/a=b.csv': 'id\n1\n',
    'region=__HIVE_DEFAULT_PARTITION__/b': '2,5\n',
    c: 'id\n3\n',
  });
  expect(await stored('id, region, n')).toEqual(['1|a/bé 100%|null', '2|null|5', '3|none|null']);
  const files = { 'region=n/run=7/a': '4,4\n' };
  await expect(load(files)).rejects.toMatchObject({
    code: '42703',
    file: 'region=n/run=7/a',
    hint: expect.stringContaining('columns: { "run": null }'),
  });
  expect((await load(files, { columns: { run: null } })).loaded).toBe(1);
});

test("a file's own value wins over its folder's, with a warning if they differ", async () => {
  await pg.sql('CREATE TABLE t (id int, month int, f text)');
  expect((await load({ 'month=01/a': 'id,month\n1,1\n2,\n' })).warnings).toEqual([]);
  const { warnings } = await load({ 'month=01/a': 'id,month\n3,1\n4,2\n' });
  expect(warnings).toMatchObject([{ code: 'PARTITION_DIFFERS', file: 'month=01/a', line: 3 }]);
  expect(await stored('id, month')).toEqual(['1|1', '2|1', '3|1', '4|2']);
  await expect(load({ a: 'id,f\n1,x\n' }, { fileColumn: 'f' })).rejects.toMatchObject({ code: '42701', file: 'a' });
});

test('importFile takes fileColumn from a source that has a name', async () => {
  await importFile(pg.db, 't', new File(['id\n1\n'], 'é.csv'), { fileColumn: 'f', create: true });
  expect(await stored()).toEqual(['1|é.csv']);
  await expect(importFile(pg.db, 't', new Blob(['id\n1\n']), { fileColumn: 'f' })).rejects.toThrow(/has a name/);
  await expect(importTables(pg.db, { t: new File(['id\n1\n'], 'a') }, { fileColumn: 'f' })).rejects.toThrow(
    /goes with/,
  );
});

test('a row may refer to one in a later file, with other columns', async () => {
  await pg.sql('CREATE TABLE t (id int PRIMARY KEY, parent int REFERENCES t)');
  expect((await load({ a: 'id,parent\n1,2\n', b: 'id\n2\n' })).loaded).toBe(2);
});

test('a failure closes every stream, and names the file that could not be opened', async () => {
  await pg.sql('CREATE TABLE t (id int)');
  const streams = [1, 2].map((id) => Readable.from([Buffer.from(`id\n${id}\n`)]));
  const files = [streams[0], () => Promise.reject(new Error('gone')), streams[1]].map((source, at) => ({
    name: `f${at}`,
    source,
  }));
  await expect(importFiles(pg.db, 't', files)).rejects.toMatchObject({ code: 'SOURCE_FAILED', file: 'f1' });
  expect([streams.map(({ destroyed }) => destroyed), await stored()]).toEqual([[true, true], []]);
});

test('streams that share an input are asked for one at a time', async () => {
  await pg.sql('CREATE TABLE t (id int)');
  async function* entries() {
    for (const id of [1, 2]) {
      const chunks = ['id\n', `${id}\n`, `${id}0\n`].map((text) => Buffer.from(text));
      yield { name: `f${id}`, source: chunks.values() };
      chunks.length = 0;
    }
  }
  expect((await importFiles(pg.db, 't', entries())).loaded).toBe(4);
});

test("a parallel import's stored lines are told by file", () => {
  const places = new Places();
  places.add('a');
  const first = 2 + places.shiftFor(2, 4);
  for (const name of ['empty', 'b']) places.add(name);
  const last = 9 + places.shiftFor(5, 9);
  const error = new CopyError('', { code: 'PARTLY_COMMITTED' });
  expect(places.explain(Object.assign(error, { storedLines: [[first + 1, last - 1]] }))).toMatchObject({
    storedFiles: ['a', 'b'],
    storedLines: [
      [3, 4],
      [5, 8],
    ],
  });
});

test('an abort ends the wait for a file that has stalled', async () => {
  await pg.sql('CREATE TABLE t (id int)');
  const stop = new AbortController();
  const source = () => new ReadableStream({ pull: () => void setTimeout(() => stop.abort('enough'), 20) });
  await expect(importFiles(pg.db, 't', [{ name: 'a', source }], { signal: stop.signal })).rejects.toBe('enough');
});

test.each([{}, { create: true }, { addColumns: true }])(
  'with flatten and %j, two paths with one name are refused across files, until one is mapped',
  async (options) => {
    if (!options.create) await pg.sql('CREATE TABLE t (a_b_c int, other int)');
    const files = { one: '{"a":{"b_c":1}}\n', same: '{"a":{"b_c":2}}\n', two: '{"a_b":{"c":3}}\n' };
    await expect(load(files, { ...options, flatten: true })).rejects.toMatchObject({ code: '42701', file: 'two' });
    await load(files, { ...options, flatten: true, columns: { 'a_b.c': 'other' } });
    expect(await stored()).toEqual(['1|null', '2|null', 'null|3']);
  },
);

test('a mapped name is missing only if no file or folder has it', async () => {
  await pg.sql('CREATE TABLE t (id int, login text, region text, sku text)');
  const files = { 'r=n/a': 'id,Item No\n1,x\n', 'r=s/b': '{"id":2,"actor":{"login":"ann"}}\n' };
  const columns = { 'actor.login': 'login', r: 'region', '*': null };
  expect((await load(files, { columns: { ...columns, 'Item No': 'sku' } })).warnings).toEqual([]);
  expect((await load(files, { columns: { ...columns, 'Item Nr': 'sku' } })).warnings).toMatchObject([
    { code: 'MAPPED_NAME_MISSING', message: expect.stringContaining('The nearest is "Item No"') },
  ]);
});
