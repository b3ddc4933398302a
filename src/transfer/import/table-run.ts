// The state that the imports of one transaction share, and the setup of each load.

import type { Connections } from '../parallel/connections.js';
import type { Transaction } from '../transaction.js';
import type { ImportOptions } from './options.js';
import type { Rejects } from './rejects.js';

/** The part of a table's sync that other modules use. sync/sync.ts explains each member. */
export interface TableSync {
  readonly candidatesSql: string;
  storedSql(test: string, outputs: readonly string[]): string;
  finish(isMeantEmpty: boolean): Promise<number>;
  close(): Promise<void>;
}

/** What the imports into one table share. */
export interface TableRun {
  transaction: Transaction;
  /** The transaction has other imports too. */
  several: boolean;
  /** One for each of the transaction's tables. */
  all: readonly TableRun[];
  sql: string;
  /** The options of its imports that have not ended, the present one first. */
  left: ImportOptions[];
  sync?: TableSync;
  /** The transactions and savepoints in which its staged imports have written. */
  writtenBy: string[];
}

export interface LoadSetup {
  run: TableRun;
  rejects: Rejects;
  /** Called with the number of rows read so far. */
  onRead(rows: number): void;
  /** Whether `zone` and `firstYear` apply to the source. It is known once the source is open. */
  appliesTimeRules(): boolean;
  /** More will be written in the transaction, so deferred constraints must wait for that. */
  checksLater: boolean;
  /** Where more connections are wanted. */
  connections?: Connections | undefined;
  rebuildsIndexes?: boolean;
}
