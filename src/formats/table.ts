// The interfaces through which rows flow.
// Every source of rows is a TableReader, and every destination that is not a server is a TableWriter.
//
//   bytes ── format ──┐                                     ┌── load ── PostgreSQL
//   JavaScript rows ──┼── batches, with their schema ── plan ┤
//   PostgreSQL ───────┘                                     └── a format's writer, or JavaScript rows
//
// Data flows one way. What a reader must know of the rows' destination it gets when it is opened, and
// what a later stage must know of the source comes with each batch.

import type { Problem } from '../base/problem.js';
import type { Batch } from '../core/batch.js';
import type { CoreType } from '../core/kinds.js';
import type { Bytes } from '../core/slice.js';
import type { Spelling } from '../core/spelling.js';
import type { ColumnStats } from '../schema/column-stats.js';
import type { Destination } from '../schema/matcher.js';
import type { Guess } from '../schema/type-guess.js';
import type { RowOrigins } from './origins.js';

/** One of a batch's cells that is wanted. */
export interface SchemaField {
  /** The column that it goes to. */
  readonly name: string;
  readonly cell: number;
  /** Set if the text may have a local spelling, such as a decimal comma. Otherwise it is in PostgreSQL's own form. */
  readonly spelling?: Spelling | undefined;
  /** In a binary batch whose types are known: whether the cell holds text, or the binary form of this type. */
  readonly holds?: 'text' | CoreType | undefined;
}

/**
 * Describes a batch's cells. It is immutable: when the columns or their spellings change, later batches get a new
 * schema.
 */
export interface Schema {
  readonly fields: readonly SchemaField[];
  /** The batches hold binary forms, which go to a server unread. */
  readonly binary?: boolean | undefined;
  /** The rows have keys. A row may lack a field, and a later schema may have more. */
  readonly keyed?: boolean | undefined;
}

/** Some good rows. They last until their reader is next called. */
export interface Part {
  batch: Batch;
  schema: Schema;
  /** Where the batch's rows came from, or those of any slice of it. */
  origins(batch: Batch, withText: boolean): RowOrigins;
}

export interface BadRow {
  problem: Problem;
  /** The record as the source had it. */
  text: string;
  /** No later row can be read. */
  fatal?: boolean | undefined;
  /**
   * For a row of a sheet that has no `cells`: which cells of `text` were stored as numbers or dates, and not as text.
   */
  exact?: readonly number[] | undefined;
  /**
   * Set if the record could be cut into cells: the row, and the columns whose cells are not yet what would be stored.
   */
  cells?: { part: Part; unfinished: readonly string[] } | undefined;
}

export const isBad = (next: Part | BadRow): next is BadRow => 'problem' in next;

export interface TableReader {
  /** The schema of the first rows, if it is known before any is read. */
  readonly schema?: Schema | undefined;
  /** The source states its types, so `chooseTypes` needs no column statistics. */
  readonly typed?: boolean | undefined;
  /** `null` at the end. */
  next(): Promise<Part | BadRow | null>;
  /** For a new table: a type for each of these fields, from what the source says of it and what its cells have shown. */
  chooseTypes(fields: readonly SchemaField[], columnStats: readonly ColumnStats[]): Guess[];
}

export interface TableWriter {
  /** Empty where the format has none. */
  opening(): Uint8Array;
  /** Each piece lasts until the next is asked for. The rows before a bad one come first, and then it throws. */
  write(batch: Batch, schema: Schema): Iterable<Bytes>;
  closing(): Uint8Array;
}

/** For batches whose cells are exactly these columns. */
export const plainSchema = (names: readonly string[]): Schema => ({
  fields: names.map((name, cell) => ({ name, cell })),
});

/** For batches that have a cell for each of the source's columns, wanted or not. */
export const fieldsOf = (destinations: readonly (Destination | null)[]): SchemaField[] =>
  destinations.flatMap((destination, cell) => (destination ? { name: destination.name, cell } : []));
