// What pandas, Spark and Polars mean by their files, beyond the types of Parquet and Arrow.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { importFile } from '../../src/index.ts';
import { failure } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';
import { python, testWithPython } from '../support/formats.js';
import { tempFolder } from '../support/programs.js';

const pg = useDatabase();

/** Runs a script that has `write`, and returns a function that loads one of its files into a new table. */
function filesOf(script) {
  const folder = tempFolder();
  python(
    `
import datetime, json, duckdb, polars as pl, pyarrow as pa, pyarrow.parquet as pq
def write(name, columns, metadata, **options):
    table = pa.table(columns).replace_schema_metadata({k: v if isinstance(v, str) else json.dumps(v) for k, v in metadata.items()})
    pq.write_table(table, name, **options)
${script}`,
    folder,
  );
  return async (name, columns, options) => {
    await pg.sql(`DROP TABLE IF EXISTS t; CREATE TABLE t (${columns})`);
    await importFile(pg.db, 't', readFileSync(join(folder, name)), options);
    return pg.rows('TABLE t');
  };
}

testWithPython("pandas' range index is a column, and its periods are refused", async () => {
  const load = filesOf(`
index = lambda stop: {'pandas': {'index_columns': [{'kind': 'range', 'name': 'id', 'start': 5, 'stop': stop, 'step': -4}]}}
write('range', {'v': ['a', 'b', 'c']}, index(-7), row_group_size=2)
write('part', {'v': ['a']}, index(-7))
write('period', {'p': [648]}, {'pandas': {'columns': [{'name': 'p', 'numpy_type': 'period[M]'}]}})`);
  for (const wire of ['auto', 'text'])
    expect((await load('range', 'id serial, v text', { wire })).join(' ')).toBe('5,a 1,b -3,c');
  expect(await load('part', 'v text')).toEqual([['a']]);
  expect((await failure(load('period', 'p text'))).message).toMatch(/pandas period/);
});

testWithPython("pandas' unnamed index is not replaced by a serial's numbers", async () => {
  const load = filesOf(`
write('stored', {'v': ['a', 'b'], '__index_level_0__': [7, 9]}, {'pandas': {'index_columns': ['__index_level_0__']}})
for name, start, step in [('range', 7, 2), ('default', 0, 1)]:
    index = {'kind': 'range', 'name': None, 'start': start, 'stop': start + 2 * step, 'step': step}
    write(name, {'v': ['a', 'b']}, {'pandas': {'index_columns': [index]}})`);
  const rows = async (name, to) =>
    (await load(name, 'id serial, v text', { columns: { __index_level_0__: to } })).join(' ');
  for (const name of ['stored', 'range']) {
    const stop = { code: '42703', hint: expect.stringMatching(/columns.*__index_level_0__/) };
    expect(await failure(load(name, 'id serial, v text'))).toMatchObject(stop);
    expect([await rows(name, 'id'), await rows(name, null)]).toEqual(['7,a 9,b', '1,a 2,b']);
    expect((await load(name, 'v text')).join(' ')).toBe('a b');
  }
  expect((await load('default', 'id serial, v text')).join(' ')).toBe('1,a 2,b');
});

test.each([undefined, 2])("pandas' JSON in the orient 'table' needs no path, with the indent %s", async (indent) => {
  const schema = { fields: [{ name: 'name', type: 'string' }], pandas_version: '1.4.0' };
  const file = new Blob([JSON.stringify({ schema, data: [{ name: 'Ann' }] }, null, indent)]);
  await importFile(pg.db, 't', file, { create: true });
  await importFile(pg.db, 't', file);
  expect(await pg.rows('TABLE t')).toEqual([['Ann'], ['Ann']]);
});

test("fastparquet's has_nulls='infer' has NaN and NaT for NULL", async () => {
  await importFile(pg.db, 't', readFileSync(new URL('fastparquet-infer.parquet', import.meta.url)), { create: true });
  expect(await pg.rows('TABLE t')).toEqual([
    ['101', 'a', '1.5', '2024-01-02 00:00:00', '01:00:00'],
    ['102', 'b', null, null, null],
    ['103', null, '2', '2024-01-03 00:00:00', '02:00:00'],
  ]);
});

testWithPython("Spark's intervals follow its schema, and its legacy calendar is refused where it differs", async () => {
  const load = filesOf(`
spark = lambda types, **more: {'org.apache.spark.version': '3.5.1', **{'org.apache.spark.' + k: v for k, v in more.items()},
    'org.apache.spark.sql.parquet.row.metadata': {'type': 'struct', 'fields': [{'name': k, 'type': v} for k, v in types.items()]}}
write('intervals', {'d': [93784000000], 'm': pa.array([[14]], pa.list_(pa.int32()))},
    spark({'d': 'interval day to second', 'm': {'type': 'array', 'elementType': 'interval year to month'}}))
days = {'d': [datetime.date(1582, 10, 15), datetime.date(1000, 1, 1)]}
write('legacy', days, spark({'d': 'date'}, legacyDateTime=''))
write('corrected', days, spark({'d': 'date'}))
write('tenth', days, spark({'d': 'date'}, version='10.0.0'))
times = {'d': [datetime.datetime(1900, 1, 1), datetime.datetime(1899, 12, 31)]}
write('int96', times, spark({'d': 'timestamp'}, legacyINT96=''), use_deprecated_int96_timestamps=True)`);
  expect(await load('intervals', 'd interval, m interval[]')).toEqual([['26:03:04', '{"1 year 2 mons"}']]);
  for (const name of ['corrected', 'tenth'])
    expect(await load(name, 'd date')).toEqual([['1582-10-15'], ['1000-01-01']]);
  const refusal = { line: 2, column: 'd', message: expect.stringMatching(/legacy calendar/) };
  expect(await failure(load('legacy', 'd date'))).toMatchObject(refusal);
  expect(await failure(load('int96', 'd timestamptz'))).toMatchObject(refusal);
});

testWithPython("Polars' Int128 is unsupported, and DuckDB's large zstd pages load", async () => {
  const load = filesOf(`
frame = pl.DataFrame({'a': pl.Series([1], dtype=pl.Int128)})
frame.write_ipc('arrow')
frame.write_parquet('parquet')
duckdb.sql("set enable_progress_bar = false")
duckdb.sql("copy (select repeat('x', 70000) || i a, repeat('y', 70000) || i b from range(1000) t(i)) to 'zstd' (format parquet, compression zstd)")`);
  for (const name of ['arrow', 'parquet'])
    expect(await failure(load(name, 'a numeric'))).toMatchObject({ code: 'UNSUPPORTED_FILE' });
  const transform = { a: (text) => String(text.length), b: (text) => text.slice(70_000) };
  expect((await load('zstd', 'a int, b int', { transform })).at(-1)).toEqual(['70003', '999']);
});
