// `flatten`, and paths and '*' in `columns`.
import { describe, expect, onTestFinished, test } from 'vitest';
import { connect, convert, describeTable, importFile, importRows, inspect, readRows, upload } from '../../src/index.ts';
import { createGateway } from '../../src/proxy/index.ts';
import { arrowFiles } from '../support/arrow.js';
import { failure, file, inChunks, textOf } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';
import { sheet, testWithPython, typesOf } from '../support/formats.js';

const pg = useDatabase();
const table = () => pg.rows('SELECT * FROM t ORDER BY 1');
const names = async () => (await describeTable(pg.db, 't')).map(({ name }) => name);
const range = (length, make) => Array.from({ length }, (_, index) => make(index));
const text = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
const ndjson = (rows) => file(text(rows));
const NDJSON = { format: 'ndjson' };
const flatten = true;

const LOADERS = {
  objects: (rows, options) => importRows(pg.db, 't', rows, options),
  NDJSON: (rows, options) => importFile(pg.db, 't', ndjson(rows), options),
  'a document': (rows, options) =>
    importFile(pg.db, 't', file(JSON.stringify({ data: rows }, null, 1)), { ...options, dialect: { path: 'data' } }),
};

describe.each(Object.entries(LOADERS))('in %s', (_, load) => {
  test('objects become columns, but arrays and those with a JSON column stay whole', async () => {
    await pg.sql(
      'CREATE TABLE t (id int, actor_login text, actor_home_zip_code int, actor_tags text[], actor_more jsonb)',
    );
    const actor = { login: 'a\n"', home: { zipCode: 7 }, tags: ['x', 'y'], more: { a: { b: 1 } } };
    await load([{ id: 1, actor }], { flatten });
    expect(await table()).toEqual([['1', 'a\n"', '7', '{x,y}', '{"a": {"b": 1}}']]);
  });

  test('a null object makes its columns NULL, and a missing one leaves them to their defaults', async () => {
    await pg.sql(
      `CREATE TABLE t (id int, a_x text DEFAULT 'd', a_b_y text DEFAULT 'd', s text, s_at text DEFAULT 'd')`,
    );
    const rows = [
      { a: null, s: null },
      {},
      { a: {} },
      { a: { b: null } },
      { a: { x: 'x', b: { y: 'y' } } },
      { a: null },
    ];
    await load(
      rows.map((row, id) => ({ id, ...row })),
      { flatten },
    );
    expect((await table()).map((row) => row.slice(1).join())).toEqual([
      ',,,d',
      'd,d,,d',
      'd,d,,d',
      'd,,,d',
      'x,y,,d',
      ',,,d',
    ]);
  });

  test("a null object gives way to a row's own value, and spares a key of that name", async () => {
    await pg.sql("CREATE TABLE t (id int, user_id int DEFAULT 1, user_agent text DEFAULT 'd')");
    await load(
      [
        { id: 1, user: null, user_agent: 'a' },
        { id: 2, user_agent: 'b', user: null },
        { id: 3, user: null },
      ],
      { flatten },
    );
    expect(await table()).toEqual([
      ['1', null, 'a'],
      ['2', null, 'b'],
      ['3', null, 'd'],
    ]);
  });

  test('an upsert clears a null object, and keeps a missing one', async () => {
    await pg.sql("CREATE TABLE t (id int PRIMARY KEY, a_x text); INSERT INTO t VALUES (1, 'o'), (2, 'o'), (3, 'o')");
    await load([{ id: 1, a: null }, { id: 2 }, { id: 3, a: { x: 'n' } }], {
      flatten,
      onConflict: { action: 'update' },
    });
    expect(await table()).toEqual([
      ['1', null],
      ['2', 'o'],
      ['3', 'n'],
    ]);
  });

  test('create takes late objects, keys of both sorts, and keys that are only null', async () => {
    const rows = [
      { id: 0, homeTown: { zipCode: 1 }, org: null, v: 'x', none: null, raw: { a: 1 } },
      ...range(9000, (id) => ({ id: id + 1, org: null })),
      { id: 9001, org: { id: 5 }, v: { w: true } },
    ];
    await load(rows, { flatten, create: true, names: 'snake_case', types: { raw: 'jsonb' } });
    expect(await names()).toEqual(['id', 'home_town_zip_code', 'v', 'raw', 'org_id', 'v_w', 'none']);
    expect(await typesOf(pg)).toEqual(['integer', 'integer', 'text', 'jsonb', 'integer', 'boolean', 'text']);
    const stored = await table();
    expect([stored[0], stored.at(-1)]).toEqual([
      ['0', '1', 'x', '{"a": 1}', null, null, null],
      ['9001', null, null, null, '5', 't', null],
    ]);
  });

  test('addColumns adds the members that the table lacks', async () => {
    await pg.sql('CREATE TABLE t (id int, a_x int DEFAULT 9, j jsonb)');
    await load(
      [
        { id: 1, a: null, b: null },
        { id: 2, a: { x: 1, y: 2 }, b: { z: 3 }, j: { k: 1 } },
      ],
      { flatten, addColumns: true },
    );
    expect(await names()).toEqual(['id', 'a_x', 'j', 'a_y', 'b_z']);
    expect(await table()).toEqual([
      ['1', null, null, null, null],
      ['2', '1', '{"k": 1}', '2', '3'],
    ]);
  });

  test('two paths with one name are an error, which its hint settles', async () => {
    const rows = [{ a: { b_c: 1 } }, { a_b: { c: 2 } }];
    const error = await failure(load(rows, { flatten, create: true }));
    expect(error).toMatchObject({ code: '42701', hint: expect.stringContaining('{ "a_b.c": "a_b_c_2" }') });
    expect(error.message).toContain('"a.b_c" and "a_b.c" both flatten to "a_b_c"');
    await load(rows, { flatten, create: true, columns: { 'a_b.c': 'a_b_c_2' } });
    expect(await pg.rows('SELECT a_b_c, a_b_c_2 FROM t')).toEqual([
      ['1', null],
      [null, '2'],
    ]);
  });

  test('a path in columns takes no other path with the same letters', async () => {
    await pg.sql('CREATE TABLE t (id int, other int)');
    const [rows, columns] = [[{ id: 1, a: { b_c: 1 } }], { 'a_b.c': 'other' }];
    expect(await failure(load(rows, { flatten, columns }))).toMatchObject({ code: '42703', column: 'a_b_c' });
    await load(rows, { flatten, columns, addColumns: true });
    expect(await table()).toEqual([['1', null, '1']]);
  });

  test("a path may fill the column that has its object's name", async () => {
    const rows = [
      { id: 1, repo: { name: 'a', size: 2 } },
      { id: 2, repo: null },
      { id: 3, repo: 'b' },
    ];
    for (const options of [{ create: true }, {}, { flatten }])
      await load(rows, { ...options, columns: { 'repo.name': 'repo', 'repo.size': null } });
    expect(await pg.rows('SELECT DISTINCT * FROM t ORDER BY id')).toEqual([
      ['1', 'a'],
      ['2', null],
      ['3', 'b'],
    ]);
  });

  test('long names, deep nesting and unknown members are errors', async () => {
    const [a, b] = ['a'.repeat(40), 'é'.repeat(12)];
    const long = [{ id: 1, [a]: { [b]: 1 } }];
    expect(await failure(load(long, { flatten, create: true }))).toMatchObject({
      code: '42622',
      hint: expect.stringContaining(`${a}.${b}`),
    });
    const deep = range(40, () => 0).reduce((a) => ({ a }), 1);
    expect(await failure(load([{ id: 1, deep }], { flatten, create: true }))).toMatchObject({ code: '54001' });
    expect(await failure(load([{ id: 1, [a.repeat(99)]: {} }], { flatten, create: true }))).toMatchObject({
      code: '42622',
    });
    await load(long, { flatten, create: true, columns: { [`${a}.${b}`]: 'short' } });
    expect(await names()).toEqual(['id', 'short']);
    expect(await failure(load([{ id: 1, u: { v: 1 } }], { flatten }))).toMatchObject({ code: '42703', column: 'u_v' });
  });

  test('a path picks a value, beside the whole object, and a key of that name wins', async () => {
    await pg.sql("CREATE TABLE t (id int, login text DEFAULT 'd', repo jsonb, owner text)");
    const rows = [
      { actor: { login: 'a', other: 1 }, repo: { owner: { name: 'o' } } },
      { 'actor.login': 'key', actor: { login: 'path' } },
      { actor: { login: 'path' }, 'actor.login': 'key' },
      { actor: null },
      { actor: {} },
    ];
    await load(
      rows.map((row, id) => ({ id, ...row })),
      { columns: { 'actor.login': 'login', 'repo.owner.name': 'owner' } },
    );
    const stored = await table();
    expect(stored[0]).toEqual(['0', 'a', '{"owner": {"name": "o"}}', 'o']);
    expect(stored.map((row) => row[1])).toEqual(['a', 'key', 'key', null, 'd']);
  });

  test("'*' leaves out what has no column, and with create what is not named", async () => {
    const rows = range(5000, (id) => ({ id, a: { x: id, [`k${id}`]: 1 }, b: { y: 2, z: 3 }, junk: { [id]: {} } }));
    await load(rows, { create: true, columns: { id: 'id', 'a.x': 'a_x', 'b.y': 'why', '*': null } });
    expect(await names()).toEqual(['id', 'a_x', 'why']);
    await load(rows, { flatten, addColumns: true, columns: { 'b.y': 'why', '*': null } });
    expect(await names()).toEqual(['id', 'a_x', 'why']);
    expect(await pg.value('SELECT count(*) FROM t WHERE a_x = id AND why = 2')).toBe('10000');
  });
});

