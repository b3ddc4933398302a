// Which column each value of a JavaScript row fills.
import type { Problem } from '../../codec/errors.js';
import { isObjectRow } from '../../codec/row-packer.js';
import { isList, matchNames, namesOf } from '../../detect/names.js';
import { columnsByPosition, type Target } from '../../detect/target.js';
import { mustNotSplit, type Table, type TableColumn } from '../table.js';
import { type FilledColumn, type Layout, targetOf } from './layout.js';
import type { ImportOptions } from './options.js';

/** Rows of one shape can share a statement. */
export interface RowShape {
  /** For each value, its column or `null`, and its key in an object. */
  targets: readonly (string | null)[];
  keys: readonly string[];
}

const MAX_REMEMBERED = 256;
const NO_COLUMN: Problem = { code: '22P04', reason: 'the row fills no column of the table' };

/**
 * A key that an object lacks leaves its column to its default, and only a statement that omits the
 * column can do that. Where there is no default, NULL does as well, and the shape need not change.
 */
export class RowShapes {
  readonly #table: Table;
  readonly #target: Target;
  readonly #positional: RowShape;
  readonly #needsKey: ReadonlySet<string>;
  /** The columns that a statement may fill with NULL before any row has named them. */
  readonly #spare: readonly TableColumn[];
  readonly #hasConstants: boolean;
  readonly #byKeys = new Map<string, RowShape | Problem>();
  #lastKeys: readonly string[] | undefined;
  #lastShape: RowShape | undefined;

  constructor(table: Table, options: ImportOptions) {
    this.#target = targetOf(table, options);
    const targets = columnsByPosition(this.#target);
    this.#positional = { targets, keys: namesOf(targets) };
    this.#table = table;
    this.#hasConstants = Object.keys(options.set ?? {}).length > 0;
    // An update leaves the columns that a row does not supply as they are, and a view hides its table's defaults.
    const nullWillDo = options.onConflict?.action !== 'update' && table.kind !== 'v';
    const optional = table.columns.filter(({ hasDefault }) => nullWillDo && !hasDefault);
    this.#needsKey = new Set(table.columns.filter((column) => !optional.includes(column)).map(({ name }) => name));
    // A NOT NULL domain refuses a NULL even where a trigger would replace it.
    this.#spare = optional.filter(({ insertable, notNull, serverJudges }) => insertable && !(notNull && serverJudges));
  }

  /** Adds the spare columns, where the statement would have none, or where objects must share one. */
  widen(shape: RowShape, filled: FilledColumn[]): Layout {
    const { columns: all } = this.#table;
    const widens = shape !== this.#positional && (filled.length === 0 || mustNotSplit(this.#table));
    if (!widens) return { columns: filled, binary: false };
    const columns = all.flatMap((column): FilledColumn[] => {
      const own = filled.find((one) => one.column === column);
      if (own) return [own];
      return this.#spare.includes(column) ? [{ column, source: { constant: null } }] : [];
    });
    const mayChange = all.some((column) => !column.generated && !this.#spare.includes(column));
    return { columns, binary: false, mayChange };
  }

  /** `current` is kept wherever it will do. */
  of(row: unknown, current: RowShape | undefined): RowShape | Problem {
    if (!isObjectRow(row)) return this.#positional;
    const { mapping } = this.#target;
    const keys = isList(mapping)
      ? mapping.filter((key): key is string => key !== null && hasKey(row, key))
      : Object.keys(row);
    if (current && current === this.#lastShape && sameList(keys, this.#lastKeys)) return current;

    const exact = this.#shapeOf(keys);
    if ('code' in exact) return exact;
    this.#lastKeys = keys;
    this.#lastShape = current && current !== this.#positional ? this.#merge(current, exact) : exact;
    return this.#lastShape;
  }

  #shapeOf(keys: readonly string[]): RowShape | Problem {
    const id = JSON.stringify(keys);
    let shape = this.#byKeys.get(id);
    if (shape) return shape;
    const { columns, mapping } = this.#target;
    const { columns: targets, errors } = matchNames(
      keys,
      columns.map(({ name }) => name),
      isList(mapping) ? {} : mapping,
    );
    const [error] = errors;
    const fillsColumn =
      this.#hasConstants ||
      this.#spare.length > 0 ||
      this.#table.columns.some(({ name, generated }) => !generated && targets.includes(name));
    if (error) shape = { code: error.code, reason: error.message, column: error.column, hint: error.hint };
    else shape = fillsColumn ? { targets, keys } : NO_COLUMN;
    if (this.#byKeys.size >= MAX_REMEMBERED) this.#byKeys.clear();
    this.#byKeys.set(id, shape);
    return shape;
  }

  /** Keeps the current columns that may be NULL, so that sparse objects soon settle on one shape. */
  #merge(current: RowShape, exact: RowShape): RowShape {
    const kept = current.keys.flatMap((key, index) => {
      const target = current.targets[index] ?? null;
      const optional = target === null || (!this.#needsKey.has(target) && !exact.targets.includes(target));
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
const hasKey = (row: object, key: string) => Object.hasOwn(row, key) || (key in row && !(key in Object.prototype));

function sameList(a: readonly string[], b: readonly string[] | undefined): boolean {
  if (a.length !== b?.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}
