// Small made-up files, each standing for a kind, and what importFile must do with them.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { importFile } from '../../src/index.ts';
import { inChunks } from '../support/bytes.js';
import { useDatabase } from '../support/database.js';
import { MORE_CASES } from './more-cases.js';

const pg = useDatabase();
const cases = [...JSON.parse(readFileSync(new URL('import-cases.json', import.meta.url), 'utf8')), ...MORE_CASES];
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

function expectFields(actual, { match, ...fields }) {
  expect(actual).toMatchObject(fields);
  if (match) expect(`${actual.message} ${actual.hint ?? ''}`).toMatch(new RegExp(match, 'i'));
}

describe.each([
  ['as a Blob', (bytes) => new Blob([bytes]), 'auto'],
  ['in tiny chunks, as text', (bytes) => inChunks(bytes, bytes.length > 1000 ? 997 : 1), 'text'],
])('%s', (_, sourceOf, wire) => {
  test.each(cases.map((one) => [one.name, one]))('%s', async (_name, one) => {
    if (one.table) await pg.sql(`CREATE TABLE t (${one.table}); ${one.setup ?? ''}`);
    const rejects = [];
    const options = { wire, ...one.options, onReject: (reject) => rejects.push(reject) };
    const importing = importFile(pg.db, 't', sourceOf(Buffer.from(one.file, one.encoding ?? 'utf8')), options);
    if (one.error) {
      expectFields(
        await importing.then(
          () => 'no error',
          (error) => error,
        ),
        one.error,
      );
    } else {
      const result = await importing;
      // A row that got lost would count as skipped.
      expect(result).toMatchObject({
        ...(!options.onConflict && { skipped: 0 }),
        rejected: rejects.length,
        ...one.result,
      });
      if (one.warnings) expect(result.warnings.map(({ code }) => code).sort()).toEqual(one.warnings);
    }
    expect(rejects).toHaveLength(one.rejects?.length ?? 0);
    for (const [index, expected] of (one.rejects ?? []).entries()) expectFields(rejects[index], expected);
    if (one.table || !one.error)
      expect(sorted(await pg.rows(one.query ?? 'SELECT * FROM t'))).toEqual(sorted(one.rows ?? []));
    if (one.types)
      expect(
        (
          await pg.rows(
            "SELECT atttypid::regtype FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY attnum",
          )
        ).flat(),
      ).toEqual(one.types);
  });
});
