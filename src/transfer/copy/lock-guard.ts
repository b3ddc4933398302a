// Keeps a copy within one database from hanging. Its two connections can wait for each other's locks, and the server
// sees no deadlock, since part of the cycle is this program. The usual case, emptying a table that the source reads, is
// refused at once. Other cases cannot be detected while both connections are busy, so they get a lock_timeout.
import { CopyError } from '../../base/error.js';
import type { ImportOptions } from '../import/options.js';
import { type TableName, tableSql, textArray } from '../sql.js';
import { inOrder } from '../transaction.js';
import type { Side } from './side.js';

const LOCK_TIMEOUT = '10s';

const IDENTITY_SQL = `SELECT
  pg_catalog.concat(EXTRACT(epoch FROM pg_catalog.pg_postmaster_start_time()), ' ', pg_catalog.current_database()),
  pg_catalog.pg_backend_pid(), pg_catalog.current_setting('lock_timeout')`;

const withChildren = (name: string, seeds: string) =>
  `${name}(oid) AS (${seeds} UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN ${name} ON inhparent = oid)`;

// Partitions are locked only when the source's statement is planned. Under row-level security, the table is emptied by DELETE.
const OVERLAP_SQL = `WITH RECURSIVE
  ${withChildren('emptied', 'SELECT oid FROM pg_catalog.pg_class WHERE oid IN (SELECT pg_catalog.to_regclass(pg_catalog.unnest($1::pg_catalog.text[]))) AND NOT pg_catalog.row_security_active(oid)')},
  ${withChildren('held', "SELECT relation FROM pg_catalog.pg_locks WHERE pid = $2 AND locktype = 'relation'")}
  SELECT oid::pg_catalog.regclass FROM emptied JOIN held USING (oid) LIMIT 1`;

export class LockGuard {
  readonly #tables: readonly TableName[];
  readonly #options: ImportOptions;
  /** Known only where the two sides are one database. */
  #sourcePid: string | undefined;
  #limited = false;

  constructor(tables: readonly TableName[], options: ImportOptions) {
    this.#tables = tables;
    this.#options = options;
  }

  /** For before either side takes a lock. */
  async limitWaits(source: Side, target: Side): Promise<void> {
    const [[theirs = []], [ours = []]] = await inOrder([source.rows(IDENTITY_SQL), target.rows(IDENTITY_SQL)]);
    if (theirs[0] !== ours[0]) return;
    this.#sourcePid = theirs[1] as string;
    const limit = (side: Side, [, , timeout]: (string | null)[]) => {
      if (timeout !== '0' || side.chose('lock_timeout')) return undefined;
      this.#limited = true;
      return side.set({ lock_timeout: LOCK_TIMEOUT });
    };
    await inOrder([limit(source, theirs), limit(target, ours)]);
  }

  /** For when the source has its locks, and the target has none. */
  async checkTruncate(target: Side): Promise<void> {
    const option = (['truncate', 'replace'] as const).find((name) => this.#options[name]);
    if (!this.#sourcePid || !option) return;
    const [shared] = await target.rows(OVERLAP_SQL, [textArray(this.#tables.map(tableSql)), this.#sourcePid]);
    if (!shared) return;
    throw new CopyError(`${option} would empty ${shared[0]}, which the source is using`, {
      code: '55006',
      hint: 'Copy into another table first.',
    });
  }

  explain(error: unknown): unknown {
    if (!this.#limited || !(error instanceof CopyError) || error.code !== '55P03') return error;
    if (error === this.#options.signal?.reason) return error;
    return new CopyError(error.message, {
      code: error.code,
      hint: `The source and the target are one database, and may have been waiting for each other. To wait longer than ${LOCK_TIMEOUT}, set lock_timeout for both.`,
      cause: error,
    });
  }
}
