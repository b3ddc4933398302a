// What the catalog says a table demands of its rows, in a form that a query can test.
import type { LoadContext } from '../context.js';

export interface Check {
  /** `null` for the bounds of a partition, or of all the partitions. */
  name: string | null;
  /** In terms of the columns' own names, as is all SQL here. */
  sql: string;
  /** The columns that it reads. `null` stands for the whole row, or a system column. */
  reads: (string | null)[];
  /** False if it calls a user's function that may look at other rows. */
  steady: boolean;
}

export interface KeyPart {
  sql: string;
  /** The index's own operator. A plain = would compare citext as text, if that is off the search path. */
  equals: string;
}

/** A unique or an exclusion index. */
export interface Key {
  name: string;
  /** Its columns, if it is on nothing else and covers every row. */
  columns: string[] | null;
  /** `null` for an exclusion, which no equality can test. */
  parts: KeyPart[] | null;
  predicate: string | null;
  reads: string[];
  nullsEqual: boolean;
  deferrable: boolean;
}

export interface ForeignKey {
  name: string;
  parent: string;
  toItself: boolean;
  parts: { column: string; parentColumn: string; equals: string }[];
  /** MATCH FULL, or one with a period: we do not test these. */
  unusual: boolean;
  validated: boolean;
  deferrable: boolean;
  /** The server's own check sees the parent's rows that a policy hides from us. */
  parentIsSecured: boolean;
}

export interface Rules {
  checks: Check[];
  keys: Key[];
  foreignKeys: ForeignKey[];
  collations: [column: string, collation: string][];
  defaults: [column: string, sql: string][];
  policies: string[];
  /** Columns that are NOT NULL, if only in a partition. */
  notNull: string[];
  /** Columns that a check, a policy or a generated column reads. */
  consulted: string[];
  /** Columns that foreign keys refer to, so that an update of them may fail. */
  referenced: string[];
  /** pg_trigger's tgtype for each of the users' triggers. */
  triggers: number[];
  rewritten: boolean;
  /** Something else may refuse a row: a rule of one partition, say, or an index on an expression. */
  unlisted: boolean;
  /** A row may fit no partition, and there are too many to list in a check. */
  unlistedBounds: boolean;
  /** An index may find a value too long. */
  indexesLongValues: boolean;
}

const MAX_LISTED_PARTITIONS = 100;

const names = (relation: string, condition: string) =>
  `ARRAY(SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = ${relation} AND attnum > 0 AND ${condition})`;

const nameOf = (relation: string, number: string) =>
  `(SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = ${relation} AND attnum = ${number} AND attnum > 0)`;

const operator = (oid: string) => `(
  SELECT CASE WHEN pg_catalog.has_schema_privilege(oprnamespace, 'USAGE')
    THEN pg_catalog.format('OPERATOR(%s.%s)', oprnamespace::pg_catalog.regnamespace, oprname) ELSE '=' END
  FROM pg_catalog.pg_operator WHERE oid = ${oid})`;

const list = (select: string) => `ARRAY(SELECT pg_catalog.row_to_json(one) FROM (${select}) one)`;

// Servers before 18 lack the column.
const flag = (name: string, otherwise: boolean) =>
  `COALESCE((pg_catalog.to_jsonb(k) ->> '${name}')::pg_catalog.bool, ${otherwise})`;

const CHECKS = `
  SELECT conname AS name, pg_catalog.pg_get_expr(conbin, conrelid) AS sql,
    ARRAY(SELECT ${nameOf('conrelid', 'number')} FROM pg_catalog.unnest(conkey) number) AS reads,
    NOT EXISTS (SELECT FROM pg_catalog.regexp_matches(conbin::pg_catalog.text, 'funcid ([0-9]+)', 'g') found
      JOIN pg_catalog.pg_proc p ON p.oid = found[1]::pg_catalog.oid
      WHERE p.provolatile = 'v' OR p.provolatile = 's' AND p.oid >= 16384) AS steady
  FROM pg_catalog.pg_constraint k WHERE conrelid = self AND contype = 'c' AND ${flag('conenforced', true)}
  UNION ALL
  SELECT NULL, pg_catalog.string_agg(COALESCE(pg_catalog.pg_get_partition_constraintdef(leaf), 'true'), ' OR '),
    ARRAY(SELECT ${nameOf('partrelid', 'number')} FROM pg_catalog.pg_partitioned_table, pg_catalog.unnest(partattrs) number
      WHERE partrelid = ANY (tree || lineage)), true
  FROM pg_catalog.unnest(leaves) leaf WHERE pg_catalog.cardinality(leaves) <= ${MAX_LISTED_PARTITIONS} HAVING pg_catalog.count(*) > 0
  ORDER BY 1`;

