// The queries of check.ts. None writes.
import { identifier } from '../../sql.js';
import type { Check, ForeignKey, Key } from './constraints.js';
import {
  all,
  isIndexedSql,
  isPresentSql,
  joinStoredSql,
  keyedSql,
  keySql,
  listSql,
  partsOf,
  type Query,
  sameKeySql,
} from './query.js';
import { Action, NULL_KEY, OURS } from './row-actions.js';
import type { Rows } from './rows.js';

const of = (table: string, names: readonly string[]) => names.map((name) => `${table}.${name}`);

/** The cases in which a row's key cannot say which stored row it means. */
function keylessCases(query: Query, key: Key): string[] {
  const { target } = query;
  // A default or a trigger may yet complete the key.
  if (!query.knows(key.reads) || target.mayChangeKey) return [];
  const parts = of('source', partsOf(target, key));
  // Outside a sync, a row with no key at all is simply new.
  const isMeant = target.isSync ? 'true' : `source.${target.own('covered')} AND pg_catalog.num_nonnulls(${parts}) > 0`;
  const nulls = key.parts.flatMap(({ column }, at) =>
    key.nullsEqual || (column !== null && target.column(column).notNull)
      ? []
      : `WHEN pg_catalog.num_nulls(${parts[at]}) = 1 AND ${isMeant} THEN ${NULL_KEY + at}`,
  );
  const outside = `WHEN NOT source.${target.own('covered')} THEN ${NULL_KEY + parts.length}`;
  return target.isSync && key.predicate ? [...nulls, outside] : nulls;
}

/** Added to an action's code: the stored row does not meet `scopeSql`. */
export const OUTSIDE_SCOPE = 64;

interface MatchSetup {
  /** The action that most rows are expected to have. */
  usual: Action;
  scopeSql: string | undefined;
}

/**
 * Matches each row to its stored row. The query lists the rows whose action is not `usual`, and their codes, and counts
 * the rows in scope.
 */
export function matchSql(query: Query, rows: Rows, key: Key, { usual, scopeSql }: MatchSetup): string {
  const { target, stage } = query;
  const { skipUnchanged, ifNewer } = target.conflict;
  const found = target.own('found');
  const granted = target.own('granted');
  const inScope = target.own('scoped');
  const assigned = stage.assigned;
  const compared = skipUnchanged ? assigned.map(({ name }) => name) : [];
  const names = [...new Set([...target.match, ...compared, ...(ifNewer ? [ifNewer] : [])])];
  const { sources } = stage;
  const tellsWriter = target.updates && target.showsWriter && sources.some(([source]) => source.ownIds.size > 0);
  const ownIds = sources.map(
    ([source, end]) => `WHEN ${query.n} < ${end} THEN '{${[...source.ownIds]}}'::pg_catalog.xid[]`,
  );
  const ofStored = [
    `true AS ${found}`,
    ...names.map(identifier),
    ...(target.updates ? [`${all(target.confinedSql(''))} AS ${granted}`] : []),
    ...(tellsWriter ? [`xmin AS ${target.own('xmin')}`] : []),
    ...(scopeSql ? [`${scopeSql} AS ${inScope}`] : []),
  ];
  const value = (table: string) => (name: string) => `${table}.${identifier(name)}`;
  const cases = [
    [`(${all([granted, ...target.matchesSql(value('stored'), value('source'))])}) IS NOT TRUE`, Action.Mismatch],
    [skipUnchanged ? query.isUnchangedSql(value('stored'), value('source')) : 'false', Action.Unchanged],
    [`(${target.isNewerSql(value('stored'), value('source'))}) IS NOT TRUE`, Action.Older],
    [`NOT (${['false', ...assigned.map((column) => query.replaces(column))].join(' OR ')})`, Action.Ignore],
  ].map(([test, action]) => `WHEN ${test} THEN ${action}`);
  const action = target.updates ? `CASE ${cases.join(' ')} ELSE ${Action.Update} END` : Action.Ignore;
  const ours = tellsWriter
    ? ` + ${OURS} * (${target.own('xmin')} = ANY (CASE ${ownIds.join(' ')} END))::pg_catalog.int4`
    : '';
  const outside = scopeSql ? ` + CASE WHEN ${inScope} THEN 0 ELSE ${OUTSIDE_SCOPE} END` : '';
  const code = `CASE ${keylessCases(query, key).join(' ')} WHEN ${found} IS NULL THEN ${Action.Insert} ELSE ${action}${ours}${outside} END`;
  const source = keyedSql(target, key, query.proposed(rows, [...key.reads, ...names]));
  const size = scopeSql ? `(SELECT pg_catalog.count(*) FROM ${target.storedSql} WHERE ${scopeSql})` : 'NULL';
  return `SELECT ${listSql('n')}, ${listSql('code')}, ${size} FROM (
    SELECT ${query.n} AS n, ${code} AS code FROM ${source} source ${joinStoredSql(target, key, ofStored, 'LEFT JOIN')}) matched
    WHERE code <> ${usual}`;
}

