// Orders the tables of one transaction so that parents load before their children, and defers the foreign keys of a
// cycle.
import type { Lease } from '../../drivers/lease.js';
import { tableSql, textArray } from '../sql.js';
import { deferCycleKeys } from './deferred.js';
import type { ImportOptions } from './options.js';

interface TableJob {
  sql: string;
  job: { options: ImportOptions };
}

// A foreign key may be declared on a single partition, and may refer to one, or to a table that ours is a partition of.
const TABLES_SQL = `SELECT oid,
  pg_catalog.to_json(tree || ARRAY(SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_ancestors(oid))),
  (SELECT pg_catalog.json_agg(keys) FROM (
    SELECT confrelid AS parent, pg_catalog.format('%I.%I', nspname, conname) AS sql, condeferred AS "initiallyDeferred",
      condeferred OR condeferrable AND pg_catalog.has_schema_privilege(connamespace, 'USAGE') AS "canWait",
      conrelid AS "table", CASE WHEN conparentid = 0 THEN pg_catalog.format('ALTER TABLE %s ALTER CONSTRAINT %I', conrelid::pg_catalog.regclass, conname) END AS "alterSql",
      NOT condeferrable AND (SELECT pg_catalog.pg_has_role(relowner, 'USAGE') FROM pg_catalog.pg_class c WHERE c.oid = conrelid)
        AND (conparentid = 0 OR (SELECT conrelid FROM pg_catalog.pg_constraint above WHERE above.oid = own.conparentid) = ANY (tree)) AS "canAlter"
    FROM pg_catalog.pg_constraint own JOIN pg_catalog.pg_namespace ON pg_namespace.oid = connamespace
    WHERE contype = 'f' AND conrelid = ANY (tree)) keys)
FROM (SELECT pg_catalog.to_regclass(name)::pg_catalog.oid AS oid, n
    FROM pg_catalog.unnest($1::pg_catalog.text[]) WITH ORDINALITY AS given(name, n)) tables,
  LATERAL (SELECT ARRAY(SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_tree(oid)) || oid AS tree) parts
ORDER BY n`;

export interface ForeignKey {
  /** The OID of the table that has it. */
  table: string;
  /** The OID of the table that it refers to. */
  parent: string;
  sql: string;
  initiallyDeferred: boolean;
  canWait: boolean;
  /** It is not deferrable, but the role may make it so. */
  canAlter: boolean;
  /** How a statement that alters it begins. A partition's copy of a key has none, and follows the original. */
  alterSql: string | null;
}

interface Entry {
  one: TableJob;
  /** `null` if it is yet to be made. */
  oid: string | null;
  /** The tables that its rows will show in: itself, its partitions, and those that it is a partition of. */
  fills: Set<string>;
  keys: ForeignKey[];
  /** The OIDs of the tables that `lookup` reads. */
  looksUp: string[];
}

/** Whether `other` gives rows to that table, and is not just another source for `entry`'s own. */
const supplies = (other: Entry, table: string, entry: Entry) => other.oid !== entry.oid && other.fills.has(table);

const keysInto = (entry: Entry, others: readonly Entry[]) =>
  entry.keys.filter(({ parent }) => others.some((other) => supplies(other, parent, entry)));

function parentsAmong(entry: Entry, others: readonly Entry[]): Entry[] {
  const tables = [...entry.keys.map(({ parent }) => parent), ...entry.looksUp];
  return others.filter((other) => tables.some((table) => supplies(other, table, entry)));
}

/** The table to load first where each of `left` waits for another. It is one whose keys can wait, if there is one. */
function breakCycle(left: readonly Entry[]): Entry {
  const parents = new Map(left.map((entry) => [entry, parentsAmong(entry, left)]));
  const ancestors = new Map<Entry, Set<Entry>>();
  for (const entry of left) {
    const found = new Set(parents.get(entry));
    for (const ancestor of found) for (const parent of parents.get(ancestor) ?? []) found.add(parent);
    ancestors.set(entry, found);
  }
  // A table that only refers to a cycle can load after it, and so have its keys checked row by row.
  const inCycle = left.filter((entry) => parents.get(entry)?.every((parent) => ancestors.get(parent)?.has(entry)));
  const firstWhose = (test: (key: ForeignKey) => boolean) =>
    inCycle.find(
      (entry) =>
        keysInto(entry, left).every(test) &&
        !entry.looksUp.some((table) => left.some((other) => supplies(other, table, entry))),
    );
  return (
    firstWhose((key) => key.initiallyDeferred) ??
    firstWhose((key) => key.canWait) ??
    firstWhose((key) => key.canWait || key.canAlter) ??
    (inCycle[0] as Entry)
  );
}

function parentsFirst(entries: readonly Entry[]): Entry[] {
  const ordered: Entry[] = [];
  for (let left = entries; left.length > 0; ) {
    const ready = left.filter((entry) => parentsAmong(entry, left).length === 0);
    const next = ready.length > 0 ? ready : [breakCycle(left)];
    ordered.push(...next);
    left = left.filter((entry) => !next.includes(entry));
  }
  return ordered;
}

/** The imports in their order. `table` is the same for those into one table. */
export type Arranged<T> = { one: T; table: string }[];

/** With `makeDeferred`, a cycle may also be broken at keys that are not deferrable. */
export async function arrange<T extends TableJob>(
  lease: Lease,
  imports: readonly T[],
  makeDeferred?: (keys: readonly ForeignKey[]) => Promise<void>,
): Promise<Arranged<T>> {
  const { driver } = lease;
  const lookedUp = imports.map(({ job }) =>
    Object.values(job.options.lookup ?? {}).map(({ table }) => tableSql(table)),
  );
  const names = [...new Set([...imports.map(({ sql }) => sql), ...lookedUp.flat()])];
  const { rows } = await driver.query(TABLES_SQL, [textArray(names)]);
  const factsOf = (sql: string) => rows[names.indexOf(sql)] ?? [];
  const entries = imports.map((one, at): Entry => {
    const [oid = null, fills, keys] = factsOf(one.sql);
    return {
      one,
      oid,
      fills: new Set(JSON.parse(fills ?? '[]')),
      keys: JSON.parse(keys ?? '[]').map((key: ForeignKey) => ({ ...key, canAlter: key.canAlter && !!makeDeferred })),
      looksUp: (lookedUp[at] ?? []).flatMap((sql) => factsOf(sql)[0] ?? []),
    };
  });
  const ordered = parentsFirst(entries);
  const keysIntoLaterTables = ordered.flatMap((entry, at) => keysInto(entry, ordered.slice(at + 1)));
  const altered = keysIntoLaterTables.filter(({ canAlter }) => canAlter);
  await makeDeferred?.(altered);
  for (const key of altered) Object.assign(key, { canWait: true, initiallyDeferred: true });
  await deferCycleKeys(
    lease,
    keysIntoLaterTables.filter(({ canWait }) => canWait),
  );
  return ordered.map(({ one, oid }) => ({ one: one as T, table: oid ?? one.sql }));
}
