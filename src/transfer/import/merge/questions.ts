// The queries that test a set of rows against a table's rules. None writes. Each answers with one row,
// whose cells are lists, since a list is far cheaper to send than as many rows.
import type { TargetColumn } from '../../catalog/table.js';
import { identifier } from '../../sql.js';
import { N, type Query } from './query.js';
import type { Check, ForeignKey, Key, KeyPart } from './rules.js';
import type { Row } from './segment.js';
import type { Target } from './target.js';

const listOf = (value: string, filter = 'true') =>
  `pg_catalog.array_to_string(pg_catalog.array_agg(${value}) FILTER (WHERE ${filter}), ',')`;

export const readNumbers = (list: string | null | undefined): number[] => JSON.parse(`[${list ?? ''}]`);

function sourceOf(query: Query, rows: readonly Row[], names: readonly string[]): string {
  const columns = [...new Set(names)].map((name) => query.target.column(name));
  return query.source(rows, columns, { asStored: true, numbered: true });
}

/** The rows that fail a check, and for each the index of the first that it fails. */
export function checksSql(query: Query, rows: readonly Row[], checks: readonly Check[]): string {
  const source = sourceOf(query, rows, checks.flatMap(({ reads }) => reads) as string[]);
  const cases = checks.map(({ sql }, index) => `WHEN NOT (${sql}) THEN ${index}`);
  return `SELECT ${listOf('n')}, ${listOf('failed')}
    FROM (SELECT ${N} AS n, CASE ${cases.join(' ')} END AS failed FROM ${source} source) judged WHERE failed IS NOT NULL`;
}

const partsOf = ({ parts }: Key) => parts as KeyPart[];

/** The key's parts as k0, k1 and so on, for the rows that its index would hold. */
function keyed(key: Key, from: string, more: readonly string[]): string {
  const values = partsOf(key).map(({ sql }, index) => `${sql} AS k${index}`);
  return `(SELECT ${[...values, ...more].join(', ')} FROM ${from} one WHERE ${key.predicate ?? 'true'})`;
}

/** The rows that repeat an earlier row's key, and for each the first with that key. `also` must agree too. */
export function repeatsSql(query: Query, rows: readonly Row[], key: Key, also?: Agreement): string {
  const extras = also?.values.map((value, index) => `${value} AS a${index}`) ?? [];
  const source = keyed(key, sourceOf(query, rows, [...key.reads, ...(also?.reads ?? [])]), [`${N} AS n`, ...extras]);
  const parts = partsOf(key).map((_, index) => `k${index}`);
  const all = [...parts, ...extras.map((_, index) => `a${index}`)].join(', ');
  const comparable = key.nullsEqual ? 'true' : `pg_catalog.num_nulls(${parts.join(', ')}) = 0`;
  // Counting is three times as fast as the window, and most segments have no repeat.
  const hasRepeats = `(SELECT pg_catalog.count(DISTINCT (${all})) < pg_catalog.count(*) FROM ${source} source)`;
  return `SELECT ${listOf('n')}, ${listOf('first')} FROM (
    SELECT n, pg_catalog.min(n) OVER (PARTITION BY ${all}) AS first FROM ${source} source WHERE ${hasRepeats} AND ${comparable}
  ) grouped WHERE first < n`;
}

export interface Agreement {
  reads: readonly string[];
  values: readonly string[];
}

export function sameKeySql(key: Key, left: (index: number) => string, right: (index: number) => string): string {
  const tests = partsOf(key).map(({ equals }, index) => {
    const equal = `${left(index)} ${equals} ${right(index)}`;
    // IS NOT DISTINCT FROM could use no index.
    return key.nullsEqual ? `(${equal} OR ${left(index)} IS NULL AND ${right(index)} IS NULL)` : equal;
  });
  return tests.join(' AND ');
}

/** LIMIT forces a look-up for each row. It is only for where a filter could mislead the planner into a worse join. */
function join(stored: string, condition: string, filtered: boolean): string {
  if (!filtered) return `JOIN ${stored} stored ON ${condition}`;
  return `JOIN LATERAL (SELECT * FROM ${stored} stored WHERE ${condition} LIMIT 1) stored ON true`;
}

function joinOnKey(target: Target, key: Key, source: string, ofSource: string[], ofStored: string[]): string {
  const { rowSecurity, kind, extension } = target.table;
  const condition = sameKeySql(
    key,
    (index) => `stored.k${index}`,
    (index) => `source.k${index}`,
  );
  const filtered = (rowSecurity || kind === 'v' || !!key.predicate) && extension !== 'citus';
  const stored = keyed(key, target.storedSql, ofStored);
  return `${keyed(key, source, [`${N} AS n`, ...ofSource])} source ${join(stored, condition, filtered)}`;
}

/** What tells one stored row from another. */
const identitySql = ({ keyColumns }: Target) => `ROW(${keyColumns.map(identifier).join(', ')})::pg_catalog.text`;

/** The rows whose value of the key a stored row has. In an update, only if that is another row, and then also which. */
export function holdersSql(query: Query, rows: readonly Row[], key: Key, identified: boolean): string {
  const { target } = query;
  if (!identified)
    return `SELECT ${listOf('n')} FROM ${joinOnKey(target, key, sourceOf(query, rows, key.reads), [], [])}`;
  const arbiter = target.arbiter as Key;
  const own = partsOf(arbiter).map(({ sql }, index) => `${sql} AS a${index}`);
  const source = sourceOf(query, rows, [...key.reads, ...arbiter.reads]);
  const isOwn = sameKeySql(
    arbiter,
    (index) => `stored.a${index}`,
    (index) => `source.a${index}`,
  );
  return `SELECT ${listOf('n')}, pg_catalog.json_agg(identity)
    FROM ${joinOnKey(target, key, source, own, [...own, `${identitySql(target)} AS identity`])} WHERE (${isOwn}) IS NOT TRUE`;
}

