// `rebuildIndexes`: drops a table's indexes before the rows, and makes them again afterwards from what the catalog said.
// It all happens in the import's transaction, so a failure leaves every index as it was.
import { quoted } from '../../base/error.js';
import { inOrder } from '../transaction.js';
import type { LoadContext } from './context.js';

// A definition holds its constants as text. Under other settings 0.1 + 0.2 prints as 0.3, and a time's zone as an
// abbreviation such as IST, which is read back as another zone.
const EXACT_SETTINGS = { extra_float_digits: '3', DateStyle: 'ISO', IntervalStyle: 'postgres', array_nulls: 'on' };

// Logical decoding describes a table as it was when each row was written. A slot needs no publication to read it.
const IS_REPLICATED = `(EXISTS (SELECT FROM pg_catalog.pg_replication_slots WHERE database = pg_catalog.current_database())
  OR EXISTS (SELECT FROM pg_catalog.pg_publication, pg_catalog.pg_get_publication_tables(pubname::pg_catalog.text) published
    WHERE published.relid IN (SELECT i.indrelid UNION SELECT relid FROM pg_catalog.pg_partition_ancestors(i.indrelid))))`;

// One row for each index of the table and of its partitions, with the statements that make it again. A partitioned index
// is made as pg_dump makes it: on each table alone, and then attached. The tablespace is chosen by a setting, since a
// definition has no place for it at its end. An index "is needed" if something else depends on it, such as a foreign key.
const INDEXES_SQL = `
SELECT pg_catalog.json_agg(found ORDER BY depth, oid) FROM (SELECT
  x.oid, x.relname AS name, COALESCE(pg_catalog.pg_partition_root(x.oid), x.oid)::pg_catalog.oid AS root,
  (SELECT pg_catalog.count(*) FROM pg_catalog.pg_partition_ancestors(x.oid)) AS depth,
  i.indisunique OR i.indisexclusion AS "isKey", pg_catalog.pg_has_role(x.relowner, 'USAGE') AND pg_catalog.has_schema_privilege(x.relnamespace, 'CREATE')
    AND (x.reltablespace = 0 OR pg_catalog.has_tablespace_privilege(x.reltablespace, 'CREATE')) AS "isOurs",
  i.indisvalid AS "isValid",
  (i.indisreplident OR i.indisprimary AND (SELECT relreplident = 'd' FROM pg_catalog.pg_class WHERE oid = i.indrelid))
    AND ${IS_REPLICATED} AS "isReplicaKey",
  EXISTS (SELECT FROM pg_catalog.pg_depend WHERE deptype = 'n' AND (refclassid = x.tableoid AND refobjid = x.oid OR refclassid = k.tableoid AND refobjid = k.oid))
    OR EXISTS (SELECT FROM pg_catalog.pg_depend WHERE deptype IN ('e', 'x') AND classid = x.tableoid AND objid = x.oid) AS "isNeeded",
  CASE WHEN k.oid IS NULL THEN 'DROP INDEX ' || own ELSE pg_catalog.format('ALTER TABLE %s DROP CONSTRAINT %I', rel, k.conname) END AS drop,
  COALESCE((SELECT spcname FROM pg_catalog.pg_tablespace WHERE oid = x.reltablespace), '') AS tablespace,
  ARRAY[
    CASE WHEN k.oid IS NULL OR simple THEN pg_catalog.pg_get_indexdef(x.oid) END,
    CASE WHEN simple THEN pg_catalog.format('ALTER TABLE ONLY %s ADD CONSTRAINT %I %s USING INDEX %I %s %s', rel, k.conname,
        CASE k.contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END, x.relname,
        CASE WHEN k.condeferrable THEN 'DEFERRABLE' END, CASE WHEN k.condeferred THEN 'INITIALLY DEFERRED' END)
      WHEN k.oid IS NOT NULL THEN pg_catalog.format('ALTER TABLE ONLY %s ADD CONSTRAINT %I %s', rel, k.conname, pg_catalog.pg_get_constraintdef(k.oid)) END,
    CASE WHEN x.relkind = 'i' AND NOT simple AND k.oid IS NOT NULL THEN 'ALTER INDEX ' || own || ' SET (' || pg_catalog.array_to_string(x.reloptions, ', ') || ')' END
  ] AS make,
  x.relkind = 'I' AND k.oid IS NOT NULL AND x.reloptions IS NOT NULL AS "isInexact",
  ARRAY[
    (SELECT pg_catalog.format('ALTER INDEX %s ATTACH PARTITION %s', inhparent::pg_catalog.regclass, own) FROM pg_catalog.pg_inherits WHERE inhrelid = x.oid),
    'COMMENT ON INDEX ' || own || ' IS ' || pg_catalog.quote_literal(pg_catalog.obj_description(x.oid, 'pg_class')),
    'COMMENT ON CONSTRAINT ' || pg_catalog.quote_ident(k.conname) || ' ON ' || rel || ' IS ' || pg_catalog.quote_literal(pg_catalog.obj_description(k.oid, 'pg_constraint')),
    CASE WHEN i.indisclustered THEN pg_catalog.format('ALTER TABLE %s CLUSTER ON %I', rel, x.relname) END,
    CASE WHEN i.indisreplident THEN pg_catalog.format('ALTER TABLE ONLY %s REPLICA IDENTITY USING INDEX %I', rel, x.relname) END
  ] || ARRAY(SELECT pg_catalog.format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s', own, attnum, attstattarget)
    FROM pg_catalog.pg_attribute WHERE attrelid = x.oid AND attstattarget >= 0) AS finish
FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid
  LEFT JOIN pg_catalog.pg_constraint k ON k.conindid = x.oid AND k.conrelid = i.indrelid AND k.contype IN ('p', 'u', 'x'),
  LATERAL (SELECT x.oid::pg_catalog.regclass::pg_catalog.text AS own, i.indrelid::pg_catalog.regclass::pg_catalog.text AS rel,
    COALESCE(k.contype <> 'x' AND NOT i.indisexclusion AND x.relkind = 'i', false) AS simple) names
WHERE i.indrelid = $1::pg_catalog.oid OR i.indrelid IN (SELECT relid FROM pg_catalog.pg_partition_tree($1::pg_catalog.oid))) found`;

