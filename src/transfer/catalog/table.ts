// What a transfer must know of a table, read in one round trip and under the table's lock.

import { CopyError, quoted } from '../../base/error.js';
import type { Driver } from '../../drivers/driver.js';
import { unknownColumn } from '../../schema/names.js';
import { builtInType, type ColumnType } from '../../schema/types.js';
import { identifier } from '../sql.js';
import { inOrder } from '../transaction.js';
import { type CatalogType, TypeCatalog, typesSql } from './types.js';

export interface Sequence {
  oid: string;
  sql: string;
  ascending: boolean;
  /** Whether the role may select from it. USAGE shows its last value too. */
  selectable: boolean;
  /** Whether the role may learn both its last value and its column's. */
  readable: boolean;
}

interface CatalogColumn {
  number: number;
  typeOid: number;
  typeName: string;
  notNull: boolean;
  hasDefault: boolean;
  generated: boolean;
  alwaysIdentity: boolean;
  /** Whether the role may insert into it. */
  insertable: boolean;
  sequence: Sequence | null;
}

export interface TargetColumn extends Omit<CatalogColumn, 'number' | 'typeOid' | 'typeName'> {
  name: string;
  type: ColumnType;
  /** The column's own type, and the one under any domain. */
  typeOid: number;
  baseOid: number;
  /** The server's type modifier, even for a type that the core does not know. */
  modifier: number;
  /** pg_type's category: `S` for text, and so on. */
  category: string | undefined;
  /** The type under any domain, with no modifier. */
  baseTypeSql: string;
  /** Its own name and that of its base, as pg_type has them. */
  typeNames: string[];
  /** The server may refuse a value that the core took: a domain, an enum, or a type unknown here. */
  serverChecks: boolean;
}

/** What is known of any column that a server gives, a query's too. */
export type ServerColumn = Pick<TargetColumn, 'name' | 'type' | 'typeOid' | 'baseOid' | 'modifier' | 'category'>;

type Extension = 'citus' | 'timescaledb';

interface CatalogTable {
  oid: string;
  schema: string;
  name: string;
  /** pg_class's relkind. */
  kind: string;
  /** It has, or once had, inheritance children. */
  hasChildren: boolean;
  rowSecurity: boolean;
  /** Whether the role may read the system columns. */
  readable: boolean;
  primaryKey: string[] | null;
  /** The names of the foreign keys that point back to the table. */
  selfReferences: string[] | null;
  /** A trigger, a default or a foreign server could tell one statement from several. */
  seesStatements: boolean;
  /** Something is checked only when a statement ends: a foreign key, or an AFTER trigger. */
  checksLate: boolean;
  deferrable: boolean;
  /** Which of these extensions the database has installed. */
  extensions: Extension[];
  columns: CatalogColumn[] | null;
  types: CatalogType[] | null;
}

export interface Table extends Omit<CatalogTable, 'columns' | 'types' | 'schema'> {
  /** For a table that is to be written: the extension that distributes it, or cuts it into chunks. */
  extension: Extension | undefined;
  /** Qualified and quoted. */
  sql: string;
  columns: TargetColumn[];
}

/** Whether something could tell one statement from several. */
export const mustNotSplit = ({ seesStatements, selfReferences }: Table): boolean => seesStatements || !!selfReferences;

/**
 * The table in SQL, limited to the rows that its keys cover: those of partitions and of a hypertable's chunks, but not
 * of inheritance children.
 */
export const storedRowsSql = ({ kind, extension, sql }: Table): string =>
  kind === 'r' && !extension ? `ONLY ${sql}` : sql;

export function findColumn(columns: readonly TargetColumn[], name: string): TargetColumn {
  const column = columns.find((one) => one.name === name);
  if (column) return column;
  throw unknownColumn(
    name,
    columns.map((one) => one.name),
  );
}

/** Where each extension lists the tables whose rows it keeps elsewhere, and a listed table's OID. */
const EXTENSIONS = {
  citus: ['pg_catalog.pg_dist_partition', 'logicalrelid'],
  timescaledb: [
    'timescaledb_information.hypertables',
    "pg_catalog.to_regclass(pg_catalog.format('%I.%I', hypertable_schema, hypertable_name))",
  ],
} as const;

