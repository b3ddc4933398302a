// An export with `parallel`: several connections share one snapshot, and each reads ranges of the table's pages.
//
// The ranges are short and are given out in turn, and their rows are passed on in the ranges' order. So the file is the one
// that a single connection would give, and no connection is ever far ahead. The last range has no end, so no row is lost
// however wrong the table's size is.
import { type Deferred, deferred, ignore } from '../../base/async.js';
import { concatBytes, isBytes } from '../../base/bytes.js';
import { CopyError } from '../../base/error.js';
import { problemError, rowTooLarge } from '../../base/problem.js';
import { viewOfBytes } from '../../core/stretch.js';
import type { Lease } from '../../drivers/lease.js';
import { binaryHeader, binaryTrailer } from '../../formats/copy/output.js';
import type { Crew, Member } from '../parallel/crew.js';
import { literal } from '../sql.js';
import { Fetch, type Fetched, type FetchSetup } from './fetch.js';
import type { SelectedTable } from './selection.js';

const [RANGE_PAGES, MAX_RANGES_OF_PARTITIONS] = [512, 64];
const MAX_WAITING_BYTES = 16 * 1024 * 1024;

// A partitioned table has no size of its own, and a range of pages applies to each of its partitions. The catalog's row is as
// the snapshot has it, so a file that differs from it shows that the table was emptied or rewritten while we waited for its lock.
const FAMILY_SQL = `WITH RECURSIVE family(oid) AS (SELECT $1::pg_catalog.regclass::pg_catalog.oid
    UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN family ON inhparent = oid)
SELECT pg_catalog.max(pg_catalog.pg_relation_size(oid)) / pg_catalog.current_setting('block_size')::pg_catalog.int8, pg_catalog.count(*),
  pg_catalog.bool_and(relkind IN ('r', 'p', 'm') AND relpersistence <> 't' AND relam IN (0, 2)),
  pg_catalog.bool_or(relfilenode NOT IN (0, pg_catalog.pg_relation_filenode(oid))), pg_catalog.pg_export_snapshot()
FROM family JOIN pg_catalog.pg_class USING (oid)`;

/** Opens the other connections, and returns a condition for each range. With none, the table is read whole. */
export async function planRanges(crew: Crew, table: SelectedTable, beginning: string): Promise<string[]> {
  const { driver, signal, wait } = (crew.members[0] as Member).lease;
  signal.throwIfAborted();
  const [pages, tables, isPlain, isRewritten, snapshot] =
    (await wait(driver.query(FAMILY_SQL, [table.sql]))).rows[0] ?? [];
  if (isRewritten === 't')
    throw new CopyError('the table was emptied or rewritten while the export waited for it', {
      code: '40001',
      hint: 'Try again.',
    });
  const whyOne = table.computed
    ? 'a view or a policy has a say in the rows'
    : isPlain !== 't' || (await wait(table.findExtension()))
      ? "the table's rows cannot be read by their pages"
      : undefined;
  if (!crew.mayGrow(whyOne)) return [];
  await crew.grow({
    beginning: `${beginning}; SET TRANSACTION SNAPSHOT ${literal(snapshot as string)}`,
    lock: `LOCK TABLE ${table.sql} IN ACCESS SHARE MODE NOWAIT`,
  });
  const connections = crew.members.length;
  if (connections === 1) return [];
  // Each range is planned for every partition anew.
  const most = tables === '1' ? Infinity : Math.max(connections, MAX_RANGES_OF_PARTITIONS);
  const count = Math.max(connections, Math.min(most, Math.ceil(Number(pages) / RANGE_PAGES)));
  const edge = (at: number) => `'(${Math.floor((at * Number(pages)) / count)},0)'`;
  return Array.from(
    { length: count },
    (_, at) => `ctid >= ${edge(at)}${at + 1 < count ? ` AND ctid < ${edge(at + 1)}` : ''}`,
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
export class RangeFetch implements Fetched {
  received = 0;
  rows = 0;
  readonly #lease: Lease;
  readonly #setups: readonly FetchSetup[];
  readonly #backlogs: Backlog[];
  #range = 0;

  constructor({ members }: Crew, setups: readonly FetchSetup[]) {
    this.#lease = (members[0] as Member).lease;
    this.#setups = setups;
    this.#backlogs = members.map(({ lease }, first) => {
      const backlog = new Backlog();
      this.#work(lease, first, members.length, backlog).catch((error) => backlog.put({ error }, lease).catch(ignore));
      return backlog;
    });
  }

  async #work(lease: Lease, first: number, step: number, backlog: Backlog): Promise<void> {
    for (let range = first; range < this.#setups.length; range += step) {
      const setup = this.#setups[range] as FetchSetup;
      const [fetch, isBinary] = [new Fetch(lease, undefined, setup), setup.copyOptions === 'FORMAT binary'];
      // The whole has one header and one end marker.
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
      if ('error' in item) throw this.#placed(item.error);
      this.rows += item.rows;
    }
    return null;
  }

  /** A range counts only its own rows. */
  #placed(error: unknown): unknown {
    if (!(error instanceof CopyError) || error.code !== '54000' || error.line === undefined) return error;
    return problemError(rowTooLarge((this.#setups[0] as FetchSetup).maxRowBytes, this.rows + error.line));
  }
}
