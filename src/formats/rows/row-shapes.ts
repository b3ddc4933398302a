// Which column each value of a JavaScript row fills.
import type { Problem } from '../../base/problem.js';
import { isList, matchKeys, namesOf } from '../../schema/names.js';
import { columnsByPosition, type Target } from '../../schema/target.js';
import type { Table, TableColumn } from '../../transfer/catalog/table.js';
import { targetOf } from '../../transfer/import/layout.js';
import { type MissingKeys, NO_COLUMN } from '../../transfer/import/missing-keys.js';
import type { ImportOptions } from '../../transfer/import/options.js';
import { isObjectRow } from './row-packer.js';

/** Rows of one shape can share a statement. */
export interface RowShape {
  /** For each value, its column or `null`, and its key in an object. */
  targets: readonly (string | null)[];
  keys: readonly string[];
}

const MAX_REMEMBERED = 256;

// Its values may all be behind getters, and it would load as a row of defaults.
const NO_OWN_KEYS = {
  code: '22P04',
  reason: 'the row is an instance of a class, with no keys of its own',
  hint: 'To read its getters, list them in columns.',
};

/** The prototype of a plain object, from any realm, has none. */
const isInstance = (row: object): boolean => !!Object.getPrototypeOf(Object.getPrototypeOf(row) ?? Object.prototype);

/** Objects keep one shape for as long as the keys that they lack need no statement of their own. */
export class RowShapes {
  readonly positional: RowShape;
  readonly #columns: ReadonlyMap<string, TableColumn>;
  readonly #target: Target;
  readonly #missing: MissingKeys;
  readonly #byKeys = new Map<string, RowShape | Problem>();
  #lastKeys: readonly string[] | undefined;
  #lastShape: RowShape | undefined;

  constructor(table: Table, options: ImportOptions, missing: MissingKeys) {
    this.#target = targetOf(table, options);
    const targets = columnsByPosition(this.#target);
    this.positional = { targets, keys: namesOf(targets) };
    this.#columns = new Map(table.columns.map((column) => [column.name, column]));
    this.#missing = missing;
  }

  /** The keys of the last object that was given a shape. */
  get lastKeys(): readonly string[] {
    return this.#lastKeys ?? [];
  }

  /** The columns that objects of one shape fill, and those of the next do not. */
  lost(from: RowShape | undefined, to: RowShape): TableColumn[] {
    if (!from || from === this.positional || to === this.positional) return [];
    return from.targets.flatMap((name) => (name === null || to.targets.includes(name) ? [] : this.#column(name)));
  }

  #column(name: string): TableColumn {
    return this.#columns.get(name) as TableColumn;
  }

  /** `current` is kept wherever it will do. */
  of(row: unknown, current: RowShape | undefined): RowShape | Problem {
    if (!isObjectRow(row)) return this.positional;
    const { mapping } = this.#target;
    const keys = isList(mapping)
      ? mapping.filter((key): key is string => key !== null && hasKey(row, key))
      : Object.keys(row);
    if (keys.length === 0 && !isList(mapping) && isInstance(row)) return NO_OWN_KEYS;
    if (current && current === this.#lastShape && sameList(keys, this.#lastKeys)) return current;

    const exact = this.#shapeOf(keys);
    if ('code' in exact) return exact;
    this.#lastKeys = exact.keys;
    this.#lastShape = current && current !== this.positional ? this.#merge(current, exact) : exact;
    return this.#lastShape;
  }

  #shapeOf(keys: readonly string[]): RowShape | Problem {
    const id = JSON.stringify(keys);
    let shape = this.#byKeys.get(id);
    if (shape) return shape;
    const { columns, mapping } = this.#target;
    const { columns: targets, errors } = matchKeys(
      keys,
      columns.map(({ name }) => name),
      isList(mapping) ? {} : mapping,
    );
    const [error] = errors;
    const fillsColumn =
      this.#missing.fillsEmptyRow || targets.some((name) => name !== null && !this.#column(name).generated);
    if (error) shape = { code: error.code, reason: error.message, column: error.column, hint: error.hint };
    else shape = fillsColumn ? (this.#missing.unidentified(targets) ?? { targets, keys }) : NO_COLUMN;
    if (this.#byKeys.size >= MAX_REMEMBERED) this.#byKeys.clear();
    this.#byKeys.set(id, shape);
    return shape;
  }

  /** Keeps the current columns that need no key, so that sparse objects soon settle on one shape. */
  #merge(current: RowShape, exact: RowShape): RowShape {
    const kept = current.keys.flatMap((key, index) => {
      const target = current.targets[index] ?? null;
      const optional =
        target === null || (!this.#missing.needsKey(this.#column(target)) && !exact.targets.includes(target));
      return optional && !exact.keys.includes(key) ? [{ key, target }] : [];
    });
    if (
      exact.keys.length + kept.length === current.keys.length &&
      exact.keys.every((key) => current.keys.includes(key))
    )
      return current;
    return {
      keys: [...exact.keys, ...kept.map(({ key }) => key)],
      targets: [...exact.targets, ...kept.map(({ target }) => target)],
    };
  }
}

// A getter of the row's class counts, and what every object inherits does not.
export const hasKey = (row: object, key: string): boolean =>
  Object.hasOwn(row, key) || (key in row && !(key in Object.prototype));

function sameList(a: readonly string[], b: readonly string[] | undefined): boolean {
  if (a.length !== b?.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}
