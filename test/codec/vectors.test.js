// pgvector's types, with the real extension as the judge.
import fc from 'fast-check';
import { beforeEach, describe, expect, test } from 'vitest';
import { convert, exportFile, exportRows, formatSync, importFile, importRows, parseSync } from '../../src/index.ts';
import { bytesOf, failure, file, onScalarTwin, outcome, textOf } from '../support/bytes.js';
import { extensionVersion, server, useDatabase } from '../support/database.js';
import { testWith } from '../support/tools.js';
import { nearMisses, VECTORS } from '../support/values.js';

const pg = useDatabase();
const SAMPLES = 4 * fc.readConfigureGlobal().numRuns;
const [TEXT, BINARY] = [{ format: 'text' }, { format: 'binary' }];

const version = await extensionVersion('vector');
// Version 0.7 brought halfvec, and the reading of text that the codec follows.
const isRecent = !!version && !/^0\.[0-6]\./.test(version);
const KINDS = isRecent || server.version >= 18 ? ['vector', 'halfvec'] : ['vector'];
const withPgvector = testWith('pgvector', server.version >= 18 ? isRecent : !!version);

const copyOut = (dialect) =>
  bytesOf(pg.db.copyOut(`COPY (SELECT v FROM t ORDER BY n) TO STDOUT (FORMAT ${dialect.format})`));
const stored = () => pg.rows('SELECT n, v FROM t ORDER BY n');

/** Fills `t` with what the server makes of each text, and returns the places and codes of those that it refuses. */
async function judge(inputs) {
  const refused = [];
  for (const [n, input] of inputs.entries()) {
    const { code } = await outcome(() => pg.db.copyIn('COPY t FROM STDIN', formatSync([[n, input]], TEXT)));
    if (code) refused.push([n, code]);
  }
  return refused;
}

async function importAgain(values, options) {
  await pg.sql('DELETE FROM t');
  const refused = [];
  const onReject = ({ line, code }) => refused.push([line - 1, code]);
  const { wire } = await importRows(pg.db, 't', values.entries(), { onError: 'reject', onReject, ...options });
  return { wire, refused, rows: await stored() };
}

const ROUTES = [{ wire: 'binary' }, { wire: 'text' }, { onConflict: { action: 'update' } }];