interface Index {
  oid: string;
  name: string;
  /** The partitioned index that it is a part of, or else itself. */
  root: string;
  isKey: boolean;
  isOurs: boolean;
  isValid: boolean;
  isNeeded: boolean;
  isReplicaKey: boolean;
  isInexact: boolean;
  drop: string;
  tablespace: string;
  make: (string | null)[];
  finish: (string | null)[];
}

/** The reason why none of the table's indexes can be dropped, if there is one. */
function whyAllStay({ table, nested }: LoadContext, checksLater: boolean): string | undefined {
  if (table.extension) return `${table.extension} keeps the indexes of this table`;
  // The server makes no index on a table that has checks waiting.
  return table.deferrable && (nested || checksLater) ? "the table's deferred constraints are checked later" : undefined;
}

/** The reason why an index cannot be dropped, if there is one. `tree` is the index with all of its partitions' indexes. */
function whyItStays(
  tree: readonly Index[],
  { options, table }: LoadContext,
  looksItselfUp: boolean,
): string | undefined {
  const some = (test: (index: Index) => boolean) => tree.some(test);
  if (!some(({ oid, root }) => oid === root)) return "it is part of an index of the table's parent";
  if (some(({ isOurs }) => !isOurs)) return 'the role may not make it again';
  if (some(({ isValid, isInexact }) => !isValid || isInexact)) return 'it could not be made again exactly';
  if (some(({ isNeeded }) => isNeeded)) return 'a foreign key, a view or an extension depends on it';
  if (some(({ isReplicaKey }) => isReplicaKey)) return 'logical replication identifies the rows by it';
  if (looksItselfUp) return 'lookup may need it';
  if (!some(({ isKey }) => isKey)) return undefined;
  if (options.onConflict || options.onError === 'reject') return 'it finds the rows whose key is taken';
  return table.seesStatements ? 'a trigger may count on it' : undefined;
}

async function run({ lease }: LoadContext, statements: readonly (string | null)[]): Promise<void> {
  const sql = statements.filter((statement) => statement !== null).join(';\n');
  lease.signal.throwIfAborted();
  if (sql) await lease.wait(lease.driver.query(sql));
}

type Settings = Readonly<Record<string, string>>;

/** Changes settings for the rest of the transaction, and gives the values that they had. */
async function swapSettings({ lease }: LoadContext, settings: Settings): Promise<Settings> {
  lease.signal.throwIfAborted();
  const swaps = Object.entries(settings).map(async ([name, value]) => {
    const sql = 'SELECT pg_catalog.current_setting($1), pg_catalog.set_config($1, $2, true)';
    return [name, (await lease.driver.query(sql, [name, value])).rows[0]?.[0]];
  });
  return Object.fromEntries(await lease.wait(inOrder(swaps)));
}

async function readIndexes(context: LoadContext): Promise<Index[]> {
  const { lease, table } = context;
  const [callers, { rows }] = await lease.wait(
    inOrder([swapSettings(context, EXACT_SETTINGS), lease.driver.query(INDEXES_SQL, [table.oid])]),
  );
  await swapSettings(context, callers);
  return JSON.parse(rows[0]?.[0] ?? '[]');
}

async function makeAgain(context: LoadContext, indexes: readonly Index[]): Promise<void> {
  const callers = await swapSettings(context, { ...EXACT_SETTINGS, default_tablespace: '' });
  for (const { tablespace, make } of indexes)
    await inOrder([swapSettings(context, { default_tablespace: tablespace }), run(context, make)]);
  await swapSettings(context, callers);
  // A partitioned index is whole only once its parts are attached, so the deepest go first.
  await run(
    context,
    [...indexes].reverse().flatMap(({ finish }) => finish),
  );
}

/** Drops the indexes that can be dropped, and returns a function that builds them again. */
export async function dropIndexes(
  context: LoadContext,
  checksLater: boolean,
  looksItselfUp: boolean,
): Promise<() => Promise<void>> {
  const { lease, warnings } = context;
  lease.signal.throwIfAborted();
  const all = await readIndexes(context);
  const trees = new Map<string, Index[]>();
  for (const index of all) trees.set(index.root, [...(trees.get(index.root) ?? []), index]);
  const dropped: Index[] = [];
  const kept: string[] = [];
  for (const tree of trees.values()) {
    const why = whyAllStay(context, checksLater) ?? whyItStays(tree, context, looksItselfUp);
    if (why) kept.push(`${quoted((tree[0] as Index).name)}, since ${why}`);
    else dropped.push(...tree);
  }
  warnings.add('INDEX_KEPT', `these indexes stayed in place: ${kept.slice(0, 10).join('; ')}`, { count: kept.length });
  await run(
    context,
    dropped.filter(({ oid, root }) => oid === root).map(({ drop }) => drop),
  );
  return () => makeAgain(context, dropped);
}
