import { expect, test } from 'vitest';
import { describeTable, importFile, importRows } from '../../src/index.ts';
import { failure, file } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();
const table = () => pg.rows('SELECT * FROM t ORDER BY 1');

test.each([{}, { wire: 'text' }, { onConflict: { action: 'update' } }])(
  'returns any value that rows may have: %j',
  async (options) => {
    await pg.sql('CREATE TABLE t (id int PRIMARY KEY, name text, day date, tags text[], price numeric)');
    const transform = {
      name: (text) => text?.toUpperCase() ?? 'none',
      day: (text) => (text === 'N/A' ? undefined : new Date(Number(text) * 1000)),
      tags: (text) => text.split('|'),
    };
    await importFile(pg.db, 't', file('id;Name;day;tags;price\n1;é😀;86400;a|b,c;1.234,5\n2;;N/A;"";2,5\n'), {
      transform,
      ...options,
    });
    expect(await table()).toEqual([
      ['1', 'É😀', '1970-01-02', '{a,"b,c"}', '1234.5'],
      ['2', 'none', null, '{""}', '2.5'],
    ]);
  },
);

test('makes bad rows that keep their line and text, in order', async () => {
  await pg.sql('CREATE TABLE t (id int, v int CHECK (v > 0))');
  const boom = new Error('boom');
  const results = { map: new Map(), zero: '\0', word: 'word', negative: -1, fine: 1 };
  const v = (text) => {
    if (text === 'throw\nit') throw boom;
    return results[text];
  };
  const source = file('id,v\n1,fine\n2,"throw\nit"\n3,map\n4,zero\n5,word\n6,negative\nx,fine\n8,fine\n');
  const rejects = [];
  await importFile(pg.db, 't', source, {
    transform: { v },
    onError: 'reject',
    onReject: (reject) => rejects.push(reject),
  });
  expect(rejects).toMatchObject([
    {
      line: 3,
      code: 'TRANSFORM_FAILED',
      column: 'v',
      value: 'throw\nit',
      text: '2,"throw\nit"',
      message: 'transform failed: boom',
    },
    { line: 5, code: 'INVALID_VALUE', text: '3,map' },
    { line: 6, code: '22021', text: '4,zero' },
    { line: 7, code: '22P02', text: '5,word' },
    { line: 8, code: '23514', text: '6,negative' },
    { line: 9, code: '22P02', text: 'x,fine' },
  ]);
  expect((await table()).map(([id]) => id)).toEqual(['1', '8']);
  expect(await failure(importFile(pg.db, 't', source, { transform: { v } }))).toMatchObject({ line: 3, cause: boom });
});

test("runs once for each row, in order, even where another column's style is settled late", async () => {
  await pg.sql('CREATE TABLE t (id int, seen text, day date)');
  const day = (id) => (id < 9000 ? '2024-01-01' : id === 9000 ? '01/02/2024' : '31/12/2024');
  const lines = Array.from({ length: 9500 }, (_, id) => `${id},x,${day(id)}\n`);
  let calls = 0;
  const seen = () => {
    if (calls++ === 9003) throw new Error('bad');
    return `${calls - 1} ${'long results end a slice'.repeat(20)}`;
  };
  const result = await importFile(pg.db, 't', file(`id,seen,day\n${lines.join('')}`), {
    transform: { seen },
    onError: 'reject',
  });
  expect([calls, result.loaded, result.rejected]).toEqual([9500, 9499, 1]);
  expect(await pg.rows("SELECT bool_and(split_part(seen, ' ', 1)::int = id), max(day) FROM t")).toEqual([
    ['t', '2024-12-31'],
  ]);
});

test.each([
  ['objects', (rows, options) => importRows(pg.db, 't', rows, options)],
  [
    'NDJSON',
    (rows, options) => importFile(pg.db, 't', file(rows.map((row) => JSON.stringify(row)).join('\n')), options),
  ],
])('gets the text of any value in %s, and nothing for a missing key', async (_, load) => {
  await pg.sql("CREATE TABLE t (id int, v date DEFAULT '2000-01-01')");
  const texts = [];
  const v = (text) => `2024-01-0${texts.push(text)}`;
  const values = ['a"b', 1.5, true, { a: [1] }, undefined, null, undefined];
  await load(
    values.map((value, id) => (value === undefined ? { id } : { id, v: value })),
    { transform: { v } },
  );
  expect(texts).toEqual(['a"b', '1.5', 'true', '{"a":[1]}', null]);
  expect((await table()).slice(3).map(([, day]) => day)).toEqual([
    '2024-01-04',
    '2000-01-01',
    '2024-01-05',
    '2000-01-01',
  ]);
});

test('gives create the types of its results', async () => {
  const transform = {
    price: (text) => text.slice(4),
    code: (text) => text.padStart(3, '0'),
    tags: (text) => text.split('|'),
  };
  await importFile(pg.db, 't', file('price,code,tags\nUSD 1.50,7,a|b\nUSD 2,8,c\n'), { create: true, transform });
  expect((await describeTable(pg.db, 't')).map(({ type }) => type)).toEqual(['numeric', 'text', 'jsonb']);
  expect((await table())[0]).toEqual(['1.50', '007', '["a", "b"]']);
});

test.each([
  [{ transform: { v: 'upper' } }, 'INVALID_OPTION', /must be a function/],
  [{ transform: { vv: String } }, '42703', /nearest is "v"/],
  [{ transform: { v: String }, set: { v: 'x' } }, 'INVALID_OPTION', /both set and transform/],
  [{ transform: { v: () => Promise.reject(new Error('late')) }, onError: 'reject' }, 'INVALID_OPTION', /promise/],
  [{ transform: { v: String }, dialect: { format: 'binary' } }, 'INVALID_OPTION', /binary file/],
  [{ transform: { v: () => 'x'.repeat(101) }, maxRowBytes: 100 }, '54000', /line 2.*maxRowBytes/],
])('is refused where it cannot work: %#', async (options, code, message) => {
  await pg.sql('CREATE TABLE t (v text, other text)');
  const error = await failure(importFile(pg.db, 't', file('v\na\n'), options));
  expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
});

test('a typed array is a JSON array to a transform, to create and in a reject', async () => {
  const rows = [
    { v: new Float32Array([0.5, 2]) },
    { v: new BigInt64Array([2n ** 60n]) },
    { v: new Float64Array([1, NaN]) },
  ];
  const texts = [];
  const options = { onError: 'reject', onReject: ({ text }) => texts.push(text) };
  await importRows(pg.db, 't', rows, { ...options, create: true });
  expect(await table()).toEqual([['[1152921504606846976]'], ['[0.5, 2]']]);
  expect(texts).toEqual(['{"v":[1,null]}']);
  await importRows(pg.db, 't', rows.slice(0, 1), {
    truncate: true,
    transform: { v: (text) => JSON.parse(text).reverse() },
  });
  expect(await table()).toEqual([['[2, 0.5]']]);
});

test('leaves the default to a column that the file lacks', async () => {
  await pg.sql("CREATE TABLE t (v text, other text DEFAULT 'kept')");
  await importFile(pg.db, 't', file('v\na\n'), { transform: { other: () => 'changed' } });
  expect(await pg.rows('TABLE t')).toEqual([['a', 'kept']]);
});
