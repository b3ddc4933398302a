// One COPY TO STDOUT, for an export or the source of a copy.

import { problemError, rowTooLarge } from '../../base/problem.js';
import { Batch } from '../../core/batch.js';
import { PayloadBuffer } from '../../core/frames.js';
import type { Owner } from '../../core/owner.js';
import type { Bytes } from '../../core/slice.js';
import type { CopyOutChannel } from '../../drivers/driver.js';
import type { Lease } from '../../drivers/lease.js';
import { resolveDialect } from '../../formats/copy/dialect.js';
import { binaryHeader } from '../../formats/copy/output.js';
import { RecordReader } from '../../formats/copy/records.js';
import type { Wire } from '../options.js';

export interface FetchSetup {
  /** A table with its columns, or a query in parentheses. */
  what: string;
  copyOptions: string;
  maxRowBytes: number;
  /** How many of the server's messages are not rows. */
  headerRows?: number | undefined;
}

// The line ends close a comment at the end of the query.
export const inParentheses = (query: string): string => `(\n${query}\n)`;

export interface FetchStream {
  /** Bytes from the server so far. */
  readonly received: number;
  /** Rows that have surely arrived, and after the end, the server's count. */
  readonly rows: number;
  /** The server's own bytes, which last until the next call. `null` comes only once the data is whole. */
  read(): Promise<Bytes | null>;
}

export class Fetch implements FetchStream {
  received = 0;
  rows = 0;
  readonly #lease: Lease;
  readonly #setup: FetchSetup;
  readonly #channel: CopyOutChannel<Bytes>;

  /** With no `owner`, the chunks stay outside the core, and may be kept. */
  constructor(lease: Lease, owner: Owner | undefined, setup: FetchSetup) {
    const { driver, signal } = lease;
    const { what, copyOptions, maxRowBytes } = setup;
    signal.throwIfAborted();
    this.#lease = lease;
    this.#setup = setup;
    const sql = `COPY ${what} TO STDOUT (${copyOptions})`;
    // A message also has the row's line end, or the binary format's header.
    const limit = maxRowBytes + (copyOptions === 'FORMAT binary' ? binaryHeader().length : 1);
    this.#channel = (owner && driver.copyOutInto?.(new PayloadBuffer(owner), sql, limit)) ?? driver.copyOut(sql, limit);
  }

  async read(): Promise<Bytes | null> {
    const [channel, { maxRowBytes, headerRows = 0 }] = [this.#channel, this.#setup];
    const chunk = await this.#lease.wait(channel.read());
    if (channel.tooLong) throw problemError(rowTooLarge(maxRowBytes, channel.tooLong - headerRows));
    this.received += chunk?.length ?? 0;
    // The last message may be cut off, or be the binary format's end marker.
    this.rows = chunk ? Math.max(this.rows, channel.rows - headerRows - 1) : channel.rows;
    return chunk;
  }
}

/** A reader for a server's COPY output with these columns. */
export function serverRecords(owner: Owner, wire: Wire, names: readonly string[], maxRowBytes: number): RecordReader {
  const known = { names, types: undefined, width: names.length };
  return new RecordReader(owner, { dialect: resolveDialect({ format: wire }, 'read'), known, maxRowBytes });
}

/** The next batch of a fetch. A server's records are never bad, unless they are past a limit. */
export async function nextBatch(records: RecordReader, read: () => Promise<Bytes | null>): Promise<Batch | null> {
  for (;;) {
    const next = records.next();
    if (next instanceof Batch) return next;
    if (next === 'done') return null;
    if (next !== 'needs input') throw problemError(records.problem(next));
    records.push(await read());
  }
}
