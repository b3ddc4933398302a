// Reads the column defaults that are the same for every row, so that they can be sent as values. COPY applies a default
// only to a column that it omits, so rows that alternately have and lack a key would otherwise need many statements.

import type { Lease } from '../../drivers/lease.js';
import { identifier } from '../sql.js';
import { inOrder } from '../transaction.js';
import type { SessionSettings } from './session-settings.js';
import type { Table, TargetColumn } from './table.js';

// A user's function that claims to be stable may not be, so only built-in ones are believed.
const CONSTANT_DEFAULT_SQL = `
SELECT pg_catalog.pg_get_expr(tree, CASE WHEN a.atthasdef THEN a.attrelid ELSE 0 END)
FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
  LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum,
  LATERAL (SELECT COALESCE(d.adbin, t.typdefaultbin) AS tree) chosen
WHERE a.attrelid = $1::pg_catalog.regclass AND a.attname = $2 AND a.attidentity = '' AND NOT EXISTS (
  SELECT FROM pg_catalog.regexp_matches(tree::pg_catalog.text, 'funcid ([0-9]+)', 'g') found
    JOIN pg_catalog.pg_proc p ON p.oid = found[1]::pg_catalog.oid
  WHERE p.provolatile = 'v' OR (p.provolatile = 's' AND p.oid >= 16384))`;

/** Under other settings, a value may not be read back as it was printed. */
const printsExactly = (settings: SessionSettings) =>
  settings.DateStyle.startsWith('ISO') && Number(settings.extra_float_digits) >= 1 && settings.array_nulls !== 'off';

/** For each column, its default's text, or `undefined` if only the server can give it. */
export async function readConstantDefaults(
  { lease, table, settings }: { lease: Lease; table: Table; settings: SessionSettings },
  columns: readonly TargetColumn[],
): Promise<(string | null | undefined)[]> {
  if (!printsExactly(settings)) return [];
  const read = async ({ name, baseTypeSql }: TargetColumn) => {
    const [[expression] = []] = (await lease.driver.query(CONSTANT_DEFAULT_SQL, [table.sql, name])).rows;
    if (!expression) return undefined;
    lease.signal.throwIfAborted();
    return (await lease.driver.query(`SELECT (${expression})::${baseTypeSql} AS ${identifier(name)}`)).rows[0]?.[0];
  };
  lease.signal.throwIfAborted();
  return lease.wait(inOrder(columns.map(read)));
}
