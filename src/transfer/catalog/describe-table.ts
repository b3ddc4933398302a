import type { TableColumn } from '../../codec/inspect.js';
import { type Connection, leasesOf } from '../../drivers/connection.js';
import { visibleColumns } from '../confinement.js';
import { checkTransferOptions, type TransferOptions } from '../options.js';
import { type TableName, tableSql } from '../sql.js';
import { Transaction } from '../transaction.js';
import { readTable } from './table.js';

/** The columns that an import can fill, in table order. Generated ones are left out. */
export async function describeTable(
  db: Connection,
  table: TableName,
  options: Pick<TransferOptions, 'settings' | 'signal'> = {},
): Promise<TableColumn[]> {
  const sql = tableSql(table);
  checkTransferOptions(options);
  const lease = await leasesOf(db).take(false, options.signal);
  const transaction = new Transaction(lease);
  try {
    const found = await transaction.begin(options.settings, () => readTable(lease.driver, sql, 'read'));
    return visibleColumns(found, options)
      .filter(({ generated }) => !generated)
      .map(({ name, type, notNull, hasDefault, typeOid, baseOid, baseTypeSql }) => ({
        name,
        type: type.name,
        required: notNull && !hasDefault,
        ...(typeOid !== baseOid && { baseType: baseTypeSql }),
      }));
  } finally {
    await transaction.rollBack();
    lease.release();
  }
}
