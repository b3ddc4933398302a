// Matches a header's names, or an object's keys, to a table's columns.

import { CopyError, invalidOption, quoted } from '../base/error.js';
import type { Problem } from '../base/problem.js';
import { asProblem } from '../base/problem.js';
import { editDistance } from '../base/similarity.js';
import { defaultName } from './columns.js';
import { createdNames } from './new-names.js';

export type ColumnList = readonly (string | null)[];

/**
 * Target columns in source order, or by the source's names. `null` leaves one out. A name may be a path, such as
 * `'actor.login'`, and `'*': null` leaves out all that has no column.
 */
export type ColumnMapping = ColumnList | Readonly<Record<string, string | null>>;

export const isList = (mapping: ColumnMapping | undefined): mapping is ColumnList => Array.isArray(mapping);

export const leavesRestOut = (mapping: ColumnMapping | undefined): boolean =>
  !isList(mapping) && mapping?.['*'] === null;

/** With `flatten`, an entry with a dot means only the path that it spells. Otherwise 'a.b_c' would take `a_b.c` too. */
export const exactEntries = (mapping: ColumnMapping | undefined, flatten: boolean | undefined): string[] =>
  flatten ? Object.keys(mapping ?? {}).filter((entry) => entry.includes('.')) : [];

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
export function simplify(name: string): string {
  if (name.length > LONGEST_LOOSE_NAME) return '';
  // Compiling Unicode's classes takes 10 ms, and most names are ASCII.
  return /^[\0-\x7f]*$/.test(name) ? name.toLowerCase().replace(/[^a-z\d]/g, '') : simplifyUnicode(name);
}

const simplifyUnicode = (name: string) =>
  name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}]/gu, '');

const PLAIN_LETTERS: Record<string, string> = { ß: 'ss', æ: 'ae', œ: 'oe', ø: 'o', ł: 'l', đ: 'd', ı: 'i' };

/** Strips Latin accents only, since the combining marks of other scripts are often vowels. */
const withoutAccents = (name: string): string =>
  simplify(name)
    .normalize('NFD')
    .replace(/[\u0300-\u036f]/g, '')
    .replace(/[ßæœøłđı]/g, (letter) => PLAIN_LETTERS[letter] as string);

/** As German is written without its umlauts. */
const withUmlautsSpelled = (name: string): string => withoutAccents(simplify(name).replace(/[äöü]/g, '$&e'));

const NORMALIZERS = [simplify, withoutAccents, withUmlautsSpelled];

/** Returns a function that says whether `nameFinder` could find a name for anything that begins with `start`. */
export function beginsLike(start: string): (name: string) => boolean {
  const starts = NORMALIZERS.map((normalize) => normalize(start));
  return (name) => NORMALIZERS.some((normalize, at) => normalize(name).startsWith(starts[at] as string));
}

/** Returns a function that finds a name exactly, or else ignoring case, spaces and punctuation, or else accents too. */
export function nameFinder(names: readonly string[]): (name: string) => string | undefined {
  const exact = new Set(names);
  const looser = NORMALIZERS.map((normalize) => {
    let loose: Map<string, string | undefined> | undefined;
    return (name: string) => {
      if (!loose) {
        loose = new Map();
        // A loose name that could mean two columns means neither.
        for (const one of exact) loose.set(normalize(one), loose.has(normalize(one)) ? undefined : one);
        loose.delete('');
      }
      return loose.get(normalize(name));
    };
  });
  let initials: Set<string | undefined> | undefined;
  return (name) => {
    if (exact.has(name)) return name;
    if (exact.has(name.trim())) return name.trim();
    // Detection asks about many cells that are data, and most of those show it by their first letter.
    initials ??= new Set([...exact].map((one) => withoutAccents(one)[0]));
    if (/^[a-z\d]/i.test(name) && !initials.has(name[0]?.toLowerCase())) return undefined;
    return looser[0]?.(name) ?? looser[1]?.(name) ?? looser[2]?.(name);
  };
}

// Limits the work of suggesting a name, since a source may have thousands of unknown names.
const MAX_COMPARED = 24;

/** A sentence to end a message with, or nothing. */
export function nearestHint(name: string, candidates: readonly string[]): string {
  const nearest = nearestOf(simplify(name.slice(0, 100)), candidates);
  return nearest === undefined ? '' : `. The nearest is ${quoted(nearest)}`;
}

