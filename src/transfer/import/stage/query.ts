// Builds the SQL through which a statement reads a stage's rows. There are three views of them, each with the table's
// own column names, so that the expressions of its constraints apply as they stand:
//
//   supplied    the values that the source gave, and NULL where it gave none
//   proposed    what a new row would hold: also the defaults and the generated columns
//   resulting   what the row would hold after the import: in an update, also the stored values that it leaves alone
import type { Parameter } from '../../../drivers/driver.js';
import { oidOf } from '../../../schema/types.js';
import type { TargetColumn } from '../../catalog/table.js';
import { identifier } from '../../sql.js';
import type { Key } from './constraints.js';
import type { Rows } from './rows.js';
import type { Stage } from './stage.js';
import { MASK_SLOT, type Slot } from './staged-piece.js';
import type { Target } from './target.js';

const REGCLASS_OID = 2205;

/** By OID, the input functions of the built-in types that take a modifier. */
const INPUT_FUNCTIONS: Record<number, string> = {
  1042: 'bpcharin',
  1043: 'varcharin',
  1083: 'time_in',
  1114: 'timestamp_in',
  1184: 'timestamptz_in',
  1186: 'interval_in',
  1266: 'timetz_in',
  1560: 'bit_in',
  1562: 'varbit_in',
  1700: 'numeric_in',
};

/**
 * Reads text as COPY would. A cast will not do for a type with a modifier: one to varchar(5) cuts the value, and one to
 * the bare type leaves keys unrounded and ignores an interval's fields.
 */
export function readSql(value: string, { type, baseOid, baseTypeSql, modifier }: TargetColumn): string {
  const cast = `${value}::${baseTypeSql}`;
  const text = `pg_catalog.textout(${value})`;
  // Its cast from text takes no OID.
  if (baseOid === REGCLASS_OID) return `pg_catalog.regclassin(${text})`;
  if (modifier < 0) return cast;
  if (!type.array) {
    const input = INPUT_FUNCTIONS[baseOid];
    return input ? `pg_catalog.${input}(${text}, 0, ${modifier})` : cast;
  }
  // array_in's result gets a type only by way of text, which could lose a time's zone. So it only checks,
  // except for intervals, where the modifier changes the reading.
  const { elementOid } = type.array;
  const array = `pg_catalog.array_in(${text}, ${elementOid}, ${modifier})`;
  if (elementOid === oidOf('interval')) return `${array}::pg_catalog.text::${baseTypeSql}`;
  return `CASE WHEN ${array} IS NOT NULL THEN ${cast} END`;
}

/** A list of numbers is far cheaper to send than as many rows. */
export const listSql = (value: string): string => `pg_catalog.array_to_string(pg_catalog.array_agg(${value}), ',')`;

export const readList = (list: string | null | undefined): number[] => JSON.parse(`[${list ?? ''}]`);

export const all = (tests: readonly string[]): string => (tests.length > 0 ? tests.join(' AND ') : 'true');

/** IS NOT NULL would look inside a composite value. */
export const isPresentSql = (value: string): string => `${value} IS DISTINCT FROM NULL`;

export function collated(target: Target, value: string, column: TargetColumn): string {
  const { collation } = target.facts(column);
  return collation ? `${value} COLLATE ${collation}` : value;
}

/** The names under which `keySql` gives a key's parts. */
export const partsOf = (target: Target, { parts }: Key, stem = 'k'): string[] =>
  parts.map((_, at) => target.own(`${stem}${at}`));

/** For a select list: the key's parts. */
export const keySql = (target: Target, key: Key, stem = 'k'): string[] =>
  partsOf(target, key, stem).map((name, at) => `${key.parts[at]?.sql} AS ${name}`);

/** Whether the index would hold the row, and could find another equal to it. */
export const isIndexedSql = ({ parts, predicate, nullsEqual }: Key): string =>
  all([
    ...(predicate ? [`(${predicate}) IS TRUE`] : []),
    ...(nullsEqual ? [] : parts.map(({ sql }) => isPresentSql(sql))),
  ]);

