// copyTable must store what piping one text COPY into another stores, under default settings.
import { existsSync } from 'node:fs';
import fc from 'fast-check';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { startPostgres } from '../../scripts/postgres.js';
import { postgresOfVersion } from '../../scripts/postgres-programs.js';
import { connect, copyTable, importRows } from '../../src/index.ts';
import {
  byText,
  failure,
  ODD_SETTINGS,
  OTHER_ODD_SETTINGS,
  SAMPLES,
  USER_TYPES,
  useTwoDatabases,
} from '../support/copying.js';
import { server } from '../support/database.js';
import { testWith } from '../support/tools.js';

const { source, target, both, copy } = useTwoDatabases();
const TYPES = Object.keys(SAMPLES);

const definitions = (types) => ['n int PRIMARY KEY', ...types.map((type, index) => `c${index} ${type}`)].join(', ');

async function fill(db, types, rows) {
  await db.query(`DROP TABLE IF EXISTS s; CREATE TABLE s (${definitions(types)})`);
  await importRows(
    db,
    's',
    rows.map((row, n) => [n, ...row]),
    { wire: 'text' },
  );
}

const everySample = (types) =>
  Array.from({ length: 12 }, (_, n) => types.map((type) => SAMPLES[type][n % SAMPLES[type].length]));

const contents = async (db, table) => (await db.query(`TABLE ${table} ORDER BY n`)).rows;

const WAYS = {
  plain: {},
  rejects: { onError: 'reject', maxRejects: 0 },
  upsert: { onConflict: { action: 'update' } },
  text: { wire: 'text' },
};

