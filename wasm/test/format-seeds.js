// The first inputs of the targets that fuzz wasm/formats. Each target's own file says how it reads them.
import { arraysOf, VALUES } from './examples.js';
import { KINDS } from './internals.js';

const seed = (bytes, columns = []) => ({ format: 'text', columns, bytes: Buffer.from(bytes) });

const STRINGS =
  '<sst><si><t>a, "b"</t></si><si><r><t>x_x000D_</t></r><rPh><t>y</t></rPh></si><si/><si><t>_xD83D__xDE00_&#233;</t></si></sst>';
const NUMBERS = ['1', '-0', '1.1000000000000001', '1E-7', '60', '45000.75', '-1.5', '123456789012345678', '1e308'];
const CELLS = [
  ...NUMBERS.map((number, index) => `<c s="${index % 6}"><v>${number}</v></c>`),
  ...[0, 1, 2, 3].map((index) => `<x:c t='s'><x:v>${index}</x:v></x:c>`),
  '<c r="C2" t="inlineStr"><is><t>a&amp;\r\n<![CDATA[<b>]]><!-- c --></t></is></c>',
  '<c t="inlineStr"><is><t></t></is></c><c t="inlineStr"><f/><is><t/></is></c>',
  '<c t="b"><v>1</v></c><c t="e"><v>#N/A</v></c>',
  '<c t="d"><v>2024-01-31T10:00:00</v></c><c t="str"><f>A1</f><v> </v></c><c><f/></c>',
];
const sheetOf = (cells) =>
  `${STRINGS}\0<?xml?><worksheet><sheetData><row r="2">${cells}</row><row/><row>${cells}</row></sheetData>${'<other/>'.repeat(16)}</worksheet>`;

const ARRAYS = ['[]', '[{"a":1},{"b":"],\\""}]', '[\n  {\n    "a": [1, {}]\n  },\r\n  null\n]', '[1,,2]'];

/** An hour that repeats in the target's zone, and the ends of what a sheet can show. */
const TIMESTAMPS = ['2000-10-27 21:30:00.0005Z', '1900-02-28 23:00Z', '2400-02-29Z', '9999-12-31 22:59:59.9999Z'];

const LIST = 1;
const MAP = 2;
const STRUCT = 3;
const OPTIONAL = 4;
const [PLAIN, DICTIONARY, RUNS, DELTA, DELTA_LENGTH, DELTA_PREFIX, SPLIT, DICTIONARY_PAGE] = Array(8).keys();
const value = (kind, size, storage = 0, scale = 0) => [0, KINDS.indexOf(kind), storage, scale, size + 1];
const page = (count, encoding, bytes) => [count, encoding, bytes.length, ...bytes];
const sized = (bytes) => [bytes.length, 0, 0, 0, ...bytes];
const counting = (length) => Array.from({ length }, (_, index) => (index % 4 ? 0 : index));
/** Three numbers from 1, in one block of eight. */
const DELTAS = [8, 1, 3, 2, 0, 1, 1];
/** [[x, y], []] */
const TWO_LISTS = [...sized([3, 0b010]), ...sized([3, 0b011])];
const SIZES = { int2: 4, int8: 8, float4: 2, float8: 8, date: 4, time: 8, timestamp: 12, timestamptz: 8, interval: 12 };

const COLUMNS = [
  ...Object.entries(SIZES).map(([kind, size], i) => [value(kind, size, i % 6), page(2, PLAIN, counting(2 * size))]),
  [value('interval', 8, 6), page(2, PLAIN, counting(16))],
  [value('numeric', 16, 2, 5), page(2, SPLIT, counting(32))],
  [value('bool', 0), page(9, RUNS, sized([3, 0x55, 2, 1])), page(3, PLAIN, [5])],
  [value('int4', 4), page(3, DELTA, DELTAS)],
  [value('text', -1), page(3, DELTA_LENGTH, [...DELTAS, ...Buffer.from('abcdef')])],
  [value('text', -1), page(3, DELTA_PREFIX, [8, 1, 3, 0, 0, 1, 1, ...DELTAS, ...Buffer.from('abcdef')])],
  [value('json', -1), page(1, DICTIONARY_PAGE, sized([49])), page(9, DICTIONARY, [1, 18, 0])],
  [LIST, value('uuid', 16), page(3, PLAIN, [...TWO_LISTS, ...counting(32)])],
  [MAP, value('int4', 4), value('date', 4), Array(2).fill(page(3, PLAIN, [...TWO_LISTS, ...counting(8)]))],
  [
    STRUCT | OPTIONAL,
    value('float8', 8),
    value('bytea', 8),
    Array(2).fill(page(2, PLAIN, [...sized([3, 1]), ...counting(8)])),
  ],
];

