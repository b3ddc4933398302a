import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { convert, describeTable, importFile, inspect } from '../../src/index.ts';
import { failure, file, inChunks, textOf } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();
const table = (name = 't') => pg.rows(`SELECT * FROM ${name} ORDER BY 1`);
const lines = (...all) => file(all.map((line) => `${line}\n`).join(''));
const NDJSON = { dialect: { format: 'ndjson' } };

async function withRejects(source, options) {
  const rejects = [];
  const result = await importFile(pg.db, 't', source, {
    onError: 'reject',
    onReject: (r) => rejects.push(r),
    ...options,
  });
  return { ...result, rejects };
}

describe('a file', () => {
  const TEXT = '{"id":1,"Unit Price":"é"}\r\n\r\n  {"unit_price":null,"id":2}';

  test.each([
    ['plain', Buffer.from(TEXT)],
    ['gzipped', gzipSync(TEXT)],
    ['with a byte order mark', Buffer.from(`\ufeff${TEXT}`)],
    ['in UTF-16', Buffer.from(`\ufeff${TEXT}`, 'utf16le')],
  ])('is detected when %s, however it is cut', async (_, bytes) => {
    await pg.sql('CREATE TABLE t (id int, unit_price text)');
    for (const source of [new Blob([bytes]), inChunks(bytes, 1)]) {
      const result = await importFile(pg.db, 't', source, { truncate: true });
      expect(result).toMatchObject({
        loaded: 2,
        bytes: bytes.length,
        warnings: [{ code: 'BLANK_ROWS_DROPPED', line: 2 }],
      });
      expect(await table()).toEqual([
        ['1', 'é'],
        ['2', null],
      ]);
    }
  });

  test('is detected though its first line is broken, or longer than the sample', async () => {
    await pg.sql('CREATE TABLE t (v text)');
    expect(await withRejects(lines('{"v":"cut', '{"v":"b"}'))).toMatchObject({ loaded: 1, rejects: [{ line: 1 }] });
    expect(await withRejects(lines('cut"}', '{"v":"b"}', '{"v":"c"}'))).toMatchObject({
      loaded: 2,
      rejects: [{ line: 1 }],
    });
    expect(await withRejects(lines(`{"v":"${'x'.repeat(200_000)}"}`, '{"v":"b"}'))).toMatchObject({ loaded: 2 });
  });

  test('is detected with tabs in its lines, or a first line that is cut after a comma', async () => {
    await importFile(pg.db, 't', lines('{"v":\t1}', '{"v":\t2}'), { create: true });
    expect(await table()).toEqual([['1'], ['2']]);
    expect(await withRejects(lines('{"v":1,', '{"v":3}'))).toMatchObject({ loaded: 1, rejects: [{ line: 1 }] });
  });

  test.each(['# from the shop', '// v1', '-- v1', '/* v1 */', '```ndjson', 'null'])(
    'is detected below %j, which is a bad row',
    async (top) => {
      const outcome = await withRejects(lines(top, '{"v":1,"w":2}', '{"v":3,"w":4}'), { create: true });
      expect(outcome).toMatchObject({ loaded: 2, rejects: [{ line: 1 }] });
    },
  );

  test.each([
    ['many comments', [...Array(100).fill('# note'), '{"v":"a"}'], 2, 100],
    ['a comment and a broken line', ['# note', '{"v":"cut', '{"v":"a"}'], 2, 2],
    ['a comment and a line longer than the sample', ['# note', `{"v":"${'x'.repeat(200_000)}"}`], 2, 1],
  ])('is detected when it starts with %s', async (_, top, loaded, rejected) => {
    expect(await withRejects(lines(...top, '{"v":"b"}'), { create: true })).toMatchObject({ loaded, rejected });
    expect(await pg.value("SELECT count(*) FROM t WHERE v = 'b'")).toBe('1');
  });

  test.each([
    [['// note', '[', '{"v":1},', '{"v":2}', ']']],
    [['```json', '[{"v":1},{"v":2}]', '```']],
    [['// note', '{', '"v": 1', '}']],
  ])('of other JSON below a comment is not taken for CSV: %#', async (all) => {
    const error = await failure(withRejects(lines(...all), { create: true }));
    expect(error).toMatchObject({ code: '22P02', line: 1, message: expect.stringContaining('not valid JSON') });
  });

  test('of one list below a header that looks like a comment is CSV', async () => {
    await pg.sql('CREATE TABLE t (v jsonb)');
    await importFile(pg.db, 't', lines('#v', '[1]'));
    expect(await table()).toEqual([['[1]']]);
  });

  test('of only bad lines creates no table, and says why', async () => {
    const error = await failure(withRejects(lines('{"v":1},', '{"v":2},'), { create: true }));
    expect(error).toMatchObject({ code: '22P02', line: 1 });
  });

  test('of text with JSON in it is not taken for NDJSON', async () => {
    await pg.sql('CREATE TABLE t (doc jsonb, more jsonb); CREATE TABLE one (doc jsonb)');
    await importFile(pg.db, 't', lines('{"a":1}\t{"b":2}', '{"a":3}\t{"b":4}'));
    expect((await table())[1]).toEqual(['{"a": 3}', '{"b": 4}']);
    await importFile(pg.db, 'one', lines('{"a":1}', '{"a":2}'), { dialect: { delimiter: '\t' } });
    await importFile(pg.db, 'one', lines('doc', '{"a":3}', '{"a":4}'));
    expect(await table('one')).toEqual([1, 2, 3, 4].map((a) => [`{"a": ${a}}`]));
  });

  test.each([
    ['[{"v":1},{"v":2}]', /one JSON array/],
    ['[\n  {"v":1},\n  {"v":2}\n]\n', /one JSON array/],
    ['[{"v":1},\n{"v":2}]\n', /one JSON array/],
    [`[${'{"v":1},'.repeat(20_000)}{"v":2}]`, /one JSON array/],
    ['[1, 2]', /one JSON array/],
    ['{\n  "v": 1\n}\n', /several lines/],
    ['{ "v": 1,\n  "w": 2 }\n{ "v": 3,\n  "w": 4 }\n', /several lines/],
    ['{"data": [\n{"v":1}\n]}', /several lines/],
    [`{"data": [\n${'{"v":1},\n'.repeat(20_000)}{"v":2}\n]}`, /several lines/],
  ])('of other JSON is named as such: %#', async (text, message) => {
    await pg.sql('CREATE TABLE t (v int)');
    const error = await failure(withRejects(file(text), NDJSON));
    expect(error).toMatchObject({
      code: 'NOT_NDJSON',
      message: expect.stringMatching(message),
      hint: expect.stringMatching(/'json'/),
    });
  });

  test('takes only the dialect fields that mean something', async () => {
    await pg.sql('CREATE TABLE t (v int)');
    const dialect = { format: 'ndjson', skipLines: 1, skipFooter: 1 };
    expect(await withRejects(lines('title', '{"v":1}', '{', 'total'), { dialect })).toMatchObject({
      loaded: 1,
      rejects: [{ line: 3 }],
    });
    for (const dialect of [{ format: 'ndjson', delimiter: ',' }, { decimal: ',' }])
      expect((await failure(importFile(pg.db, 't', lines('{"v":1}'), { dialect }))).code).toBe('INVALID_OPTION');
    expect(await importFile(pg.db, 't', file(''), NDJSON)).toMatchObject({ read: 0 });
  });
});

