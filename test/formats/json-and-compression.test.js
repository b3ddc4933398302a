import { execFileSync } from 'node:child_process';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { findOnPath } from '../../scripts/tools.js';
import { convert, importFile, inspect } from '../../src/index.ts';
import { failure, file, inChunks, textOf } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';
import { zip } from '../support/formats.js';
import { testWith } from '../support/tools.js';

const pg = useDatabase();
const asCsv = (source, from) =>
  textOf(convert(source, { from: { rules: 'spreadsheet', ...from }, to: { format: 'csv', header: true } }));

describe('a JSON document', () => {
  const rows = [{ id: 1, note: 'a "]}" \\', tags: [{ k: 1 }] }, { id: 2 }];
  const wrapped = { meta: { tags: ['x'], errors: [], n: -1.5e3 }, data: { items: rows }, next: null };

  test.each([
    ['bare', JSON.stringify(rows)],
    ['bare and spread', JSON.stringify(rows, null, 2)],
    ['under keys', JSON.stringify(wrapped)],
    ['under keys and spread', JSON.stringify(wrapped, null, '\t').replaceAll('\n', '\r\n')],
    ['in UTF-16', Buffer.from(`\ufeff${JSON.stringify(wrapped, null, 1)}`, 'utf16le')],
    ['in UTF-16 on one line', Buffer.from(`\ufeff${JSON.stringify(wrapped)}`, 'utf16le')],
  ])('%s', async (_, content) => {
    await pg.sql('CREATE TABLE t (id int, note text, tags jsonb)');
    for (const source of [file(content), inChunks(content, 1)]) await importFile(pg.db, 't', source);
    const expected = [
      ['1', 'a "]}" \\', '[{"k": 1}]'],
      ['2', null, null],
    ];
    expect(await pg.rows('SELECT * FROM t')).toEqual([...expected, ...expected]);
  });

  test('keeps every digit in a new table, and a reject has the line of its object', async () => {
    await importFile(pg.db, 't', file('[{"n": 12345678901234567890.123456789}]'), { create: true });
    expect(await pg.rows('SELECT n, pg_typeof(n) FROM t')).toEqual([['12345678901234567890.123456789', 'numeric']]);
    const rejects = [];
    await importFile(pg.db, 't', file('{"rows": [\n {\n  "n": 1\n },\n {\n  "n": "x"\n },\n 7\n]}'), {
      onError: 'reject',
      onReject: (one) => rejects.push(one),
    });
    expect(rejects).toMatchObject([{ line: 5, column: 'n' }, { line: 8 }]);
  });

  test('several arrays are a question, however far apart', async () => {
    const two = (pad) => `{"a": [{"x": "${pad}"}],\n"b": {"c": [{"x": 2}]}}`;
    expect((await inspect(file(two('')))).questions).toMatchObject([{ option: 'path', choices: ['a', 'b.c'] }]);
    for (const pad of ['', 'p'.repeat(9e6)])
      expect(await failure(asCsv(file(two(pad))))).toMatchObject({
        code: 'AMBIGUOUS_FILE',
        message: expect.stringContaining("'a' or 'b.c'"),
      });
    expect(await asCsv(file(two('')), { path: 'b.c' })).toBe('x\n2\n');
    expect((await failure(asCsv(file(two('')), { path: 'b' }))).hint).toContain('"b.c"');
    expect((await inspect(file('{"b": {"c": [{"x": 2}]}}'))).dialect).toMatchObject({ format: 'json', path: 'b.c' });
  });

  test('one line is a row where the table has a column for its array', async () => {
    await pg.sql('CREATE TABLE t (id int, items jsonb)');
    await importFile(pg.db, 't', file('{"id": 1, "items": [{"id": 7}]}\n'));
    expect(await pg.rows('SELECT * FROM t')).toEqual([['1', '[{"id": 7}]']]);
  });

  test('an empty array is no rows', async () => {
    await pg.sql('CREATE TABLE t (id int)');
    for (const text of ['[]', '[\n]', '{\n"data": [ ]}', '{"data": [], "next": null}'])
      expect((await importFile(pg.db, 't', file(text))).read).toBe(0);
  });

  test('cut anywhere, it is an error', async () => {
    const text = JSON.stringify(wrapped, null, 1);
    for (let at = 0; at < text.length; at++)
      expect((await failure(asCsv(text.slice(0, at), { format: 'json' }))).name).toBe('CopyError');
  });

  test.each([
    ['[1, 2]', 'NOT_CSV'],
    ['[{"a": 1},]', '22P02'],
    ['[{"a": 1}]\n[{"a": 2}]x', '22P02'],
    ['{"a": [{"x": 1}], "a": [{"x": 2}]}', '22P02'],
    ['{"a":'.repeat(100_000), '54001'],
    [`[{"a":${'['.repeat(100_000)}${']'.repeat(100_000)}}]`, '54001'],
  ])('bad document %#', async (text, code) => {
    expect((await failure(asCsv(text, code === 'NOT_CSV' ? {} : { format: 'json' }))).code).toBe(code);
  });
});

