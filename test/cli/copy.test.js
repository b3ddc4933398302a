import { expect, test } from 'vitest';
import { useTwoDatabases } from '../support/copying.js';
import { eventually } from '../support/database.js';
import { usePgcopy } from '../support/pgcopy.js';

const { source, target } = useTwoDatabases();
const { launch, pgcopy, read, write } = usePgcopy(target);

const copy = (line, ...more) => pgcopy(['copy', ...line.split(' '), ...more, '--from-url', source.url]);

test('creates from a table, and upserts from a query', async () => {
  await source.sql("CREATE TABLE s AS SELECT n AS id, 'a' AS name, 0 AS junk FROM generate_series(1, 2) n");
  expect(await copy('s t --create --from-columns id,name --where id=1 --on-conflict update --key id')).toMatchObject({
    status: 0,
    stdout: '',
    stderr: expect.stringMatching(/^Loaded 1 row into t/),
  });
  const query = "SELECT id, $1 || current_setting('my.mark') AS label FROM s";
  const { stdout } = await copy(
    't --on-conflict update --map label=name --json --param b --from-setting my.mark=!',
    '--query',
    query,
  );
  expect(JSON.parse(stdout)).toMatchObject({ loaded: 2, updated: 1, wire: 'binary' });
  expect((await copy('s t --truncate --dry-run --map junk=')).stderr).toMatch(/Nothing was stored/);
  expect(await target.rows('TABLE t ORDER BY 1')).toEqual([
    ['1', 'b!'],
    ['2', 'b!'],
  ]);
});

test('writes rejects that the printed command imports exactly, once they are corrected', async () => {
  await source.sql(`CREATE TABLE s (no int, note text, at timestamptz);
    INSERT INTO s VALUES (1, 'ok', NULL), (-2, E'a,"b"\\n', '2024-02-03 04:05+00'), (-3, '', NULL), (-4, NULL, NULL)`);
  await target.sql('CREATE TABLE t (id int CHECK (id > 0), note text, at timestamptz, batch int)');
  const { status, stderr } = await copy('s t --map no=id --set batch=7 --rejects bad.csv');
  expect([status, read('bad.csv')]).toEqual([3, 'id,note,at\n-2,"a,""b""\n",2024-02-03 04:05:00+00\n-3,"",\n-4,,\n']);
  expect(stderr).toMatch(/^rejected line 2/);
  expect(stderr).not.toContain(source.name);
  write('bad.csv', read('bad.csv').replace(/^-/gm, ''));
  expect(await pgcopy(/and then: pgcopy (.*)/.exec(stderr)[1])).toMatchObject({ status: 0 });
  expect(await target.rows('TABLE t ORDER BY 1')).toEqual(
    await source.rows('SELECT abs(no), note, at, 7 FROM s ORDER BY 1'),
  );
});

test('says which side failed, and names flags in its warnings', async () => {
  await target.sql('CREATE TABLE t (at timestamp)');
  expect(await copy('missing t')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^pgcopy: in the source: .*\[42P01\]/),
  });
  const unreachable = await pgcopy(['copy', 's', 't', '--from-url', source.url.replace(source.name, 'nowhere')]);
  expect(unreachable).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^pgcopy: in the source: .*\[3D000\]/),
  });
  const inTokyo = `${source.url}&options=-cTimeZone%3DAsia/Tokyo`;
  const { stderr } = await pgcopy(['copy', '--query', 'SELECT now() AS at', 't', '--from-url', inTokyo]);
  expect(stderr).toMatch(/^warning: .*give --from-setting TimeZone=VALUE/);
});

test.each([
  ['copy', 'TABLE is missing'],
  ['copy s --from-url x', 'TARGET_TABLE is missing'],
  ['copy --query x --from-url x', 'TARGET_TABLE is missing'],
  ['copy s t', '--from-url is missing'],
  ['copy s t --from-url=', '--from-url is missing'],
  ['copy s t --query x --from-url x', 'give either TABLE or --query'],
  ['copy t --query x --where a=1 --from-url x', '--where go with TABLE'],
  ['copy s t --from-url x --delimiter ;', "Unknown option '--delimiter'"],
])('wrong usage: %s', async (line, message) => {
  expect(await pgcopy(line)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

test('a signal stops both sides', async () => {
  await target.sql('CREATE TABLE t (id int)');
  const run = launch(['copy', '--query', 'SELECT generate_series(1, 2e9::int) AS id', 't', '--from-url', source.url]);
  await eventually(async () => (await target.busy("query LIKE 'COPY%'")).length);
  run.kill('SIGINT');
  expect(await run.done).toMatchObject({ status: 130, stderr: 'Stopped. Nothing was stored.\n' });
  expect([await source.busy(), await target.busy(), await target.rows('TABLE t')]).toEqual([[], [], []]);
});
