// The types that the core only parses, on their way to a server. The same rows, sent as text, are the judge.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exportFile, importRows } from '../../src/index.ts';
import { textOf } from '../support/bytes.js';
import { extensionVersion, useDatabase } from '../support/database.js';
import { testWith } from '../support/tools.js';
import { arraysOf, nearMisses, SCALARS, texts } from '../support/values.js';

const pg = useDatabase();
const SAMPLES = 2 * fc.readConfigureGlobal().numRuns;
const one = (...choices) => fc.constantFrom(...choices);
const join = (...parts) => fc.tuple(...parts).map((all) => all.join(''));

const addresses = join(
  fc.oneof(
    fc.ipV4(),
    fc.ipV6(),
    one(
      '10.0.0.0',
      '::',
      '2001:db8::',
      '::ffff:1.2.3.4',
      '10.1',
      '010.1.1.1',
      '1:2:3:4:5:6:7::',
      '1::2:3:4:5:6:7:8',
      '1::2:',
      ':1::',
    ),
  ),
  one('', '', '/0', '/8', '/32', '/33', '/64', '/128', '/129', '/08'),
);
const hardware = fc.tuple(fc.uint8Array({ minLength: 6, maxLength: 6 }), one(':', '-', '')).map(([bytes, mark]) =>
  Buffer.from(bytes)
    .toString('hex')
    .replace(/..(?!$)/g, `$&${mark}`),
);

function rangesOf(values) {
  const bound = fc.oneof(
    values,
    values.map((value) => `"${value}"`),
    one(''),
  );
  return fc.oneof(
    { arbitrary: join(one('[', '('), bound, one(','), bound, one(']', ')')), weight: 9 },
    one('empty', 'EMPTY', ' [1,2)', '(,)', '["",1]'),
  );
}

async function expectSameAsText(type, values, usual) {
  await pg.sql(`CREATE TABLE t (n int, v ${type}); SET TimeZone = 'Europe/Oslo'`);
  const inputs = fc.sample(nearMisses(values), SAMPLES);
  async function outcomes(wire) {
    const codes = [];
    // Each alone, since one odd value sends the next ones as text.
    for (const input of inputs)
      codes.push(
        await importRows(pg.db, 't', [[codes.length, input]], { wire }).then(
          () => input,
          ({ code }) => `${input} ${code}`,
        ),
      );
    return [codes, (await pg.rows('DELETE FROM t RETURNING n, v')).sort()];
  }
  const asText = await outcomes('text');
  expect(await outcomes('binary')).toEqual(asText);
  expect(asText[1].length).toBeGreaterThan(5);

  expect(
    (
      await importRows(pg.db, 't', [
        [1, usual],
        [2, null],
      ])
    ).wire,
  ).toBe('binary');
  const exported = (wire) => textOf(exportFile(pg.db, { table: 't' }, { format: 'csv', wire }));
  expect(await exported('auto')).toBe(await exported('text'));
}

test.each([
  ['inet', addresses, '2001:db8::1'],
  ['cidr', addresses, '10.0.0.0/8'],
  ['inet[]', arraysOf(addresses), '{1.2.3.4}'],
  ['macaddr', hardware, '08:00:2b:01:02:03'],
  ['int4range', rangesOf(SCALARS.int4), '[1,5]'],
  ['numrange', rangesOf(SCALARS.numeric), '(,1.50]'],
  ['daterange', rangesOf(SCALARS.date), '[2024-03-15,)'],
  ['tstzrange', rangesOf(SCALARS.timestamptz), '["2024-03-15 10:00:00+01","2024-03-16 10:00:00+01")'],
])('%s', expectSameAsText);

test('citext', async () => {
  await pg.sql('CREATE EXTENSION citext');
  await expectSameAsText('citext', texts, 'Ann');
});

test("a range of the user's own", async () => {
  await pg.sql('CREATE TYPE floats AS RANGE (subtype = float8)');
  await expectSameAsText('floats', rangesOf(SCALARS.float8), '[0.5,1e3]');
});

function shapes() {
  const word = (value) => Buffer.from(Uint32Array.of(value).buffer).toString('hex');
  const point = fc
    .tuple(fc.nat(1), fc.nat(1))
    .map((pair) => Buffer.from(Float64Array.from(pair).buffer).toString('hex'));
  const list = (item, maxLength) => fc.array(item, { maxLength }).map((all) => word(all.length) + all.join(''));
  const shape = (code, body) => join(one(`01${word(code)}`, `01${word(code + 0x20000000)}${word(4326)}`), body);
  const simple = fc.oneof(shape(1, point), shape(2, list(point, 3)), shape(3, list(list(point, 6), 2)));
  return fc.oneof(
    { arbitrary: simple, weight: 4 },
    shape(7, list(simple, 2)),
    shape(4, list(simple, 2)),
    one('POINT(1 2)', ''),
  );
}

testWith('PostGIS', await extensionVersion('postgis'))("PostGIS's types, given as hex", async () => {
  await pg.sql('CREATE EXTENSION postgis');
  for (const type of ['geometry', 'geometry(Point, 4326)', 'geography']) {
    await pg.sql('DROP TABLE IF EXISTS t');
    await expectSameAsText(type, shapes(), '0101000020E6100000000000000000F03F0000000000000040');
  }
});