test('a reject has the line as the file had it, and its nested value', async () => {
  await pg.sql('CREATE TABLE t (id int, a_n int CHECK (a_n > 0), a_day date)');
  const lines = [
    '{"id":1,"a":{"n":1,"day":"01/02/2024"}}',
    '{"id":2, "a": {"n":"x"}}',
    '{"id":3,"a":{"n":-1}}',
    '{"id":4,"a":{"n":}}',
    '{"id":5,"a":{"day":"25/02/2024"}}',
  ];
  const rejects = [];
  await importFile(pg.db, 't', inChunks(lines.join('\n'), 7), {
    flatten,
    onError: 'reject',
    onReject: (one) => rejects.push(one),
  });
  expect(rejects.map(({ line, text }) => [line, text])).toEqual([2, 3, 4].map((line) => [line, lines[line - 1]]));
  expect(rejects[0]).toMatchObject({ column: 'a_n', value: 'x' });
  expect(await table()).toEqual([
    ['1', '1', '2024-02-01'],
    ['5', null, '2024-02-25'],
  ]);
});

test("Mongo's wrappers and instances of classes are values", async () => {
  await LOADERS.NDJSON([{ _id: { $oid: 'ab' }, a: { n: { $numberLong: '12' }, $x: { $y: 1 } } }], {
    flatten,
    create: true,
  });
  expect([await names(), await table()]).toEqual([['_id', 'a_n', 'a_$x_$y'], [['ab', '12', '1']]]);
  await pg.sql('DROP TABLE t');
  await LOADERS.objects([{ a: { at: new Date(0), bytes: new Uint8Array(1) } }], { flatten, create: true });
  expect(await typesOf(pg)).toEqual(['timestamp with time zone', 'bytea']);
});

