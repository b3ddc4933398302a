// Finds rows of totals by their sums and their labels: at a table's top, below a group of rows, and near the end.
// A row of means at the end counts as one too.
import type { Batch } from '../../core/batch.js';
import { amountOf, type Sum } from '../../core/spelling.js';
import { hasTotalWord, isMeanLabel, isNumber, isTotalLabel, sortOf } from '../../schema/spelling.js';
import { countFilled, isFilled, type SampleRow, trimmedCells } from './sniff/sample.js';

/** Adding up a whole large file would slow every import. */
const MAX_ADDED_ROWS = 10_000;
const MAX_ADDED_CELLS = 200_000;

/** Unlike "Total", these words are never a company's name. */
const SUBTOTAL = /\b(sub-?total|zwischensumme)/i;

const MARKS = [0, 1] as const;

const plus = (a: Sum, b: Sum, sign = 1): Sum => [a[0] + sign * b[0], a[1] + sign * b[1], a[2] + sign * b[2]];
const numberIn = (row: SampleRow | undefined, column: number) => amountOf(row?.cells[column] ?? '');
const significantDigits = (cell: string) => cell.replace(/\D/g, '').replace(/^0+|0+$/g, '').length;
const labelOf = (row: SampleRow) => trimmedCells(row).find((cell) => cell && sortOf(cell) < 0) ?? '';
const namesTotal = ({ cells }: SampleRow) => cells.some((cell) => cell && hasTotalWord(cell));

/** Each term may have been rounded to cents. */
function isSum(value: Sum, sum: Sum, mark: 0 | 1): boolean {
  const size = Math.abs(value[mark]);
  const slack = Math.min(0.005 * Math.sqrt(sum[2]) + 0.005, size / 5000);
  return value[2] > 0 && Math.abs(value[mark] - sum[mark]) <= Math.max(slack, size * 1e-11);
}

/** A mean is rounded to the decimals that its cell shows. */
function isMean(cell: string, sum: Sum, mark: 0 | 1): boolean {
  const decimals = (mark ? /,(\d+)/ : /\.(\d+)/).exec(cell)?.[1]?.length ?? 0;
  const mean = sum[mark] / sum[2];
  // Where it has decimals, the terms may have been rounded too.
  return Math.abs(amountOf(cell)[mark] - mean) <= (decimals ? 10 ** -decimals : 0.5) + Math.abs(mean) * 1e-11;
}

/**
 * Only the start of a long file is added up. There, a total is at least that sum, and over 1,000 times the neighbouring row's
 * value.
 */
const exceeds = (total: number, sum: number, neighbour: number) =>
  total / sum >= 1 && neighbour !== 0 && Math.abs(total / neighbour) > 1000;

/** In a series such as 12, 24, 36, the third value is the sum of the first two, but is no total. */
const isThirdStep = (second: number, third: number) => Math.abs(3 * second - 2 * third) < 1e-9;

/** The columns in which a row adds up others, and how many terms the longest of those sums has. */
interface Match {
  columns: number[];
  terms: number;
}

export class Totals {
  /** The first two rows that add up the group above them, and say so. */
  readonly subtotals: SampleRow[] = [];
  readonly #sample: readonly SampleRow[];
  /** The columns that hold numbers. */
  readonly #columns: number[] = [];
  /** The sums since the last row that was labelled as one, as the core keeps them. */
  readonly #group: Float64Array;
  /** The sums of the groups before it. */
  readonly #earlier: Sum[];
  #room: number;
  /** The last line that is in the sums. */
  #line = 0;

  constructor(sample: readonly SampleRow[], width: number) {
    this.#sample = sample;
    const top = sample.slice(0, 20);
    for (let column = 0; column < width && width > 1; column++) {
      const cells = top.map(({ cells }) => cells[column]).filter(isFilled);
      if (2 * cells.filter(isNumber).length >= cells.length && cells.length > 0) this.#columns.push(column);
    }
    this.#group = new Float64Array(this.#columns.flatMap((column) => [0, 0, 0, column]));
    this.#earlier = this.#columns.map(() => [0, 0, 0]);
    this.#room = this.#columns.length && Math.min(MAX_ADDED_ROWS, Math.floor(MAX_ADDED_CELLS / this.#columns.length));
  }

