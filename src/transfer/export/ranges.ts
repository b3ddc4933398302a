// An export with `parallel`: several connections share one snapshot, and each reads ranges of the table's pages.
//
// The ranges are short and are given out in turn, and their rows are passed on in the ranges' order. So the file is the one
// that a single connection would give, and no connection is ever far ahead. The last range has no end, so no row is lost
// however wrong the table's size is.
//
// A snapshot fixes the rows, but not the catalog: each range's statement looks up the table's name and its partitions as they
// are by then, and our locks stop neither ATTACH PARTITION nor the renaming of a schema. So each statement guards itself.
import { type Deferred, deferred, ignore } from '../../base/async.js';
import { concatBytes, isBytes } from '../../base/bytes.js';
import { CopyError } from '../../base/error.js';
import { problemError, rowTooLarge } from '../../base/problem.js';
import { viewOfBytes } from '../../core/slice.js';
import type { Lease } from '../../drivers/lease.js';
import { binaryHeader, binaryTrailer } from '../../formats/copy/output.js';
import type { Connections, Worker } from '../parallel/connections.js';
import { literal } from '../sql.js';
import { Fetch, type FetchSetup, type FetchStream } from './fetch.js';
import type { SelectedTable } from './selection.js';

const RANGE_PAGES = 512;
const MAX_RANGES_OF_PARTITIONS = 64;
const MAX_WAITING_BYTES = 16 * 1024 * 1024;

// The table with its partitions or children, as the snapshot has them.
const FAMILY = `WITH RECURSIVE family(oid) AS (SELECT $1::pg_catalog.oid
  UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN family ON inhparent = oid WHERE NOT inhdetachpending)`;

// pg_class is read as of the snapshot. If the table's current file is another, the table was emptied or rewritten
// before we had its lock.
const IS_REWRITTEN = 'pg_catalog.bool_or(relfilenode NOT IN (0, pg_catalog.pg_relation_filenode(oid)))';

// A partitioned table has no size of its own, and a range of pages applies to each of its partitions.
const FAMILY_SQL = `${FAMILY}
SELECT pg_catalog.max(pg_catalog.pg_relation_size(oid)) / pg_catalog.current_setting('block_size')::pg_catalog.int8,
  pg_catalog.array_agg(oid), pg_catalog.bool_and(relkind IN ('r', 'p', 'm') AND relpersistence <> 't' AND relam IN (0, 2)),
  ${IS_REWRITTEN}, pg_catalog.pg_export_snapshot()
FROM family JOIN pg_catalog.pg_class USING (oid)`;

// For a connection that has just locked the table. That locked its current partitions, so one with no lock has been
// detached since the snapshot.
export const CHANGED_SQL = `${FAMILY}
SELECT ${IS_REWRITTEN} OR pg_catalog.bool_or(oid NOT IN (
  SELECT relation FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid() AND locktype = 'relation'))
FROM family JOIN pg_catalog.pg_class USING (oid)`;

const RENAMED = 'pg_copy_wasm_renamed';

/** Plain SQL cannot raise an error, but it can fail to read a word as a boolean. The planner does this once, not for each row. */
const sameTableSql = ({ sql, oid }: SelectedTable): string =>
  `CASE ${literal(sql)}::pg_catalog.regclass::pg_catalog.oid WHEN '${oid}' THEN 'true' ELSE '${RENAMED}' END::pg_catalog.bool`;

const tableChanged = (how: string, cause?: unknown) =>
  new CopyError(`the table was ${how} during the export`, { code: '40001', hint: 'Try again.', cause });

/** Opens the other connections, and returns a condition for each range. With none, the table is read whole. */
export async function planRanges(connections: Connections, table: SelectedTable, beginSql: string): Promise<string[]> {
  const { driver, signal, wait } = (connections.workers[0] as Worker).lease;
  signal.throwIfAborted();
  const [pages, family, isPlain, isRewritten, snapshot] =
    (await wait(driver.query(FAMILY_SQL, [table.oid]))).rows[0] ?? [];
  if (isRewritten === 't') throw tableChanged('emptied or rewritten');
  const whySingle = table.computed
    ? 'a view or a policy has a say in the rows'
    : isPlain !== 't' || (await wait(table.findExtension()))
      ? "the table's rows cannot be read by their pages"
      : undefined;
  if (!connections.mayGrow(whySingle)) return [];
  await connections.grow({
    beginSql: `${beginSql}; SET TRANSACTION SNAPSHOT ${literal(snapshot as string)}`,
    lock: `LOCK TABLE ${table.sql} IN ACCESS SHARE MODE NOWAIT`,
  });
  const { workers } = connections;
  if (workers.length === 1) return [];
  const { rows } = await wait((workers[1] as Worker).lease.driver.query(CHANGED_SQL, [table.oid]));
  if (rows[0]?.[0] === 't') throw tableChanged('emptied, rewritten, renamed or parted from a partition');

  const guard = `${sameTableSql(table)} AND tableoid = ANY ('${family}'::pg_catalog.oid[])`;
  // Each range is planned for every partition anew.
  const most = family?.includes(',') ? Math.max(workers.length, MAX_RANGES_OF_PARTITIONS) : Infinity;
  const count = Math.max(workers.length, Math.min(most, Math.ceil(Number(pages) / RANGE_PAGES)));
  const edge = (at: number) => `'(${Math.floor((at * Number(pages)) / count)},0)'`;
  return Array.from(
    { length: count },
    (_, at) => `${guard} AND ctid >= ${edge(at)}${at + 1 < count ? ` AND ctid < ${edge(at + 1)}` : ''}`,
  );
}

