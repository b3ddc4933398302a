// The server's own JSON parser says what each line holds, and which lines are bad.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { importFile } from '../../src/index.ts';
import { inChunks, onScalarTwin } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';

const pg = useDatabase();

const space = fc.constantFrom('', '', '', ' ', '\t', ' \r ');
const spaced = (arbitrary) => fc.tuple(space, arbitrary, space).map((parts) => parts.join(''));
const escapes = String.raw`\" \\ \/ \b \f \n \r \t \u00e9 \u0022 \u005C \ud83d\ude00`.split(' ');
const piece = fc.constantFrom(...escapes, ...'a b , { } [ ] : é 😀 null NULL'.split(' '), ' ', 'x'.repeat(15));
const string = fc.array(piece, { maxLength: 6 }).map((pieces) => `"${pieces.join('')}"`);
const number = fc.stringMatching(/^-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,22})?([eE][-+]?[0-9]{1,2})?$/);
const scalar = fc.oneof(string, number, fc.constantFrom('true', 'false', 'null'));
const list = (element, size) => fc.array(spaced(element), { maxLength: 3, ...size }).map((all) => `[${all}]`);
const object = (member) => fc.array(member, { maxLength: 5 }).map((all) => `{${all}}`);
const member = (key, value) => fc.tuple(spaced(key), spaced(value)).map((pair) => pair.join(':'));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, scalar, list(tie('value')), object(member(string, tie('value')))),
}));
const nullable = (arbitrary) => fc.oneof(arbitrary, fc.constant('null'));
const pair = { minLength: 2, maxLength: 2 };

const MEMBERS = [
  member(fc.constantFrom('"txt"', '"t\\u0078t"'), value),
  member(
    fc.constant('"doc"'),
    value.filter((text) => !text.startsWith('"')),
  ),
  member(fc.constant('"bin"'), value),
  member(fc.constant('"num"'), nullable(number)),
  member(fc.constant('"words"'), fc.oneof(list(scalar), list(list(scalar, pair), pair))),
  member(fc.constant('"nums"'), list(nullable(number))),
  member(fc.constant('"docs"'), list(fc.oneof(scalar, object(member(string, value))))),
  member(fc.constant('"unlisted"'), value),
];
const goodLine = spaced(object(fc.oneof(...MEMBERS)));

const splinter = fc.constantFrom(
  ...String.raw`" \ , : { } [ ] 0 - . e + \u0000 \ud83d \ude00 \x \u12 tru NaN ' /`.split(' '),
  '',
  '\x01',
  '\t',
  '\f',
);
const damagedLine = fc.tuple(goodLine, fc.nat(), fc.nat(2), splinter).map(([line, place, cut, text]) => {
  const characters = [...line];
  characters.splice(place % (characters.length + 1), cut, text);
  return characters.join('');
});

/** `judge` gives a row for a line that the server reads, and none for another. */
async function compare(columns, lineArbitrary) {
  await pg.sql(`CREATE TABLE t (${columns});
    CREATE FUNCTION judge(line text) RETURNS SETOF t LANGUAGE plpgsql AS $$ BEGIN
      RETURN NEXT json_populate_record(NULL::t, line::json);
    EXCEPTION WHEN data_exception THEN RETURN; END $$`);
  const names = columns.split(',').map((column) => column.trim().split(' ')[0]);
  const seen = { good: 0, bad: 0 };
  const run = async (lines, size, wire, twin) => {
    const judged = await pg.rows(
      'SELECT (SELECT r::text FROM judge(line) r) FROM json_array_elements_text($1) WITH ORDINALITY l(line, n) ORDER BY n',
      [JSON.stringify(lines)],
    );
    const rejected = [];
    const options = { dialect: { format: 'ndjson' }, columns: names, wire, onError: 'reject' };
    const source = inChunks(['{}', ...lines].join('\n'), size);
    const load = () => importFile(pg.db, 't', source, { ...options, onReject: ({ line }) => rejected.push(line - 2) });
    await pg.sql('TRUNCATE t');
    await (twin ? onScalarTwin(load) : load());
    expect(rejected).toEqual(judged.flatMap(([row], index) => (row === null ? index : [])));
    expect((await pg.rows('SELECT t::text FROM t ORDER BY ctid')).slice(1)).toEqual(
      judged.filter(([row]) => row !== null),
    );
    seen.bad += rejected.length;
    seen.good += lines.length - rejected.length;
  };
  const lines = fc.array(
    lineArbitrary.filter((line) => line.trim()),
    { minLength: 1, maxLength: 12 },
  );
  await fc.assert(
    fc.asyncProperty(lines, fc.constantFrom(1, 7, 4096), fc.constantFrom('binary', 'text'), fc.boolean(), run),
  );
  return seen;
}

test('good lines load as the server reads them', async () => {
  const { good } = await compare(
    'txt text, doc json, bin jsonb, num numeric, words text[], nums numeric[], docs jsonb[]',
    goodLine,
  );
  expect(good).toBeGreaterThan(100);
});

test('lines are refused where the server refuses them', async () => {
  const { good, bad } = await compare('txt text, words text, bin jsonb', fc.oneof(damagedLine, damagedLine, value));
  expect(Math.min(good, bad)).toBeGreaterThan(20);
});
