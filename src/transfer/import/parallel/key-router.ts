// Picks each row's connection by a checksum of its key's binary form, so 7 and 007 go the same way.

import type { Batch } from '../../../core/batch.js';
import type { Owner } from '../../../core/owner.js';
import type { ServerTraits } from '../../../core/plan.js';
import { Writer } from '../../../core/writer.js';
import type { TargetColumn } from '../../catalog/table.js';
import type { Layout } from '../layout.js';

export class KeyRouter {
  readonly #owner: Owner;
  readonly #key: readonly TargetColumn[];
  readonly #server: ServerTraits;
  #current: { layout: Layout; writer: Writer } | undefined;

  constructor(owner: Owner, key: readonly TargetColumn[], server: ServerTraits) {
    this.#owner = owner;
    this.#key = key;
    // Any one zone gives equal local times the same form.
    this.#server = { ...server, utc: true };
  }

  #writerFor(layout: Layout): Writer {
    if (this.#current?.layout === layout) return this.#current.writer;
    this.#current?.writer.close();
    const columns = this.#key.map((column) => {
      const {
        source = { constant: null },
        spelling,
        holds,
      } = layout.columns.find((filled) => filled.column === column) ?? {};
      return { source, spelling, type: column.type, holdsText: typeof source !== 'number' || holds === 'text' };
    });
    this.#current = {
      layout,
      writer: new Writer(this.#owner, { format: 'binary', columns, server: this.#server, verbatim: true }),
    };
    return this.#current.writer;
  }

  /** A key that only the server can read gets 0. Should it equal another, the two connections wait on each other, and that is noticed. */
  checksums(batch: Batch, layout: Layout): Uint32Array {
    const [writer, sums] = [this.#writerFor(layout), new Uint32Array(batch.rows)];
    for (let row = 0; row < batch.rows; ) {
      const { next, fault } = writer.write(batch, row);
      writer.checksums(sums.subarray(row, next));
      row = fault ? next + 1 : next;
    }
    return sums;
  }
}
