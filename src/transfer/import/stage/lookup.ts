// `lookup`: the source has a customer's name, and the column gets that customer's id. It is a join of the stage's
// distinct values to the other table, so the server says which are equal, and reads that table at most once.
import { invalidOption, quoted } from '../../../base/error.js';
import type { Problem } from '../../../base/problem.js';
import { findColumn, readTable, type Table, type TargetColumn } from '../../catalog/table.js';
import { restrictionsOf } from '../../restrictions.js';
import { identifier, printedSql, tableSql } from '../../sql.js';
import { conditionsSql, type Where } from '../../where.js';
import { type LoadContext, query as run } from '../context.js';
import type { ImportOptions, Lookup } from '../options.js';
import { lookupProblem } from '../rejects.js';
import type { ReferenceGroup } from './check.js';
import { all, joinStoredSql, keyedSql, listSql, Query, readList, sameValuesSql } from './query.js';
import type { Rows } from './rows.js';
import type { Stage } from './stage.js';
import { findUnreadable } from './unreadable.js';

// A plain = would compare citext as text, if that is off the search path.
const EQUALS_SQL = `SELECT pg_catalog.format('OPERATOR(%s.=)', oprnamespace::pg_catalog.regnamespace) FROM pg_catalog.pg_operator
WHERE oprname = '=' AND oprleft = $1 AND oprright = $1 AND pg_catalog.has_schema_privilege(oprnamespace, 'USAGE')`;
const FIRST_USER_OID = 16384;

/**
 * The conditions for the rows that a look-up can find. A grant's `set` and `where` mark its tenant's rows, so they narrow
 * a look-up that has no `where` of its own, in each table that has those columns. A time in `set` marks no tenant.
 */
function scopeOf(table: Table, { where }: Lookup, options: ImportOptions): Where {
  const restrictions = restrictionsOf(options);
  if (where || !restrictions) return where ?? {};
  const { set = {} } = options;
  const scope = table.columns.flatMap(({ name, category }) => {
    if (restrictions.rows && Object.hasOwn(restrictions.rows, name)) return [[name, restrictions.rows[name]]];
    return Object.hasOwn(set, name) && category !== 'D' ? [[name, set[name]]] : [];
  });
  return Object.fromEntries(scope);
}

export const lookupConditions = (table: Table, lookup: Lookup, options: ImportOptions): string =>
  all(conditionsSql(table, scopeOf(table, lookup, options)));

/** A row that found no single match. */
export type Miss = [n: number, problem: Problem];

export class LookupJoin {
  readonly by: TargetColumn;
  /** Whether it looks in the table that is being loaded, whose rows come as we go. */
  readonly isTarget: boolean;
  readonly #tableSql: string;
  /** The columns that an answer depends on. */
  readonly #reads: string[];
  readonly #selectSql: (from: string, more?: string) => string;
  #equals = '=';

  private constructor(
    context: LoadContext,
    readonly name: string,
    lookup: Lookup,
    table: Table,
  ) {
    const { by, take } = lookup;
    const [taken, more] = take === undefined ? (table.primaryKey ?? []) : [take];
    if (taken === undefined || more !== undefined)
      throw invalidOption(
        `lookup[${quoted(name)}] needs take, since ${quoted(table.name)} has no primary key of one column`,
      );
    this.by = findColumn(table.columns, by);
    this.isTarget = table.oid === context.table.oid;
    this.#reads = [by, taken, ...Object.keys(scopeOf(table, lookup, context.options))];
    const value = printedSql(identifier(findColumn(table.columns, taken).name));
    const conditions = lookupConditions(table, lookup, context.options);
    this.#tableSql = table.sql;
    this.#selectSql = (from, more = '') =>
      `(SELECT ${identifier(by)} AS key, ${value} AS value${more} FROM ${from} WHERE ${conditions})`;
  }