describe('with the extension', () => {
  beforeEach(() => version && pg.sql('CREATE EXTENSION vector SCHEMA public'));

  for (const type of KINDS.flatMap((kind) => [kind, `${kind}(2)`, `${kind}(2)[]`])) {
    withPgvector(`text is read as ${type} as the server reads it`, async () => {
      await pg.sql(`CREATE TABLE t (n int PRIMARY KEY, v ${type})`);
      const values = type.endsWith('[]')
        ? fc.array(VECTORS, { maxLength: 2 }).map((all) => `{${all.map((one) => `"${one}"`)}}`)
        : VECTORS;
      const inputs = [...new Set(fc.sample(nearMisses(values), SAMPLES))];
      const refused = await judge(inputs);
      const [rows, types] = [await stored(), [type]];
      expect(Math.min(rows.length, refused.length)).toBeGreaterThan(10);

      const [codes, printed] = [new Map(refused), new Map(rows)];
      for (const [n, input] of inputs.entries()) {
        const read = () => outcome(() => parseSync(formatSync([[input]], { ...TEXT, types }), TEXT)[0][0]);
        const ours = await read();
        expect(await onScalarTwin(read), input).toEqual(ours);
        if (ours.code === 'NEEDS_SERVER') expect(input).toMatch(/x|[-+]nan|nan\(|^[^"]*$/i);
        else if (!ours.code || (isRecent && server.version >= 18))
          expect(ours, JSON.stringify(input)).toEqual(
            codes.has(n) ? { code: codes.get(n) } : { value: printed.get(String(n)) },
          );
      }

      const [text, binary] = [await copyOut(TEXT), await copyOut(BINARY)];
      expect(await textOf(convert(binary, { from: BINARY, to: TEXT, types }))).toBe(text.toString());
      for (const wire of ['binary', 'text']) {
        const from = { query: 'SELECT v FROM t ORDER BY n' };
        expect(await textOf(exportFile(pg.db, from, { ...TEXT, wire }))).toBe(text.toString());
        expect(await exportRows(pg.db, from, { wire }).toArray()).toEqual(parseSync(text, { ...TEXT, types }));
      }
      await pg.sql('DELETE FROM t');
      const numbered = formatSync(rows, { ...BINARY, types: ['int4', type] });
      await pg.db.copyIn('COPY t FROM STDIN (FORMAT binary)', numbered);
      expect(await stored()).toEqual(rows);

      for (const route of ROUTES) expect(await importAgain(inputs, route)).toMatchObject({ refused, rows });
    });
  }

  for (const kind of KINDS) {
    withPgvector(`numbers load into ${kind} as their text would`, async () => {
      await pg.sql(`CREATE TABLE t (n int PRIMARY KEY, v ${kind}(3))`);
      // Rounded once to a float, these go the other way than their text does.
      const ties = fc.nat(2 ** 22).map((n) => 1 + (2 * n + 1) * 2 ** -24);
      const edges = fc.constantFrom(-0, 65504, 65519.99, 65519.999, 65520, 2 ** -25, 2 ** -150, 3.4028235e38, 1e39);
      const number = fc.oneof(fc.double({ min: -2, max: 2 }), fc.noBias(fc.float()), ties, ties, edges);
      const list = fc.oneof({ arbitrary: fc.tuple(number, number, number), weight: 9 }, fc.array(fc.double()));
      const values = fc.sample(list, SAMPLES).map((one, n) => (n % 3 ? one : Float32Array.from(one)));
      const refused = await judge(values.map((one) => `[${Array.from(one, (x) => (Object.is(x, -0) ? '-0' : x))}]`));
      const rows = await stored();
      expect(Math.min(rows.length, refused.length)).toBeGreaterThan(10);
      for (const route of ROUTES) expect(await importAgain(values, route)).toMatchObject({ refused, rows });

      const good = rows.map(([n]) => values[n]);
      for (const route of ROUTES) {
        const again = await importAgain(good, route);
        expect(again.wire).toBe(route.wire ?? 'binary');
        expect(again.rows.map(([, v]) => v)).toEqual(rows.map(([, v]) => v));
      }
      for (const dialect of [TEXT, BINARY]) {
        const written = formatSync(
          good.map((one) => [one]),
          { ...dialect, types: [kind] },
        );
        expect(Buffer.from(written).equals(await copyOut(dialect))).toBe(true);
      }
    });

    withPgvector(`${kind} rounds and prints as the server does, over its whole range`, async () => {
      await pg.sql(`CREATE TABLE t (n int, v ${kind})`);
      const [random] = fc.sample(fc.noBias(fc.uint8Array({ minLength: 64000, maxLength: 64000 })), 1);
      // Every half, and the floats at and around the point halfway to the next.
      const halves = Array.from({ length: 0x7bff }, (_, bits) => {
        const unit = 2 ** (Math.max(bits >> 10, 1) - 25);
        const value = ((bits & 1023) + (bits > 1023 ? 1024 : 0)) * unit;
        return [value, ...[1 - 2 ** -23, -1, 1 + 2 ** -23].map((scale) => (value + unit / 2) * scale)];
      });
      const numbers = kind === 'vector' ? [...new Float32Array(random.buffer)].filter(Number.isFinite) : halves.flat();
      const values = Array.from({ length: Math.ceil(numbers.length / 16000) }, (_, n) =>
        Float32Array.from(numbers.slice(16000 * n, 16000 * (n + 1))),
      );
      expect(await judge(values.map((one) => `[${one}]`))).toEqual([]);
      const rows = await stored();
      expect(await importAgain(values, {})).toEqual({ wire: 'binary', refused: [], rows });
      const read = await exportRows(pg.db, { query: 'SELECT v FROM t ORDER BY n' }, { wire: 'binary' }).toArray();
      expect(JSON.stringify(read)).toBe(JSON.stringify(rows.map(([, v]) => [JSON.parse(v)])));
    });

    withPgvector(`${kind} has from 1 to 16,000 elements`, async () => {
      await pg.sql(`CREATE TABLE t (n int, v ${kind})`);
      const values = [0, 1, 16000, 16001, 65537].map((length) => Array(length).fill(1));
      const refused = await judge(values.map((one) => `[${one}]`));
      expect(refused.map(([, code]) => code)).toEqual(['22000', '54000', '54000']);
      for (const [n, code] of refused) {
        const error = await failure(importRows(pg.db, 't', [values[1], values[n]].entries()));
        expect(error).toMatchObject({ code, line: 2, column: 'v' });
      }
    });

    withPgvector(`damaged binary ${kind} is read or refused as the server does`, async () => {
      await pg.sql(`CREATE TABLE t (n int, v ${kind})`);
      const whole = formatSync([['[1,-0.5,60000]']], { ...BINARY, types: [kind] });
      const [[field]] = parseSync(whole, { ...BINARY, types: ['bytea'] });
      const added = fc.constantFrom([], [0], [1], [4], [0x7c], [0xff], [0x7f, 0x80], [0xff, 0xff]);
      for (const [at, removed, bytes] of fc.sample(fc.tuple(fc.nat(field.length), fc.nat(2), added), SAMPLES / 2)) {
        const damaged = Buffer.concat([field.subarray(0, at), Buffer.from(bytes), field.subarray(at + removed)]);
        const stream = formatSync([[damaged]], { ...BINARY, types: ['bytea'] });
        const expected = await outcome(async () => {
          await pg.sql('DELETE FROM t');
          await pg.db.copyIn('COPY t (v) FROM STDIN (FORMAT binary)', stream);
          return (await copyOut(TEXT)).toString();
        });
        const ours = await outcome(() => textOf(convert(stream, { from: BINARY, to: TEXT, types: [kind] })));
        expect(ours, damaged.toString('hex')).toEqual(expected);
      }
    });
  }

  withPgvector('a bad row has its line, and shows its vectors', async () => {
    await pg.sql('CREATE TABLE t (n int PRIMARY KEY, note text, v vector(2), w vector(1))');
    const rows = [
      [1, 'é', [0.1, 2], [3]],
      [2, 'short', [1], [4]],
      [1, 'again 😀', new Float32Array([0.3, -1]), [5]],
      [3, 'no number', [1, 2], [null]],
      [4, '', null, [6]],
      [5, 'text', '[7,8]', [9]],
    ];
    const rejects = [];
    const result = await importRows(pg.db, 't', rows, { onError: 'reject', onReject: (one) => rejects.push(one) });
    expect(result).toMatchObject({ loaded: 3, wire: 'binary' });
    expect(rejects).toMatchObject([
      { line: 2, column: 'v', code: '22000', value: '[1]' },
      { line: 3, code: '23505', text: '["1","again 😀","[0.3,-1]","[5]"]' },
      { line: 4, column: 'w', code: 'INVALID_VALUE' },
    ]);
    expect(await exportRows(pg.db, { query: 'TABLE t ORDER BY n' }).toArray()).toEqual([
      rows[0],
      rows[4],
      [5, 'text', [7, 8], [9]],
    ]);

    const csv = file('n,v\n6,"[1, 2]"\n7,""\n8,"[1,2,3]"\n');
    expect(await failure(importFile(pg.db, 't', csv))).toMatchObject({ code: '22000', line: 4, column: 'v' });
  });

  withPgvector('NDJSON and transform give vectors too', async () => {
    await pg.sql('CREATE TABLE t (n int, v vector(2), vs vector[])');
    const lines = file('{"n":1,"v":[1, 2e-1],"vs":[[3],null,[4, 5]]}\n{"n":2,"v":"[6,7]"}\n');
    expect(await importFile(pg.db, 't', lines)).toMatchObject({ loaded: 2, wire: 'binary' });
    const transform = { v: (text) => Float32Array.from(text.split(' ')) };
    await importFile(pg.db, 't', file('n,v\n3,0.1 8\n'), { transform });
    // Given numbers, a transform still gets their text.
    await importRows(pg.db, 't', [{ n: 4, v: [0.1, 9] }], { transform: { v: (text) => JSON.parse(text).reverse() } });
    expect(await pg.rows('SELECT v, vs FROM t ORDER BY n')).toEqual([
      ['[1,0.2]', '{[3],NULL,"[4,5]"}'],
      ['[6,7]', null],
      ['[0.1,8]', null],
      ['[9,0.1]', null],
    ]);
    expect(await failure(importFile(pg.db, 't', file('{"v":[1,2]}\n{"v":[1]}\n')))).toMatchObject({
      code: '22000',
      line: 2,
    });
  });

  withPgvector('the extension may be in any schema, and another type called vector is not it', async () => {
    await pg.sql(`CREATE SCHEMA "Odd place"; ALTER EXTENSION vector SET SCHEMA "Odd place";
      CREATE TYPE vector AS (x int, y int);
      CREATE DOMAIN pair AS "Odd place".vector(2) CHECK ("Odd place".vector_norm(VALUE) < 100);
      CREATE TABLE t (n int PRIMARY KEY, v "Odd place".vector(2), d pair, ds pair[], vs "Odd place".vector[]);
      CREATE TABLE other (v vector, real "Odd place".vector)`);
    try {
      const row = [1, [1, 2], [3, 0.1], [[4, 5], null], [[[6]], [[7, 8]]]];
      for (const route of [...ROUTES, { set: { v: new Float32Array([1, 2]) } }]) {
        await pg.sql('DELETE FROM t');
        const given = route.set ? row.toSpliced(1, 1) : row;
        expect(await importRows(pg.db, 't', [given], route)).toMatchObject({ loaded: 1, wire: route.wire ?? 'binary' });
        for (const wire of ['text', 'binary'])
          expect(await exportRows(pg.db, { table: 't' }, { wire }).toArray()).toEqual([row]);
      }
      expect(await failure(importRows(pg.db, 't', [{ n: 2, d: [1, 2, 3] }]))).toMatchObject({ code: '22000', line: 1 });
      expect(await failure(importRows(pg.db, 't', [{ n: 2, d: [100, 0.1] }]))).toMatchObject({
        code: '23514',
        line: 1,
        value: '[100,0.1]',
      });

      expect(await importRows(pg.db, 'other', [['(1,2)', [0.1]]])).toMatchObject({ wire: 'text' });
      expect(await exportRows(pg.db, { table: 'other' }).toArray()).toEqual([['(1,2)', [0.1]]]);
      const decode = { vector: (text) => `got ${text}` };
      expect(await exportRows(pg.db, { table: 'other' }, { decode }).toArray()).toEqual([['got (1,2)', 'got [0.1]']]);
    } finally {
      await pg.sql('DROP SCHEMA "Odd place" CASCADE');
    }
  });
});

test('the codec names vectors in types', () => {
  const types = ['vector(2)', 'halfvec'];
  const csv = formatSync([[new Float32Array([0.1, 2]), [0.1, 1n]]], { format: 'csv', types });
  expect(Buffer.from(csv).toString()).toBe('"[0.1,2]","[0.099975586,1]"\n');
  expect(parseSync(csv, { format: 'csv', types })).toEqual([
    [
      [0.1, 2],
      [0.099975586, 1],
    ],
  ]);
  for (const type of ['vector(0)', 'vector(16001)', 'halfvec(1,2)'])
    expect(() => parseSync('', { ...TEXT, types: [type] })).toThrow('is not a valid type');
  expect(() => formatSync([[Array(300).fill(1)]], { ...TEXT, types: ['vector'], maxRowBytes: 500 })).toThrow(
    'maxRowBytes',
  );
});
