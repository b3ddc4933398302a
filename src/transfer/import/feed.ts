// What an import needs of its source, be that a file or JavaScript rows.
import type { Warnings } from '../../base/warnings.js';
import type { Batch, Origins } from '../../core/batch.js';
import type { Fault } from '../../core/faults.js';
import type { Owner } from '../../core/owner.js';
import type { Lease } from '../../drivers/lease.js';
import type { FileDialect } from '../../formats/file-dialect.js';
import type { BadRow } from '../../formats/table.js';
import type { SessionSettings } from '../catalog/session-settings.js';
import type { Table } from '../catalog/table.js';
import type { Transaction } from '../transaction.js';
import type { NewColumn } from './create/create.js';
import type { Layout } from './layout.js';
import type { ImportOptions } from './options.js';

export interface ImportContext {
  lease: Lease;
  owner: Owner;
  options: ImportOptions;
  warnings: Warnings;
  /** What writes to the table while the source is read. It ends when the lease's signal fires. */
  background: { work?: Promise<void> };
}

export interface LoadContext extends ImportContext {
  table: Table;
  settings: SessionSettings;
  /** Whether the import is a savepoint in the caller's transaction. */
  nested: boolean;
}

export interface FeedContext extends LoadContext {
  /** Leaves the connection free for a query. */
  pause(): Promise<void>;
}

/** Where some rows came from. It outlives their batch. */
export interface RowOrigins {
  line(row: number): number;
  /** These two need `withText`. */
  text(row: number): string;
  cell(row: number, source: number): string | null | undefined;
  /** The size of the text that it keeps, which has even the columns that are left out. */
  readonly textBytes: number;
  withoutText(): RowOrigins;
  /** Set if this is all that it knows: each row is on the line after the last. */
  readonly firstLine?: number | undefined;
}

/** One literal makes them all: V8 keeps a new hidden class for each object that is spread and then added to. */
export function linesOnly(line: RowOrigins['line'], firstLine?: number): RowOrigins {
  const origins = { line, firstLine, text: () => '', cell: () => undefined, textBytes: 0, withoutText: () => origins };
  return origins;
}

export const linesFrom = (firstLine: number): RowOrigins => linesOnly((row) => firstLine + row, firstLine);

const linesOf = (origins: Origins) => linesOnly((row) => origins.line(row));

/** With `cellIn`, which reads one cell of a record's text again, it keeps the text. */
export function fileOrigins(
  batch: Batch,
  from: number,
  to: number,
  cellIn: ((text: string, source: number) => string | null | undefined) | false,
): RowOrigins {
  const firstLine = batch.line(from);
  const consecutive = batch.line(to - 1) - firstLine === to - 1 - from;
  if (consecutive && !cellIn) return linesFrom(firstLine);
  const origins = batch.origins(from, to, !!cellIn);
  const withoutText = () => (consecutive ? linesFrom(firstLine) : linesOf(origins.withoutText()));
  if (!cellIn) return withoutText();
  return {
    line: (row) => origins.line(row),
    text: (row) => origins.text(row),
    cell: (row, source) => cellIn(origins.text(row), source),
    textBytes: origins.textBytes,
    withoutText,
  };
}

export interface Feed {
  readonly totalBytes: number | undefined;
  readonly bytes: number;
  readonly crc32c: number;
  /** That of the last batch. It changes when the source's columns do, or the way that they are read. */
  readonly layout: Layout | undefined;

  /** Runs first in the import's transaction, before the table is locked, emptied or created. */
  start?(transaction: Transaction): Promise<void>;

  /** For a missing table: reads enough to name its columns. The feed then also guesses their types. */
  proposeColumns(): Promise<string[]>;
  /** After `proposeColumns`: as SQL spells them, the types that need no guess. */
  readonly knownTypes?: ReadonlyMap<string, string> | undefined;
  /** After the last row. */
  guessedColumns(): NewColumn[];

  /** A feed that changes one of the session's settings changes it in the context's too. */
  open(context: FeedContext): Promise<void>;
  /** `null` at the end. */
  next(): Promise<Batch | BadRow | null>;
  origins(batch: Batch, from: number, to: number, withText: boolean): RowOrigins;
  /** True if the value failed for lack of a style that is now settled. Its row then comes again. */
  restyle(fault: Fault, batch: Batch, row: number, source: number): Promise<boolean>;
  close(): void;
}

/** The part of a file's feed that knows its format. */
export interface FormatFeed extends Omit<Feed, 'totalBytes' | 'bytes' | 'crc32c' | 'close'> {
  /** What a file of rejected records must begin with, to be read as this one was. */
  readonly headerText: string;
  /** What was detected, and a few of the file's records might not show again. */
  readonly habits: FileDialect;
}