test.each([
  ['CSV', () => file('junk,id,a.b\nx,1,2\n')],
  ['a workbook', () => sheet(['junk', 'id', 'a.b'], ['x', 1, 2])],
])("in %s, flatten does nothing and '*' applies", async (_, source) => {
  await pg.sql('CREATE TABLE t (id int, b int)');
  await importFile(pg.db, 't', source(), { flatten, columns: { 'a.b': 'b', '*': null } });
  await importFile(pg.db, 'u', source(), { create: true, columns: { 'a.b': 'b', '*': null } });
  expect([await table(), await pg.rows('TABLE u')]).toEqual([[['1', '2']], [['2']]]);
});

const written = arrowFiles(`
import datetime, pyarrow.parquet as pq
inner = pa.struct([('at', pa.date32()), ('tags', pa.list_(pa.int32()))])
kind = pa.struct([('n', pa.int64()), ('in', inner), ('price', pa.decimal128(5, 2))])
a = pa.array([{'n': 7, 'in': {'at': datetime.date(2024, 3, 1), 'tags': [1, 2]}, 'price': D('1.50')}, None, {'n': 8}], kind)
b = pa.StructArray.from_arrays([pa.array(['x', 'hidden', 'z']).dictionary_encode()], ['s'], mask=pa.array([False, True, False]))
table = pa.table({'id': pa.array([1, 2, 3], pa.int32()), 'a': a, 'b': b})
write('Arrow', table, rows=2)
pq.write_table(table, 'Parquet', row_group_size=2)`);

for (const format of ['Parquet', 'Arrow']) {
  testWithPython(`the structs of ${format} are flattened and picked, with their types`, async () => {
    const load = (options) => importFile(pg.db, 't', new Blob([written(format)]), options);
    await load({ flatten, create: true });
    expect(await names()).toEqual(['id', 'a_n', 'a_in_at', 'a_in_tags', 'a_price', 'b_s']);
    expect(await typesOf(pg)).toEqual(['integer', 'bigint', 'date', 'integer[]', 'numeric(5,2)', 'text']);
    expect(await table()).toEqual([
      ['1', '7', '2024-03-01', '{1,2}', '1.50', 'x'],
      ['2', null, null, null, null, null],
      ['3', '8', null, null, null, 'z'],
    ]);

    await pg.sql('DROP TABLE t; CREATE TABLE t (id int, b jsonb, s text, day date)');
    await load({ columns: { 'b.s': 's', 'a.in.at': 'day' } });
    expect(await table()).toEqual([
      ['1', '{"s": "x"}', 'x', '2024-03-01'],
      ['2', null, null, null],
      ['3', '{"s": "z"}', 'z', null],
    ]);

    await pg.sql('DROP TABLE t; CREATE TABLE t (b_s text, a_in jsonb)');
    await load({ flatten, columns: { '*': null }, onError: 'reject' });
    expect(await table()).toEqual([
      ['x', '{"at": "2024-03-01", "tags": [1, 2]}'],
      ['z', null],
      [null, null],
    ]);
  });
}

