// Whether several connections would give the table that one gives, and if so, how its rows must be shared out.
import { quoted } from '../../../base/error.js';
import { findColumn, mustNotSplit, type TargetColumn } from '../../catalog/table.js';
import { textArray } from '../../sql.js';
import type { LoadContext } from '../context.js';
import { readRules } from '../merge/rules.js';
import { keyColumnsOf } from '../options.js';

/** Equal values of these have the same bytes. */
const PLAIN_KEY = /^(text|varchar|int\d|oid|uuid|bool|date|time|timestamp|timestamptz|bytea)$/;

const SESSION_BOUND_SQL = `SELECT relpersistence = 't' OR EXISTS (SELECT FROM pg_catalog.pg_attrdef WHERE adrelid = c.oid
  AND pg_catalog.pg_get_expr(adbin, adrelid) ~* 'current_setting' AND adnum <> ALL (
    SELECT attnum FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attname = ANY ($2::pg_catalog.text[]))),
  EXISTS (SELECT FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_collation l ON l.oid = attcollation WHERE attrelid = c.oid AND NOT collisdeterministic)
FROM pg_catalog.pg_class c WHERE oid = $1::pg_catalog.oid`;

export interface Sharing {
  whyOne?: string | undefined;
  /** Rows that are equal in these must go to the same connection. */
  key?: TargetColumn[];
}

/** What needs no question to the server. `supplied` is known unless the rows have keys. */
function whyOne({ options, table }: LoadContext, supplied: readonly string[] | undefined): string | undefined {
  const lone = (['truncate', 'rebuildIndexes', 'deleteMissing', 'returning', 'addColumns'] as const).find(
    (name) => options[name],
  );
  if (lone) return `${lone} needs one transaction`;
  if (mustNotSplit(table) || table.deferrable) return "the table's triggers or constraints could tell";
  // Transactions that write to one shard, or that make or unpack one chunk, wait for each other.
  if (table.extension) return `${table.extension} locks whole parts of the table`;
  if (table.rowSecurity) return "the table's policies may depend on the session";
  const drawn = table.columns.find(
    ({ name, sequence }) => sequence && (options.emptyAsDefault || !supplied?.includes(name)),
  );
  return drawn && `the rows would draw their values of ${quoted(drawn.name)} in another order`;
}

export async function howToShare(context: LoadContext, fromSource: readonly string[] | undefined): Promise<Sharing> {
  const { lease, options, table } = context;
  const supplied = fromSource && [...fromSource, ...Object.keys(options.set ?? {})];
  const why = whyOne(context, supplied);
  if (why) return { whyOne: why };
  lease.signal.throwIfAborted();
  const [bound, loose] =
    (await lease.wait(lease.driver.query(SESSION_BOUND_SQL, [table.oid, textArray(supplied ?? [])]))).rows[0] ?? [];
  if (bound === 't') return { whyOne: 'the table, or one of its defaults, depends on the session' };
  // A duplicate then fails the import, whichever connections it is on.
  if (!options.onConflict && options.onError !== 'reject') return {};

  const { keys } = await readRules(context);
  const names =
    options.onConflict?.action === 'update' || options.onConflict?.keys
      ? keyColumnsOf(options, table)
      : keys[0]?.columns;
  if (keys.length === 0) return {};
  const stopsAtOthers =
    options.onError !== 'reject' && (options.onConflict?.action === 'update' || !!options.onConflict?.keys);
  if (keys.length > 1 && !stopsAtOthers)
    return { whyOne: 'the table has several unique keys, and the first row with each must win' };
  const key = names
    ?.filter((name) => !Object.hasOwn(options.set ?? {}, name))
    .map((name) => findColumn(table.columns, name));
  const isPlain = ({ type, generated, hasDefault, name }: TargetColumn) =>
    type.known && !type.array && PLAIN_KEY.test(type.kind) && !generated && (!hasDefault || !!supplied?.includes(name));
  const isByValue = keys.some(({ columns, parts }) => parts && columns?.every((name) => names?.includes(name)));
  return key?.length && key.every(isPlain) && isByValue && loose !== 't'
    ? { key }
    : { whyOne: 'only the server can tell which keys are equal' };
}
