// Decides how many columns a file has, where its header and its rows differ.
import { defaultName } from '../../../schema/columns.js';
import type { HeadingTarget } from '../../../schema/matcher.js';
import { isNumber, spellsNull } from '../../../schema/spelling.js';
import type { Heading } from './header.js';
import { isFilled, type SampleRow, usualWidth } from './sample.js';

export interface FileColumns {
  /** Empty where the header has none. */
  names: string[];
  /** Empty fields that may follow the last column. */
  spare: number;
  /** The header is one name short, and it is the first column that was taken to lack one. */
  shifted?: boolean;
  /** The header has too few names, and nothing shows which columns lack one. */
  short?: boolean;
}

const isNumberOrNull = (cell: string | null) => spellsNull(cell ?? '') || isNumber(cell ?? '');

const usedBy = ({ cells }: SampleRow) => cells.findLastIndex(isFilled) + 1;

/** R writes no name above its first column, which holds each row's own name, in quotes. */
function hasRowNames(rows: readonly SampleRow[], onlyNumbers: boolean): boolean {
  if (new Set(rows.map(({ cells }) => cells[0])).size < rows.length) return false;
  return rows.every(({ quoted, cells }) => quoted && (!onlyNumbers || /^\d+$/.test(cells[0] ?? '')));
}

/** A `target` table limits the columns. Without one, values that have no name above them may add a column. */
export function detectColumns(
  heading: Heading,
  rows: readonly SampleRow[],
  target: HeadingTarget | undefined,
): FileColumns {
  const widest = Math.max(usualWidth(rows).width, heading.names.length);
  const even = rows.filter(({ cells }) => cells.length === widest);
  if (!heading.headerRows) {
    const width = target?.types.length ?? widest;
    const restIsEmpty = even.every((row) => usedBy(row) <= width);
    return { names: new Array<string>(width).fill(''), spare: restIsEmpty ? Math.max(0, widest - width) : 0 };
  }

  const named = heading.names.findLastIndex((name) => name !== '') + 1;
  const isMeant = (at: number) => (target?.listed ? at < target.types.length : target?.namesColumn(defaultName(at)));
  // The caller may have said where a column with no name goes.
  const meant = Array.from({ length: widest }, (_, at) => isMeant(at)).lastIndexOf(true) + 1;
  const used = Math.max(named, meant, ...even.map(usedBy));
  const pastHeader = used > heading.names.length;
  const everyRowIsWide = even.length === rows.length && even.length > 1;
  const mayShift = pastHeader && widest === named + 1 && used > meant && everyRowIsWide;
  const shifted =
    mayShift && hasRowNames(rows, !!target || rows.every(({ cells }) => !cells.slice(1).every(isNumberOrNull)));
  const addsColumns = shifted || (!target && (!pastHeader || everyRowIsWide));
  if (used > Math.max(named, meant) && !addsColumns) {
    // Values with no name above them are bad rows.
    const mostEndEmpty = 2 * even.filter((row) => usedBy(row) <= named).length > rows.length;
    const trailing = heading.names.length > named || mostEndEmpty;
    return { names: heading.names.slice(0, named), spare: trailing ? widest - named : 0 };
  }
  const names = Array.from({ length: used }, (_, i) => heading.names[shifted ? i - 1 : i] ?? '');
  return { names, spare: widest - used, shifted, short: pastHeader && !shifted && !target };
}
