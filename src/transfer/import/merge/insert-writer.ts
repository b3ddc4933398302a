import { ignore } from '../../../base/async.js';
import { CopyError } from '../../../base/error.js';
import type { Kind } from '../../../core/kinds.js';
import type { TableColumn } from '../../catalog/table.js';
import type { Wire } from '../../options.js';
import type { LoadContext } from '../context.js';
import { type Counts, groupByStatement, type PieceRow } from '../piece.js';
import { mayBlameRow } from './attempts.js';
import { castSql, type SentColumns, unnestSql } from './cast-sql.js';
import { columnArrays, reframe } from './column-arrays.js';
import type { Conflict } from './conflict.js';
import { insertSql, keysSql, MISMATCH } from './insert-sql.js';
import { bytesOf, type RowWriter } from './writes.js';

/** Arrays do not nest, so a column of arrays goes as text on either wire. */
const parameterKind = ({ type }: TableColumn, wire: Wire): Kind =>
  wire === 'binary' && !type.array ? type.kind : 'text';

const columnsOf = (rows: readonly PieceRow[]) => (rows[0] as PieceRow).piece.layout.columns.map(({ column }) => column);

const TRIAL = 'pg_copy_wasm_cast';

const OWN_TRANSACTIONS_SQL =
  "SELECT transactionid FROM pg_catalog.pg_locks WHERE locktype = 'transactionid' AND pid = pg_catalog.pg_backend_pid() AND granted";

export class InsertWriter implements RowWriter {
  readonly #context: LoadContext;
  readonly #conflict: Conflict | undefined;
  readonly #encodedFor: 'insert' | 'copy';
  /** The ids of the transactions and savepoints in which this import has written, and of the caller's. */
  readonly #ours = new Set<string | null>();
  #callers: Set<string | null> | undefined;

  constructor(context: LoadContext, conflict: Conflict | undefined, encodedFor: 'insert' | 'copy') {
    this.#context = context;
    this.#conflict = conflict;
    this.#encodedFor = encodedFor;
  }

  async #openTransactions(): Promise<(string | null)[]> {
    const { driver, wait } = this.#context.lease;
    return (await wait(driver.query(OWN_TRANSACTIONS_SQL))).rows.flat();
  }

  /** For rows that share a statement. */
  #parameters(rows: readonly PieceRow[], firstParameter = 1): SentColumns & { arrays: Uint8Array[] } {
    const { wire } = (rows[0] as PieceRow).piece;
    const columns = columnsOf(rows);
    const sentAs = columns.map((column) => parameterKind(column, wire));
    let parts = [...bytesOf(rows)];
    if (this.#encodedFor === 'copy' && wire === 'text')
      parts = reframe(parts, columns.length, this.#context.options.maxRowBytes);
    return { columns, sentAs, firstParameter, arrays: columnArrays(parts, rows.length, sentAs) };
  }

  /** An array that was encoded for binary COPY has no text to send. */
  canJoin(rows: readonly PieceRow[]): boolean {
    const hasBinaryArray = ({ piece }: PieceRow) =>
      piece.wire === 'binary' && piece.layout.columns.some(({ column }) => column.type.array);
    return this.#encodedFor === 'insert' || !rows.some(hasBinaryArray);
  }

  async write(rows: readonly PieceRow[]): Promise<Counts> {
    const { lease, table, nested } = this.#context;
    const arrays: Uint8Array[] = [];
    const groups = groupByStatement(rows).map((group) => {
      const sent = this.#parameters(group, arrays.length + 1);
      arrays.push(...sent.arrays);
      return sent;
    });
    const { sql, counts, takesOwnIds } = insertSql(table, this.#conflict, groups);
    this.#callers ??= new Set(nested && this.#conflict?.updates ? await this.#openTransactions() : []);

    lease.signal.throwIfAborted();
    const result = await lease.wait(
      lease.driver.query(sql, takesOwnIds ? [...arrays, `{${[...this.#ours]}}`] : arrays),
    );
    if (!counts) return { loaded: result.rowCount, updated: 0 };
    const [written = 0, updated = 0, superseded = 0] = result.rows[0]?.map(Number) ?? [];
    return { loaded: written - superseded, updated };
  }

  async kept(): Promise<void> {
    if (!this.#conflict?.updates) return;
    for (const id of await this.#openTransactions()) if (!this.#callers?.has(id)) this.#ours.add(id);
  }

  mayClash(rows: readonly PieceRow[]): boolean {
    return rows.length > 0 && !!this.#conflict?.mayClash(columnsOf(rows));
  }

  /** A query whose failure the transaction survives. */
  async #try(sql: string, parameters: Uint8Array[]) {
    const { driver } = this.#context.lease;
    driver.query(`SAVEPOINT ${TRIAL}`).catch(ignore);
    const result = driver.query(sql, parameters);
    result.catch(ignore);
    await driver.query(`ROLLBACK TO ${TRIAL}; RELEASE ${TRIAL}`);
    return result;
  }

  /** The server reads them, since one key has many spellings. */
  async keysOf(rows: readonly PieceRow[]): Promise<(string | null)[]> {
    const { lease } = this.#context;
    const conflict = this.#conflict;
    const places = conflict?.keys.map((key) => columnsOf(rows).findIndex(({ name }) => name === key)) ?? [];
    if (!conflict || places.length === 0 || places.includes(-1)) return [];
    const { columns, sentAs, arrays } = this.#parameters(rows);
    const ofKey = <T>(list: readonly T[]) => places.map((place) => list[place] as T);
    const sql = keysSql(conflict, { columns: ofKey(columns), sentAs: ofKey(sentAs), firstParameter: 1 });
    lease.signal.throwIfAborted();
    try {
      return (await lease.wait(this.#try(sql, ofKey(arrays)))).rows.flat();
    } catch (error) {
      if (!mayBlameRow(error)) throw error;
      // A key that cannot be read equals no other, and its row will be found bad.
      if (rows.length === 1) return [null];
      const half = Math.ceil(rows.length / 2);
      return [...(await this.keysOf(rows.slice(0, half))), ...(await this.keysOf(rows.slice(half)))];
    }
  }

  /** An INSERT's error has no context to name the column, so each column's values are cast alone. */
  async findColumn(rows: readonly PieceRow[], error: CopyError): Promise<string | undefined> {
    if (/^(23505|23503|23P01|42501)/.test(error.code)) return undefined;
    const outcomes = groupByStatement(rows).flatMap((group) => {
      const { columns, sentAs, arrays } = this.#parameters(group);
      return columns.map((column, index) => {
        const kind = sentAs[index] as Kind;
        const value = `(${castSql('v', kind, column)})::${column.type.name}`;
        const cast = this.#try(`SELECT pg_catalog.count(${value}) FROM ${unnestSql(kind, 1, column)} v`, [
          arrays[index] as Uint8Array,
        ]);
        return cast.then(ignore, (failure: CopyError) => (failure.message === error.message ? column.name : undefined));
      });
    });
    return (await this.#context.lease.wait(Promise.all(outcomes))).find((name) => name !== undefined);
  }

  explain(error: CopyError): CopyError {
    if (!error.message.includes(MISMATCH)) return error;
    const match = this.#conflict?.match.join(', ');
    return new CopyError(`the key is taken by a row with another value of ${match}`, { code: '23505' });
  }
}
