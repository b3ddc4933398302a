// How a file's columns meet a table's.
import { CopyError, quoted } from '../base/error.js';
import type { Problem } from '../base/problem.js';
import type { HeadingTarget } from '../formats/csv/sniff/header.js';
import type { FileShape } from '../formats/csv/sniff/shape.js';
import { findRepeated } from './columns.js';
import {
  type ColumnMapping,
  columnChooser,
  isList,
  type Match,
  mappingHint,
  matchNames,
  nameFinder,
  unknownColumn,
} from './names.js';
import { type ColumnType, TEXT_TYPE } from './types.js';

export interface Target {
  /** Every column that a source may name. */
  columns: readonly { name: string; type: ColumnType }[];
  /** Those that a source with no names fills, in order. */
  positional: readonly string[];
  mapping: ColumnMapping | undefined;
}

export function checkListedColumns(list: readonly (string | null)[], names: readonly string[]): void {
  const listed = list.filter((name) => name !== null);
  const unknown = listed.find((name) => !names.includes(name));
  if (unknown !== undefined) throw unknownColumn(unknown, names);
  const column = findRepeated(listed);
  if (column !== undefined)
    throw new CopyError(`the column ${quoted(column)} is listed twice`, { code: '42701', column });
}

export const columnsByPosition = ({ mapping, positional }: Target): readonly (string | null)[] =>
  isList(mapping) ? mapping : positional;

export function headingTarget(target: Target): HeadingTarget {
  const { columns, mapping } = target;
  const findColumn = nameFinder(columns.map(({ name }) => name));
  const findKey = nameFinder(isList(mapping) ? [] : Object.keys(mapping ?? {}));
  return {
    namesColumn: (cell) => (findColumn(cell) ?? findKey(cell)) !== undefined,
    types: columnsByPosition(target).map((name) => columns.find((column) => column.name === name)?.type ?? TEXT_TYPE),
  };
}

/** `header` is the file's names, if it has any. `shape` is there under spreadsheet rules. */
export function matchColumns(
  header: readonly string[] | undefined,
  target: Target,
  line: number,
  shape?: FileShape,
): Match {
  const { mapping } = target;
  if (header && !isList(mapping)) {
    const spacers = Object.fromEntries(shape?.spacers.map((source) => [header[source], null]) ?? []);
    const names = target.columns.map(({ name }) => name);
    return matchNames(header, names, { ...mapping, ...spacers }, line);
  }
  const columns = [...columnsByPosition(target)];
  const refuse = (message: string): Match => ({ columns, errors: [new CopyError(message, { code: '22P04', line })] });
  if (mapping && !isList(mapping)) return refuse('columns maps the names of a header, and the file has no header');
  if (header && header.length !== columns.length)
    return refuse(`the header has ${header.length} names, and columns lists ${columns.length}`);
  return { columns, errors: [] };
}

/** Returns a function that gives a key's column, `null` to leave it out, or why a row with it is bad. */
export function keyMatcher({ columns, mapping }: Target): (key: string) => string | null | Problem {
  // A list picks exactly its keys, so that it can tell id from _id.
  if (isList(mapping)) return (key) => (mapping.includes(key) ? key : null);
  const names = columns.map(({ name }) => name);
  const [known, choose] = [new Set(names), columnChooser(names, mapping)];
  return (key) => {
    const column = choose(key);
    if (column === null || (column !== undefined && known.has(column))) return column;
    const { code, message, hint } = unknownColumn(column ?? key, names, column ? undefined : mappingHint(key));
    return { code, reason: message, hint, column: column ?? key };
  };
}
