// Statements and COPY on one connection of Postgres.js.
import type { Readable, Writable } from 'node:stream';
import { platform } from '#platform';
import { deferred, ignore } from '../../base/async.js';
import { decodeText, isBytes } from '../../base/bytes.js';
import { CopyError, messageOf } from '../../base/error.js';
import { serverError } from '../../wire/server-error.js';
import type { Description, Parameter, QueryResult } from '../driver.js';
import { type Backend, connectionLost, type Deliver, transactionEnded, wrongMethod } from '../statements/backend.js';
import { holdCalls } from '../statements/hold-calls.js';
import type {
  Column,
  CopyStream,
  PooledConnection,
  PostgresError,
  Query,
  Result,
  Sql,
  Statement,
} from './internals.js';
import { binaryToText } from './parameters.js';

// The server infers the type of an `unknown` parameter, as it does for an untyped one. But Postgres.js would serialise
// an untyped parameter's text again.
const UNKNOWN_OID = 705;
const GATHER_BYTES = 128 * 1024;

// Postgres.js drops a result column's type modifier, but keeps its table and number, so we look the modifier up. As the
// server does, this follows a domain down to its base type.
const MODIFIERS_SQL = `SELECT (WITH RECURSIVE types(oid, modifier) AS (
    SELECT atttypid, atttypmod FROM pg_catalog.pg_attribute WHERE attrelid = origin AND attnum = number
    UNION ALL SELECT typbasetype, typtypmod FROM pg_catalog.pg_type JOIN types USING (oid) WHERE typtype = 'd')
  SELECT modifier FROM types WHERE oid = base)
FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.oid[]), pg_catalog.unnest($2::pg_catalog.int2[]), pg_catalog.unnest($3::pg_catalog.oid[]))
  WITH ORDINALITY AS given(origin, number, base, n) ORDER BY n`;

const isStream = (value: unknown): value is CopyStream => typeof (value as Readable).pipe === 'function';
const nameOf = (column: Column) => column._name ?? column.name;

/** Several statements give an array of results. */
const resultsIn = (answer: Result | Result[]): Result[] => ('command' in answer ? [answer] : answer);

export function failureOf(error: PostgresError, table?: string): CopyError {
  if (error.name === 'PostgresError') {
    const { message, schema_name: schema, column_name: column, constraint_name: constraint } = error;
    // Early releases of 3.4 give an object whose prototype is the error.
    const fields = { ...Object.getPrototypeOf(error), ...error };
    return serverError({ ...fields, message, schema, table: error.table_name, column, constraint }, table);
  }
  if (/^(UNSAFE_TRANSACTION|TRANSACTION_ROLLED_BACK)$/.test(error.code ?? '')) return transactionEnded(error);
  // Postgres.js fails a statement itself if it is cancelled before it was sent.
  if (error.code === '57014') return new CopyError(messageOf(error), { code: '57014', cause: error });
  return connectionLost(error);
}

async function writeAll(data: AsyncIterable<Uint8Array>, stream: Writable): Promise<void> {
  try {
    for await (const chunk of data) await new Promise((resolve) => stream.write(chunk, resolve));
    stream.end();
  } catch {
    // This sends CopyFail.
    stream.destroy();
  }
}

/** Delivers rows in groups. The stream has a chunk for each row, and every layer above has a cost for each chunk. */
function gather(stream: Readable, deliver: Deliver): Promise<void> {
  let rows: Uint8Array[] = [];
  let bytes = 0;
  const pace = platform.readingPacer?.();
  const flush = () => {
    const room = deliver(rows) ?? pace?.(bytes);
    rows = [];
    bytes = 0;
    if (!room) return;
    stream.pause();
    room.then(() => stream.resume());
  };
  stream.on('data', (row: Uint8Array) => {
    if (rows.push(row) === 1) queueMicrotask(flush);
    bytes += row.length;
    if (bytes >= GATHER_BYTES) flush();
  });
  return new Promise((resolve) => stream.once('close', resolve)).then(flush);
}

export class PostgresBackend implements Backend {
  readonly splitsRows = true;
  /** Known once a statement has been sent. */
  connection: PooledConnection | undefined;
  /** The latest query that we sent. */
  current: Query | undefined;
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  get transaction(): Backend['transaction'] {
    const { closed, status = 'I' } = this.connection ?? {};
    return closed ? 'none' : ({ I: 'none', T: 'open', E: 'failed' } as const)[status];
  }

  /** Whether the connection is no longer ours to release. */
  get isGone(): boolean {
    return false;
  }

  /**
   * Sends an empty statement, which waits for the caller's earlier ones and reveals their connection. A connection that
   * was just reserved (`isIdle`) has no earlier statements.
   */
  async attach(isIdle = false): Promise<void> {
    if (!isIdle) await this.query('', []);
  }

