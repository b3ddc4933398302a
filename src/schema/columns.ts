// Checks the `columns` and `types` options of the codec, and makes a list of columns from them.
import { CopyError, invalidOption } from '../base/error.js';
import { type ColumnType, noBinaryForm, parseTypeName, TEXT_TYPE } from './types.js';

/** PostgreSQL's limit on a target list, and that of wasm/batch.h. */
export const MAX_COLUMNS = 1664;

export interface Column {
  name: string;
  type: ColumnType;
}

export interface ColumnOptions {
  /** The columns' names. */
  columns?: readonly string[] | undefined;
  /** PostgreSQL's names of their types, such as `'int4'`, `'uuid[]'` or `'numeric(12,2)'`. */
  types?: readonly string[] | undefined;
}

/** What the caller has said of the columns, checked. */
export interface KnownColumns {
  names: readonly string[] | undefined;
  types: readonly ColumnType[] | undefined;
  width: number | undefined;
}

export const defaultName = (index: number): string => `column${index + 1}`;

export function checkWidth(width: number): void {
  if (width > MAX_COLUMNS) {
    throw new CopyError(`a row can have at most ${MAX_COLUMNS} columns, not ${width}`, { code: '54011' });
  }
}

export function checkNames(option: string, names: unknown): asserts names is readonly string[] {
  if (!Array.isArray(names) || names.some((name) => typeof name !== 'string')) {
    throw invalidOption(`${option} must be a list of names`);
  }
}

export function knownColumns({ columns: names, types: typeNames }: ColumnOptions, binary: boolean): KnownColumns {
  if (names !== undefined) checkNames('columns', names);
  if (typeNames !== undefined) checkNames('types', typeNames);
  const types = typeNames?.map(parseTypeName);
  if (names && types && names.length !== types.length) {
    throw invalidOption(`columns has ${names.length} names, and types has ${types.length}`);
  }
  const width = (names ?? types)?.length;
  if (width === 0) throw invalidOption(`${names ? 'columns' : 'types'} is empty`);
  checkWidth(width ?? 0);
  if (binary) {
    if (!types) throw invalidOption('the binary format needs types, since its data does not name them');
    const at = types.findIndex((type) => !type.known);
    const hint = "Use the text or CSV format. For an enum, give the type as 'text'.";
    if (at >= 0) throw noBinaryForm(names?.[at] ?? defaultName(at), types[at]?.name ?? '', hint);
  }
  return { names, types, width };
}

export function listColumns({ names, types }: Omit<KnownColumns, 'width'>, width: number): Column[] {
  return Array.from({ length: width }, (_, i) => ({
    name: names?.[i] ?? defaultName(i),
    type: types?.[i] ?? TEXT_TYPE,
  }));
}

export const findRepeated = (names: readonly string[]): string | undefined =>
  names.find((name, index) => names.indexOf(name) !== index);
