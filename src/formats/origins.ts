// Remembers each row's line and text for errors and rejects, which are reported long after the core has freed the row.
import type { Batch, Records } from '../core/batch.js';

/** Where some rows came from. It outlives their batch. */
export interface RowOrigins {
  line(row: number): number;
  /** These two need `withText`. */
  text(row: number): string;
  cell(row: number, source: number): string | null | undefined;
  /** The size of the text that it keeps, which has even the columns that are left out. */
  readonly textBytes: number;
  withoutText(): RowOrigins;
  /** Set if no text is kept and the rows are on consecutive lines, from this one on. */
  readonly firstLine?: number | undefined;
}

/**
 * Origins with no text. All come from this one literal, since V8 makes a new hidden class for each object that is
 * spread and then extended.
 */
export function linesOnly(line: RowOrigins['line'], firstLine?: number): RowOrigins {
  const origins = { line, firstLine, text: () => '', cell: () => undefined, textBytes: 0, withoutText: () => origins };
  return origins;
}

export const linesFrom = (firstLine: number): RowOrigins => linesOnly((row) => firstLine + row, firstLine);

const linesOf = (records: Records) => linesOnly((row) => records.line(row));

/**
 * The origins of a file's batch. They keep the records' text if `cellIn`, which parses one cell from that text, is
 * given.
 */
export function fileOrigins(
  batch: Batch,
  cellIn: ((text: string, cell: number) => string | null | undefined) | false,
): RowOrigins {
  const firstLine = batch.line(0);
  const { isConsecutive } = batch;
  if (isConsecutive && !cellIn) return linesFrom(firstLine);
  const records = batch.records(!!cellIn);
  const withoutText = () => (isConsecutive ? linesFrom(firstLine) : linesOf(records.withoutText()));
  if (!cellIn) return withoutText();
  return {
    line: (row) => records.line(row),
    text: (row) => records.text(row),
    cell: (row, cell) => cellIn(records.text(row), cell),
    textBytes: records.textBytes,
    withoutText,
  };
}
