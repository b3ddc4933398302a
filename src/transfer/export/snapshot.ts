// Reads several tables from one snapshot: a transaction locks them all, and each export is a savepoint in it.
import { CopyError, invalidOption, quoted } from '../../base/error.js';
import { type Connection, connectionFrom, leasesOf } from '../../drivers/connection.js';
import { DriverLeaseProvider, type Lease } from '../../drivers/lease.js';
import { query } from '../import/context.js';
import type { TransferOptions } from '../options.js';
import { type TableName, tableSql, textArray } from '../sql.js';
import { inOrder, Transaction } from '../transaction.js';
import { CHANGED_SQL } from './ranges.js';

/** Some tables, or all those of a schema. */
export type TableList = readonly TableName[] | { schema: string };

export interface ListedTable {
  /** As the caller named it, or for a schema's table, as SQL spells it. */
  label: string;
  table: TableName;
  /** Its own name, without the schema's. */
  name: string;
  /** Those that are not generated. */
  columns: string[];
}

// A partition's rows are read through the table that it is a partition of. An extension fills its own tables.
const SCHEMA_SQL = `SELECT relname, pg_catalog.format('%I.%I', nspname, relname)
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
WHERE nspname = $1 AND relkind IN ('r', 'p')
  AND NOT EXISTS (SELECT FROM pg_catalog.pg_partition_ancestors(c.oid) JOIN pg_catalog.pg_class above ON above.oid = relid
    WHERE above.oid <> c.oid AND above.relnamespace = n.oid)
  AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e')
ORDER BY relname`;

const TABLES_SQL = `WITH given AS (SELECT name::pg_catalog.regclass::pg_catalog.oid AS oid, n
  FROM pg_catalog.unnest($1::pg_catalog.text[]) WITH ORDINALITY AS names(name, n))
SELECT oid, relname, relkind IN ('r', 'p'),
  (SELECT pg_catalog.json_agg(attname ORDER BY attnum) FROM pg_catalog.pg_attribute
    WHERE attrelid = given.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''),
  (SELECT pg_catalog.min(other.n) FROM given other WHERE other.n <> given.n
    AND (other.oid = given.oid OR other.oid IN (SELECT relid FROM pg_catalog.pg_partition_ancestors(given.oid))))
FROM given LEFT JOIN pg_catalog.pg_class USING (oid) ORDER BY n`;

export function checkTableList(tables: TableList): void {
  if (Array.isArray(tables)) tables.forEach(tableSql);
  else if (typeof (tables as { schema?: unknown })?.schema !== 'string' || Object.keys(tables).length > 1)
    throw invalidOption('tables must be a list of tables, or { schema }');
}

async function namesIn(lease: Lease, list: TableList): Promise<Pick<ListedTable, 'label' | 'table'>[]> {
  if (!('schema' in list))
    return list.map((table) => ({ table, label: typeof table === 'string' ? table : tableSql(table) }));
  const { schema } = list;
  const { rows } = await query({ lease }, SCHEMA_SQL, [schema]);
  if (rows.length === 0)
    throw new CopyError(`there is no table in a schema named ${quoted(schema)}`, { code: '3F000' });
  return rows.map(([name, label]) => ({ table: { schema, name: name as string }, label: label as string }));
}

/** A snapshot does not hide a TRUNCATE, so all the tables are locked before the first is read. */
async function lockTables(lease: Lease, list: TableList): Promise<ListedTable[]> {
  const names = await namesIn(lease, list);
  const { rows } = await query({ lease }, TABLES_SQL, [textArray(names.map(({ table }) => tableSql(table)))]);
  return inOrder(
    names.map(async ({ table, label }, at) => {
      const [oid, name, isTable, columns, within] = rows[at] ?? [];
      if (within)
        throw invalidOption(
          `the rows of ${quoted(label)} are also in ${quoted(names[Number(within) - 1]?.label ?? '')}`,
        );
      const sql = tableSql(table);
      const [, changed] = await inOrder([
        query({ lease }, isTable === 't' ? `LOCK TABLE ${sql} IN ACCESS SHARE MODE` : `SELECT FROM ${sql} LIMIT 0`),
        query({ lease }, CHANGED_SQL, [oid as string]),
      ]);
      if (changed.rows[0]?.[0] !== 'f') {
        const message = `the table ${quoted(label)} was emptied, rewritten or replaced while the snapshot was taken`;
        throw new CopyError(message, { code: '40001', hint: 'Try again.' });
      }
      return { table, label, name: name as string, columns: JSON.parse(columns ?? '[]') };
    }),
  );
}

export interface Snapshot {
  /** Whatever reads through this sees the same rows. */
  db: Connection;
  tables: ListedTable[];
  lease: Lease;
  transaction: Transaction;
  /** Never fails. It ends by a rollback, since nothing was written. */
  close(): Promise<void>;
}

export async function takeSnapshot(
  db: Connection,
  list: TableList,
  { settings, signal }: Pick<TransferOptions, 'settings' | 'signal'>,
): Promise<Snapshot> {
  const lease = await leasesOf(db).take(true, signal);
  const transaction = new Transaction(lease);
  const close = async () => {
    await transaction.rollBack();
    lease.release();
  };
  try {
    const { rows } = await transaction.begin(
      // A policy would leave out some of a whole schema's rows. With this it is an error, as in pg_dump.
      'schema' in list ? { row_security: 'off', ...settings } : settings,
      () => query({ lease }, 'SHOW transaction_isolation'),
      'BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY',
    );
    if (rows[0]?.[0]?.startsWith('read')) {
      throw new CopyError('the open transaction has no single snapshot from which to read the tables', {
        code: '25001',
        hint: 'Begin it with ISOLATION LEVEL REPEATABLE READ, or use a connection with no transaction.',
      });
    }
    const tables = await lockTables(lease, list);
    return { db: connectionFrom(new DriverLeaseProvider(lease.driver)), tables, lease, transaction, close };
  } catch (error) {
    lease.abort(error);
    await close();
    throw error;
  }
}