export async function findExtension(driver: Driver, { oid, extensions = [] }: Pick<Table, 'oid' | 'extensions'>) {
  for (const extension of extensions) {
    const [list, oidSql] = EXTENSIONS[extension];
    const { rowCount } = await driver.query(`SELECT FROM ${list} WHERE ${oidSql} = $1::pg_catalog.oid`, [oid]);
    if (rowCount > 0) return extension;
  }
  return undefined;
}

const COLUMNS = 'pg_catalog.pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped';

// The sequence that fills the column `a`: the one that its default draws from, or else the one that it owns, as an identity
// does. A partition may have neither, and then its parent's counts. A default such as nextval('s') * 10 does not store the
// sequence's own values, so only a bare call counts, with or without a cast. Every transfer plans this, so it has few joins.
const IS_NEXTVAL = `~ '^[(]*nextval[(]''([^'']|'''')+''::regclass[)]([)]::[^()]+([(][0-9,]+[)])?)*$'`;
const numberIn = (table: string) =>
  `(SELECT attnum FROM pg_catalog.pg_attribute WHERE attrelid = ${table} AND attname = a.attname)`;
const SEQUENCE_OF_COLUMN = `COALESCE(
  (SELECT refobjid FROM pg_catalog.pg_depend WHERE refclassid = c.tableoid AND deptype = 'n' AND (classid, objid) = (
    SELECT tableoid, oid FROM pg_catalog.pg_attrdef
    WHERE adrelid = ANY (CASE WHEN a.atthasdef THEN ARRAY[c.oid] ELSE lineage END) AND adnum = ${numberIn('adrelid')}
      AND pg_catalog.pg_get_expr(adbin, adrelid) ${IS_NEXTVAL} LIMIT 1) LIMIT 1),
  (SELECT objid FROM pg_catalog.pg_depend JOIN pg_catalog.pg_sequence ON seqrelid = objid
    WHERE classid = c.tableoid AND refclassid = c.tableoid AND refobjid = ANY (lineage) AND refobjsubid = ${numberIn('refobjid')} LIMIT 1),
  (SELECT refobjid FROM pg_catalog.pg_depend WHERE refclassid = c.tableoid AND (classid, objid) = (
    SELECT tableoid, oid FROM pg_catalog.pg_type WHERE oid = a.atttypid AND NOT a.atthasdef AND typdefault ${IS_NEXTVAL}) LIMIT 1))`;

// The tree is the table and its partitions, and the lineage is the table and those that it is a partition of.
// Bit 2 of tgtype is INSERT. Internal triggers are the foreign keys and the deferrable unique keys.
const CATALOG_SQL = `
SELECT pg_catalog.row_to_json(facts) FROM (SELECT
  c.oid, n.nspname AS schema, c.relname AS name, c.relkind AS kind, c.relhassubclass AS "hasChildren",
  pg_catalog.row_security_active(c.oid) AS "rowSecurity",
  pg_catalog.has_table_privilege(c.oid, 'SELECT') AS readable,
  (SELECT pg_catalog.json_agg(a.attname) FROM ${COLUMNS} AND a.attnum = ANY (
    (SELECT conkey FROM pg_catalog.pg_constraint WHERE conrelid = c.oid AND contype = 'p')::pg_catalog.int2[])) AS "primaryKey",
  (SELECT pg_catalog.json_agg(conname) FROM pg_catalog.pg_constraint
    WHERE contype = 'f' AND conrelid = ANY (tree) AND confrelid = ANY (tree || lineage)) AS "selfReferences",
  (EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = ANY (tree) AND NOT tgisinternal AND tgtype & 4 <> 0)
    OR EXISTS (SELECT FROM pg_catalog.pg_class WHERE oid = ANY (tree) AND relkind IN ('f', 'v'))
    OR EXISTS (SELECT FROM pg_catalog.pg_attrdef WHERE adrelid = c.oid
      AND pg_catalog.pg_get_expr(adbin, adrelid) LIKE '%statement_timestamp%')) AS "seesStatements",
  EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = ANY (tree) AND tgtype & 4 <> 0) AS "checksLate",
  EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = ANY (tree) AND tgdeferrable) AS deferrable,
  ARRAY(SELECT extname FROM pg_catalog.pg_extension WHERE extname IN ('citus', 'timescaledb')) AS extensions,
  (SELECT pg_catalog.json_agg(columns) FROM (SELECT
    a.attnum AS number, a.atttypid::pg_catalog.int8 AS "typeOid", pg_catalog.format_type(a.atttypid, a.atttypmod) AS "typeName",
    a.attnotnull OR (SELECT typnotnull FROM pg_catalog.pg_type WHERE oid = a.atttypid) AS "notNull",
    a.atthasdef OR a.attidentity <> '' OR (SELECT typdefault IS NOT NULL FROM pg_catalog.pg_type WHERE oid = a.atttypid) AS "hasDefault",
    a.attgenerated <> '' AS generated, a.attidentity = 'a' AS "alwaysIdentity",
    pg_catalog.has_column_privilege(c.oid, a.attnum, 'INSERT') AS insertable,
    CASE WHEN a.atthasdef OR a.attidentity <> '' OR c.relispartition OR a.atttypid >= 16384 THEN (SELECT pg_catalog.row_to_json(sequence) FROM (
      SELECT seqrelid AS oid, seqrelid::pg_catalog.regclass::pg_catalog.text AS sql, seqincrement > 0 AS ascending,
        pg_catalog.has_sequence_privilege(seqrelid, 'SELECT')
          AND pg_catalog.has_schema_privilege((SELECT relnamespace FROM pg_catalog.pg_class WHERE oid = seqrelid), 'USAGE') AS selectable,
        pg_catalog.has_sequence_privilege(seqrelid, 'SELECT, USAGE') AND pg_catalog.has_column_privilege(c.oid, a.attnum, 'SELECT') AS readable
      FROM pg_catalog.pg_sequence WHERE seqrelid = ${SEQUENCE_OF_COLUMN}) sequence) END AS sequence
    FROM ${COLUMNS}) columns) AS columns,
  ${typesSql(`SELECT a.atttypid FROM ${COLUMNS}`)} AS types
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace,
  LATERAL (SELECT ARRAY(SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_tree(c.oid)) || c.oid AS tree,
    ARRAY(SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_ancestors(c.oid)) || c.oid AS lineage OFFSET 0) parts
WHERE c.oid = $1::pg_catalog.regclass) facts`;

