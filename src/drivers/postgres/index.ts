import { invalidOption } from '../../base/error.js';
import { type Checkout, connectionOn } from '../checkout.js';
import type { Connection } from '../connection.js';
import { holdCalls } from '../statements/hold-calls.js';
import { StatementDriver } from '../statements/statement-driver.js';
import { failureOf, PostgresBackend } from './backend.js';
import type { Sql } from './internals.js';

/** What `postgres()` or `sql.reserve()` gives, or the `sql` of a transaction. */
export interface PostgresJsSql {
  unsafe(...parameters: never[]): unknown;
}

/** The empty statement waits for the caller's earlier ones, and shows us their connection. */
async function reach(sql: Sql): Promise<PostgresBackend> {
  const backend = new PostgresBackend(sql);
  await backend.query('', []);
  return backend;
}

function lend(backend: PostgresBackend): Checkout {
  const lease = backend.connection?.lease;
  const resume = lease ? holdCalls(lease, ['send'], (query) => query === backend.current) : undefined;
  return { driver: new StatementDriver(backend), checkIn: () => resume?.() };
}

async function reserve(pool: Required<Sql>): Promise<Checkout> {
  // A pool of one lets its user send BEGIN, and would close a reserved connection that came back in a transaction.
  const only = pool.options.max === 1 ? await reach(pool) : undefined;
  if (only && only.transaction !== 'none') return lend(only);
  const reserved = await pool.reserve().catch((error) => Promise.reject(failureOf(error)));
  return { driver: new StatementDriver(new PostgresBackend(reserved)), checkIn: reserved.release };
}

function checkSql(given: unknown): Sql {
  const sql = given as Sql;
  if (typeof given !== 'function' || typeof sql.unsafe !== 'function') {
    const hint = given instanceof Promise ? 'It was given a promise: await it.' : undefined;
    throw invalidOption("wrap needs Postgres.js's sql", hint);
  }
  if (!('connection' in sql.unsafe('')))
    throw invalidOption('wrap needs Postgres.js 4.3 or later', 'Version 3 can hang when a COPY fails.');
  return sql;
}

/**
 * A `Connection` on Postgres.js. On the pool, each call reserves a connection. On a reserved `sql` or a transaction's,
 * it takes its turn there, inside the transaction if one is open.
 */
export function wrap(sql: PostgresJsSql): Connection {
  const handle = checkSql(sql);
  const pool = handle.reserve && (handle as Required<Sql>);
  if (pool)
    return connectionOn({
      key: pool,
      poolSize: pool.options.max,
      inTransaction: () => false,
      checkOut: () => reserve(pool),
    });
  let latest: PostgresBackend | undefined;
  return connectionOn({
    key: handle,
    inTransaction: () => (latest ? latest.transaction !== 'none' : !!handle.savepoint),
    async checkOut() {
      latest = await reach(handle);
      return lend(latest);
    },
  });
}