  #groupSum(column: number): Sum {
    const at = 4 * this.#columns.indexOf(column);
    return [...this.#group.subarray(at, at + 3)] as Sum;
  }

  #sum(column: number): Sum {
    return plus(this.#earlier[this.#columns.indexOf(column)] as Sum, this.#groupSum(column));
  }

  #numbersIn({ cells }: SampleRow): number[] {
    return this.#columns.filter((column) => isNumber(cells[column]?.trim() ?? ''));
  }

  add(batch: Batch): void {
    if (this.#room === 0) return;
    const rows = batch.slice(0, Math.min(batch.rows, this.#room));
    for (let at = 0; at < rows.rows; ) {
      const row = { cells: rows.cells(at), line: rows.line(at), offset: 0 };
      if (!namesTotal(row) || !this.#endsGroup(row)) at = rows.addToSums(this.#group, at);
      else {
        this.#columns.forEach((column, index) => {
          this.#earlier[index] = plus(this.#sum(column), numberIn(row, column));
          this.#group.fill(0, 4 * index, 4 * index + 3);
        });
        at++;
      }
    }
    this.#room -= rows.rows;
    this.#line = rows.line(rows.rows - 1);
  }

  /** Whether a labelled row adds up its group. It is a subtotal unless a firm named Total may do so by chance. */
  #endsGroup(row: SampleRow): boolean {
    const numbers = this.#numbersIn(row);
    const columns = numbers.filter((column) =>
      MARKS.some((mark) => isSum(numberIn(row, column), this.#groupSum(column), mark)),
    );
    const at = this.#sample.findIndex(({ line }) => line === row.line);
    const [before, after] = at < 0 ? [] : [this.#sample[at - 1], this.#sample[at + 1]];
    const isSparser = !!before && countFilled(row) < countFilled(before);
    const isPlain = isSparser || row.cells.some((cell) => SUBTOTAL.test(cell ?? ''));
    // An id, or one number among many, is no reason to end a group.
    if (columns.length === 0 || (!isPlain && 2 * columns.length < numbers.length)) return false;
    const isNoChance = (column: number) => {
      const [value] = numberIn(row, column);
      const terms = this.#groupSum(column)[2];
      const goesOn = value === 3 || isThirdStep(numberIn(after, column)[0] / 2, value);
      return terms > 2 || (terms === 2 && !(goesOn && isThirdStep(numberIn(before, column)[0], value)));
    };
    if ((isPlain || columns.some(isNoChance)) && this.subtotals.length < 2) this.subtotals.push(row);
    return true;
  }

  #match(
    row: SampleRow,
    others: (column: number) => Sum,
    fits: (value: Sum, sum: Sum, column: number) => boolean,
  ): Match {
    let terms = 0;
    const columns = this.#numbersIn(row).filter((column) => {
      const value = numberIn(row, column);
      const sum = others(column);
      if (value[2] === 0 || sum[2] < 2 || !fits(value, sum, column)) return false;
      terms = Math.max(terms, sum[2]);
      return true;
    });
    return { columns, terms };
  }

  /** Whether a row with no label is a total by its sums alone. */
  #isLikely(row: SampleRow, { columns, terms }: Match): boolean {
    const cells = trimmedCells(row);
    const digits = columns.reduce((count, column) => count + significantDigits(cells[column] as string), 0);
    // A row that begins with its own id or date is data, and 1, 2 and 3 are no sum.
    if (sortOf(cells[0] ?? '') >= 0 && !(columns[0] === 0 && columns.length > 1 && terms > 2)) return false;
    return 2 * columns.length >= this.#numbersIn(row).length ? terms > 2 || digits > 1 : terms > 2 && digits > 3;
  }

  /** The first row, if it adds up all the others, or is labelled and adds up those above the next label. */
  findAtTop(lastLine: number): SampleRow | undefined {
    const [top, ...below] = this.#sample;
    if (!top) return undefined;
    const isLabelled = namesTotal(top);
    const all = this.#match(
      top,
      (column) => plus(this.#sum(column), numberIn(top, column), -1),
      (value, sum, column) =>
        MARKS.some((mark) =>
          lastLine <= this.#line
            ? isSum(value, sum, mark)
            : isTotalLabel(labelOf(top)) && exceeds(value[mark], sum[mark], numberIn(below[0], column)[mark]),
        ),
    );
    if (!isLabelled) {
      // In a short list sorted by size, the first may well equal the rest.
      const digits = all.columns.map((column) => significantDigits(top.cells[column] as string));
      return all.terms > 2 && digits.reduce((a, b) => a + b) > 2 && this.#isLikely(top, all) ? top : undefined;
    }
    const group = below.slice(0, Math.max(0, below.findIndex(namesTotal)));
    const first = this.#match(
      top,
      (column) => group.reduce<Sum>((sum, row) => plus(sum, numberIn(row, column)), [0, 0, 0]),
      (value, sum) => MARKS.some((mark) => isSum(value, sum, mark)),
    );
    const count = Math.max(all.columns.length, first.columns.length);
    return count > 0 && (isTotalLabel(labelOf(top)) || 2 * count >= this.#numbersIn(top).length) ? top : undefined;
  }

  /** The sum of a column without the rows of `tail` from `at` on. */
  #sumAbove(tail: readonly SampleRow[], at: number, column: number): Sum {
    const later = tail.slice(at).filter(({ line }) => line <= this.#line);
    return later.reduce((left, row) => plus(left, numberIn(row, column), -1), this.#sum(column));
  }

  /** Whether a row is labelled as a mean, and at least half of its numbers are the means of the rows above. */
  #holdsMeans(tail: readonly SampleRow[], at: number): boolean {
    const row = tail[at] as SampleRow;
    const label = labelOf(row);
    if (!isMeanLabel(label)) return false;
    const cells = trimmedCells(row);
    const first = cells.findIndex(isFilled);
    const numbers = this.#numbersIn(row);
    if (row.line > this.#line) {
      // The means of a long file are not known. But among so many rows, a rating would have come before.
      const recurs = (other: SampleRow) => other.line < row.line && other.cells[first]?.trim() === label;
      return cells[first] === label && numbers.length > 0 && !this.#sample.some(recurs) && !tail.some(recurs);
    }
    const { columns } = this.#match(
      row,
      (column) => this.#sumAbove(tail, at, column),
      (_, sum, column) => MARKS.some((mark) => isMean(cells[column] as string, sum, mark)),
    );
    // A row that begins with its own id or date is data.
    return (
      (cells[first] === label || columns[0] === first) && columns.length > 0 && 2 * columns.length >= numbers.length
    );
  }

  #matchAbove(tail: readonly SampleRow[], at: number): Match {
    const isAdded = (tail[at] as SampleRow).line <= this.#line;
    return this.#match(
      tail[at] as SampleRow,
      (column) => this.#sumAbove(tail, at, column),
      (value, sum, column) => {
        const previous = numberIn(tail[at - 1], column);
        return MARKS.some((mark) =>
          !isAdded
            ? exceeds(value[mark], sum[mark], previous[mark])
            : isSum(value, sum, mark) && !(sum[2] === 2 && isThirdStep(previous[mark], value[mark])),
        );
      },
    );
  }

  /** The first of the table's last rows from which on there are only totals and notes. */
  findIn<Row extends SampleRow>(tail: readonly Row[]): Row | undefined {
    let found: Row | undefined;
    let onlyNotesFollow = true;
    for (let at = tail.length - 1; at >= 0; at--) {
      const row = tail[at] as Row;
      const label = labelOf(row);
      const isLabelled = isTotalLabel(label);
      // The rows below a subtotal are data, unless a total ends them.
      if (!onlyNotesFollow && (!isLabelled || (!found && SUBTOTAL.test(label)))) continue;
      const numbers = this.#numbersIn(row);
      const match = this.#matchAbove(tail, at);
      const byLabel = onlyNotesFollow && label === trimmedCells(row).find(isFilled) && numbers.length > 0;
      const isTotal = isLabelled
        ? byLabel || match.columns.length > 0
        : this.#isLikely(row, match) || this.#holdsMeans(tail, at);
      if (isTotal || (onlyNotesFollow && row.line === this.subtotals[0]?.line)) found = row;
      else if (numbers.length > 0) onlyNotesFollow = false;
    }
    return found;
  }
}
