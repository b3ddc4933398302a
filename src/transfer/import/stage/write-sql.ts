// The statement that writes some staged rows. Its UPDATE and its INSERT are parts of one statement, so that foreign keys
// are checked once, after both.
import type { TargetColumn } from '../../catalog/table.js';
import { identifier } from '../../sql.js';
import { textsSql } from '../changes.js';
import type { Key } from './constraints.js';
import {
  all,
  isIndexedSql,
  joinStoredSql,
  keyedSql,
  keySql,
  listSql,
  partsOf,
  probingSql,
  type Query,
  sameKeySql,
} from './query.js';
import { Action } from './row-actions.js';
import type { Rows } from './rows.js';
import type { SavedKeys } from './saved-keys.js';
import type { Target } from './target.js';

export interface Parts {
  updated: Rows;
  inserted: Rows;
  /** Whether the INSERT has ON CONFLICT. */
  upserts: boolean;
  /** The UPDATE skips the rows that these transactions wrote. */
  skippedXids?: readonly string[];
}

/** What the statement must tell of each row. */
export interface Details {
  /** The number of an inserted row. */
  numbers: boolean;
  /** The rows that ON CONFLICT passed over, and why. */
  passed: boolean;
  keys: SavedKeys | undefined;
  returning: readonly TargetColumn[];
  changes: boolean;
}

/** Shows in the error that a failed `match` raises. It is random, so no value of the source can have it. */
export const MISMATCH_MARKER = `pg_copy_wasm_${Math.random().toString(36).slice(2)}`;

/** The same for a new row whose key, as a trigger left it, can match no stored row. */
export const KEYLESS_MARKER = `pg_copy_wasm_${Math.random().toString(36).slice(2)}`;

// ON CONFLICT and RETURNING cannot see the source, so it leaves what they need of each row in settings.
const setting = (name: string) => `pg_catalog.current_setting('pg_copy_wasm.${name}')`;
const set = (name: string, value: string) => `pg_catalog.set_config(${name}, ${value}, true) IS NOT NULL`;
const ROW = `${setting('row')}::pg_catalog.int4`;

// Appending to a setting copies it, so the rows that are passed over are spread across many.
const LISTS = 256;
export const MAX_PASSED_ROWS = LISTS * 256;
const listName = (number: string) => `'pg_copy_wasm.passed_' || ${number} % ${LISTS}`;

/** Gives and clears the lists of these rows: for each, its number, its action and the stored key's entry. */
export const passedSql = (rows: Rows): string =>
  `SELECT pg_catalog.current_setting(name, true), ${set('name', "''")} FROM (
    SELECT ${listName('list')} AS name FROM pg_catalog.unnest('{${[...new Set(rows.map((n) => n % LISTS))]}}'::pg_catalog.int4[]) list) lists`;

const valueIn = (table: string) => (name: string) => `${table}.${identifier(name)}`;

/** Citus would send the source's casts to its workers, and refuses those that are not immutable. */
const fenced = ({ target }: Query, select: string) =>
  target.table.extension === 'citus' ? `(WITH source AS MATERIALIZED ${select} SELECT * FROM source)` : select;

