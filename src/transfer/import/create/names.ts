// The names of a new table's columns.

import { CopyError, invalidOption, quoted } from '../../../base/error.js';
import { asProblem } from '../../../base/problem.js';
import { SAMPLE_BYTES } from '../../../input/lookahead.js';
import {
  type Destination,
  type Header,
  type KnownKeys,
  type Match,
  type Matcher,
  type Placement,
  takesObjects,
} from '../../../schema/matcher.js';
import type { ColumnList } from '../../../schema/names.js';
import {
  chooseColumns,
  entryFinder,
  exactEntries,
  isList,
  leavesRestOut,
  mappingHint,
  namesOf,
  unknownColumn,
} from '../../../schema/names.js';
import { namer, snakeCase } from '../../../schema/new-names.js';
import { restrictionsOf } from '../../restrictions.js';
import type { ImportContext } from '../context.js';
import { type ImportOptions, isTransformed } from '../options.js';
import type { GivenTypes } from './given-types.js';

/** `readRows` names its columns too, and has no connection. */
type Naming = Pick<ImportContext, 'options' | 'warnings'>;

const MAX_TABLE_COLUMNS = 1600;

export const styled = (name: string, { names }: ImportOptions) => (names === 'snake_case' ? snakeCase(name) : name);

/**
 * A column name for each of the source's names, or `null` where it is left out. `keyed` is given when the names are
 * keys of objects: `existing` has the columns so far, and `shared` those that a later key may also fill.
 */
export function newColumnNames(
  names: readonly string[],
  { options, warnings }: Naming,
  keyed?: { existing: readonly string[]; shared: readonly string[] },
): (string | null)[] {
  const { columns } = options;
  if (isList(columns) && names.length > 0 && names.length !== columns.length) {
    throw invalidOption(`the source has ${names.length} columns, and columns lists ${columns.length}`);
  }
  const mapping = isList(columns) ? {} : (columns ?? {});
  // A later row may have the exact key that a mapping entry names. So only an exact match drops a key, or renames a
  // late one.
  const isLate = !!keyed?.existing.length && !leavesRestOut(mapping);
  const exact = Object.keys(mapping).filter((entry) => keyed && (isLate || mapping[entry] === null));
  const unnamed = (name: string) => (leavesRestOut(mapping) ? null : styled(name, options));
  const findKey = entryFinder(mapping, [...names, ...exact, ...exactEntries(mapping, keyed && options.flatten)]);
  const wanted = isList(columns)
    ? columns
    : names.map((name) => (findKey(name) === undefined ? unnamed(name) : columns?.[findKey(name) as string]));
  const nameFor = namer(wanted, keyed?.existing);
  const given = new Map<string, string>();
  const mapped = new Set(Object.values(mapping));
  return wanted.map((name) => {
    if (name === null || name === undefined) return null;
    if (keyed?.shared.includes(name)) return name;
    // Keys that `columns` sends to one column share it, since each row may have only one of them.
    if (keyed && mapped.has(name) && given.has(name)) return given.get(name) as string;
    const chosen = nameFor(name);
    given.set(name, chosen);
    if (chosen !== name)
      warnings.add(
        'COLUMN_RENAMED',
        `${quoted(name)} became ${quoted(chosen)}, since it is too long, repeated or reserved`,
      );
    return chosen;
  });
}

/** For `addColumns`: a new column's name for each of the source's names that has no column, and `null` for the rest. */
export function addedColumnNames(
  names: readonly string[],
  existing: readonly string[],
  context: Naming,
  isHeader = true,
): (string | null)[] {
  const { options } = context;
  if (isList(options.columns))
    return options.columns.map((name) => (name !== null && !existing.includes(name) ? name : null));
  const wanted = chooseColumns(names, existing, options.columns, isHeader, options.flatten).map((column, at) =>
    column === undefined
      ? styled(names[at] as string, options)
      : column === null || existing.includes(column)
        ? null
        : column,
  );
  const nameFor = namer(wanted, existing);
  const added = wanted.map((name) => (name === null ? null : nameFor(name)));
  checkColumnCount(existing.length + added.filter((name) => name !== null).length);
  return added;
}

function checkColumnCount(count: number): void {
  if (count <= MAX_TABLE_COLUMNS) return;
  throw new CopyError(`a table can have at most ${MAX_TABLE_COLUMNS} columns, and the source has more keys`, {
    code: '54011',
  });
}

