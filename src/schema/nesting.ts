// Implements `flatten`, and the paths in `columns`. It decides which nested objects are opened into their members, and
// gives each nested value a key. Every format with nested values then matches those keys as it would a flat source's.
//
//   { actor: { login } }    has the key actor_login with flatten, or actor.login if `columns` has that entry
import { encodeText } from '../base/bytes.js';
import { CopyError, quoted } from '../base/error.js';
import type { Problem } from '../base/problem.js';
import type { MemberSort } from '../core/ndjson.js';
import { MAX_COLUMNS } from './columns.js';
import type { MappedNames } from './mapped-names.js';
import type { KnownKeys } from './matcher.js';
import {
  beginsLike,
  type ColumnMapping,
  entryFinder,
  exactEntries,
  isList,
  leavesRestOut,
  mappingHint,
} from './names.js';
import { MAX_NAME_BYTES, snakeCase } from './new-names.js';

/** No name of 63 bytes has more parts. */
const MAX_PATH_LENGTH = 32;
/** Each member of an object repeats the object's name. */
const MAX_OPENED_NAME = 1024;
/** All that a table's columns could need. */
const MAX_PATHS = MAX_PATH_LENGTH * MAX_COLUMNS;

/**
 * Shared by several files, by path id. For a path that has only been null, a function that makes it a column and
 * returns its key. `null` for a path that is known to be an object.
 */
type SharedNulls = Map<string, (() => string | undefined) | null>;

/** What the files of one import know together. */
export interface SharedNesting {
  nulls: SharedNulls;
  /** The path that each key with a column stands for. */
  paths: Map<string, Path>;
}

export interface NestingOptions {
  flatten?: boolean | undefined;
  columns?: ColumnMapping | undefined;
  shared?: SharedNesting | undefined;
  mappedNames?: MappedNames | undefined;
}

/** What to do with a member of an object, for one kind of value. With no field set, the member is left out. */
export interface Member {
  /** For the matcher, if the value is wanted as it is. */
  key?: string | undefined;
  /** Why a row with it is bad. */
  problem?: Problem | undefined;
  /** Set for an object whose members are to be asked about. */
  opened?: Path | undefined;
  /** Set for a null that may stand for an object. `keysBelow` says what it makes NULL. */
  nulled?: Path | undefined;
  /** A key named "a.b" has the same `key` as the path to b in a, and wins where a row has both. */
  dotted?: 'key' | 'path' | undefined;
}

export class Path {
  readonly length: number;
  /** Unique to this path, unlike `dotted` and `flat`. */
  readonly id: string;
  readonly dotted: string;
  readonly flat: string;

  /** `flattens` is whether it has a column without an entry in `columns`. */
  constructor(
    readonly parent: Path | undefined,
    name: string,
    readonly flattens: boolean,
  ) {
    this.length = (parent?.length ?? 0) + 1;
    this.id = parent ? `${parent.id}${name.length}:${name}` : `${name.length}:${name}`;
    this.dotted = parent ? `${parent.dotted}.${name}` : name;
    this.flat = parent ? `${parent.flat}_${name}` : name;
  }
}

function sameName(first: Path, second: Path, key: string): Problem {
  const nested = second.parent ? second : first;
  return {
    code: '42701',
    reason: `a name is repeated: ${quoted(first.dotted)} and ${quoted(second.dotted)} both flatten to ${quoted(key)}`,
    hint: `Map one of the two in columns, such as with columns: { ${quoted(nested.dotted)}: ${quoted(`${key}_2`)} }.`,
    column: key,
  };
}

function tooLong({ dotted }: Path): Problem {
  const reason = `${quoted(dotted)} flattens to a name of more than the ${MAX_NAME_BYTES} bytes that a column's may have`;
  return { code: '42622', reason, hint: mappingHint(dotted) };
}

function tooDeep(path: Path): Problem {
  let top = path;
  while (top.parent) top = top.parent;
  const reason = `${quoted(top.dotted)} nests deeper than the ${MAX_PATH_LENGTH} levels that can be flattened`;
  return { code: '54001', reason, hint: 'Give it a JSON column of its own, or leave it out in columns.' };
}

