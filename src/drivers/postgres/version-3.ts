// Postgres.js 3.4, where it differs from 4. It shows neither a transaction's status nor each statement's result, cannot
// switch its transforms off for a query, and does not know when a transaction or a reservation has ended.
import type { Readable } from 'node:stream';
import { ignore } from '../../base/async.js';
import { type CopyError, invalidOption } from '../../base/error.js';
import type { Description, Parameter, QueryResult } from '../driver.js';
import { sqlTokens } from '../sql-tokens.js';
import { type Backend, type Deliver, transactionEnded } from '../statements/backend.js';
import { PostgresBackend } from './backend.js';
import type { Connection3, CopyStream, Options3, Query, Query3, Sql } from './internals.js';

type Status = Backend['transaction'];

// Outside a transaction, the two times are the same.
const STATUS_SQL = 'SELECT pg_catalog.now() OPERATOR(pg_catalog.<>) pg_catalog.statement_timestamp()';
// Postgres.js 3 starts a new result only at a statement that gives rows. So we insert a SHOW of this setting, which
// gives a row, has no count, and takes no snapshot.
const SEPARATOR = 'max_function_args';
const COUNTED = /^(INSERT|UPDATE|DELETE|MERGE|SELECT|MOVE|COPY)$/;

/** The `reserved` that each handle's connection had when we first saw it. */
const reservations = new WeakMap<Sql, unknown>();

interface SqlStatement {
  start: number;
  words: string;
}

function split(sql: string, backslashesEscape: boolean): SqlStatement[] {
  const statements: SqlStatement[] = [];
  let start = 0;
  let open: SqlStatement | undefined;
  for (const { 0: token, index } of sqlTokens(sql, backslashesEscape)) {
    if (token === ';') {
      start = index + 1;
      open = undefined;
    } else {
      if (!open) {
        open = { start, words: '' };
        statements.push(open);
      }
      if (/^\w+$/.test(token)) open.words += `${token.toUpperCase()} `;
    }
  }
  return statements;
}

/** Undefined where only the server can tell at which semicolons the statements end. */
function statementsOf(sql: string): SqlStatement[] | undefined {
  const statements = split(sql, false);
  if (sql.includes('\\') && JSON.stringify(statements) !== JSON.stringify(split(sql, true))) return undefined;
  return statements.some(({ words }) => /^CREATE .*\b(ATOMIC|RULE) /.test(words)) ? undefined : statements;
}

/** The status that a statement leaves when it succeeds, if it sets one. */
function statusSetBy({ words }: SqlStatement): Status | undefined {
  if (/^(BEGIN|START) /.test(words)) return 'open';
  if (!/^(COMMIT|END|ABORT|ROLLBACK|PREPARE TRANSACTION) /.test(words)) return undefined;
  return / (TO|AND CHAIN) /.test(words) ? 'open' : 'none';
}

/**
 * Switches the caller's column transform off while Postgres.js reads this query's row description. It sets the
 * statement's `columns` first and reads `onlyDescribe` last, which marks the start and the end.
 */
function keepColumnNames(query: Query3, { column }: Options3['transform']): void {
  const { from } = column;
  const { onlyDescribe } = query;
  let { statement } = query;
  const watched: ProxyHandler<object> = {
    set(target, key, value) {
      if (key === 'columns' && value?.length) column.from = undefined;
      return Reflect.set(target, key, value);
    },
  };
  Object.defineProperties(query, {
    statement: {
      get: () => statement,
      set(made) {
        statement = new Proxy(made, watched);
      },
    },
    onlyDescribe: {
      get() {
        column.from = from;
        return onlyDescribe;
      },
    },
  });
}

export class Postgres3Backend extends PostgresBackend {
  readonly #sql: Sql;
  #status: Status = 'none';
  #connection: Connection3 | undefined;
  #reserved: unknown;
  #options: Options3 | undefined;

  constructor(sql: Sql) {
    super(sql);
    this.#sql = sql;
  }

  override get transaction(): Status {
    return this.#status;
  }

  /** Whether the connection has closed, or gone back to the pool. */
  override get isGone(): boolean {
    return !!this.#reserved && this.#connection?.reserved !== this.#reserved;
  }

