// Reads which columns each of a table's constraints covers. The server's error names only the constraint that a row
// violates, and a person needs the column.
import type { Connection } from '../../drivers/connection.js';

export interface Constraint {
  /** A domain's check has none: it is about whichever value was refused. */
  columns: string[];
  /** A check's condition, as the server prints it. */
  condition: string | null;
}

// A unique key fails under its index's name, which in a partition is that partition's own. The table is not found by
// regclass, for which the session's role may lack the privilege: the grant's role is not yet in force.
const CONSTRAINTS_SQL = `
WITH t AS (SELECT c.oid FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
  WHERE nspname = $1 AND relname = $2),
found AS (
  SELECT conname AS name, conrelid AS relation, conkey AS numbers, pg_catalog.pg_get_expr(conbin, conrelid) AS condition
  FROM pg_catalog.pg_constraint, t WHERE conrelid = t.oid AND contype IN ('c', 'f', 'x')
  UNION ALL SELECT conname, 0, NULL, pg_catalog.pg_get_expr(conbin, 0) FROM pg_catalog.pg_constraint
  WHERE contype = 'c' AND contypid <> 0 AND contypid IN (SELECT atttypid FROM pg_catalog.pg_attribute, t WHERE attrelid = t.oid)
  UNION ALL SELECT relname, indrelid, indkey[0:indnkeyatts - 1] || ARRAY(SELECT refobjsubid::pg_catalog.int2 FROM pg_catalog.pg_depend
    WHERE classid = c.tableoid AND objid = c.oid AND refobjid = indrelid AND indexprs IS NOT NULL AND indpred IS NULL), NULL
  FROM pg_catalog.pg_index JOIN pg_catalog.pg_class c ON c.oid = indexrelid
  WHERE indisunique AND indrelid IN (WITH RECURSIVE tree(oid) AS (
    TABLE t UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN tree ON inhparent = tree.oid) TABLE tree))
SELECT name, condition, pg_catalog.to_json(ARRAY(
  SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = relation AND attnum = ANY (numbers)))
FROM found`;

/** The table's constraints, by name. A name that two constraints share maps to `undefined`. */
export async function readConstraints(
  db: Connection,
  { schema, name }: { schema: string; name: string },
  signal: AbortSignal,
): Promise<Map<string, Constraint | undefined>> {
  const { rows } = await db.query(CONSTRAINTS_SQL, [schema, name], { signal });
  const byName = new Map<string, Constraint | undefined>();
  for (const [constraint, condition, columns] of rows as [string, string | null, string][])
    byName.set(constraint, byName.has(constraint) ? undefined : { condition, columns: JSON.parse(columns) });
  return byName;
}
