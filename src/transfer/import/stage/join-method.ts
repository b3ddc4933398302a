// Turns nested loops off where the planner would scan the table once for each staged row. That happens where a policy
// rules out the key's index, and where stale statistics make a scan seem free, as they do for a tenant added since the
// last ANALYZE. A hash or merge join then reads the table once.
import { CopyError } from '../../../base/error.js';
import type { Transaction } from '../../transaction.js';
import { tryQuery } from './savepoints.js';
import type { Target } from './target.js';

/** In the planner's units, in which a look-up in an index costs about 8. */
const FREE_COST = 50;
/** For so few rows, the risk is not worth a round trip. */
const FEW_ROWS = 200;

async function seemsFree({ table, arbiter, context, storedSql }: Target): Promise<boolean> {
  if (!table.rowSecurity && table.kind !== 'v' && !arbiter?.predicate) return false;
  const answer = await tryQuery(
    context,
    `EXPLAIN (FORMAT JSON) SELECT FROM ${storedSql} WHERE ${arbiter?.predicate ?? 'true'}`,
  );
  return !(answer instanceof CopyError) && JSON.parse(answer.rows[0]?.[0] as string)[0].Plan['Total Cost'] < FREE_COST;
}

/** Call it before each segment, since the table grows. */
export async function chooseJoinMethod(target: Target, transaction: Transaction, rows: number): Promise<void> {
  const { table, arbiter, constraints, isSync } = target;
  if (!arbiter || table.extension || (rows <= FEW_ROWS && !isSync)) return;
  const lacksIndex = table.rowSecurity && arbiter.parts.some(({ column, leakproof }) => column === null || !leakproof);
  const avoidsLoops = lacksIndex || constraints.seemsEmpty || (await seemsFree(target));
  if (avoidsLoops === target.avoidsLoops) return;
  target.avoidsLoops = avoidsLoops;
  await transaction.set({ enable_nestloop: avoidsLoops ? 'off' : 'on' });
}