describe('on one server', () => {
  beforeEach(() => both(USER_TYPES));

  async function oddConnections() {
    const [from, to] = [await source.connect(), await target.connect()];
    await Promise.all([from.query(ODD_SETTINGS), to.query(OTHER_ODD_SETTINGS)]);
    return [from, to];
  }

  test('any pair of types gives what the text route gives, or fails as it does', async () => {
    const [from, to] = await oddConnections();
    const type = fc.constantFrom(...TYPES);
    const family = (pattern) => fc.constantFrom(...TYPES.filter((name) => pattern.test(name)));
    const families = [
      /^(int\d|oid|float\d|numeric.*|positive|money)$/,
      /^(date|time|interval)/,
      /\[\]$|^ints/,
      /range/,
    ];
    const pair = fc.oneof(
      fc.tuple(type, type),
      fc.tuple(type, fc.constant('text')),
      fc.tuple(fc.constant('text'), type),
      ...families.map((pattern) => fc.tuple(family(pattern), family(pattern))),
    );
    const outcomes = { stored: 0, refused: 0 };
    const property = fc.asyncProperty(
      pair,
      fc.array(type, { maxLength: 2 }),
      fc.nat(),
      fc.constantFrom(...Object.keys(WAYS)),
      fc.constantFrom({ table: 's' }, { query: 'TABLE s' }),
      async ([printed, read], others, pick, way, selection) => {
        const row = [printed, ...others].map((name) => SAMPLES[name][pick % (SAMPLES[name].length - 1)]);
        await fill(source.db, [printed, ...others], [row, row.map(() => null)]);
        await target.sql(`DROP TABLE IF EXISTS t, expected; CREATE TABLE t (${definitions([read, ...others])});
          CREATE TABLE expected (LIKE t)`);
        // Names are printed with their schemas.
        await source.sql('SET search_path = pg_catalog');
        const refusal = await byText(source.db, 'TABLE public.s', target.db, 'expected').then(
          () => undefined,
          (error) => error,
        );
        await source.sql('RESET search_path');
        const copying = copyTable(from, selection, to, 't', WAYS[way]);
        if (refusal) {
          const error = await failure(copying);
          expect((way === 'rejects' && error.cause?.code) || error.code).toBe(refusal.code);
        } else await copying;
        expect(await contents(target.db, 't')).toEqual(await contents(target.db, 'expected'));
        outcomes[refusal ? 'refused' : 'stored']++;
      },
    );
    await fc.assert(property, { numRuns: 2 * fc.readConfigureGlobal().numRuns });
    expect(Math.min(outcomes.stored, outcomes.refused)).toBeGreaterThan(20);
  }, 600_000);

  test.each(Object.keys(WAYS))('every type arrives equal, with create: %s', async (way) => {
    const [from, to] = await oddConnections();
    await fill(source.db, TYPES, everySample(TYPES));
    const onConflict = WAYS[way].onConflict && { action: 'update', keys: ['n'] };
    const result = await copyTable(from, { table: 's' }, to, 't', { ...WAYS[way], onConflict, create: true });
    expect(result).toMatchObject({ loaded: 12, warnings: [] });
    expect(await contents(target.db, 't')).toEqual(await contents(source.db, 's'));
    const typesOf = (side, table) =>
      side.rows(
        `SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = '${table}'::regclass AND attnum > 0 ORDER BY attnum`,
      );
    expect(await typesOf(target, 't')).toEqual(await typesOf(source, 's'));
  });

  test('a type stays binary only if its bytes mean the same everywhere', async () => {
    const asText = [];
    for (const type of TYPES) {
      await fill(source.db, [type], everySample([type]));
      await target.sql('DROP TABLE IF EXISTS t');
      if ((await copy({ create: true })).wire === 'text') asText.push(type);
      expect(await contents(target.db, 't'), type).toEqual(await contents(source.db, 's'));
    }
    expect(asText).toEqual(['money', '"char"', 'xml', 'regclass', 'regtype', 'aclitem', 'ints[]', 'visit', 'visit[]']);
  });

  test('every type prints into a text column beside binary ones as COPY prints it', async () => {
    const [from, to] = await oddConnections();
    const types = TYPES.filter((type) => type !== 'regtype');
    await fill(source.db, types, everySample(types));
    await target.sql(`CREATE TABLE t (${definitions(types.map(() => 'text'))})`);
    expect(await copyTable(from, { table: 's' }, to, 't')).toMatchObject({ wire: 'binary' });
    expect(await contents(target.db, 't')).toEqual(await contents(source.db, 's'));
  });

  test('binary columns survive a turn to the text wire', async () => {
    const [from, to] = await oddConnections();
    const known = TYPES.filter(
      (type) =>
        /^(int\d|float\d|numeric|text|bytea|json|date$|date\[|timestamp|mood|positive|short|uuid|bool)/.test(type) &&
        !/range/.test(type),
    );
    await fill(source.db, known, everySample(known));
    await source.sql("ALTER TABLE s ADD odd text DEFAULT 'January 8, 1999'");
    await target.sql(`CREATE TABLE t (${definitions(known)}, odd date)`);
    expect(await copyTable(from, { table: 's' }, to, 't')).toMatchObject({ wire: 'text' });
    await source.sql("UPDATE s SET odd = '1999-01-08'");
    expect(await contents(target.db, 't')).toEqual(await contents(source.db, 's'));
  });
});

test('types with one name and one OID in two databases are not taken for the same', async () => {
  await source.sql(`CREATE TYPE pair AS (a int8); CREATE DOMAIN amount AS int8; CREATE TYPE size AS ENUM ('s', 'l');
    CREATE TABLE s (p pair, ps pair[], a amount, e size[], r regclass); CREATE TABLE named ();
    INSERT INTO s VALUES ('(1)', '{(2)}', 3, '{l}', 'named')`);
  await source.db.close();
  const admin = await target.connect({}, server.url);
  await admin.query(`CREATE DATABASE ${source.name}_twin TEMPLATE ${source.name}`);
  source.db = await connect(source.url);
  const twin = await target.connect({}, source.url.replace(source.name, `${source.name}_twin`));
  await twin.query(`DROP TABLE s, named; CREATE TABLE named (); ALTER TYPE pair ALTER ATTRIBUTE a TYPE float8;
    DROP DOMAIN amount; CREATE DOMAIN amount AS float8; ALTER TYPE size ADD VALUE 'xs' BEFORE 's';
    CREATE TABLE t (p pair, ps pair[], a amount, e size[], r regclass)`);
  const oid = "SELECT 'pair'::regtype::oid";
  expect((await twin.query(oid)).rows).toEqual(await source.rows(oid));
  for (const columns of [['p'], ['ps'], ['a'], ['e'], ['r']]) {
    await copyTable(source.db, { table: 's', columns }, twin, 't', { truncate: true });
    expect((await twin.query(`SELECT ${columns} FROM t`)).rows).toEqual(await source.rows(`SELECT ${columns} FROM s`));
  }
});

const probe = await connect(server.url);
const pgvector = await probe.query("SELECT FROM pg_available_extensions WHERE name = 'vector'");
await probe.close();

testWith('pgvector', pgvector.rowCount > 0)('vectors stay binary, whatever their OIDs and schemas', async () => {
  await source.sql(`CREATE EXTENSION vector; CREATE TABLE s (n int, v vector(2), list vector[]);
    INSERT INTO s VALUES (1, '[0.1,3e38]', '{"[1]",NULL}'), (2, NULL, NULL)`);
  await target.sql('CREATE SCHEMA extras; CREATE EXTENSION vector SCHEMA extras; SET search_path = public, extras');
  for (const options of [{ create: true }, { onConflict: { action: 'ignore' }, truncate: true }]) {
    expect(await copy(options)).toMatchObject({ wire: 'binary', warnings: [] });
    expect(await contents(target.db, 't')).toEqual(await contents(source.db, 's'));
  }
  await target.sql('TRUNCATE t; ALTER TABLE t ALTER v TYPE vector(3)');
  expect(await failure(copy())).toMatchObject({ line: 1, column: 'v', value: '[0.1,3e+38]' });
  await target.sql('DROP SCHEMA extras CASCADE');
});

test('text is converted between server encodings', async () => {
  const admin = await target.connect({}, server.url);
  await admin.query(`CREATE DATABASE ${source.name}_latin TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'`);
  const latin = await target.connect({}, source.url.replace(source.name, `${source.name}_latin`));
  await latin.query(
    `CREATE TABLE s AS SELECT 1 AS n, 'é' AS a, ARRAY['ü'] AS b, '"ñ"'::jsonb AS c, repeat('é', 63)::name AS d`,
  );
  await copyTable(latin, { table: 's' }, target.db, 't', { create: true });
  expect(await target.rows('TABLE t')).toEqual([['1', 'é', '{ü}', '"ñ"', 'é'.repeat(31)]]);
  await target.sql("UPDATE t SET a = '€'");
  expect(await failure(copyTable(target.db, { table: 't' }, latin, 's'))).toMatchObject({ code: '22P05', line: 1 });
});

describe('between versions', () => {
  const otherVersion = server.version === 15 ? 18 : 15;
  // Only CI may install one.
  const bin = process.env.CI
    ? postgresOfVersion(otherVersion)
    : [`/usr/lib/postgresql/${otherVersion}/bin`].find(existsSync);
  const across = testWith(`PostgreSQL ${otherVersion}`, bin);
  let other;
  afterAll(() => other?.stop());

  async function oldAndNew() {
    other ??= await startPostgres({ bin });
    const db = await target.connect({}, `${other.url}?sslmode=disable`);
    await db.query('DROP SCHEMA public CASCADE; CREATE SCHEMA public');
    return otherVersion === 15 ? [db, target.db] : [target.db, db];
  }

  across('a table arrives equal, with enums, arrays of enums and domains, in both directions', async () => {
    const [old, recent] = await oldAndNew();
    await Promise.all([old.query(USER_TYPES), recent.query(USER_TYPES)]);
    const binary = ['mood', 'mood[]', 'positive', 'positive[]', 'short', 'numeric', 'timestamptz', 'jsonb', 'interval'];
    for (const [types, wire] of [
      [binary, 'binary'],
      [TYPES.filter((type) => /inet|range$|tsvector|bit|point/.test(type)), 'binary'],
      [TYPES, 'text'],
    ]) {
      await fill(old, types, everySample(types));
      await Promise.all([old, recent].map((db) => db.query('DROP TABLE IF EXISTS t')));
      expect(await copyTable(old, { table: 's' }, recent, 't', { create: true })).toMatchObject({ wire, warnings: [] });
      expect(await copyTable(recent, { table: 't' }, old, 't', { create: true })).toMatchObject({ wire, warnings: [] });
      const expected = await contents(old, 's');
      expect([await contents(recent, 't'), await contents(old, 't')]).toEqual([expected, expected]);
    }
  });

  across('an infinite interval does not become a finite one', async () => {
    const [old, recent] = await oldAndNew();
    await old.query('CREATE TABLE t (n int, span interval)');
    const from = { query: "SELECT 1 AS n, 'infinity'::interval AS span" };
    expect(await failure(copyTable(recent, from, old, 't'))).toMatchObject({ code: '22007', column: 'span' });
  });
});