/** Joins rows to their stored rows. The source has only names of our own, so that a key's expressions mean the table's columns. */
function pairing(query: Query, rows: Rows, assigned: readonly TargetColumn[]) {
  const { target } = query;
  const key = target.arbiter as Key;
  const compared = [...new Set([...target.match, ...(target.conflict.ifNewer ? [target.conflict.ifNewer] : [])])];
  const renamed = (name: string) => target.own(`c${target.placeOf(name)}`);
  const outputs = [
    query.n,
    target.own('mask'),
    target.own('covered'),
    ...partsOf(target, key),
    ...compared.map((name) => `${identifier(name)} AS ${renamed(name)}`),
    ...assigned.map((column) => query.rawName(column)),
  ];
  // With no filter to misjudge, the planner knows better than we do when a hash join pays.
  const isFiltered =
    target.table.rowSecurity || target.table.kind === 'v' || !!key.predicate || target.confinedSql('').length > 0;
  const source = `(SELECT ${outputs} FROM ${keyedSql(target, key, query.proposed(rows, [...key.reads, ...compared], assigned))} source
    WHERE ${isFiltered ? probingSql(target, key, query.n) : 'true'})`;
  const ofSource = (name: string) => `source.${renamed(name)}`;
  const tests = [
    sameKeySql(
      key,
      key.parts.map(({ sql }) => sql),
      partsOf(target, key),
    ),
    key.predicate ? `(${key.predicate}) AND ${target.own('covered')}` : 'true',
    ...target.matchesSql(valueIn('stored'), ofSource),
    ...target.confinedSql('stored.'),
  ];
  return {
    source: `${fenced(query, source)} source`,
    mayReplace: all(tests),
    isNewer: target.isNewerSql(valueIn('stored'), ofSource),
  };
}

function updateSql(query: Query, { updated: rows, skippedXids = [] }: Parts): string {
  const { stage } = query;
  // Merely naming a column fires its triggers, and TimescaleDB refuses it for a key's.
  const given = stage.assigned.filter((column) => rows.some((n) => stage.replaces(n, column)));
  const assigned = given.length > 0 ? given : stage.assigned;
  const { source, mayReplace, isNewer } = pairing(query, rows, assigned);
  const assignments = query.assignmentsSql(assigned, (column) => query.rawName(column));
  const isOthers = skippedXids.length > 0 ? `NOT stored.xmin = ANY ('{${skippedXids}}')` : 'true';
  return `UPDATE ${query.target.storedSql} stored SET ${assignments} FROM ${source} WHERE ${mayReplace} AND ${isNewer} AND ${isOthers}`;
}

/**
 * Locks the stored rows that these rows may replace, and lists the staged rows that found one. The lock applies the
 * policies for UPDATE.
 */
export function lockSql(query: Query, rows: Rows): string {
  const { target } = query;
  const { source, mayReplace } = pairing(query, rows, []);
  const lock = target.table.extension ? '' : 'FOR NO KEY UPDATE OF stored';
  return `SELECT ${listSql(query.n)} FROM (SELECT ${query.n} FROM ${source} JOIN ${target.storedSql} stored ON ${mayReplace} ${lock}) locked`;
}

/**
 * The server tests ON CONFLICT's WHERE before it asks whether a policy hides the stored row. A test of that row's values would
 * thus tell a right guess from a wrong one. So where the row cannot be selected, its key is simply taken.
 */
function hiddenRowCases({ target }: Query, readsStored: boolean): string[] {
  const { arbiter, table } = target;
  if (!readsStored || !table.rowSecurity || !arbiter) return [];
  const key = `(SELECT ${arbiter.reads.map(valueIn('stored'))})`;
  const visible = `SELECT FROM ${keyedSql(target, arbiter, key)} source ${joinStoredSql(target, arbiter, [], 'JOIN')}`;
  return [`WHEN NOT EXISTS (${visible}) THEN '${MISMATCH_MARKER}'`];
}