test('inspect, convert and readRows flatten too', async () => {
  const source = ndjson([
    { id: 1, a: null, none: null, z: 'z' },
    { id: 2, a: { x: 5, y: { k: 1 } } },
  ]);
  const found = await inspect(source, { flatten });
  expect(found.columns.map(({ name }) => name).sort()).toEqual(['a_x', 'a_y_k', 'id', 'none', 'z']);
  await pg.sql('CREATE TABLE t (id int, n int, a_y jsonb)');
  const target = await describeTable(pg.db, 't');
  expect(await inspect(source, { flatten, target, columns: { 'a.x': 'n', '*': null } })).toMatchObject({
    mapping: { id: 'id', 'a.x': 'n', a_y: 'a_y', z: null },
    problems: [],
  });
  const csv = (options) =>
    textOf(convert(source, { from: NDJSON, to: { format: 'csv', header: true }, flatten, ...options }));
  expect(await csv()).toBe('id,none,z,a_x,a_y_k\n1,,z,,\n2,,,5,1\n');
  expect(await csv({ columns: ['a_y', 'a_x'] })).toBe('a_y,a_x\n,\n"{""k"":1}",5\n');
  const rows = [];
  for await (const row of readRows(source, { flatten, columns: { 'a.y.k': 'k', a_x: 'x', '*': null } })) rows.push(row);
  expect(rows).toEqual([
    { x: null, k: null },
    { x: 5, k: 1 },
  ]);
  expect(await failure(inspect(source, { flatten: 'yes' }))).toMatchObject({ code: 'INVALID_OPTION' });
});

test("a gateway's hidden columns stay hidden", async () => {
  await pg.sql("CREATE TABLE t (id int, a_x text DEFAULT 'd', a_secret text DEFAULT 'kept', hidden jsonb)");
  const gateway = await createGateway({
    connect: () => connect(pg.url),
    authorize: () => ({ allowColumns: ['id', 'a_x'], flatten }),
  }).listen(0);
  onTestFinished(() => gateway.close());
  const send = (row, options) => upload(gateway.url, 't', ndjson([{ id: 1, ...row }]), { dialect: NDJSON, ...options });
  const answer = async (name, ...sent) => {
    const { code, message } = await failure(send(...sent));
    return [code, message.replaceAll(name, 'NAME')];
  };
  for (const [one, other, attempt] of [
    ['secret', 'secrez', (name) => [{ a: { [name]: 1 } }]],
    ['hidden', 'hiddez', (name) => [{ [name]: { k: 1 } }]],
    ['a_secret', 'a_secrez', (name) => [{ b: { c: 1 } }, { columns: { 'b.c': name } }]],
  ])
    expect(await answer(one, ...attempt(one))).toEqual(await answer(other, ...attempt(other)));
  await send({ a: null });
  await send({ id: 2, a: { x: 'x', secret: 's' }, hidden: { k: 1 } }, { columns: { '*': null } });
  expect(await table()).toEqual([
    ['1', null, 'kept', null],
    ['2', 'x', 'kept', null],
  ]);
});

describe.each(Object.entries(LOADERS))('a mapped name that no row has, in %s', (_, load) => {
  const rows = [
    { id: 1, actor: null, title: 'a' },
    { id: 2, actor: { id: 7, login: 'ann' } },
  ];
  const missing = (entry, nearest) => [
    {
      code: 'MAPPED_NAME_MISSING',
      message: `columns maps "${entry}", which no row has. The nearest is "${nearest}"`,
      count: 1,
    },
  ];

  test.each([
    [{ 'actor.logn': 'login', '*': null }, missing('actor.logn', 'actor.login')],
    [{ 'actor.logn': 'actor', title: null }, missing('actor.logn', 'actor.login')],
    [{ titel: 'login', '*': null }, missing('titel', 'title')],
    [{ 'actor.login': 'login', 'user.login': 'login', 'no.such': null, '*': null }, []],
    [{ key: 'id', Title: 'login', '*': null }, []],
  ])('%j', async (columns, warnings) => {
    await pg.sql('CREATE TABLE t (id int, login text, actor jsonb)');
    expect(await load(rows, { columns })).toMatchObject({ loaded: 2, warnings });
  });

  test('with create and flatten', async () => {
    const columns = { id: 'id', 'actor.logn': 'login', '*': null };
    expect((await load(rows, { columns, create: true, flatten })).warnings).toEqual(
      missing('actor.logn', 'actor.login'),
    );
  });
});
