// A workbook goes through `upload` as typed rows, and must load as it does through `importFile`.
import fc from 'fast-check';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { writeTypedRows } from '../../src/formats/typed-rows/writer.ts';
import { CopyError, connect, convert, importFile, upload } from '../../src/index.ts';
import { createGateway } from '../../src/proxy/index.ts';
import { bytesOf } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';
import { raw, sheet, shown } from '../support/formats.js';

const pg = useDatabase();

async function serve(grant) {
  const authorize = () => ({ allowColumns: '*', ...grant });
  const gateway = await createGateway({ connect: () => connect(pg.url), authorize, onFailure() {} }).listen(0);
  onTestFinished(() => gateway.close());
  return gateway.url;
}

beforeEach(() =>
  pg.sql(`CREATE TABLE rates (id int PRIMARY KEY, rate numeric); INSERT INTO rates VALUES (1, 1250), (2, 2.5);
    CREATE TABLE t (id int, price numeric, weight numeric, note text, at timestamp, twice int GENERATED ALWAYS AS (2 * id) STORED)`),
);

async function outcome(load) {
  const rejects = [];
  const result = await load({ onError: 'reject', onReject: (reject) => void rejects.push(reject) }).then(
    ({ loaded, warnings }) => ({ loaded, warnings: warnings.toSorted((a, b) => a.code.localeCompare(b.code)) }),
    ({ code, line, message }) => ({ code, line, message }),
  );
  const rows = await pg.rows(`DELETE FROM t RETURNING id, price, weight, note, at`);
  return { result, rejects: rejects.map(({ plain: _, ...reject }) => reject), rows: rows.map(String) };
}

const ERROR = raw(' t="e"><v>#N/A</v>');
const many = Array.from({ length: 6000 }, (_, id) => [id, 1.125]);

// The name, the rows, the grant, and the last row that is stored or else the error's code.
// biome-ignore format: a table
const CASES = [
  ['the text 12.000', [['id', 'price'], [1, 2.5], [2, '12.000']], {}, '2,12.000,,,'],
  ['the text 1,250', [['id', 'price'], [1, 2.5], [2, '1,250']], {}, 'AMBIGUOUS_FILE'],
  ['a late 12,50', [['id', 'price'], ...many, [1, '12,50'], [2, 1.125]], {}, '2,1.125,,,'],
  ['two decimal marks', [['id', 'price', 'weight'], [1, '2,50', '2.50'], [2, '1.085', '1.085']], {}, '2,1085,1.085,,'],
  ['errors, a blank row and a stray cell', [['id', 'note'], [1, ERROR], [], [2, 'a', null, 'b'], [3, '']], {}, '3,,,,'],
  ['no header', [[1, 2.5], [2, 3.5]], {}, '2,3.5,,,'],
  ['a generated column', [['id', 'twice'], [1, 5]], {}, '1,,,,'],
  ['an unknown column', [['id', 'cost'], [1, 5]], {}, '42703'],
  ['fixed columns', [['A', 'B'], [shown(1.1, '0.00'), 2]], { columns: { A: 'note', B: 'id' } }, '2,,,1.10,'],
  ['a fixed dialect', [['x'], ['id', 'price'], [1, '1.250'], [2, 9]], { dialect: { decimal: ',', skipLines: 1, skipFooter: 1 } }, '1,1250,,,'],
  ['another format', [['id'], [1]], { dialect: { format: 'csv' } }, 'NOT_CSV'],
  ['replaced values', [['id', 'note'], [1, ERROR], [2, shown(1.1, '0.00')]], { dialect: { values: { note: { '#N/A': null } } } }, '2,,,1.10,'],
  ['a transform', [['id', 'note'], [1, shown(1.1, '0.00')]], { transform: { note: (text) => `<${text}>` } }, '1,,,<1.1>,'],
  ['a look-up by a number', [['id'], ['1.250'], [2.5], ['2,50'], ['1.250']], { lookup: { id: { table: 'rates', by: 'rate' } } }, '1,,,,'],
  ['validate', [['id', 'price'], [1, '2,50'], [2, '-1,5']], { validate: ({ price }) => (price < 0 ? { column: 'price', message: 'No' } : undefined) }, '1,2.50,,,'],
  ['a zone', [['id', 'at'], [1, '2024-03-15T12:00:00Z']], { zone: 'Europe/Berlin' }, '1,,,,2024-03-15 13:00:00'],
];

