// Reads and writes what is stored for one upload in parts, and makes sure that it is imported only once.
//
// Its import holds an advisory lock for the length of its transaction, and just before COMMIT stores the outcome with the
// transaction's id. So the next holder of the lock can tell what happened, even after a crash: if there is no outcome,
// or its transaction did not commit, no row was stored.
import { host } from '#host';
import { ignore, untilAborted } from '../../../base/async.js';
import { concatBytes, decodeText, encodeText } from '../../../base/bytes.js';
import { type Connection, leasesOf } from '../../../drivers/connection.js';
import type { Query } from '../../../drivers/driver.js';
import { Transaction } from '../../../transfer/transaction.js';
import { frame } from '../../../upload/http/frame.js';
import type { Command, LastMessage } from '../../../upload/protocol.js';
import type { Call } from '../call.js';
import type { Grant } from '../grant.js';
import { gatewayFailed, HttpError, httpError } from '../http-error.js';
import type { Storage, Store, ValueName } from '../storage/store.js';
import { splitFrames } from './frames.js';
import { checkOwner, type Owner, ownerOf } from './owner.js';
import { POLL_MS, type Registry, sleep } from './registry.js';

/** The first byte of every value. */
const VERSION = 1;
const CONNECTION_MS = 30_000;

/** What all of a gateway's uploads over HTTP share. */
export interface Uploads {
  readonly registry: Registry;
  readonly storage: Storage | undefined;
  readonly maxParts: number;
  /** How many connections are open for storage and outcomes. */
  connections: number;
}

export interface Outcome {
  last: LastMessage;
  /** The gzip of each message of rejects. */
  rejects: Uint8Array[];
  /** The outcome holds only if this transaction committed. */
  transaction?: string | undefined;
}

const LOCK_SQL = 'SELECT pg_catalog.pg_try_advisory_xact_lock($1::pg_catalog.int4, $2::pg_catalog.int4)';
const CANCEL_SQL = `SELECT pg_catalog.pg_cancel_backend(pid) FROM pg_catalog.pg_locks
  WHERE locktype = 'advisory' AND granted AND classid = $1::pg_catalog.oid AND objid = $2::pg_catalog.oid AND objsubid = 2
    AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())`;
const SET_ROLE_SQL = "SELECT pg_catalog.current_setting('role'), pg_catalog.set_config('role', $1, true)";

const firstValue = async (query: Query, sql: string, parameters?: string[]) =>
  (await query(sql, parameters)).rows[0]?.[0] as string;

const noQuery: Query = () => Promise.reject(new Error('a bucket has no connection'));

/** The cause is for the gateway's owner, and the caller may try again. */
const unavailable = (cause: unknown): never => {
  throw cause instanceof HttpError
    ? cause
    : httpError(503, '08001', 'the storage for uploads is not available just now', cause);
};

export class StoredUpload {
  readonly key: string;
  hasRecordedCommit = false;
  readonly #call: Call;
  readonly #uploads: Uploads;
  readonly #storage: Storage;
  /** The role that `connect` gives. */
  #role = 'none';

  constructor(call: Call, uploads: Uploads, key: string) {
    this.key = key;
    this.#call = call;
    this.#uploads = uploads;
    this.#storage = uploads.storage as Storage;
  }

  get isInDatabase(): boolean {
    return this.#storage.table !== undefined;
  }

