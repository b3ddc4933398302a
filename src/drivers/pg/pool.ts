// Clients that we reach through their pool: any free one, or the one that an ORM's transaction has.
import type { EventEmitter } from 'node:events';
import { CopyError, invalidOption, messageOf } from '../../base/error.js';
import { sharedByCopies } from '../../base/shared.js';
import { type ServerReport, serverError } from '../../wire/server-error.js';
import type { Connection } from '../connection.js';
import { connectionOn } from '../handle.js';
import type { AcquiredDriver } from '../lease.js';
import { transactionEnded } from '../statements/backend.js';
import type { PgClient } from './internals.js';
import { ClientLeaseProvider, checkClient } from './wrap.js';

/** A `pg.Pool`. */
export interface NodePostgresPool {
  readonly totalCount: number;
}

interface Pool extends EventEmitter {
  options: { max: number };
  connect(): Promise<PgClient & { release(discard: boolean): void }>;
}

async function acquireClient(client: object, stop: AbortController): Promise<AcquiredDriver> {
  const provider = new ClientLeaseProvider(checkClient(client));
  try {
    provider.checkOpen();
    const { driver, release } = await provider.acquire(stop);
    return {
      driver,
      release() {
        release();
        return provider.close();
      },
    };
  } catch (error) {
    await provider.close();
    throw error;
  }
}

function connectFailure(cause: ServerReport): CopyError {
  if (cause.severity) return serverError(cause);
  return new CopyError(`the pool gave no client: ${messageOf(cause)}`, { code: '08001', cause });
}

/** Each call takes a client from the pool, and releases it. */
export function wrapPool(given: object): Connection {
  const pool = given as Pool;
  async function acquire(stop: AbortController): Promise<AcquiredDriver> {
    const client = await pool.connect().catch((error) => Promise.reject(connectFailure(error)));
    const { driver, release } = await acquireClient(client, stop).catch((error) => {
      client.release(false);
      throw error;
    });
    return {
      driver,
      async release() {
        const discard = driver.lost.aborted || driver.transaction !== 'none';
        await release();
        client.release(discard);
      },
    };
  }
  return connectionOn({ key: pool, poolSize: pool.options.max, inTransaction: () => false, acquire });
}

/** The clients that are checked out of tracked pools, and a counter that makes each marker unique. */
const tracked = sharedByCopies('tracked', { clients: new Set<PgClient>(), pools: new WeakSet<object>(), markers: 0 });

/** Lets `wrap` find the client of a transaction on this pool. Call it where the pool is made. It returns the pool. */
export function track<P extends NodePostgresPool>(pool: P): P {
  if (typeof pool?.totalCount !== 'number') throw invalidOption('track needs a node-postgres Pool');
  if (tracked.pools.has(pool)) return pool;
  tracked.pools.add(pool);
  (pool as unknown as Pool)
    .on('acquire', (client) => tracked.clients.add(client))
    .on('release', (_, client) => tracked.clients.delete(client))
    .on('remove', (client) => tracked.clients.delete(client));
  return pool;
}

/** An ORM hides its client. So we send a marker statement through it, and see which client gets the answer. */
export async function findClient(run: (sql: string) => PromiseLike<unknown>): Promise<PgClient> {
  const marker = `pg_copy_wasm_${++tracked.markers}`;
  let found: PgClient | undefined;
  const stops = [...tracked.clients].map((client) => {
    const listener = ({ fields }: { fields: { name: string }[] }) => {
      if (fields[0]?.name === marker) found = client;
    };
    // Concurrent searches each listen on every client, so there may be many listeners.
    const connection = client.connection.setMaxListeners(0).on('rowDescription', listener);
    return () => connection.off('rowDescription', listener);
  });
  try {
    await run(`SELECT 1 AS ${marker}`);
  } catch (cause) {
    const failed = (cause as ServerReport).code === '25P02' || messageOf(cause).includes('25P02');
    if (!failed) throw transactionEnded(cause);
    throw new CopyError('an earlier statement has failed the transaction', { code: '25P02', cause });
  } finally {
    for (const stop of stops) stop();
  }
  if (found) return found;
  throw invalidOption(
    "the transaction's pool is not tracked",
    'Give the ORM track(new pg.Pool(…)), with track from the same entry as wrap.',
  );
}

/** For an ORM's transaction. Each call looks for the client again, since the transaction may have ended. */
export function wrapTransaction(key: object, find: () => object | Promise<object>): Connection {
  let ended = false;
  async function acquire(stop: AbortController): Promise<AcquiredDriver> {
    const acquired = await acquireClient(await find(), stop);
    if (acquired.driver.transaction !== 'none') return acquired;
    await acquired.release();
    throw transactionEnded();
  }
  return connectionOn({
    key,
    inTransaction: () => !ended,
    acquire: (stop) =>
      acquire(stop).catch((error) => {
        ended ||= error?.code === '08003';
        throw error;
      }),
  });
}