export class Nesting {
  readonly #flatten: boolean;
  readonly #mapping: Readonly<Record<string, string | null>>;
  readonly #findEntry: (key: string) => string | undefined;
  readonly #known: KnownKeys | undefined;
  /** For each path that an entry of `columns` passes through, those entries. */
  readonly #entriesByPrefix = new Map<string, string[]>();
  /** The keys that have a column or will get one, and the path that each stands for. */
  readonly #pathByKey = new Map<string, Path>();
  /** By a path's id: the keys that a null there makes NULL. */
  readonly #below = new Map<string, Set<string>>();
  /** By id: the paths that have had only null, and so may yet prove to be objects. */
  readonly #undecided = new Map<string, Path>();
  readonly #shared: SharedNesting | undefined;
  readonly #mappedNames: MappedNames | undefined;

  constructor({ flatten = false, columns = {}, shared, mappedNames }: NestingOptions, known: KnownKeys | undefined) {
    this.#shared = shared;
    this.#mappedNames = mappedNames;
    this.#flatten = flatten;
    this.#mapping = isList(columns) ? {} : columns;
    this.#findEntry = entryFinder(this.#mapping, exactEntries(columns, flatten));
    this.#known = known;
    for (const [entry, column] of Object.entries(this.#mapping)) {
      const names = column === null ? [] : entry.split('.', MAX_PATH_LENGTH);
      for (let count = 1; count < names.length; count++) {
        const start = names.slice(0, count).join('.');
        this.#entriesByPrefix.set(start, this.#entriesByPrefix.get(start) ?? []);
        this.#entriesByPrefix.get(start)?.push(entry);
      }
    }
  }

  /** Whether a key that has no column yet may get one. */
  get #makesColumns(): boolean {
    return !this.#known || !!this.#known.newName;
  }

