// Rows of averages, and the value that a question about a footer gives for `skipFooter`.
import { expect, test } from 'vitest';
import { importFile } from '../../src/index.ts';
import { failure, file, inChunks } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';
import { many } from './case-forms.js';

const pg = useDatabase();
const load = (source, dialect) => importFile(pg.db, 't', source, { dialect });
const create = () => pg.sql('CREATE TABLE t (v text, n numeric, note text)');
const ROWS = 'v,n,note\na,10,x\nb,25,y\nc,36,z\n';

test.each([
  ...['Average', 'MEAN', 'Avg.', 'Durchschnitt', 'Moyenne', 'Promedio', 'Média'].map((label) => [
    label,
    `${ROWS}${label},23.67,\n`,
    1,
    3,
  ]),
  ['a rounded mean', `${ROWS}Average,24,\n`, 1, 3],
  ['a mean with a decimal comma', 'v;n;note\na;1,5;x\nb;2,25;y\nMittelwert;1,88;\n', 1, 2],
  ['a mean above a total', `${ROWS}Average,23.7,\nTotal,71,\n`, 2, 3],
  ['a mean far down', `v,n,note\n${many((i) => `a,${i},some text`)}Average,9999.5,\n`, 1, 20_000],
  ['blank lines', `${ROWS}\nTotal,71,\n\n,,\nSource: us,,\n\n`, 2, 3],
  ['a line break in a cell', `${ROWS}Total,71,"one\n\ntwo"\nSource,,"a\nb\n"\n`, 5, 3],
  ['CRLF', `${ROWS}Total,71,"one\ntwo"`.replaceAll('\n', '\r\n'), 2, 3],
  ['CR', `${ROWS}Total,71,"one\ntwo"\n`.replaceAll('\n', '\r'), 2, 3],
  ['rows of empty quotes', `${ROWS}Total,71,\n"","",""\nSource,,\n"","",""\n`, 4, 3],
  ['a repeated header', `${ROWS}Total,71,\nv,n,note\n`, 2, 3],
  ['a line break far down', `v,n,note\n${many(() => 'a,1,a longer text here')}Total,20000,"a\nb"\n`, 2, 20_000],
])('a footer stops the import, and the advised skipFooter leaves out just that: %s', async (_, text, lines, rows) => {
  await create();
  for (const source of [file(text), inChunks(text, text.length < 1000 ? 7 : 50_001)]) {
    const error = await failure(load(source));
    expect(error).toMatchObject({ code: 'AMBIGUOUS_FILE', question: { option: 'skipFooter', choices: [lines, 0] } });
  }
  expect(await load(file(text), { skipFooter: lines })).toMatchObject({ loaded: rows });
});

test('the advice includes the lines that are already left out, and a bad last row', async () => {
  await create();
  const text = `${ROWS}Total,71,\n"A note\nof two lines"\nEnd\n`;
  const options = { dialect: { skipFooter: 1 }, onError: 'reject' };
  const { question } = await failure(importFile(pg.db, 't', file(text), options));
  expect(question).toMatchObject({ choices: [4, 0], extraLines: 1 });
});

test.each([
  ['between others', 'v,n\nGood,30\nAverage,20\nPoor,10\n', 3],
  ['that is a mean, with data below', 'v,n\nGood,30\nFair,10\nAverage,20\nPoor,7\n', 4],
  ['that is no mean', 'v,n\nGood,30\nPoor,10\nAverage,22\n', 3],
  ['with its own id', 'note,v,n\n1,Good,30\n2,Poor,10\n3,Average,20\n', 3],
  ['in a long file', `v,n\n${many((i) => `${['Good', 'Average', 'Poor'][i % 3]},2`)}Average,2\n`, 20_001],
])('the rating Average is data: %s', async (_, text, loaded) => {
  await create();
  expect(await load(file(text))).toMatchObject({ loaded });
});
