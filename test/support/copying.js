import { copyTable } from '../../src/index.ts';
import { useDatabase } from './database.js';

/** Two databases for one test file, and a copy from the table `s` of one to the table `t` of the other. */
export function useTwoDatabases() {
  const [source, target] = [useDatabase(), useDatabase()];
  return {
    source,
    target,
    both: (sql) => Promise.all([source.sql(sql), target.sql(sql)]),
    copy: (options, from = { table: 's' }) => copyTable(source.db, from, target.db, 't', options),
  };
}

export const failure = (work) =>
  work.then(
    () => Promise.reject(new Error('it did not fail')),
    (error) => error,
  );

/** The oracle: the server prints, and the server reads. */
export const byText = (sourceDb, query, targetDb, table) =>
  targetDb.copyIn(`COPY ${table} FROM STDIN`, sourceDb.copyOut(`COPY (${query}) TO STDOUT`));

export const ODD_SETTINGS = `SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET TimeZone = 'Asia/Kathmandu';
  SET extra_float_digits = -5; SET bytea_output = escape; SET array_nulls = off; SET xmloption = document`;

export const OTHER_ODD_SETTINGS = `SET DateStyle = 'German, YMD'; SET IntervalStyle = sql_standard; SET TimeZone = 'America/St_Johns';
  SET array_nulls = off; SET xmloption = document`;

export const USER_TYPES = `CREATE TYPE mood AS ENUM ('sad', 'ok', 'a "b", c', '1'); CREATE DOMAIN positive AS int CHECK (VALUE > 0);
  CREATE DOMAIN short AS varchar(4); CREATE DOMAIN ints AS int[]; CREATE TYPE visit AS (at timestamptz, cost float8);
  CREATE TYPE floats AS RANGE (subtype = float8)`;

/** Values of each type, as text. The last of each is NULL. */
export const SAMPLES = Object.fromEntries(
  Object.entries({
    bool: ['t', 'f'],
    int2: ['1', '-32768'],
    int4: ['1', '1078530011'],
    int8: ['1', '4614256656552045848'],
    oid: ['1', '4294967295'],
    float4: ['1', '0.1', '3.4028235e38', 'NaN'],
    float8: ['1', '0.30000000000000004', '1e23', '-Infinity', '-0'],
    numeric: ['1', '1.50', '123456789.123456789', 'NaN'],
    'numeric(6,2)': ['1', '9999.99'],
    money: ['1', '-1234.56'],
    text: [
      '1',
      't',
      '',
      'tab\tline\nback\\slash',
      '\\N',
      '\\.',
      'é😀',
      '2024-02-03 04:05:06',
      '01/02/2024',
      '-1 2:03:04',
      'epoch',
    ],
    'varchar(3)': ['1', 'é  '],
    'char(5)': ['1', 'ok'],
    name: ['1', 'ok'],
    '"char"': ['1', '\\377'],
    bytea: ['1', '\\x00ff5c'],
    uuid: ['a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
    json: ['1', '{"b": 1,  "a": 1.50}', '"x"'],
    jsonb: ['1', '{"a": [1.50, null]}'],
    xml: ['1', '<a>é</a><b/>'],
    date: ['2024-02-03', '0044-03-15 BC', 'infinity'],
    time: ['04:05:06.789', '24:00:00'],
    timetz: ['04:05:06+05:45'],
    timestamp: ['2024-02-03 04:05:06.789', '1800-01-01 23:59:59', '-infinity'],
    'timestamp(0)': ['2024-02-03 04:05:06'],
    timestamptz: ['2024-02-03 23:05:06.789+00', '1800-01-01 00:00:00+00'],
    interval: ['-1 days -02:03:04', '-1 years +2 days', '1 mon -00:00:01.5'],
    'interval year': ['5 years'],
    inet: ['10.1.2.3', '10.0.0.0/8', '::1'],
    cidr: ['10.0.0.0/8'],
    macaddr: ['08:00:2b:01:02:03'],
    'bit(4)': ['1010'],
    varbit: ['1', '10101'],
    point: ['(0.30000000000000004,2)'],
    'box[]': ['{(1,1),(0,0);(2,2),(0.1,0.1)}'],
    tsvector: ["'a':1 'é':2B"],
    int4range: ['[1,5)', 'empty'],
    int8range: ['[1,5)'],
    tsrange: ['[2024-02-03 04:05:06,)'],
    tstzrange: ['[2024-02-03 23:05:06+00,)'],
    datemultirange: ['{[2024-02-03,2024-03-01)}'],
    regclass: ['pg_class'],
    regtype: ['mood', 'int4'],
    aclitem: ['postgres=r/postgres'],
    'int4[]': ['{1,NULL}', '[0:1][2:2]={{1},{2}}', '{}'],
    'int8[]': ['{1,NULL}'],
    'float4[]': ['{1,0.1}'],
    'text[]': ['{1,NULL}', '{"NULL",ok}'],
    'varchar(1)[]': ['{1}'],
    'date[]': ['{2024-02-03}'],
    'timestamptz[]': ['{"2024-02-03 23:05:06+00"}'],
    'inet[]': ['{10.1.2.3,NULL}'],
    mood: ['1', 'ok', 'a "b", c'],
    'mood[]': ['{1,NULL}', '{"a \\"b\\", c",sad}'],
    positive: ['1'],
    'positive[]': ['{1,NULL}'],
    short: ['1', 'four'],
    ints: ['{1,NULL}'],
    'ints[]': ['{"{1}","{2,3}"}'],
    visit: ['("2024-02-03 23:05:06+00",0.30000000000000004)', '(,)'],
    'visit[]': ['{"(,1)"}'],
    floats: ['[0.1,0.30000000000000004)'],
  }).map(([type, values]) => [type, [...values, null]]),
);