  #keyOf(path: Path): string | undefined {
    if (!path.parent || Object.hasOwn(this.#mapping, path.dotted)) return path.dotted;
    return path.flattens ? path.flat : undefined;
  }

  /** `parent` is the `opened` of the member that has it. */
  member(parent: Path | undefined, name: string, sort: MemberSort): Member {
    const path = new Path(parent, name, parent?.flattens ?? this.#flatten);
    const key = this.#keyOf(path);
    const member = this.#member(path, name, key, sort);
    // A null may stand for an object, so it fills a column only through an entry of its own.
    const filling = sort !== 'null' ? member.key : this.#findEntry(key ?? '') && key;
    this.#mappedNames?.see([path.dotted], filling ? [filling] : []);
    return member;
  }

  #member(path: Path, name: string, key: string | undefined, sort: MemberSort): Member {
    const leadsToEntry = this.#entriesByPrefix.has(path.dotted);
    const staysWhole = key === undefined || !path.flattens || this.#staysWhole(path, key);
    if (sort === 'null' && (leadsToEntry || !staysWhole)) return this.#null(path, key, staysWhole);
    if (sort === 'object' && !staysWhole) {
      if (path.length >= MAX_PATH_LENGTH) return { problem: tooDeep(path) };
      if (path.flat.length > MAX_OPENED_NAME) return { problem: tooLong(path) };
      this.#undecided.delete(path.id);
      if (this.#makesColumns) {
        this.#keysAt(path);
        this.#shared?.nulls.set(path.id, null);
      }
      return { opened: path };
    }
    if (!leadsToEntry || sort === 'value') return this.#value(path, key);
    const isWanted = key !== undefined && this.#isWantedBesidePaths(key);
    return { ...(isWanted && this.#value(path, key)), opened: new Path(path.parent, name, false) };
  }

  /**
   * Whether an object that a mapped path leads into is also stored whole. It is not if it has no column, or if the
   * mapping gives its column to another key, as 'repo.name': 'repo' does.
   */
  #isWantedBesidePaths(key: string): boolean {
    if (Object.hasOwn(this.#mapping, key)) return true;
    const column = this.#known?.columnOf(key);
    if (column === undefined && !this.#makesColumns) return false;
    return !Object.values(this.#mapping).includes(column ?? this.#known?.newName?.(key) ?? key);
  }

  /** An object that `columns` names is taken or left out as one value. */
  #staysWhole(path: Path, key: string): boolean {
    if (this.#known?.keepsWhole(key) || this.#findEntry(key) !== undefined) return true;
    if (!leavesRestOut(this.#mapping) || !this.#known) return false;
    // None of its members is wanted, and it may have any number of keys.
    const wanted = [...this.#known.columns, ...Object.keys(this.#mapping)];
    return !wanted.some(beginsLike(path.flat));
  }

  #value(path: Path, key: string | undefined): Member {
    if (key === undefined) return {};
    const dotted = key === path.dotted && key.includes('.') ? (path.parent ? 'path' : 'key') : undefined;
    const column = this.#known?.columnOf(key);
    this.#undecided.delete(path.id);
    if (column === null || (column === undefined && !this.#makesColumns)) return { key, dotted };

    const earlier = this.#pathByKey.get(key) ?? this.#shared?.paths.get(key);
    if (earlier && earlier.id !== path.id && !(dotted && earlier.dotted === key))
      return { problem: sameName(earlier, path, key) };
    const isMade = column === undefined && !!path.parent && this.#findEntry(key) === undefined;
    if (isMade && encodeText(this.#known?.newName?.(key) ?? '').length > MAX_NAME_BYTES)
      return { problem: tooLong(path) };
    if (!this.#pathByKey.has(key)) this.#pathByKey.set(key, path);
    if (!earlier) this.#shared?.paths.set(key, path);
    for (let above: Path | undefined = path; above; above = above.parent) this.#keysAt(above).add(key);
    return { key, dotted };
  }

  #keysAt({ id }: Path): Set<string> {
    if (this.#below.size > MAX_PATHS)
      throw new CopyError(`the source has more than ${MAX_PATHS} different paths`, { code: '54011' });
    if (!this.#below.has(id)) this.#below.set(id, new Set());
    return this.#below.get(id) as Set<string>;
  }

  /**
   * Handles a null that may stand for an object. Its members are unknown, so they are inferred from the column names.
   */
  #null(path: Path, key: string | undefined, staysWhole: boolean): Member {
    const hasColumn = key !== undefined && (!!this.#known?.columnOf(key) || this.#pathByKey.get(key)?.id === path.id);
    const below = [...(this.#entriesByPrefix.get(path.dotted) ?? [])];
    // If `status` has its own column, `status_changed_at` is not one of its members.
    if (!staysWhole && !hasColumn) {
      const start = `${snakeCase(path.flat)}_`;
      const mapped = new Set(Object.values(this.#mapping));
      const names = [
        ...(this.#known?.columns ?? []).filter((name) => !mapped.has(name)),
        ...Object.keys(this.#mapping),
      ];
      for (const name of names) if (snakeCase(name).startsWith(start) && this.#known?.columnOf(name)) below.push(name);
    }
    // A path that no row has makes no column.
    for (const one of below) if (this.#known?.columnOf(one)) this.#keysAt(path).add(one);
    const isObject = below.length > 0 || this.#below.has(path.id);
    if (hasColumn || (this.#makesColumns ? staysWhole : !isObject)) return { ...this.#value(path, key), nulled: path };
    if (!isObject && this.#undecided.size <= MAX_COLUMNS) this.#undecided.set(path.id, path);
    return { nulled: path };
  }

  /** The keys that are NULL where that path is null, unless the row has them. More may come with each `member`. */
  keysBelow(path: Path): string[] {
    // `user_agent` may have proved to be a key of its own, and not a part of `user`.
    const isOwn = (key: string) => {
      const owner = this.#pathByKey.get(key);
      return !owner || owner.id.startsWith(path.id) || key.startsWith(`${path.dotted}.`);
    };
    return [...(this.#below.get(path.id) ?? [])].filter(isOwn);
  }

  /** The key of a null's own column, once it has one. */
  keyOfNull(path: Path): string | undefined {
    const key = this.#keyOf(path);
    return key !== undefined && this.#pathByKey.get(key)?.id === path.id ? key : undefined;
  }

  /** Call when no more rows will be sampled. The paths that have only been null become columns. Returns their keys. */
  settleNulls(): string[] {
    const paths = [...this.#undecided.values()];
    const shared = this.#shared?.nulls;
    const settle = (path: Path) => this.#value(path, this.#keyOf(path)).key;
    // A file that has nothing but nulls needs them for its columns.
    if (!shared || this.#pathByKey.size === 0) return paths.flatMap((path) => settle(path) ?? []);
    // Another file may yet show that they are objects.
    for (const path of paths) if (!shared.has(path.id)) shared.set(path.id, () => settle(path));
    return [];
  }
}
