import { describe, expect, test } from 'vitest';
import { importRows } from '../../src/index.ts';
import { failure } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();
const REJECT = { onError: 'reject' };
const UNCHECKED = [{ code: 'DEFERRED_UNCHECKED', count: 1 }];

test('with rejects, a deferred key judges each row, and a constraint trigger judges them all', async () => {
  await pg.sql(`CREATE TABLE entry (id int PRIMARY KEY); INSERT INTO entry VALUES (1), (2);
    CREATE TABLE t (entry int REFERENCES entry INITIALLY DEFERRED, amount int, UNIQUE (entry, amount) INITIALLY DEFERRED);
    CREATE FUNCTION balanced() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      IF (SELECT sum(amount) FROM t WHERE entry = NEW.entry) <> 0 THEN RAISE 'unbalanced'; END IF; RETURN NULL; END $$;
    CREATE CONSTRAINT TRIGGER balanced AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION balanced()`);
  const rejects = [];
  const rows = [
    [1, 5],
    [9, 0],
    [1, 5],
    [1, -5],
  ];
  await importRows(pg.db, 't', rows, { ...REJECT, onReject: ({ line, code }) => rejects.push(`${line} ${code}`) });
  expect(rejects).toEqual(['2 23503', '3 23505']);
  expect(await failure(importRows(pg.db, 't', [[2, 1]], REJECT))).toMatchObject({ code: 'P0001' });
  expect(await pg.value('SELECT count(*) FROM t')).toBe('2');
});

describe("in the caller's transaction", () => {
  const begin = (table) =>
    pg.sql(`CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1);
      CREATE TABLE t (id int REFERENCES parent INITIALLY DEFERRED); CREATE TABLE other (id int REFERENCES parent INITIALLY DEFERRED);
      BEGIN; INSERT INTO ${table} VALUES (7)`);
  // It passes only if the key is still deferred.
  const commit = () => pg.sql('INSERT INTO t VALUES (8); INSERT INTO parent VALUES (7), (8); COMMIT');

  test("a dry run checks this table's constraints alone", async () => {
    await begin('other');
    expect(await importRows(pg.db, 't', [[1]], { dryRun: true })).toMatchObject({ loaded: 1, warnings: [] });
    expect(await failure(importRows(pg.db, 't', [[2]], { dryRun: true }))).toMatchObject({ code: '23503' });
    expect(await importRows(pg.db, 't', [[1], [2]], { dryRun: true, ...REJECT })).toMatchObject({ rejected: 1 });
    await commit();
  });

  test("a dry run does not fail for the caller's own unfinished rows", async () => {
    await begin('t');
    expect(await importRows(pg.db, 't', [[1]], { dryRun: true })).toMatchObject({ loaded: 1, warnings: UNCHECKED });
    await commit();
  });

  test('rejects warn that a deferred key is left for the commit', async () => {
    await begin('other');
    expect(await importRows(pg.db, 't', [[1], [7]], REJECT)).toMatchObject({ loaded: 2, warnings: UNCHECKED });
    await commit();
  });
});
