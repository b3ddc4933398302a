// What the fuzzers have found.
import { expect, test } from 'vitest';
import { importFile, parse, parseSync } from '../../src/index.ts';
import { failure, inChunks } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();

test('a binary row that is both too long and broken gets the same error however it is cut', async () => {
  const header = Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1');
  const input = Buffer.concat([header, Buffer.from('0002' + '00000004' + '61616161' + 'fffffffe', 'hex')]);
  const options = { format: 'binary', types: ['text', 'text'], maxRowBytes: 8 };
  for (const size of [1, input.length]) {
    expect(await failure(parse(inChunks(input, size), options).toArray())).toMatchObject({ code: '54000' });
  }
});

test('\\. is the end marker even where it is also the NULL string', async () => {
  const options = { format: 'text', null: '\\.' };
  await pg.sql('CREATE TABLE t (a text); CREATE TABLE pair (a text, b text)');
  const load = (table, text) => pg.db.copyIn(`COPY ${table} FROM STDIN (NULL '\\.')`, text);

  const ended = 'a\nb\n\\.\nc\n';
  await load('t', ended);
  expect(parseSync(ended, options)).toEqual(await pg.rows('TABLE t'));

  const misplaced = '\\.\ta\n';
  expect(await failure(load('pair', misplaced))).toMatchObject({ code: '22P04' });
  expect(await failure(() => parseSync(misplaced, options))).toMatchObject({ code: '22P04' });
});

test('a row of thousands of fields is judged the same however it is cut', async () => {
  const from = { format: 'csv', rules: 'spreadsheet', header: false };
  const read = (text, size) => parse(inChunks(text, size), from).toArray();
  for (const size of [100, 100_000]) {
    expect(await read(`a,b\n${','.repeat(16_383)}\nc,d\n`, size)).toEqual([
      ['a', 'b'],
      ['c', 'd'],
    ]);
    expect((await failure(read(`a,b\n${'"x\ny",'.repeat(5000)}"z"\n`, size))).message).toMatch(/more than 1664 fields/);
  }
});

test('the rows before one that is too long are the same however the input is cut', async () => {
  for (const size of [1, 100]) {
    const rows = [];
    const source = inChunks(`a\n\n\n${'b'.repeat(20)}\n`, size);
    const reading = async () => {
      for await (const row of parse(source, { format: 'csv', rules: 'spreadsheet', columns: ['v'], maxRowBytes: 8 }))
        rows.push(row);
    };
    expect(await failure(reading)).toMatchObject({ code: '54000', line: 4 });
    expect(rows).toEqual([['a']]);
  }
});

test.each([
  ['delimiter', { delimiter: ' ', quote: '"' }, (a, b) => `${a} "${b}"\n`],
  ['quote', { delimiter: ',', quote: ' ' }, (a, b) => `${a}, ${b} \n`],
])('spaceAfterDelimiter skips no space that is the %s, wherever a block ends', async (name, marks, line) => {
  const rows = Array.from({ length: 130 }, (_, n) => [`x${'x'.repeat(n)}"`, 'y,\nz']);
  const file = rows.map((row) => line(...row)).join('');
  await pg.sql(`CREATE TABLE spaced_${name} (a text, b text)`);
  const dialect = { ...marks, header: false, spaceAfterDelimiter: true };
  await importFile(pg.db, `spaced_${name}`, Buffer.from(file), { dialect });
  expect(await pg.rows(`TABLE spaced_${name} ORDER BY length(a)`)).toEqual(rows);
});