  /** Makes the caller's statements wait until the returned function is called. */
  hold(): (() => void) | undefined {
    const lease = this.connection?.lease;
    return lease ? holdCalls(lease, ['send'], (query) => query === this.current) : undefined;
  }

  protected send(query: Query): Query {
    return query.transform(false).execute();
  }

  protected take(stream: CopyStream, isWanted: boolean): void {
    if (!isWanted) stream.destroy();
  }

  /**
   * Takes the query's outcome before Postgres.js can settle it, for two reasons. A transaction's scope throws any failed
   * statement again at its end, even one that we have rolled back. And a COPY settles with its stream, after which its
   * count, and an error that follows its last row, would reach nobody.
   *
   * `use` returns false for a stream that it did not expect.
   */
  protected run<T>(query: Query, use: (stream: CopyStream) => boolean = () => false, table?: string): Promise<T> {
    const outcome = deferred<T>();
    const resolve = query.resolve.bind(query);
    let misuse: CopyError | undefined;
    const settle = (value: unknown, error: CopyError | undefined) => {
      this.connection ??= query.connection;
      resolve(value);
      if (error) outcome.reject(error);
      else outcome.resolve(value as T);
    };
    query.reject = (error) => settle([], misuse ?? failureOf(error, table));
    query.resolve = (value) => {
      if (!isStream(value)) return settle(value, misuse);
      value.on('error', ignore);
      const isWanted = use(value);
      this.take(value, isWanted);
      if (isWanted) return;
      misuse = wrongMethod('write' in value ? 'COPY FROM STDIN needs copyIn' : 'COPY TO STDOUT needs copyOut');
    };
    this.current = this.send(query);
    return outcome.promise;
  }

  async query(sql: string, parameters: readonly Parameter[]): Promise<QueryResult> {
    const types = parameters.some(isBytes) ? (await this.#parse(sql)).types : [];
    const values: unknown[] = [];
    for (const [index, value] of parameters.entries()) {
      const text = isBytes(value) ? await binaryToText(value, types[index] as number) : value;
      values.push(this.#sql.typed(text, UNKNOWN_OID));
    }
    const result = resultsIn(await this.run(this.#sql.unsafe(sql, values).raw())).at(-1) as Result;
    return {
      rows: Array.from(result, (row) => row.map((cell) => cell && decodeText(cell))),
      columns: (result.columns ?? []).map((column) => ({ name: nameOf(column), typeOid: column.type })),
      rowCount: result.count ?? result.length,
      command: result.command ?? '',
    };
  }

  #parse(sql: string): Promise<Statement> {
    return this.run(this.#sql.unsafe(sql).describe());
  }

  async describe(sql: string): Promise<Description> {
    const statement = await this.#parse(sql);
    const columns = statement.columns ?? [];
    const lists = (['table', 'number', 'type'] as const).map((key) => `{${columns.map((column) => column[key])}}`);
    const modifiers = columns.some(({ table }) => table) ? (await this.query(MODIFIERS_SQL, lists)).rows : [];
    return {
      parameterTypes: statement.types,
      fields: columns.map((column, index) => ({
        name: nameOf(column),
        columnID: column.number,
        dataTypeID: column.type,
        dataTypeModifier: Number(modifiers[index]?.[0] ?? -1),
      })),
    };
  }

  async #copy(
    sql: string,
    way: 'writable' | 'readable',
    use: (stream: CopyStream) => Promise<void> | undefined,
    table?: string,
  ): Promise<number> {
    const query = this.#sql.unsafe(sql);
    query[way]().catch(ignore);
    let used: [Promise<void> | undefined] | undefined;
    const take = (stream: CopyStream) => {
      if (used || 'write' in stream !== (way === 'writable')) return false;
      used = [use(stream)];
      return true;
    };
    const results = resultsIn(await this.run(query, take, table));
    if (!used && way === 'writable') throw wrongMethod('copyIn needs a COPY … FROM STDIN statement');
    if (!used) throw wrongMethod('copyOut needs a COPY … TO STDOUT statement');
    await used[0];
    return results.findLast(({ command }) => command === 'COPY')?.count ?? 0;
  }

  copyIn(sql: string, data: AsyncIterable<Uint8Array>, table: string | undefined): Promise<number> {
    return this.#copy(sql, 'writable', (stream) => void writeAll(data, stream as Writable), table);
  }

  copyOut(sql: string, deliver: Deliver): Promise<number> {
    return this.#copy(sql, 'readable', (stream) => gather(stream as Readable, deliver));
  }

  async cancel(): Promise<void> {
    await this.current?.cancel();
  }

  destroy(reason: CopyError): void {
    this.connection?.destroy(reason);
  }
}