export function unknownColumn(name: string, candidates: readonly string[], hint?: string, line?: number): CopyError {
  return new CopyError(`the table has no column ${quoted(name)}${nearestHint(name, candidates)}`, {
    code: '42703',
    column: name,
    hint,
    line,
  });
}

/** Of many candidates, only those that share the most letters with it are compared in full. */
function nearestOf(wanted: string, candidates: readonly string[]): string | undefined {
  const least = (list: readonly string[], count: number, measure: (one: string) => number) =>
    list
      .map((one) => [one, measure(one)] as const)
      .sort((a, b) => a[1] - b[1])
      .slice(0, count)
      .map(([one]) => one);
  const unshared = (one: string) => {
    let shared = 0;
    const lower = one.toLowerCase();
    for (let at = 1; at < wanted.length; at++) if (lower.includes(wanted.slice(at - 1, at + 1))) shared++;
    return one.length - 4 * shared;
  };
  const likely = candidates.length > MAX_COMPARED ? least(candidates, MAX_COMPARED, unshared) : candidates;
  return least(likely, 1, (one) => editDistance(wanted, simplify(one)))[0];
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

/**
 * Returns a function that finds a name's entry in `mapping`. An entry that is exactly in `header` matches no other
 * name.
 */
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

/** Returns a function that gives a name's column, from `mapping` or else by name. The column may not exist. */
function columnChooser(columns: readonly string[], mapping: Mapping = {}, header?: readonly string[], flatten = false) {
  const findEntry = entryFinder(mapping, header ?? exactEntries(mapping, flatten));
  const findColumn = nameFinder(columns);
  return (name: string): string | null | undefined => {
    const entry = findEntry(name);
    if (entry === undefined) return findColumn(name);
    // Keys come one by one, and a later row may spell this entry. So a key's own column comes first.
    return (header || entry === name ? undefined : findColumn(name)) ?? mapping[entry];
  };
}

type Chosen = string | null | undefined;

/** For each name its column, which may not exist. Long, repeated and reserved names go where `create` put them. */
export function chooseColumns(
  names: readonly string[],
  columns: readonly string[],
  mapping?: Mapping,
  isHeader = true,
  flatten = false,
): Chosen[] {
  const chosen = names.map(columnChooser(columns, mapping, isHeader ? names : undefined, flatten));
  const kept = chosen.filter((column) => column !== null);
  if (!kept.includes(undefined) && new Set(kept).size === kept.length) return chosen;
  const exists = new Set(columns);
  const findEntry = entryFinder(mapping ?? {}, [...names, ...exactEntries(mapping, flatten && !isHeader)]);
  const isMapped = names.map((name) => findEntry(name) !== undefined);
  const created = createdNames(names).find((made) => made.every((column, at) => isMapped[at] || exists.has(column)));
  if (created) return created.map((column, at) => (isMapped[at] ? chosen[at] : column));
  return leavesRestOut(mapping) ? chosen.map((column) => column ?? null) : chosen;
}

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

/** Names that have no entry in `mapping` are matched by name. */
export function matchNames(
  names: readonly string[],
  columns: readonly string[],
  mapping?: Mapping,
  line?: number,
): NameMatch {
  const chosen = chooseColumns(names, columns, mapping);
  const errors: CopyError[] = [];
  const found = chosen.map((column, index) => {
    const name = names[index] as string;
    const first = chosen.indexOf(column);
    if (column === null) return null;
    if (column === undefined || !columns.includes(column)) errors.push(unmatched(name, column, chosen, columns, line));
    else if (first < index) errors.push(repeatedName(names[first] as string, name, column, line));
    else return column;
    return null;
  });
  return { columns: found, errors };
}

/** For each key, its column, `null` to leave it out, or why a row with it is bad. */
export function matchKeys(keys: readonly string[], columns: readonly string[], mapping?: Mapping, flatten = false) {
  const chosen = chooseColumns(keys, columns, mapping, false, flatten);
  return chosen.map((column, index): string | null | Problem =>
    column === null || (column !== undefined && columns.includes(column))
      ? column
      : asProblem(unmatched(keys[index] as string, column, chosen, columns)),
  );
}
