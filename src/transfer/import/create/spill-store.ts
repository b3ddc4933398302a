// Stores the segments that an import's spool spills: in a temporary file, or if none has room, in a large object on the
// server. A large object needs no privilege, and a rollback removes it.

import type { Parameter } from '../../../drivers/driver.js';
import type { Lease } from '../../../drivers/lease.js';
import { FileSpillStore } from '../../../formats/spill-stores.js';
import type { SpillStore } from '../../../formats/spool.js';

// Segments are fetched in pages, since the server answers in Base64 and the driver makes one string of each answer.
const PAGE_BYTES = 1024 * 1024;

export class ImportSpillStore implements SpillStore {
  /** Ends any open COPY, so that a query can run. The code that is using the connection sets this. */
  endCopy: () => Promise<void> = async () => {};
  readonly #lease: Lease;
  readonly #onServer: number[] = [];
  readonly #file = new FileSpillStore({
    put: (segment) => this.#putOnServer(segment),
    segments: () => this.#fromServer(),
  });
  #object: string | undefined;

  constructor(lease: Lease) {
    this.#lease = lease;
  }

  async #query(sql: string, parameters: Parameter[] = []): Promise<string> {
    const { driver, signal, wait } = this.#lease;
    await this.endCopy();
    signal.throwIfAborted();
    return (await wait(driver.query(sql, parameters))).rows[0]?.[0] ?? '';
  }

  readonly put = (segment: Uint8Array): Promise<void> => this.#file.put(segment);

  readonly segments = (): AsyncIterable<Uint8Array> => this.#file.segments();

  async #putOnServer(segment: Uint8Array): Promise<void> {
    this.#object ??= await this.#query('SELECT pg_catalog.lo_create(0)');
    await this.#query('SELECT pg_catalog.lo_put($1, $2, $3)', [this.#object, String(sum(this.#onServer)), segment]);
    this.#onServer.push(segment.length);
  }

  async *#fromServer(): AsyncGenerator<Uint8Array> {
    const space = new Uint8Array(this.#onServer.reduce((most, length) => Math.max(most, length), 0));
    let at = 0;
    for (const length of this.#onServer) {
      const segment = space.subarray(0, length);
      await this.#fetch(segment, at);
      at += length;
      yield segment;
    }
  }

  async #fetch(into: Uint8Array, at: number): Promise<void> {
    const sql = "SELECT pg_catalog.encode(pg_catalog.lo_get($1, $2, $3), 'base64')";
    for (let done = 0; done < into.length; done += PAGE_BYTES) {
      const length = Math.min(PAGE_BYTES, into.length - done);
      const page = atob(await this.#query(sql, [this.#object as string, String(at + done), String(length)]));
      for (let i = 0; i < length; i++) into[done + i] = page.charCodeAt(i);
    }
  }

  /** Deletes the large object. Call it before the commit. */
  async clear(): Promise<void> {
    if (this.#object !== undefined) await this.#query('SELECT pg_catalog.lo_unlink($1)', [this.#object]);
  }

  /** Never fails. */
  close(): Promise<void> {
    return this.#file.close();
  }
}

const sum = (lengths: readonly number[]) => lengths.reduce((total, length) => total + length, 0);
