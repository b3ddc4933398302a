// Decides when an import checks deferrable constraints, which might otherwise wait for COMMIT.
import { ignore } from '../../base/async.js';
import type { Lease } from '../../drivers/lease.js';
import { inOrder } from '../transaction.js';
import type { LoadContext } from './context.js';
import { mayBeRowError } from './row-errors.js';

const PROBE = 'pg_copy_wasm_deferred';

// A partition's copy of a constraint follows its parent's, so it needs no name of its own.
const CONSTRAINTS_SQL = `
SELECT pg_catalog.format('%I.%I', nspname, conname), contype <> 't', condeferred
FROM pg_catalog.pg_constraint JOIN pg_catalog.pg_namespace n ON n.oid = connamespace
WHERE condeferrable AND pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND (conrelid = $1::pg_catalog.regclass
  OR conparentid = 0 AND conrelid IN (SELECT relid FROM pg_catalog.pg_partition_tree($1::pg_catalog.regclass)))`;

interface Constraint {
  sql: string;
  /** A foreign, unique or exclusion key, as against a constraint trigger. */
  isKey: boolean;
  initiallyDeferred: boolean;
}

/** For an import into several tables, keyed by its lease: the foreign keys that are checked only after the last table. */
const cycleKeys = new WeakMap<Lease, ReadonlySet<string>>();

/**
 * Whether a foreign key refers to a table that the import has yet to load. No row can be rejected for it, and it is checked
 * at the end. `sql` is its name as `format('%I.%I', nspname, conname)` gives it.
 */
export const waitsForLaterTable = (lease: Lease, sql: string): boolean => !!cycleKeys.get(lease)?.has(sql);

/** Lets the foreign keys at which a cycle of tables was broken wait until all the tables have their rows. */
export async function deferCycleKeys(lease: Lease, keys: readonly Omit<Constraint, 'isKey'>[]): Promise<void> {
  cycleKeys.set(lease, new Set(keys.map(({ sql }) => sql)));
  const immediate = keys.filter(({ initiallyDeferred }) => !initiallyDeferred);
  lease.signal.throwIfAborted();
  if (immediate.length > 0) await lease.driver.query(`SET CONSTRAINTS ${immediate.map(({ sql }) => sql)} DEFERRED`);
}

async function readConstraints({ lease, table }: LoadContext): Promise<Constraint[]> {
  const { rows } = await lease.wait(lease.driver.query(CONSTRAINTS_SQL, [table.sql]));
  return rows.map(([sql, isKey, deferred]) => ({
    sql: sql as string,
    isKey: isKey === 't',
    initiallyDeferred: deferred === 't',
  }));
}

const immediateSql = (constraints: readonly Constraint[]) =>
  `SET CONSTRAINTS ${constraints.map(({ sql }) => sql).join(', ')} IMMEDIATE`;

/** Makes only the keys immediate. A constraint trigger may check rows together, and would refuse a partial set. */
async function checkKeysAtOnce({ lease }: LoadContext, constraints: readonly Constraint[]): Promise<void> {
  const keys = constraints.filter(({ isKey, sql }) => isKey && !waitsForLaterTable(lease, sql));
  if (keys.length > 0) await lease.wait(lease.driver.query(immediateSql(keys)));
}

/**
 * The constraints that hold before the import. Checking one also checks the caller's earlier rows, which may not
 * satisfy it yet.
 */
async function satisfiedConstraints({ lease }: LoadContext, constraints: readonly Constraint[]): Promise<Constraint[]> {
  const { driver, wait } = lease;
  const probes = constraints.map(async (constraint) => {
    const check = driver.query(`SAVEPOINT ${PROBE}; ${immediateSql([constraint])}`);
    check.catch(ignore);
    await driver.query(`ROLLBACK TO ${PROBE}; RELEASE ${PROBE}`);
    return check.then(
      () => [constraint],
      (error) => (mayBeRowError(error) ? [] : Promise.reject(error)),
    );
  });
  return (await wait(inOrder(probes))).flat();
}

/** Call it before the first row. Returns the statement, if any, that must follow the last. */
export async function planDeferredChecks(context: LoadContext): Promise<string | undefined> {
  const { lease, table, options, nested, warnings } = context;
  const rejecting = options.onError === 'reject';
  if (!nested) {
    if (rejecting && table.deferrable) await checkKeysAtOnce(context, await readConstraints(context));
    return table.deferrable || options.dryRun ? 'SET CONSTRAINTS ALL IMMEDIATE' : undefined;
  }
  if (!table.deferrable || !(rejecting || options.dryRun || cycleKeys.get(lease)?.size)) return undefined;

  // The server does not tell a constraint's present mode, so only a rollback can restore the caller's.
  const constraints = await readConstraints(context);
  const checked = options.dryRun ? await satisfiedConstraints(context, constraints) : [];
  // A key that was deferred only for a cycle goes back to the mode that it was declared with.
  const restored = constraints.filter((one) => !one.initiallyDeferred && waitsForLaterTable(lease, one.sql));
  const atEnd = options.dryRun ? checked : restored;
  const unchecked = constraints.filter((one) => !atEnd.includes(one) && (one.initiallyDeferred || options.dryRun));
  warnings.add('DEFERRED_UNCHECKED', "the table's deferred constraints were not checked, and may fail your COMMIT", {
    count: rejecting || options.dryRun ? unchecked.length : 0,
  });
  if (rejecting) await checkKeysAtOnce(context, checked);
  return atEnd.length > 0 ? immediateSql(atEnd) : undefined;
}
