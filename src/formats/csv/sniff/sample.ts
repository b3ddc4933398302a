// Parses the first records of a file into the sample of rows that detection works on.
import { Batch } from '../../../core/batch.js';
import { withOwner } from '../../../core/owner.js';
import { Reader, type ReaderSetup, type RecordFault } from '../../../core/reader.js';
import type { Peeked } from '../../../input/lookahead.js';

/** How far down a header is looked for. */
export const MAX_TITLE_ROWS = 100;

export interface SampleRow {
  cells: (string | null)[];
  line: number;
  /** Where the record starts in the peeked bytes. */
  offset: number;
  /** Whether its first field is in quotes. */
  quoted?: boolean;
}

/** The first records of a file under one guess at its syntax, whatever their widths. */
export interface Sample {
  rows: SampleRow[];
  faults: RecordFault[];
  strayQuotes: number;
}

/** Gives each whole record of the peeked bytes to `visit`, until that returns false. */
function visitRecords(
  { bytes, whole }: Peeked,
  setup: ReaderSetup,
  visit: (batch: Batch, row: number) => boolean,
): Omit<Sample, 'rows'> {
  return withOwner((owner) => {
    const reader = new Reader(owner, setup);
    reader.push(bytes);
    if (whole) reader.push(null);
    const faults: RecordFault[] = [];
    for (let next = reader.next(), more = true; more && typeof next !== 'string'; next = reader.next()) {
      if (next instanceof Batch) for (let row = 0; more && row < next.rows; row++) more = visit(next, row);
      else faults.push(next);
    }
    return { faults, strayQuotes: reader.remarks().strayQuotes.count };
  });
}

export function takeSample(peeked: Peeked, setup: ReaderSetup, maxRows: number): Sample {
  const rows: SampleRow[] = [];
  let cut: SampleRow['cells'][] | undefined;
  function visit(batch: Batch, row: number): boolean {
    // One string for all the rows costs far less than one for each cell.
    if (row === 0) cut = batch.isAscii() ? batch.slice(0, Math.min(batch.rows, maxRows)).strings() : undefined;
    const offset = batch.offset(row);
    const quoted = peeked.bytes[offset] === setup.quote?.charCodeAt(0);
    return rows.push({ cells: cut?.[row] ?? batch.cells(row), line: batch.line(row), offset, quoted }) < maxRows;
  }
  return { rows, ...visitRecords(peeked, setup, visit) };
}

export const isFilled = (cell: string | null | undefined): cell is string => !!cell && cell.trim() !== '';

export const trimmedCells = ({ cells }: SampleRow): string[] => cells.map((cell) => cell?.trim() ?? '');

export const countFilled = ({ cells }: SampleRow): number => cells.filter(isFilled).length;

/** The commonest width, and of equally common ones the first that has several fields. */
export function usualWidth(rows: readonly SampleRow[]): { width: number; count: number } {
  const counts = new Map<number, number>();
  for (const { cells } of rows) counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1);
  let best = { width: 1, count: counts.get(1) ?? 0 };
  for (const [width, count] of counts) {
    if (count > best.count || (count === best.count && best.width === 1)) best = { width, count };
  }
  // Titles may outnumber the rows of a short table, but they are all above it.
  const first = rows.findIndex(({ cells }) => cells.length > 1);
  const below = rows.slice(first);
  if (best.width === 1 && first > 0 && below.length > 1 && below.every(({ cells }) => cells.length > 1))
    return usualWidth(below);
  return best;
}
