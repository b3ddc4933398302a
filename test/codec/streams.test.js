import { getEventListeners } from 'node:events';
import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { convert, coreStats, format, formatSync, parse, parseSync } from '../../src/index.ts';
import { bytesOf, failure, inChunks, textOf } from '../support/bytes.js';

const CSV = { format: 'csv' };
const DATA = 'a,é\n😀,\n';
const ROWS = [
  ['a', 'é'],
  ['😀', null],
];

test.each([
  ['a string', () => DATA],
  ['bytes', () => new TextEncoder().encode(DATA)],
  ['a Blob', () => new Blob([DATA])],
  ['a Response', () => new Response(DATA)],
  ['a ReadableStream', () => new Blob([DATA]).stream()],
  ['a Node stream', () => Readable.from([Buffer.from(DATA)])],
  ['an iterable', () => [new Uint8Array(), Buffer.from(DATA)]],
  ['an async iterable that reuses its buffer', () => inChunks(DATA, 3)],
])('%s is a source', async (_, source) => {
  expect(await parse(source(), CSV).toArray()).toEqual(ROWS);
});

test.each([
  ['an iterable', () => ROWS],
  ['a Node stream', () => Readable.from(ROWS)],
  ['a ReadableStream', () => ReadableStream.from(ROWS)],
  [
    'a generator that reuses its row',
    async function* () {
      const row = [];
      for (const values of ROWS) yield Object.assign(row, values);
    },
  ],
])('%s gives rows', async (_, rows) => {
  expect(await textOf(format(rows(), CSV))).toBe(DATA);
});

test('a long string is never cut inside a character', () => {
  for (const start of ['', 'a'])
    expect(parseSync(start + '😀'.repeat(200_000), CSV)).toEqual([[start + '😀'.repeat(200_000)]]);
});

test.each([
  ['a failed response', () => new Response('Not found', { status: 404 }), /404/],
  ['a missing file', () => createReadStream('no-such-file.csv'), /ENOENT/],
  ['a stream of strings', () => Readable.from([DATA]), /in place of bytes/],
])('%s is an error, not data', async (_, source, pattern) => {
  const rows = parse(source(), CSV);
  await new Promise((resolve) => setTimeout(resolve, 10));
  expect(await failure(rows.toArray())).toMatchObject({
    code: 'SOURCE_FAILED',
    message: expect.stringMatching(pattern),
  });
});

describe('an error has the line where its record starts', () => {
  test.each([
    ['"a\nb\nc",1\n"d\n",1,2\n', CSV, { code: '22P04', line: 4 }],
    ['a,1\r\n"b\r\nc",2\r\n"open,3\r\nmore', CSV, { code: '22P04', line: 4 }],
    ['"a\rb",1\rc\r', CSV, { code: '22P04', line: 3 }],
    ['x,y\n1,2\n3,4\r\n', { ...CSV, header: true }, { code: '22P04', line: 3 }],
    ['x,y\n1,2\n3,\0\n', { ...CSV, header: true }, { code: '22021', line: 3, column: 'y' }],
    ['a\\\nb\t1\nc\t\\.\n', { format: 'text' }, { code: '22P04', line: 3 }],
    [
      '"a\nb",1\nc,oops\n',
      { ...CSV, columns: ['v', 'n'], types: ['text', 'int4'] },
      { code: '22P02', line: 3, column: 'n', value: 'oops' },
    ],
  ])('%j', async (text, options, expected) => {
    for (const source of [text, inChunks(text, 1)])
      expect(await failure(parse(source, options).toArray())).toMatchObject(expected);
  });

  test('half of a surrogate pair in a string', async () => {
    expect(await failure(() => parseSync('a\nb\ud800\n', CSV))).toMatchObject({ code: '22021', line: 2 });
  });

  test('and the rows before it are given first', async () => {
    const seen = [];
    await failure(async () => {
      for await (const row of parse('1\n2\nx\n4\n', { ...CSV, types: ['int4'] })) seen.push(row);
    });
    expect(seen).toEqual([[1], [2]]);
  });
});

