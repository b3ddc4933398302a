// A table that refers to itself takes what one statement would have, however the rows are split.
import { describe, expect, test } from 'vitest';
import { importRows } from '../../src/index.ts';
import { failure } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();
const table = async () => (await pg.rows('SELECT * FROM t ORDER BY 1')).map((row) => row.join());
const create = (v) => pg.sql(`CREATE TABLE t (id int PRIMARY KEY, parent int REFERENCES t, v text ${v})`);

async function load(rows, options) {
  const rejects = [];
  const onReject = ({ line }) => rejects.push(line);
  const result = await importRows(pg.db, 't', rows, { onError: 'reject', onReject, ...options });
  return { ...result, rejects: rejects.sort((a, b) => a - b) };
}

describe.each([
  ['update', '1,2,last'],
  ['ignore', '1,2,first'],
])('with onConflict %s', (action, winner) => {
  const options = { onConflict: { action } };

  test('a row that waits for its parent keeps its place among those with its key', async () => {
    await create("CHECK (v <> 'bad')");
    const rows = [
      [1, 2, 'first'],
      [9, null, 'bad'],
      ['x', null, ''],
      [2, null, 'p'],
      ['01', 2, 'last'],
    ];
    expect(await load(rows, options)).toMatchObject({ loaded: 2, updated: 0, skipped: 1, rejects: [2, 3] });
    expect(await table()).toEqual([winner, '2,,p']);
  });

  test('and does so between objects with other keys', async () => {
    await create("DEFAULT 'p'");
    await importRows(
      pg.db,
      't',
      [{ id: 1, parent: 2, v: 'first' }, { id: 2 }, { id: 1, parent: 2, v: 'last' }],
      options,
    );
    expect(await table()).toEqual([winner, '2,,p']);
  });

  test('a row whose parent never comes makes way for the next with its key', async () => {
    await create("DEFAULT 'p'");
    const rows = [
      { id: 1, parent: 99, v: 'first' },
      { id: 3, parent: 1 },
      { id: 1, parent: null, v: 'last' },
    ];
    expect(await load(rows, options)).toMatchObject({ loaded: 2, rejects: [1] });
    expect(await table()).toEqual(['1,,last', '3,1,p']);
  });
});

describe('objects with different keys', () => {
  test('share one COPY where the columns that they lack have no default', async () => {
    await create('');
    await pg.sql(`ALTER TABLE t ADD secret int; CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
      CREATE TRIGGER once AFTER INSERT ON t EXECUTE FUNCTION nothing()`);
    const settings = { role: await pg.role('GRANT INSERT (id, parent, v) ON t TO $role') };
    const rows = [
      { id: 1, parent: 2 },
      { V: 'root', id: 2 },
    ];
    expect(await importRows(pg.db, 't', rows, { settings })).toMatchObject({ loaded: 2, warnings: [] });
    expect(await table()).toEqual(['1,2,,', '2,,root,']);
    const error = await failure(importRows(pg.db, 't', [{ id: 3 }, { v: 'a', parent: 'x', id: 4 }]));
    expect(error).toMatchObject({ line: 2, column: 'parent', value: 'x' });
  });

  test.each([
    [{}],
    [{ wire: 'binary' }],
    [{ onError: 'reject' }],
    [{ onConflict: { action: 'ignore' } }],
    [{ onConflict: { action: 'update' } }],
  ])('may refer to each other where those have one, with %j', async (options) => {
    await create("DEFAULT 'd'");
    const rows = [
      { id: 1, parent: 2 },
      { id: 2, parent: 1, v: 'a\tb\\' },
      { id: 3, parent: 4 },
      { id: 4, v: null },
    ];
    expect(await importRows(pg.db, 't', rows, options)).toMatchObject({ loaded: 4, rejected: 0 });
    expect(await table()).toEqual(['1,2,d', '2,1,a\tb\\', '3,4,d', '4,,']);
    const orphan = importRows(pg.db, 't', [{ id: 5 }, { id: 6, parent: 99, v: 'x' }], { ...options, onError: 'stop' });
    expect(await failure(orphan)).toMatchObject({ code: '23503', line: 2 });
  });
});

test('a ring is not rejected with a duplicate of one of its rows', async () => {
  await create('');
  const rows = [
    [1, 2, 'a'],
    [2, 1, 'b'],
    [1, 2, 'again'],
    [3, 99, 'c'],
  ];
  // The bad row first makes each of the others be tried alone.
  expect(await load([[0, 98, ''], ...rows])).toMatchObject({ loaded: 2, rejects: [1, 4, 5] });
});
