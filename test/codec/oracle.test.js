// Text and CSV, with the server as the judge of every byte and every refusal.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { convert, format, formatSync, parse, parseSync } from '../../src/index.ts';
import { bytesOf, failure, inChunks, onScalarTwin, outcome } from '../support/bytes.js';
import { server, useDatabase } from '../support/database.js';
import { copyOptions, damages, dialects, tables } from '../support/dialects.js';

const pg = useDatabase();
const RUNS = { numRuns: 4 * fc.readConfigureGlobal().numRuns };

describe.each([[['a']], [['a', 'b', 'c']]])('with the columns %j', (columns) => {
  const create = () => pg.sql(`CREATE TABLE t (n serial, ${columns.map((name) => `${name} text`)})`);

  async function serverWrites(rows, dialect) {
    await pg.sql('DELETE FROM t');
    for (const row of rows) await pg.sql(`INSERT INTO t (${columns}) VALUES (${row.map((_, i) => `$${i + 1}`)})`, row);
    return bytesOf(pg.db.copyOut(`COPY (SELECT ${columns} FROM t ORDER BY n) TO STDOUT ${copyOptions(dialect)}`));
  }

  async function serverReads(bytes, dialect) {
    await pg.sql('DELETE FROM t');
    await pg.db.copyIn(`COPY t (${columns}) FROM STDIN ${copyOptions(dialect)}`, bytes);
    return pg.rows(`SELECT ${columns} FROM t ORDER BY n`);
  }

  test("our bytes equal COPY TO's", async () => {
    await create();
    const property = fc.asyncProperty(tables(columns.length), dialects(columns, 'write'), async (rows, dialect) => {
      const options = { ...dialect, columns };
      const expected = await outcome(() => serverWrites(rows, dialect));
      const written = () => outcome(() => Buffer.from(formatSync(rows, options)));
      // Before 18, the server gives another code for a bad option.
      if (expected.code && server.version < 18) return void expect((await written()).code).toBeDefined();
      expect(await written()).toEqual(expected);
      expect(await onScalarTwin(written)).toEqual(expected);
      expect(await outcome(() => bytesOf(format(rows, options)))).toEqual(expected);
      const text = formatSync(rows, { format: 'text' });
      expect(await outcome(() => bytesOf(convert(text, { from: { format: 'text' }, to: dialect, columns })))).toEqual(
        expected,
      );
    });
    await fc.assert(property, RUNS);
  });

  test("our rows and refusals equal COPY FROM's, wherever the input is cut", async () => {
    await create();
    const seen = new Set();
    const lineEnds = fc.constantFrom('\n', '\n', '\r\n', '\r');
    const property = fc.asyncProperty(
      tables(columns.length),
      dialects(columns, 'read'),
      lineEnds,
      damages,
      async (rows, dialect, lineEnd, damage) => {
        const writing = { ...dialect, header: false, forceNull: undefined, forceNotNull: undefined };
        const { value: lines = [] } = await outcome(() =>
          [...(dialect.header ? [columns] : []), ...rows].map((row) => formatSync([row], writing)),
        );
        const bytes = damage(Buffer.concat(lines.flatMap((line) => [line.subarray(0, -1), Buffer.from(lineEnd)])));
        const options = { ...dialect, columns };
        const read = () => outcome(() => parseSync(bytes, options));
        const ours = await read();

        const expected = await outcome(() => serverReads(bytes, dialect));
        // The rules for \. changed in 18.
        if (server.version >= 18 || !(bytes.includes('\\.') || lines.length === 0)) expect(ours).toEqual(expected);
        seen.add(ours.code);
        expect(await onScalarTwin(read)).toEqual(ours);
        expect(await outcome(() => parse(inChunks(bytes, 1), options).toArray())).toEqual(ours);
        for (let cut = 1; cut < bytes.length && bytes.length < 200; cut++) {
          expect(await outcome(() => parse([bytes.subarray(0, cut), bytes.subarray(cut)], options).toArray())).toEqual(
            ours,
          );
        }
      },
    );
    await fc.assert(property, RUNS);
    expect([...seen]).toEqual(expect.arrayContaining([undefined, '22P04', '22021']));
  });

  test('a table larger than any window comes back the same, in chunks of any size', async () => {
    await create();
    const rows = fc.sample(tables(columns.length), 4000).flat();
    for (const dialect of [{ format: 'text' }, { format: 'csv' }, { format: 'csv', escape: '\\' }]) {
      const bytes = formatSync(rows, dialect);
      expect(await serverReads(bytes, dialect)).toEqual(rows);
      for (const size of [63, 4097, 70_001, bytes.length])
        expect(await parse(inChunks(bytes, size), dialect).toArray()).toEqual(rows);
    }
  });
});

