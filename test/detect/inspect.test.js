import { describe, expect, test } from 'vitest';
import { convert, describeTable, importFile, inspect } from '../../src/index.ts';
import { failure, file, textOf } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();
const clean = (text, options) =>
  textOf(convert(text, { from: 'auto', to: { format: 'csv', header: true }, ...options }));

describe('inspect', () => {
  const GERMAN = file('Bericht\r\n\r\nNr.;Größe;Tag\r\n1;1.234,5;31.12.2024\r\n', 'latin1');

  test('says what it found, in a dialect that can be passed back in', async () => {
    const found = await inspect(GERMAN);
    expect(found).toMatchObject({
      dialect: {
        format: 'csv',
        delimiter: ';',
        encoding: 'windows-1252',
        header: true,
        skipLines: 2,
        decimal: ',',
        dateOrder: 'dmy',
      },
      columns: [
        { name: 'Nr.', type: 'integer' },
        { name: 'Größe', type: 'numeric' },
        { name: 'Tag', type: 'date' },
      ],
      preview: [['1', '1.234,5', '31.12.2024']],
      questions: [],
    });
    expect((await inspect(GERMAN, { dialect: found.dialect })).dialect).toEqual(found.dialect);
    await pg.sql('CREATE TABLE t (nr int, größe numeric, tag date)');
    await importFile(pg.db, 't', GERMAN, { dialect: JSON.parse(JSON.stringify(found.dialect)) });
    expect(await pg.rows('TABLE t')).toEqual([['1', '1234.5', '2024-12-31']]);
  });

  test.each([
    ['id,d\n1,03/04/2024\n', { option: 'dateOrder', choices: ['dmy', 'mdy'], example: '03/04/2024' }],
    ['id\tn\n1\t1,234\n', { option: 'decimal', choices: ['.', ','], example: '1,234' }],
    ['a,b;c\nd,e;f\n', { option: 'delimiter', choices: [';', ','] }],
    ['id,v\n1,Ìîñêâà\n', { option: 'encoding', example: expect.stringContaining('Ìîñêâà') }],
  ])('asks about %j, and leaves the answer out of the dialect', async (text, question) => {
    const { questions, dialect } = await inspect(file(text, 'latin1'));
    expect(questions).toMatchObject([question]);
    expect(dialect).not.toHaveProperty(question.option);
  });

  test('with a target, says what would match and what would fail', async () => {
    await pg.sql(
      'CREATE TABLE t (id serial, n int, d date, email text NOT NULL, twice int GENERATED ALWAYS AS (2 * n) STORED)',
    );
    const target = await describeTable(pg.db, 't');
    expect(target).toEqual([
      { name: 'id', type: 'integer', required: false },
      { name: 'n', type: 'integer', required: false },
      { name: 'd', type: 'date', required: false },
      { name: 'email', type: 'text', required: true },
    ]);
    const { mapping, problems } = await inspect(file('N,D,emial\n1,today,a\nx,N/A,b\n3\n4,2024-02-30,c\n'), { target });
    expect(mapping).toEqual({ N: 'n', D: 'd', emial: null });
    expect(problems).toMatchObject([
      { code: '42703', column: 'emial' },
      { code: '23502', column: 'email' },
      { code: '22P02', line: 3, column: 'n', value: 'x' },
      { code: '22P04', line: 4 },
      { code: '22008', line: 5, column: 'd' },
    ]);
  });

  test('reads only the start, and closes the source', async () => {
    let closed = false;
    function* endless() {
      try {
        for (;;) yield Buffer.from('1,2\n'.repeat(10_000));
      } finally {
        closed = true;
      }
    }
    expect((await inspect(endless())).preview).toHaveLength(20);
    expect(closed).toBe(true);
  });

  test('refuses a string, and shows both ways to say it', async () => {
    for (const call of [inspect('a.csv'), importFile(pg.db, 't', 'a.csv')])
      expect((await failure(call)).message).toMatch(/createReadStream.*new Blob/);
  });
});

describe("convert from 'auto'", () => {
  test.each([
    ['no header', '1,a\n2,b\n', 'column1,column2\n1,a\n2,b\n'],
    ['only text', 'name;town\nLee;Ulm\n', 'name,town\nLee,Ulm\n'],
    ['years as names', 'country,2022,2023\nPeru,1.5,2\n', 'country,2022,2023\nPeru,1.5,2\n'],
    ['an index column with no name', ',v\n0,1.5\n1,2.5\n', 'column1,v\n0,1.5\n1,2.5\n'],
    ['row names with no heading', '"a";"b"\n"x";1;2\n"y";3;4\n', 'column1,a,b\nx,1,2\ny,3,4\n'],
    [
      'merged cells',
      'North,,South,\nx,y,x,y\n1,2,3,4\n5,6,7,8\n',
      'North x,North y,South x,South y\n1,2,3,4\n5,6,7,8\n',
    ],
    ['notes above', 'Made:,2024-01-01,,\nBy:,a tool,,\na,b,c,d\n1,2,3,4\n5,6,7,8\n', 'a,b,c,d\n1,2,3,4\n5,6,7,8\n'],
    ['a row of units', 'time,heat\n[s],°C\n1,2\n3,4\n', 'time [s],heat °C\n1,2\n3,4\n'],
    ['words in its first row of data', 'a,b\nx,y\n1,2\n3,4\n', 'a,b\nx,y\n1,2\n3,4\n'],
    ['a header that is a comment', '# a tool\n#a,b\n1,2\n3,4\n', '#a,b\n1,2\n3,4\n'],
    ['more titles than rows', 'One\nTwo\nThree\na,b\n1,2\n', 'a,b\n1,2\n'],
    ['local numbers, which it leaves alone', 'a;b\n1,5;x\n', 'a,b\n"1,5",x\n'],
    ['nothing', '', ''],
  ])('a file with %s', async (_, text, expected) => {
    expect(await clean(text)).toBe(expected);
  });

  test('with types, reads local spellings, and reports its guesses', async () => {
    const warnings = [];
    const options = { types: ['numeric', 'date'], onWarning: ({ code }) => warnings.push(code) };
    expect(await clean('Title\na;b\n1.234;31.12.2024\nN/A;\n0,5;1.2.2024\n', options)).toBe(
      'a,b\n1234,2024-12-31\n,\n0.5,2024-02-01\n',
    );
    expect(warnings).toEqual(['TITLE_DROPPED']);
  });
});
