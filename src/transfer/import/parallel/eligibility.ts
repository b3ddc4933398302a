// Decides whether an import may use several connections: only if the result is known to be the same as with one.
import { quoted } from '../../../base/error.js';
import { mustNotSplit } from '../../catalog/table.js';
import type { LoadContext } from '../context.js';
import { findUnprovenPart } from './computed.js';

const SINGLE_TRANSACTION_OPTIONS = [
  'onConflict',
  'lookup',
  'returning',
  'onChange',
  'truncate',
  'replace',
  'rebuildIndexes',
  'deleteMissing',
  'addColumns',
] as const;

/**
 * The reason to use one connection, if there is one. `fromSource` has the columns that every row supplies, and is
 * undefined where each row has keys of its own.
 */
export async function whyOneConnection(
  context: LoadContext,
  fromSource: readonly string[] | undefined,
): Promise<string | undefined> {
  const { options, table } = context;
  const option = SINGLE_TRANSACTION_OPTIONS.find((name) => options[name]);
  if (option) return `${option} needs one transaction`;
  if (options.onError === 'reject') return 'rejects need one transaction';
  if (mustNotSplit(table) || table.deferrable) return "the table's triggers or constraints could tell";
  // Transactions that write to one shard, or that make or unpack one chunk, wait for each other.
  if (table.extension) return `${table.extension} locks whole parts of the table`;
  if (table.kind === 'v') return 'a view takes no COPY';
  if (table.rowSecurity) return "the table's policies may depend on the session";

  const supplied = [...((!options.emptyAsDefault && fromSource) || []), ...Object.keys(options.set ?? {})];
  const drawn = table.columns.find(({ name, sequence }) => sequence && !supplied.includes(name));
  if (drawn) return `the rows would draw their values of ${quoted(drawn.name)} in another order`;
  const part = await findUnprovenPart(context, supplied);
  return part && `${part} is not known to give the same result on several`;
}
