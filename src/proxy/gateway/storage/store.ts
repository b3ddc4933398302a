// The interface of the storage that keeps an upload in parts between requests: a table or a bucket.
import type { Query } from '../../../drivers/driver.js';

/** How long anything is kept. */
export const EXPIRY_MS = 24 * 3_600_000;

/** A value's name within its upload. A part's is its number, from 0. */
export type ValueName = 'owner' | 'command' | 'outcome' | number;

export interface Store {
  get(upload: string, name: ValueName): Promise<Uint8Array | undefined>;
  put(upload: string, name: ValueName, value: Uint8Array): Promise<void>;
  deleteParts(upload: string): Promise<void>;
  /** Called as an upload begins. Deletes some of those that have expired. */
  expireOthers(upload: string): Promise<void>;
}

export interface Storage {
  /** The table's name as SQL, if the values are in the database. */
  readonly table: string | undefined;
  /** Only a store in the database calls `query`. */
  open(query: Query): Store;
}
