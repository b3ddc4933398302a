// Loads into tables with keys, triggers and policies, where the way that rows are sent must not show.
import { describe, expect, test } from 'vitest';
import { importRows } from '../../src/index.ts';
import { restrict } from '../../src/transfer/restrictions.ts';
import { failure } from '../support/bytes.js';
import { eventually, server, useDatabase } from '../support/database.js';
import { countRequests } from '../support/requests.js';

const pg = useDatabase();
const table = async (name = 't') => (await pg.rows(`SELECT * FROM ${name} ORDER BY 1`)).map((row) => row.join());
const range = (length, make) => Array.from({ length }, (_, index) => make(index));
const UPDATE = { onConflict: { action: 'update' } };

const trigger = (when, body) => `
  CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${body}; RETURN NEW; END $$;
  CREATE TRIGGER f ${when} ON t FOR EACH ROW EXECUTE FUNCTION f()`;

async function load(rows, options, name = 't') {
  const rejects = [];
  const onReject = (reject) => void rejects.push(reject);
  const result = await importRows(pg.db, name, rows, { onError: 'reject', onReject, ...options });
  return { ...result, rejects, lines: rejects.map(({ line }) => line) };
}

/** How many rows `work` wrote to `t`, those that were rolled back included. It runs in a transaction. */
async function rowsWritten(work) {
  const sql = "SELECT pg_stat_get_xact_tuples_inserted('t'::regclass) + pg_stat_get_xact_tuples_updated('t'::regclass)";
  await pg.sql('BEGIN');
  const before = Number(await pg.value(sql));
  await work();
  const after = Number(await pg.value(sql));
  await pg.sql('COMMIT');
  return after - before;
}

const requests = async (work) => countRequests(await pg.connect(), work);

describe('rows that break a rule of the catalog', () => {
  test.each([
    ['n int NOT NULL', null],
    ['n int CHECK (n > 0)', 0],
    ['n int UNIQUE', 1],
    ['n int REFERENCES parent', 0],
  ])('are found without writing them, in the words of the server: %s', async (column, bad) => {
    await pg.sql(`CREATE TABLE parent AS SELECT generate_series(1, 1000) n; ALTER TABLE parent ADD PRIMARY KEY (n);
      CREATE TABLE t (id int PRIMARY KEY, ${column})`);
    const rows = range(1000, (i) => [i, i % 10 === 9 ? bad : i + 1]);
    let result;
    const written = await rowsWritten(async () => {
      result = await load(rows, UPDATE);
    });
    expect([written, result.lines]).toEqual([900, range(100, (i) => 10 * i + 10)]);
    const { code, message, constraint } = await failure(pg.sql('INSERT INTO t VALUES (9, $1)', [bad]));
    expect(result.rejects[0]).toMatchObject({
      code,
      message,
      column: 'n',
      ...(constraint && { constraint, value: `${bad}` }),
    });
  });

  test("are written once each, long after the caller's one savepoint is spent", async () => {
    await pg.sql('CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n > 0), v text)');
    const rows = range(15_000, (i) => [i, i % 100, 'x'.repeat(1000)]);
    expect(await rowsWritten(() => load(rows))).toBe(14_850);
  });

  test.each([
    ['1,600 columns', `(id int PRIMARY KEY, n int CHECK (n > 0), ${range(1598, (i) => `c${i} int2`)})`, 1598],
    [
      '300 partitions',
      `(id int PRIMARY KEY, n int CHECK (n > 0)) PARTITION BY LIST (id); ${range(300, (i) => `CREATE TABLE p${i} PARTITION OF t FOR VALUES IN (${i})`).join(';')}`,
      0,
    ],
  ])('cost no more requests than a clean upsert into %s', async (_, definition, more) => {
    await pg.sql(`CREATE TABLE t ${definition}`);
    const rows = (bad) => range(50, (i) => [i, bad && i % 10 === 3 ? 0 : 1, ...Array(more).fill(1)]);
    const count = (bad) =>
      requests(async (db) => {
        const { rejected } = await importRows(db, 't', rows(bad), { ...UPDATE, onError: 'reject', dryRun: true });
        expect(rejected).toBe(bad ? 5 : 0);
      });
    expect(await count(true)).toBe(await count(false));
  });

  test('leave a small sequence enough values', async () => {
    await pg.sql(`CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1);
      CREATE TABLE t (id smallserial PRIMARY KEY, parent int REFERENCES parent)`);
    const rows = range(5000, (i) => ({ parent: i % 50 === 7 ? 2 : 1 }));
    expect(await load(rows)).toMatchObject({ loaded: 4900, rejected: 100 });
    expect(await pg.value('SELECT max(id) FROM t')).toBe('4900');
  });

  test('are still loaded if a trigger mends them', async () => {
    await pg.sql(`CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL); ${trigger('BEFORE INSERT', 'NEW.n = 1')}`);
    const rows = [...range(2000, (i) => [i, null]), [0, 1]];
    const count = await requests(async (db) =>
      expect(await importRows(db, 't', rows, { onError: 'reject' })).toMatchObject({ loaded: 2000, rejected: 1 }),
    );
    expect(count).toBeLessThan(200);
  });
});

