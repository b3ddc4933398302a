import { once } from 'node:events';
import { mkdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { tableFromIPC } from '@uwdata/flechette';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { arrowFiles } from '../support/arrow.js';
import { useDatabase } from '../support/database.js';
import { testWithPython } from '../support/formats.js';
import { usePgcopy } from '../support/pgcopy.js';

const pg = useDatabase();
const { pgcopy, write, read, folder } = usePgcopy(pg);
const SYNC = '--on-conflict update --skip-unchanged --delete-missing';
const ids = async (table) => (await pg.rows(`SELECT id FROM ${table} ORDER BY id`)).flat().join();

beforeEach(() =>
  pg.sql(`CREATE TABLE shops (id int PRIMARY KEY, name text); CREATE TABLE items (id int PRIMARY KEY, shop int REFERENCES shops);
    INSERT INTO shops VALUES (9, 'old'); INSERT INTO items VALUES (9, 9)`),
);

test('several files are one source for truncate and delete-missing, and an error names its file', async () => {
  write('a.csv', 'id\n1\n');
  write('b.ndjson', '{"id":2}\n');
  write('c.csv', 'id\n3\nx\n');
  expect(await pgcopy('import a.csv c.csv items')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/in c.csv: line 3/),
  });
  expect((await pgcopy('import absent/')).stderr).toMatch(/there is no folder absent/);
  expect((await pgcopy('import a.csv b.ndjson')).stderr).toMatch(/TABLE is missing/);
  expect([(await pgcopy(`import a.csv b.ndjson items ${SYNC}`)).status, await ids('items')]).toEqual([0, '1,2']);
  const { status, stdout } = await pgcopy('import c.csv a.csv items --truncate --rejects bad --json');
  expect(JSON.parse(stdout)).toMatchObject([
    { file: 'c.csv', rejected: 1 },
    { file: 'a.csv', loaded: 1 },
  ]);
  expect([status, await ids('items'), read('bad/c.csv')]).toEqual([3, '1,3', 'id\nx\n']);
});

test("a folder's files go to their tables, parents first", async () => {
  mkdirSync(join(folder(), 'night'));
  write('night/items.csv.gz', gzipSync('id,shop\n1,1\n'));
  write('night/public.shops.json', '[{"id":1,"name":"new"}]');
  write('night/README.txt', 'Not data.');
  expect((await pgcopy(`import night ${SYNC}`)).stderr).toMatch(/Loaded 1 row into items \(1 deleted\)/);
  expect((await pgcopy(`import night ${SYNC}`)).stderr).toMatch(/Loaded 0 rows into items \(1 unchanged\)/);
  expect([await ids('shops'), await ids('items')]).toEqual(['1', '1']);
});

test('a workbook that cannot be read fails its folder, and is not passed over', async () => {
  mkdirSync(join(folder(), 'old'));
  write('old/shops.csv', 'id,name\n1,new\n');
  write('old/items.xls', Buffer.concat([Buffer.from('d0cf11e0a1b11ae1', 'hex'), Buffer.alloc(1024)]));
  expect(await pgcopy('import old')).toMatchObject({ status: 1, stderr: expect.stringMatching(/items\.xls/) });
  expect(await ids('shops')).toBe('9');
});

test('a URL is fetched, and its query is never printed', async () => {
  const site = createServer(({ url }, response) =>
    response.writeHead(url.startsWith('/items') ? 200 : 404).end('id,shop\n1,old\n'),
  );
  await once(site.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void site.close());
  const url = `http://127.0.0.1:${site.address().port}`;
  expect((await pgcopy(`import ${url}/items.csv items --lookup shop=shops.name`)).status).toBe(0);
  expect(await pg.rows('SELECT * FROM items WHERE id = 1')).toEqual([['1', '9']]);
  const { status, stderr } = await pgcopy(`import ${url}/gone.csv?key=secret items`);
  expect([status, /gone.csv: HTTP status 404/.test(stderr), stderr.includes('secret')]).toEqual([1, true, false]);
});

test('new columns get their names and types from flags', async () => {
  write('a.csv', 'id,Unit Price\n1,2\n');
  await pgcopy('import a.csv items --add-columns --names snake_case --type unit_price=numeric(4,2) --rebuild-indexes');
  expect(await pg.rows('SELECT unit_price FROM items WHERE id = 1')).toEqual([['2.00']]);
});

test.each(['x.xlsx', 'x.parquet', 'x.json', 'x.jsonl.gz', 'x.tsv', 'x.csv.gz'])(
  '%s is written by its name, and read back',
  async (name) => {
    expect((await pgcopy(`export shops -o ${name}`)).status).toBe(0);
    const { dialect, preview } = JSON.parse((await pgcopy(`inspect ${name} --json`)).stdout);
    expect([dialect.format, preview]).toEqual([
      { jsonl: 'ndjson', tsv: 'csv' }[name.split('.')[1]] ?? name.split('.')[1],
      [['9', 'old']],
    ]);
    expect([read(name)[0] === '\x1f', dialect.delimiter === '\t']).toEqual([name.endsWith('.gz'), name === 'x.tsv']);
  },
);

test.each([
  ['x.arrow', 'ARRO'],
  ['x.arrows', '\xff\xff\xff\xff'],
])('%s is written in its own form of Arrow', async (name, start) => {
  expect((await pgcopy(`export shops -o ${name}`)).status).toBe(0);
  const bytes = readFileSync(join(folder(), name));
  expect([bytes.toString('latin1', 0, 4), tableFromIPC(bytes).numRows]).toEqual([start, 1]);
});

testWithPython("a folder's Arrow files are found by their endings", async () => {
  const files = arrowFiles(`
for id, (name, form) in enumerate([('a.arrow', 'file'), ('b.arrows', 'stream'), ('c.feather', 'file')]):
    write(name, pa.table({'id': [id]}), form)`);
  mkdirSync(join(folder(), 'arrows'));
  for (const name of ['a.arrow', 'b.arrows', 'c.feather']) write(`arrows/${name}`, files(name));
  expect((await pgcopy('import arrows --create')).status).toBe(0);
  expect(await pg.rows('TABLE a UNION ALL TABLE b UNION ALL TABLE c')).toEqual([['0'], ['1'], ['2']]);
});

test.each(['x.xls', 'x.ods', 'x.csv.zip'])('%s is refused', async (name) => {
  expect(await pgcopy(`export shops -o ${name}`)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/cannot write a/),
  });
});
