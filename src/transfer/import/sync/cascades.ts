// Keeps `deleteMissing` from removing or changing rows that the import has just loaded, through ON DELETE CASCADE or
// SET NULL.
//
//   customers.csv lacks 2, and orders.csv has an order of customer 2.
//
// The order would count as loaded, and be gone. So the import fails, as it does where the key has no such action. A
// cascade may pass through any other tables, so we do not trace it, but compare the imported tables before and after
// the DELETE.
import { CopyError, quoted } from '../../../base/error.js';
import { identifier, textArray } from '../../sql.js';
import { inOrder } from '../../transaction.js';
import { query } from '../context.js';
import type { Target } from '../stage/target.js';
import { OPEN_TRANSACTIONS_SQL } from '../stage/writer.js';
import type { TableRun } from '../table-run.js';

// For each of the given tables that a delete from $1 can reach: the last keys on the way, and their columns. A key of a
// partition counts as one of its whole table.
const REACHED_SQL = `WITH RECURSIVE acting AS (
  SELECT conname, conrelid, conkey, COALESCE(pg_catalog.pg_partition_root(conrelid)::pg_catalog.oid, conrelid) AS child,
    COALESCE(pg_catalog.pg_partition_root(confrelid)::pg_catalog.oid, confrelid) AS parent
  FROM pg_catalog.pg_constraint WHERE contype = 'f' AND (confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd'))),
reached AS (SELECT $1::pg_catalog.oid AS oid UNION SELECT child FROM acting JOIN reached ON parent = oid)
SELECT n - 1, c.relname, pg_catalog.min(conname::pg_catalog.text), pg_catalog.json_agg(DISTINCT attname)
FROM pg_catalog.unnest($2::pg_catalog.text[]) WITH ORDINALITY AS given(name, n)
  JOIN pg_catalog.pg_class c ON c.oid = pg_catalog.to_regclass(name)
  JOIN acting ON child = COALESCE(pg_catalog.pg_partition_root(c.oid)::pg_catalog.oid, c.oid) JOIN reached ON reached.oid = parent
  JOIN pg_catalog.pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
WHERE pg_catalog.has_table_privilege(c.oid, 'SELECT') GROUP BY 1, 2`;

const SAVEPOINT = 'pg_copy_wasm_delete';

/** It answers with a checksum of the rows that a source has, and one of the other rows that are not to be deleted. */
function checksumsSql(
  { sql, sync, left, writtenBy }: TableRun,
  columns: readonly string[],
  ids: readonly string[],
  showsWriter: boolean,
): string {
  const hash = `pg_catalog.hashtext(ROW(${columns.map(identifier)})::pg_catalog.text) AS hash`;
  const sum = (test: string) =>
    `pg_catalog.concat(pg_catalog.count(*) FILTER (WHERE ${test}), ' ', pg_catalog.sum(hash) FILTER (WHERE ${test}))`;
  if (sync)
    return `SELECT ${sum('kept')}, ${sum('NOT kept AND goes IS NOT TRUE')} FROM ${sync.storedSql('true', [hash, `${sync.candidatesSql} AS goes`])} stored`;
  // The source of a table that is still to be loaded may have any of its rows.
  const isOurs = left.length > 0 ? 'true' : showsWriter ? `xmin = ANY ('{${[...ids, ...writtenBy]}}')` : 'false';
  return `SELECT ${sum('ours')}, ${sum('NOT ours')} FROM (SELECT ${hash}, ${isOurs} AS ours FROM ${sql}) stored`;
}

export async function guardCascades(target: Target, run: TableRun, remove: () => Promise<number>): Promise<number> {
  const { context, table, constraints } = target;
  const [reached, open] = await inOrder([
    query(context, REACHED_SQL, [constraints.root, textArray(run.all.map(({ sql }) => sql))]),
    query(context, OPEN_TRANSACTIONS_SQL),
  ]);
  if (reached.rows.length === 0) return remove();
  const ids = open.rows.map(([id]) => id as string);
  const queries = reached.rows.map(([place, , , columns]) =>
    checksumsSql(run.all[Number(place)] as TableRun, JSON.parse(columns as string), ids, table.extensions.length === 0),
  );
  const checksums = () => inOrder(queries.map(async (sql) => (await query(context, sql)).rows[0] ?? []));
  // The savepoint keeps a row that the delete changes from passing for one that the import wrote.
  const [before] = await inOrder([checksums(), query(context, `SAVEPOINT ${SAVEPOINT}`)]);
  const deleted = await remove();
  const [after] = await inOrder([checksums(), query(context, `RELEASE ${SAVEPOINT}`)]);
  for (const [at, [, child, key]] of reached.rows.entries()) {
    const link = `rows of ${quoted(child as string)} depend on rows that the source of ${quoted(table.name)} lacks`;
    if (before[at]?.[0] !== after[at]?.[0]) {
      throw new CopyError(
        `${link}, so deleteMissing would remove or change them too, although their own source has them`,
        {
          code: '23503',
          constraint: key as string,
          hint: 'Add the rows that they refer to, or leave them out.',
        },
      );
    }
    if (before[at]?.[1] !== after[at]?.[1])
      context.warnings.add(
        'DELETE_CASCADED',
        `${link}, and the foreign key ${quoted(key as string)} removed or changed them`,
      );
  }
  return deleted;
}