  /** The lock's two numbers, which are positive. */
  get #lock(): string[] {
    return [0, 8].map((at) => String(Number.parseInt(this.key.slice(at, at + 8), 16) >>> 1));
  }

  /**
   * Runs `work` on a short-lived connection. These are counted apart from the imports' connections, so that a cancel
   * gets through when imports fill `maxConcurrent`. They ignore the call's signal, since an aborted call must still
   * record its outcome.
   */
  async #connected<T>(work: (query: Query, transaction: Transaction) => Promise<T>): Promise<T> {
    const { setup, request } = this.#call;
    const uploads = this.#uploads;
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort(new Error(`no answer in ${CONNECTION_MS} ms`)), CONNECTION_MS);
    let connecting: Promise<Connection> | undefined;
    try {
      while (uploads.connections >= setup.maxConcurrent) await untilAborted(sleep(POLL_MS), stop.signal);
      uploads.connections++;
      connecting = (async () => setup.connect(request))();
      const lease = await leasesOf(await untilAborted(connecting, stop.signal)).take(true, stop.signal);
      const transaction = new Transaction(lease);
      try {
        if (transaction.nested)
          throw gatewayFailed(new Error('connect must return a Connection that is in no transaction'));
        return await work((sql, parameters) => lease.wait(lease.driver.query(sql, parameters)), transaction);
      } finally {
        await transaction.rollBack();
        if (lease.signal.aborted) await lease.driver.interrupt();
        lease.release();
      }
    } catch (cause) {
      return unavailable(cause);
    } finally {
      const closed = connecting?.then((db) => db.close()).catch(ignore);
      await untilAborted(closed, stop.signal).catch(ignore);
      if (connecting) uploads.connections--;
      clearTimeout(timer);
    }
  }

  #withStore<T>(work: (store: Store) => Promise<T>): Promise<T> {
    const run = (query: Query) => work(this.#storage.open(query));
    return this.isInDatabase ? this.#connected(run) : run(noQuery).catch(unavailable);
  }

  /**
   * Uses the store within the import's transaction, which needs no second connection. It switches to the session's role
   * meanwhile, since the grant's role has no rights on the storage table.
   */
  async #duringImport<T>(query: Query, work: (store: Store) => Promise<T>): Promise<T> {
    if (!this.isInDatabase) return this.#withStore(work);
    const granted = await firstValue(query, SET_ROLE_SQL, [this.#role]);
    const result = await work(this.#storage.open(query));
    await query(SET_ROLE_SQL, [granted]);
    return result;
  }

  async #get(store: Store, name: ValueName): Promise<Uint8Array | undefined> {
    const value = await store.get(this.key, name);
    if (value && value[0] !== VERSION)
      throw gatewayFailed(
        new Error(`a stored upload has version ${value[0]}, and this gateway reads version ${VERSION}`),
      );
    return value?.subarray(1);
  }

  #put(store: Store, name: ValueName, ...pieces: Uint8Array[]): Promise<void> {
    return store.put(this.key, name, concatBytes([Uint8Array.of(VERSION), ...pieces]));
  }

  /** An upload's first request makes its caller the owner. Anyone else is refused, and `part` is not stored. */
  async admit(grant: Grant, part?: { number: number; bytes: Uint8Array }): Promise<Owner> {
    const stored = await this.#withStore(async (store) => {
      const value = await this.#get(store, 'owner');
      if (!value) return undefined;
      const owner: Owner = JSON.parse(decodeText(value));
      await checkOwner(owner, grant);
      if (part) await this.#put(store, part.number, part.bytes);
      return owner;
    });
    if (stored) return stored;
    // No connection is held meanwhile, since `authorize` may need one of the same pool.
    const owner = await ownerOf(this.#call, grant);
    await this.#withStore(async (store) => {
      await this.#put(store, 'owner', encodeText(JSON.stringify(owner)));
      if (part) await this.#put(store, part.number, part.bytes);
      await store.expireOthers(this.key).catch((error) => this.#call.setup.report(error, this.#call.request));
    });
    return owner;
  }

  /** From `first` up to `end`. One that is missing is `undefined`. */
  readParts(first: number, end: number): Promise<(Uint8Array | undefined)[]> {
    return this.#withStore((store) =>
      Promise.all(Array.from({ length: end - first }, (_, at) => this.#get(store, first + at))),
    );
  }

  /** A failure is only reported, since the parts that are left will expire. */
  async deleteParts(): Promise<void> {
    const { setup, request } = this.#call;
    const deleting = this.#withStore((store) => store.deleteParts(this.key)).catch((error) =>
      setup.report(error.cause ?? error, request),
    );
    host.waitUntil(deleting);
    // A bucket takes two requests for each part, which the caller need not wait for.
    if (this.isInDatabase) await deleting;
  }

  /** Stores the command with a random stamp, which tells one `wait` from the next. */
  putCommand(command: Command): Promise<void> {
    return this.#withStore((store) => this.#put(store, 'command', encodeText(`${command} ${crypto.randomUUID()}`)));
  }

  /** The latest command and its stamp. `query` is the import's, while that runs. */
  async readCommand(query?: Query): Promise<string[]> {
    const get = (store: Store) => this.#get(store, 'command');
    const value = await (query ? this.#duringImport(query, get) : this.#withStore(get));
    return value ? decodeText(value).split(' ') : [];
  }

  #putOutcome(store: Store, { rejects, ...rest }: Outcome): Promise<void> {
    return this.#put(store, 'outcome', ...[encodeText(JSON.stringify(rest)), ...rejects].map((one) => frame(one)));
  }

  /** Only for the holder of the lock. */
  async #readOutcome(query: Query, value: Uint8Array | undefined): Promise<Outcome | undefined> {
    if (!value) return undefined;
    const [head, ...rejects] = splitFrames(value);
    const outcome: Outcome = { ...JSON.parse(decodeText(head as Uint8Array)), rejects };
    if (!outcome.transaction) return outcome;
    const status = await firstValue(query, 'SELECT pg_catalog.pg_xact_status($1)', [outcome.transaction]);
    if (status === 'aborted') return undefined;
    if (status === 'committed') return outcome;
    // A prepared transaction of a parallel import is still open, or this is no longer the same server.
    throw httpError(
      502,
      '08007',
      'the database cannot tell whether the import was committed, so the outcome is unknown',
    );
  }

  /** The upload's outcome, or 'running' if another request has the lock. If it has none, `otherwise` is stored. */
  findOrSetOutcome(otherwise?: Outcome): Promise<Outcome | 'running' | undefined> {
    return this.#connected(async (query, transaction) => {
      // At a stricter level, the snapshot would be older than the lock.
      const lock = () => query(`${LOCK_SQL}, pg_catalog.current_setting('role')`, this.#lock);
      const { rows } = await transaction.begin(undefined, lock, 'BEGIN ISOLATION LEVEL READ COMMITTED');
      const [isFree, role] = rows[0] as [string, string];
      this.#role = role;
      if (isFree !== 't') return 'running';
      const store = this.#storage.open(query);
      const outcome = await this.#readOutcome(query, await this.#get(store, 'outcome'));
      if (!outcome && otherwise) await this.#putOutcome(store, otherwise);
      await transaction.commit();
      return outcome ?? otherwise;
    });
  }

  /** Stops the statement that the import is running, on whichever instance. */
  async cancelStatement(): Promise<void> {
    await this.#connected((query) => query(CANCEL_SQL, this.#lock));
  }

  /** Takes the lock for an import's transaction. False if another request has it, or has been there first. */
  async beginImport(query: Query): Promise<boolean> {
    if ((await firstValue(query, LOCK_SQL, this.#lock)) !== 't') return false;
    const value = await this.#duringImport(query, (store) => this.#get(store, 'outcome'));
    return !(await this.#readOutcome(query, value));
  }

  async recordCommit(query: Query, outcome: Outcome): Promise<void> {
    const transaction = await firstValue(query, 'SELECT pg_catalog.pg_current_xact_id()');
    await this.#duringImport(query, (store) => this.#putOutcome(store, { ...outcome, transaction }));
    this.hasRecordedCommit = true;
  }
}
