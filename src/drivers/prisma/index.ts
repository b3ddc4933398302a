import { invalidOption } from '../../base/error.js';
import type { Connection } from '../connection.js';
import { findClient, wrapTransaction } from '../pg/pool.js';

export { type NodePostgresPool, track } from '../pg/pool.js';

/** The `tx` of `prisma.$transaction(async (tx) => …)`. */
export interface PrismaTransaction {
  $executeRawUnsafe(sql: string): PromiseLike<unknown>;
  /** The client itself has this. */
  $connect?: undefined;
}

/** A `Connection` inside a Prisma transaction. The pool of its `PrismaPg` must have been given to `track`. */
export function wrap(tx: PrismaTransaction): Connection {
  if (typeof tx?.$executeRawUnsafe !== 'function' || tx.$connect)
    throw invalidOption('wrap needs a Prisma transaction', 'Use prisma.$transaction(async (tx) => … wrap(tx) …).');
  return wrapTransaction(tx, () => findClient((sql) => tx.$executeRawUnsafe(sql)));
}
