import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually, useDatabase } from '../support/database.js';
import { usePgcopy } from '../support/pgcopy.js';

const pg = useDatabase();
const { launch, pgcopy, write, read, folder } = usePgcopy(pg);
const ids = async () => (await pg.rows('SELECT id FROM t ORDER BY id')).map(Number);

test('only the new files of a folder load, with their partitions', async () => {
  mkdirSync(join(folder(), 'in/day=1'), { recursive: true });
  write('in/day=1/a.csv', 'id,v\n1,x\n');
  expect((await pgcopy('import in t --ledger loads --create')).status).toBe(0);
  write('in/day=1/b.csv', 'id,v\n2,x\n');
  const { stdout, stderr } = await pgcopy('import ./in/day=1/a.csv in/day=1/b.csv t --ledger loads --create --json');
  expect(stderr).toMatch(/Skipped 1 file/);
  expect(JSON.parse(stdout)).toMatchObject({ loaded: 1, files: { loaded: 1, skipped: 1 } });
  expect((await pg.rows('SELECT id, day FROM t ORDER BY id')).join(' ')).toBe('1,1 2,1');
});

test('the rejects of every run stay in their file, each once', async () => {
  await pg.sql('CREATE TABLE t (id int, v text)');
  write('a.csv', 'id,v\n1,x\nno,a\n3,x\n4,x\nno,b\nno,c\n7,x\n');
  const line = 'import a.csv t --ledger loads --commit-every 2 --rejects bad.csv';
  await pgcopy(`${line} --dry-run`);
  expect(existsSync(join(folder(), 'bad.csv'))).toBe(false);
  expect((await pgcopy(`${line} --max-rejects 2`)).stderr).toMatch(/the ledger has its first 4 rows/);
  expect(read('bad.csv')).toBe('id,v\nno,a\n');
  const second = await pgcopy(line);
  expect(second.status).toBe(3);
  expect(second.stderr).not.toMatch(/--ledger|--commit-every/);
  expect((await pgcopy(line)).status).toBe(0);
  expect(read('bad.csv')).toBe('id,v\nno,a\nno,b\nno,c\n');

  write('b.csv', 'v,id\nx,8\nx,no\n');
  expect((await pgcopy(line.replace('a.csv', 'b.csv'))).stderr).toMatch(/another header/);
  expect(await ids()).toEqual([1, 3, 4, 7]);
});

test('standard input is known by its content', async () => {
  await pg.sql('CREATE TABLE t (id int, v text)');
  for (const id of [1, 2, 1]) expect((await pgcopy('import - t --ledger loads', `id,v\n${id},x\n`)).status).toBe(0);
  expect(await ids()).toEqual([1, 2]);
});

test.each([
  ['--commit-every 5', /goes with --ledger/],
  ['--ledger loads --truncate', /--truncate needs one whole run/],
])('%s is refused', async (flags, message) => {
  write('a.csv', 'id\n1\n');
  expect(await pgcopy(`import a.csv t ${flags}`)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
});

test('a signal says that the recorded files stay', async () => {
  await pg.sql(`CREATE TABLE t (id int CHECK (id = 1 OR pg_sleep(60) IS NULL), v text)`);
  write('a.csv', 'id,v\n1,x\n');
  write('b.csv', 'id,v\n2,x\n');
  const run = launch('import a.csv b.csv t --ledger loads'.split(' '));
  await eventually(async () => (await pg.busy("wait_event = 'PgSleep'")).length);
  run.kill('SIGINT');
  expect(await run.done).toMatchObject({ status: 130, stderr: expect.stringContaining('has recorded stays stored') });
  expect(await ids()).toEqual([1]);
});