function conflictSql(query: Query, { passed, keys }: Details): string {
  const { target, stage } = query;
  const { arbiter, changesNewRows, conflict } = target;
  // Columns can name only a plain unique index, and not a key WITHOUT OVERLAPS.
  const clause = !arbiter
    ? 'ON CONFLICT'
    : arbiter.exclusion
      ? `ON CONFLICT ON CONSTRAINT ${identifier(arbiter.name)}`
      : `ON CONFLICT (${arbiter.parts.map(({ sql }) => sql)}) ${arbiter.predicate ? `WHERE ${arbiter.predicate}` : ''}`;
  if (stage.assigned.length === 0 && !passed) return `${clause} DO NOTHING`;

  const stored = valueIn('stored');
  const excluded = valueIn('excluded');
  const mask = setting('mask');
  const entry = (action: number) =>
    `',[' || ${ROW} || ',${action},' || ${keys?.entrySql('0', 'stored.') ?? "'null'"} || ']'`;
  const list = listName(ROW);
  const pass = (action: number) =>
    passed
      ? `CASE WHEN ${set(list, `pg_catalog.concat(pg_catalog.current_setting(${list}, true), ${entry(action)})`)} THEN 'f' END`
      : "'f'";
  const mayReplace = all([
    ...target.matchesSql(stored, excluded),
    ...(target.updates ? target.confinedSql('stored.') : []),
  ]);
  const compares = !!conflict.skipUnchanged && changesNewRows;
  const cases = [
    ...hiddenRowCases(query, target.updates && (mayReplace !== 'true' || compares || !!conflict.ifNewer)),
    // A plain WHERE would skip the row in silence. The cast fails on the marker, which makes that an error.
    ...(mayReplace === 'true' ? [] : [`WHEN (${mayReplace}) IS NOT TRUE THEN '${MISMATCH_MARKER}'`]),
    // Without such a trigger, the check has compared the rows.
    `WHEN ${compares ? query.isUnchangedSql(stored, excluded, mask) : 'false'} THEN ${pass(Action.Unchanged)}`,
    `WHEN (${target.isNewerSql(stored, excluded)}) IS NOT TRUE THEN ${pass(Action.Older)}`,
    `WHEN ${stage.assigned.length === 0} THEN ${pass(Action.Ignore)}`,
  ];
  const columns =
    stage.assigned.length > 0 ? stage.assigned : stage.supplied.filter((column) => !column.alwaysIdentity).slice(0, 1);
  const assignments = query.assignmentsSql(columns, ({ name }) => excluded(name), mask);
  return `${clause} DO UPDATE SET ${assignments} WHERE (CASE ${cases.join(' ')} ELSE 't' END)::pg_catalog.bool`;
}

export function insertSql(query: Query, { inserted, upserts }: Parts, details: Details): string {
  const { target, stage } = query;
  const columns = stage.supplied;
  const values = columns.map((column) => query.orElse(column, identifier(column.name), query.defaultSql(column)));
  const notes = [
    ...(details.numbers || details.passed ? [set("'pg_copy_wasm.row'", `${query.n}::pg_catalog.text`)] : []),
    ...(upserts && !stage.assigned.every(stage.alwaysReplaces)
      ? [set("'pg_copy_wasm.mask'", `pg_catalog.encode(${target.own('mask')}, 'escape')`)]
      : []),
  ];
  return `INSERT INTO ${target.table.sql} AS stored (${columns.map(({ name }) => identifier(name))}) OVERRIDING SYSTEM VALUE
    SELECT ${values} FROM ${query.supplied(inserted, columns)} source WHERE ${all(notes)} ${upserts ? conflictSql(query, details) : ''}`;
}

/** The statement returns the list of updated rows, or NULL if all were updated, and then the number of rows inserted. */
export function countedSql(query: Query, parts: Parts, details: Details): string {
  const updates = parts.updated.length > 0;
  const inserts = parts.inserted.length > 0;
  const steps = [
    ...(updates ? [`updated AS (${updateSql(query, parts)} RETURNING ${query.n})`] : []),
    ...(inserts ? [`inserted AS (${insertSql(query, parts, details)} RETURNING 1)`] : []),
  ];
  const list = `(SELECT CASE WHEN pg_catalog.count(*) < ${parts.updated.length} THEN COALESCE(${listSql(query.n)}, '') END FROM updated)`;
  return `WITH ${steps} SELECT ${updates ? list : 'NULL'}, ${inserts ? '(SELECT pg_catalog.count(*) FROM inserted)' : 0}`;
}

/** For RETURNING. Outside a sync, a row with no key at all is simply new. */
function keyGuardSql(target: Target, key: Key): string {
  const nulls = `pg_catalog.num_nulls(${key.parts.map(({ sql }) => sql)})`;
  const isPartlyNull = key.nullsEqual
    ? 'false'
    : `(${key.predicate ?? 'true'}) AND ${nulls} BETWEEN 1 AND ${key.parts.length - 1}`;
  const fails = target.isSync ? `NOT (${isIndexedSql(key)})` : isPartlyNull;
  return `(CASE WHEN ${fails} THEN '${KEYLESS_MARKER}' ELSE 't' END)::pg_catalog.bool AS ${target.own('guard')}`;
}