test.each([
  ['a sequence that runs out', "id smallserial, n int); SELECT setval('t_id_seq', 32766", '2200H'],
  ['a sequence that is behind', 'id serial PRIMARY KEY, n int); INSERT INTO t VALUES (2, 0', '23505'],
  ['a default that fails', "id int DEFAULT current_setting('application_name')::int, n int", '22P02'],
  [
    'a policy that fails',
    "n int); ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (n = current_setting('application_name')::int",
    '22P02',
  ],
])("%s is no row's fault, and fails the import", async (_, definition, code) => {
  await pg.sql(`CREATE TABLE t (${definition})`);
  const role = await pg.role('GRANT ALL ON t TO $role; GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO $role');
  if (code === '23505') await pg.sql('INSERT INTO t SELECT generate_series(3, 99)');
  const rows = range(3, (n) => ({ n }));
  expect(await failure(load(rows, { settings: { role, application_name: 'no number' } }))).toMatchObject({ code });
});

describe('a table that refers to itself', () => {
  const create = (more = '') => pg.sql(`CREATE TABLE t (id int PRIMARY KEY, parent int REFERENCES t); ${more}`);

  test.each([
    ['each has its own', (i) => [i, -1 - i]],
    ['they form a chain', (i) => [i, i + 1]],
  ])('rejects rows with no parent without writing them again and again, where %s', async (_, make) => {
    await create();
    const rows = range(2000, make);
    for (const options of [{}, UPDATE]) {
      const rejectAll = async () => expect(await load(rows, options)).toMatchObject({ loaded: 0, rejected: 2000 });
      expect(await rowsWritten(rejectAll)).toBeLessThanOrEqual(2000);
      expect(await failure(load(rows, { ...options, maxRejects: 3 }))).toMatchObject({ code: 'TOO_MANY_REJECTS' });
    }
    const stop = async () =>
      expect(await failure(importRows(pg.db, 't', rows, UPDATE))).toMatchObject({ code: '23503' });
    expect(await rowsWritten(stop)).toBeLessThan(10);
  });

  test.each([
    ['a policy', 'ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (true); GRANT ALL ON t TO $role'],
    ['a trigger', `${trigger('BEFORE INSERT', 'NULL')}; GRANT ALL ON t TO $role`],
    ['no right to read it', 'GRANT INSERT ON t TO $role'],
  ])('keeps a ring beside an orphan, and stays linear, with %s', async (_, grants) => {
    await create();
    const settings = { role: await pg.role(grants) };
    const rows = [
      [1, 2],
      [3, 99],
      [2, 1],
    ];
    expect(await load(rows, { settings })).toMatchObject({ loaded: 2, lines: [2] });
    const chain = range(200, (i) => [1000 + i, 1001 + i]);
    const rejectAll = async () => expect(await load(chain, { settings })).toMatchObject({ rejected: 200 });
    expect(await rowsWritten(rejectAll)).toBeLessThan(10 * 200);
  });

  test('loses a whole ring to one bad row, and finds a parent several segments on', async () => {
    await create('ALTER TABLE t ADD v text CHECK (v <> $$bad$$)');
    const ring = range(3000, (i) => [i, (i + 1) % 3000, i === 5 ? 'bad' : '']);
    const far = range(12, (i) => [5000 + i, i === 11 ? null : 5011, 'x'.repeat(1_000_000)]);
    expect(await load([...ring, ...far])).toMatchObject({ loaded: 12, rejected: 3000 });
  });
});

