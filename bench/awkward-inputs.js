// Input that makes a careless reader slow. Each is made as it is read, so that it takes no memory itself.
const CHUNK_BYTES = 64 * 1024;
const WIDEST_TABLE = 1600;

function* repeated(text, count) {
  const perChunk = Math.ceil(CHUNK_BYTES / text.length);
  const chunk = Buffer.from(text.repeat(perChunk));
  for (let left = count; left > 0; left -= perChunk) yield chunk.subarray(0, Math.min(left, perChunk) * text.length);
}

function* around(before, text, count, after = '') {
  yield Buffer.from(before);
  yield* repeated(text, count);
  yield Buffer.from(after);
}

function* byteByByte(chunks) {
  for (const chunk of chunks) for (let at = 0; at < chunk.length; at++) yield chunk.subarray(at, at + 1);
}

function* newKeys(count) {
  for (let row = 0; row < count; row += 1000) {
    const line = (_, i) => `{"id":1,"v":"a","k${row + i}":1}\n`;
    yield Buffer.from(Array.from({ length: Math.min(1000, count - row) }, line).join(''));
  }
}

const wide = (cell) => Array.from({ length: WIDEST_TABLE }, (_, i) => cell(i)).join();
const wideRows = (count) => around(`${wide((i) => `c${i}`)}\n`, `${wide((i) => i)}\n`, count);
const WIDE = { columns: wide((i) => `c${i} int2`) };

const READERS = ['parse', 'convert', 'importFile'];
const ALL = [...READERS, 'exportRows', 'exportFile'];
const one = () => 1;

/**
 * `size` is the larger of the two that are measured, in `unit`s. `rows(size)` is how many the input has, by
 * default its size. `columns` defines the table, and `query(size)` gives the rows for the exports.
 */
export const INPUTS = {
  'one-byte chunks': {
    calls: READERS,
    size: 80_000,
    unit: 'rows',
    file: (count) => byteByByte(around('id,v\n', '1,"a b"\n', count)),
  },
  'one-byte chunks of one field': {
    calls: READERS,
    size: 600_000,
    unit: 'bytes',
    rows: one,
    file: (bytes) => byteByByte(around('id,v\n1,"', 'a', bytes, '"\n')),
  },
  'one-byte chunks of 1600 columns': {
    ...WIDE,
    calls: READERS,
    size: 80,
    unit: 'rows',
    file: (count) => byteByByte(wideRows(count)),
  },
  'one long field': {
    calls: ALL,
    size: 60_000_000,
    unit: 'bytes',
    rows: one,
    file: (bytes) => around('id,v\n1,', 'a', bytes, '\n'),
    query: (bytes) => `SELECT 1, repeat('a', ${bytes})`,
  },
  'a field of only quotes': {
    calls: ALL,
    size: 30_000_000,
    unit: 'quotes',
    rows: one,
    file: (quotes) => around('id,v\n1,"', '""', quotes, '"\n'),
    query: (quotes) => `SELECT 1, repeat('"', ${quotes})`,
  },
  '1600 columns': {
    ...WIDE,
    calls: ALL,
    size: 8000,
    unit: 'rows',
    file: wideRows,
    query: (count) => `SELECT ${wide((i) => `${i}::int2 AS c${i}`)} FROM generate_series(1, ${count})`,
  },
  'every value rejected': {
    calls: ['rejects'],
    size: 400_000,
    unit: 'rows',
    file: (count) => around('id,v\n', 'x,a\n', count),
  },
  'every row rejected by a constraint': {
    calls: ['rejects'],
    columns: 'id int CHECK (id > 1), v text',
    size: 20_000,
    unit: 'rows',
    file: (count) => around('id,v\n', '1,a\n', count),
  },
  'every row too wide': {
    calls: ['rejects'],
    options: { dialect: { format: 'csv', rules: 'copy', header: true } },
    size: 400_000,
    unit: 'rows',
    file: (count) => around('id,v\n', '1,a,b\n', count),
  },
  'an open quote in every row': {
    calls: ['rejects'],
    options: { dialect: { delimiter: ',', quote: '"', escape: '"', header: true } },
    size: 200_000,
    unit: 'rows',
    file: (count) => around('id,v\n', '1,"a\n', count),
  },
  'a stray quote and an open one in every row': {
    calls: ['rejects'],
    options: { dialect: { delimiter: ',', quote: '"', escape: '"', header: true } },
    size: 200_000,
    unit: 'rows',
    // Each quote closes the one before, which makes one record of too many fields.
    rows: one,
    file: (count) => around('id,v\n', '5" pipe,"a\n', count),
  },
  'a new NDJSON key in every row': {
    calls: ['convert'],
    options: { columns: ['id', 'v'] },
    size: 100_000,
    unit: 'rows',
    file: newKeys,
  },
};
