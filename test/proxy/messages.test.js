// What a caller is told of a row that breaks a constraint.
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { createGateway } from '../../src/proxy/index.ts';
import { useDatabase } from '../support/database.js';
import { caller } from '../support/gateway.js';

const pg = useDatabase();

/** The bad row, which a reject and an error must tell alike. */
async function refusalOf(text, grant) {
  const authorize = () => ({ allowColumns: '*', ...grant });
  const { url, close } = await createGateway({ connect: () => connect(pg.url), authorize, onFailure() {} }).listen(0);
  onTestFinished(close);
  const [stopped, checked] = [
    await caller(url, {}).post('t', text),
    await caller(url, {}).post('t?onError=reject', text),
  ];
  const { column, message, plain } = checked.body.rejects?.[0] ?? checked.body;
  expect([stopped.body.column, stopped.body.plain, stopped.body.message]).toEqual([
    column,
    plain,
    expect.stringContaining(message),
  ]);
  return { column, message, plain };
}

test.each([
  ['numeric CHECK (v > 0)', '0', 'must be more than 0'],
  ['int CHECK (v BETWEEN -5 AND 5)', '6', 'must be at least -5, and be at most 5'],
  ["varchar(9) CHECK (v IN ('S', 'it''s AND'))", 'XL', `must be "S" or "it's AND"`],
  ['int CHECK (v NOT IN (1, 2))', '1', 'must not be 1 or 2'],
  ["text CHECK (v <> '')", '""', 'must not be empty'],
  ['text CHECK (char_length(v) <= 3)', 'four', 'must have at most 3 characters'],
  ["date CHECK (v >= '2020-01-01')", '2019-01-01', 'must not be before 2020-01-01'],
  ['date CHECK (v <= current_date)', '2999-01-01', 'must not be after today'],
  ['positive', '-1', 'must be more than 0'],
  ['int CHECK (v < 0 OR v > 9)', '1', undefined],
  ['int CHECK (NOT (v > 0 AND v < 9))', '1', undefined],
  ['int CHECK (v > 0 AND v % 2 = 0)', '1', undefined],
  ['int CHECK (abs(v) > 5)', '1', undefined],
])('the column %s refuses %s with its name, and with words if its rule is simple', async (definition, value, words) => {
  await pg.sql(`CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE TABLE t (id int, v ${definition})`);
  expect(await refusalOf(`id,v\n1,${value}\n`)).toEqual(
    words ? { column: 'v', message: words, plain: true } : { column: 'v', message: expect.stringMatching(/t_v_check/) },
  );
});

test("a key's column is named, in a partition and under an expression too, but never the tenant", async () => {
  await pg.sql(`CREATE TABLE owners (id int PRIMARY KEY);
    CREATE TABLE t (tenant text, sku text, email text, owner int REFERENCES owners, UNIQUE (tenant, sku)) PARTITION BY LIST (tenant);
    CREATE TABLE part PARTITION OF t DEFAULT; CREATE UNIQUE INDEX ON t (tenant, lower(email));
    INSERT INTO t VALUES ('acme', 'a', 'x')`);
  for (const [row, column] of [
    ['a,y,', 'sku'],
    ['b,X,', 'email'],
    ['b,y,7', 'owner'],
  ])
    expect((await refusalOf(`sku,email,owner\n${row}\n`, { set: { tenant: 'acme' } })).column).toBe(column);
});

test('a check that reads a hidden column keeps its rule to itself, unless the grant has words for it', async () => {
  await pg.sql(`CREATE TABLE t (id int, v int, secret int DEFAULT 777,
    CONSTRAINT below CHECK (v < secret), CONSTRAINT capped CHECK (secret < 555))`);
  const grant = { allowColumns: ['id', 'v'] };
  expect(await refusalOf('id,v\n1,800\n', grant)).toEqual({ message: 'the row fails a check (below)' });
  expect(await refusalOf('id,v\n1,1\n', grant)).toEqual({ message: 'the row fails a check (capped)' });
  const below = { column: 'v', message: 'Over your limit' };
  expect(await refusalOf('id,v\n1,800\n', { ...grant, messages: { below } })).toEqual({ ...below, plain: true });
  for (const faulty of [{ column: 'secret', message: 'a' }, 'a'])
    expect((await refusalOf('id,v\n1,800\n', { ...grant, messages: { below: faulty } })).message).toMatch(
      /only its log/,
    );
});
