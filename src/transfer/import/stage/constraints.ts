// Reads a table's constraints, triggers and policies from the catalog, in a form that a query can test.
import { textArray } from '../../sql.js';
import { type LoadContext, query } from '../context.js';

export interface Check {
  /** `null` for the bounds of a partition, or of all the partitions. */
  name: string | null;
  /** In terms of the columns' own names, as is all SQL here. */
  sql: string;
  /** The columns that it reads. `null` stands for the whole row, or a system column. */
  reads: (string | null)[];
  /** False if it calls a user's function that may look at other rows. */
  stable: boolean;
}

export interface KeyPart {
  sql: string;
  /** `null` for an expression. */
  column: string | null;
  /** The index's own operator. A plain = would compare citext as text, if that is off the search path. */
  equals: string;
  /** Under row-level security, only such an operator may use an index. */
  leakproof?: boolean;
  /** A hash or a merge join can use it. */
  joinable?: boolean;
  /** What both sides need before they can be compared. */
  cast?: string;
}

/** A unique or an exclusion index. */
export interface Key {
  name: string;
  parts: KeyPart[];
  predicate: string | null;
  /** The columns of its parts and of its predicate. */
  reads: string[];
  /** Its operators need not be equalities, so its values cannot be sorted into groups. */
  exclusion: boolean;
  valid: boolean;
  nullsEqual: boolean;
  deferrable: boolean;
}