/** A range's chunks, and then its count of rows or its failure. */
type Item = Uint8Array | { rows: number } | { error: unknown };

/** What one connection has read, and the reader has not. */
class Backlog {
  readonly #items: Item[] = [];
  #bytes = 0;
  #change: Deferred<void> = deferred();

  #changed(): void {
    this.#change.resolve();
    this.#change = deferred();
  }

  async put(item: Item, lease: Lease): Promise<void> {
    this.#items.push(item);
    if (isBytes(item)) this.#bytes += item.length;
    this.#changed();
    while (this.#bytes > MAX_WAITING_BYTES) await lease.wait(this.#change.promise);
  }

  async take(lease: Lease): Promise<Item> {
    while (this.#items.length === 0) await lease.wait(this.#change.promise);
    const item = this.#items.shift() as Item;
    if (isBytes(item)) this.#bytes -= item.length;
    this.#changed();
    return item;
  }
}

/** `setups` has one for each range. */
export class RangeFetch implements FetchStream {
  received = 0;
  rows = 0;
  readonly #lease: Lease;
  readonly #setups: readonly FetchSetup[];
  readonly #backlogs: Backlog[];
  #range = 0;

  constructor({ workers }: Connections, setups: readonly FetchSetup[]) {
    this.#lease = (workers[0] as Worker).lease;
    this.#setups = setups;
    this.#backlogs = workers.map(({ lease }, first) => {
      const backlog = new Backlog();
      this.#work(lease, first, workers.length, backlog).catch((error) => backlog.put({ error }, lease).catch(ignore));
      return backlog;
    });
  }

  async #work(lease: Lease, first: number, step: number, backlog: Backlog): Promise<void> {
    for (let range = first; range < this.#setups.length; range += step) {
      const setup = this.#setups[range] as FetchSetup;
      const fetch = new Fetch(lease, undefined, setup);
      const isBinary = setup.copyOptions === 'FORMAT binary';
      // The joined output needs only the first range's header, and the last range's trailer.
      let unwanted = isBinary && range > 0 ? binaryHeader().length : 0;
      const heldBack = isBinary && range + 1 < this.#setups.length ? binaryTrailer().length : 0;
      let tail: Uint8Array = new Uint8Array();
      for (let chunk = await fetch.read(); chunk; chunk = await fetch.read()) {
        const bytes = viewOfBytes(chunk).subarray(unwanted);
        unwanted -= chunk.length - bytes.length;
        const parts = bytes.length < heldBack ? [concatBytes([tail, bytes])] : [tail, bytes];
        const last = parts.pop() as Uint8Array;
        const end = Math.max(0, last.length - heldBack);
        tail = last.subarray(end);
        for (const part of [...parts, last.subarray(0, end)]) if (part.length > 0) await backlog.put(part, lease);
      }
      await backlog.put({ rows: fetch.rows }, lease);
    }
  }

  async read(): Promise<Uint8Array | null> {
    for (; this.#range < this.#setups.length; this.#range++) {
      const item = await (this.#backlogs[this.#range % this.#backlogs.length] as Backlog).take(this.#lease);
      if (isBytes(item)) {
        this.received += item.length;
        return item;
      }
      if ('error' in item) throw this.#explain(item.error);
      this.rows += item.rows;
    }
    return null;
  }

  #explain(error: unknown): unknown {
    if (!(error instanceof CopyError)) return error;
    if (error.code === '22P02' && error.message.includes(RENAMED)) return tableChanged('renamed', error);
    if (error.code !== '54000' || error.line === undefined) return error;
    // A range counts only its own rows.
    return problemError(rowTooLarge((this.#setups[0] as FetchSetup).maxRowBytes, this.rows + error.line));
  }
}
