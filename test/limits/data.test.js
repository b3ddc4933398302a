// The limits of docs/limits.md on data. Up to each it is read, and past it the refusal names the limit.
import { describe, expect, test } from 'vitest';
import {
  convert,
  exportFile,
  exportRows,
  formatSync,
  importFile,
  importRows,
  inspect,
  parse,
  parseSync,
} from '../../src/index.ts';
import { bytesOf, failure, textOf } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();
const MiB = 1024 * 1024;
const CSV = { format: 'csv' };
const refusal = (code, words) => ({ code, message: expect.stringContaining(words) });
const listOf = (length, item) => Array.from({ length }, (_, i) => item(i));

/** A source with no end. `taken` says how much of it was read. */
function endless(start, filler) {
  const chunk = Buffer.from(filler.repeat(Math.ceil(65_536 / filler.length)));
  const source = {
    taken: 0,
    *[Symbol.iterator]() {
      yield Buffer.from(start, 'latin1');
      for (;;) {
        source.taken += chunk.length;
        yield chunk;
      }
    },
  };
  return source;
}

describe('a row', () => {
  test('may be 64 MiB by default', async () => {
    const row = Buffer.alloc(64 * MiB + 1, 'a');
    expect(parseSync(row.subarray(1), CSV)[0][0]).toHaveLength(64 * MiB);
    expect(await failure(() => parseSync(row, CSV))).toMatchObject(
      refusal('54000', `maxRowBytes, which is ${64 * MiB}`),
    );
  });

  const options = { maxRowBytes: MiB };
  const CALLS = {
    parse: (source) => parse(source, { ...CSV, ...options }).toArray(),
    convert: (source) => bytesOf(convert(source, { from: 'auto', to: CSV, ...options })),
    importFile: (source) => importFile(pg.db, 't', source, options),
    'importFile with rejects': (source) => importFile(pg.db, 't', source, { ...options, onError: 'reject' }),
  };
  describe.each([
    ['of one field', 'id,v\n1,a\n2,', 'a'],
    ['whose quote never closes', 'id,v\n1,a\n2,"', 'a\n'],
    ['of only delimiters', 'id,v\n1,a\n2', ','],
    ['of JSON', '{"id":1}\n{"id":1}\n{"v":"', 'a'],
  ])('%s that has no end', (_, start, filler) => {
    const calls = Object.entries(CALLS).filter(([name]) => name !== 'parse' || !start.startsWith('{'));
    test.each(calls)('is soon refused by %s', async (_, call) => {
      await pg.sql('CREATE TABLE t (id int, v text)');
      const source = endless(start, filler);
      expect(await failure(call(source))).toMatchObject({
        ...refusal('54000', `maxRowBytes, which is ${MiB}`),
        line: 3,
      });
      expect(source.taken).toBeLessThan(10 * MiB);
    });
  });

  test('of binary data is refused by its stated length, before its bytes come', async () => {
    const source = endless('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0\0\x01\x10\0\0\0', 'a');
    const error = await failure(parse(source, { format: 'binary', types: ['text'] }).toArray());
    expect([error.code, source.taken]).toEqual(['54000', 0]);
  });

  test('is held to the limit on its way in from JavaScript, and out of the server', async () => {
    await pg.sql('CREATE TABLE t (v text)');
    const long = { query: `SELECT repeat('a', ${MiB + 1})` };
    for (const call of [
      () => importRows(pg.db, 't', [['a'.repeat(MiB + 1)]], options),
      () => exportRows(pg.db, long, options).toArray(),
      () => bytesOf(exportFile(pg.db, long, { ...CSV, ...options })),
    ])
      expect(await failure(call)).toMatchObject({ ...refusal('54000', 'maxRowBytes'), line: 1 });
  });
});

