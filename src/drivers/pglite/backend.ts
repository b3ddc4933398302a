// Statements and COPY on a PGlite, or on its transaction. COPY reads and writes the device /dev/blob.
import { inNextTask } from '../../base/async.js';
import { CopyError, invalidOption, messageOf } from '../../base/error.js';
import type { Field } from '../../wire/messages.js';
import { copyPlace, reportOf, type ServerReport, serverError } from '../../wire/server-error.js';
import type { Description, Parameter, QueryResult } from '../driver.js';
import { type Backend, type Deliver, transactionEnded, wrongMethod } from '../statements/backend.js';
import { Abandoned } from '../statements/channels.js';
import { copyEnds } from './copy-ends.js';
import type { PGliteHandle, Queryable, QueryOptions, Results } from './internals.js';
import { cutBetweenRows, SEGMENT_BYTES } from './segments.js';

const DEVICE = "'/dev/blob'";
const NAME = 'pg_copy_wasm';
const DELIVERED_BYTES = 1024 * 1024;

const unchanged = (value: unknown) => value;
/** The types that some PGlite may have a parser for. One too many does no harm. */
const parsedTypes = new Set<string>();
const TYPES_SQL = "SELECT pg_catalog.array_to_string(ARRAY(SELECT oid FROM pg_catalog.pg_type), ' ')";

// Finds a reason not to split a COPY: a row may refer to a later row of the same statement, or a trigger may look at
// them all.
const SEES_STATEMENTS_SQL = `WITH tree AS (SELECT $1::pg_catalog.regclass AS relid UNION SELECT relid FROM pg_catalog.pg_partition_tree($1::pg_catalog.regclass))
SELECT FROM pg_catalog.pg_trigger JOIN tree ON tgrelid = relid WHERE tgtype & 4 <> 0 AND (NOT tgisinternal OR tgconstrrelid IN (
  SELECT relid FROM tree UNION SELECT relid FROM pg_catalog.pg_partition_ancestors($1::pg_catalog.regclass)))`;
