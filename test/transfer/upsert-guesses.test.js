// After a segment of only new keys, or only stored ones, the next is written without asking. Each case here breaks that guess.
import { expect, test } from 'vitest';
import { importRows } from '../../src/index.ts';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();

// About 400 rows make a segment.
const PADDING = 'x'.repeat(10_000);
const range = (from, to) => Array.from({ length: to - from + 1 }, (_, at) => from + at);
const [STORED, NEW] = [range(1, 1800), range(5001, 6800)];
const inserting = (ids, id) => ids.toSpliced(1500, 0, id);

test.each([
  ['only stored keys', STORED],
  ['only new keys', NEW],
  ['a new key among stored ones', inserting(STORED, 9000)],
  ['a stored key among new ones', inserting(NEW, 7)],
  ['a stored key twice in one segment', inserting(STORED, 1499)],
  ['a stored key again, segments later', inserting(STORED, 900)],
  ['a new key twice in one segment', inserting(NEW, 6499)],
  ['a new key again, segments later', inserting(NEW, 6050)],
])('an upsert of %s counts each key once, and keeps its last row', async (_, ids) => {
  await pg.sql(`SET TimeZone = 'Asia/Kolkata';
    CREATE TABLE t (id int PRIMARY KEY, place int, texts text[], instants timestamptz[], documents jsonb[], padding text);
    INSERT INTO t (id) SELECT generate_series(1, 2000)`);
  const arrays = [
    '[0:2]={"a\\\\b\t\\"",NULL,"NULL"}',
    '{{"2024-03-15 10:00:00+05:30"},{infinity}}',
    '{"{\\"a\\": 1.50}"}',
  ];
  const rows = ids.map((id, place) => [id, place, ...arrays, PADDING]);
  const result = await importRows(pg.db, 't', rows, { onConflict: { action: 'update' } });

  const lastPlaces = new Map(ids.map((id, place) => [id, place]));
  const updated = [...lastPlaces.keys()].filter((id) => id <= 2000).length;
  expect(result).toMatchObject({ loaded: lastPlaces.size, updated, skipped: ids.length - lastPlaces.size });
  const stored = await pg.rows('SELECT id, place FROM t WHERE place IS NOT NULL');
  expect(new Map(stored.map((row) => row.map(Number)))).toEqual(lastPlaces);
  expect(await pg.rows('SELECT DISTINCT texts, instants, documents FROM t WHERE place IS NOT NULL')).toEqual([arrays]);
});

test.each([
  ['stored', STORED],
  ['new', NEW],
])('a late bad row among %s keys is rejected alone', async (_, ids) => {
  await pg.sql(`CREATE TABLE t (id int PRIMARY KEY, tags int[] CHECK (tags[1] > 0), padding text);
    INSERT INTO t (id) SELECT generate_series(1, 2000)`);
  const rows = ids.map((id, place) => [id, [place === 1500 ? 0 : 1], PADDING]);
  const rejects = [];
  const onReject = ({ line, code }) => rejects.push([line, code]);
  const { loaded } = await importRows(pg.db, 't', rows, {
    onConflict: { action: 'update' },
    onError: 'reject',
    onReject,
  });
  expect([loaded, rejects]).toEqual([1799, [[1501, '23514']]]);
  expect(await pg.value('SELECT count(tags) FROM t')).toBe('1799');
});
