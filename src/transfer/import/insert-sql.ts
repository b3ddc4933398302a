// INSERT, for what COPY cannot do: conflicts, and tables under row-level security. Each column
// goes as one array parameter, which unlike a temporary table needs no privilege.
import { CopyError, quoted } from '../../base/error.js';
import type { Kind } from '../../core/kinds.js';
import { identifier, identifiers } from '../sql.js';
import { findColumn, type Table, type TableColumn } from '../table.js';
import type { OnConflict } from './options.js';

/** Shows in the error that a failed `match` raises. */
export const MISMATCH = 'pg_copy_wasm_mismatch';

export function conflictKeys(
  table: Table,
  { action, keys = table.primaryKey ?? [], match = [] }: OnConflict,
): readonly string[] {
  for (const name of [...keys, ...match]) findColumn(table.columns, name);
  if (keys.length > 0 || action === 'ignore') return keys;
  throw new CopyError(`the table ${quoted(table.name)} has no primary key: give onConflict.keys`, { code: '42P10' });
}

/**
 * A cast to the bare type, and then the INSERT's own assignment, refuse what COPY would refuse. A
 * cast to varchar(5) would cut the value instead. Only an interval's fields change its reading.
 */
export function castSql(value: string, sentAs: Kind, { type, baseTypeSql }: TableColumn): string {
  if (sentAs === 'text' && type.kind === 'interval' && !type.array) {
    return `pg_catalog.interval_in(pg_catalog.textout(${value}), 0, ${type.modifier})`;
  }
  return `${value}::${baseTypeSql}`;
}

export const unnestSql = (kind: Kind, parameter: number): string =>
  `pg_catalog.unnest($${parameter}::pg_catalog.${identifier(kind)}[])`;

export interface InsertShape {
  table: Table;
  columns: readonly TableColumn[];
  sentAs: readonly Kind[];
  onConflict: OnConflict | undefined;
}

/** With `counts`, the statement takes the import's transaction ids last, and answers with three counts. */
export function insertSql({ table, columns, sentAs, onConflict }: InsertShape): { sql: string; counts: boolean } {
  const names = columns.map(({ name }) => name);
  const field = (name: string) => `c${names.indexOf(name)}`;
  const fields = names.map(field).join(', ');
  const arrays = sentAs.map((kind, index) => unnestSql(kind, index + 1));
  const casts = columns.map((column, index) => `${castSql(`c${index}`, sentAs[index] as Kind, column)} AS c${index}`);
  const source = `SELECT ${casts.join(', ')}, n FROM ROWS FROM (${arrays.join(', ')}) WITH ORDINALITY AS sent(${fields}, n)`;
  const insert = (rows: string) =>
    `INSERT INTO ${table.sql} AS stored (${identifiers(names)}) OVERRIDING SYSTEM VALUE SELECT ${fields} FROM ${rows}`;
  if (!onConflict) return { sql: insert(`(${source}) source`), counts: false };

  const keys = conflictKeys(table, onConflict);
  const conflict = `ON CONFLICT ${keys.length ? `(${identifiers(keys)})` : ''}`;
  const { action, match = [] } = onConflict;
  const missing = [...keys, ...match].find(
    (name) => !names.includes(name) && !findColumn(table.columns, name).generated,
  );
  if (action === 'update' && missing !== undefined) {
    throw new CopyError(`onConflict needs the column ${quoted(missing)}, which the source does not supply`, {
      code: 'INVALID_OPTION',
      column: missing,
    });
  }
  const settable = columns.filter(({ alwaysIdentity }) => !alwaysIdentity).map(({ name }) => name);
  const changed = settable.some((name) => !keys.includes(name))
    ? settable.filter((name) => !keys.includes(name))
    : settable;
  if (action === 'ignore' || changed.length === 0)
    return { sql: `${insert(`(${source}) source`)} ${conflict} DO NOTHING`, counts: false };

  // One statement cannot update a row twice, so only the last of each key goes in. NULL keys are all unequal.
  const identity = [...keys, ...match].map(field);
  const distinct = [
    ...identity,
    `CASE WHEN ${keys.map((key) => `${field(key)} IS NULL`).join(' OR ')} THEN n END`,
  ].join(', ');
  const rows = [...keys, ...match].every((name) => names.includes(name))
    ? `(SELECT DISTINCT ON (${distinct}) * FROM (${source}) source ORDER BY ${distinct}, n DESC) last ORDER BY n`
    : `(${source}) source`;
  const matches = match
    .map((name) => `stored.${identifier(name)} IS NOT DISTINCT FROM excluded.${identifier(name)}`)
    .join(' AND ');
  // A plain WHERE would skip the row in silence. The column keeps the planner from raising the error at once.
  const raise = `pg_catalog.concat('${MISMATCH}', excluded.${identifier(keys[0] as string)} IS NULL)::pg_catalog.bool`;
  const guard = matches ? `WHERE CASE WHEN ${matches} THEN true ELSE ${raise} END` : '';
  const assignments = changed.map((name) => `${identifier(name)} = excluded.${identifier(name)}`).join(', ');

  // The outer query sees the table as it was before the INSERT. A row there that this import wrote
  // is an earlier row of the source, which the later one supersedes.
  const ours = `${table.readable ? 'earlier.xmin' : 'NULL::pg_catalog.xid'} = ANY ($${columns.length + 1}::pg_catalog.xid[])`;
  const sameKey = keys.map((key) => `earlier.${identifier(key)} = written.${identifier(key)}`).join(' AND ');
  const sql = `WITH written AS (${insert(rows)} ${conflict} DO UPDATE SET ${assignments} ${guard} RETURNING ${identifiers(keys)})
    SELECT pg_catalog.count(*), pg_catalog.count(*) FILTER (WHERE NOT before.ours), pg_catalog.count(*) FILTER (WHERE before.ours)
    FROM written LEFT JOIN LATERAL (SELECT (${ours}) IS TRUE AS ours FROM ${table.sql} earlier WHERE ${sameKey} LIMIT 1) before ON true`;
  return { sql, counts: true };
}
