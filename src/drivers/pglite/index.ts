import { ignore } from '../../base/async.js';
import { invalidOption } from '../../base/error.js';
import type { Connection } from '../connection.js';
import { connectionOn } from '../handle.js';
import type { AcquiredDriver } from '../lease.js';
import { holdCalls } from '../statements/hold-calls.js';
import { StatementDriver } from '../statements/statement-driver.js';
import { isInTransaction, PGliteBackend } from './backend.js';
import type { PGliteHandle } from './internals.js';

/** A `PGlite`, or what its `transaction` gives to the callback. */
export interface PGliteOrTransaction {
  query(...parameters: never[]): unknown;
  exec(...parameters: never[]): unknown;
}

async function acquire(handle: PGliteHandle): Promise<AcquiredDriver> {
  const backend = new PGliteBackend(handle);
  // PGlite starts up by calling its own `query`, so that must not be held yet. A failed start shows in our first statement.
  if (handle.ready === false) await handle.waitReady?.catch(ignore);
  const release = holdCalls(handle, ['query', 'exec', handle.rollback ? 'sql' : 'transaction']);
  try {
    await backend.start();
  } catch (error) {
    release();
    throw error;
  }
  return { driver: new StatementDriver(backend), release };
}

/** A `Connection` on PGlite. Each call is queued among PGlite's own queries, inside the transaction if one is open. */
export function wrap(db: PGliteOrTransaction): Connection {
  const handle = (db ?? {}) as PGliteHandle;
  if (typeof handle.exec !== 'function' || typeof handle.query !== 'function') {
    const hint = db instanceof Promise ? 'It was given a promise: await it.' : undefined;
    throw invalidOption('wrap needs a PGlite, or its transaction', hint);
  }
  if (!handle.rollback && !handle.isInTransaction)
    throw invalidOption('wrap cannot use a PGliteWorker', 'Wrap the PGlite itself, inside the worker.');
  return connectionOn({ key: handle, inTransaction: () => isInTransaction(handle), acquire: () => acquire(handle) });
}
