import { expect, test, vi } from 'vitest';
import * as workbooks from '../../src/formats/xlsx/workbook.ts';
import * as zips from '../../src/input/zip.ts';
import { MatchMemory } from '../../src/widget/memory.ts';
import { Review } from '../../src/widget/review.ts';
import { workbookParts, zip } from '../support/formats.js';

vi.mock('../../src/formats/xlsx/workbook.ts', { spy: true });
vi.mock('../../src/input/zip.ts', { spy: true });

const columns = ['kind', 'name'].map((name) => ({ name, label: name, type: 'text', required: false }));

test("a workbook is opened once, whatever is chosen, and no sheet gets another's merged cells", async () => {
  const rows = [
    ['kind', 'name'],
    ['tap', 'a'],
    [null, 'b'],
  ];
  const parts = workbookParts({ Merged: rows, Plain: rows });
  const merges = '$&<mergeCells><mergeCell ref="A2:A3"/></mergeCells>';
  parts['xl/sheet0.xml'] = parts['xl/sheet0.xml'].replace('</sheetData>', merges);
  const destination = { columns, terms: { dialect: {} } };
  const surroundings = { destination, memory: new MatchMemory(), place: { gateway: '', table: 't' } };
  const review = new Review(new File([zip(parts)], 'a.xlsx'), surroundings, { dialect: {} });
  const kinds = [];
  for (const sheet of ['Merged', 'Plain', 'Merged']) {
    review.answer('sheet', sheet);
    const dropped = new AbortController();
    const reading = review.read(dropped.signal);
    dropped.abort();
    await expect(reading).rejects.toBe(dropped.signal.reason);
    const { signal } = new AbortController();
    await review.read(signal);
    await review.readFurther(signal);
    kinds.push(review.reading.rows[1][0]);
  }
  expect(kinds).toEqual(['tap', null, 'tap']);
  expect([zips.listZip.mock.calls.length, workbooks.openWorkbook.mock.calls.length]).toEqual([1, 1]);
});
