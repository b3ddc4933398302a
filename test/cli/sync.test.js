// The flags that control an upsert or a sync.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { ChangesFile } from '../../src/cli/changes.ts';
import { withFlagNames } from '../../src/cli/messages.ts';
import { useDatabase } from '../support/database.js';
import { usePgcopy } from '../support/pgcopy.js';

const pg = useDatabase();
const { pgcopy, write, read, folder } = usePgcopy(pg);
const UPSERT = 'import a.csv t --on-conflict update';
const SYNC = `${UPSERT} --delete-missing`;
const AT_FIRST = ['1,Ann,5', '2,Bo,5'];
const stored = async (table = 't') => (await pg.rows(`TABLE ${table} ORDER BY 1`)).map((row) => row.join());
const parsed = (text) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line))
    .sort((a, b) => a.key.id - b.key.id);

beforeEach(() =>
  pg.sql("CREATE TABLE t (id int PRIMARY KEY, name text, v int); INSERT INTO t VALUES (1, 'Ann', 5), (2, 'Bo', 5)"),
);

test.each([
  ['--index i', '--index goes with --on-conflict'],
  ['--match v', '--match goes with --on-conflict'],
  ['--on-conflict ignore --keep v', '--keep goes with --on-conflict update'],
  ['--if-newer v', '--if-newer goes with --on-conflict update'],
  ['--on-conflict update --key id --index i', 'give --key or --index, not both'],
  ['--on-conflict update --update v --keep v', 'is in both --update and --keep'],
  ['--delete-max 0', '--delete-max goes with --delete-missing'],
  ['--on-conflict update --delete-missing --delete-max 101%', "or Infinity, not '101%'"],
  ['--replace --truncate', 'give --truncate or --replace, not both'],
  ['--allow-empty', '--allow-empty goes with --delete-missing, --truncate or --replace'],
  ['--changes - --json', '--json and --changes - would both write to standard output'],
  ['--changes x --rejects ./x', '--rejects and --changes would both write to x'],
  ['--changes a.csv', 'a.csv is the input'],
])('%s is wrong usage', async (flags, message) => {
  write('a.csv', 'id\n3\n');
  expect(await pgcopy(`import a.csv t ${flags}`)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
  expect(readdirSync(folder())).toEqual(['a.csv']);
});

test('hints name the flags', () => {
  expect(withFlagNames('If it is, raise deleteMissing.max.')).toBe('If it is, raise --delete-max.');
  expect(withFlagNames('If that is meant, set allowEmpty.')).toBe('If that is meant, give --allow-empty.');
  expect(withFlagNames('onConflict.ifNewer names "deleteMissing"')).toBe('--if-newer names "deleteMissing"');
});

test.each([
  ['--update v', ['1,Ann,6', '2,Bo,4']],
  ['--keep v', ['1,ann,5', '2,Bob,5']],
  ['--if-newer v', ['1,ann,6', '2,Bo,5']],
  ['--match v --max-rejects 2', AT_FIRST],
])('an upsert with %s', async (flags, rows) => {
  write('a.csv', 'id,name,v\n1,ann,6\n2,Bob,4\n');
  expect((await pgcopy(`${UPSERT} ${flags}`)).stderr).toMatch(/^Loaded/m);
  expect(await stored()).toEqual(rows);
});

test('--index matches by an expression', async () => {
  await pg.sql('CREATE UNIQUE INDEX by_name ON t (lower(name))');
  write('a.csv', 'id,name,v\n7,ANN,6\n');
  await pgcopy(`${UPSERT} --index by_name`);
  expect(await stored()).toEqual(['1,ANN,6', '2,Bo,5']);
});

test('--delete-max stops a sync', async () => {
  write('a.csv', 'id\n3\n');
  for (const max of ['0', '1', '10%']) {
    const { status, stderr } = await pgcopy(`${SYNC} --delete-max ${max}`);
    expect([status, await stored()]).toEqual([1, AT_FIRST]);
    expect(stderr).toMatch(/TOO_MANY_DELETES.*raise --delete-max/s);
  }
  await pgcopy(`${SYNC} --delete-max Infinity`);
  expect(await stored()).toEqual(['3,,']);
});

test.each([SYNC, 'import a.csv t --replace'])('%s empties the table only with --allow-empty', async (line) => {
  write('a.csv', 'id,name,v\n');
  expect((await pgcopy(line)).stderr).toMatch(/EMPTY_SOURCE.*give --allow-empty/s);
  expect([(await pgcopy(`${line} --allow-empty`)).status, await stored()]).toEqual([0, []]);
});

test('the command for the rejects removes no rows, and keeps the changes of the first run', async () => {
  write('a.csv', 'id,v\n3,1\n4,x\n');
  const { stderr } = await pgcopy(`${SYNC} --keep name --delete-max 9 --allow-empty --changes c --rejects bad.csv`);
  expect(stderr).toMatch(/then: pgcopy import bad.csv t --on-conflict update --keep name\n/);
  expect((await pgcopy('import a.csv t --replace --rejects bad.csv')).stderr).toMatch(/import bad.csv t\n/);
});

test('a sync of several files into a new table keeps the rows of each', async () => {
  write('a.csv', 'id\n1\n');
  write('b.csv', 'id\n2\n');
  const { status } = await pgcopy('import a.csv b.csv u --create --on-conflict update --key id --delete-missing');
  expect([status, await stored('u')]).toEqual([0, ['1', '2']]);
});

describe('--changes', () => {
  const ann = { id: 1, name: 'Ann', v: 5 };
  const CHANGES = [
    { action: 'update', key: { id: 1 }, before: ann, after: { ...ann, v: 6 } },
    { action: 'delete', key: { id: 2 }, before: { id: 2, name: 'Bo', v: 5 } },
    { action: 'insert', key: { id: 3 }, after: { id: 3, name: 'Cy', v: 7 } },
  ];

  test('a dry run shows what the sync then does', async () => {
    write('a.csv', 'id,name,v\n1,Ann,6\n3,Cy,7\n');
    const { stdout } = await pgcopy(`${SYNC} --dry-run --changes -`);
    expect([parsed(stdout), await stored()]).toEqual([CHANGES, AT_FIRST]);
    await pgcopy(`${SYNC} --changes c`);
    expect(parsed(read('c'))).toEqual(CHANGES);
    await pgcopy(`${SYNC} --skip-unchanged --changes c`);
    expect(read('c')).toBe('');
  });

  test('several files share it, and name their table', async () => {
    write('a.csv', 'id,name,v\n1,Ann,6\n');
    write('b.csv', 'id,name,v\n3,Cy,7\n');
    await pgcopy('import a.csv b.csv t --on-conflict update --delete-missing --changes c');
    expect(parsed(read('c'))).toEqual(CHANGES.map((change) => ({ table: 't', ...change })));
  });

  test('copy writes it too', async () => {
    const query = "SELECT 3 AS id, 'Cy' AS name, 7 AS v";
    const { stdout } = await pgcopy(['copy', '--query', query, '--from-url', pg.url, 't', '--changes', '-']);
    expect(parsed(stdout)).toEqual(CHANGES.slice(2));
  });

  test('a failed import writes none', async () => {
    write('a.csv', `id\n${Array.from({ length: 5000 }, (_, at) => at).join('\n')}\n`);
    write('b.csv', 'id\nx\n');
    write('c', 'older');
    for (const to of ['c', 'd', '-'])
      expect(await pgcopy(`import a.csv b.csv t --on-conflict update --changes ${to}`)).toMatchObject({
        status: 1,
        stdout: '',
      });
    expect([readdirSync(folder()).sort(), read('c')]).toEqual([['a.csv', 'b.csv', 'c'], 'older']);
  });

  test('no value loses anything', async () => {
    const changes = await ChangesFile.open(join(folder(), 'c'));
    const after = { b: Uint8Array.of(0, 255), f: [NaN, -Infinity, -0, 0.1, null], '"': 'é\n', d: new Date(1) };
    await changes.add({ action: 'insert', key: { id: 2n ** 63n - 1n }, before: undefined, after });
    await changes.finish();
    expect(read('c')).toBe(
      String.raw`{"action":"insert","key":{"id":9223372036854775807},"after":{"b":"\\x00ff","f":["NaN","-Infinity",-0,0.1,null],"\"":"${'é'}\n","d":"1970-01-01T00:00:00.001Z"}}${'\n'}`,
    );
  });

  test('a pipe gets every line, and none before the end', async () => {
    const written = [];
    const write = async (bytes) => void written.push(Buffer.from(bytes));
    const changes = new ChangesFile({ isLive: true, write, async finish() {}, async discard() {} });
    const all = Array.from({ length: 9000 }, (_, id) => ({ action: 'insert', key: { id }, after: { name: 'é€' } }));
    for (const change of all) await changes.add(change);
    expect(written).toEqual([]);
    await changes.finish();
    await changes.discard();
    expect(parsed(Buffer.concat(written).toString())).toEqual(all);
  });
});