describe('values', () => {
  test.each(['binary', 'text'])('keep every digit, and JSON stays as written, on the %s wire', async (wire) => {
    await pg.sql(
      'CREATE TABLE t (big int8, n numeric, doc json, word jsonb, raw text, grid int[], tags text[], docs json[])',
    );
    const line = String.raw`{"big":9007199254740993,"n":0.10000000000000000000010,"doc":{"b": 1.0,  "a":"\u00e9"},"word":"a\"b",
      "raw":[1, {"x":2}],"grid":[[1, 2], [null, 4]],"tags":["a\"\\", "NULL", null, "", "{,}", 1.50, true],"docs":[{"a":"\n"}, "s", 1]}`;
    await importFile(pg.db, 't', lines(line.replace('\n', '')), { wire });
    expect(await pg.rows('SELECT big, n, doc, word, raw, grid, to_json(tags), to_json(docs) FROM t')).toEqual([
      [
        '9007199254740993',
        '0.10000000000000000000010',
        String.raw`{"b": 1.0,  "a":"\u00e9"}`,
        String.raw`"a\"b"`,
        '[1, {"x":2}]',
        '{{1,2},{NULL,4}}',
        String.raw`["a\"\\","NULL",null,"","{,}","1.50","true"]`,
        String.raw`[{"a":"\n"},"s",1]`,
      ],
    ]);
  });

  test('follow what an array column needs: its delimiter, and no null that would become a word', async () => {
    await pg.sql('CREATE TABLE t (boxes box[], tags text[])');
    await importFile(pg.db, 't', lines('{"boxes":["(1,1),(0,0)","(2,2),(1,1)"],"tags":"{a,b}"}'));
    expect(await pg.rows('TABLE t')).toEqual([['{(1,1),(0,0);(2,2),(1,1)}', '{a,b}']]);
    const { rejects } = await withRejects(lines('{"tags":["nun"]}', '{"tags":[null]}'), {
      settings: { array_nulls: 'off' },
    });
    expect(rejects).toMatchObject([{ line: 2, column: 'tags', code: 'INVALID_VALUE' }]);
  });

  test("are never NULL by their spelling, and the server's DateStyle decides no date", async () => {
    await pg.sql('CREATE TABLE t (d date)');
    const source = lines('{"d":"01/02/2024"}', '{"d":""}', '{"d":"N/A"}', '{"d":"2024-03-04"}');
    expect((await failure(importFile(pg.db, 't', source))).message).toMatch(/dateOrder/);
    const { rejects } = await withRejects(source, { dialect: { dateOrder: 'dmy' } });
    expect(rejects.map(({ line }) => line)).toEqual([2, 3]);
    expect(await table()).toEqual([['2024-02-01'], ['2024-03-04']]);
  });
});

