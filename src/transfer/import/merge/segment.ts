// A few megabytes of rows that are judged and written together, and the values in them.
import type { Kind } from '../../../core/kinds.js';
import { oidOf } from '../../../schema/types.js';
import type { TargetColumn } from '../../catalog/table.js';
import type { LoadContext } from '../context.js';
import { groupByStatement, type Piece, type PieceRow, shareStatement } from '../piece.js';
import { arrayTexts } from './array-texts.js';
import {
  binaryFields,
  type ColumnFields,
  columnArray,
  type Fields,
  numberArray,
  type Run,
  runsOf,
  textFields,
} from './column-arrays.js';

export interface Row extends PieceRow {
  /** Its place in the segment, by which queries name it. */
  n: number;
}

export const columnsOf = ({ piece }: PieceRow): TargetColumn[] => piece.layout.columns.map(({ column }) => column);

const placeOf = ({ piece }: PieceRow, column: TargetColumn) =>
  piece.layout.columns.findIndex((filled) => filled.column === column);

/** The type of a column's parameter. Arrays do not nest, so a column of arrays goes as text on either wire. */
export const sentAs = ({ piece }: PieceRow, { type }: TargetColumn): Kind =>
  piece.wire === 'binary' && !type.array ? type.kind : 'text';

/** Whether the piece has the column's binary form, and not its text. */
const isTyped = ({ wire, arraysAsText }: Piece, { type }: TargetColumn) =>
  wire === 'binary' && type.known && !(type.array && arraysAsText);

export class Segment {
  /** One for each set of columns and wire. Only a table that refers to itself can have several. */
  readonly groups: Row[][];
  readonly #fields = new Map<Piece, Fields>();
  readonly #wholeColumns = new Map<TargetColumn, Uint8Array>();
  readonly #runs: Run[];
  #wholeNumbers: Uint8Array | undefined;

  constructor(
    readonly context: LoadContext,
    readonly rows: Row[],
    /** Whether the rows were encoded for INSERT, which has the binary format's framing on either wire. */
    readonly inserts: boolean,
  ) {
    this.#runs = runsOf(rows);
    const isOneGroup =
      rows.length > 0 && this.#runs.every(({ piece }) => shareStatement(piece, (rows[0] as Row).piece));
    this.groups = isOneGroup ? [rows] : (groupByStatement(rows) as Row[][]);
  }

  /** The first row of each group. */
  get samples(): Row[] {
    return this.groups.map(([first]) => first as Row);
  }

  /** Some of the rows, in their order, by group. */
  group(rows: readonly Row[]): (readonly Row[])[] {
    if (rows.length === 0) return [];
    return this.groups.length === 1 ? [rows] : (groupByStatement(rows) as Row[][]);
  }

  /** Whether a query can be given this row's value of the column. */
  canSend(row: Row, column: TargetColumn): boolean {
    const { wire, layout } = row.piece;
    if (placeOf(row, column) < 0 || (layout.defaultMarker && column.hasDefault)) return false;
    return this.inserts || wire === 'text' || (column.type.known && !column.type.array);
  }

  /** Whether rows that were encoded for INSERT are also what a COPY takes. */
  get canCopy(): boolean {
    return this.#runs.every(({ piece }) => piece.layout.columns.every(({ column }) => isTyped(piece, column)));
  }

  canSendAll(column: TargetColumn): boolean {
    return this.samples.every((row) => this.canSend(row, column));
  }

  readonly #fieldsOf = (piece: Piece): Fields => {
    const split = piece.wire === 'text' && !this.inserts ? textFields : binaryFields;
    const fields = this.#fields.get(piece) ?? split(piece, piece.layout.columns.length);
    this.#fields.set(piece, fields);
    return fields;
  };

  /** For rows of one group, in their order. */
  array(rows: readonly Row[], column: TargetColumn): Uint8Array {
    const first = rows[0] as Row;
    const isWhole = rows.length === this.rows.length;
    const made = isWhole && this.#wholeColumns.get(column);
    if (made) return made;

    const [place, columns] = [placeOf(first, column), new Map<Piece, ColumnFields>()];
    const fieldsOf = (piece: Piece): ColumnFields => {
      const isBinaryArray = column.type.array && isTyped(piece, column);
      const fields =
        columns.get(piece) ??
        (isBinaryArray ? [arrayTexts(this.context, piece, place), 0] : [this.#fieldsOf(piece), place]);
      columns.set(piece, fields);
      return fields;
    };
    const array = columnArray(isWhole ? this.#runs : runsOf(rows), fieldsOf, oidOf(sentAs(first, column)));
    if (isWhole) this.#wholeColumns.set(column, array);
    return array;
  }

  /** The rows' `n`, as `array` gives a column. */
  numbers(rows: readonly Row[]): Uint8Array {
    if (rows.length < this.rows.length) return numberArray(rows);
    this.#wholeNumbers ??= numberArray(rows);
    return this.#wholeNumbers;
  }

  /** Makes the arrays now, while the server is busy with the segment before. */
  prepare(): void {
    if (!this.inserts || this.groups.length !== 1) return;
    for (const column of columnsOf(this.rows[0] as Row)) this.array(this.rows, column);
  }

  /** For rows of one group: a function that gives a row's field, its length included. */
  fieldReader(sample: Row, column: TargetColumn): (row: Row) => Uint8Array {
    const place = placeOf(sample, column);
    return ({ piece, index }) => {
      const { bytes, starts, stride } = this.#fieldsOf(piece);
      return bytes.subarray(starts[index * stride + place], starts[index * stride + place + 1]);
    };
  }

  /** For rows of one group. */
  nullsIn(rows: readonly Row[], column: TargetColumn): Row[] {
    const place = placeOf(rows[0] as Row, column);
    return rows.filter(({ piece, index }) => {
      const { view, starts, stride } = this.#fieldsOf(piece);
      return view.getInt32(starts[index * stride + place] as number) < 0;
    });
  }
}

const rowStart = ({ rowEnds }: Piece, index: number) => rowEnds?.[index - 1] ?? 0;

export const sizeOf = ({ piece, index }: PieceRow): number => rowStart(piece, index + 1) - rowStart(piece, index);

/** The bytes of the rows, in as few parts as their places allow. */
export function* bytesOf(rows: readonly PieceRow[]): Generator<Uint8Array> {
  for (const { piece, from, to } of runsOf(rows))
    yield piece.bytes.subarray(rowStart(piece, from), rowStart(piece, to));
}