// A B-tree's third strategy is equality.
const KEYS = `
  SELECT (SELECT relname FROM pg_catalog.pg_class WHERE oid = indexrelid) AS name,
    CASE WHEN indexprs IS NULL AND indpred IS NULL AND indisvalid
      THEN ${names('self', 'attnum = ANY (indkey[0:indnkeyatts - 1])')} END AS columns,
    CASE WHEN NOT indisexclusion AND indisvalid THEN ${list(`
      SELECT pg_catalog.concat('(', pg_catalog.pg_get_indexdef(indexrelid, place + 1, false), ')',
          ' COLLATE ' || NULLIF(indcollation[place], 0)::pg_catalog.regcollation::pg_catalog.text) AS sql,
        ${operator(`(SELECT amopopr FROM pg_catalog.pg_opclass c JOIN pg_catalog.pg_amop ON amopfamily = opcfamily
          WHERE c.oid = indclass[place] AND amoplefttype = opcintype AND amoprighttype = opcintype AND amopstrategy = 3)`)} AS equals
      FROM pg_catalog.generate_series(0, indnkeyatts - 1) place`)} END AS parts,
    pg_catalog.pg_get_expr(indpred, indrelid) AS predicate,
    ${names(
      'self',
      `(attnum = ANY (indkey[0:indnkeyatts - 1]) OR (indexprs IS NOT NULL OR indpred IS NOT NULL) AND attnum IN (
        SELECT refobjsubid FROM pg_catalog.pg_depend
        WHERE classid = 'pg_catalog.pg_class'::pg_catalog.regclass AND objid = indexrelid AND refobjid = self))`,
    )} AS reads,
    -- PostgreSQL 14 has no such column.
    COALESCE((pg_catalog.to_jsonb(pg_index) ->> 'indnullsnotdistinct')::pg_catalog.bool, false) AS "nullsEqual",
    NOT indimmediate AS deferrable
  FROM pg_catalog.pg_index WHERE indrelid = self AND (indisunique OR indisexclusion) AND indisready ORDER BY indexrelid`;

// A key to a partitioned table has a copy for each of that table's partitions. A key whose triggers are off refuses nothing.
const FOREIGN_KEYS = `
  SELECT conname AS name, confrelid::pg_catalog.regclass::pg_catalog.text AS parent,
    confrelid = ANY (lineage) AS "toItself",
    ${list(`SELECT ${nameOf('conrelid', 'conkey[place]')} AS column, ${nameOf('confrelid', 'confkey[place]')} AS "parentColumn",
      ${operator('conpfeqop[place]')} AS equals FROM pg_catalog.generate_subscripts(conkey, 1) place`)} AS parts,
    confmatchtype = 'f' AND pg_catalog.cardinality(conkey) > 1 OR ${flag('conperiod', false)} AS unusual,
    convalidated AS validated, condeferrable AS deferrable, pg_catalog.row_security_active(confrelid) AS "parentIsSecured"
  FROM pg_catalog.pg_constraint k WHERE conrelid = self AND contype = 'f' AND ${flag('conenforced', true)}
    AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint above WHERE above.oid = k.conparentid AND above.conrelid = self)
    AND EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgconstraint = k.oid AND tgrelid = self AND tgtype & 4 <> 0 AND fires @> ARRAY[tgenabled])
  ORDER BY k.oid`;

