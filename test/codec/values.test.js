import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { CopyError, convert, formatSync, parse, parseSync } from '../../src/index.ts';
import { failure, textOf } from '../support/bytes.js';

const asText = (rows, options) => Buffer.from(formatSync(rows, { format: 'text', ...options })).toString();

describe.each(['text', 'csv', 'binary'])('through %s', (format) => {
  test.each([
    ['bool', true, true],
    ['int2', -32768n, -32768],
    ['oid', 4294967295, 4294967295],
    ['int8', 2 ** 53 - 1, 9007199254740991n],
    ['bigint', -(2n ** 63n), -(2n ** 63n)],
    ['float4', 0.1, 0.1],
    ['float8', -0, -0],
    ['double precision', Number.NaN, Number.NaN],
    ['real', -Infinity, -Infinity],
    ['numeric', 1e21, '1000000000000000000000'],
    ['numeric(12, 2)', '1.005', '1.01'],
    ['bytea', Buffer.of(0, 92, 255), Uint8Array.of(0, 92, 255)],
    ['bytea', '\\x00ff', Uint8Array.of(0, 255)],
    ['uuid', 'A0EEBC999C0B4EF8BB6D6BB9BD380A11', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
    ['date', new Date('2024-02-29T23:59:59Z'), '2024-02-29'],
    ['timestamp', new Date('2024-02-29T23:59:59.120Z'), '2024-02-29 23:59:59.12'],
    ['timestamp(3) with time zone', new Date('-000043-03-15T12:00:00Z'), '0044-03-15 12:00:00+00 BC'],
    ['timestamptz', new Date('+012345-01-01T00:00:00Z'), '12345-01-01 00:00:00+00'],
    ['json', { b: [1, null], a: 'é' }, '{"b":[1,null],"a":"é"}'],
    ['json', '"a string is the text form"', '"a string is the text form"'],
    ['jsonb', [{ b: 1, a: 2 }], '[{"a": 2, "b": 1}]'],
    ['text', 5, '5'],
    ['text', '\ufeff😀', '\ufeff😀'],
    ['char', 'a  ', 'a'],
    ['int4', undefined, null],
    ['int4[]', Int32Array.of(1, 2), [1, 2]],
    ['int2[]', Uint8Array.of(1, 2), [1, 2]],
    ['int8[][]', [[1n], [null]], [[1n], [null]]],
    ['text[]', ['NULL', null, '', 'a"b\\', '😀'], ['NULL', null, '', 'a"b\\', '😀']],
    ['bytea[]', [Uint8Array.of(1)], [Uint8Array.of(1)]],
    ['jsonb[]', [{ a: 1 }], ['{"a": 1}']],
    ['bool array', [], []],
    ['float4[]', '[0:1]={0.1,2}', [0.1, 2]],
  ])('%s takes %o and gives %o', (type, written, read) => {
    const options = { format, types: [type, 'text'] };
    expect(parseSync(formatSync([[written, 'é']], options), options)).toEqual([[read, 'é']]);
  });
});

test.each([
  ['int8', 2 ** 53, 'INVALID_VALUE'],
  ['int8[]', [2 ** 53], 'INVALID_VALUE'],
  ['int4', 1.5, '22P02'],
  ['int4', 2 ** 31, '22003'],
  ['int4', true, 'INVALID_VALUE'],
  ['int4', [1], 'INVALID_VALUE'],
  ['int4[]', 1, 'INVALID_VALUE'],
  ['int4[]', [[1], 2], '22P02'],
  ['date', new Date(Number.NaN), 'INVALID_VALUE'],
  ['date', 20240101, 'INVALID_VALUE'],
  ['date', 'tomorrow', 'NEEDS_SERVER'],
  ['text', { a: 1 }, 'INVALID_VALUE'],
  ['text', Symbol('a'), 'INVALID_VALUE'],
  ['text', () => {}, 'INVALID_VALUE'],
  ['text[]', [{}], 'INVALID_VALUE'],
  ['text', 'a\0b', '22021'],
  ['text', 'a\ud800', '22021'],
  ['json', { a: 1n }, 'INVALID_VALUE'],
  ['json', { a: Number.NaN }, 'INVALID_VALUE'],
  ['json', { a: new Map([[1, 2]]) }, 'INVALID_VALUE'],
  ['json', 'not json', '22P02'],
])('%s refuses %o, and says where', async (type, value, code) => {
  const error = await failure(() => formatSync([[null], [value]], { format: 'binary', types: [type], columns: ['v'] }));
  expect(error).toBeInstanceOf(CopyError);
  expect(error).toMatchObject({ code, line: 2, column: 'v' });
  expect(error.message).not.toContain('[object');
});

test('with no types, a value that has one sensible form is written so', async () => {
  expect(asText([[1.5, 2n, true, new Date(0), Uint8Array.of(255), undefined]])).toBe(
    '1.5\t2\tt\t1970-01-01T00:00:00.000Z\t\\\\xff\t\\N\n',
  );
  for (const value of [{}, [1]])
    expect(await failure(() => asText([[value]]))).toMatchObject({ code: 'INVALID_VALUE', line: 1 });
});

test('a type that the core does not know stays text, and has no binary form', async () => {
  expect(parseSync('::1\t{a,NULL}\n', { format: 'text', types: ['inet', 'mood[]'] })).toEqual([['::1', ['a', null]]]);
  expect(await failure(() => formatSync([], { format: 'binary', types: ['inet'], columns: ['ip'] }))).toMatchObject({
    code: 'NO_BINARY_FORM',
    column: 'ip',
  });
});

test.each(['text', 'binary'])('decode gets the text form, from %s', async (format) => {
  const types = ['int8', 'numeric(5,2)', 'int8[]', 'jsonb', 'date[]', 'int4'];
  const bytes = formatSync([[1n, '1.5', [[2n, null]], '{"a":1}', ['2024-01-01'], 3], types.map(() => null)], {
    format,
    types,
  });
  const decode = { bigint: Number, numeric: (text) => `$${text}`, jsonb: JSON.parse, 'date[]': (text) => text.length };
  expect(parseSync(bytes, { format, types, decode })).toEqual([
    [1, '$1.50', [[2, null]], { a: 1 }, 12, 3],
    types.map(() => null),
  ]);
  const cause = new Error('no');
  const failing = {
    int4: () => {
      throw cause;
    },
  };
  expect(await failure(() => parseSync(bytes, { format, types, decode: failing }))).toMatchObject({
    code: 'CALLBACK_FAILED',
    line: 1,
    value: '3',
    cause,
  });
});

describe('columns', () => {
  test('come from the header, and any name is a plain key', async () => {
    const rows = parse('__proto__,constructor\n1,\n', { format: 'csv', header: true, rowMode: 'object' });
    expect(await rows.columns).toEqual([
      { name: '__proto__', type: 'text' },
      { name: 'constructor', type: 'text' },
    ]);
    const [row] = await rows.toArray();
    expect(Object.entries(row)).toEqual([
      ['__proto__', '1'],
      ['constructor', null],
    ]);
    expect(Object.getPrototypeOf(row)).toBe(Object.prototype);
  });

  test('that share a name cannot be an object', async () => {
    expect(
      await failure(() => parseSync('a,a\n1,2\n', { format: 'csv', header: true, rowMode: 'object' })),
    ).toMatchObject({ code: '42701' });
  });

  test("come from the first object's keys, and a later key is never dropped unasked", async () => {
    expect(asText([{ a: 1, b: 2 }, { b: 3 }], { header: true })).toBe('a\tb\n1\t2\n\\N\t3\n');
    expect(asText([{ a: 1, b: 2 }], { columns: ['b', 'constructor'] })).toBe('2\t\\N\n');
    expect(await failure(() => asText([{ a: 1 }, { a: 1, late: 2 }]))).toMatchObject({
      line: 2,
      message: expect.stringContaining('"late"'),
    });
  });

  test('are as many as the first row has', async () => {
    expect(await failure(() => asText([[1, 2], [1]]))).toMatchObject({ code: '22P04', line: 2 });
    expect(await failure(() => parseSync('1,2\n1,2,3\n', { format: 'csv' }))).toMatchObject({ code: '22P04', line: 2 });
    expect(parseSync(',\n', { format: 'csv', forceNotNull: '*' })).toEqual([['', '']]);
    expect(await failure(() => parseSync(`${','.repeat(5000)}\n`, { format: 'csv' }))).toMatchObject({
      code: '54011',
      line: 1,
    });
  });

  test('pass from header to header', async () => {
    const to = { format: 'csv', header: true, delimiter: ';' };
    expect(await textOf(convert('a,b;c\n', { from: { format: 'csv', header: true }, to }))).toBe('a;"b;c"\n');
    expect(await textOf(convert('', { from: { format: 'csv', header: true }, to }))).toBe('');
  });
});

test('a Date is written as toISOString spells it', () => {
  const edges = ['1970-01-01', '2000-02-29', '2100-03-01', '2400-02-29', '2400-03-01', '9999-12-31'].map(Date.parse);
  const times = fc.sample(fc.noBias(fc.integer({ min: -1e12, max: 253_402_300_799_999 })), 20_000);
  const dates = [...edges.flatMap((time) => [time - 1, time, time + 86_399_999]), ...times].map(
    (time) => new Date(time),
  );
  const written = formatSync(
    dates.map((date) => [date]),
    { format: 'text' },
  );
  expect(Buffer.from(written).toString()).toBe(dates.map((date) => `${date.toISOString()}\n`).join(''));
});