const [FIXED, BYTES, BITS, VIEWS, ARROW_LIST, LIST_VIEWS, FIXED_LIST, ARROW_STRUCT, NULLS, INDEXES, , ARROW_RUNS] =
  Array(12).keys();
const typed = (kind, storage = 0, scale = 0) => [KINDS.indexOf(kind), storage, scale];
const int32s = (...numbers) => [...new Uint8Array(Int32Array.from(numbers).buffer)];
/** The first buffer has the NULLs. */
const array = (length, ...buffers) => [length, ...buffers.map((bytes) => [bytes.length, ...bytes])];
const INTEGERS = [FIXED, 4, typed('int4')];
const THREE = array(3, [5], int32s(1, 2, 3));
const ARROW_SIZES = { ...SIZES, bool: 1, int4: 2, date: 8, numeric: 32, interval: 16, uuid: 16 };
const LZ4_FRAME = '04224d186440a70b0000001f610100095061616161610000000000000000';

const ARRAYS_OF_ARROW = [
  ...Object.entries(ARROW_SIZES).map(([kind, size], i) => [
    FIXED,
    size,
    typed(kind, i % 9, -i),
    array(2, [], counting(2 * size)),
  ]),
  [FIXED, 16, typed('numeric', 0, 2), array(2, [], int32s(1234, 0, 0, 0, -5, -1, -1, -1))],
  [BITS, 0, typed('bool'), array(9, [0xf7, 1], [0x55, 1])],
  [BYTES, 0, typed('json'), array(2, [], int32s(0, 1, 3), [...Buffer.from('1{}')])],
  [VIEWS, 0, typed('text'), array(2, [], int32s(1, 97, 0, 0, 13, 0, 0, 1), Array(14).fill(98), [])],
  [ARROW_LIST, 0, INTEGERS, array(2, [], int32s(0, 3, 3)), THREE],
  [LIST_VIEWS, 0, INTEGERS, array(2, [], int32s(1, 0), int32s(2, 3)), THREE],
  [FIXED_LIST, 3, NULLS, 0, typed('text'), array(1, []), array(3)],
  [ARROW_LIST, 2, ARROW_STRUCT, 0, INTEGERS, INTEGERS, array(1, [], int32s(0, 3)), array(3, []), THREE, THREE],
  [INDEXES, 0, INTEGERS, array(3, [], [0, 5, 2]), THREE, THREE],
  [ARROW_RUNS, 0, INTEGERS, array(9), array(3, [], int32s(2, 3, 9)), THREE],
  [...Buffer.from(LZ4_FRAME, 'hex')],
];

export const FORMAT_SEEDS = {
  sheet: CELLS.flatMap((cells) => [[], [{ kind: 'text' }]].map((columns) => seed(sheetOf(cells), columns))),
  json: [
    ...ARRAYS.map((array) => seed(array)),
    seed(TIMESTAMPS.join('\n'), [{ kind: 'timestamptz' }]),
    seed('{{1,"[2]"},{null,"{}"}}', [{ kind: 'jsonb', array: true }]),
    seed('a&b <c> _x0041_ \uffff\x01\r"', [{ kind: 'text' }]),
    ...KINDS.map((kind) => seed(`${VALUES[kind].join('\n')}\n`, [{ kind }])),
    ...KINDS.map((kind) => seed(`${arraysOf(kind).join('\n')}\n`, [{ kind, array: true }])),
  ],
  columnar: KINDS.flatMap((kind) => [
    seed(`${VALUES[kind].join('\n')}\n\n`, [{ kind }]),
    seed(
      `${arraysOf(kind)
        .filter((text) => !text.includes('{{'))
        .join('\n')}\n\n`,
      [{ kind, array: true }],
    ),
  ]),
  parquet: COLUMNS.map((parts) => seed(parts.flat(2))),
  arrow: ARRAYS_OF_ARROW.map((parts) => seed(parts.flat(3))),
};