describe('binary', () => {
  const options = { format: 'binary', types: ['int4', 'text'] };
  const whole = Buffer.from(
    formatSync(
      [
        [1, 'a'],
        [null, 'é'],
      ],
      options,
    ),
  );
  const withAt = (at, ...bytes) =>
    Buffer.concat([whole.subarray(0, at), Buffer.of(...bytes), whole.subarray(at + bytes.length)]);

  test('is read wherever it is cut, and refused wherever it stops', async () => {
    for (let cut = 0; cut < whole.length; cut++) {
      expect(await parse([whole.subarray(0, cut), whole.subarray(cut)], options).toArray()).toEqual([
        [1, 'a'],
        [null, 'é'],
      ]);
      expect(await failure(() => parseSync(whole.subarray(0, cut), options))).toMatchObject({ code: '22P04' });
    }
  });

  test('passes over a header extension', async () => {
    const extended = Buffer.concat([whole.subarray(0, 18), Buffer.of(3, 9, 9, 9), whole.subarray(19)]);
    expect(await parse(inChunks(extended, 1), options).toArray()).toHaveLength(2);
  });

  test.each([
    ['a critical flag', withAt(12, 1), '22P04'],
    ['a wrong field count', withAt(20, 3), '22P04'],
    ['a negative length', withAt(21, 255, 255, 255, 254), '22P04'],
    ['data after the end', Buffer.concat([whole, Buffer.of(0)]), '22P04'],
    ['a length of two gigabytes', withAt(21, 127, 255, 255, 255), '54000'],
    ['a length of sixty megabytes', withAt(21, 3, 160, 0, 0), '22P04'],
  ])('refuses %s, without growing', async (_, bytes, code) => {
    const { memoryBytes } = coreStats();
    expect(await failure(() => parseSync(bytes, options))).toMatchObject({ code, line: expect.any(Number) });
    expect(coreStats().memoryBytes).toBeLessThan(memoryBytes + 2 ** 21);
  });
});

describe('maxRowBytes', () => {
  test('refuses a row as soon as it is too long, even if it never ends', async () => {
    let given = 0;
    function* endless() {
      yield Buffer.from('fine\n"');
      for (; ; given++) yield Buffer.alloc(1000, 'a\n');
    }
    expect(await failure(parse(endless(), { ...CSV, maxRowBytes: 10_000 }).toArray())).toMatchObject({
      code: '54000',
      line: 2,
    });
    expect(given).toBeLessThan(12);
  });

  test('allows a row of just that length', async () => {
    const options = { ...CSV, maxRowBytes: 4 };
    expect(await parse(inChunks('éé\r\nabcd\r\n', 1), options).toArray()).toHaveLength(2);
    expect(await failure(() => parseSync('abcd\nabcde\n', options))).toMatchObject({ code: '54000', line: 2 });
    expect(await failure(() => formatSync([['éé'], ['ééa']], options))).toMatchObject({ code: '54000', line: 2 });
  });
});

