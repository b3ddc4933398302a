// Matches a header's names, or an object's keys, to a table's columns.

import { CopyError, invalidOption, quoted } from '../base/error.js';
import type { Problem } from '../base/problem.js';
import { asProblem } from '../base/problem.js';
import { editDistance } from '../base/similarity.js';
import { defaultName } from './columns.js';

export type ColumnList = readonly (string | null)[];

/** Target columns in source order, or by the source's names. `null` leaves one out. */
export type ColumnMapping = ColumnList | Readonly<Record<string, string | null>>;

export const isList = (mapping: ColumnMapping | undefined): mapping is ColumnList => Array.isArray(mapping);

/** The list, with a made-up name for each column that is left out. */
export const namesOf = (list: ColumnList): string[] => list.map((name, index) => name ?? defaultName(index));

export function checkMapping(mapping: ColumnMapping | undefined): void {
  if (mapping === undefined) return;
  const fits = (value: unknown) => typeof value === 'string' || value === null;
  if (typeof mapping === 'object' && mapping && !(mapping instanceof Map) && Object.values(mapping).every(fits)) return;
  throw invalidOption(
    "columns must be a list of columns, or an object that maps the source's names to them, with null to leave one out",
  );
}

// Any cell of the sample may be tried as a name, and some have megabytes.
const LONGEST_LOOSE_NAME = 1024;

/** Without case, spaces and punctuation. Empty for text that is too long to be a name. */
export const simplify = (name: string): string =>
  (name.length > LONGEST_LOOSE_NAME ? '' : name)
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}]/gu, '');

/** Returns a function that finds a name exactly, or else ignoring case, spaces and punctuation. */
export function nameFinder(names: readonly string[]): (name: string) => string | undefined {
  const exact = new Set(names);
  const loose = new Map<string, string | undefined>();
  // A loose name that could mean two columns means neither.
  for (const name of exact) loose.set(simplify(name), loose.has(simplify(name)) ? undefined : name);
  loose.delete('');
  return (name) => [name, name.trim()].find((one) => exact.has(one)) ?? loose.get(simplify(name));
}

export function unknownColumn(name: string, candidates: readonly string[], hint?: string, line?: number): CopyError {
  const wanted = simplify(name.slice(0, 100));
  const distance = (candidate: string) => editDistance(wanted, simplify(candidate));
  const [nearest] = candidates.map((one) => [one, distance(one)] as const).sort((a, b) => a[1] - b[1]);
  const suggestion = nearest ? `. The nearest is ${quoted(nearest[0])}` : '';
  return new CopyError(`the table has no column ${quoted(name)}${suggestion}`, {
    code: '42703',
    column: name,
    hint,
    line,
  });
}

export const mappingHint = (name: string): string =>
  `Map it in columns, or leave it out with columns: { ${quoted(name)}: null }.`;

export interface NameMatch {
  /** For each of the source's names, its column, or `null` if it has none. */
  columns: readonly (string | null)[];
  errors: CopyError[];
}

type Mapping = Readonly<Record<string, string | null>>;

const leadingMarks = (name: string) => /^[^\p{L}\p{N}]*/u.exec(name.trim())?.[0];

/** Returns a function that gives the entry of `mapping` that means a name. One that `header` spells means only that. */
export function entryFinder(mapping: Mapping, header: readonly string[] = []): (name: string) => string | undefined {
  const spelled = new Set(header.flatMap((name) => [name, name.trim()]));
  const findLoosely = nameFinder(Object.keys(mapping).filter((entry) => !spelled.has(entry)));
  return (name) => {
    if (Object.hasOwn(mapping, name)) return name;
    if (Object.hasOwn(mapping, name.trim())) return name.trim();
    const entry = findLoosely(name);
    // `_id` is not `id`, even in a file that has only one of them.
    return entry !== undefined && leadingMarks(entry) === leadingMarks(name) ? entry : undefined;
  };
}

/** Returns a function that gives a name's column as `mapping` has it, or else by name. It may not exist. */
function columnChooser(columns: readonly string[], mapping: Mapping = {}, header?: readonly string[]) {
  const [findEntry, findColumn] = [entryFinder(mapping, header), nameFinder(columns)];
  return (name: string): string | null | undefined => {
    const entry = findEntry(name);
    if (entry === undefined) return findColumn(name);
    // Keys come one by one, and a later row may spell this entry. So a key's own column comes first.
    return (header || entry === name ? undefined : findColumn(name)) ?? mapping[entry];
  };
}

type Chosen = string | null | undefined;

/** Says that a name has no column, and suggests one that nothing else fills. */
function unmatched(name: string, column: Chosen, chosen: readonly Chosen[], columns: readonly string[], line?: number) {
  const taken = new Set(chosen);
  const free = columns.filter((one) => !taken.has(one));
  return unknownColumn(column ?? name, free.length ? free : columns, column ? undefined : mappingHint(name), line);
}

export function repeatedName(first: string, second: string, column: string, line?: number): CopyError {
  const both = `${quoted(first)} and ${quoted(second)}`;
  const hint = 'Give columns as a list, in the order of the source, or map one of the two in columns.';
  const message = `a name is repeated: ${both} both mean the column ${quoted(column)}`;
  return new CopyError(message, { code: '42701', column, hint, line });
}

/** Names that `mapping` leaves out are matched by name. */
export function matchNames(
  names: readonly string[],
  columns: readonly string[],
  mapping?: Mapping,
  line?: number,
): NameMatch {
  const chosen = names.map(columnChooser(columns, mapping, names));
  const errors: CopyError[] = [];
  const found = chosen.map((column, index) => {
    const [name, first] = [names[index] as string, chosen.indexOf(column)];
    if (column === null) return null;
    if (column === undefined || !columns.includes(column)) errors.push(unmatched(name, column, chosen, columns, line));
    else if (first < index) errors.push(repeatedName(names[first] as string, name, column, line));
    else return column;
    return null;
  });
  return { columns: found, errors };
}

/** For each key, its column, `null` to leave it out, or why a row with it is bad. */
export function matchKeys(keys: readonly string[], columns: readonly string[], mapping?: Mapping) {
  const chosen = keys.map(columnChooser(columns, mapping));
  return chosen.map((column, index): string | null | Problem =>
    column === null || (column !== undefined && columns.includes(column))
      ? column
      : asProblem(unmatched(keys[index] as string, column, chosen, columns)),
  );
}
