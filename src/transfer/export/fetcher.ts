// Starts the COPY of an export or of a copy's source: on one connection, or with `parallel`, on several.
import type { Warnings } from '../../base/warnings.js';
import type { Owner } from '../../core/owner.js';
import type { Lease } from '../../drivers/lease.js';
import type { TransferOptions } from '../options.js';
import { Connections } from '../parallel/connections.js';
import type { Transaction } from '../transaction.js';
import { Fetch, type FetchSetup, type FetchStream } from './fetch.js';
import type { ExportSource, Selection } from './selection.js';

const SHARED_SNAPSHOT = 'BEGIN ISOLATION LEVEL REPEATABLE READ';

export class Fetcher {
  /** The statement that must begin the transaction, if a plain BEGIN will not do. */
  readonly beginSql: string | undefined;
  readonly #lease: Lease;
  readonly #connections: Connections;

  constructor(
    lease: Lease,
    transaction: Transaction,
    from: ExportSource,
    options: TransferOptions,
    warnings: Warnings,
  ) {
    this.#lease = lease;
    this.#connections = new Connections(lease, transaction, options, warnings);
    const isQuery = 'query' in from && from.query !== undefined;
    this.beginSql = this.#connections.mayGrow(isQuery ? 'a query cannot be split' : undefined)
      ? SHARED_SNAPSHOT
      : undefined;
  }

  /**
   * `setupFor` is called for each COPY, with the condition that selects its range, if any, and whether it is the first.
   */
  async start(
    owner: Owner,
    { table }: Selection,
    setupFor: (range: string | undefined, isFirst: boolean) => FetchSetup,
  ): Promise<FetchStream> {
    if (this.beginSql && table) {
      const { planRanges, RangeFetch } = await import('./ranges.js');
      const ranges = await planRanges(this.#connections, table, this.beginSql);
      if (ranges.length > 0)
        return new RangeFetch(
          this.#connections,
          ranges.map((range, at) => setupFor(range, at === 0)),
        );
    }
    return new Fetch(this.#lease, owner, setupFor(undefined, true));
  }

  /** Never fails. Unless all was read, the lease must have been aborted. */
  close(): Promise<void> {
    return this.#connections.close();
  }
}
