// Describes the columns that the writers of JSON, workbooks, Parquet and Arrow are given. Their rows arrive as binary
// COPY.
import type { Warnings } from '../base/warnings.js';
import type { Column } from '../schema/columns.js';
import { type ColumnType, oidOf, TEXT_TYPE } from '../schema/types.js';

export interface WrittenColumn extends Column {
  /**
   * Whether the values arrive as the server's text, and not in binary form. An array then arrives as a binary array of
   * text. This is set for unknown types, for types that the session prints in its own way, and at times for JSON.
   */
  printed: boolean;
}

export interface WriterOptions {
  warnings: Warnings;
  ipc?: 'stream' | 'file' | undefined;
  /** The periods of the zone whose clock a workbook shows, unless that is UTC. */
  zone?: Float64Array | undefined;
  /** Gives a workbook's cells the format for text, so that what a person types in them stays as it is typed. */
  allText?: boolean | undefined;
}

/** The type whose binary form the column's values have. */
export function arrivingType({ type, printed }: WrittenColumn): ColumnType {
  if (!printed) return type;
  return { ...TEXT_TYPE, name: type.name, array: type.array && { ...type.array, elementOid: oidOf('text') } };
}

/** The columns for an `Output` that makes such rows. */
export const arrivingColumns = (columns: readonly WrittenColumn[]): Column[] =>
  columns.map((column) => ({ name: column.name, type: arrivingType(column) }));
