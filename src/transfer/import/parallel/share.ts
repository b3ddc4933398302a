// Sets up a plain import over several connections, where that gives the same table.
import type { Schema } from '../../../formats/table.js';
import { commitTogether } from '../../parallel/commit.js';
import type { Connections } from '../../parallel/connections.js';
import { reportAbandoned } from '../../parallel/prepared.js';
import type { LoadContext } from '../context.js';
import { whyOneConnection } from './eligibility.js';
import { ParallelLoader } from './parallel-loader.js';

export interface ParallelLoad {
  loader: ParallelLoader;
  /** One for each connection, which until the commit sees only its own rows. */
  contexts: LoadContext[];
  commit(): Promise<void>;
}

/** Gives nothing, and warns, where the caller's connection is to be the only one. */
export async function startParallelLoad(
  context: LoadContext,
  connections: Connections,
  schema: Schema | undefined,
): Promise<ParallelLoad | undefined> {
  const { lease, table, warnings } = context;
  if (!connections.mayGrow(undefined)) return undefined;
  await reportAbandoned(lease, table, warnings);
  const fromSource = schema && !schema.keyed ? schema.fields.map(({ name }) => name) : undefined;
  if (!connections.mayGrow(await whyOneConnection(context, fromSource))) return undefined;
  await connections.grow({ lock: `LOCK TABLE ${table.sql} IN ROW EXCLUSIVE MODE NOWAIT` });
  if (connections.workers.length === 1) return undefined;

  const loader = new ParallelLoader(context, connections);
  return {
    loader,
    contexts: connections.workers.map((worker) => ({ ...context, lease: worker.lease })),
    commit: () => commitTogether(connections, loader.linesOf),
  };
}
