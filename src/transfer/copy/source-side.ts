// The reading end of a copy. It is an export whose transaction ends in step with the target's: one
// that only read commits first, so that its failure can still undo the load. One that wrote, as
// DELETE … RETURNING does, commits last, so that no row is ever gone from both ends.

import { ignore, onAbort } from '../../base/async.js';
import { CopyError, messageOf } from '../../base/error.js';
import { errorIn } from '../../base/problem.js';
import type { Warnings } from '../../base/warnings.js';
import type { Owner } from '../../core/owner.js';
import type { Bytes } from '../../core/slice.js';
import { type Connection, leasesOf } from '../../drivers/connection.js';
import type { Lease } from '../../drivers/lease.js';
import { rowLimit } from '../../formats/copy/dialect.js';
import { readSettings, type SessionSettings } from '../catalog/session-settings.js';
import { type FetchStream, inParentheses } from '../export/fetch.js';
import { Fetcher } from '../export/fetcher.js';
import { type ExportSource, type Selection, select } from '../export/selection.js';
import type { Wire } from '../options.js';
import { inOrder, Transaction } from '../transaction.js';
import type { CopyTableOptions } from './options.js';
import { type Side, sideOf } from './side.js';

const WROTE_SQL = 'SELECT pg_catalog.pg_current_xact_id_if_assigned() IS NOT NULL';

export interface SourceFacts {
  selection: Selection;
  settings: SessionSettings;
}

export const inSource = (error: unknown): unknown => errorIn('the source', error);

export class SourceSide implements Side {
  readonly #from: ExportSource;
  readonly #options: CopyTableOptions;
  readonly #stop = new AbortController();
  readonly #taken: Promise<Lease>;
  #lease!: Lease;
  #transaction!: Transaction;
  #side!: Side;
  #fetcher: Fetcher | undefined;
  #state: 'reading' | 'held' | 'committed' = 'reading';
  #stopFollowing = ignore;
  #stopReporting = ignore;
  #closed: Promise<void> | undefined;

  /** Joins the connection's queue synchronously. */
  constructor(db: Connection, from: ExportSource, options: CopyTableOptions) {
    this.#from = from;
    this.#options = options;
    this.#taken = leasesOf(db).take(true, this.#stop.signal);
    this.#taken.catch(ignore);
  }

  /** Marks an error as the source's. The target's own error, and an abort's reason, stay as they are. */
  #named(error: unknown): unknown {
    return error === this.#stop.signal.reason ? error : inSource(error);
  }

  async #run<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      throw this.#named(error);
    }
  }

  /** From here on, the end of either side stops the other. */
  begin(target: Lease, warnings: Warnings): Promise<void> {
    this.#stopFollowing = onAbort(target.signal, (reason) => this.#stop.abort(reason));
    return this.#run(async () => {
      const { sourceSettings } = this.#options;
      this.#lease = await this.#taken;
      this.#stopReporting = onAbort(this.#lease.signal, (reason) => target.abort(this.#named(reason)));
      this.#transaction = new Transaction(this.#lease);
      this.#side = sideOf(this.#lease, (settings) => this.#transaction.set(settings), sourceSettings);
      const options = { parallel: this.#options.parallel, settings: sourceSettings };
      this.#fetcher = new Fetcher(this.#lease, this.#transaction, this.#from, options, warnings);
      await this.#transaction.begin(sourceSettings, async () => {}, this.#fetcher.beginSql);
    });
  }

  rows: Side['rows'] = (sql, parameters) => this.#run(() => this.#side.rows(sql, parameters));
  set: Side['set'] = (settings) => this.#run(() => this.#side.set(settings));
  chose: Side['chose'] = (setting) => this.#side.chose(setting);

  /** For settings that a statement of ours will change, so that a caller's transaction gets them back. */
  async willChange(names: readonly string[]): Promise<void> {
    if (!this.#transaction.nested) return;
    for (const name of names) {
      const [[value] = []] = await this.rows('SELECT pg_catalog.current_setting($1)', [name]);
      await this.set({ [name]: value as string });
    }
  }

  /** Takes the locks that keep the columns' types as they are. */
  describe(): Promise<SourceFacts> {
    return this.#run(async () => {
      const { driver, signal, wait } = this.#lease;
      signal.throwIfAborted();
      const [settings, selection] = await wait(inOrder([readSettings(driver), select(driver, this.#from, {}, signal)]));
      return { settings, selection };
    });
  }

  /** Returns a function that gives each chunk. `null` comes only when the server has said that the data is whole. */
  fetch(
    owner: Owner,
    selection: Selection,
    sqlFor: (range?: string) => string,
    wire: Wire,
  ): () => Promise<Bytes | null> {
    const setupFor = (range?: string) => ({
      what: inParentheses(sqlFor(range)),
      copyOptions: `FORMAT ${wire}`,
      maxRowBytes: rowLimit(this.#options.maxRowBytes),
    });
    let fetch: FetchStream | undefined;
    return () =>
      this.#run(async () => {
        fetch ??= await (this.#fetcher as Fetcher).start(owner, selection, setupFor);
        const chunk = await fetch.read();
        if (!chunk) await this.#endReading();
        return chunk;
      });
  }

  async #endReading(): Promise<void> {
    await this.#fetcher?.close();
    const [[wrote] = []] = await this.#side.rows(WROTE_SQL);
    if (wrote === 't' || this.#options.dryRun) {
      // Check deferred constraints now: by the time the source commits, the target has already committed.
      if (!this.#transaction.nested) await this.#side.rows('SET CONSTRAINTS ALL IMMEDIATE');
      this.#stopFollowing();
      this.#state = 'held';
      return;
    }
    await this.#transaction.commit().catch((error) => {
      // With nothing written here, and the target still to commit, no outcome is unknown.
      throw error instanceof CopyError && error.code === '08007' ? error.cause : error;
    });
    this.#stopReporting();
    this.#state = 'committed';
  }

  /** For after the target's commit. */
  async commitWrites(): Promise<void> {
    if (this.#state !== 'held') return;
    await this.#transaction.commit().catch((cause) => {
      throw new CopyError(`the rows were loaded, but the source's own changes may be lost: ${messageOf(cause)}`, {
        code: 'SOURCE_NOT_COMMITTED',
        cause,
      });
    });
  }

  /** Cancels a statement that is still running, without waiting for the target's rollback. */
  stopReading(): void {
    if (this.#state === 'reading') this.close();
  }

  /** Never fails. */
  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  async #close(): Promise<void> {
    this.#stopFollowing();
    this.#stopReporting();
    this.#stop.abort();
    const lease = await this.#taken.catch(ignore);
    await Promise.all([this.#transaction?.rollBack(), this.#fetcher?.close()]);
    lease?.release();
  }
}
