import { invalidOption } from '../../base/error.js';
import type { Connection } from '../connection.js';
import { findClient, wrapTransaction } from '../pg/pool.js';

export { type NodePostgresPool, track } from '../pg/pool.js';

/** The `trx` of `db.transaction()` or `db.startTransaction()`. */
export interface KyselyTransaction {
  readonly isTransaction: true;
  executeQuery(...parameters: never[]): Promise<unknown>;
}

/** As `CompiledQuery.raw` makes it. */
const compiled = (sql: string) => ({
  sql,
  parameters: [],
  query: { kind: 'RawNode', sqlFragments: [sql], parameters: [] },
  queryId: { queryId: sql },
});

/** A `Connection` inside a Kysely transaction. Its pool must have been given to `track`. */
export function wrap(trx: KyselyTransaction): Connection {
  if (trx?.isTransaction !== true)
    throw invalidOption('wrap needs a Kysely transaction', 'Use db.transaction().execute((trx) => … wrap(trx) …).');
  return wrapTransaction(trx, () => findClient((sql) => trx.executeQuery(compiled(sql) as never)));
}