test.each(CASES)('a workbook with %s', async (_, rows, grant, last) => {
  const [book, url] = [sheet(...rows), await serve(grant)];
  const direct = await outcome((options) => importFile(pg.db, 't', book, { ...grant, ...options }));
  expect(await outcome((options) => upload(url, 't', book, options))).toEqual(direct);
  expect(direct.result.code ?? direct.rows.at(-1)).toBe(last);
});

const start = (...names) => ({
  type: 'start',
  format: 'csv',
  rules: 'spreadsheet',
  delimiter: ',',
  names,
  named: true,
  text: '',
});
const row = (line, ...cells) => ({ type: 'row', line, cells, exact: [], errorCells: [], text: cells.join() });
const END = { type: 'end', warnings: [] };
const written = (...entries) => bytesOf(writeTypedRows([entries]));

test('typed rows reach no hidden column, and overrule no grant', async () => {
  const url = await serve({ allowColumns: ['id', 'price'], dialect: { decimal: ',' }, maxRowBytes: 2000 });
  const send = async (...entries) => {
    const bytes = await written(...entries);
    return outcome((options) => upload(url, 't', bytes, options));
  };
  const [hidden, absent] = [await send(start('note'), row(2, 'a'), END), await send(start('nope'), row(2, 'a'), END)];
  expect([hidden.result.code, hidden.result.message.replace('note', 'nope')]).toEqual(['42703', absent.result.message]);
  const styles = { type: 'styles', styles: [{ cell: 0, decimal: '.' }] };
  const sent = await send(start('price'), styles, row(2, '1.250'), row(3, '1\0'), row(4, '1', '2'), END);
  expect([sent.rows, sent.rejects.map(({ code }) => code)]).toEqual([[',1250,,,'], ['22021', '22P04']]);

  const forged = { type: 'bad', line: 2, code: '23505', reason: '', constraint: 't_pkey', text: '' };
  for (const [code, ...entries] of [
    ['DAMAGED_FILE', row(2, '1')],
    ['DAMAGED_FILE', row(2, '1'), END, row(3, '1'), END],
    ['DAMAGED_FILE', row(3, '1'), row(2, '1'), END],
    ['DAMAGED_FILE', forged, END],
    ['DAMAGED_FILE', ...new Array(9).fill(styles), END],
    ['54000', row(2, '1'.repeat(3000)), END],
  ])
    expect(await send(start('price'), ...entries)).toMatchObject({ result: { code }, rows: [] });
});

test('damaged typed rows are read or refused, and nothing else', async () => {
  const whole = await written(
    start('a', 'b'),
    { type: 'styles', styles: [{ cell: 1, decimal: ',', currency: '€' }] },
    row(2, 'é😀', '1,5'),
    { ...row(3, null, '1.125'), exact: [1], text: 'other' },
    row(4, '😀', null),
    { type: 'end', warnings: [{ code: 'HIDDEN_ROWS', message: 'm', count: 1 }] },
  );
  const read = (bytes) => bytesOf(convert(bytes, { from: 'auto', to: { format: 'csv' }, types: ['text', 'numeric'] }));
  expect(Buffer.from(await read(whole)).toString()).toBe('é😀,1.5\n,1.125\n😀,\n');
  // Digits and JSON's own marks keep a note readable, so that its fields are what is tried.
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('0123456789-.e[]{},"')));
  const changes = fc.array(fc.tuple(fc.integer({ min: 7, max: whole.length - 1 }), byte), {
    minLength: 1,
    maxLength: 2,
  });
  const codes = new Set();
  const property = fc.asyncProperty(changes, fc.option(fc.nat(whole.length), { freq: 2 }), async (changed, end) => {
    const bytes = Uint8Array.from(whole);
    for (const [at, value] of changed) bytes[at] = value;
    const error = await read(end % 4 === 1 ? bytes.subarray(0, end) : bytes).then(
      () => undefined,
      (cause) => cause,
    );
    if (error) expect(error).toBeInstanceOf(CopyError);
    codes.add(error?.code ?? 'read');
  });
  await fc.assert(property, { numRuns: 3000, seed: 26, endOnFailure: true });
  expect([...codes]).toEqual(expect.arrayContaining(['read', 'DAMAGED_FILE', 'UNSUPPORTED_FILE']));
  expect([...codes].filter((code) => /CORE|STALE|FAILED/.test(code))).toEqual([]);
});