describe('an upsert', () => {
  test('keeps an earlier row where a trigger skips the later one', async () => {
    await pg.sql(
      `CREATE TABLE t (id int PRIMARY KEY, n int); ${trigger('BEFORE INSERT', 'IF NEW.n = 0 THEN RETURN NULL; END IF')}`,
    );
    const rows = [
      [1, 5],
      [1, 0],
    ];
    expect(await importRows(pg.db, 't', rows, UPDATE)).toMatchObject({ loaded: 1, updated: 0, skipped: 1 });
    expect(await table()).toEqual(['1,5']);
  });

  test.each([
    ['a view', 'v', 'GRANT ALL ON v TO $role'],
    ['a table with column grants', 't', 'GRANT SELECT (id, v), INSERT (id, v), UPDATE (v) ON t TO $role'],
  ])('counts each key once in %s, which does not show who wrote a row', async (_, name, grants) => {
    await pg.sql('CREATE TABLE t (id int PRIMARY KEY, v text); CREATE VIEW v AS TABLE t');
    const options = { onConflict: { action: 'update', keys: ['id'] }, settings: { role: await pg.role(grants) } };
    const rows = range(24_000, (i) => [i % 1000, String(i).padEnd(500)]);
    expect(await importRows(pg.db, name, rows, options)).toMatchObject({ loaded: 1000, updated: 0, skipped: 23_000 });
    expect(await importRows(pg.db, name, rows.slice(0, 1500), options)).toMatchObject({ loaded: 1000, updated: 1000 });
  });

  test('does not write a key each time that the source repeats it', async () => {
    await pg.sql('CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n >= 0))');
    const rows = range(20_000, (i) => [1, i]);
    expect(await rowsWritten(() => importRows(pg.db, 't', rows, UPDATE))).toBeLessThan(10);
    expect(await table()).toEqual(['1,19999']);
  });

  /** Runs `sql` in another transaction, which commits once the import waits for it. */
  async function meanwhile(sql, rows, options = UPDATE) {
    const other = await pg.connect();
    await other.query(`BEGIN; ${sql}`);
    const result = importRows(pg.db, 't', rows, options);
    await eventually(
      async () =>
        (await other.query('SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))'))
          .rowCount > 0,
    );
    await other.query('COMMIT');
    return result;
  }

  describe.each([
    ['a table', ''],
    ['a partitioned table', 'PARTITION BY LIST (id); CREATE TABLE rest PARTITION OF t DEFAULT'],
    ['a table with a trigger', `; ${trigger('BEFORE INSERT OR UPDATE', 'NULL')}`],
  ])('into %s', (_, more) => {
    const create = () => pg.sql(`CREATE TABLE t (id int PRIMARY KEY, n int) ${more}`);

    test('counts a key that another transaction inserts meanwhile as updated', async () => {
      await create();
      expect(await meanwhile('INSERT INTO t VALUES (1, 0)', [[1, 5]])).toMatchObject({ loaded: 1, updated: 1 });
      expect(await table()).toEqual(['1,5']);
    });

    test.each(['UPDATE t SET n = 9', 'DELETE FROM t'])(
      'stores its row after %s in another transaction',
      async (sql) => {
        await create();
        await pg.sql('INSERT INTO t VALUES (1, 0)');
        expect(await meanwhile(sql, [[1, 5]])).toMatchObject({ loaded: 1 });
        expect(await table()).toEqual(['1,5']);
      },
    );
  });

  test("leaves alone another tenant's row that is inserted meanwhile", async () => {
    await pg.sql('CREATE TABLE t (id int PRIMARY KEY, tenant int)');
    const options = { onConflict: { action: 'update', match: ['tenant'] } };
    expect(await failure(meanwhile('INSERT INTO t VALUES (1, 2)', [[1, 1]], options))).toMatchObject({ code: '23505' });
  });

  test.each([
    ['a table', '', 'id, tenant, v'],
    ['a table with a trigger', trigger('BEFORE INSERT OR UPDATE', 'NULL'), 'id, tenant, v'],
    ['a source that lacks the column', '', 'id, v'],
  ])("changes only the rows of a grant's where, with %s", async (_, more, names) => {
    await pg.sql(`CREATE TABLE t (id int PRIMARY KEY, tenant int, v text); ${more};
      INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b'), (3, NULL, 'c')`);
    const restrictions = { setTable() {}, canSee: () => true, redact: (problem) => problem, rows: { tenant: 1 } };
    const rows = [1, 2, 3].map((id) => ({ id, tenant: 1, v: 'new' }));
    const { rejects } = await load(rows, restrict({ ...UPDATE, columns: names.split(', ') }, restrictions));
    expect(rejects).toMatchObject([2, 3].map((line) => ({ line, code: '23505', message: 'the key is taken' })));
    expect(await table()).toEqual(['1,1,new', '2,2,b', '3,,c']);
  });

  test.each([
    ['ignore', ['1 false', '3 false', '5 false']],
    ['update', ['3 true', '5 true']],
  ])('tells onSkip of each row whose key was taken, with %s', async (action, expected) => {
    await pg.sql("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (9, '')");
    // The long value puts the last row into another segment.
    const rows = [9, 1, 1, 2, 1].map((id) => [id, id === 2 ? 'x'.repeat(5_000_000) : '']);
    const skips = [];
    const onSkip = ({ line, kept }) => skips.push(`${line} ${kept}`);
    const { skipped } = await importRows(pg.db, 't', rows, { onConflict: { action }, onSkip });
    expect([skipped, skips]).toEqual([expected.length, expected]);
  });

  test.each([{}, { returning: ['id'] }])('tells onSkip which row was replaced, with %j', async (options) => {
    await pg.sql("CREATE TABLE t (id numeric PRIMARY KEY, v text CHECK (v <> 'bad'))");
    const rows = [
      ['1', 'a'],
      ['1.0', 'b'],
      ['1', 'bad'],
      ['1', 'c'],
      ['2', 'x'.repeat(17_000_000)],
      ['1', 'd'],
    ];
    const skips = [];
    const onSkip = ({ line, replaced }) => skips.push([line, replaced]);
    await importRows(pg.db, 't', rows, { ...options, onConflict: { action: 'update' }, onError: 'reject', onSkip });
    expect(skips).toEqual([
      [2, { line: 1, text: '["1","a"]' }],
      [4, { line: 2, text: '["1.0","b"]' }],
      [6, undefined],
    ]);
  });

  test('reports a bad value by its own code, whatever it says', async () => {
    await pg.sql('CREATE TABLE t (id int PRIMARY KEY, tenant int, ip inet)');
    const options = { onConflict: { action: 'update', match: ['tenant'] } };
    const { rejects } = await load([[1, 1, 'pg_copy_wasm_mismatch']], options);
    expect(rejects).toMatchObject([{ code: '22P02', column: 'ip' }]);
  });

  test.skipIf(server.version < 18)('ignores a conflict on a key WITHOUT OVERLAPS', async () => {
    await pg.sql('CREATE TABLE t (room int4range, during int4range, PRIMARY KEY (room, during WITHOUT OVERLAPS))');
    const rows = ['[1,5)', '[4,6)', '[5,7)'].map((during) => ['[1,2)', during]);
    expect(await importRows(pg.db, 't', rows, { onConflict: { action: 'ignore' } })).toMatchObject({
      loaded: 2,
      skipped: 1,
    });
  });
});