test.each(['LATIN1', 'LATIN2', 'LATIN5', 'LATIN9', 'WIN1250', 'WIN1251', 'WIN1252', 'KOI8R', 'WIN866', 'ISO_8859_5'])(
  'every byte of %s is read as the server reads it',
  async (encoding) => {
    await pg.sql('CREATE TABLE t (a text)');
    for (let byte = 0x80; byte <= 0xff; byte++) {
      const bytes = Buffer.of(0x61, byte, 0x0a);
      const expected = await outcome(async () => {
        await pg.db.copyIn(`COPY t FROM STDIN (ENCODING '${encoding}')`, bytes);
        return pg.rows('DELETE FROM t RETURNING a');
      });
      expect(await outcome(() => parseSync(bytes, { format: 'text', encoding })), `byte ${byte}`).toEqual(expected);
    }
  },
);

test.each([
  ['SJIS', '表ポ\\ソ'],
  ['EUC_JP', '東京'],
  ['GBK', '北京'],
  ['BIG5', '許功蓋'],
  ['EUC_KR', '서울'],
])('%s is read as the server wrote it, a byte at a time', async (encoding, text) => {
  const bytes = await bytesOf(
    pg.db.copyOut(`COPY (SELECT $$${text}$$, 1) TO STDOUT (DELIMITER '|', ENCODING '${encoding}')`),
  );
  expect(await parse(inChunks(bytes, 1), { format: 'text', delimiter: '|', encoding }).toArray()).toEqual([
    [text, '1'],
  ]);
});

test.each([
  [{ format: 'xml' }],
  [{ format: 'csv', delimiter: ';;' }],
  [{ format: 'csv', delimiter: 'é' }],
  [{ format: 'csv', delimiter: '\n' }],
  [{ format: 'csv', null: 'a\nb' }],
  [{ format: 'csv', quote: ',' }],
  [{ format: 'csv', null: 'a,b' }],
  [{ format: 'csv', forceQuote: ['a'] }],
  [{ format: 'csv', forceNull: ['missing'] }],
  [{ format: 'csv', encoding: 'klingon' }],
  [{ format: 'text', delimiter: 'a' }],
  [{ format: 'text', delimiter: '\\' }],
  [{ format: 'text', quote: '"' }],
  [{ format: 'text', forceNull: ['a'] }],
  [{ format: 'binary', delimiter: ',' }],
  [{ format: 'binary', header: true }],
])('the dialect %j is refused as the server refuses it', async (dialect) => {
  await pg.sql('CREATE TABLE t (a text)');
  const refusal = await failure(pg.db.copyIn(`COPY t FROM STDIN ${copyOptions(dialect)}`, ''));
  // The codec follows 18. Older servers call a delimiter in the NULL string unsupported.
  const code = server.version < 18 && dialect.null === 'a,b' ? '22023' : refusal.code;
  expect(
    await failure(() => parseSync(new Uint8Array(), { ...dialect, columns: ['a'], types: ['text'] })),
  ).toMatchObject({ code });
});
