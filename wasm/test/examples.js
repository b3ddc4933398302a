// What the fuzzers start from, and the pieces that they splice in.
import { KINDS } from './internals.js';

const nines = (count) => '9'.repeat(count);
const UUID = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';
const POINT = '000000000000F03F0000000000000040';

/** Texts of each kind. The first of each is valid. The ranges are of `int4`. */
export const VALUES = {
  text: ['a "b", \\ é東😀\t\n', 'z'.repeat(70), '東'.repeat(30), '"\\'.repeat(200), '=1+2', '-1,5', ''],
  varchar: ['abc   ', 'é'.repeat(20)],
  bpchar: ['aé', 'a    '],
  name: ['name', `${'n'.repeat(62)}é`],
  json: ['{"b":[1,2.50],"a":"\\u00e9"}', '[true, false, null, -1e-2, "\\n"]', '['.repeat(1001)],
  jsonb: ['{"b":[1e3,null],"a":{},"b":"\\ud83d\\ude00\\u001f"}', '{"aa":{"y":1,"x":2},"b":"\\u0000"}'],
  bytea: [`\\x${'00112233445566778899aAbBcCdDeEfF'.repeat(2)}00`, 'a\\\\\\001', '\\x 01 02'],
  vector: ['[1,-2.5e-3, 7.038531e-26]', '[-1.17549435e-38]', '[1e-50, NaN]'],
  halfvec: ['[65504,6e-8,-0.1]', '[2049, 2051]', '[65520]'],
  inet: ['192.168.0.1/24', '::ffff:1.2.3.4', '2001:db8:0:0:1::ff/128', '10.1', '1::2::3'],
  cidr: ['10.0.0.0/8', '2001:db8::/32', '10.0.0.1/8'],
  macaddr: ['08:00:2b:01:02:03', '08-00-2B-01-02-03', '0800.2b01.0203'],
  geometry: [
    `0101000020E6100000${POINT}`,
    `010200000002000000${POINT.repeat(2)}`,
    `01030000000100000004000000${POINT.repeat(4)}`,
    `0000000007000000010101000000${POINT}`,
    'POINT(1 2)',
  ],
  range: ['[1,10)', '("-5",]', '(,)', 'empty', '[1,2,3]'],
  bool: ['true', 'off', ' Y ', '0'],
  int2: ['-32768', '32767', '0x1F'],
  int4: ['2147483647', ' +12 ', '1_000'],
  int8: ['-9223372036854775808', '123456789012'],
  oid: ['4294967295', '-1'],
  float4: ['7.038531e-26', '3.4028235e38', '1e-45', '-Infinity', '16777217', '-0.125'],
  float8: [
    '2.2250738585072011e-308',
    '1e23',
    '-1234.5678',
    '0.0012345678901234567',
    'NaN',
    '9007199254740993',
    '4.9e-324',
    `0.${nines(800)}`,
    `${nines(900)}e-800`,
  ],
  numeric: ['-9999.995', '1.50e1', 'NaN', '-inf', '1e-1000', nines(50)],
  uuid: [UUID, `{${UUID.replaceAll('-', '').toUpperCase()}}`],
  date: ['4714-11-24 BC', '2024-02-29', '5874897-12-31', '-infinity', 'tomorrow'],
  time: ['23:59:59.9999995', '24:00', '1:02 PM'],
  timestamp: ['294276-12-31 23:59:59', '4714-11-24 00:00:00 BC', 'infinity'],
  timestamptz: ['2024-02-29T01:02:03.5+05:30', '2024-03-31 02:30:00', '1900-01-01 12:00 am UTC'],
  interval: ['-178956970 years -8 mons +3 days -2562047788:00:54.775807', '1 day 02:03:04.5', 'infinity'],
};

for (const kind of KINDS) if (!VALUES[kind]) throw new Error(`wasm/test/examples.js has no values of ${kind}`);

const quoted = (text) => `"${text.replace(/["\\]/g, '\\$&')}"`;

export function arraysOf(kind) {
  const [first, second = first] = VALUES[kind];
  return [
    `[0:0][1:2]={{${quoted(first)},NULL}}`,
    `{${quoted(first)},${quoted(first)}}`,
    `{${second}, ${second},1}`,
    `{${second},NULL,${quoted(second)}}`,
    '{}',
  ];
}