describe('a bad line', () => {
  const nested = (depth) => `{"doc":${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}}`;
  const manyKeys = (count) => `{${Array.from({ length: count }, (_, key) => `"k${key}":0`)}}`;

  test.each([
    ['{"id":2,}', { code: '22P02', message: 'the line is not valid JSON from byte 9, at "}"' }],
    ['{"id":2', { code: '22P02', message: expect.stringMatching(/ends too soon/) }],
    ['{"id":2}{"id":3}', { code: '22P02' }],
    ['[2]', { code: '22023', message: expect.stringMatching(/not an object/) }],
    ['{"doc":"\\u0000"}', { code: '22P05' }],
    ['{"id":"two"}', { code: '22P02', column: 'id', value: 'two' }],
    ['{"id":2,"idd":3}', { code: '42703', column: 'idd', message: expect.stringMatching(/nearest is "id"/) }],
    ['{"id":2,"ID":3}', { code: '42701', column: 'id' }],
    ['{"id":1}', { code: '23505' }],
    ['{"id":2,"mood":"s\\u0061d"}', { code: '22P02', column: 'mood', value: 'sad' }],
    [nested(1001), { code: '54001', message: expect.stringMatching(/limit of 1000/) }],
    [manyKeys(1665), { code: '54011' }],
  ])('is rejected with its line and text: %#', async (text, reject) => {
    await pg.sql("CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE t (id int UNIQUE, doc json, mood mood)");
    const source = lines('{"id":1}', '', text, nested(1000));
    expect(await failure(importFile(pg.db, 't', source))).toMatchObject({ code: reject.code, line: 3 });
    expect(await withRejects(source)).toMatchObject({ read: 3, loaded: 2, rejects: [{ ...reject, line: 3, text }] });
  });

  test('may have bytes that are not UTF-8, or be too long', async () => {
    await pg.sql('CREATE TABLE t (v text)');
    const source = file('{"v":"a"}\n{"v":"\xe9"}\n{"v":"a longer one"}\n', 'latin1');
    expect(await withRejects(source)).toMatchObject({ loaded: 2, rejects: [{ line: 2, code: '22021' }] });
    expect(await withRejects(source, { dialect: { encoding: 'latin1' } })).toMatchObject({ loaded: 3 });
    expect(await failure(withRejects(source, { maxRowBytes: 12 }))).toMatchObject({ code: '54000', line: 3 });
  });
});

describe('keys', () => {
  test('are mapped or left out by columns, and of a repeated one the last counts', async () => {
    await pg.sql('CREATE TABLE t (id int, name text, tenant int)');
    const source = lines('{"id":0,"id":1,"n\\u0061me":"a","junk":{"x":[]},"tenant":5}');
    await importFile(pg.db, 't', source, { columns: { junk: null }, set: { tenant: 7 } });
    await importFile(pg.db, 't', source, { columns: { junk: 'name', name: null, id: 'tenant', tenant: 'id' } });
    await importFile(pg.db, 't', source, { columns: ['name'] });
    expect(await table()).toEqual([
      ['1', 'a', '7'],
      ['5', '{"x":[]}', '1'],
      [null, 'a', null],
    ]);
  });

  test('may be more than the core remembers', async () => {
    await pg.sql('CREATE TABLE t (id int)');
    const source = lines(...Array.from({ length: 8000 }, (_, id) => `{"k${id}":0,"id":${id}}`));
    await importFile(pg.db, 't', source, { columns: ['id'] });
    expect(await pg.rows('SELECT count(DISTINCT id), max(id) FROM t')).toEqual([['8000', '7999']]);
  });

  test('that a line lacks are left alone by an update', async () => {
    await pg.sql(
      "CREATE TABLE t (id int PRIMARY KEY, a text, b text[]); INSERT INTO t VALUES (1, 'a', '{b}'), (2, 'a', '{b}')",
    );
    const source = lines('{"id":1,"a":"x"}', '{"id":2,"b":["y"]}', '{}', '{"id":3,"a":"z"}', '{"id":1,"b":null}');
    expect(await withRejects(source, { onConflict: { action: 'update' } })).toMatchObject({
      loaded: 3,
      updated: 2,
      rejects: [{ line: 3, text: '{}' }],
    });
    expect(await table()).toEqual([
      ['1', 'x', null],
      ['2', 'a', '{y}'],
      ['3', 'z', null],
    ]);
  });
});