/** The rows that repeat a value of the key, and for each the last row before it with that value. */
export function repeatsSql(query: Query, rows: Rows, key: Key): string {
  const { target } = query;
  const parts = partsOf(target, key);
  const values = key === target.arbiter ? query.proposed(rows, key.reads) : query.resulting(rows, key.reads);
  const source = `${keyedSql(target, key, values)} source WHERE ${target.own('indexed')}`;
  // Counting is three times as fast as the window, and most segments have no repeat.
  const hasRepeats = `(SELECT pg_catalog.count(DISTINCT (${parts})) < pg_catalog.count(*) FROM ${source})`;
  return `SELECT ${listSql('n')}, ${listSql('before')} FROM (
    SELECT ${query.n} AS n, pg_catalog.lag(${query.n}) OVER (PARTITION BY ${parts} ORDER BY ${query.n}) AS before
    FROM ${source} AND ${hasRepeats}) ordered WHERE before IS NOT NULL`;
}

/**
 * Compares rows that have the same value of the arbiter with each other. It lists the rows; for each, the first that
 * would assign the same values; and the rank of its value of `ifNewer`, where 0 is NULL.
 */
export function versionsSql(query: Query, rows: Rows, key: Key): string {
  const { target, stage } = query;
  const { ifNewer, skipUnchanged } = target.conflict;
  const parts = partsOf(target, key);
  const names = stage.assigned.map(({ name }) => name);
  const image = `pg_catalog.min(${query.n}) OVER (PARTITION BY ${parts}, pg_catalog.record_send(ROW(${names.map(identifier)})))`;
  const version = ifNewer && identifier(ifNewer);
  const rank = `CASE WHEN ${version} IS NULL THEN 0 ELSE pg_catalog.dense_rank() OVER (PARTITION BY ${parts} ORDER BY ${version}) END`;
  return `SELECT ${['n', 'image', 'rank'].map(listSql)} FROM (
    SELECT ${query.n} AS n, ${skipUnchanged ? image : query.n} AS image, ${version ? rank : 0} AS rank
    FROM ${keyedSql(target, key, query.proposed(rows, [...key.reads, ...names]))} source) compared`;
}

/**
 * The rows whose value of the key another stored row has. In an update, also the last row before each, and the first
 * after it, that would update that stored row, or -1.
 */
