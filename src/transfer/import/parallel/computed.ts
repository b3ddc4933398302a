// Checks that all that the server computes for a new row (defaults, checks, indexes and so on) is the same in every
// session and transaction. Only then can several connections share an import.
//
// A list of dangers would never be complete: a check may call a function that reads `SET app.tenant`, which no other
// connection has, and that function may even claim to be immutable. So only the server's own immutable functions pass.
// Expressions are read as the catalog stores them, where each node and each call is spelled out:
//
//   CHECK (qty > 0)    {OPEXPR :opno 521 :opfuncid 147 … :args ({VAR …} {CONST …})}
import { quoted } from '../../../base/error.js';
import { textArray } from '../../sql.js';
import { inOrder } from '../../transaction.js';
import type { LoadContext } from '../context.js';

/** Objects with a lower OID come with the server. */
const FIRST_USER_OID = 16384;

/** These compute nothing themselves, beyond the calls and casts that the query checks. */
const KNOWN_NODES = `CONST VAR FUNCEXPR NAMEDARGEXPR OPEXPR DISTINCTEXPR NULLIFEXPR SCALARARRAYOPEXPR BOOLEXPR NULLTEST
  BOOLEANTEST CASEEXPR CASEWHEN CASETESTEXPR COALESCEEXPR MINMAXEXPR ARRAYEXPR SUBSCRIPTINGREF ROWEXPR FIELDSELECT COLLATEEXPR
  RELABELTYPE COERCEVIAIO ARRAYCOERCEEXPR COERCETODOMAIN COERCETODOMAINVALUE SQLVALUEFUNCTION`.split(/\s+/);

/** Volatile, but no value depends on the session or on the rows before it. */
const RANDOM_FUNCTIONS = ['gen_random_uuid', 'uuidv4'];

/** Of the SQL value functions, CURRENT_ROLE to CURRENT_CATALOG. The lower numbers are times, which each transaction has its own of. */
const SAME_VALUE_FUNCTIONS = '9, 10, 11, 12, 13';

const matches = (pattern: string) => `pg_catalog.regexp_matches(tree, '${pattern}', 'g') found`;

