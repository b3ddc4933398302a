// Prints a row of a sheet, Parquet or Arrow as CSV. Such a row has no text of its own, and a reject needs text that can
// be imported again.
import type { Batch } from '../core/batch.js';

/** Without quotes, \N would be taken for MySQL's NULL. */
const field = (cell: string | null) =>
  cell === null ? '' : /^(\\N)?$|[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;

export const csvRecord = (cells: readonly (string | null)[]): string => cells.map(field).join();

/** A sheet's row, with its exact numbers in these columns written as a person with decimal commas writes them. */
export function withDecimalCommas(batch: Batch, row: number, columns: readonly number[]): (string | null)[] {
  const cells = batch.cells(row);
  for (const at of columns)
    if (cells[at] && batch.isExact(row, at)) cells[at] = cells[at].replace(/^(-?\d+)\.(?=\d+(e.*)?$)/i, '$1,');
  return cells;
}
