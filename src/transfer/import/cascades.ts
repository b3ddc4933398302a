// A foreign key with ON DELETE CASCADE or SET NULL lets `deleteMissing` reach rows that the import has just loaded.
//
//   customers.csv lacks 2, and orders.csv has an order of customer 2.
//
// The order would count as loaded, and be gone. So this fails, as it does where the key has no such action.
import { CopyError, quoted } from '../../base/error.js';
import { storedRowsSql, type Table } from '../catalog/table.js';
import { identifier } from '../sql.js';
import type { LoadContext } from './context.js';
import type { SourceKeys } from './delete-missing.js';

export interface LoadedTables {
  tables: readonly Table[];
  /** By OID, once a table's turn to delete has come: the condition for the rows that then are all the source's. */
  synced: ReadonlyMap<string, string | undefined>;
}

const namesSql = (table: string, numbers: string) =>
  `(SELECT pg_catalog.json_agg(attname ORDER BY pg_catalog.array_position(${numbers}, attnum))
    FROM pg_catalog.pg_attribute WHERE attrelid = ${table} AND attnum = ANY (${numbers}))`;

const ACTING_KEYS_SQL = `SELECT conname, conrelid, ${namesSql('conrelid', 'conkey')}, ${namesSql('confrelid', 'confkey')}
FROM pg_catalog.pg_constraint
WHERE contype = 'f' AND confdeltype IN ('c', 'n', 'd') AND confrelid = $1::pg_catalog.oid AND conrelid = ANY ($2::pg_catalog.oid[])
  AND true = ALL (SELECT pg_catalog.has_column_privilege(conrelid, pg_catalog.unnest(conkey), 'SELECT'))
  AND true = ALL (SELECT pg_catalog.has_column_privilege(confrelid, pg_catalog.unnest(confkey), 'SELECT'))`;

const columnsOf = (json: unknown): string[] => (JSON.parse(json as string) as string[]).map(identifier);

/** Call it before the parent's missing rows are deleted. */
export async function checkCascades(parent: LoadContext, keys: SourceKeys, loaded: LoadedTables): Promise<void> {
  const { lease, table, warnings } = parent;
  const oids = `{${loaded.tables.map(({ oid }) => oid)}}`;
  lease.signal.throwIfAborted();
  for (const [name, oid, from, to] of (await lease.wait(lease.driver.query(ACTING_KEYS_SQL, [table.oid, oids]))).rows) {
    const child = loaded.tables.find((one) => one.oid === oid) as Table;
    const [own, theirs] = [columnsOf(from), columnsOf(to)];
    const refers = `(${own}) IN (SELECT ${theirs} FROM missing)`;
    // Rows that are missing themselves may refer to each other.
    const isSelf = oid === table.oid;
    const less = isSelf ? ` - (SELECT pg_catalog.count(*) FROM missing WHERE ${refers})` : '';
    const { rows } = await keys.askOfMissing(
      [...new Set(isSelf ? [...theirs, ...own] : theirs)].join(),
      `SELECT pg_catalog.count(*)${less}, pg_catalog.count(*) FILTER (WHERE ${loaded.synced.get(child.oid) ?? 'false'})${less}
       FROM ${storedRowsSql(child)} WHERE ${refers}`,
    );
    const [reached = 0, wanted = 0] = (rows[0] ?? []).map(Number);
    const link = `rows of ${quoted(child.name)} refer to rows that the source of ${quoted(table.name)} lacks`;
    if (wanted > 0) {
      throw new CopyError(
        `${link}, so deleteMissing would remove or change them too, although their own source has them`,
        {
          code: '23503',
          constraint: name as string,
          hint: 'Add the rows that they refer to, or leave them out.',
        },
      );
    }
    if (reached > 0)
      warnings.add('DELETE_CASCADED', `${link}, and the foreign key ${quoted(name as string)} removed or changed them`);
  }
}