// A row must also satisfy the partition keys of its table's ancestors. Only the named table's defaults apply, but each
// partition has its own generated columns. A cast through text is the only node with no modifier after its type.
const UNPROVEN_SQL = `
WITH RECURSIVE tables(oid) AS (
  SELECT $1::pg_catalog.oid UNION SELECT relid FROM pg_catalog.pg_partition_tree($1::pg_catalog.oid)
), columns AS (
  SELECT attrelid, attname, atttypid, attgenerated <> '' AS generated, adbin
  FROM pg_catalog.pg_attribute LEFT JOIN pg_catalog.pg_attrdef ON adrelid = attrelid AND adnum = attnum
  WHERE attrelid IN (TABLE tables) AND attnum > 0 AND NOT attisdropped
), types(oid) AS (
  SELECT atttypid FROM columns
  UNION SELECT part FROM types JOIN pg_catalog.pg_type t USING (oid), LATERAL (
    VALUES (typbasetype), (typelem)
    UNION ALL SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = typrelid AND attnum > 0
    UNION ALL SELECT rngsubtype FROM pg_catalog.pg_range WHERE t.oid IN (rngtypid, rngmultitypid)) parts(part)
  WHERE part <> 0
), indexes AS (
  SELECT relname, i.* FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class x ON x.oid = indexrelid WHERE indrelid IN (TABLE tables)
), partition_keys AS (
  SELECT relname, k.* FROM pg_catalog.pg_partitioned_table k JOIN pg_catalog.pg_class c ON c.oid = partrelid
  WHERE partrelid IN (TABLE tables UNION SELECT relid FROM pg_catalog.pg_partition_ancestors($1::pg_catalog.oid))
), expressions(kind, name, tree) AS (
  SELECT 'the default of', attname, COALESCE(adbin, typdefaultbin)::pg_catalog.text
    FROM columns JOIN pg_catalog.pg_type t ON t.oid = atttypid
    WHERE attrelid = $1::pg_catalog.oid AND NOT generated AND attname <> ALL ($2::pg_catalog.text[])
  UNION ALL SELECT 'the generated column', attname, adbin::pg_catalog.text FROM columns WHERE generated
  UNION ALL SELECT 'the check', conname, conbin::pg_catalog.text FROM pg_catalog.pg_constraint
    WHERE contype = 'c' AND (conrelid IN (TABLE tables) OR contypid IN (TABLE types))
  UNION ALL SELECT 'the index', relname, pg_catalog.concat(indexprs, indpred) FROM indexes
  UNION ALL SELECT 'the partition key of', relname, partexprs::pg_catalog.text FROM partition_keys
), operator_classes(kind, name, class) AS (
  SELECT 'the index', relname, pg_catalog.unnest(indclass::pg_catalog.oid[]) FROM indexes
  UNION ALL SELECT 'the partition key of', relname, pg_catalog.unnest(partclass::pg_catalog.oid[]) FROM partition_keys
  UNION ALL SELECT 'the type', typname, rngsubopc FROM pg_catalog.pg_range JOIN pg_catalog.pg_type t ON t.oid = rngtypid
    WHERE rngtypid IN (TABLE types)
), calls(kind, name, function) AS (
  SELECT kind, name, found[1]::pg_catalog.oid FROM expressions, ${matches(':funcid ([0-9]+)')}
  UNION ALL SELECT kind, name, oprcode FROM expressions, ${matches(':opno ([0-9]+)')}
    JOIN pg_catalog.pg_operator o ON o.oid = found[1]::pg_catalog.oid
  UNION ALL SELECT kind, name, typinput FROM expressions, ${matches(':resulttype ([0-9]+) :resultcollid')}
    JOIN pg_catalog.pg_type t ON t.oid = found[1]::pg_catalog.oid
)
SELECT 'the temporary table', relname FROM pg_catalog.pg_class WHERE oid IN (TABLE tables) AND relpersistence = 't'
UNION ALL SELECT 'the exclusion constraint', relname FROM indexes WHERE indisexclusion
UNION ALL SELECT kind, name FROM calls JOIN pg_catalog.pg_proc p ON p.oid = function
  WHERE NOT (p.oid < ${FIRST_USER_OID} AND (provolatile = 'i' OR proname = ANY ($4::pg_catalog.text[])))
UNION ALL SELECT kind, name FROM expressions, ${matches('[{]([A-Z_]+)')} WHERE found[1] <> ALL ($3::pg_catalog.text[])
UNION ALL SELECT kind, name FROM expressions, ${matches('SQLVALUEFUNCTION :op ([0-9]+)')}
  WHERE found[1]::pg_catalog.int4 NOT IN (${SAME_VALUE_FUNCTIONS})
UNION ALL SELECT kind, name FROM expressions, ${matches(':resulttype ([0-9]+)')}
  JOIN pg_catalog.pg_type t ON t.oid = found[1]::pg_catalog.oid WHERE t.oid >= ${FIRST_USER_OID} AND t.oid NOT IN (TABLE types)
UNION ALL SELECT 'the type', typname FROM types JOIN pg_catalog.pg_type USING (oid) JOIN pg_catalog.pg_proc p ON p.oid = typinput
  WHERE p.oid >= ${FIRST_USER_OID} AND provolatile <> 'i'
UNION ALL SELECT kind, name FROM operator_classes JOIN pg_catalog.pg_opclass c ON c.oid = class
  JOIN pg_catalog.pg_amproc ON amprocfamily = opcfamily JOIN pg_catalog.pg_proc p ON p.oid = amproc
  JOIN pg_catalog.pg_language l ON l.oid = prolang WHERE lanname NOT IN ('internal', 'c')
LIMIT 1`;

/** Names a part of the table that is not on the list, such as `the check "positive"`. The defaults of `supplied` are never used. */
export async function findUnprovenPart(
  { lease, table }: LoadContext,
  supplied: readonly string[],
): Promise<string | undefined> {
  lease.signal.throwIfAborted();
  const parameters = [table.oid, ...[supplied, KNOWN_NODES, RANDOM_FUNCTIONS].map(textArray)];
  const { driver, wait } = lease;
  // The planner expects thousands of rows of each function, and would compile a query that runs in milliseconds.
  const [, { rows }] = await wait(
    inOrder([driver.query('SET LOCAL jit = off'), driver.query(UNPROVEN_SQL, parameters)]),
  );
  const [found] = rows;
  return found && `${found[0]} ${quoted(found[1] as string)}`;
}
