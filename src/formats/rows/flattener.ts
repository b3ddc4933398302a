// Makes a flat object of a nested one, with the keys that `Nesting` gives its values.
import { isInstance } from '../../base/objects.js';
import type { Problem } from '../../base/problem.js';
import type { MemberSort } from '../../core/ndjson.js';
import type { Matcher } from '../../schema/matcher.js';
import type { Member, Nesting, Path } from '../../schema/nesting.js';
import { isObjectRow } from './row-packer.js';
import { hasKey } from './row-shapes.js';

/** Keys that are left out may never repeat. Past this many, all are forgotten and asked anew. */
const MAX_REMEMBERED = 8192;

type Row = Record<string, unknown>;
type Members = Map<string, Partial<Record<MemberSort, Member & { members: Members }>>>;

/** An instance of a class, such as a decimal number, is one value. Only a path leads into it. */
function sortOf(value: unknown): MemberSort {
  if (value === null) return 'null';
  if (typeof value !== 'object' || !isObjectRow(value)) return 'value';
  return isInstance(value) ? 'wrapper' : 'object';
}

export class Flattener {
  readonly #nesting: Nesting;
  readonly #matcher: Matcher;
  readonly #members: Members = new Map();
  #remembered = 0;
  #isFirst = true;
  /** Those of the row at hand. */
  readonly #nulls: Path[] = [];

  constructor(nesting: Nesting, matcher: Matcher) {
    this.#nesting = nesting;
    this.#matcher = matcher;
  }

  flatten(row: Row): { row: Row } | Problem {
    if (this.#remembered > MAX_REMEMBERED) {
      this.#members.clear();
      this.#remembered = 0;
    }
    const flat = {} as Row;
    const own = Object.keys(row);
    const { onlyKeys } = this.#matcher;
    const names = onlyKeys ? [...new Set([...own, ...onlyKeys.filter((key) => hasKey(row, key))])] : own;
    // Left as it is, an instance that has only getters is refused.
    if (names.length === 0) return { row };
    this.#nulls.length = 0;
    const problem = this.#add(flat, row, names, undefined, this.#members);
    if (problem) return problem;
    // A new table needs a column from its first row.
    if (this.#isFirst && Object.keys(flat).length === 0) this.#nesting.settleNulls();
    this.#isFirst = false;
    if (this.#nulls.length > 0) this.#addNulls(flat);
    return { row: flat };
  }

  #add(flat: Row, object: Row, names: string[], parent: Path | undefined, members: Members): Problem | undefined {
    for (const name of names) {
      const value = object[name];
      if (value === undefined) continue;
      const member = this.#member(members, parent, name, sortOf(value));
      const { key, problem, opened, nulled } = member;
      if (problem) return problem;
      if (key !== undefined && !(member.dotted === 'path' && Object.hasOwn(flat, key))) put(flat, key, value);
      if (nulled) this.#nulls.push(nulled);
      const inner = opened && this.#add(flat, value as Row, Object.keys(value as Row), opened, member.members);
      if (inner) return inner;
    }
    return undefined;
  }

  #member(members: Members, parent: Path | undefined, name: string, sort: MemberSort) {
    const sorts = members.get(name) ?? {};
    if (!sorts[sort]) {
      sorts[sort] = { ...this.#nesting.member(parent, name, sort), members: new Map() };
      members.set(name, sorts);
      this.#remembered++;
    }
    return sorts[sort];
  }

  /** Two keys may spell one column, and a null gives way to a value under either. */
  #addNulls(flat: Row): void {
    const filled = new Set(Object.keys(flat).map(this.#columnOf));
    for (const key of this.#nulls.flatMap((path) => this.#nesting.keysBelow(path))) {
      if (Object.hasOwn(flat, key) || filled.has(this.#columnOf(key))) continue;
      filled.add(this.#columnOf(key));
      put(flat, key, null);
    }
  }

  readonly #columns = new Map<string, string>();

  readonly #columnOf = (key: string): string => {
    const column = this.#columns.get(key) ?? this.#matcher.known?.columnOf(key);
    if (column) this.#columns.set(key, column);
    return column ?? key;
  };

  /** After the last row. */
  finish(): void {
    this.#matcher.byKeys(this.#nesting.settleNulls());
  }
}

function put(row: Row, key: string, value: unknown): void {
  if (key === '__proto__') Object.defineProperty(row, key, { value, enumerable: true, configurable: true });
  else row[key] = value;
}
