// What an export reads: a table or a query, as a statement with known columns.

import { CopyError, checkSwitches, invalidOption, refuseMisplaced } from '../../base/error.js';
import { checkOptionNames } from '../../base/option-names.js';
import type { Driver } from '../../drivers/driver.js';
import { type QueryParameter, textOfValue } from '../../drivers/parameters.js';
import { isOtherFormat } from '../../formats/file-dialect.js';
import { type Column, checkNames } from '../../schema/columns.js';
import type { SessionSettings } from '../catalog/session-settings.js';
import type { ServerColumn } from '../catalog/table.js';
import { findColumn, findExtension, readTable, storedRowsSql, type TargetColumn } from '../catalog/table.js';
import { TypeCatalog, typesSql } from '../catalog/types.js';
import type { TransferOptions } from '../options.js';
import { restrictionsOf, visibleColumns } from '../restrictions.js';
import { identifier, identifiers, literal, printedSql, type TableName, tableSql } from '../sql.js';
import { conditionsSql } from '../where.js';
import { bindLiterals } from './bind.js';

export interface TableSelection {
  table: TableName;
  /** By default all, but COPY's formats and JavaScript rows leave out the generated ones. */
  columns?: readonly string[] | undefined;
  /** The values that columns must equal. `null` matches NULL. */
  where?: Readonly<Record<string, unknown>> | undefined;
  /** Leave out the rows of inheritance children. Partitions are always read. */
  only?: boolean | undefined;
}

export interface QuerySelection {
  query: string;
  params?: readonly QueryParameter[] | undefined;
}

export type ExportSource = TableSelection | QuerySelection;

export interface SelectedColumn extends ServerColumn {
  /** Other names by which `decode` may know the type. */
  aliases: string[];
}

export interface Selection {
  columns: SelectedColumn[];
  /** Whether `sql` can have the server print single columns. */
  canCast: boolean;
  /** `range` is a condition on a table's rows. */
  sql(asText: readonly boolean[], settings: SessionSettings, range?: string): string;
  table?: SelectedTable;
}

export interface SelectedTable {
  /** Those that `columns` leaves out only because they are generated. */
  generated: SelectedColumn[];
  /** All of its columns' names, in order. */
  order: string[];
  /** Whether its rows come from a view or a foreign server, or are filtered by a policy. */
  computed: boolean;
  /** The table and its columns as COPY names them, where that gives the same rows as the statement does, and for less work. */
  direct: string | undefined;
  /** The statement for other columns of the same rows. */
  sqlFor(columns: readonly SelectedColumn[], range?: string): string;
  /** Its name. */
  sql: string;
  oid: string;
  findExtension(): Promise<string | undefined>;
}

export function checkExportSource(from: ExportSource, options: object = {}): void {
  refuseMisplaced(options, ['where', 'columns', 'params'], 'the second argument, beside the table or the query');
  checkOptionNames(from, ['table', 'columns', 'where', 'only', 'query', 'params']);
  const { table, columns, where, query, params } = (from ?? {}) as Partial<TableSelection & QuerySelection>;
  if (typeof query === 'string' && table === undefined) {
    // Ignored, a filter would let every row out.
    if (columns !== undefined || where !== undefined)
      throw invalidOption('columns and where go with table, not with query');
    if (params !== undefined && !Array.isArray(params)) throw invalidOption('params must be an array');
    return;
  }
  if (table === undefined || query !== undefined || params !== undefined) {
    throw invalidOption('an export reads { table, columns?, where? } or { query, params? }');
  }
  tableSql(table);
  checkSwitches(from as TableSelection, ['only']);
  if (columns !== undefined) checkNames('columns', columns);
  if (where !== undefined && Object.prototype.toString.call(where) !== '[object Object]') {
    throw invalidOption('where must map columns to values', 'For any other condition, use { query, params }.');
  }
}

