// The options that control a sync, in the grant of a gateway that two tenants share.
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { CopyError, connect } from '../../src/index.ts';
import { Redactor } from '../../src/proxy/gateway/redactor.ts';
import { createGateway } from '../../src/proxy/index.ts';
import { useDatabase } from '../support/database.js';
import { caller } from '../support/gateway.js';

const pg = useDatabase();
const UPSERT = { set: { tenant: 'a' }, onConflict: { action: 'update' } };
const AT_FIRST = ['1,a,Ann,5', '2,a,Bo,5', '3,b,Cy,5'];
const stored = async () => (await pg.rows('TABLE t ORDER BY id')).map((row) => row.join());

async function serve(grant) {
  const gateway = await createGateway({
    connect: () => connect(pg.url),
    authorize: () => ({ allowColumns: '*', ...grant }),
    onFailure() {},
  }).listen(0);
  onTestFinished(() => gateway.close());
  return caller(gateway.url, {});
}

beforeEach(() =>
  pg.sql(`CREATE TABLE t (id int PRIMARY KEY, tenant text, name text, v int);
    INSERT INTO t VALUES (1, 'a', 'Ann', 5), (2, 'a', 'Bo', 5), (3, 'b', 'Cy', 5)`),
);

test('a grant may have them all and still export, and a caller may choose none', async () => {
  const gateway = await serve({ replace: true, allowEmpty: true, onChange() {} });
  expect(await gateway.get('t')).toMatchObject({ status: 200 });
  const { headers } = await gateway.request('t/columns');
  expect(JSON.parse(decodeURIComponent(headers.get('pg-copy-terms')))).toMatchObject({ replaces: true });
  for (const name of ['replace', 'allowEmpty'])
    expect(await gateway.post(`t?${name}=true`, 'id\n9\n')).toMatchObject({ body: { code: 'FORBIDDEN_OPTION' } });
});

test.each([
  { replace: true, set: { tenant: 'a' } },
  { replace: true, where: { tenant: 'a' } },
  { onConflict: { action: 'update', update: ['tenantt'] } },
  { onConflict: { action: 'update', keep: ['tenantt'] } },
  { onConflict: { action: 'update', ifNewer: 'tenantt' } },
  { onConflict: { action: 'update', index: 'tenantt' } },
])('the faulty grant %j changes nothing, and does not show itself', async (grant) => {
  const answer = await (await serve({ allowColumns: ['id', 'name'], ...grant })).post('t', 'id,name\n9,Di\n');
  expect([answer.status, await stored()]).toEqual([500, AT_FIRST]);
  expect(JSON.stringify(answer)).not.toMatch(/tenant/);
});

test('the grant says what an update changes, and hears of it', async () => {
  const changes = [];
  const onConflict = { action: 'update', keep: ['name'], ifNewer: 'v' };
  const gateway = await serve({ ...UPSERT, onConflict, onChange: (change) => changes.push(change) });
  expect((await gateway.post('t', 'id,name,v\n1,x,6\n2,x,4\n')).body).toMatchObject({ updated: 1, skipped: 1 });
  expect(changes).toMatchObject([{ action: 'update', after: { id: 1, tenant: 'a', name: 'Ann', v: 6 } }]);
});

test("allowEmpty empties only the caller's scope", async () => {
  const refused = await (await serve({ ...UPSERT, deleteMissing: true })).post('t', 'id,name\n');
  expect(refused).toEqual({ status: 422, body: { code: 'EMPTY_SOURCE', message: expect.any(String) } });
  await (await serve({ ...UPSERT, deleteMissing: true, allowEmpty: true })).post('t', 'id,name\n');
  expect(await stored()).toEqual(AT_FIRST.slice(2));
});

test('replace leaves the rows that a policy hides', async () => {
  const role = await pg.role(`GRANT ALL ON t TO $role; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own ON t USING (tenant = 'a')`);
  await (await serve({ replace: true, settings: { role } })).post('t', 'id,tenant\n9,a\n');
  expect(await stored()).toEqual(['3,b,Cy,5', '9,a,,']);
});

test('a sync past max is refused', async () => {
  const answer = await (await serve({ ...UPSERT, deleteMissing: { max: 1 } })).post('t', 'id,name\n9,Di\n');
  expect([answer, await stored()]).toMatchObject([{ status: 422, body: { code: 'TOO_MANY_DELETES' } }, AT_FIRST]);
});

test('that refusal has no count, and no advice for the grant', () => {
  const error = new CopyError('700 of 900 rows', { code: 'TOO_MANY_DELETES', hint: 'Raise deleteMissing.max.' });
  const { status, body } = new Redactor({ allowColumns: '*' }, { action: 'import' }).httpErrorFor(error);
  expect([status, body.code]).toEqual([422, 'TOO_MANY_DELETES']);
  expect(JSON.stringify(body)).not.toMatch(/\d|max/);
});

test("only the grant can say that a sync's quotes are meant", async () => {
  const [file, grant] = ['id,name,v\n1,"Ann,5\n2,Bo",5\n', { ...UPSERT, deleteMissing: true }];
  const refused = await (await serve(grant)).post('t?quote=%22', file);
  expect([refused, await stored()]).toMatchObject([{ status: 422, body: { code: '22P04', line: 2 } }, AT_FIRST]);
  const { body } = await (await serve({ ...grant, dialect: { quote: '"' } })).post('t', file);
  expect(body).toMatchObject({ deleted: 1, warnings: [{ code: 'ROWS_MERGED' }] });
});
