import { invalidOption } from '../../base/error.js';
import type { Connection } from '../connection.js';
import { wrapPool, wrapTransaction } from '../pg/pool.js';
import { type NodePostgresClient, wrap as wrapClient } from '../pg/wrap.js';
import { type PGliteOrTransaction, wrap as wrapPGlite } from '../pglite/index.js';
import { type PostgresJsSql, wrap as wrapSql } from '../postgres/index.js';

/** What `drizzle()` gives, or the `tx` of its `transaction`. */
export interface DrizzleDatabase {
  readonly _: { readonly session: object };
}

/** A `Connection` on the driver beneath a Drizzle database, inside the transaction if it is given one. */
export function wrap(db: DrizzleDatabase): Connection {
  // `$client` would be the pool, even in a transaction.
  const client = (db?._?.session as { client?: object } | undefined)?.client;
  if (!client) throw invalidOption('wrap needs a Drizzle database or transaction');
  if ('totalCount' in client) return wrapPool(client);
  if ('escapeLiteral' in client)
    return 'rollback' in db ? wrapTransaction(client, () => client) : wrapClient(client as NodePostgresClient);
  if ('exec' in client) return wrapPGlite(client as PGliteOrTransaction);
  if ('typed' in client) return wrapSql(client as unknown as PostgresJsSql);
  throw invalidOption(
    "this Drizzle database's driver has no COPY",
    "Use Drizzle's node-postgres, postgres-js, pglite or neon-serverless driver.",
  );
}