const RULES_SQL = `
SELECT pg_catalog.row_to_json(rules) FROM (SELECT
  ${list(CHECKS)} AS checks, ${list(KEYS)} AS keys, ${list(FOREIGN_KEYS)} AS "foreignKeys",
  ARRAY(SELECT pg_catalog.json_build_array(attname, attcollation::pg_catalog.regcollation) FROM pg_catalog.pg_attribute
    WHERE attrelid = self AND attnum > 0 AND attcollation NOT IN (0, 100)) AS collations,
  ARRAY(SELECT pg_catalog.json_build_array(attname, pg_catalog.pg_get_expr(adbin, adrelid))
    FROM pg_catalog.pg_attrdef JOIN pg_catalog.pg_attribute ON attrelid = adrelid AND attnum = adnum
    WHERE adrelid = self AND attgenerated = '') AS defaults,
  ARRAY(SELECT pg_catalog.pg_get_expr(COALESCE(polwithcheck, polqual), self) FROM pg_catalog.pg_policy
    WHERE polrelid = self AND COALESCE(polwithcheck, polqual) IS NOT NULL) AS policies,
  ARRAY(SELECT DISTINCT attname FROM pg_catalog.pg_attribute WHERE attrelid = ANY (tree) AND attnum > 0 AND attnotnull) AS "notNull",
  ARRAY(SELECT attname FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_depend ON refobjid = attrelid AND refobjsubid = attnum
    WHERE attrelid = self AND refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass AND deptype = 'n' AND (
      classid = 'pg_catalog.pg_attrdef'::pg_catalog.regclass
      OR classid = 'pg_catalog.pg_policy'::pg_catalog.regclass AND pg_catalog.row_security_active(attrelid))
    UNION SELECT attname FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_constraint ON conrelid = attrelid
    WHERE conrelid = ANY (tree) AND (conrelid = self OR conislocal) AND contype = 'c'
      AND (attnum = ANY (conkey) OR 0 = ANY (conkey))) AS consulted,
  ${names('self', "attnum IN (SELECT pg_catalog.unnest(confkey) FROM pg_catalog.pg_constraint WHERE confrelid = self AND contype = 'f')")} AS referenced,
  ARRAY(SELECT DISTINCT tgtype FROM pg_catalog.pg_trigger JOIN pg_catalog.pg_proc p ON p.oid = tgfoid
    WHERE tgrelid = ANY (tree) AND NOT tgisinternal AND fires @> ARRAY[tgenabled]
      AND NOT (proname = 'insert_blocker' AND tgname = 'ts_insert_blocker')) AS triggers,
  EXISTS (SELECT FROM pg_catalog.pg_rewrite WHERE ev_class = self) AS rewritten,
  EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conrelid = ANY (tree) AND conrelid <> self AND conislocal AND contype IN ('c', 'f'))
    OR EXISTS (SELECT FROM pg_catalog.pg_index JOIN pg_catalog.pg_class c ON c.oid = indexrelid
      WHERE indrelid = ANY (tree) AND NOT relispartition
        AND CASE WHEN indisunique OR indisexclusion THEN indrelid <> self ELSE indexprs IS NOT NULL END)
    OR EXISTS (SELECT FROM pg_catalog.pg_class WHERE oid = ANY (tree) AND relkind NOT IN ('r', 'p')) AS unlisted,
  (SELECT relkind = 'p' FROM pg_catalog.pg_class WHERE oid = self)
    AND pg_catalog.cardinality(leaves) NOT BETWEEN 1 AND ${MAX_LISTED_PARTITIONS} AS "unlistedBounds",
  EXISTS (SELECT FROM pg_catalog.pg_index JOIN pg_catalog.pg_attribute ON attrelid = indexrelid
    WHERE indrelid = ANY (tree) AND attlen < 0) AS "indexesLongValues"
FROM (SELECT self, ARRAY(SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_tree(self) WHERE level > 0) || self AS tree,
    ARRAY(SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_tree(self) WHERE isleaf) AS leaves,
    ARRAY(SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_ancestors(self)) || self AS lineage,
    CASE pg_catalog.current_setting('session_replication_role') WHEN 'replica' THEN '{A,R}' ELSE '{A,O}' END::pg_catalog."char"[] AS fires
  FROM (SELECT $1::pg_catalog.regclass::pg_catalog.oid AS self) target OFFSET 0) parts) rules`;

export async function readRules({ lease, table }: LoadContext): Promise<Rules> {
  const { rows } = await lease.wait(lease.driver.query(RULES_SQL, [table.sql]));
  return JSON.parse(rows[0]?.[0] as string);
}
