// `wrap` for Postgres.js.
import { invalidOption } from '../../base/error.js';
import type { Connection } from '../connection.js';
import { connectionOn } from '../handle.js';
import type { AcquiredDriver } from '../lease.js';
import { StatementDriver } from '../statements/statement-driver.js';
import { failureOf, PostgresBackend } from './backend.js';
import type { Sql } from './internals.js';
import { Postgres3Backend } from './version-3.js';

/** What `postgres()` or `sql.reserve()` gives, or the `sql` of a transaction. */
export interface PostgresJsSql {
  unsafe(...parameters: never[]): unknown;
}

const isVersion3 = (sql: Sql) => 'canceller' in sql.unsafe('');

async function attach(sql: Sql, isIdle = false): Promise<PostgresBackend> {
  const backend = isVersion3(sql) ? new Postgres3Backend(sql) : new PostgresBackend(sql);
  await backend.attach(isIdle);
  return backend;
}

function holdConnection(backend: PostgresBackend): AcquiredDriver {
  const resume = backend.hold();
  return { driver: new StatementDriver(backend), release: () => resume?.() };
}

async function reserve(pool: Required<Sql>): Promise<AcquiredDriver> {
  // A pool of one connection lets its user send BEGIN. Such a transaction is used without reserving, since the pool
  // would close a reserved connection that came back in a transaction.
  const only = pool.options.max === 1 ? await attach(pool) : undefined;
  if (only && only.transaction !== 'none') return holdConnection(only);
  const reserved = await pool.reserve().catch((error) => Promise.reject(failureOf(error)));
  const backend = await attach(reserved, true).catch((error) => {
    // Version 3 would put a closed connection among its open ones.
    if (error.code !== '08006') reserved.release();
    throw error;
  });
  return { driver: new StatementDriver(backend), release: () => (backend.isGone ? undefined : reserved.release()) };
}

function checkSql(given: unknown): Sql {
  const sql = given as Sql;
  if (typeof given !== 'function' || typeof sql.unsafe !== 'function') {
    const hint = given instanceof Promise ? 'It was given a promise: await it.' : undefined;
    throw invalidOption("wrap needs Postgres.js's sql", hint);
  }
  const isKnown = isVersion3(sql)
    ? 'simple' in sql.unsafe('') && (!sql.options || sql.reserve)
    : 'connection' in sql.unsafe('');
  if (!isKnown) throw invalidOption('wrap needs Postgres.js 3.4, or 4.2 or later');
  // With that option, version 3's `reserve` never resolves for a new connection.
  if (isVersion3(sql) && sql.options?.fetch_types === false)
    throw invalidOption(
      'wrap cannot use a pool of Postgres.js 3 that has fetch_types: false',
      "Wrap a transaction's sql.",
    );
  return sql;
}

/**
 * A `Connection` on Postgres.js. On the pool, each call reserves a connection. On a reserved `sql` or a transaction's,
 * each call is queued among the other queries, inside the transaction if one is open.
 */
export function wrap(sql: PostgresJsSql): Connection {
  const handle = checkSql(sql);
  const pool = handle.reserve && (handle as Required<Sql>);
  if (pool)
    return connectionOn({
      key: pool,
      poolSize: pool.options.max,
      inTransaction: () => false,
      acquire: () => reserve(pool),
    });
  let latest: PostgresBackend | undefined;
  return connectionOn({
    key: handle,
    inTransaction: () => (latest ? latest.transaction !== 'none' : !!handle.savepoint),
    async acquire() {
      latest = await attach(handle);
      return holdConnection(latest);
    },
  });
}
