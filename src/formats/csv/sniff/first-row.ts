// Decides whether a file's first row is a header or data, when there is no target table to compare its names with.
import { snakeCase } from '../../../schema/new-names.js';
import type { Body, RowKind } from './body.js';
import { countFilled, type SampleRow, trimmedCells } from './sample.js';

const COMMON_NAMES = `id key code sku name title label text value type kind status note comment description category city country
  email first last surname firstname lastname username user person customer client employee student author owner manager company team
  player department role job position group class subject topic tag item product brand model colour color size unit address street town
  state county province region district continent capital location place language currency gender sex word term definition meaning
  question answer source target from to parent child input output file path url link phone date time year month day genre artist album
  song film movie director species abbreviation symbol message summary field column variable
  nom prénom ville pays nombre apellido ciudad país nome cidade città vorname nachname stadt ort land bezeichnung naam namn navn`;
const COMMON_NAME = new RegExp(
  `^(${COMMON_NAMES.split(/\s+/).join('|')})s?(_?\\d)?$|(^|_)(name|id|code|type|title|description|number|category)(_|$)`,
);

/**
 * A signature of the cell's look: the case of its first word, and whether it has digits, is one letter or is a
 * sentence.
 */
function shapeOf(cell: string): string {
  const start = cell.slice(0, 100);
  const tests = [/^\p{Lu}/u, /^\p{Lu}{2}/u, /^\p{Ll}/u, /\d/, /^.$/, /(\s+\S+){4}/];
  return tests.map((test) => +test.test(start)).join('');
}

/**
 * Whether a row above columns of text looks like a header: it has a common column name, or is unlike the rows below.
 */
function standsOut(row: SampleRow, below: readonly SampleRow[], body: Body): boolean {
  const cells = trimmedCells(row);
  const isAlphabet = cells.length > 1 && 'abcdefghijklmnopqrstuvwxyz'.startsWith(cells.join('').toLowerCase());
  if (isAlphabet && !below.some((other) => trimmedCells(other).some((cell) => cells.includes(cell)))) return true;
  return cells.some((cell, column) => {
    const values = below.map((other) => other.cells[column]?.trim() ?? '').filter(Boolean);
    if (cell === '' || values.includes(cell)) return false;
    if (COMMON_NAME.test(snakeCase(cell))) return true;
    if (body.isTyped(column)) return false;
    const shapes = new Set(values.map(shapeOf));
    const hasFewValues = 5 * new Set(values).size <= values.length;
    return values.length > 0 && (hasFewValues || (!shapes.has(shapeOf(cell)) && 2 * shapes.size <= values.length + 1));
  });
}

/**
 * A stricter test, for a row in the middle of a file: half its cells are common names, or all are unlike those below.
 */
export function isMostlyNames(row: SampleRow, below: readonly SampleRow[], all: readonly SampleRow[]): boolean {
  const filled = [...trimmedCells(row).entries()].filter(([, cell]) => cell);
  const isCommon = ([column, cell]: [number, string]) =>
    COMMON_NAME.test(snakeCase(cell)) && !all.some(({ cells, line }) => line !== row.line && cells[column] === cell);
  const isUnlike = ([column, cell]: [number, string]) =>
    below.every(({ cells }) => shapeOf(cells[column]?.trim() ?? '') !== shapeOf(cell));
  return 2 * filled.filter(isCommon).length >= filled.length || (below.length > 1 && filled.every(isUnlike));
}

export function classifyFirstRow(row: SampleRow, below: readonly SampleRow[], body: Body): RowKind {
  const byLooks = () => (below.length === 0 || standsOut(row, below, body) ? 'names' : 'either');
  if (!body.hasTypes) return body.recurs(row) ? 'data' : byLooks();
  const numbering = body.numbering(row);
  if (numbering !== 'data') return numbering;
  const { values, words } = body.countValuesAndWords(row);
  if (words > 0) return values >= words || (words === 1 && body.saysNoValue(row)) ? byLooks() : 'names';
  if (values > 0) return 'data';
  // pandas and R leave the first name out, above the rows' numbers.
  const isWhole = countFilled(row) === row.cells.length || !trimmedCells(row).slice(1).includes('');
  return isWhole && !body.recurs(row) ? byLooks() : 'data';
}