describe('skipUnchanged', () => {
  const SKIP = { onConflict: { action: 'update', skipUnchanged: true } };

  test('writes no row that is the same, whatever its types, and each that differs only in spelling', async () => {
    await pg.sql(`CREATE DOMAIN short AS varchar(5);
      CREATE TABLE t (id int PRIMARY KEY, doc json, n numeric, price numeric(5,2), code char(3), s short, tags int[], at point)`);
    const rows = range(3, (id) => [id, '{"a": 1}', '1.0', '2', 'a', null, [1, null], '(1,2)']);
    await importRows(pg.db, 't', rows);
    for (const wire of ['auto', 'text']) {
      const again = async () =>
        expect(await importRows(pg.db, 't', rows, { ...SKIP, wire })).toMatchObject({
          loaded: 0,
          unchanged: 3,
          skipped: 3,
        });
      expect(await rowsWritten(again)).toBe(0);
    }
    rows[1][2] = '1.00';
    expect(await importRows(pg.db, 't', rows, SKIP)).toMatchObject({ loaded: 1, updated: 1, unchanged: 2 });
  });
});

test.each([
  ['rejects', { onError: 'reject' }],
  ['an upsert', UPDATE],
  ['no options', {}],
])('rows never end in two tables when a schema is renamed and made again, with %s', async (_, options) => {
  const create = 'CREATE SCHEMA s; CREATE TABLE s.t (id int PRIMARY KEY, v text, d date)';
  await pg.sql(create);
  const other = await pg.connect();
  async function* rows() {
    for (let id = 0; id < 12_000; id++) {
      if (id === 6000) await other.query(`ALTER SCHEMA s RENAME TO old; ${create}`);
      // Only the server can read the odd date, so a plain import starts a second COPY there.
      yield [id, 'x'.repeat(1000), id === 11_000 ? 'J2451187' : '2024-01-01'];
    }
  }
  const outcome = await importRows(pg.db, 's.t', rows(), options).catch((error) => error.code);
  const counts = await pg.rows('SELECT (SELECT count(*) FROM old.t), (SELECT count(*) FROM s.t)');
  await pg.sql('DROP SCHEMA s, old CASCADE');
  expect([outcome, ...counts[0]]).toEqual(['55000', '0', '0']);
});

test.each([{}, { onError: 'reject' }, UPDATE])(
  'truncate keeps the table if a trigger skips every row: %j',
  async (options) => {
    await pg.sql(
      `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); ${trigger('BEFORE INSERT', 'RETURN NULL')}`,
    );
    expect(await failure(importRows(pg.db, 't', [[2]], { truncate: true, ...options }))).toMatchObject({
      code: 'EMPTY_SOURCE',
    });
    expect(await table()).toEqual(['1']);
  },
);
