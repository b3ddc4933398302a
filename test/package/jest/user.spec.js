// Jest runs this in a realm of its own, where Node's errors, buffers and dates are of other classes.
const { createReadStream } = require('node:fs');
const { Readable } = require('node:stream');
const { text } = require('node:stream/consumers');
const { gzipSync } = require('node:zlib');
const { Client } = require('pg');
const { CopyError, connect, exportFile, exportRows, importFile, importRows, parseSync } = require('pg-copy-wasm');
const { wrap } = require('pg-copy-wasm/pg');

test('parses', () => {
  expect(parseSync(Buffer.from('1,é\n'), { format: 'csv', types: ['int4', 'text'] })).toStrictEqual([[1, 'é']]);
});

test('imports and exports on its own connection', async () => {
  const db = await connect();
  await importFile(db, 't', Readable.from([gzipSync('id,word\n1,é\n')]), { create: true });
  expect(await text(exportFile(db, { table: 't' }, { format: 'csv' }))).toBe('1,é\n');
  const error = await importFile(db, 't', createReadStream('absent.csv')).catch((error) => error);
  expect(error).toBeInstanceOf(CopyError);
  expect(error.message).toMatch(/^the source failed: ENOENT/);
  await db.close();
}, 60_000);

test('imports values through node-postgres', async () => {
  const client = new Client(process.env.DATABASE_URL);
  await client.connect();
  await client.query("SET TimeZone = 'UTC'; CREATE TABLE u (at timestamptz, raw bytea, facts jsonb)");
  await importRows(wrap(client), 'u', [{ at: new Date(0), raw: Buffer.of(1), facts: { a: 1 } }]);
  expect(await exportRows(wrap(client), { query: 'SELECT at, raw::text, facts::text FROM u' }).toArray()).toEqual([
    ['1970-01-01 00:00:00+00', '\\x01', '{"a": 1}'],
  ]);
  await client.end();
}, 60_000);
