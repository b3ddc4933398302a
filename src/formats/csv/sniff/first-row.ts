// With no table to go by: whether a file's first row is names or data, and whether that is only a guess.
import { simplify } from '../../../schema/names.js';
import type { Body } from './body.js';
import { countFilled, type SampleRow, trimmedCells } from './sample.js';

const COMMON_NAME =
  /^(id|key|code|sku|name|title|label|text|value|type|kind|status|note|notes|comment|description|category|city|country|email|nom|nombre)$|.(name|id|code)$/;

/** "de_DE" and "en_GB" are both a_A. */
const shapeOf = (cell: string) =>
  cell
    .slice(0, 100)
    .replace(/\p{Lu}+/gu, 'A')
    .replace(/\p{Ll}+/gu, 'a')
    .replace(/\d+/g, '0')
    .replace(/ .*/, '');

/** Above text alone, names show only by being common ones, or by being written otherwise than what is below them. */
function standsOut(row: SampleRow, below: readonly SampleRow[]): boolean {
  return trimmedCells(row).some(
    (cell, column) =>
      COMMON_NAME.test(simplify(cell)) ||
      (cell !== '' && !below.some(({ cells }) => shapeOf(cells[column]?.trim() ?? '') === shapeOf(cell))),
  );
}

export function judgeFirstRow(
  row: SampleRow,
  below: readonly SampleRow[],
  body: Body,
): { isNames: boolean; guessed: boolean } {
  if (!body.hasTypes) {
    const isNames = !body.recurs(row);
    return { isNames, guessed: isNames && below.length > 0 && !standsOut(row, below) };
  }
  const { values, words } = body.judge(row);
  if (words > 0 || body.isNumbering(row)) return { isNames: true, guessed: false };
  if (values > 0) return { isNames: body.hasOnlyYears(row, 'integers'), guessed: body.hasOnlyYears(row, 'years') };
  if (countFilled(row) === row.cells.length) return { isNames: true, guessed: false };
  // pandas and R leave the first name out, above the rows' numbers.
  const [first, ...names] = trimmedCells(row);
  const isNames = first === '' && !names.includes('') && !body.recurs(row);
  return { isNames, guessed: isNames && !standsOut(row, below) };
}
