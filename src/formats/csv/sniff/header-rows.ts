// Reads a header of several rows: merged cells, units, and rows that only repeat or underline it.

import { simplify } from '../../../schema/names.js';
import { type Body, meansNoValue, type RowKind } from './body.js';
import { countFilled, type SampleRow, trimmedCells } from './sample.js';

// It has no \p{…}, which would add 8 ms to the start of every import.
const UNIT = new RegExp(
  [
    '^[[(]\\D.*[\\])]$',
    '^[°%µ]',
    '^[A-Za-zµ-ӿ]{1,3}/[A-Za-zµ-ӿ]{1,3}[²³\\d]?$',
    '^([$¢-¥₠-₿]|EUR|USD|GBP|CHF|[kcmn]?m[²³]?|[km]?g|m?s|min|k?Hz|[kMh]?Pa|kWh?)$',
  ].join('|'),
);

const isDashes = (cell: string) => /^[-=:]+$/.test(cell);
const isUnit = (cell: string) => UNIT.test(cell) && !meansNoValue(cell);
const isNoName = (cell: string) => cell === '' || isDashes(cell);

/** The row with only some of its cells, so that `Body` checks those alone. */
const only = (row: SampleRow, keeps: (cell: string, column: number) => boolean): SampleRow => ({
  ...row,
  cells: trimmedCells(row).map((cell, column) => (keeps(cell, column) ? cell : null)),
});

/** In a column of text, "kg" is a value. */
const hasUnits = (row: SampleRow, body: Body) => body.isWords(only(row, isUnit));

const isUnits = (row: SampleRow, body: Body) =>
  hasUnits(row, body) && trimmedCells(row).every((cell) => isUnit(cell) || isNoName(cell));

/** Whether the row only restates or underlines the header, as questionnaire tools and SQL shells do. */
function addsNothing(row: SampleRow, header: SampleRow, body: Body): boolean {
  const cells = trimmedCells(row);
  if (cells.every(isDashes) && cells.some((cell) => cell.length > 1)) return cells.length > 1 || body.hasTypes;
  const names = trimmedCells(header).map(simplify);
  const restated = only(row, (cell, column) => {
    const name = names[column] ?? '';
    return name.length > 2 && simplify(cell).includes(name);
  });
  return countFilled(restated) > 1 && body.isWords(restated) && body.isWords(row);
}

/** A spreadsheet saves a merged cell as its text and then gaps, above a row that fills them. */
function continuesNames(row: SampleRow, above: SampleRow, body: Body): RowKind {
  const { values, words } = body.countValuesAndWords(only(row, (cell) => !isDashes(cell)));
  if (values > 0 || !body.hasTypes) return 'data';
  const cells = trimmedCells(row).slice(0, body.used);
  const upper = trimmedCells(above);
  const mostlyUnits = 2 * cells.filter((cell) => isUnit(cell) || isNoName(cell)).length > cells.length;
  if (words > 1 && mostlyUnits && hasUnits(row, body)) return 'names';
  if (countFilled(above) >= body.used || body.saysNoValue(row)) return 'data';
  const filledGaps = [...cells.keys()].filter((column) => cells[column] && !upper[column]);
  // With few typed columns to go by, each row must fill the other's gaps.
  if (cells[0] === '' && filledGaps.length > 0 && cells.every((cell, column) => cell || upper[column])) return 'names';
  if (words < 2) return 'data';
  // If the columns of values have their names already, these may be words in a row of data.
  return filledGaps.some((column) => body.isTyped(column)) ? 'names' : 'either';
}

function joinNames(rows: readonly SampleRow[]): string[] {
  const levels = rows.map((row, depth) => trimmedCells(row).map((cell) => (depth > 0 && isDashes(cell) ? '' : cell)));
  const names = (levels[0] ?? []).map(() => [] as string[]);
  levels.forEach((level, depth) => {
    let spanning = '';
    level.forEach((name, column) => {
      const hasBelow = levels.slice(depth + 1).some((lower) => lower[column]);
      const opensAbove = levels.slice(0, depth).some((upper) => upper[column]);
      spanning = name || (hasBelow && !opensAbove ? spanning : '');
      if (spanning) names[column]?.push(spanning);
    });
  });
  return names.map((parts) => parts.join(' '));
}

interface HeaderRows {
  headerRows: number;
  names: string[];
  /** The row below, if it may as well be more of the header as data. */
  unsure?: SampleRow | undefined;
}

function readRows(rows: readonly SampleRow[], body: Body, joins: boolean): HeaderRows {
  const [header, ...below] = rows as [SampleRow, ...SampleRow[]];
  const levels = [header];
  let headerRows = 1;
  // The last row is data, whatever it looks like.
  for (const row of below.slice(0, -1)) {
    if (row.cells.length !== header.cells.length) break;
    if (!addsNothing(row, header, body)) {
      const rowKind = isUnits(row, body) ? 'names' : joins && continuesNames(row, levels.at(-1) as SampleRow, body);
      if (rowKind === 'either') return { headerRows, names: joinNames(levels), unsure: row };
      if (rowKind !== 'names') break;
      if (joins) levels.push(row);
    }
    headerRows++;
  }
  return { headerRows, names: joinNames(levels) };
}

/** The header that starts with the first of `rows`, with each column's names joined. */
export const joinedHeader = (rows: readonly SampleRow[], body: Body): HeaderRows => readRows(rows, body, true);

/** The first row's names alone. A row of units below it is still no data. */
export const plainHeader = (rows: readonly SampleRow[], body: Body): HeaderRows => readRows(rows, body, false);
