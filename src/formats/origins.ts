// Errors and rejects name a row's line and quote its text, long after the core has let go of the row.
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
  /** Set if this is all that it knows: each row is on the line after the last. */
  readonly firstLine?: number | undefined;
}

/** One literal makes them all: V8 keeps a new hidden class for each object that is spread and then added to. */
export function linesOnly(line: RowOrigins['line'], firstLine?: number): RowOrigins {
  const origins = { line, firstLine, text: () => '', cell: () => undefined, textBytes: 0, withoutText: () => origins };
  return origins;
}

export const linesFrom = (firstLine: number): RowOrigins => linesOnly((row) => firstLine + row, firstLine);

const linesOf = (records: Records) => linesOnly((row) => records.line(row));

/** With `cellIn`, which reads one cell of a record's text again, it keeps the text. */
export function fileOrigins(
  batch: Batch,
  cellIn: ((text: string, cell: number) => string | null | undefined) | false,
): RowOrigins {
  const [firstLine, { isConsecutive }] = [batch.line(0), batch];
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
