// create loads under a guess from the first megabytes. These files break that guess after it.
import { afterEach, describe, expect, test, vi } from 'vitest';
import { SEGMENT_BYTES } from '../../src/formats/spool.ts';
import { importFile, importRows } from '../../src/index.ts';
import { failure, file, inChunks } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();
afterEach(() => vi.unstubAllEnvs());

const PAD = 'x'.repeat(1000);
const ROWS = Math.ceil((2.2 * SEGMENT_BYTES) / PAD.length);
const stream = (early, last) => inChunks(`v;pad\n${`${early};${PAD}\n`.repeat(ROWS)}${last};end\n`, 65_536);

const typeOfV = () => pg.value('SELECT pg_typeof(v) FROM t LIMIT 1');
const counted = () => pg.rows('SELECT v::text, count(*) FROM t GROUP BY 1 ORDER BY 2 DESC');

describe.each([
  ['a temporary file', () => {}],
  ['the server, where no file can be made', () => vi.stubEnv('TMPDIR', '/no/such/folder')],
])('with the rows kept in %s', (_, prepare) => {
  test.each([
    ['1.234,50', 'n.a.', 'text', '1.234,50', 'n.a.'],
    ['31.12.2024', '31.02.2024', 'text', '31.12.2024', '31.02.2024'],
    ['7', '3000000000', 'bigint', '7', '3000000000'],
    ['7', '8', 'integer', '7', '8'],
  ])('many of %s and then %s make a column of %s', async (early, last, type, storedEarly, storedLast) => {
    prepare();
    expect(await importFile(pg.db, 't', stream(early, last), { create: true })).toMatchObject({
      read: ROWS + 1,
      loaded: ROWS + 1,
      wire: 'binary',
    });
    expect(await typeOfV()).toBe(type);
    expect(await counted()).toEqual([
      [storedEarly, String(ROWS)],
      [storedLast, '1'],
    ]);
    expect(await pg.value('SELECT count(*) FROM pg_largeobject_metadata')).toBe('0');
  });
});

test('a late bad row names its line, and leaves no table', async () => {
  const error = await failure(importFile(pg.db, 't', stream('7', '8;one too many'), { create: true }));
  expect(error).toMatchObject({ code: '22P04', line: ROWS + 2 });
  expect(await pg.value("SELECT to_regclass('t')")).toBe(null);
});

test('a late key of JavaScript rows becomes a column', async () => {
  const rows = [...Array(ROWS).fill({ v: 1, pad: PAD }), { v: 2.5, late: true }];
  await importRows(pg.db, 't', rows, { create: true });
  expect(await pg.rows('SELECT v, late FROM t WHERE pad IS NULL')).toEqual([['2.5', 't']]);
  expect(await pg.value('SELECT count(*) FROM t WHERE v = 1 AND late IS NULL')).toBe(String(ROWS));
});

test('900 columns of dates fit in a row, which they would not as text', async () => {
  const names = Array.from({ length: 900 }, (_, at) => `d${at}`);
  await importFile(pg.db, 't', file(`${names}\n${names.map(() => '2024-12-31')}\n`), { create: true });
  expect(await pg.rows('SELECT d899, pg_typeof(d899) FROM t')).toEqual([['2024-12-31', 'date']]);
});