/**
 * The statement returns, for each written row: its number, whether it is new, its key's entry, `returning`, and the row
 * before and after.
 */
export function detailedSql(query: Query, parts: Parts, details: Details): string {
  const { target, n } = query;
  const { table, arbiter } = target;
  const { keys, returning, changes } = details;
  const kept = new Set([...(changes ? table.columns : returning).map(({ name }) => name), ...(keys?.names ?? [])]);
  const isNew = target.own('new');
  const found = target.own('found');
  // Citus runs the parts of a statement one after another, and each sees what those before it wrote.
  const savesOld = arbiter && changes && target.updates && table.extension === 'citus';
  const part = (name: string, sql: string, number: string, newness: string | undefined, keyParts: string[]) => {
    // The outer query sees the table as it was before the statement.
    const looksBack = arbiter && (newness === undefined || (changes && newness !== 'true'));
    const outputs = [
      `${number} AS ${n}`,
      `${newness ?? 'false'} AS ${isNew}`,
      ...(looksBack ? [...keyParts, `true AS ${target.own('indexed')}`] : []),
      ...[...kept].map((column) => `stored.${identifier(column)}`),
      ...(arbiter && target.mayChangeKey ? [keyGuardSql(target, arbiter)] : []),
    ];
    const old = [`true AS ${found}`, ...(changes ? table.columns.map((column) => identifier(column.name)) : [])];
    const fresh = newness === undefined ? `${found} IS NULL` : isNew;
    const answers = [
      n,
      fresh,
      keys?.entrySql(`(${fresh})::pg_catalog.int4`, 'source.') ?? 'NULL',
      returning.length > 0 ? textsSql(returning, 'source.') : 'NULL',
      changes && looksBack ? `CASE WHEN NOT (${fresh}) THEN ${textsSql(table.columns, 'stored.')} END` : 'NULL',
      changes ? textsSql(table.columns, 'source.') : 'NULL',
    ];
    const join = looksBack ? joinStoredSql(target, arbiter, old, 'LEFT JOIN', savesOld ? 'old_rows' : undefined) : '';
    return {
      step: `${name} AS (${sql} RETURNING ${outputs})`,
      select: `SELECT ${answers} FROM ${name} source ${join}`,
    };
  };

  const built = [];
  if (parts.updated.length > 0)
    built.push(part('updated', updateSql(query, parts), n, 'false', partsOf(target, arbiter as Key)));
  if (parts.inserted.length > 0) {
    // Only this tells of a row that another transaction has just inserted. Partitioned tables and views refuse it.
    const byLock = table.readable && table.kind === 'r' ? 'stored.xmax = 0' : undefined;
    const newness = parts.upserts && query.stage.assigned.length > 0 ? byLock : 'true';
    const number = details.numbers ? ROW : String(parts.inserted.length === 1 ? parts.inserted[0] : -1);
    built.push(
      part('inserted', insertSql(query, parts, details), number, newness, arbiter ? keySql(target, arbiter) : []),
    );
  }
  const steps = built.map(({ step }) => step);
  if (savesOld) {
    const names = table.columns.map(({ name }) => identifier(name));
    const source = keyedSql(
      target,
      arbiter,
      query.proposed(Int32Array.from([...parts.updated, ...parts.inserted]).sort(), arbiter.reads),
    );
    const join = joinStoredSql(target, arbiter, names, 'JOIN');
    steps.unshift(
      `old_rows AS MATERIALIZED (SELECT ${names.map((name) => `stored.${name}`)} FROM ${source} source ${join})`,
    );
  }
  return `WITH ${steps}  ${built.map(({ select }) => select).join(' UNION ALL ')}`;
}