describe.each([
  ['parse', (source, signal) => parse(source, { ...CSV, signal }), () => Buffer.from('a\n')],
  ['convert', (source, signal) => convert(source, { from: CSV, to: CSV, signal }), () => Buffer.from('a\n')],
  ['format', (source, signal) => format(source, { ...CSV, signal }), () => ['a']],
])('%s', (_, start, item) => {
  /** Gives one item, and then never another. */
  function stalling() {
    const state = { cancelled: false };
    const cancel = () => {
      state.cancelled = true;
    };
    return [new ReadableStream({ start: (controller) => controller.enqueue(item()), cancel }), state];
  }

  test('holds nothing until it is read', () => {
    start([item()]);
    expect(coreStats().handles).toBe(0);
  });

  test('closes its source when the reader leaves', async () => {
    const [source, state] = stalling();
    for await (const _first of start(source)) break;
    expect(state.cancelled).toBe(true);
  });

  test.each(['waiting', 'idle'])("rejects with the signal's reason, when the reader is %s", async (when) => {
    const [[source, state], controller, reason] = [stalling(), new AbortController(), new Error('enough')];
    const iterator = start(source, controller.signal)[Symbol.asyncIterator]();
    await iterator.next();
    const waiting = when === 'waiting' && iterator.next();
    controller.abort(reason);
    expect(await failure(waiting || iterator.next())).toBe(reason);
    expect(state.cancelled).toBe(true);
    expect(getEventListeners(controller.signal, 'abort')).toEqual([]);
  });

  test('can be aborted by a timer, though its source is always ready', async () => {
    function* endless() {
      for (;;) yield item();
    }
    const error = await failure(async () => {
      for await (const _chunk of start(endless(), AbortSignal.timeout(20)));
    });
    expect(error.name).toBe('TimeoutError');
  });

  test("names its source's failure", async () => {
    const cause = new Error('broken');
    function* breaking() {
      yield item();
      throw cause;
    }
    const error = await failure(async () => {
      for await (const _chunk of start(breaking()));
    });
    expect(error).toMatchObject({ code: 'SOURCE_FAILED', cause });
  });
});

test('no chunk is a view of the core', async () => {
  const rows = Array.from({ length: 50_000 }, (_, i) => [String(i)]);
  const chunks = [];
  for await (const chunk of format(rows, CSV)) chunks.push(chunk);
  expect(chunks.length).toBeGreaterThan(2);
  expect((await bytesOf(chunks)).toString()).toBe(`${rows.join('\n')}\n`);
});

test('format gives the rows before text that cannot be stored, whether the cells are short or long', async () => {
  for (const filler of ['', 'é', 'x'.repeat(500)]) {
    for (const [left, right, column] of [
      ['a\0', 'b', 'column1'],
      ['😀', '\udc00', 'column2'],
      // Joined, these two would be a whole pair.
      ['\ud83d', '\ude00', 'column1'],
    ]) {
      const rows = [
        [filler, null],
        ['😀', filler],
        [filler + left, right + filler],
        ['late', {}],
      ];
      let text = '';
      const error = await failure(async () => {
        for await (const chunk of format(rows, { format: 'text' })) text += Buffer.from(chunk);
      });
      expect(error).toMatchObject({ code: '22021', line: 3, column });
      expect(text).toBe(`${filler}\t\\N\n😀\t${filler}\n`);
    }
  }
});

test('cells of every length come back, with a byte to escape at any place', () => {
  const cells = Array.from({ length: 150 }, (_, length) => 'x'.repeat(length)).flatMap((plain) => [
    plain,
    ...[...'\t"\n\\,é'].flatMap((special) => [plain + special, plain + special + 'y'.repeat(300)]),
  ]);
  const rows = cells.map((cell, index) => [cell, index % 5 ? String(index) : null]);
  for (const dialect of [{ format: 'text' }, { format: 'csv' }]) {
    const bytes = formatSync(rows, dialect);
    // With a type to check, the writer takes its general way.
    expect(Buffer.from(bytes).equals(formatSync(rows, { ...dialect, types: ['varchar', 'varchar'] }))).toBe(true);
    expect(parseSync(bytes, dialect)).toEqual(rows);
  }
});

test('parseSync reads a large input whose rows of ASCII lie between others', () => {
  const rows = Array.from({ length: 90_000 }, (_, i) => [`row ${i} of many`, i % 20_000 ? `v${i}` : 'é"😀', null]);
  const bytes = formatSync(rows, { format: 'csv' });
  expect(bytes.length).toBeGreaterThan(2 ** 21);
  for (const input of [bytes, new TextDecoder().decode(bytes)])
    expect(JSON.stringify(parseSync(input, { format: 'csv' })) === JSON.stringify(rows)).toBe(true);
});
