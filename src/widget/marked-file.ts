// The CSV file that the widget writes: the download of bad rows, and what it sends after corrections on the page.
//
//   Line;Problem [v1 dmy comma];Article;Price;From
//   6;Price: Not a number;00422;on request;01/05/2024
//
// A few bad rows cannot show how their source wrote dates and numbers, so the mark in the second heading says it.
// The two columns of our own come first, where a row with too few cells cannot shift them into the data.
import type { FileDialect } from '../formats/file-dialect.js';

export type Cells = readonly (string | null)[];

export type Spelling = Pick<FileDialect, 'dateOrder' | 'decimal'>;

export const OWN_COLUMNS = 2;

// A Blob may go to disk, so the tab holds no more than this of the text.
const HELD_CHARACTERS = 1024 * 1024;

const MARK = /\[v1(?: (dmy|mdy|ymd))?(?: (point|comma))?\]$/;

export function markFor({ dateOrder, decimal }: Spelling): string {
  const mark = decimal === ',' ? 'comma' : decimal === '.' && 'point';
  return `[${['v1', dateOrder, mark].filter(Boolean).join(' ')}]`;
}

/** `undefined` if the headings are not those of a marked file. */
export function readMark(headings: readonly string[]): Spelling | undefined {
  const [mark, dateOrder, decimal] = MARK.exec(headings[1] ?? '') ?? [];
  if (!mark) return undefined;
  return { ...(dateOrder && { dateOrder }), ...(decimal && { decimal: decimal === 'comma' ? ',' : '.' }) } as Spelling;
}

/** Its rows may differ in length, as bad rows do, and the library's writer would refuse that. */
export class CsvFile {
  readonly #delimiter: string;
  /** The first tells a spreadsheet that it is UTF-8. */
  readonly #parts: BlobPart[] = ['\ufeff'];
  #held = '';

  constructor(delimiter = ',') {
    this.#delimiter = delimiter;
  }

  #quoted(cell: string | null): string {
    if (cell === null) return '';
    const needsQuotes = /^$|^\s|["\r\n\t;]|,[\s=+@-]/.test(cell) || cell.includes(this.#delimiter);
    return needsQuotes ? `"${cell.replaceAll('"', '""')}"` : cell;
  }

  add(cells: Cells): void {
    this.#held += `${cells.map((cell) => this.#quoted(cell)).join(this.#delimiter)}\n`;
    if (this.#held.length < HELD_CHARACTERS) return;
    this.#parts.push(new Blob([this.#held]));
    this.#held = '';
  }

  /** `more` is rows that were written elsewhere. */
  toFile(name: string, more?: CsvFile): File {
    const rest = more ? [...more.#parts.slice(1), more.#held] : [];
    return new File([...this.#parts, this.#held, ...rest], name, { type: 'text/csv' });
  }
}