const OUR_COPY = /^COPY ((?:"[^"]*"|[^" ])+) .* FROM STDIN \(FORMAT (text|binary)\b/s;

export const isInTransaction = (handle: PGliteHandle): boolean =>
  !handle.closed && (handle.isInTransaction ? !!handle.ready && handle.isInTransaction() : true);

export class PGliteBackend implements Backend {
  readonly splitsRows = false;
  readonly #handle: PGliteHandle;
  /** PGlite's own methods, saved before `holdCalls` replaces them. */
  readonly #methods: Queryable;
  /** Before 0.6, PGlite copies our parsers over its own, key by key. */
  #copiesParsers = false;
  /** For every type, a parser or a serialiser that changes nothing. */
  readonly #unchanged = new Proxy(
    {},
    {
      get: () => unchanged,
      getOwnPropertyDescriptor: () => ({ enumerable: true, configurable: true }),
      ownKeys: () => {
        this.#copiesParsers = true;
        return [...parsedTypes];
      },
    },
  );
  readonly #asText = { rowMode: 'array', parsers: this.#unchanged, serializers: this.#unchanged } as const;

  constructor(handle: PGliteHandle) {
    this.#handle = handle;
    this.#methods = { query: handle.query.bind(handle), exec: handle.exec.bind(handle) };
  }

  get transaction(): Backend['transaction'] {
    return isInTransaction(this.#handle) ? 'open' : 'none';
  }

  /** Waits for the caller's earlier queries and transactions, and refuses a PGlite whose results lack their command. */
  async start(): Promise<void> {
    await this.#exec('');
    if (!this.#copiesParsers) return;
    // A transaction does not show its parsers, so there any type may have one.
    const { parsers } = this.#handle;
    const results = await this.#exec(parsers ? 'SHOW server_version' : TYPES_SQL).catch((error) => {
      // The caller's transaction has failed, and this call may be its ROLLBACK.
      if (error.code !== '25P02') throw error;
    });
    const result = results?.[0];
    if (result && !result.command)
      throw invalidOption('this PGlite is too old: wrap needs 0.5.5 or later', 'Upgrade @electric-sql/pglite.');
    for (const oid of parsers ? Object.keys(parsers) : (result?.rows[0]?.[0]?.split(' ') ?? [])) parsedTypes.add(oid);
  }

  #failure(cause: unknown, table?: string): CopyError {
    if ((cause as ServerReport).severity) return serverError(cause as ServerReport, table);
    if (this.#handle.rollback && this.#handle.closed) return transactionEnded(cause);
    return new CopyError(`PGlite failed: ${messageOf(cause)}`, {
      code: this.#handle.closed ? '08003' : '08006',
      cause,
    });
  }

  #exec(sql: string, options?: QueryOptions, table?: string): Promise<Results[]> {
    return this.#methods
      .exec(sql, { ...this.#asText, ...options })
      .catch((error) => Promise.reject(this.#failure(error, table)));
  }

  /** The server refuses more than one statement here. */
  #single(sql: string, parameters: readonly Parameter[] = []): Promise<Results> {
    return this.#methods.query(sql, parameters, this.#asText).catch((error) => Promise.reject(this.#failure(error)));
  }

  async query(sql: string, parameters: readonly Parameter[]): Promise<QueryResult> {
    // PGlite would wait for the data for ever, and hold the thread.
    const [end] = copyEnds(sql);
    if (end) throw wrongMethod(end.way === 'FROM' ? 'COPY FROM STDIN needs copyIn' : 'COPY TO STDOUT needs copyOut');
    const results = parameters.length ? await this.#single(sql, parameters) : (await this.#exec(sql)).at(-1);
    const { rows, fields, command = '', rowCount = rows.length } = results as Results;
    return { rows, columns: fields.map(({ name, dataTypeID }) => ({ name, typeOid: dataTypeID })), rowCount, command };
  }

  /** A transaction has no way to describe a statement, so SQL does it: PREPARE, and a cursor that fetches no row. */
  async describe(sql: string): Promise<Description> {
    await this.#single(`PREPARE ${NAME} AS ${sql}`);
    const [found] = await this.#exec(
      `SELECT pg_catalog.to_json(parameter_types::pg_catalog.oid[]::pg_catalog.int8[]), result_types IS NOT NULL
       FROM pg_catalog.pg_prepared_statements WHERE name = '${NAME}'; DEALLOCATE ${NAME}`,
    );
    const [types, givesRows] = found?.rows[0] ?? [];
    const parameterTypes: number[] = JSON.parse(types ?? '[]');
    return { parameterTypes, fields: givesRows === 't' ? await this.#fieldsOf(sql, parameterTypes.length) : [] };
  }

  /** PGlite's results lack a column's number and modifier. A notice gives us a look at the server's own message. */
  async #fieldsOf(sql: string, parameters: number): Promise<Field[]> {
    await this.#single(`DECLARE ${NAME} CURSOR FOR ${sql}`, Array(parameters).fill(null)).catch((cause) => {
      // The query has already been parsed once, so these codes mean that a cursor cannot run it.
      if (cause.code !== '42601' && cause.code !== '0A000') throw cause;
      throw new CopyError('PGlite cannot export a query that writes', { code: '0A000', cause });
    });
    let fields: Field[] | undefined;
    await this.#exec(`FETCH 0 FROM ${NAME}; CLOSE ${NAME}; DO 'BEGIN RAISE INFO ''described''; END'`, {
      onNotice() {
        fields = this?.results?.find(({ name }) => name === 'rowDescription')?.fields;
      },
    });
    if (fields) return fields;
    throw new CopyError('this version of PGlite does not show the columns of a statement', { code: '0A000' });
  }

  /** Gives the statement the device in place of STDIN or STDOUT. */
  #onDevice(sql: string, way: 'FROM' | 'TO'): string {
    const [end, another] = copyEnds(sql);
    if (end?.way === way && !another) return sql.slice(0, end.start) + DEVICE + sql.slice(end.end);
    throw wrongMethod(
      way === 'FROM' ? 'copyIn needs a COPY … FROM STDIN statement' : 'copyOut needs a COPY … TO STDOUT statement',
    );
  }

  async #load(sql: string, parts: Uint8Array[], table: string | undefined, rowsBefore: number): Promise<number> {
    try {
      const results = await this.#exec(sql, { blob: new Blob(parts as BlobPart[]) }, table);
      return results.findLast(({ command }) => command === 'COPY')?.rowCount ?? 0;
    } catch (error) {
      // The server counts from the start of the segment.
      const { line } = copyPlace(reportOf(error) ?? {}, table);
      throw line === undefined ? error : Object.assign(error as CopyError, { line: line + rowsBefore });
    }
  }

  async copyIn(sql: string, data: AsyncIterable<Uint8Array>, table: string | undefined): Promise<number> {
    const statement = this.#onDevice(sql, 'FROM');
    const [, target, format] = (table !== undefined && OUR_COPY.exec(sql)) || [];
    let parts: Uint8Array[] = [];
    let bytes = 0;
    let rows = 0;
    let maySplit: boolean | undefined;
    const loadWholeRows = async () => {
      const { segment, rest } = cutBetweenRows(parts.splice(0), format === 'binary');
      rows += await this.#load(statement, segment, table, rows);
      parts = rest;
      bytes = 0;
    };
    try {
      for await (const chunk of data) {
        parts.push(chunk);
        bytes += chunk.length;
        if (bytes < SEGMENT_BYTES || !target) continue;
        maySplit ??= (await this.#single(SEES_STATEMENTS_SQL, [target])).rows.length === 0;
        if (!maySplit) continue;
        await loadWholeRows();
        // PGlite has blocked the thread, so let a pending abort run.
        await new Promise<void>(inNextTask);
      }
    } catch (error) {
      // The import has met a bad row, and asks whether an earlier one is bad too. It rolls back either way.
      if (target && parts.length > 0 && !(error instanceof Abandoned)) {
        await loadWholeRows().catch((earlier) => Promise.reject(earlier.line === undefined ? error : earlier));
      }
      throw error;
    }
    return rows + (await this.#load(statement, parts, table, rows));
  }

  async copyOut(sql: string, deliver: Deliver): Promise<number> {
    const results = await this.#exec(this.#onDevice(sql, 'TO')).catch(async (error) => {
      // PGlite would put what was written before the error in front of the next COPY's output.
      await this.#exec('');
      throw error;
    });
    const { blob = new Blob(), rowCount = 0 } = results.findLast(({ command }) => command === 'COPY') ?? {};
    const bytes = new Uint8Array(await blob.arrayBuffer());
    for (let at = 0; at < bytes.length; at += DELIVERED_BYTES)
      await deliver([bytes.subarray(at, at + DELIVERED_BYTES)]);
    return rowCount;
  }
}
