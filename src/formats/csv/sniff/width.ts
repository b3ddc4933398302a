// Settles how many columns a file has, where its header and its rows differ.
import type { Heading } from './header.js';
import { isFilled, type SampleRow, usualWidth } from './sample.js';

export interface FileColumns {
  /** Empty where the header has none. */
  names: string[];
  /** Empty fields that may follow the last column. */
  spare: number;
}

const usedBy = ({ cells }: SampleRow) => cells.findLastIndex(isFilled) + 1;

/** `tableWidth` is that of the table which must take the rows. Without one, a column can be added. */
export function settleColumns(
  heading: Heading,
  rows: readonly SampleRow[],
  tableWidth: number | undefined,
): FileColumns {
  const widest = Math.max(usualWidth(rows).width, heading.names.length);
  const even = rows.filter(({ cells }) => cells.length === widest);
  if (!heading.headerRows) {
    const width = tableWidth ?? widest;
    const restIsEmpty = even.every((row) => usedBy(row) <= width);
    return { names: new Array<string>(width).fill(''), spare: restIsEmpty ? Math.max(0, widest - width) : 0 };
  }

  const named = heading.names.findLastIndex((name) => name !== '') + 1;
  const used = Math.max(named, ...even.map(usedBy));
  const pastHeader = used > heading.names.length;
  const everyRowIsWide = even.length === rows.length && even.length > 1;
  const addsColumns = tableWidth === undefined && (!pastHeader || everyRowIsWide);
  if (used > named && !addsColumns) {
    // Values with no name above them are bad rows.
    const mostEndEmpty = 2 * even.filter((row) => usedBy(row) <= named).length > rows.length;
    const trailing = heading.names.length > named || mostEndEmpty;
    return { names: heading.names.slice(0, named), spare: trailing ? widest - named : 0 };
  }
  // R writes no name above its first column, which holds each row's own name.
  const rowNames =
    pastHeader && widest === named + 1 && new Set(rows.map(({ cells }) => cells[0])).size === rows.length;
  const names = Array.from({ length: used }, (_, i) => heading.names[rowNames ? i - 1 : i] ?? '');
  return { names, spare: widest - used };
}
