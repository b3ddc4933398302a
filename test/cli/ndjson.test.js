import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { useDatabase } from '../support/database.js';
import { usePgcopy } from '../support/pgcopy.js';

const pg = useDatabase();
const { pgcopy, read, write } = usePgcopy(pg);

const LINES = '{"id":9007199254740993,"tags":["a"]}\n{"id":2,"note":"x, y"}\n';
const AS_CSV = 'id,tags,note\n9007199254740993,"[""a""]",\n2,,"x, y"\n';

test.each([
  ['detected', 'a.ndjson', false],
  ['gzipped', 'a.gz', false],
  ['from standard input', '-', false],
  ['named', 'a.gz', true],
])('import, inspect and convert read NDJSON: %s', async (_, file, named) => {
  write('a.ndjson', LINES);
  write('a.gz', gzipSync(LINES));
  const run = (line, flag) => pgcopy(`${line} ${named ? `${flag} ndjson` : ''}`, LINES);
  expect(await run(`import ${file} t --create`, '--format')).toMatchObject({ status: 0 });
  expect(await pg.rows('TABLE t')).toEqual([
    ['9007199254740993', '["a"]', null],
    ['2', null, 'x, y'],
  ]);
  expect((await run(`inspect ${file}`, '--format')).stdout).toMatch(
    /format "ndjson"[\s\S]*\nid +(int8|bigint) +"9007199254740993", "2"/,
  );
  expect(await run(`convert ${file}`, '--from')).toMatchObject({ status: 0, stdout: AS_CSV });
});

test('convert takes an encoding, and the keys to keep', async () => {
  const latin = Buffer.from('{"a":"é","b":1}\n', 'latin1');
  expect(await pgcopy('convert - --from ndjson --encoding windows-1252 --columns a', latin)).toMatchObject({
    stdout: 'a\né\n',
  });
});

test('writes rejects that the printed command imports, once they are mended', async () => {
  await pg.sql("CREATE TABLE t (id int PRIMARY KEY, day date, note text DEFAULT 'none')");
  const bad = ['{id":2}', '{"id":"three","day":"01/02/2024"}', '{"id":4,"nose":"é"}'];
  write('a.gz', gzipSync(`{"id":1}\r\n${bad.join('\r\n')}\r\n{"id":5}`));
  const { status, stderr } = await pgcopy('import a.gz t --rejects bad.ndjson --date-order dmy');
  expect([status, read('bad.ndjson')]).toEqual([3, `${bad.join('\n')}\n`]);
  expect(stderr).toMatch(/rejected line 2.*\nrejected line 3, column "id".*\nrejected line 4/);
  const retry = /and then: pgcopy (.*)/.exec(stderr)[1];
  expect(retry).toBe('import bad.ndjson t --format ndjson --date-order dmy');
  write('bad.ndjson', read('bad.ndjson').replace('{id', '{"id').replace('"three"', '3').replace('nose', 'note'));
  expect(await pgcopy(`${retry} --rejects again.ndjson`)).toMatchObject({ status: 0 });
  expect([read('again.ndjson'), await pg.rows('TABLE t ORDER BY id LIMIT 2 OFFSET 2')]).toEqual([
    '',
    [
      ['3', '2024-02-01', 'none'],
      ['4', null, 'é'],
    ],
  ]);
});

test.each([
  ['import - t --format ndjson', '[{"id":1}]', 1, /one JSON array.*\nhint: Give --format json/],
  ['import - t --format csv', LINES, 1, /hint: Give --format ndjson/],
  ['convert -', '{"id":1}\n{"id":2}\n{"id"}\n', 1, /line 3/],
  ['import - t --format ndjson --delimiter ;', LINES, 2, /NDJSON, which takes no delimiter/],
  ['convert - --to yaml', LINES, 2, /--to must be one of/],
  ['import - t', '{"id":1,"more":2}\n', 1, /hint: .*--map "more"=/],
])('says what is wrong: %s', async (line, input, status, message) => {
  await pg.sql('CREATE TABLE t (id int8, tags text[], note text)');
  expect(await pgcopy(line, input)).toMatchObject({ status, stderr: expect.stringMatching(message) });
});