export interface ForeignKey {
  name: string;
  /** Its name with its schema's. */
  sql: string;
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

export interface ColumnFacts {
  name: string;
  /** The type under any domain, with its modifier. */
  storedType: string;
  collation: string | null;
  /** Its default, or for a generated column what it is generated as. An identity has none unless the role may draw it. */
  expression: string | null;
  /** The expression gives the same value each time, so a query may work it out ahead of the INSERT. */
  stable: boolean;
  readable: boolean;
  /** NOT NULL, if only in a partition. */
  required: boolean;
  /** A check, a policy or a generated column reads it. */
  consulted: boolean;
  /** A foreign key refers to it, so that an update of it may fail. */
  referenced: boolean;
}

export interface Trigger {
  /** pg_trigger's tgtype. */
  type: number;
  /** Its arguments and its function's body. `null` for a language other than PL/pgSQL and C. */
  source: string | null;
}

export interface Constraints {
  columns: ColumnFacts[];
  checks: Check[];
  keys: Key[];
  foreignKeys: ForeignKey[];
  policies: string[];
  triggers: Trigger[];
  /** It is a view, or has rules. */
  rewritten: boolean;
  /** Something else may refuse a row: a constraint of one partition, say, or an index on an expression. */
  unlisted: boolean;
  /** A row may fit no partition, and there are too many to list in a check. */
  unlistedBounds: boolean;
  /** An index may find a value too long. */
  indexesLongValues: boolean;
  /** The OID of the table that it is a partition of, or its own. */
  root: string;
  /** The planner's statistics say that the table is nearly empty, however large it has grown since. */
  seemsEmpty: boolean;
  mayUseTemp: boolean;
  isolation: string;
  workMemKb: number;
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

// A user's function that claims to be stable may not be, so only built-in ones are believed.
const isStable = (tree: string) => `NOT EXISTS (
  SELECT FROM pg_catalog.regexp_matches(${tree}::pg_catalog.text, 'funcid ([0-9]+)', 'g') found
    JOIN pg_catalog.pg_proc p ON p.oid = found[1]::pg_catalog.oid
  WHERE p.provolatile = 'v' OR p.provolatile = 's' AND p.oid >= 16384)`;

const COLUMNS = `
  SELECT attname AS name, pg_catalog.format_type(base, modifier) AS "storedType",
    CASE WHEN attcollation NOT IN (0, 100) THEN attcollation::pg_catalog.regcollation::pg_catalog.text END AS collation,
    CASE WHEN attidentity = '' THEN COALESCE(pg_catalog.pg_get_expr(adbin, adrelid), pg_catalog.pg_get_expr(typdefaultbin, 0))
      ELSE (SELECT pg_catalog.format('nextval(%L::pg_catalog.regclass)', drawn)
        FROM pg_catalog.pg_get_serial_sequence($1::pg_catalog.text, attname) drawn
        WHERE pg_catalog.has_sequence_privilege(drawn, 'USAGE, UPDATE')) END AS expression,
    attidentity = '' AND ${isStable('COALESCE(adbin, typdefaultbin)')} AS stable,
    pg_catalog.has_column_privilege(self, attnum, 'SELECT') AS readable,
    attname = ANY (required) AS required, attname = ANY (consulted) AS consulted, attnum = ANY (referenced) AS referenced
  FROM ROWS FROM (pg_catalog.unnest($2::pg_catalog.name[]), pg_catalog.unnest($3::pg_catalog.oid[]), pg_catalog.unnest($4::pg_catalog.int4[]))
      AS given(attname, base, modifier)
    JOIN pg_catalog.pg_attribute USING (attname) JOIN pg_catalog.pg_type t ON t.oid = atttypid
    LEFT JOIN pg_catalog.pg_attrdef ON adrelid = attrelid AND adnum = attnum
  WHERE attrelid = self`;

// These are read once, and not for each column.
const COLUMN_LISTS = `
  ARRAY(SELECT DISTINCT attname FROM pg_catalog.pg_attribute WHERE attrelid = ANY (tree) AND attnum > 0 AND attnotnull) AS required,
  ARRAY(SELECT attname FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_depend ON refobjid = attrelid AND refobjsubid = attnum
    WHERE attrelid = self AND refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass AND deptype = 'n' AND (
      classid = 'pg_catalog.pg_attrdef'::pg_catalog.regclass
      OR classid = 'pg_catalog.pg_policy'::pg_catalog.regclass AND pg_catalog.row_security_active(attrelid))
    UNION SELECT attname FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_constraint ON conrelid = attrelid
    WHERE conrelid = ANY (tree) AND (conrelid = self OR conislocal) AND contype = 'c'
      AND (attnum = ANY (conkey) OR 0 = ANY (conkey))) AS consulted,
  ARRAY(SELECT pg_catalog.unnest(confkey) FROM pg_catalog.pg_constraint WHERE confrelid = self AND contype = 'f') AS referenced`;

const CHECKS = `
  SELECT conname AS name, pg_catalog.pg_get_expr(conbin, conrelid) AS sql,
    ARRAY(SELECT ${nameOf('conrelid', 'number')} FROM pg_catalog.unnest(conkey) number) AS reads,
    ${isStable('conbin')} AS stable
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
    ${list(`
      SELECT pg_catalog.concat('(', pg_catalog.pg_get_indexdef(indexrelid, place + 1, false), ')',
          ' COLLATE ' || NULLIF(indcollation[place], 0)::pg_catalog.regcollation::pg_catalog.text) AS sql,
        ${nameOf('self', 'indkey[place]')} AS column,
        ${operator('chosen')} AS equals, proleakproof AS leakproof, oprcanhash OR oprcanmerge AS joinable
      FROM pg_catalog.generate_series(0, indnkeyatts - 1) place, LATERAL (SELECT CASE WHEN indisexclusion
          THEN (SELECT conexclop[place + 1] FROM pg_catalog.pg_constraint WHERE conindid = indexrelid AND conrelid = self AND contype <> 'f')
          ELSE (SELECT amopopr FROM pg_catalog.pg_opclass c JOIN pg_catalog.pg_amop ON amopfamily = opcfamily
            WHERE c.oid = indclass[place] AND amoplefttype = opcintype AND amoprighttype = opcintype AND amopstrategy = 3) END AS chosen) one
        LEFT JOIN pg_catalog.pg_operator o ON o.oid = chosen LEFT JOIN pg_catalog.pg_proc p ON p.oid = oprcode ORDER BY place`)} AS parts,
    indisexclusion AS exclusion, indisvalid AS valid,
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
  SELECT conname AS name, (SELECT pg_catalog.format('%I.%I', nspname, conname) FROM pg_catalog.pg_namespace WHERE oid = connamespace) AS sql,
    confrelid::pg_catalog.regclass::pg_catalog.text AS parent,
    confrelid = ANY (lineage) AS "toItself",
    ${list(`SELECT ${nameOf('conrelid', 'conkey[place]')} AS column, ${nameOf('confrelid', 'confkey[place]')} AS "parentColumn",
      ${operator('conpfeqop[place]')} AS equals FROM pg_catalog.generate_subscripts(conkey, 1) place`)} AS parts,
    confmatchtype = 'f' AND pg_catalog.cardinality(conkey) > 1 OR ${flag('conperiod', false)} AS unusual,
    convalidated AS validated, condeferrable AS deferrable,
    pg_catalog.row_security_active(confrelid) AS "parentIsSecured"
  FROM pg_catalog.pg_constraint k WHERE conrelid = self AND contype = 'f' AND ${flag('conenforced', true)}
    AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint above WHERE above.oid = k.conparentid AND above.conrelid = self)
    AND EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgconstraint = k.oid AND tgrelid = self AND tgtype & 4 <> 0 AND fires @> ARRAY[tgenabled])
  ORDER BY k.oid`;

const TRIGGERS = `
  SELECT tgtype AS type,
    CASE WHEN lanname IN ('plpgsql', 'c', 'internal') THEN pg_catalog.encode(tgargs, 'escape') || ' ' || prosrc END AS source
  FROM pg_catalog.pg_trigger JOIN pg_catalog.pg_proc p ON p.oid = tgfoid JOIN pg_catalog.pg_language l ON l.oid = prolang
  WHERE tgrelid = ANY (tree) AND NOT tgisinternal AND fires @> ARRAY[tgenabled]
    AND NOT (proname = 'insert_blocker' AND tgname = 'ts_insert_blocker')
  GROUP BY 1, 2`;

const CONSTRAINTS_SQL = `
SELECT pg_catalog.row_to_json(constraints) FROM (SELECT
  ${list(COLUMNS)} AS columns, ${list(CHECKS)} AS checks, ${list(KEYS)} AS keys,
  ${list(FOREIGN_KEYS)} AS "foreignKeys", ${list(TRIGGERS)} AS triggers,
  ARRAY(SELECT pg_catalog.pg_get_expr(COALESCE(polwithcheck, polqual), self) FROM pg_catalog.pg_policy
    WHERE polrelid = self AND COALESCE(polwithcheck, polqual) IS NOT NULL) AS policies,
  COALESCE(pg_catalog.pg_partition_root(self)::pg_catalog.oid, self) AS root,
  EXISTS (SELECT FROM pg_catalog.pg_class WHERE oid = ANY (tree) AND reltuples >= 0 AND reltuples < relpages) AS "seemsEmpty",
  pg_catalog.has_database_privilege(pg_catalog.current_database(), 'TEMP') AS "mayUseTemp",
  pg_catalog.current_setting('transaction_isolation') AS isolation,
  pg_catalog.pg_size_bytes(pg_catalog.current_setting('work_mem')) / 1024 AS "workMemKb",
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
FROM (SELECT *, ${COLUMN_LISTS} FROM (SELECT self, ARRAY(SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_tree(self) WHERE level > 0) || self AS tree,
    ARRAY(SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_tree(self) WHERE isleaf) AS leaves,
    ARRAY(SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_ancestors(self)) || self AS lineage,
    CASE pg_catalog.current_setting('session_replication_role') WHEN 'replica' THEN '{A,R}' ELSE '{A,O}' END::pg_catalog."char"[] AS fires
  FROM (SELECT $1::pg_catalog.text::pg_catalog.regclass::pg_catalog.oid AS self) target OFFSET 0) parts OFFSET 0) lists) constraints`;

export async function readConstraints(context: LoadContext): Promise<Constraints> {
  const { sql, columns } = context.table;
  const { rows } = await query(context, CONSTRAINTS_SQL, [
    sql,
    textArray(columns.map(({ name }) => name)),
    `{${columns.map(({ baseOid }) => baseOid)}}`,
    `{${columns.map(({ modifier }) => modifier)}}`,
  ]);
  return JSON.parse(rows[0]?.[0] as string);
}
