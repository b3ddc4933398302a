// The names of a parallel import's prepared transactions, and what to do about those that a killed import left behind.
//
// The first connection's transaction is always committed first, and each name holds its id. So the server alone can tell
// how to finish: if that transaction committed, the others must too. If it did not, none has, and all can be rolled back.
import { CopyError, quoted } from '../../base/error.js';
import type { Warnings } from '../../base/warnings.js';
import type { Lease } from '../../drivers/lease.js';
import type { Table } from '../catalog/table.js';

/** `pid` and `id` are the first connection's server process and transaction. */
export const preparedName = (pid: string, id: string, worker: number): string => `pg_copy_wasm_${pid}_${id}_${worker}`;

// Another import may be in the middle of its commit, which takes seconds at most. A pooler keeps a dead client's process alive.
const ABANDONED_SQL = `
WITH locks AS MATERIALIZED (SELECT * FROM pg_catalog.pg_locks WHERE pid IS NULL)
SELECT gid, pg_catalog.pg_xact_status(parts[2]::pg_catalog.xid8) = 'committed',
  EXISTS (SELECT FROM locks own JOIN locks held USING (virtualtransaction) WHERE own.transactionid = transaction
    AND held.relation IN (SELECT $1::pg_catalog.oid UNION SELECT relid FROM pg_catalog.pg_partition_ancestors($1::pg_catalog.oid)
      UNION SELECT relid FROM pg_catalog.pg_partition_tree($1::pg_catalog.oid)))
FROM pg_catalog.pg_prepared_xacts, pg_catalog.regexp_match(gid, '^pg_copy_wasm_([0-9]+)_([0-9]+)_[0-9]+$') parts
WHERE database = pg_catalog.current_database() AND parts IS NOT NULL AND (prepared < pg_catalog.now() - '1 minute'::pg_catalog.interval
  OR NOT EXISTS (SELECT FROM pg_catalog.pg_stat_activity WHERE pid::pg_catalog.text = parts[1] AND pid <> pg_catalog.pg_backend_pid()))
ORDER BY gid`;

/**
 * Reports abandoned prepared transactions. It fails if they wrote to this table, since a row with one of their keys
 * would wait for ever. Otherwise it warns.
 */
export async function reportAbandoned(lease: Lease, table: Table, warnings: Warnings): Promise<void> {
  lease.signal.throwIfAborted();
  const { rows } = await lease.wait(lease.driver.query(ABANDONED_SQL, [table.oid]));
  const endings = rows.map(([name, committed]) => `${committed === 't' ? 'COMMIT' : 'ROLLBACK'} PREPARED '${name}'`);
  const what = 'an earlier parallel import stopped during its commit, and left prepared transactions';
  const hint = `To finish, run each of these by itself: ${endings.join('; ')}`;
  if (rows.some(([, , holdsTable]) => holdsTable === 't'))
    throw new CopyError(`${what} that hold rows of ${quoted(table.name)}`, { code: '55000', hint });
  warnings.add('PREPARED_LEFT', `${what}. ${hint}`, { count: rows.length });
}
