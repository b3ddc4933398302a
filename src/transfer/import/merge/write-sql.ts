// The statement that writes a round of rows, for what COPY cannot do. It has a part for each way of
// writing and each set of columns, so that foreign keys are checked once, after all of them.
import type { TargetColumn } from '../../catalog/table.js';
import { identifier, identifiers, printedSql } from '../../sql.js';
import { CTID, N, type Query } from './query.js';
import { mayReplaceSql, sameKeySql, sameValuesSql } from './questions.js';
import type { Key } from './rules.js';
import { columnsOf, type Row } from './segment.js';
import type { Target } from './target.js';

export interface Part {
  /** INSERT, with DO NOTHING, with DO UPDATE, or UPDATE. */
  way: 'insert' | 'ignore' | 'upsert' | 'update';
  rows: Row[];
  /** What the rows replace: nothing, a row from before, or one that this import wrote. Else the statement finds out. */
  replaces: 'nothing' | 'theirs' | 'ours' | 'unknown';
  ctids?: string[] | undefined;
  /** For an UPDATE: `replaces` is only a guess, so the statement passes over any row of which it is not true. */
  assumed?: boolean | undefined;
}

export interface WriteSetup {
  ownIds: string;
  /** Shows in the error that a failed `match` raises. It is random, so no value of the source can have it. */
  marker: string;
  returning: readonly TargetColumn[];
}

/** What the statement answers for each part, as JSON. */
export interface PartAnswer {
  written: number;
  fresh: number;
  ours: number;
  /** For an UPDATE, the rows that it wrote. */
  rows?: string | null;
  /** Where the table does not show who wrote a row: for each one, whether it is fresh, and a hash of its key. */
  keys?: [boolean, string | null][] | null;
  returned?: (string | null)[][] | null;
}

function conflictClause({ arbiter, keyColumns }: Target): string {
  // Columns can name only a plain unique index, and not a key WITHOUT OVERLAPS.
  if (arbiter && !arbiter.parts) return `ON CONFLICT ON CONSTRAINT ${identifier(arbiter.name)}`;
  return keyColumns.length > 0 ? `ON CONFLICT (${identifiers(keyColumns)})` : 'ON CONFLICT';
}

const assignments = (columns: readonly TargetColumn[], from: string) =>
  columns.map(({ name }) => `${identifier(name)} = ${from}.${identifier(name)}`).join(', ');

/** Each part of an arbiter is a column in brackets, so it can be given a table. */
function sameRowSql({ arbiter }: Target, left: string, right: string): string {
  const of = (table: string) => (index: number) => `(${table}.${arbiter?.parts?.[index]?.sql.slice(1)}`;
  return sameKeySql(arbiter as Key, of(left), of(right));
}

function doUpdate(target: Target, supplied: readonly TargetColumn[], marker: string): string {
  const assigned = target.assigned(supplied);
  const changed = target.skipsUnchanged ? `NOT ${sameValuesSql(assigned, 'stored', 'excluded')}` : 'true';
  const matches = mayReplaceSql(target, 'stored', 'excluded').join(' AND ');
  // A plain WHERE would skip the row in silence. The cast fails on the marker, which makes that an error.
  const guard = matches
    ? `(CASE WHEN NOT (${matches}) THEN '${marker}' WHEN ${changed} THEN 't' ELSE 'f' END)::pg_catalog.bool`
    : changed;
  return `DO UPDATE SET ${assignments(assigned, 'excluded')} WHERE ${guard}`;
}

/** With no RETURNING. */
export function changeSql(query: Query, { way, rows, ctids, assumed }: Part, { marker, ownIds }: WriteSetup): string {
  const { target } = query;
  const supplied = columnsOf(rows[0] as Row);
  if (way === 'update') {
    const tests = [sameRowSql(target, 'stored', 'source'), ...mayReplaceSql(target, 'stored', 'source')];
    if (assumed) tests.push(`NOT stored.xmin = ANY (${query.parameter(ownIds, 'pg_catalog.xid[]')})`);
    if (ctids) tests.push(`stored.ctid = source.${CTID}`);
    return `UPDATE ${target.storedSql} stored SET ${assignments(target.assigned(supplied), 'source')}
      FROM ${query.source(rows, supplied, { numbered: true, ctids })} source WHERE ${tests.join(' AND ')}`;
  }
  const names = identifiers(supplied.map(({ name }) => name));
  const insert = `INSERT INTO ${target.table.sql} AS stored (${names}) OVERRIDING SYSTEM VALUE
    SELECT * FROM ${query.source(rows, supplied)} source`;
  if (way === 'insert') return insert;
  return `${insert} ${conflictClause(target)} ${way === 'ignore' ? 'DO NOTHING' : doUpdate(target, supplied, marker)}`;
}