/** By the index's own operators. Each side is a list of the key's parts. */
export function sameKeySql({ parts, nullsEqual }: Key, left: readonly string[], right: readonly string[]): string {
  const tests = parts.map(({ equals, cast = '' }, at) => {
    const one = left[at] + cast;
    const other = right[at] + cast;
    const equal = `${one} ${equals} ${other}`;
    // IS NOT DISTINCT FROM could use neither an index nor a hash. The OR allows the first, and the arrays the second.
    return nullsEqual ? `(${equal} OR ${one} IS NULL AND ${other} IS NULL) AND ARRAY[${one}] = ARRAY[${other}]` : equal;
  });
  return all(tests);
}

/** By their bytes: 1.0 is not 1.00 here, and json, which has no equality, can be compared. */
export const sameValuesSql = (left: readonly string[], right: readonly string[]): string =>
  left.length > 0 ? `pg_catalog.record_image_eq(ROW(${left}), ROW(${right}))` : 'true';

/** Joins `source`, which has the key's parts, to the stored rows. `outputs` are those that `stored` is to have. */
export function joinStoredSql(
  target: Target,
  key: Key,
  outputs: readonly string[],
  kind: 'LEFT JOIN' | 'JOIN',
  from = target.storedSql,
): string {
  const { rowSecurity, kind: relkind } = target.table;
  const parts = (table: string) => partsOf(target, key).map((name) => `${table}.${name}`);
  const stored = `(SELECT ${[...keySql(target, key), ...outputs]} FROM ${from} WHERE ${key.predicate ?? 'true'})`;
  const inIndex = key.predicate ? ` AND source.${target.own('indexed')}` : '';
  const condition = sameKeySql(key, parts('stored'), parts('source')) + inIndex;
  // A filter can mislead the planner into scanning for each row. LIMIT forces a look-up in the index.
  if ((rowSecurity || relkind === 'v' || key.predicate) && target.canProbe(key))
    return `${kind} LATERAL (SELECT * FROM ${stored} stored WHERE ${condition} LIMIT 1) stored ON true`;
  return `${kind} ${stored} stored ON ${condition}`;
}

/**
 * A condition on a numeric column that is always true, but makes the planner expect one row. An UPDATE or a DELETE then
 * looks each row up in the key's index. Otherwise, if the planner takes the table for the smaller side, it would scan
 * all our rows for each stored row.
 */
export const probingSql = (target: Target, key: Key, number: string): string =>
  target.canProbe(key) && !key.nullsEqual ? `${number} % 1 = 0 AND ${number} * 0 = 0 AND ${number} & 0 = 0` : 'true';

/** The rows of `from` as `joinStoredSql` needs them. */
export const keyedSql = (target: Target, key: Key, from: string): string =>
  `(SELECT *, ${keySql(target, key)}, (${key.predicate ?? 'true'}) IS TRUE AS ${target.own('covered')},
    ${isIndexedSql(key)} AS ${target.own('indexed')} FROM ${from} one)`;

const choiceSql = (test: string, value: string, otherwise: string): string =>
  test === 'true' ? value : test === 'false' ? otherwise : `CASE WHEN ${test} THEN ${value} ELSE ${otherwise} END`;

/** Gathers the parameters of one statement while its text is put together. */
export class Query {
  readonly parameters: Parameter[] = [];
  readonly target: Target;
  /** The column that has each row's number. */
  readonly n: string;

  constructor(readonly stage: Stage) {
    this.target = stage.target;
    this.n = this.target.own('n');
  }

  readonly parameter = (value: Parameter): string => `$${this.parameters.push(value)}`;

  /** The stage's own relation. */
  slots(rows: Rows, slots: readonly Slot[]): string {
    return this.stage.relationSql(rows, slots, this.parameter);
  }

