// A row of a sheet or of a Parquet file has no text of its own. A reject shows it as CSV, which can be imported in turn.

const field = (cell: string | null) =>
  cell === null ? '' : /^$|[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;

export const csvRecord = (cells: readonly (string | null)[]): string => cells.map(field).join();