/** The rows that an UPDATE passed over although they are there to be updated, so that a trigger must have skipped them. */
export function skippedSql(query: Query, rows: readonly Row[]): string {
  const { target } = query;
  const columns = [...target.keyColumns, ...target.match].map((name) => target.column(name));
  const tests = [sameRowSql(target, 'stored', 'source'), ...mayReplaceSql(target, 'stored', 'source')];
  // The lock applies the policies for UPDATE.
  return `SELECT ${N} FROM ${query.source(rows, columns, { numbered: true })} source
    JOIN ${target.storedSql} stored ON ${tests.join(' AND ')} ${target.table.extension ? '' : 'FOR NO KEY UPDATE OF stored'}`;
}

const FRESH = 'pg_copy_wasm_fresh';

function partSql(query: Query, part: Part, setup: WriteSetup, name: string): [step: string, answer: string] {
  const { target } = query;
  const { table, keyColumns } = target;
  const remembersKeys = target.updates && !target.showsWriter;
  const looksBack = part.replaces === 'unknown';
  // Only this tells of a row that another transaction has just inserted. Partitioned tables and views refuse it.
  const seesXmax = part.way === 'upsert' && table.readable && table.kind === 'r';
  const kept = new Set([...(remembersKeys || looksBack ? keyColumns : []), ...setup.returning.map(({ name }) => name)]);
  const outputs = [...kept].map((column) => `stored.${identifier(column)}`);
  outputs.push(`${seesXmax ? 'stored.xmax = 0' : part.replaces === 'nothing'} AS ${FRESH}`);
  const listsRows = part.way === 'update' && (!part.assumed || setup.returning.length > 0);
  if (listsRows) outputs.push(`source.${N}`);

  let [from, fresh, ours] = [`${name} written`, FRESH, `${part.replaces === 'ours'}`];
  if (looksBack && (target.showsWriter || !seesXmax)) {
    // This sees the table as it was before the statement.
    const isOurs = target.showsWriter
      ? `stored.xmin = ANY (${query.parameter(setup.ownIds, 'pg_catalog.xid[]')})`
      : 'false';
    // LIMIT forces a look-up for each row, which in a small table is a scan that grows with the INSERT.
    const limit = table.rowSecurity || table.kind === 'v' ? 'LIMIT 1' : '';
    from += ` LEFT JOIN LATERAL (SELECT true AS found, ${isOurs} AS ours FROM ${target.storedSql} stored
      WHERE ${sameRowSql(target, 'stored', 'written')} ${limit}) earlier ON true`;
    if (!seesXmax) fresh = 'earlier.found IS NULL';
    ours = 'earlier.ours';
  }

  const count = (test: string) => `pg_catalog.count(*) FILTER (WHERE ${test})`;
  const fields = [
    `'written', ${count('true')}`,
    `'fresh', ${count(fresh)}`,
    `'ours', ${count(`NOT (${fresh}) AND ${ours}`)}`,
  ];
  const of = (column: string) => `written.${identifier(column)}`;
  if (listsRows) fields.push(`'rows', pg_catalog.array_to_string(pg_catalog.array_agg(${N}), ',')`);
  if (remembersKeys) {
    const key = keyColumns.map(of).join(', ');
    const comparable = target.arbiter?.nullsEqual ? 'true' : `pg_catalog.num_nulls(${key}) = 0`;
    const hash = `CASE WHEN ${comparable} THEN pg_catalog.hashtextextended(ROW(${key})::pg_catalog.text COLLATE "C", 0)::pg_catalog.text END`;
    fields.push(`'keys', pg_catalog.json_agg(pg_catalog.json_build_array(${fresh}, ${hash}))`);
  }
  if (setup.returning.length > 0) {
    const texts = setup.returning.map(({ name }) => printedSql(of(name)));
    // The join above may change the rows' order.
    fields.push(`'returned', (SELECT pg_catalog.json_agg(ARRAY[${texts.join(', ')}]) FROM ${name} written)`);
  }
  return [
    `${name} AS (${changeSql(query, part, setup)} RETURNING ${outputs.join(', ')})`,
    `(SELECT pg_catalog.json_build_object(${fields.join(', ')}) FROM ${from})`,
  ];
}

/** It answers with a cell for each part. The parts run in their order. */
export function roundSql(query: Query, parts: readonly Part[], setup: WriteSetup): string {
  const built = parts.map((part, index) => partSql(query, part, setup, `part${index}`));
  return `WITH ${built.map(([step]) => step).join(', ')} SELECT ${built.map(([, answer]) => answer).join(', ')}`;
}