export function holdersSql(query: Query, rows: Rows, key: Key): string {
  const { target, n } = query;
  const arbiter = target.updates && target.arbiter;
  const source = `${keyedSql(target, key, query.resulting(rows, key.reads))} source`;
  if (!arbiter) return `SELECT ${listSql(n)} FROM ${source} ${joinStoredSql(target, key, [], 'JOIN')}`;
  const holder = partsOf(target, arbiter, 'h');
  const isHeld = target.own('held');
  const outputs = [...keySql(target, arbiter, 'h'), `${isIndexedSql(arbiter)} AS ${isHeld}`];
  const isOwn = sameKeySql(arbiter, holder, partsOf(target, arbiter, 'a'));
  const nearest = (pick: string, order: string) =>
    `COALESCE(pg_catalog.${pick}(n) FILTER (WHERE NOT wants) OVER (PARTITION BY ${holder} ORDER BY n ${order}), -1)`;
  return `WITH taken AS MATERIALIZED (
      SELECT ${n} AS n, ${holder} FROM ${source} ${joinStoredSql(target, key, outputs, 'JOIN')} WHERE (${isHeld} AND ${isOwn}) IS NOT TRUE)
    SELECT ${['n', 'before', 'after'].map(listSql)} FROM (
      SELECT n, wants, ${nearest('max', 'ASC')} AS before, ${nearest('min', 'DESC')} AS after FROM (
        SELECT true AS wants, * FROM taken UNION ALL
        SELECT false, ${n}, ${partsOf(target, arbiter)} FROM ${keyedSql(target, arbiter, query.proposed(rows, arbiter.reads))} source
        WHERE ${target.own('indexed')} AND EXISTS (SELECT FROM taken)) sides) placed
    WHERE wants`;
}

/** For each test that some rows fail first: its place in the list, and those rows. */
export function checksSql(query: Query, rows: Rows, tests: readonly Pick<Check, 'sql' | 'reads'>[]): string {
  const source = query.resulting(rows, tests.flatMap(({ reads }) => reads) as string[]);
  const cases = tests.map(({ sql }, at) => `WHEN NOT (${sql}) THEN ${at}`);
  return `SELECT failed, ${listSql('n')} FROM (SELECT ${query.n} AS n, CASE ${cases.join(' ')} END AS failed FROM ${source} source) tested
    WHERE failed IS NOT NULL GROUP BY failed`;
}

const childColumns = ({ parts }: ForeignKey) => parts.map(({ column }) => column);

/** The rows whose parent is not stored. */
export function orphansSql(query: Query, rows: Rows, key: ForeignKey): string {
  const source = `${query.resulting(rows, childColumns(key))} source`;
  const values = of('source', childColumns(key).map(identifier));
  const isParent = all(
    key.parts.map(({ parentColumn, equals }, at) => `parent.${identifier(parentColumn)} ${equals} ${values[at]}`),
  );
  const needing = `${source} WHERE ${all(values.map(isPresentSql))}`;
  // Citus can send only an inner join to its workers.
  if (query.target.table.extensions.includes('citus'))
    return `SELECT ${listSql('n')} FROM (SELECT ${query.n} AS n FROM ${needing}
      EXCEPT SELECT source.${query.n} FROM ${source} JOIN ${key.parent} parent ON ${isParent}) orphans`;
  // A policy can mislead the planner into a scan for each row. OFFSET forces a look-up in the index.
  return `SELECT ${listSql(query.n)} FROM ${needing}
    AND NOT EXISTS (SELECT FROM ${key.parent} parent WHERE ${isParent} ${key.parentIsSecured ? 'OFFSET 0' : ''})`;
}

/**
 * For a self-referencing foreign key. Each row appears as 2n for its own key, and as 2n + 1 for the key that it refers
 * to. Each entry comes with the first row that has that key as its own.
 */
export function referenceGroupsSql(query: Query, rows: Rows, key: ForeignKey): string {
  const parents = key.parts.map(({ parentColumn }) => parentColumn);
  const source = query.resulting(rows, [...parents, ...childColumns(key)]);
  const side = (names: readonly string[], offset: number) =>
    `SELECT 2 * ${query.n} + ${offset} AS side, ${names.map((name, at) => `${identifier(name)} AS k${at}`)} FROM ${source} source`;
  const parts = parents.map((_, at) => `k${at}`);
  return `SELECT ${listSql('side')}, ${listSql('first')} FROM (
    SELECT side, pg_catalog.min(side / 2) FILTER (WHERE side % 2 = 0) OVER (PARTITION BY ${parts}) AS first
    FROM (${side(parents, 0)} UNION ALL ${side(childColumns(key), 1)}) sides WHERE ${all(parts.map(isPresentSql))}
  ) grouped WHERE first IS NOT NULL`;
}
