// How a file's columns meet a table's.
import { CopyError, quoted } from '../base/error.js';
import { findRepeated } from '../codec/columns.js';
import type { ColumnType } from '../codec/types.js';
import type { HeadingHints } from './header.js';
import { type ColumnMapping, isList, type Match, matchNames, nameFinder, unknownColumn } from './names.js';

export interface Target {
  /** Every column that a source may name. */
  columns: readonly { name: string; type: ColumnType }[];
  /** Those that a source with no names fills, in order. */
  positional: readonly string[];
  mapping: ColumnMapping | undefined;
}

export function checkListedColumns(listed: readonly string[], names: readonly string[]): void {
  const unknown = listed.find((name) => !names.includes(name));
  if (unknown !== undefined) throw unknownColumn(unknown, names);
  const column = findRepeated(listed);
  if (column !== undefined)
    throw new CopyError(`the column ${quoted(column)} is listed twice`, { code: '42701', column });
}

export const columnsByPosition = ({ mapping, positional }: Target): readonly string[] =>
  isList(mapping) ? mapping : positional;

export function headingTarget(target: Target): NonNullable<HeadingHints['target']> {
  const { columns, mapping } = target;
  const findColumn = nameFinder(columns.map(({ name }) => name));
  const findKey = nameFinder(isList(mapping) ? [] : Object.keys(mapping ?? {}));
  return {
    namesColumn: (cell) => (findColumn(cell) ?? findKey(cell)) !== undefined,
    types: columnsByPosition(target).map((name) => columns.find((column) => column.name === name)?.type as ColumnType),
  };
}

/** `header` is the file's names, if it has any. */
export function matchColumns(header: readonly string[] | undefined, target: Target, line: number): Match {
  const { mapping } = target;
  const names = target.columns.map(({ name }) => name);
  if (header && !isList(mapping)) return matchNames(header, names, mapping, line);
  const columns = [...columnsByPosition(target)];
  const refuse = (message: string): Match => ({ columns, errors: [new CopyError(message, { code: '22P04', line })] });
  if (!header)
    return mapping && !isList(mapping)
      ? refuse('columns maps the names of a header, and the file has no header')
      : { columns, errors: [] };
  if (header.length !== columns.length)
    return refuse(`the header has ${header.length} names, and columns lists ${columns.length}`);
  return { columns, errors: [] };
}
