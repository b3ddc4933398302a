// `truncate` and `replace`: empties the tables of an import before its first row.
import { CopyError, quoted } from '../../base/error.js';
import { textArray } from '../sql.js';
import type { Transaction } from '../transaction.js';
import { asksForStage, type ImportContext, query, readTarget } from './context.js';

// For each table: its OID, whether row-level security applies, whether DELETE would act as TRUNCATE does, a table that
// a DELETE would cascade to, and whether Citus is installed. `outside` has the foreign keys of the tables that are not
// being emptied.
const EMPTYING_FACTS_SQL = `WITH given AS (
  SELECT pg_catalog.to_regclass(name)::pg_catalog.oid AS oid, n FROM pg_catalog.unnest($1::pg_catalog.text[]) WITH ORDINALITY AS names(name, n)),
trees AS (SELECT *, ARRAY(SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_tree(oid)) || oid AS tree,
    ARRAY(SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_ancestors(oid)) AS lineage FROM given),
outside AS (SELECT conname, conrelid, confrelid, confdeltype FROM pg_catalog.pg_constraint
  WHERE contype = 'f' AND NOT EXISTS (SELECT FROM trees WHERE conrelid = ANY (tree)))
SELECT oid, pg_catalog.row_security_active(oid),
  pg_catalog.has_table_privilege(oid, 'DELETE') AND pg_catalog.has_table_privilege(oid, 'TRUNCATE')
    AND (SELECT relkind IN ('r', 'p') AND NOT relhasrules FROM pg_catalog.pg_class c WHERE c.oid = trees.oid)
    AND NOT EXISTS (SELECT FROM outside WHERE confrelid = ANY (tree || lineage))
    AND NOT EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = ANY (tree) AND NOT tgisinternal AND tgtype & 40 <> 0),
  (SELECT pg_catalog.min(conrelid::pg_catalog.regclass::pg_catalog.text) FROM outside
    WHERE confrelid = ANY (tree || lineage) AND confdeltype IN ('c', 'n', 'd')),
  EXISTS (SELECT FROM pg_catalog.pg_extension WHERE extname = 'citus')
FROM trees ORDER BY n`;

export interface TableToEmpty {
  sql: string;
  context: ImportContext;
  /** Set to the number of rows that `replace` deletes. */
  deleted: number;
}

async function reportAll({ sql, context }: TableToEmpty, nested: boolean, deletes: boolean): Promise<number> {
  const target = await readTarget(context, sql, nested);
  const { readConstraints, reportDeleted, Target } = await import('./on-demand.js');
  const key = new Target(target, await readConstraints(target)).keyNames;
  return reportDeleted(target, key, (output) =>
    deletes ? `DELETE FROM ${sql} stored RETURNING ${output}` : `SELECT ${output} FROM ${sql} stored`,
  );
}

/** `tables` has each table once, and children first. One that does not exist is passed over. */
export async function emptyTables(tables: readonly TableToEmpty[], transaction: Transaction): Promise<void> {
  const { nested } = transaction;
  const context = tables[0]?.context;
  if (!context) return;
  const { rows } = await query(context, EMPTYING_FACTS_SQL, [textArray(tables.map(({ sql }) => sql))]);
  const found = tables.flatMap((table, at) => {
    const [oid, secured, deleteIsEquivalent, cascadesTo] = rows[at] ?? [];
    const { replace, dryRun } = table.context.options;
    if (replace && cascadesTo)
      throw new CopyError(`replace would remove or change rows of ${quoted(cascadesTo)}, which refer to this table's`, {
        code: '0A000',
        hint: 'Replace both tables with importTables, or use onConflict with deleteMissing.',
      });
    // TRUNCATE would bypass the policies, and remove other people's rows. In a dry run it would block readers for
    // nothing.
    return oid ? [{ table, deletes: replace || secured === 't' || (dryRun && deleteIsEquivalent === 't') }] : [];
  });

  // Once Citus has emptied the shards over several connections, it lets no query read a table that they refer to.
  if (rows[0]?.[4] === 't' && found.some(({ table }) => asksForStage(table.context.options)))
    await transaction.set({ 'citus.multi_shard_modify_mode': 'sequential' });

  // A table cannot be truncated without those that refer to it.
  if (!found.some(({ deletes }) => deletes)) {
    const names = found.map(({ table }) => table.sql);
    const reported = found.filter(({ table }) => table.context.options.onChange);
    // This comes before any weaker lock, or two such imports would deadlock.
    if (reported.length > 0) await query(context, `LOCK TABLE ${names} IN ACCESS EXCLUSIVE MODE`);
    for (const { table } of reported) await reportAll(table, nested, false);
    if (names.length > 0) await query(context, `TRUNCATE ${names}`);
    return;
  }
  for (const { table } of found) {
    const { onChange, replace, dryRun } = table.context.options;
    // Without a lock, two concurrent imports would each delete only the rows that they can see, and the rows of both
    // would remain.
    if (!dryRun) await (await import('./on-demand.js')).lockScope(context, table.sql, []);
    const count = onChange
      ? await reportAll(table, nested, true)
      : (await query(context, `DELETE FROM ${table.sql}`)).rowCount;
    if (replace) table.deleted = count;
  }
}
