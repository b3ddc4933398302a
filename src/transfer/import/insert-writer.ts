import { ignore } from '../../base/async.js';
import { viewOf } from '../../base/bytes.js';
import { CopyError } from '../../base/error.js';
import { oidOf } from '../../codec/types.js';
import type { Kind } from '../../core/kinds.js';
import type { Wire } from '../options.js';
import type { TableColumn } from '../table.js';
import type { LoadContext } from './feed.js';
import { castSql, insertSql, MISMATCH, unnestSql } from './insert-sql.js';
import type { Counts, PieceRow } from './piece.js';
import { bytesOf, type RowWriter } from './writes.js';

/** Arrays do not nest, so a column of arrays goes as text on either wire. */
export const parameterKind = ({ type }: TableColumn, wire: Wire): Kind =>
  wire === 'binary' && !type.array ? type.kind : 'text';

const ARRAY_HEADER_BYTES = 20;

/** Calls `visit` with each field of binary COPY rows, its length included. An array's elements have the same form. */
function forEachField(
  parts: readonly Uint8Array[],
  width: number,
  visit: (column: number, bytes: Uint8Array, start: number, end: number) => void,
) {
  for (const bytes of parts) {
    const view = viewOf(bytes);
    for (let at = 0; at < bytes.length; ) {
      at += 2;
      for (let column = 0; column < width; column++) {
        const end = at + 4 + Math.max(view.getInt32(at), 0);
        visit(column, bytes, at, end);
        at = end;
      }
    }
  }
}

/** From rows to one binary array for each column. */
function transpose(rows: readonly PieceRow[], kinds: readonly Kind[]): Uint8Array[] {
  const parts = [...bytesOf(rows)];
  const ends = kinds.map(() => ARRAY_HEADER_BYTES);
  forEachField(parts, kinds.length, (column, _, start, end) => {
    (ends[column] as number) += end - start;
  });
  const arrays = kinds.map((kind, column) => {
    const array = new Uint8Array(ends[column] as number);
    [1, 1, oidOf(kind), rows.length, 1].forEach((word, index) => void viewOf(array).setInt32(4 * index, word));
    return array;
  });
  ends.fill(ARRAY_HEADER_BYTES);
  forEachField(parts, kinds.length, (column, bytes, start, end) => {
    const array = arrays[column] as Uint8Array;
    let to = ends[column] as number;
    ends[column] = to + end - start;
    // A view costs more than a short loop.
    if (end - start > 64) array.set(bytes.subarray(start, end), to);
    else for (let from = start; from < end; from++) array[to++] = bytes[from] as number;
  });
  return arrays;
}

const OWN_TRANSACTIONS_SQL =
  "SELECT transactionid FROM pg_catalog.pg_locks WHERE locktype = 'transactionid' AND pid = pg_catalog.pg_backend_pid() AND granted";

export class InsertWriter implements RowWriter {
  readonly #context: LoadContext;
  /** The ids of the transactions and savepoints in which this import has written, and of the caller's. */
  readonly #ours = new Set<string | null>();
  #callers: Set<string | null> | undefined;

  constructor(context: LoadContext) {
    this.#context = context;
  }

  get #updates(): boolean {
    return this.#context.options.onConflict?.action === 'update';
  }

  async #openTransactions(): Promise<(string | null)[]> {
    const { driver, wait } = this.#context.lease;
    return (await wait(driver.query(OWN_TRANSACTIONS_SQL))).rows.flat();
  }

  async write(rows: readonly PieceRow[]): Promise<Counts> {
    const { lease, table, options, nested } = this.#context;
    const { layout, wire } = (rows[0] as PieceRow).piece;
    const columns = layout.columns.map(({ column }) => column);
    const sentAs = columns.map((column) => parameterKind(column, wire));
    const { sql, counts } = insertSql({ table, columns, sentAs, onConflict: options.onConflict });
    this.#callers ??= new Set(nested && this.#updates ? await this.#openTransactions() : []);

    lease.signal.throwIfAborted();
    const parameters = [...transpose(rows, sentAs), ...(counts ? [`{${[...this.#ours]}}`] : [])];
    const result = await lease.wait(lease.driver.query(sql, parameters));
    if (!counts) return { loaded: result.rowCount, updated: 0 };
    const [written = 0, updated = 0, superseded = 0] = result.rows[0]?.map(Number) ?? [];
    return { loaded: written - superseded, updated };
  }

  async kept(): Promise<void> {
    if (!this.#updates) return;
    for (const id of await this.#openTransactions()) if (!this.#callers?.has(id)) this.#ours.add(id);
  }

  /** An INSERT's error has no context to name the column, so each column's values are cast alone. */
  async findColumn(rows: readonly PieceRow[], error: CopyError): Promise<string | undefined> {
    if (/^(23505|23503|23P01|42501)/.test(error.code)) return undefined;
    const { driver, wait } = this.#context.lease;
    const { layout, wire } = (rows[0] as PieceRow).piece;
    const kinds = layout.columns.map(({ column }) => parameterKind(column, wire));
    const arrays = transpose(rows, kinds);
    const outcomes = layout.columns.map(async ({ column }, index) => {
      const kind = kinds[index] as Kind;
      const value = `(${castSql('v', kind, column)})::${column.type.name}`;
      driver.query('SAVEPOINT pg_copy_wasm_cast').catch(ignore);
      const cast = driver.query(`SELECT pg_catalog.count(${value}) FROM ${unnestSql(kind, 1)} v`, [
        arrays[index] as Uint8Array,
      ]);
      await driver.query('ROLLBACK TO pg_copy_wasm_cast; RELEASE pg_copy_wasm_cast');
      return cast.then(ignore, (failure: CopyError) => (failure.message === error.message ? column.name : undefined));
    });
    return (await wait(Promise.all(outcomes))).find((name) => name !== undefined);
  }

  explain(error: CopyError): CopyError {
    if (!error.message.includes(MISMATCH)) return error;
    const match = this.#context.options.onConflict?.match?.join(', ');
    return new CopyError(`the key is taken by a row with another value of ${match}`, { code: '23505' });
  }
}
