import { checkOptionNames } from '../../base/option-names.js';
import type { TableColumn } from '../../codec/inspect.js';
import { type Connection, leasesOf } from '../../drivers/connection.js';
import type { Driver } from '../../drivers/driver.js';
import { checkTransferOptions, type TransferOptions } from '../options.js';
import { visibleColumns } from '../restrictions.js';
import { type TableName, tableSql } from '../sql.js';
import { inOrder, Transaction } from '../transaction.js';
import { readSettings } from './session-settings.js';
import { readTable } from './table.js';

const LABELS_SQL = `SELECT enumtypid, pg_catalog.json_agg(enumlabel ORDER BY enumsortorder)
FROM pg_catalog.pg_enum WHERE enumtypid = ANY ($1::pg_catalog.oid[]) GROUP BY 1`;

/** By the OID of each enum. */
async function readLabels(driver: Driver, enums: readonly number[]): Promise<Map<number, string[]>> {
  const rows = enums.length > 0 ? (await driver.query(LABELS_SQL, [`{${enums}}`])).rows : [];
  return new Map(rows.map(([oid, labels]) => [Number(oid), JSON.parse(labels ?? '[]')]));
}

export interface Description {
  columns: TableColumn[];
  primaryKey: readonly string[];
}

export async function readDescription(
  db: Connection,
  table: TableName,
  options: Pick<TransferOptions, 'settings' | 'signal'> = {},
): Promise<Description> {
  const sql = tableSql(table);
  checkOptionNames(options, ['settings', 'signal']);
  checkTransferOptions(options);
  const lease = await leasesOf(db).take(false, options.signal);
  const transaction = new Transaction(lease);
  try {
    const [found, { TimeZone }] = await transaction.begin(options.settings, () =>
      inOrder([readTable(lease.driver, sql, 'read'), readSettings(lease.driver)]),
    );
    const columns = visibleColumns(found, options).filter(({ generated }) => !generated);
    const labels = await readLabels(
      lease.driver,
      columns.filter(({ category }) => category === 'E').map(({ baseOid }) => baseOid),
    );
    const described = columns.map(({ name, type, notNull, hasDefault, typeOid, baseOid, baseTypeSql, category }) => ({
      name,
      type: type.name,
      required: notNull && !hasDefault,
      ...(typeOid !== baseOid && { baseType: baseTypeSql }),
      ...(type.kind === 'timestamptz' && !/^(Etc\/)?(UTC|GMT)$/i.test(TimeZone) && { sessionZone: TimeZone }),
      ...(category === 'E' && { choices: labels.get(baseOid) ?? [] }),
    }));
    return { columns: described, primaryKey: found.primaryKey ?? [] };
  } finally {
    await transaction.rollBack();
    lease.release();
  }
}

/** The columns that an import can fill, in table order. Generated ones are left out. */
export async function describeTable(
  db: Connection,
  table: TableName,
  options: Pick<TransferOptions, 'settings' | 'signal'> = {},
): Promise<TableColumn[]> {
  return (await readDescription(db, table, options)).columns;
}