// A snapshot from before a change to the table may lack a column. It is then taken to be plain.
const PLAIN_COLUMN = {
  notNull: false,
  hasDefault: false,
  generated: false,
  alwaysIdentity: false,
  insertable: false,
  sequence: null,
};

/**
 * Parsing a statement takes its lock and needs no privilege. The names and types come from that
 * parse, which sees the table as it is now, whatever the transaction's snapshot shows.
 */
export async function readTable(driver: Driver, sql: string, lock: 'read' | 'write'): Promise<Table> {
  const [, { fields }, { rows }] = await inOrder([
    lock === 'write' && driver.describe(`INSERT INTO ${sql} DEFAULT VALUES`),
    driver.describe(`SELECT * FROM ${sql}`),
    driver.query(CATALOG_SQL, [sql]),
  ]);
  const { schema, columns, types, ...facts }: CatalogTable = JSON.parse(rows[0]?.[0] ?? '{}');
  const catalog = new TypeCatalog(types);
  const byNumber = new Map(columns?.map((column) => [column.number, column]));
  return {
    ...facts,
    extension: lock === 'write' ? await findExtension(driver, facts) : undefined,
    sql: schema === undefined ? sql : `${identifier(schema)}.${identifier(facts.name)}`,
    columns: fields.map(({ name, columnID, dataTypeID, dataTypeModifier }) => {
      const oid = dataTypeID >>> 0;
      const { typeOid = oid, typeName = String(oid), ...column } = { ...PLAIN_COLUMN, ...byNumber.get(columnID) };
      const own = catalog.get(typeOid);
      const base = catalog.get(oid);
      return {
        ...column,
        name,
        // Unless it is a domain, the parse knows best.
        typeOid: own?.sort === 'd' ? typeOid : oid,
        baseOid: oid,
        modifier: dataTypeModifier,
        type: catalog.resolve(oid, dataTypeModifier, typeName),
        category: base?.category,
        baseTypeSql: base?.sql ?? typeName,
        typeNames: [own?.name ?? '', base?.name ?? ''],
        serverChecks: !builtInType(typeOid, -1),
      };
    }),
  };
}

/** A lock does not keep a schema from being renamed, and each statement looks the table's name up anew. */
export async function checkSameTable(driver: Driver, { sql, oid, name }: Table): Promise<void> {
  const { rows } = await driver.query('SELECT pg_catalog.to_regclass($1)::pg_catalog.oid', [sql]);
  if (rows[0]?.[0] === oid) return;
  throw new CopyError(`the name of the table ${quoted(name)} came to mean another during the import`, {
    code: '55000',
  });
}
