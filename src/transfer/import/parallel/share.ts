// Sets up an import over several connections, where that gives the same table.
import type { Schema } from '../../../formats/table.js';
import { serverTraits } from '../../catalog/session-settings.js';
import { commitTogether } from '../../parallel/commit.js';
import type { Crew } from '../../parallel/crew.js';
import type { LoadContext } from '../context.js';
import type { Loader } from '../piece.js';
import { howToShare } from './eligibility.js';
import { KeyRouter } from './key-router.js';
import { ParallelLoader } from './parallel-loader.js';

export interface Shared {
  loader: Loader;
  router: KeyRouter | undefined;
  /** One for each connection. */
  contexts: LoadContext[];
  commit(): Promise<void>;
}

/** Gives nothing where the caller's connection is to be the only one. */
export async function share(
  context: LoadContext,
  crew: Crew,
  schema: Schema | undefined,
  loaderFor: (context: LoadContext) => Promise<Loader>,
): Promise<Shared | undefined> {
  const { owner, options, settings, table } = context;
  if (!crew.mayGrow(undefined)) return undefined;
  const { whyOne, key } = await howToShare(
    context,
    schema && !schema.keyed ? schema.fields.map(({ name }) => name) : undefined,
  );
  if (!crew.mayGrow(whyOne)) return undefined;
  await crew.grow({ lock: `LOCK TABLE ${table.sql} IN ROW EXCLUSIVE MODE NOWAIT` });
  if (crew.members.length === 1) return undefined;

  const contexts = crew.members.map(({ lease }, at): LoadContext => {
    // The first connection's own failures need explaining too, and the crew sees to the others'.
    const abort = at === 0 ? (error: unknown) => lease.abort(crew.explain(error)) : lease.abort;
    return { ...context, lease: { ...lease, abort } };
  });
  const loader = new ParallelLoader(crew, await Promise.all(contexts.map(loaderFor)), options.onError !== 'reject');
  const router = key && new KeyRouter(owner, key, serverTraits(settings));
  return { loader, router, contexts, commit: () => commitTogether(crew, loader.linesOf) };
}