/** As people's files have them: the kind, the local kind, and texts. */
export const LOCAL_VALUES = [
  ['numeric', 'number', ['1.234,5', '1,234.50', '($1 234,5)', '12,34,567.8-', '−1’000 €', '$ -', '1,5e3']],
  ['int4', 'number', ['5.0', ' 1,000 ', '-1.234.567']],
  ['float8', 'number', ['1.234,5', '-12,345.678', '0,5']],
  ['timestamptz', 'date', ['3/5/2024 9:05', '29.02.2024 14:05:09.25+05:30', '2024-03-15T14:05:09Z']],
  ['date', 'date', ['1-12-2024', '2024-02-29']],
  ['timestamp', 'date', ['31/12/2024', '12/31/24, 1:02 PM', '31.12.2024.', '31-Dec-24', 'March 4, 2024']],
  [
    'timestamptz',
    'date',
    ['Fri Mar 15 2024 14:05:09 GMT+0100 (CET)', '15-MAR-24 02.05.09.0 PM', '2024年3月15日 午後2:05'],
  ],
  ['timestamptz', 'date', ['20240315T140509Z', '150324', '15th March 2024 at 2:05 p.m. Europe/Paris', '0000-00-00']],
  ['time', 'time', ['2:05:09:123PM', '14.05', '14:05:09,5 IST']],
  ['interval', 'duration', ['-1.02:03:04']],
  ['bytea', 'bytes', ['0x48ff']],
  ['text', 'list', ['["a", [null, {"b": 1}]]', '="007"']],
  ['int8', 'number', ['2.173631433e+09', '- 5 TL']],
  ['bool', 'boolean', ['WAHR', 'FALSO', '#N/A', '\u00a0t\u00a0']],
];

export const TEXT_FILES = [
  'a\tb\n\\N\t\\\\N\n\\x41\\101\\t\té\n\\.\nafter',
  `${'z'.repeat(62)}\\\n\\\\\t東京\r\nb\t\\`,
  'a\tb\rc\td\r',
];

export const CSV_FILES = [
  'a,b\n"c ""d""","e,\nf"\n,""\n\\.\n',
  `${'z'.repeat(61)},"\r\n"\r\n5" pipe,é\r\n\r\n,\r\n"open,x\r\ny,z`,
  'a, "b\\"c" ,\n\n\n=1, d\r"e"f,g',
  'a\n\n\n" "\nb\n\n',
];

export const NDJSON_FILES = [
  '{"a":1,"b":"x"}\n{"a":-2.5e3,"b":"é\\n\\u00e9\\ud83d\\ude00"}\r\n\n{ "b" : null , "z" : {"a":[true]} }\n{}',
  '{"a":[1, null,[2]],"b":["", "\\"\\\\",{"k":"v"}]}\n{"\\u0061":[[]],"a":false,"b":[[1,2],[3,4]]}\n',
  `{"a${'k'.repeat(20)}":"${'z'.repeat(40)}"}\n{"a":1,"ab":2}\n{"!":1}\n[1]\n{"a":"\\u0000"}\n{"a":1,}\n`,
];

const SYNTAX = [',', '\t', '\n', '\r', '\r\n', '"', '""', '\\', '\\\\', '\\N', '\\.', '\\x4', '\\377', ' ', ', "'];
const CHARACTERS = ['é', '東', '😀', '\u00a0', '\u202f', '€', '−', '’', 'z'.repeat(15), 'z'.repeat(63)];
const WORDS = `NULL N/A "a": "b": null [ ] { } [1:2]= {{ }} \\u0000 \\ud83d \\udc00 true e-308 e308 e131071 .5 .9999995 0000000000 ${nines(9)}
  2147483648 9223372036854775807 Infinity NaN BC PM UTC T :59 :60 24:00 +15:59 -02-29 years mons days Sept`;
const BYTES = `ffffffff 7fffffff 80000000 00000000 00000001 00000004 00000008 00000010 ffff 6400000004 6400000009
  7fffffffffffffff 8000000000000000 c000 d000 f000 270f eda080 e080 f490 c0 00`;

export const PIECES = [
  ...[...SYNTAX, ...CHARACTERS, ...WORDS.split(/\s+/)].map((text) => Buffer.from(text)),
  ...BYTES.split(/\s+/).map((hex) => Buffer.from(hex, 'hex')),
];
