// Values as real systems write them.
import { creates, fails, LAST, loads, many } from './case-forms.js';

const cell = (text) => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
const column = (texts) => `id,v\n${texts.map((text, id) => `${id},${cell(text)}\n`).join('')}`;

/** Each of the texts is that value. */
const means = (name, type, value, texts, more) =>
  loads(
    name,
    `id int, v ${type}`,
    column(texts),
    texts.map((_, id) => `${id}|${value}`),
    more,
  );

/** Each of the texts is a bad row, whose message matches. */
const refuses = (name, type, match, texts) =>
  loads(name, `id int, v ${type}`, column(texts), [], {
    options: { onError: 'reject' },
    rejects: texts.map((value) => ({ column: 'v', value, match })),
  });

const typed = (type, texts, values) =>
  creates(
    `${texts[0]} gives ${type}`,
    column(texts),
    values.map((value, id) => `${id}|${value}`),
    { types: ['integer', type] },
  );

const TIMESTAMP = 'timestamp without time zone';
const lines = (...objects) => objects.map((object) => `${JSON.stringify(object)}\n`).join('');

export const SPELLING_CASES = [
  means('offsets', 'timestamptz', '2024-03-15 12:05:09+00', [
    '2024-03-15 17:35:09 UTC+05:30',
    '2024-03-15 7:05:09 AM GMT-5',
    '2024-03-15 07:05:09 GMT−05:00',
    'Fri Mar 15 2024 04:05:09 GMT-0800 (PST)',
    'Fri, 15 Mar 2024 13:05:09 +0100',
    'Fri Mar 15 12:05:09 +0000 2024',
    '15/Mar/2024:14:05:09 +0200',
    '2024-03-15 12:05:09 +0000 UTC',
    '2024-03-15T13:05:09+01:00[Europe/Paris]',
    '2024-03-15 13:05:09 Europe/Paris',
    '20240315T120509Z',
  ]),
  means('clocks', 'timestamp', '2024-03-15 14:05:09.123', [
    '2024-03-15-14.05.09.123000',
    'Mar 15 2024  2:05:09:123PM',
    '15.3.2024 14.05.09,123',
    '15.3.2024 klo 14.05.09,123',
    '2024-03-15 2:05:09.123\u00a0p.\u00a0m.',
    '2024年3月15日 午後2:05:09.123',
  ]),
  means('times of day', 'time', '14:05:00', ['14.05', '14.05.00', '2:05 p. m.', '2:05\u202fPM', '14h05']),
  means('days', 'date', '2024-03-15', [
    '15th March 2024',
    'March 15th, 2024',
    '20240315',
    '15032024',
    '2024년 3월 15일',
  ]),
  means('runs of digits, month first', 'date', '2024-03-01', ['030124', '03012024'], {
    options: { dialect: { dateOrder: 'mdy' } },
  }),
  means('zero dates', 'timestamp', '∅', ['0000-00-00 00:00:00', '0000-00-00'], { warnings: ['ZERO_DATES'] }),
  means('a negative .NET duration', 'interval', '-1 days -02:03:04.5', ['-1.02:03:04.5000000']),
  ...[
    '₹1,234.50',
    'R$ 1.234,50',
    '1 234,50 руб.',
    '1,234.50円',
    "CHF 1'234.50",
    '1.234,50 kr.',
    'R 1 234,50',
    '1,234.50 د.إ',
  ].map((text) => means(`the amount ${text}`, 'numeric', '1234.50', [text])),
  means('whole numbers', 'int', '1200', ['1.2e3', '1.2E+03', '1200.0', '120000e-2']),
  means('boolean', 'bool', 't', ['Ja', 'VRAI', 'VERDADERO', 'PRAWDA', 'DOĞRU', 'Oui', 'Sí']),
  means('lists', 'int[]', '{1,NULL,3}', ['[1, null, 3]', '{1,NULL,3}']),

  refuses('epoch times', 'timestamptz', 'epoch.*transform', [
    '1710510301',
    '1710510301123',
    '1710510301.5',
    '/Date(1710510301123)/',
  ]),
  refuses('serial dates', 'timestamp', 'Excel', ['45366', '45366.58']),
  refuses('a serial time', 'time', 'Excel', ['0.586805']),
  refuses('percentages', 'float8', 'percent', ['12%', '12.5 %', '%12']),
  refuses('the label of totals', 'int', 'skipFooter', ['Total', 'Gesamtsumme:']),
  refuses('debits and credits', 'numeric', 'DR or CR', ['12.50 CR', '1,200.00DR', 'Dr 5']),
  ...['int', 'date', 'bool', 'uuid'].map((type) => refuses(`dashes in ${type}`, type, 'set null', ['-', '—'])),
  refuses('a barcode that Excel cut', 'bigint', 'Excel', ['4.00638E+11', '4.0064E+11', '4E+12']),
  refuses('and in a numeric with no decimals', 'numeric(13)', 'Excel', ['4.00638E+11', '4.0064E+11', '4E+12']),
  means('a whole number in a numeric with no decimals', 'numeric(13)', '2500', ['2500', '2500.0', '2.5e3', '2499.6']),
  means('a float in scientific notation', 'float8', '400638000000', ['4.00638E+11']),
  fails('another column does not settle the order', 'a date, b date', 'a,b\n25/04/2024,03/04/2024\n', {
    value: '03/04/2024',
    match: 'dateOrder',
  }),
  refuses('a day that does not exist is quoted as written', 'date', '"31\\.02\\.2024"', ['31.02.2024']),
  fails('and so when it stops the import', 'id int, v date', 'id,v\n1,31.02.2024\n', {
    value: '31.02.2024',
    match: '"31\\.02\\.2024"',
  }),
  fails('or is too large', 'id int, v smallint', 'id;v\n1;70.000,00\n', { value: '70.000,00', match: '"70\\.000,00"' }),
  fails(
    "COPY's rules give the server's own words",
    'v int',
    '5%\n',
    { match: '"5%" $' },
    { dialect: { rules: 'copy' } },
  ),

  // Three digits after a mark.
  fails('a price with three decimals', 'sku text, v numeric', 'sku,v\nA,1.250 €\n', { match: 'set decimal' }),
  fails('three pasted decimals for a column of two', 'sku text, v numeric(9,2)', 'sku\tv\nA\t1.250\n', {
    match: 'set decimal',
  }),
  means('between commas they are rounded', 'numeric(9,2)', '1.25', ['1.254'], { warnings: [] }),
  means('dollars may have three', 'numeric', '3.459', ['$3.459']),
  loads('a point beside points is no guess', 'a numeric, b numeric', 'a,b\n1.234,0.5\n', ['1.234|0.5'], {
    warnings: [],
  }),
  creates("a neighbour's mark settles nothing", 'a;b\n48.137;3,50\n', ['48.137|3.50'], {
    types: ['text', 'numeric'],
    warnings: ['KEPT_AS_TEXT'],
  }),
  ...['int', 'numeric'].map((type) => means(`a thousand between commas, as ${type}`, type, '1274', ['1,274'])),
  typed('integer', ['1,274', '12,000'], ['1274', '12000']),
  typed('numeric', ['1.085', '1.472'], ['1.085', '1.472']),
  ...[
    ['beside decimal commas', 'a,b\n"1,274","3,5"\n'],
    ['as a point beside decimal commas', 'a,b\n1.274,"3,50"\n'],
    ['between tabs', 'a\tb\n1,274\t3.5\n'],
    ['among counts, with the mark of its neighbour', 'a;b\n1,125;3,5\n2;4\n'],
    ['beside a zero', 'a;b\n1,000;3\n0;4\n'],
  ].map(([name, file]) =>
    fails(`a thousand or not, ${name}`, 'a int, b numeric', file, {
      code: 'AMBIGUOUS_FILE',
      line: 2,
      column: 'a',
      match: 'set decimal',
    }),
  ),
  loads('a thousand among counts', 'a int, b text', 'a;b\n1.274;x\n950;y\n', ['1274|x', '950|y']),
  means('a dash for no cents', 'numeric', '5', ['5,- €', '5,-- €', '€ 5,–', '5,-']),
  means('a dash for no cents, after a point', 'int', '1200', ["Fr. 1'200.-", '1200.–']),

  // Six digits.
  fails('six digits that fit two orders', 'id int, v date', column(['240315', '240316']), {
    line: 2,
    value: '240315',
    match: "dateOrder to 'dmy' or 'ymd'",
  }),
  fails('six digits beside other dates', 'a date, b date', 'a,b\n150324,25/03/2024\n', { match: 'dateOrder' }),
  loads('six digits that fit one order', 'id int, v date', column(['150324', '991231']), [
    '0|2015-03-24',
    '1|1999-12-31',
  ]),

  // MySQL.
  loads(
    'an outfile with tabs',
    'id int, a text, b text',
    '1\tx\\\ty\\\nz\t\\N\n2\t\\\\N\t\n3\tsay "hi"\ta\\\\',
    ['1|x\ty\nz|∅', '2|\\N|', '3|say "hi"|a\\'],
    { warnings: ['NULL_GUESSED'] },
  ),
  loads(
    'a late escape',
    'id int, v text',
    `0\t\\N\n${many((i) => `${i}\ta`)}-1\t${'\\\\'.repeat(70)}\\\tb\\nc\n`,
    [`-1|${'\\'.repeat(70)}\tb\nc`],
    { query: LAST },
  ),
  loads('paths beside \\N', 'id int, v text', 'id,v\n1,C:\\new\\table\n2,\\N\n3,"\\N"\n', [
    '1|C:\\new\\table',
    '2|∅',
    '3|\\N',
  ]),
  fails('\\N beside an empty cell', 'id int, a text, b text', 'id,a,b\n1,x,\n2,\\N,y\n', {
    match: 'on line 3.*set null',
  }),
  loads('the same, once null is set', 'id int, a text, b text', 'id,a,b\n1,x,\n2,\\N,y\n', ['1|x|', '2|∅|y'], {
    options: { dialect: { null: '\\N' } },
  }),
  loads('\\N beside empty quotes', 'id int, a text, b text', 'id,a,b\n1,"x,,",""\n2,\\N,y\n', ['1|x,,|', '2|∅|y']),
  fails('\\N beside a path, with tabs', 'id int, v text', 'id\tv\n1\tC:\\new\n2\t\\N\n', { match: 'backslashes' }),
  loads('an escaped path', 'id int, v text', '1\tC:\\\\new\n2\t\\N\n', ['1|C:\\new', '2|∅']),
  loads('\\N as text', 'id int, v text', 'id,v\n1,\\N\n', ['1|\\N'], { options: { dialect: { null: '' } } }),
  creates('an outfile', '1,"a\\\\",\\N\n2,\\N,5\n', ['1|a\\|∅', '2|∅|5'], { types: ['integer', 'text', 'integer'] }),

  // NDJSON.
  loads(
    'spellings in NDJSON',
    'a timestamptz, n numeric, b bool, s text',
    lines({ a: 'Fri Mar 15 2024 14:05:09 GMT+0100', n: '$1,200.50', b: 'Ja', s: '="1"' }),
    ['2024-03-15 13:05:09+00|1200.50|t|="1"'],
  ),
  fails('an epoch in NDJSON', 'a timestamptz', lines({ a: 1710510301 }), { match: 'epoch' }),
  fails('dates in NDJSON that have no order', 'd date', lines({ d: '01/02/2024' }), { code: 'AMBIGUOUS_FILE' }),
  loads(
    'an order that shows far down in NDJSON',
    'id int, d date',
    `{"id":-1,"d":"01/02/2024"}\n${many((id) => `{"id":${id}}`)}{"d":"25/02/2024","id":1}\n`,
    ['-1|2024-02-01'],
    { query: LAST },
  ),
  loads(
    "mongoexport's wrappers",
    '_id text, n bigint, a timestamptz, b timestamptz, j jsonb, other text',
    lines({
      _id: { $oid: '65f4' },
      n: { $numberLong: '9007199254740993' },
      a: { $date: { $numberLong: '-1500' } },
      b: { $date: 1710510301000 },
      j: { $oid: 'x' },
      other: { $oid: 'x', y: 'z' },
    }),
    ['65f4|9007199254740993|1969-12-31 23:59:58.5+00|2024-03-15 13:45:01+00|{"$oid": "x"}|{"$oid":"x","y":"z"}'],
  ),
  creates(
    "mongoexport's wrappers",
    lines({ n: { $numberLong: '5' }, at: { $date: '2024-03-15T10:00:00Z' } }, { n: 7 }),
    ['5|2024-03-15 10:00:00+00', '7|∅'],
    {
      types: ['integer', 'timestamp with time zone'],
    },
  ),
  loads('a transform gets the wrapper', 'n int', lines({ n: { $numberLong: '5' } }), ['6'], {
    options: { transform: { n: (text) => Number(JSON.parse(text).$numberLong) + 1 } },
  }),

  // The types of new columns.
  typed(TIMESTAMP, ['2024/3/5 9:05', '2024/3/15 14:05'], ['2024-03-05 09:05:00', '2024-03-15 14:05:00']),
  typed(TIMESTAMP, ['2024-03-05 9:05 AM'], ['2024-03-05 09:05:00']),
  typed(
    'timestamp with time zone',
    ['Fri, 15 Mar 2024 14:05:09 +0100', 'Fri, 1 Mar 2024 14:05:09 GMT'],
    ['2024-03-15 13:05:09+00', '2024-03-01 14:05:09+00'],
  ),
  typed('text', ['="00123"', '="4"'], ['00123', '4']),
  typed('date', ['0000-00-00', '2024-03-15'], ['∅', '2024-03-15']),
  typed('text', ['4.00638E+11', '4.0064E+11'], ['4.00638E+11', '4.0064E+11']),
  typed('numeric', ['1.5E+12', '2.25E+03'], ['1500000000000', '2250']),
  typed('text', ['2.2', '2.1', '2.9', '2.10', '2.11'], ['2.2', '2.1', '2.9', '2.10', '2.11']),
  typed('numeric', ['2.1', '2.10', '3.99'], ['2.1', '2.10', '3.99']),
  typed('numeric', ['2.10', '2.20'], ['2.10', '2.20']),
  typed('text', ['1.5', '2.5', '3.'], ['1.5', '2.5', '3.']),
  typed('text', ['2024-03-05 09:05:00.1234567'], ['2024-03-05 09:05:00.1234567']),
  typed('date', ['01/01/2023', '01/01/2024'], ['2023-01-01', '2024-01-01']),
];