const SAMPLER = [
  '{"id":1,"big":1,"n":1,"zip":"00420","digits":"42","ok":true,"at":"2024-01-02T03:04:05Z","doc":{"a":1},"mixed":1,"na":"NA"}',
  '{"id":2,"big":3000000000,"n":1.50,"zip":"1","digits":"7","ok":false,"at":null,"doc":[1],"mixed":"x","na":"2024-01-02"}',
];
const SAMPLER_TYPES = 'integer,bigint,numeric,text,text,boolean,timestamp with time zone,jsonb,text,text'.split(',');

test('create types the columns by what JSON says, and adds one for a late key', async () => {
  const filler = Array.from({ length: 9000 }, (_, id) => `{"id":${id + 3}}`);
  await importFile(pg.db, 't', lines(...SAMPLER, ...filler, '{"id":0,"late":[true],"xmin":5}'), { create: true });
  const columns = await describeTable(pg.db, 't');
  expect(columns.map(({ type }) => type)).toEqual([...SAMPLER_TYPES, 'jsonb', 'integer']);
  expect(await pg.rows('SELECT n, zip, na, late, xmin_2 FROM t WHERE id < 3 ORDER BY id')).toEqual([
    [null, null, null, '[true]', '5'],
    ['1', '00420', 'NA', null, null],
    ['1.50', '1', '2024-01-02', null, null],
  ]);
});

describe('inspect', () => {
  test('gives the keys, their types, and a dialect to pass back', async () => {
    const { dialect, columns, preview } = await inspect(lines(...SAMPLER, '{"late":"\\u00e9"}'));
    expect(dialect).toEqual({ format: 'ndjson', encoding: 'utf-8' });
    expect(columns.map(({ type }) => type)).toEqual([...SAMPLER_TYPES, 'text']);
    expect(preview[2]).toEqual([...Array(10).fill(null), 'é']);
    expect(await importFile(pg.db, 't', lines(...SAMPLER), { dialect, create: true })).toMatchObject({ loaded: 2 });
  });

  test('finds a line with two keys for one column', async () => {
    await pg.sql('CREATE TABLE t (id int, n int)');
    const source = lines('{"_id":1}', '{"_id":1,"id":2}', '{"id":3,"n":"x"}');
    const { problems } = await inspect(source, { target: await describeTable(pg.db, 't') });
    expect(problems).toMatchObject([
      { code: '42701', line: 2, column: 'id' },
      { code: '22P02', line: 3, column: 'n' },
    ]);
  });

  test('says what would fail in a table', async () => {
    await pg.sql('CREATE TABLE t (id int, tags int[], needed text NOT NULL)');
    const source = lines('{"ID":1,"tags":[1]}', '{"id":"x","other":1}', '{');
    const { mapping, problems } = await inspect(source, { target: await describeTable(pg.db, 't') });
    expect(mapping).toEqual({ ID: 'id', tags: 'tags', id: 'id', other: null });
    expect(problems).toMatchObject([
      { code: '42703', column: 'other' },
      { code: '23502', column: 'needed' },
      { code: '22P02', line: 2, value: 'x' },
      { code: '22P02', line: 3 },
    ]);
  });
});

describe('convert', () => {
  const to = { format: 'csv', header: true };
  const TEXT = '{"a":1,"b":[1, 2]}\n{"c":"x,y","a":null}\n';

  test('takes the keys as columns, detected or named, gzipped or not', async () => {
    for (const source of [TEXT, gzipSync(TEXT)])
      for (const from of ['auto', { format: 'ndjson' }])
        expect(await textOf(convert(source, { from, to }))).toBe('a,b,c\n1,"[1, 2]",\n,,"x,y"\n');
  });

  test('picks keys by columns, and reads them as types', async () => {
    const options = { from: 'auto', to, columns: ['b', 'c'], types: ['int4[]', 'json'] };
    expect(await textOf(convert(TEXT, options))).toBe('b,c\n"{1,2}",\n,"""x,y"""\n');
  });

  test('loses no key that comes after the header is written', async () => {
    const text = `${`{"a":"${'x'.repeat(1017)}"}\n`.repeat(8200)}{"b":1}\n`;
    expect(await failure(textOf(convert(text, { from: 'auto', to })))).toMatchObject({ code: '42703', line: 8201 });
  });
});