async function selectTable(driver: Driver, from: TableSelection, options: TransferOptions): Promise<Selection> {
  const table = await readTable(driver, tableSql(from.table), 'read');
  restrictionsOf(options)?.setTable(table);
  const visible = visibleColumns(table, options);
  // A file in one of COPY's formats is for COPY FROM, which takes no generated column. The others are for reading.
  // But a generated column may be made from a hidden one.
  const takesAll = isOtherFormat((options as { format?: string }).format) && visible.length === table.columns.length;
  const columns =
    from.columns?.map((name) => findColumn(visible, name)) ?? visible.filter(({ generated }) => takesAll || !generated);
  const conditions = conditionsSql(table, from.where);
  // COPY leaves out a table's children, and refuses generated columns, repeated ones and none at all.
  const isWhole = table.kind === 'r' && !table.hasChildren && !table.rowSecurity && conditions.length === 0;
  const isDirect =
    isWhole && new Set(columns.filter(({ generated }) => !generated)).size === Math.max(1, columns.length);
  const rowsSql = from.only ? storedRowsSql({ ...table, extension: await findExtension(driver, table) }) : table.sql;
  const selected = (column: TargetColumn) => ({ ...column, aliases: column.typeNames });
  const sqlFor = (chosen: readonly Column[], range?: string, asText: readonly boolean[] = []) => {
    const tests = range ? [...conditions, range] : conditions;
    const list = chosen.map(({ name }, index) => (asText[index] ? printedSql(identifier(name)) : identifier(name)));
    return `SELECT ${list.join(', ')} FROM ${rowsSql}${tests.length ? ` WHERE ${tests.join(' AND ')}` : ''}`;
  };
  return {
    columns: columns.map(selected),
    canCast: true,
    sql: (asText, _, range) => sqlFor(columns, range, asText),
    table: {
      generated: from.columns || takesAll ? [] : visible.filter(({ generated }) => generated).map(selected),
      order: visible.map(({ name }) => name),
      computed: table.rowSecurity || !'rpm'.includes(table.kind),
      direct: isDirect ? `${table.sql} (${identifiers(columns.map(({ name }) => name))})` : undefined,
      sqlFor,
      sql: table.sql,
      oid: table.oid,
      findExtension: () => findExtension(driver, table),
    },
  };
}

const QUERY_TYPES_SQL = `SELECT ${typesSql('SELECT pg_catalog.unnest($1::pg_catalog.oid[])')},
  (SELECT pg_catalog.json_agg(pg_catalog.format_type(oid, NULLIF(modifier, -1)) ORDER BY n)
   FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.oid[]), pg_catalog.unnest($2::pg_catalog.int4[])) WITH ORDINALITY AS given(oid, modifier, n))`;

async function selectQuery(
  driver: Driver,
  { query, params = [] }: QuerySelection,
  signal: AbortSignal,
): Promise<Selection> {
  const { fields, parameterTypes } = await driver.describe(query);
  if (parameterTypes.length !== params.length) {
    throw new CopyError(`the query has ${parameterTypes.length} parameters, and params has ${params.length}`, {
      code: '08P01',
    });
  }
  signal.throwIfAborted();
  const oids = [...fields.map(({ dataTypeID }) => dataTypeID >>> 0), ...parameterTypes];
  const modifiers = fields.map(({ dataTypeModifier }) => dataTypeModifier);
  const [types, names] = (await driver.query(QUERY_TYPES_SQL, [`{${oids}}`, `{${modifiers}}`])).rows[0] ?? [];
  const catalog = new TypeCatalog(JSON.parse(types ?? 'null'));
  const typeNames: string[] = JSON.parse(names ?? '[]');

  const expressions = parameterTypes.map((oid, index) => {
    const sql = catalog.get(oid)?.sql ?? 'pg_catalog.text';
    return `${literal(textOfValue(params[index], catalog.resolve(oid, -1, sql), `parameter $${index + 1}`))}::${sql}`;
  });
  return {
    columns: fields.map(({ name, dataTypeModifier }, index) => {
      const oid = oids[index] as number;
      const typeName = typeNames[index] as string;
      const known = catalog.get(oid);
      return {
        name,
        type: catalog.resolve(oid, dataTypeModifier, typeName),
        typeOid: oid,
        baseOid: oid,
        modifier: dataTypeModifier,
        category: known?.category,
        aliases: [known?.name ?? ''],
      };
    }),
    // Wrapped in another query, this one might lose its order, or not be allowed at all.
    canCast: false,
    sql: (_, settings) => bindLiterals(query, expressions, settings.standard_conforming_strings === 'off'),
  };
}

export const select = (
  driver: Driver,
  from: ExportSource,
  options: TransferOptions,
  signal: AbortSignal,
): Promise<Selection> =>
  'query' in from && from.query !== undefined
    ? selectQuery(driver, from, signal)
    : selectTable(driver, from as TableSelection, options);
