// The entries of the typed rows format. A sender reads a file and sends its rows in this format, so that the receiver
// gets the same rows without having the file. docs/protocols.md describes the bytes.
import type { Problem } from '../../base/problem.js';
import type { Warning } from '../../base/warnings.js';
import type { Spelling } from '../../core/spelling.js';
import type { Header } from '../../schema/matcher.js';

/** No text begins with a zero byte. The version follows as one byte. */
export const SIGNATURE = '\0PGROWS';
export const VERSION = 1;

/** The lengths of a frame's note and of its text. */
export const LENGTHS_BYTES = 8;
export const MAX_NOTE_BYTES = 1024 * 1024;

export interface Start extends Header {
  type: 'start';
  /** Of the file that was read. */
  format: 'csv' | 'text' | 'xlsx';
  rules: 'spreadsheet' | 'copy';
  delimiter: string;
  /** What a file of its rejected records must begin with. */
  text: string;
}

/** What the file has shown of one column. All else about its spelling follows from the receiver's own table. */
export interface ColumnStyle extends Pick<Spelling, 'decimal' | 'dateOrder' | 'currency' | 'hasOwnNull'> {
  cell: number;
  /** Its text may be written as ="00123". */
  wrapped?: boolean | undefined;
}

/** For the rows that follow. */
export interface StylesEntry {
  type: 'styles';
  styles: ColumnStyle[];
}

export interface Row {
  type: 'row';
  line: number;
  cells: (string | null)[];
  /** The cells that a workbook stores as a number or a date, and not as text. */
  exact: number[];
  /** The cells that show an error, or a formula with no value. */
  errorCells: number[];
  /** The record as a reject shows it. */
  text: string;
}

/** A record that could not be cut into the file's columns. */
export interface BadRecord extends Pick<Problem, 'code' | 'reason' | 'hint' | 'value'> {
  type: 'bad';
  line: number;
  /** The column at fault. */
  cell?: number | undefined;
  fatal?: boolean | undefined;
  text: string;
  /** As in a row, among the cells of `text`. It is not sent. */
  exact?: readonly number[] | undefined;
}

export interface End {
  type: 'end';
  warnings: Warning[];
}

export type Entry = Start | StylesEntry | Row | BadRecord | End;

/** In runs, since a step of an async iterator costs more than a row does. */
export type Entries = AsyncIterable<Entry[]> | Iterable<Entry[]>;

/** A cell of a frame of rows is -1 for NULL, or else its length times `CELL_FLAGS`, plus its flags. */
export const EXACT = 1;
export const ERROR_CELL = 2;
export const CELL_FLAGS = 4;