  #maskSql(column: TargetColumn, mask = this.target.own('mask')): string {
    return `pg_catalog.substr(${mask}, ${this.target.placeOf(column.name) + 1}, 1)`;
  }

  /** Whether a row has a value for the column. */
  has(column: TargetColumn): string {
    if (this.stage.alwaysSupplies(column)) return 'true';
    return this.stage.supplies(column) ? `${this.#maskSql(column)} <> '0'` : 'false';
  }

  /**
   * SQL for whether a row has a value that may replace a stored one. `mask` is where the statement finds the row's
   * mask.
   */
  replaces(column: TargetColumn, mask?: string): string {
    if (this.stage.alwaysReplaces(column)) return 'true';
    return this.stage.supplies(column) ? `${this.#maskSql(column, mask)} = '1'` : 'false';
  }

  /** `value` where a row has the column, and `otherwise` where it does not. */
  orElse(column: TargetColumn, value: string, otherwise: string): string {
    return choiceSql(this.has(column), value, otherwise);
  }

  /** An update's SET list. `source` gives the row's value of a column, and the stored row's alias is `stored`. */
  assignmentsSql(columns: readonly TargetColumn[], source: (column: TargetColumn) => string, mask?: string): string {
    const { onUpdate } = this.target;
    const assignments = [...new Set([...columns, ...onUpdate.keys()])].map((column) => {
      const name = identifier(column.name);
      const replaces = columns.includes(column) ? this.replaces(column, mask) : 'false';
      return `${name} = ${choiceSql(replaces, source(column), onUpdate.get(column) ?? `stored.${name}`)}`;
    });
    return assignments.join();
  }

  /** Whether an update would leave the stored row as it is. Each function gives a column's value on its side. */
  isUnchangedSql(stored: (name: string) => string, source: (name: string) => string, mask?: string): string {
    const tests = this.stage.assigned.map((column) => {
      const { name, type, baseTypeSql } = column;
      const [left, right] = [stored, source].map((of) => `${of(name)}::${baseTypeSql}`) as [string, string];
      // Equality is far cheaper, where equal values are the same value. Of floats, only the two zeros are not.
      const collation = /^(text|character varying)(\[\])?$/.test(baseTypeSql) ? ' COLLATE "C"' : '';
      const isExact =
        collation || (type.known && /^(bool|int\d|uuid|date|time|timestamp|timestamptz|bytea)$/.test(type.kind));
      const isScalar = (kind: RegExp) => !type.array && kind.test(type.kind);
      const equal = `${left}${collation} IS NOT DISTINCT FROM ${right}`;
      const same =
        isExact || (isScalar(/^numeric$/) && column.modifier >= 0)
          ? equal
          : isScalar(/^float/)
            ? `(${equal} AND (${left} <> 0 OR ${sameValuesSql([left], [right])}))`
            : sameValuesSql([left], [right]);
      return choiceSql(this.replaces(column, mask), same, 'true');
    });
    return all(tests);
  }

  defaultSql(column: TargetColumn): string {
    return `(${this.target.facts(column).expression ?? 'NULL'})::${column.baseTypeSql}`;
  }

  #valueSql(rows: Rows, column: TargetColumn): string {
    const found = this.stage.lookedUp.get(column.name);
    if (found) {
      // Unlike an array of text, jsonb finds an element without reading those before it.
      const first = rows[0] ?? 0;
      const last = rows.at(-1) ?? 0;
      const values = this.parameter(JSON.stringify(found.slice(first, last + 1)));
      return readSql(`(${values}::pg_catalog.jsonb ->> (n - ${first}))`, column);
    }
    const values = this.stage
      .slotsOf(column)
      .map(({ name, isText }) => (isText ? readSql(name, column) : `${name}::${column.baseTypeSql}`));
    return values.length > 1 ? `COALESCE(${values})` : (values[0] ?? `NULL::${column.baseTypeSql}`);
  }

  supplied(rows: Rows, columns: readonly TargetColumn[]): string {
    const { stage, target } = this;
    const isMasked = !stage.supplied.every(stage.alwaysReplaces);
    const slots = columns.flatMap((column) => (stage.lookedUp.has(column.name) ? [] : stage.slotsOf(column)));
    const outputs = [
      `n AS ${this.n}`,
      `${isMasked ? 'mask' : 'NULL::pg_catalog.bytea'} AS ${target.own('mask')}`,
      ...columns.map((column) => `${this.#valueSql(rows, column)} AS ${identifier(column.name)}`),
    ];
    return `(SELECT ${outputs} FROM ${this.slots(rows, isMasked ? [MASK_SLOT, ...slots] : slots)} slots)`;
  }

  /** The value as its column would hold it: padded, rounded, and with its collation. The core has rounded what it parsed. */
  #asStored(value: string, column: TargetColumn, isParsed = false): string {
    const { storedType } = this.target.facts(column);
    return collated(this.target, column.modifier < 0 || isParsed ? `(${value})` : `(${value})::${storedType}`, column);
  }

  #withGenerated(from: string, names: readonly string[]): string {
    const generated = [...new Set(names)].map((name) => this.target.column(name)).filter(({ generated }) => generated);
    const outputs = generated.map(
      (column) => `${this.#asStored(this.defaultSql(column), column)} AS ${identifier(column.name)}`,
    );
    return outputs.length > 0 ? `(SELECT *, ${outputs} FROM ${from} inputs)` : from;
  }

  /**
   * The name under which `proposed` gives a value as it was supplied. A cast to the column's type would truncate a text
   * that is too long.
   */
  rawName({ name }: TargetColumn): string {
    return this.target.own(`v${this.target.placeOf(name)}`);
  }

  /** A default that may differ each time is NULL here. `knows` tells whether that can happen. */
  proposed(rows: Rows, names: readonly string[], raw: readonly TargetColumn[] = []): string {
    const { stage, target } = this;
    const inputs = this.target.inputsOf(names);
    const outputs = inputs.map((column) => {
      const name = identifier(column.name);
      const otherwise = target.facts(column).stable ? this.defaultSql(column) : `NULL::${column.baseTypeSql}`;
      const isParsed =
        column.type.kind === 'numeric' &&
        stage.alwaysSupplies(column) &&
        !stage.hasUnreadValues &&
        !stage.slotsOf(column).some(({ isText }) => isText);
      return `${this.#asStored(this.orElse(column, name, otherwise), column, isParsed)} AS ${name}`;
    });
    for (const column of raw) outputs.push(`${identifier(column.name)} AS ${this.rawName(column)}`);
    const from = this.supplied(rows, [...new Set([...inputs.filter(stage.supplies), ...raw])]);
    return this.#withGenerated(`(SELECT ${[this.n, target.own('mask'), ...outputs]} FROM ${from} supplied)`, names);
  }

  /** Whether the row that an update replaces may keep its own value of the column. */
  #mayKeep(column: TargetColumn): boolean {
    const { stage, target } = this;
    if (!target.updates || (target.assigns(column) && stage.alwaysReplaces(column))) return false;
    // Equal values of these types are the same value.
    const isExact = /^(int\d|uuid|date)$/.test(column.type.kind) && !column.type.array;
    return !(isExact && target.arbiter?.parts.some((part) => part.column === column.name));
  }

  /** Whether `resulting` gives exactly these columns' values. */
  knows(names: readonly (string | null)[]): names is readonly string[] {
    const isKnown = (column: TargetColumn) => {
      const { stable, readable } = this.target.facts(column);
      if (this.target.onUpdate.has(column) && this.#mayKeep(column)) return false;
      return (this.stage.alwaysSupplies(column) || stable) && (readable || !this.#mayKeep(column));
    };
    return !names.includes(null) && this.target.inputsOf(names as string[]).every(isKnown);
  }

  /** In an update it also has the arbiter's parts, as `partsOf(target, arbiter, 'a')`. */
  resulting(rows: Rows, names: readonly string[]): string {
    const { target } = this;
    const arbiter = target.updates && target.arbiter;
    if (!arbiter) return this.proposed(rows, names);
    const inputs = this.target.inputsOf(names);
    const kept = inputs.filter((column) => this.#mayKeep(column));
    const found = target.own('found');
    const outputs = inputs.map((column) => {
      const name = identifier(column.name);
      if (!kept.includes(column)) return `source.${name}`;
      const keeps = `${found} AND NOT ${target.assigns(column) ? this.replaces(column) : 'false'}`;
      const value = `(CASE WHEN ${keeps} THEN stored.${name} ELSE source.${name} END)`;
      return `${collated(target, value, column)} AS ${name}`;
    });
    const parts = partsOf(target, arbiter).map((part, at) => `source.${part} AS ${target.own(`a${at}`)}`);
    const source = keyedSql(
      target,
      arbiter,
      this.proposed(rows, [...inputs.map(({ name }) => name), ...arbiter.reads]),
    );
    const ofStored = [`true AS ${found}`, ...kept.map(({ name }) => identifier(name))];
    const join = kept.length > 0 ? joinStoredSql(target, arbiter, ofStored, 'LEFT JOIN') : '';
    return this.#withGenerated(`(SELECT ${[this.n, ...outputs, ...parts]} FROM ${source} source ${join})`, names);
  }
}
