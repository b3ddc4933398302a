// Maps each value of a JavaScript row to its column. Objects share one shape for as long as they can,
// so { id, note } and then { id } stay in one batch, where the second has a cell that is marked as missing.
import { isInstance } from '../../base/objects.js';
import { asProblem, type Problem } from '../../base/problem.js';
import { defaultName } from '../../schema/columns.js';
import { type Destination, isProblem, type Matcher } from '../../schema/matcher.js';
import { repeatedName } from '../../schema/names.js';
import { isObjectRow } from './row-packer.js';

export interface RowShape {
  /** For each value that is wanted, its column and its key in an object. */
  columns: readonly Destination[];
  keys: readonly string[];
  /** For arrays: the length that one must have, and where each wanted value is in it. */
  positions?: { length: number; of: readonly number[] } | undefined;
}

/** Why an object that fills just these columns is bad, if it is. */
export type KeyCheck = (columns: readonly string[]) => Problem | undefined;

const MAX_REMEMBERED = 256;

// Its values may all be behind getters, and it would load as a row of defaults.
const NO_OWN_KEYS = {
  code: '22P04',
  reason: 'the row is an instance of a class, with no keys of its own',
  hint: 'To read its getters, list them in columns.',
};

const NO_NAMES = { code: '22P04', reason: 'the row has no values to create the table from' };

export class RowShapes {
  readonly #matcher: Matcher;
  readonly #check: KeyCheck | undefined;
  readonly #byKeys = new Map<string, RowShape | Problem>();
  #positional: RowShape | undefined;
  /** Whether the columns are still to be named by the first row that has any values. */
  #unnamed: boolean;
  #lastKeys: readonly string[] | undefined;
  #lastShape: RowShape | undefined;

  constructor(matcher: Matcher, check: KeyCheck | undefined) {
    this.#matcher = matcher;
    this.#check = check;
    this.#unnamed = !matcher.heading && !matcher.onlyKeys;
  }

  /** The keys of the last object that was given a shape. */
  get lastKeys(): readonly string[] {
    return this.#lastKeys ?? [];
  }

  /** `current` is kept wherever it will do. */
  of(row: unknown, current: RowShape | undefined): RowShape | Problem {
    if (this.#unnamed && !((Array.isArray(row) || isObjectRow(row)) && definedKeys(row).length > 0)) return NO_NAMES;
    this.#unnamed = false;
    if (!isObjectRow(row)) {
      this.#positional ??= this.#shapeOfArray(Array.isArray(row) ? row.length : 0);
      return this.#positional;
    }
    const { onlyKeys } = this.#matcher;
    const keys = onlyKeys?.filter((key) => hasKey(row, key) && row[key] !== undefined) ?? definedKeys(row);
    if (keys.length === 0 && !onlyKeys && isInstance(row) && Object.keys(row).length === 0) return NO_OWN_KEYS;
    if (current && current === this.#lastShape && sameList(keys, this.#lastKeys)) return current;

    const exact = this.#shapeOfKeys(keys);
    if ('code' in exact) return exact;
    this.#lastKeys = keys;
    this.#lastShape = current && !current.positions ? merge(current, exact) : exact;
    return this.#lastShape;
  }

  #shapeOfArray(length: number): RowShape {
    const names = Array.from({ length }, (_, index) => defaultName(index));
    const { destinations } = this.#matcher.byHeader({ names, named: false });
    const of = destinations.flatMap((destination, at) => (destination ? at : []));
    const columns = destinations.filter((destination) => destination !== null);
    return { columns, keys: columns.map(({ name }) => name), positions: { length: destinations.length, of } };
  }

  #shapeOfKeys(keys: readonly string[]): RowShape | Problem {
    const id = JSON.stringify(keys);
    const shape = this.#byKeys.get(id) ?? this.#match(keys);
    if (this.#byKeys.size >= MAX_REMEMBERED) this.#byKeys.clear();
    this.#byKeys.set(id, shape);
    return shape;
  }

  #match(all: readonly string[]): RowShape | Problem {
    const keyOf = new Map<string, string>();
    const columns: Destination[] = [];
    for (const [index, placement] of this.#matcher.byKeys(all).entries()) {
      if (isProblem(placement)) return placement;
      if (!placement) continue;
      const key = all[index] as string;
      const earlier = keyOf.get(placement.name);
      if (earlier !== undefined) return asProblem(repeatedName(earlier, key, placement.name));
      keyOf.set(placement.name, key);
      columns.push(placement);
    }
    return this.#check?.([...keyOf.keys()]) ?? { columns, keys: [...keyOf.values()] };
  }
}

/** Keeps the current columns that the new keys do not fill, so that sparse objects soon settle on one shape. */
function merge(current: RowShape, exact: RowShape): RowShape {
  if (exact.keys.every((key) => current.keys.includes(key))) return current;
  const filled = new Set(exact.columns.map(({ name }) => name));
  const isKept = (_: unknown, index: number) => !filled.has((current.columns[index] as Destination).name);
  return {
    keys: [...exact.keys, ...current.keys.filter(isKept)],
    columns: [...exact.columns, ...current.columns.filter(isKept)],
  };
}

/**
 * As in JSON, a key whose value is `undefined` does not count. `for … in` is the cheapest check that there is no such
 * key.
 */
function definedKeys(row: object): string[] {
  const values = row as Record<string, unknown>;
  for (const key in values)
    if (values[key] === undefined) return Object.keys(row).filter((own) => values[own] !== undefined);
  return Object.keys(row);
}

// A getter of the row's class counts, and what every object inherits does not.
export const hasKey = (row: object, key: string): boolean =>
  Object.hasOwn(row, key) || (key in row && !(key in Object.prototype));

function sameList(a: readonly string[], b: readonly string[] | undefined): boolean {
  if (a.length !== b?.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}