describe('a zip archive', () => {
  const csv = 'a,b\n1,2\n';

  test('its one data file is read, past what lies beside it', async () => {
    const archive = zip({
      'README.txt': 'x',
      '__MACOSX/out/._data.csv': 'x',
      'out/.DS_Store': 'x',
      'out/data.csv': csv,
      'about.pdf': 'x',
    });
    expect(await asCsv(inChunks(archive, 5))).toBe(csv);
    expect((await inspect(archive)).dialect).toMatchObject({ format: 'csv', entry: 'out/data.csv' });
    expect(await asCsv(zip({ 'a.json.gz': gzipSync('[{"a": 1, "b": 2}]') }))).toBe(csv);
  });

  test('several are a question', async () => {
    const archive = zip({ 'x/one.csv': 'n\n1\n', 'x/two.csv': csv });
    expect((await inspect(archive)).questions).toMatchObject([
      { option: 'entry', choices: ['x/one.csv', 'x/two.csv'] },
    ]);
    expect((await failure(asCsv(archive))).code).toBe('AMBIGUOUS_FILE');
    expect(await asCsv(archive, { entry: 'two.csv' })).toBe(csv);
  });

  const changed = (change) => zip({ 'a.csv': csv }, { change: (entry) => ({ ...entry, ...change }) });
  test.each([
    ['a wrong checksum', changed({ crc: 1 }), 'DAMAGED_FILE', /a\.csv/],
    ['a password', changed({ flags: 1 }), 'UNSUPPORTED_FILE', /password/],
    ['another method', changed({ method: 14 }), 'UNSUPPORTED_FILE', /method 14/],
    ['a wrong size', changed({ size: 4e9 }), 'DAMAGED_FILE', /a\.csv/],
    ['nothing', zip({}), 'EMPTY_SOURCE', /no file/],
    ['itself, over and over', zip({ a: zip({ b: zip({ c: csv }) }) }), '54000', /deeper/],
  ])('with %s is refused', async (_, archive, code, words) => {
    await pg.sql('CREATE TABLE t (a int, b int)');
    expect(await failure(importFile(pg.db, 't', archive))).toMatchObject({
      code,
      message: expect.stringMatching(words),
    });
  });
});

describe('zstd', () => {
  const testWithZstd = testWith('zstd', findOnPath('zstd'));
  const pack = (input, ...flags) => execFileSync('zstd', ['-c', ...flags], { input });
  const csv = `n,square\n${Array.from({ length: 30000 }, (_, n) => `${n},${n * n}\n`).join('')}`;

  testWithZstd('is unpacked, in one frame or several', async () => {
    expect(await asCsv(inChunks(pack(csv, '-9'), 999))).toBe(csv);
    expect(await asCsv(Buffer.concat([pack(csv.slice(0, 1000), '--no-check'), pack(csv.slice(1000))]))).toBe(csv);
  });

  testWithZstd('that is cut or changed is an error', async () => {
    const packed = pack(csv);
    for (const at of [5, 1000, packed.length - 4, packed.length - 1])
      expect((await failure(asCsv(packed.subarray(0, at)))).code).toBe('DAMAGED_FILE');
    packed[packed.length - 1] ^= 1;
    expect((await failure(asCsv(packed))).message).toMatch(/checksum/);
  });

  test('with a huge window is refused', async () => {
    expect((await failure(asCsv(Buffer.from('28b52ffd00f8010000', 'hex')))).message).toMatch(/window over the limit/);
  });
});