  /**
   * Captures the options, which Postgres.js passes only to a tagged query's helper, and the connection, which it passes
   * only to `onexecute`.
   */
  override async attach(isIdle = false): Promise<void> {
    const tag = this.#sql as unknown as (...given: unknown[]) => Query3;
    const helper = Object.assign(tag([]), {
      build: (...given: unknown[]) => {
        this.#options = given[3] as Options3;
        return '';
      },
    });
    const query = tag(Object.assign(['', ''], { raw: ['', ''] }), helper).simple();
    query.options.onexecute = (connection) => {
      this.#connection = connection;
      return true;
    };
    await this.run(query);
    // Postgres.js skips `onexecute` when its pipeline is full.
    if (!this.#connection) return this.attach(isIdle);
    if (this.#options?.transform.row.from) throw invalidOption('wrap cannot use transform.row before Postgres.js 4');
    this.#reserved = this.#connection.reserved;
    if (!this.#sql.reserve) {
      if (!reservations.has(this.#sql)) reservations.set(this.#sql, this.#reserved);
      if (!this.#reserved || reservations.get(this.#sql) !== this.#reserved) throw transactionEnded();
    }
    if (!isIdle) await this.#askStatus();
  }

  /** Holds the caller's queries at the connection's `execute`, which all of them pass. */
  override hold(): (() => void) | undefined {
    const connection = this.#connection;
    if (!connection?.reserved) return undefined;
    const { execute } = connection;
    const held: Query3[] = [];
    connection.execute = (query) => {
      if (query === this.current) return execute(query);
      held.push(query);
      // The query may have come from the head of the reservation's queue, which would stall unless we advance it.
      connection.reserved?.();
      return true;
    };
    return () => {
      connection.execute = execute;
      for (const query of held) query.handler(query);
    };
  }

  protected override send(query: Query): Query {
    const own = query as Query3;
    if (this.isGone) throw transactionEnded();
    // `describe` would leave a named statement on the server.
    own.options.prepare = false;
    if (this.#options?.transform.column.from) keepColumnNames(own, this.#options.transform);
    return query.execute();
  }

  protected override take(stream: CopyStream, isWanted: boolean): void {
    if ('write' in stream) {
      super.take(stream, isWanted);
      return;
    }
    // Postgres.js pauses the socket for a stream that is full or destroyed, and resumes it only when that stream asks
    // for more.
    const readable = stream as Readable;
    readable.once('close', () => this.isGone || readable._read(0));
    if (!isWanted) readable.resume();
  }

  async #askStatus(): Promise<void> {
    try {
      this.#status = (await super.query(STATUS_SQL, [])).rows[0]?.[0] === 't' ? 'open' : 'none';
    } catch (error) {
      const { code } = error as CopyError;
      // A cancel that was meant for the statement before.
      if (code === '57014') return this.#askStatus();
      if (code !== '25P02') throw error;
      this.#status = 'failed';
    }
  }

  async #tracked<T>(statements: SqlStatement[] | undefined, call: Promise<T>): Promise<T> {
    const set = statements?.map(statusSetBy).findLast(Boolean);
    const result = await call.catch(async (error: CopyError) => {
      if (!/^08/.test(error.code)) await this.#askStatus().catch(ignore);
      throw error;
    });
    if (statements) this.#status = set ?? this.#status;
    else await this.#askStatus();
    return result;
  }

  override async query(sql: string, parameters: readonly Parameter[]): Promise<QueryResult> {
    const statements = statementsOf(sql);
    const last = parameters.length ? undefined : statements?.slice(1).at(-1)?.start;
    const sent = last ? `${sql.slice(0, last)}SHOW ${SEPARATOR};${sql.slice(last)}` : sql;
    const result = await this.#tracked(statements, super.query(sent, parameters));
    // A last statement that gives no rows shares the separator's result.
    const isSeparators = last && result.columns[0]?.name === SEPARATOR && !new RegExp(SEPARATOR, 'i').test(sql);
    return isSeparators
      ? { ...result, rows: [], columns: [], rowCount: COUNTED.test(result.command) ? result.rowCount : 0 }
      : result;
  }

  override describe(sql: string): Promise<Description> {
    return this.#tracked([], super.describe(sql));
  }

  override copyIn(sql: string, data: AsyncIterable<Uint8Array>, table: string | undefined): Promise<number> {
    return this.#tracked(statementsOf(sql), super.copyIn(sql, data, table));
  }

  override copyOut(sql: string, deliver: Deliver): Promise<number> {
    return this.#tracked(statementsOf(sql), super.copyOut(sql, deliver));
  }

  /** Postgres.js's own `cancel` works once, gives no promise, and would stall the connection for an unsent query. */
  override async cancel(): Promise<void> {
    const query = this.current as Query3 | undefined;
    if (query?.active) await query.canceller(query);
  }

  override destroy(): void {
    if (!this.isGone) this.#connection?.terminate();
  }
}
