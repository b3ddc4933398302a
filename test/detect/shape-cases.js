// Where a table's header and rows are, and what becomes of its names.
import { creates, fails, LAST, loads, many } from './case-forms.js';

const CREATE = { create: true };
const SNAKE = { create: true, names: 'snake_case' };

export const SHAPE_CASES = [
  loads("R's row numbers", 'name text, n int', '"","name","n"\n"1","Ann",5\n"2","Bo",6\n', ['Ann|5', 'Bo|6'], {
    warning: 'numbers the rows',
  }),
  loads('and with no name for them', 'name text, n int', '"name","n"\n"1","Ann",5\n"2","Bo",6\n', ['Ann|5', 'Bo|6']),
  loads('those of a sorted frame', 'name text', 'Unnamed: 0,name\n7,Ann\n2,Bo\n', ['Ann', 'Bo']),
  loads('row numbers that are wanted', 'id int, name text', ',name\n0,Ann\n', ['0|Ann'], {
    options: { columns: { column1: 'id' } },
  }),
  fails('words under no name', 'name text', ',name\nx,Ann\n', { code: '42703' }),
  creates("R's row names", 'mpg,cyl\nMazda,21,6\nDatsun,22.8,4\n', ['21|6', '22.8|4'], {
    query: 'SELECT mpg, cyl FROM t',
    warning: 'as R writes',
  }),
  creates('a year above whole numbers', 'A,2000\nB,150\nC,320\n', ['A|2000', 'B|150', 'C|320'], {
    warning: 'first row',
  }),
  creates('text alone, with no header', 'Ann,Oslo\nBo,Rome\nCy,Bern\n', ['Bo|Rome', 'Cy|Bern'], {
    warning: 'first row',
  }),
  creates('text alone, under names', 'Name,Town\nBo,Rome\nCy,Bern\n', ['Bo|Rome', 'Cy|Bern'], { warnings: [] }),
  creates(
    'particulars of three columns',
    'IBAN;DE12;\nSaldo;12,50;EUR\n\nTag;Text;Betrag\n15.03.2024;a;1,50\n16.03.2024;b;2,50\n',
    ['2024-03-15|a|1.50', '2024-03-16|b|2.50'],
  ),
  {
    name: 'a second table far down',
    file: `id,n\n${many((i) => `${i},1`)}\nReturns,\nsku,reason\n`,
    options: CREATE,
    warning: 'second table',
  },
  loads(
    'the header again, far down and after a mark',
    'id int, v text',
    `"id","v"\n${many((i) => `${i},a`)}\ufeff"id","v"\n-1,b\n`,
    ['-1|b'],
    {
      query: LAST,
      warnings: ['HEADER_REPEATED'],
      result: { read: 20_001 },
    },
  ),
  loads('a name that is a value too', 'v text', 'v\na\nv\n', ['a', 'v'], { warnings: [] }),
  ...['Gesamtergebnis,42', 'Totals (3),1', 'All campaigns,45', ',45'].map((last) => ({
    name: `totals as ${last}`,
    table: 'campaign text, clicks int',
    file: `campaign,clicks\na,12\nb,30\nc,3\n${last}\n`,
    warning: 'totals',
  })),
  {
    name: 'totals with no label, far down',
    table: 'v text, n int',
    file: `v,n\n${many(() => 'a,1')},20000\n`,
    warning: 'totals',
  },
  loads(
    'a film is no total',
    'v text, n int',
    'v,n\nAlien,1\nHeat,2\nTotal Recall,3\n',
    ['Alien|1', 'Heat|2', 'Total Recall|3'],
    { warnings: [] },
  ),
  loads(
    'lone quotes in a tab file, far down',
    'id int, v text',
    `id\tv\n${many((i) => `${i}\ta`)}-1\t"a\n-2\tb"\n-3\tc\n`,
    ['-3|c'],
    {
      query: LAST,
      options: { onError: 'reject' },
      rejects: [{ line: 20_002, text: '-1\t"a\n-2\tb"', match: 'quote' }],
    },
  ),
  loads('a tab file that does quote', 'id int, v text', 'id\tv\n1\t"a\nb"\n2\tc\n', ['1|a\nb', '2|c'], {
    warnings: [],
  }),
  loads('a note with no heading, left out by name', 'sku text', 'sku,\nA,\nB,ask\n', ['A', 'B'], {
    options: { columns: { column2: null } },
  }),
  fails('blank lines without end', 'id int', `${'\r\n'.repeat(3e6)}id\n1\n`, { code: '54000', match: '1 MiB' }),

  // Names.
  loads('accents', 'strasse text, lodz text', 'Straße,Łódź\na,b\n', ['a|b']),
  loads('accents that tell two apart', 'resume text, "résumé" text', 'Résumé,Resume\na,b\n', ['b|a']),
  loads('set and transform', 'tenant_id int, first_name text', 'First Name\nann\n', ['7|ANN'], {
    options: { set: { tenantId: 7 }, transform: { firstName: (text) => text.toUpperCase() } },
  }),
  creates('snake case', 'orderID,Total $,Total %,HTTPStatus,xmin,%\n1,2,3,4,5,6\n', ['1|2|3|4|5|6'], {
    options: SNAKE,
    query: 'SELECT order_id, total, total_2, http_status, xmin_2, "column" FROM t',
  }),
  creates('a given type, read in the style of the file', 'a;b\n1.234,5;007\n', ['1234.50|7'], {
    options: { create: true, types: { a: 'numeric(8,2)', B: 'int2' } },
    types: ['numeric', 'smallint'],
  }),
  creates('a type that only the server knows', 'a,b\n101,{a}\n', ['101|{a}'], {
    options: { create: true, types: { a: 'bit varying(3)', b: 'varchar(2)[]' } },
    types: ['bit varying', 'character varying[]'],
  }),
  ...['int); DROP TABLE x; --', 'int DEFAULT 1', 'nothing'].map((type) =>
    fails(
      `the type ${type}`,
      undefined,
      'a\n1\n',
      { code: '42704', column: 'a' },
      { create: true, types: { a: type } },
    ),
  ),
  fails(
    'a type for no column',
    undefined,
    'price\n1\n',
    { code: '42703', match: 'price' },
    { create: true, types: { prise: 'int' } },
  ),
  loads('added columns', 'id int', `id,Unit Price,Day\n${many((i) => `${i},1,2024-03-15`)}-1,2.5,\n`, ['-1|2.5|∅'], {
    options: { addColumns: true, names: 'snake_case' },
    query: 'SELECT id, unit_price, day FROM t WHERE id < 0',
    types: ['integer', 'numeric', 'date'],
    warning: 'unit_price',
  }),
  loads(
    'a key that comes late',
    'id int',
    '{"id":1}\n{"id":2,"Seen At":true}\n{"id":3,"Seen At":false}\n',
    ['1|∅', '2|t', '3|f'],
    {
      options: { addColumns: true },
      types: ['integer', 'boolean'],
    },
  ),
  loads(
    'empty cells as defaults',
    "id serial, price numeric NOT NULL DEFAULT 1.5, v text DEFAULT 'x', w text",
    'id;price;v;w\n;;;b\n;2,5;"";a\n',
    ['1|1.5|x|b', '2|2.5|x|a'],
    {
      options: { emptyAsDefault: true },
    },
  ),
  loads("JSON's null is no empty cell", "a text DEFAULT 'x', b text DEFAULT 'y'", '{"a":null,"b":""}\n', ['∅|y'], {
    options: { emptyAsDefault: true },
  }),
];