/** Makes a column of each name or key that a reader meets. */
export class NewNames implements Matcher {
  /** In the table's order. */
  readonly columns: string[] = [];
  readonly onlyKeys: string[] | undefined;
  readonly firstKeys: Matcher['firstKeys'];
  readonly known: KnownKeys;
  readonly #context: Naming;
  readonly #types: Pick<GivenTypes, 'destination'>;
  readonly #byKey = new Map<string, string | null>();

  constructor(context: Naming, types: Pick<GivenTypes, 'destination'>) {
    this.#types = types;
    const { columns } = context.options;
    const list = isList(columns) ? columns : undefined;
    this.#context = context;
    this.onlyKeys = list?.filter((name) => name !== null);
    this.firstKeys = { bytes: list ? 0 : SAMPLE_BYTES, take: (keys) => this.onlyKeys ?? keys };
    const mapping = isList(columns) ? {} : (columns ?? {});
    const findEntry = entryFinder(mapping, exactEntries(mapping, context.options.flatten));
    const newName = (key: string) => styled(key, context.options);
    this.known = {
      columns: this.onlyKeys ?? [],
      columnOf: (key) => {
        if (list) return list.includes(key) ? key : null;
        const isLeftOut = mapping[key] === null || (leavesRestOut(mapping) && findEntry(key) === undefined);
        return isLeftOut ? null : this.#byKey.get(key);
      },
      keepsWhole: (key) =>
        !!list?.includes(key) ||
        takesObjects(types.destination(newName(key)).type) ||
        isTransformed(context.options, newName(key)),
      newName,
    };
  }

  readonly knownNames = () => {
    const { columns } = this.#context.options;
    return isList(columns) ? namesOf(columns) : undefined;
  };

  #isSet(name: string): boolean {
    return Object.hasOwn(this.#context.options.set ?? {}, name);
  }

  #destinationOf(name: string | null | undefined): Destination | null {
    return typeof name === 'string' && !this.#isSet(name) ? this.#types.destination(name) : null;
  }

  /** The columns of `set` follow the source's first ones. */
  #add(names: readonly (string | null)[]): void {
    const set = Object.keys(this.#context.options.set ?? {});
    const known = new Set(this.columns);
    this.columns.push(
      ...new Set([...names, ...set].filter((name): name is string => name !== null && !known.has(name))),
    );
  }

  byHeader({ names }: Header): Match {
    // An array among objects fills the columns that they have made.
    const filled = this.columns.filter((name) => !this.#isSet(name));
    const listed = this.knownNames() && !this.columns.length ? this.#context.options.columns : undefined;
    const chosen = filled.length > 0 && !listed ? filled : newColumnNames(names, this.#context);
    this.#add(chosen);
    return { destinations: chosen.map((name) => this.#destinationOf(name)), errors: [] };
  }

  byKeys(keys: readonly string[]): Placement[] {
    const { options } = this.#context;
    const sees = (key: string) => this.columns.length === 0 || (restrictionsOf(options)?.canSee(key) ?? true);
    if (this.onlyKeys) this.#name(this.#byKey.size ? [] : namesOf(options.columns as ColumnList));
    else this.#name(keys.filter((key) => !this.#byKey.has(key) && sees(key)));
    return keys.map((key) => {
      const name = this.#byKey.get(key);
      if (this.onlyKeys || name === null) return this.#destinationOf(name);
      if (name !== undefined && (restrictionsOf(options)?.canSee(name) ?? true)) return this.#destinationOf(name);
      const visible = this.columns.filter((one) => restrictionsOf(options)?.canSee(one));
      return asProblem(unknownColumn(name ?? key, visible, mappingHint(key)));
    });
  }

  #name(keys: readonly string[]): void {
    if (keys.length === 0) return;
    const { columns: mapping = {}, set = {} } = this.#context.options;
    // Only columns that the options name can be shared. Any other column belongs to the one key that it was made for.
    const named = [...Object.values(mapping), ...Object.keys(set)];
    const shared = this.columns.filter((name) => named.includes(name));
    const chosen = newColumnNames(keys, this.#context, { existing: this.columns, shared });
    keys.forEach((key, index) => void this.#byKey.set(key, chosen[index] ?? null));
    this.#add(chosen);
    checkColumnCount(this.columns.length);
  }
}
