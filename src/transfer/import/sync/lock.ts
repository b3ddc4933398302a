// Serializes syncs whose scopes may overlap. It uses advisory locks, so readers and other writers are not blocked.
//
// Two scopes are known to be disjoint if they fix the same columns to different values. So a sync takes an exclusive
// lock on its values, and a shared lock on its set of columns. If another set of columns is in use, it releases both
// and waits for that sync.
import { ignore } from '../../../base/async.js';
import type { TargetColumn } from '../../catalog/table.js';
import { literal } from '../../sql.js';
import { inOrder } from '../../transaction.js';
import { type ImportContext, query } from '../context.js';

const SAVEPOINT = 'pg_copy_wasm_lock';

/** A column of the scope, and the text of its value. */
export type Fixed = [column: TargetColumn, value: string | null];

/**
 * Whether equal values of the column have equal hashes. Other columns are left out of the lock, which only makes more
 * syncs wait.
 */
const isHashable = ([{ type, category }]: Fixed) =>
  category === 'S' || category === 'E' || /^(bool|int\d|numeric|uuid|date|timestamp|timestamptz)$/.test(type.kind);

export async function lockScope(
  context: Pick<ImportContext, 'lease'>,
  tableSql: string,
  scope: readonly Fixed[],
): Promise<void> {
  const fixed = scope.filter(isHashable).sort(([a], [b]) => (a.name < b.name ? -1 : 1));
  const given = `${literal(tableSql)}::pg_catalog.regclass`;
  // The partitions of a table share its locks. The first key of a lock is the table's OID, with bits of our own flipped.
  const table = `(COALESCE(pg_catalog.pg_partition_root(${given}), ${given})::pg_catalog.oid::pg_catalog.int4 # 1885823856)`;
  const columns = `pg_catalog.hashtext(${literal(JSON.stringify(fixed.map(([{ name }]) => name)))})`;
  // Lower case serves a collation that ignores it.
  const values = fixed.map(([{ baseTypeSql, category }, value]) =>
    category === 'S' ? `pg_catalog.rtrim(pg_catalog.lower(${literal(value)}))` : `${literal(value)}::${baseTypeSql}`,
  );
  // A set of columns has an even key, and values have an odd one.
  const shared = `${columns} & -2`;
  const exclusive = `pg_catalog.hash_record(ROW(${[columns, ...values]})) | 1`;
  const otherSql = `SELECT pg_catalog.min(objid::pg_catalog.int4) FROM pg_catalog.pg_locks
    WHERE locktype = 'advisory' AND objsubid = 2 AND classid::pg_catalog.int4 = ${table} AND mode = 'ShareLock' AND granted
      AND objid::pg_catalog.int4 <> (${shared}) AND pid IS DISTINCT FROM pg_catalog.pg_backend_pid()
      AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())`;
  const undo = `ROLLBACK TO ${SAVEPOINT}; RELEASE ${SAVEPOINT}`;
  for (;;) {
    const [, { rows }] = await inOrder([
      query(
        context,
        `SAVEPOINT ${SAVEPOINT}; SELECT pg_catalog.pg_advisory_xact_lock(${table}, ${exclusive});
        SELECT pg_catalog.pg_advisory_xact_lock_shared(${table}, ${shared})`,
      ),
      query(context, otherSql),
    ]);
    const other = rows[0]?.[0];
    // Waiting for this would cost a round trip. Should it fail, so does whatever follows it.
    if (!other) return void query(context, `RELEASE ${SAVEPOINT}`).catch(ignore);
    // The pause keeps two syncs that gave way to each other from meeting again.
    await query(
      context,
      `${undo}; SAVEPOINT ${SAVEPOINT}; SELECT pg_catalog.pg_advisory_xact_lock(${table}, (${other})::pg_catalog.int4); ${undo};
      SELECT pg_catalog.pg_sleep(pg_catalog.random() / 50)`,
    );
  }
}
