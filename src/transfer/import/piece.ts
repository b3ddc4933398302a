// The interface between the encoder and the loaders, and the mapping of a server's error back to a row of the source.

import { CopyError, quoted } from '../../base/error.js';
import type { Problem } from '../../base/problem.js';
import type { Batch } from '../../core/batch.js';
import type { RowOrigins } from '../../formats/origins.js';
import type { BadRow } from '../../formats/table.js';
import { withCause } from '../../schema/causes.js';
import { copyPlace, reportOf } from '../../wire/server-error.js';
import type { TargetColumn } from '../catalog/table.js';
import type { Wire } from '../options.js';
import { type Layout, sameColumns } from './layout.js';

/** Consecutive rows, encoded for the server. */
export interface Piece {
  layout: Layout;
  wire: Wire;
  bytes: Uint8Array;
  /** The last user of `bytes` calls this, so that the buffer can be reused. */
  recycle?: (() => void) | undefined;
  rows: number;
  /** Where each row ends in `bytes`, for a stage. */
  rowEnds: Uint32Array | undefined;
  origins: RowOrigins;
}

/**
 * An estimate of the piece's memory, and at least half of the true size. The source's text may be far larger than the
 * bytes that are sent.
 */
export const weightOf = ({ bytes, origins }: Piece): number => Math.max(bytes.length, origins.textBytes);

export interface PieceRow {
  piece: Piece;
  index: number;
}

type Form = Pick<Piece, 'layout' | 'wire'>;

export const shareStatement = (a: Form, b: Form): boolean =>
  a.wire === b.wire && a.layout.defaultMarker === b.layout.defaultMarker && sameColumns(a.layout, b.layout);

export interface Counts {
  loaded: number;
  updated: number;
  unchanged: number;
}

/** Takes the pieces and the bad rows of an import, in the source's order. */
export interface Loader {
  readonly counts: Counts;
  /** How many statements have written rows, those that were rolled back included. */
  readonly statements: number;
  /** For a loader that decides whether the next piece comes with the source's text. */
  readonly needsText?: boolean;
  /** For a loader that gives a row the default of a key that it lacks: the columns for which it cannot. */
  hidesDefault?(column: TargetColumn): boolean;
  /** `batch` has the piece's cells, until the first await. */
  send(piece: Piece, batch: Batch): Promise<void>;
  refuse(row: BadRow): Promise<void>;
  /** Ends any open COPY, so that a query can run. */
  endCopy(): Promise<void>;
  /** Loads what is left. `next` sends more requests, as early as it may. */
  finish<T>(next: () => Promise<T>): Promise<T>;
}

/** What the source has for a column in this row. */
export function cellOf({ piece, index }: PieceRow, name: string | undefined): string | null | undefined {
  const { source } = piece.layout.columns.find(({ column }) => column.name === name) ?? {};
  return typeof source === 'number' ? piece.origins.cell(index, source) : undefined;
}

/**
 * Describes a server's error in terms of the source. The error's own line number only counts the rows of one statement.
 */
export function serverProblem(
  error: CopyError,
  layout: Pick<Layout, 'columns'>,
  row: PieceRow | undefined,
  column = error.column,
): Problem {
  const report = reportOf(error) ?? {};
  // Some languages put the name in quotes.
  const shown = column?.replace(/^["»«„]\s?|\s?["»«“]$/g, '');
  // Rows of one statement may have their values in different places.
  const { columns } = row?.piece.layout ?? layout;
  const filled = columns.find((one) => one.column.name === column) ?? columns.find((one) => one.column.name === shown);
  const cell = typeof filled?.source === 'object' ? filled.source.constant : row && cellOf(row, filled?.column.name);
  const { code, constraint, detail, hint } = error;
  const spelling = code.startsWith('22') && !filled?.spelling?.times?.onlyZones ? filled?.spelling : undefined;
  // Outside COPY, the server names the value only at the end of its message.
  const sent = copyPlace(report).value ?? /: "([^"]*)"$/.exec(error.message)?.[1];
  const asWritten = spelling && cell ? error.message.replace(`"${sent}"`, () => quoted(cell)) : error.message;
  return {
    code,
    reason: withCause(asWritten, cell, spelling),
    line: row?.piece.origins.line(row.index),
    column: filled?.column.name ?? report.column,
    value: cell ?? copyPlace(report).value,
    constraint,
    detail,
    // The server got the date in ISO's form, so its DateStyle is not to blame.
    hint: spelling && code === '22008' ? undefined : hint,
    cause: error,
  };
}

export const isServerError = (error: unknown): error is CopyError => error instanceof CopyError && !!reportOf(error);