describe('columns', () => {
  const line = (width) => `${listOf(width, (i) => `c${i}`)}\n`;
  const object = (width) => `${JSON.stringify(Object.fromEntries(listOf(width, (i) => [`c${i}`, 1])))}\n`;
  const CALLS = {
    parse: (width) => parseSync(line(width), CSV)[0],
    'parse with a header': (width) => parseSync(line(width).repeat(2), { ...CSV, header: true })[0],
    format: (width) => formatSync([listOf(width, String)], CSV).filter((byte) => byte === 0x2c || byte === 0x0a),
    convert: async (width) =>
      (await textOf(convert(line(width) + listOf(width, String), { from: 'auto', to: CSV }))).split(','),
    inspect: async (width) => (await inspect(Buffer.from(line(width) + listOf(width, String)))).columns,
    'convert of NDJSON': async (width) =>
      (await textOf(convert(object(width), { from: { format: 'ndjson' }, to: CSV }))).split(','),
  };

  test.each(Object.entries(CALLS))('may be 1,664 in %s', async (_, call) => {
    expect(await call(1664)).toHaveLength(1664);
    for (const width of [1665, 20_000])
      expect(await failure(() => call(width))).toMatchObject(refusal('54011', '1664'));
  });

  test("may be the server's 1,600 in a table", async () => {
    const file = (width) => Buffer.from(`${line(width)}${listOf(width, (i) => (i ? '' : 1))}\n`);
    expect(await importFile(pg.db, 't', file(1600), { create: true })).toMatchObject({ loaded: 1 });
    expect((await exportRows(pg.db, { table: 't' }).toArray())[0]).toHaveLength(1600);
    expect(await failure(importFile(pg.db, 'u', file(1601), { create: true }))).toMatchObject(refusal('54011', '1600'));
  });
});

describe('an array', () => {
  const text = (depth) => `${'{'.repeat(depth)}1${'}'.repeat(depth)}`;
  const nested = (depth) => (depth ? [nested(depth - 1)] : 1);
  const typed = { format: 'text', types: ['int4[]'] };

  test('may have 6 dimensions', async () => {
    expect(parseSync(text(6), typed)).toEqual([[nested(6)]]);
    await pg.sql('CREATE TABLE t (v int[])');
    for (const call of [
      () => parseSync(text(7), typed),
      () => parseSync(text(1_000_000), typed),
      () => formatSync([[nested(7)]], typed),
      () => importRows(pg.db, 't', [[nested(7)]]),
      () => importFile(pg.db, 't', Buffer.from(`v\n${text(7)}\n`)),
    ])
      expect(await failure(call)).toMatchObject({
        code: '54000',
        message: expect.stringMatching(/dimensions.*6|6 dimensions/),
      });
  });

  test('that holds itself is refused', async () => {
    const cycle = [];
    cycle.push(cycle);
    expect((await failure(() => formatSync([[cycle]], typed))).message).toMatch(/6 dimensions/);
  });
});

describe('JSON', () => {
  const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
  const typed = { format: 'text', types: ['jsonb'] };

  test('may nest 1,000 levels in the codec', async () => {
    expect(parseSync(nested(1000), typed)).toEqual([[nested(1000)]]);
    for (const depth of [1001, 1_000_000])
      expect(await failure(() => parseSync(nested(depth), typed))).toMatchObject(
        refusal('NEEDS_SERVER', '1000 levels'),
      );
  });

  test('that is deeper is left to the server in an import, but for a line of NDJSON', async () => {
    await pg.sql('CREATE TABLE t (v jsonb)');
    expect(await importRows(pg.db, 't', [[nested(1001)]])).toMatchObject({ loaded: 1 });
    const load = (depth) => importFile(pg.db, 't', Buffer.from(`{"v":${nested(depth - 1)}}\n`));
    expect(await load(1000)).toMatchObject({ loaded: 1 });
    expect(await failure(load(1001))).toMatchObject(refusal('54001', '1000 levels'));
  });
});

describe('detection', () => {
  const open = `1,234;${'a'.repeat(1017)}\n`;
  const options = { from: 'auto', to: CSV, types: ['numeric', 'text'] };

  test('looks 8 MiB ahead for a decimal mark', async () => {
    const file = `n\tv\n${open.repeat(8000)}1,5;a\n`.replaceAll(';', '\t');
    expect(await textOf(convert(file, options))).toMatch(/^1\.234,/);

    const source = endless('n\tv\n', open.replace(';', '\t'));
    expect(await failure(bytesOf(convert(source, options)))).toMatchObject(refusal('AMBIGUOUS_FILE', '8 MiB'));
    expect(source.taken).toBeLessThan(10 * MiB);
  });

  test('does not blame that limit in a file that it has seen whole', async () => {
    const { code, message } = await failure(bytesOf(convert('n\tv\n1,234\ta\n', options)));
    expect([code, message.includes('MiB')]).toEqual(['AMBIGUOUS_FILE', false]);
  });
});

test('an import stops at maxRejects, however long the file', async () => {
  await pg.sql('CREATE TABLE t (id int, v text)');
  const source = endless('id,v\n', 'x,a\n');
  const error = await failure(importFile(pg.db, 't', source, { onError: 'reject', maxRejects: 1000 }));
  expect(error).toMatchObject(refusal('TOO_MANY_REJECTS', 'maxRejects, which is 1000'));
  expect(source.taken).toBeLessThan(10 * MiB);
});