  static async open(context: LoadContext, name: string, lookup: Lookup): Promise<LookupJoin> {
    const { driver, wait } = context.lease;
    const join = new LookupJoin(context, name, lookup, await wait(readTable(driver, tableSql(lookup.table), 'read')));
    if (join.by.baseOid >= FIRST_USER_OID)
      join.#equals = (await run(context, EQUALS_SQL, [String(join.by.baseOid)])).rows[0]?.[0] ?? '=';
    return join;
  }

  /** Each row's `n`, the `cell` as the source has it, and that cell as a `wanted` value. An empty cell wants nothing. */
  #wantedSql(query: Query, rows: Rows): string {
    const slots = query.stage.slotsOf(query.target.column(this.name));
    const cell = slots[0]?.name;
    return `(SELECT n, ${cell} COLLATE "C" AS cell, ${cell}::${this.by.baseTypeSql} AS wanted
      FROM ${query.slots(rows, slots)} slots WHERE ${cell} <> '')`;
  }

  #isIn(stage: Stage): boolean {
    return stage.supplies(stage.target.column(this.name));
  }

  /** The rows whose cell is no value of the type of `by`. One of those would fail the join. */
  async findUnreadable(stage: Stage, rows: Rows, onlyFirst: boolean): Promise<Miss[]> {
    if (!this.#isIn(stage) || /^(text|character varying)$/.test(this.by.baseTypeSql)) return [];
    const column = stage.target.column(this.name);
    const readSql = (query: Query, some: Rows) =>
      `SELECT pg_catalog.count(wanted) FROM ${this.#wantedSql(query, some)} one`;
    const misses: Miss[] = [];
    for (const { rows: same } of await findUnreadable(stage, rows, [column], readSql, onlyFirst)) {
      const query = new Query(stage);
      const sql = `SELECT cell FROM ${this.#wantedSql(query, Int32Array.of(same[0] as number))} one`;
      const problem = lookupProblem(
        this.name,
        this.by.name,
        (await run(stage.target.context, sql, query.parameters)).rows[0]?.[0] ?? '',
        0,
      );
      for (const n of same) misses.push([n, problem]);
    }
    return misses;
  }

  /** Puts the value for each of these rows into the stage. */
  async resolve(stage: Stage, rows: Rows): Promise<Miss[]> {
    if (!this.#isIn(stage)) return [];
    const values = stage.lookedUp.get(this.name) ?? Array<string | null>(stage.count).fill(null);
    stage.lookedUp.set(this.name, values);
    if (rows.length === 0) return [];
    const query = new Query(stage);
    // The join is an inner one so that Citus can send it to the workers.
    const sql = `WITH cells AS MATERIALIZED (
        SELECT cell, (cell COLLATE "default")::${this.by.baseTypeSql} AS wanted, ${listSql('n')} AS rows
        FROM ${this.#wantedSql(query, rows)} one GROUP BY cell),
      found AS (
        SELECT cell, pg_catalog.min(value) AS value, pg_catalog.count(*) AS matches
        FROM cells JOIN ${this.#selectSql(this.#tableSql)} candidates ON key ${this.#equals} wanted GROUP BY cell)
      SELECT rows, value, COALESCE(matches, 0), CASE WHEN matches IS DISTINCT FROM 1 THEN cell END FROM cells FULL JOIN found USING (cell)`;
    const misses: Miss[] = [];
    for (const [list, value = null, matches, cell] of (await run(stage.target.context, sql, query.parameters)).rows) {
      const problem = matches !== '1' && lookupProblem(this.name, this.by.name, cell as string, Number(matches));
      for (const n of readList(list)) {
        values[n] = problem ? null : value;
        if (problem) misses.push([n, problem]);
      }
    }
    return misses;
  }

  /**
   * For a look-up in the table being loaded: where exactly one earlier staged row will match a row that has no match
   * yet, gives it that row's value. The two can then be written in one statement, as they must be if they refer to each
   * other.
   */
  async findStagedMatches(stage: Stage, rows: Rows, misses: ReadonlyMap<number, Problem>): Promise<ReferenceGroup[]> {
    const { target } = stage;
    const query = new Query(stage);
    const { table, constraints, conflict, context } = target;
    const wanting = rows.filter((n) => misses.get(n)?.code === 'LOOKUP_NO_MATCH');
    const seesConflicts =
      !table.rowSecurity &&
      !constraints.unlisted &&
      constraints.keys.every((key) => !key.exclusion && query.knows(key.reads));
    if (
      wanting.length === 0 ||
      !table.selfReferences ||
      target.changesRows ||
      (conflict.action === 'ignore' && !seesConflicts)
    )
      return [];
    if (!query.knows(this.#reads) || this.#reads.some((name) => Object.hasOwn(context.options.lookup ?? {}, name)))
      return [];
    const sql = `SELECT parent, value, ${listSql('n')} FROM (
        SELECT key, pg_catalog.min(n) AS parent, pg_catalog.min(value) AS value
        FROM ${this.#selectSql(`${query.resulting(rows, this.#reads)} source`, `, ${query.n} AS n`)} one
        GROUP BY key HAVING pg_catalog.count(*) = 1) offers
      JOIN ${this.#wantedSql(query, wanting)} one ON key ${this.#equals} wanted AND parent < n GROUP BY parent, value`;
    const values = stage.lookedUp.get(this.name) as (string | null)[];
    return (await run(context, sql, query.parameters)).rows.map(([parent, value = null, list]) => {
      const children = readList(list);
      for (const n of children) values[n] = value;
      const violation = { ...(misses.get(children[0] as number) as Problem), sure: true, isOurs: true };
      return { parents: [Number(parent)], children, violation };
    });
  }

  /**
   * For a look-up in the table being loaded: the rows whose result an earlier one of these rows may change. `misses`
   * have no match so far.
   */
  async findDependent(stage: Stage, rows: Rows, misses: readonly number[]): Promise<number[]> {
    const { target } = stage;
    const query = new Query(stage);
    if (!this.#isIn(stage)) return [];
    // Where no query can tell which names the earlier rows will have, any of them may have a missing one.
    const isUnknown = target.changesRows || !query.knows([this.by.name]);
    const unsure = isUnknown ? misses.filter((n) => n !== rows[0]) : [];
    if (!query.knows([this.by.name])) return unsure;

    const by = identifier(this.by.name);
    const { arbiter } = target;
    const changed = stage.assigned.filter(({ name }) => this.#reads.includes(name));
    const names = [...new Set([this.by.name, ...changed.map(({ name }) => name)])];
    const proposed = query.proposed(rows, [...names, ...(arbiter?.reads ?? [])]);
    const found = target.own('found');
    const of = (table: string) =>
      changed.map(({ name, baseTypeSql }) => `${table}.${identifier(name)}::${baseTypeSql}`);
    // An unchanged row changes no look-up. Any other row changes the result for both its new value and its old one.
    const offered = arbiter
      ? `${keyedSql(target, arbiter, proposed)} source ${joinStoredSql(target, arbiter, [`true AS ${found}`, ...names.map(identifier)], 'LEFT JOIN')},
        LATERAL (VALUES (source.${by}), (stored.${by})) names(value) WHERE ${found} IS NULL OR NOT ${sameValuesSql(of('source'), of('stored'))}`
      : `${proposed} source, LATERAL (VALUES (source.${by})) names(value)`;
    const sql = `SELECT ${listSql('n')} FROM (
        SELECT n, wants, pg_catalog.min(n) FILTER (WHERE NOT wants) OVER (PARTITION BY value) AS first FROM (
          SELECT ${query.n} AS n, false AS wants, names.value FROM ${offered}
          UNION ALL SELECT n, true, wanted FROM ${this.#wantedSql(query, rows)} one) sides) grouped
      WHERE wants AND first < n`;
    return [...unsure, ...readList((await run(target.context, sql, query.parameters)).rows[0]?.[0])];
  }
}