/** By their bytes: 1.0 is not 1.00 here, and json, which has no equality, can be compared. */
export function sameValuesSql(columns: readonly TargetColumn[], left: string, right: string): string {
  const row = (table: string) => columns.map(({ name, baseTypeSql }) => `${table}.${identifier(name)}::${baseTypeSql}`);
  return `pg_catalog.record_image_eq(ROW(${row(left).join(', ')}), ROW(${row(right).join(', ')}))`;
}

/** What must hold of a stored row, for the row with its key to replace it. */
export const mayReplaceSql = (target: Target, stored: string, source: string): string[] => [
  ...target.match.map(identifier).map((name) => `${stored}.${name} IS NOT DISTINCT FROM ${source}.${name}`),
  ...target.confinedSql(`${stored}.`),
];

export const [OURS, SAME, MISMATCH, STATES] = [1, 2, 4, 8];

export interface StoredQuestion {
  /** The ids of the transactions in which this import has written, as an array's text. */
  ownIds: string;
  assigned: readonly TargetColumn[];
  ctids: boolean;
  identities: boolean;
}

/** For an update. The rows whose key is stored, each as n × STATES and its flags, then the ctids of those not SAME. */
export function storedSql(query: Query, rows: readonly Row[], question: StoredQuestion): string {
  const { target } = query;
  const arbiter = target.arbiter as Key;
  const compared = target.skipsUnchanged ? question.assigned : [];
  const names = [...new Set([...target.match, ...compared.map(({ name }) => name)])];
  // Renamed, so that none of the table's columns can clash with ours.
  const carried = names.map((name, index) => `${identifier(name)} AS v${index}`);
  const renamed = (name: string) => `v${names.indexOf(name)}`;
  const ofStored = [...carried];
  const flags = [`n * ${STATES}`];
  const flag = (test: string, bit: number) => flags.push(`CASE WHEN ${test} THEN ${bit} ELSE 0 END`);
  if (target.showsWriter) {
    ofStored.push('xmin AS writer');
    flag(`writer = ANY (${query.parameter(question.ownIds, 'pg_catalog.xid[]')})`, OURS);
  }
  const values = compared.map((column) => ({ ...column, name: renamed(column.name) }));
  if (values.length > 0) flag(sameValuesSql(values, 'stored', 'source'), SAME);
  const differences = target.match.map(renamed).map((name) => `stored.${name} IS DISTINCT FROM source.${name}`);
  for (const test of target.confinedSql('')) {
    ofStored.push(`${test} AS granted`);
    differences.push('NOT granted');
  }
  if (differences.length > 0) flag(differences.join(' OR '), MISMATCH);
  ofStored.push(`${question.ctids ? 'ctid' : 'NULL'} AS place`);
  ofStored.push(`${question.identities ? identitySql(target) : 'NULL'} AS identity`);

  const joined = joinOnKey(target, arbiter, sourceOf(query, rows, [...arbiter.reads, ...names]), carried, ofStored);
  return `SELECT ${listOf('state')}, ${question.ctids ? listOf('place', `state & ${SAME} = 0`) : 'NULL'},
      ${question.identities ? 'pg_catalog.json_agg(identity)' : 'NULL'}
    FROM (SELECT ${flags.join(' + ')} AS state, place, identity FROM ${joined} OFFSET 0) found`;
}

const childColumns = ({ parts }: ForeignKey) => parts.map(({ column }) => column);

/** The rows that need no parent, since they have a NULL in the key, and then those whose parent is stored. */
export function parentsSql(query: Query, rows: readonly Row[], key: ForeignKey): string {
  const source = `${sourceOf(query, rows, childColumns(key))} source`;
  const values = key.parts.map(({ parentColumn }, index) => `${identifier(parentColumn)} AS k${index}`);
  // A hypertable keeps its rows in children, so only the server's own check could use ONLY.
  const parent = `(SELECT ${values.join(', ')} FROM ${key.parent})`;
  const equal = key.parts.map(({ column, equals }, index) => `stored.k${index} ${equals} source.${identifier(column)}`);
  const hasNull = `pg_catalog.num_nulls(${childColumns(key).map(identifier).join(', ')}) > 0`;
  return `SELECT (SELECT ${listOf(N)} FROM ${source} WHERE ${hasNull}),
    (SELECT ${listOf(N)} FROM ${source} ${join(parent, equal.join(' AND '), key.parentIsSecured)})`;
}

/**
 * For a key to the table itself. Each row appears as 2n for the value that it offers, and as 2n + 1 for
 * the one that it refers to. Beside that stands the first row that offers the value, if any does.
 */
export function kinSql(query: Query, rows: readonly Row[], key: ForeignKey): string {
  const parents = key.parts.map(({ parentColumn }) => parentColumn);
  const source = sourceOf(query, rows, [...parents, ...childColumns(key)]);
  const side = (names: readonly string[], offset: number) =>
    `SELECT 2 * ${N} + ${offset} AS side, ${names.map((name, index) => `${identifier(name)} AS k${index}`).join(', ')} FROM ${source} source`;
  const parts = parents.map((_, index) => `k${index}`).join(', ');
  return `SELECT ${listOf('side')}, ${listOf('first')} FROM (
    SELECT side, pg_catalog.min(side / 2) FILTER (WHERE side % 2 = 0) OVER (PARTITION BY ${parts}) AS first
    FROM (${side(parents, 0)} UNION ALL ${side(childColumns(key), 1)}) sides WHERE pg_catalog.num_nulls(${parts}) = 0
  ) grouped WHERE first IS NOT NULL`;
}
