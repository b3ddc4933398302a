// inspect and importFile open a file in the same way, and an import tells its caller what a file of rejects needs.
import { expect, test } from 'vitest';
import { describeTable, importFile, inspect } from '../../src/index.ts';
import { failure, file } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();

async function both(columns, text) {
  await pg.sql(`CREATE DOMAIN day AS date; CREATE TABLE t (${columns})`);
  const found = await inspect(file(text), { target: await describeTable(pg.db, 't') });
  return [found, await failure(importFile(pg.db, 't', file(text)))];
}

test('both ask about the order of a date in a domain', async () => {
  const [{ questions }, error] = await both('id int, at day', 'id,at\n1,01/02/2024\n');
  expect(questions).toMatchObject([{ option: 'dateOrder', example: '01/02/2024' }]);
  expect(error).toMatchObject({ code: 'AMBIGUOUS_FILE', value: '01/02/2024' });
});

test.each(['St. Louis', 'a,b', '1.2.x'])('both refuse %s as an integer', async (value) => {
  const [{ problems }, { code }] = await both('id int, n int', `id,n\n1,2\n2,"${value}"\n`);
  expect(problems).toMatchObject([{ code, line: 3, column: 'n', value }]);
});

test('the header, the rejects and the dialect make a file that is read as the first was', async () => {
  await pg.sql('CREATE TABLE t (price numeric CHECK (price < 1000), at date)');
  const source = file('Prices\r\n\r\nPrice;At\r\n1,50;31/12/2024\r\n1.250;01/02/2024\r\n');
  const parts = [];
  let dialect;
  await importFile(pg.db, 't', source, {
    onError: 'reject',
    onHeader: (header) => parts.push(header),
    onReject: ({ text }) => parts.push(`${text}\r\n`),
    onDialect: (found) => (dialect = found),
  });
  expect(parts).toEqual(['Price;At\r\n', '1.250;01/02/2024\r\n']);

  await pg.sql('ALTER TABLE t DROP CONSTRAINT t_price_check');
  await importFile(pg.db, 't', new Blob(parts), { dialect, truncate: true });
  expect(await pg.rows('TABLE t')).toEqual([['1250', '2024-02-01']]);
});
