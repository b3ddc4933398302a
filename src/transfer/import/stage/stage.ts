// The rows of one segment, numbered from 0, as a relation that queries can read.
//
// A segment of over a megabyte is copied into a temporary table. A smaller one is passed to each query as arrays, and so is
// every segment where there can be no such table. Either way the relation has a column `n`, and a slot for each way in
// which a column's values came:
//
//   n | mask | b0 int8 | b1 date    | t1 text      b is the binary form, and t is text for the server to read.
//   0 | 11   | 7       | 2024-03-15 |              The mask has a byte for each column of the table:
//   1 | 11   | 8       |            | yesterday    1 if the row has a value for it, and 0 if it lacks that key.
//   2 | 10   | 9       |            |              It is 2 for an ORM's default, which only an insert stores.
//
// No slot has a constraint, so no value can fail the COPY.
import { decodeText, NO_BYTES, toHex, viewOf } from '../../../base/bytes.js';
import type { Parameter } from '../../../drivers/driver.js';
import type { TargetColumn } from '../../catalog/table.js';
import { sameColumns } from '../layout.js';
import type { PieceRow } from '../piece.js';
import { arraysSql } from './arrays.js';
import type { Rows } from './rows.js';
import type { StageTable } from './stage-table.js';
import {
  DEFAULTED,
  fitsCopy,
  LACKS,
  MASK_AT,
  NUMBER_AT,
  type Run,
  rowStart,
  type Slot,
  type Source,
  type StagedPiece,
} from './staged-piece.js';
import type { Target } from './target.js';

function filterSql(rows: Rows, total: number): string {
  if (rows.length === total) return 'true';
  const first = rows[0] ?? 0;
  const last = rows.at(-1) ?? -1;
  const span = last - first + 1;
  if (16 * rows.length < span) return `n = ANY ('{${rows}}'::pg_catalog.int4[])`;
  const range = `n BETWEEN ${first} AND ${last}`;
  if (rows.length === span) return range;
  const bits = new Uint8Array((span >> 3) + 1);
  for (const n of rows) (bits[(n - first) >> 3] as number) |= 1 << ((n - first) & 7);
  // The planner takes <> to keep nearly all rows, and too low an estimate would cost far more than too high a one.
  const bit = `pg_catalog.get_bit(pg_catalog.decode('${toHex(bits)}', 'hex'), n - ${first})`;
  return `${range} AND CASE WHEN ${range} THEN ${bit} END <> 0`;
}

export class Stage {
  count = 0;
  /** Set once the rows are in it. */
  table: StageTable | undefined;
  /** Whether the cells came in binary form, so that the core has not held them to their columns' types. */
  hasUnreadValues = false;
  longestRow = 0;
  /** Too large for all its columns to go with each query. */
  isLarge = false;
  /** Whether one COPY could take its rows to the target as they are. */
  fitsCopy = true;
  #all: Rows | undefined;
  #isOfOneSource = true;
  #piecesInTable = 0;
  #isFinished = false;
  /** By a column of `lookup`: the value that was found for each row. */
  readonly lookedUp = new Map<string, (string | null)[]>();
  readonly #pieces: StagedPiece[] = [];
  readonly #firsts: number[] = [];
  /** By a column's name. */
  readonly #columns = new Map<string, { slots: Slot[]; rows: number; hasOwn?: true; hasDefaulted?: true }>();

  /** `spareTable` is the temporary table that the stage may use. */
  constructor(
    readonly target: Target,
    readonly spareTable?: StageTable,
  ) {}

  /**
   * Copies any new rows into the temporary table, if the stage is large and may use one. With `forgets`, their bytes
   * are then freed.
   */
  async fillTable(forgets = false): Promise<void> {
    if (!this.isLarge || !this.spareTable) return;
    if (!this.table) this.spareTable.clear();
    this.table = this.spareTable;
    while (this.#piecesInTable < this.#pieces.length) {
      const piece = this.#pieces[this.#piecesInTable++] as StagedPiece;
      await this.table.write(piece, (n) => this.row(n), forgets ? piece.recycle : undefined);
      if (forgets) Object.assign(piece, { bytes: NO_BYTES, rowEnds: undefined, recycle: undefined });
    }
  }

  /** For a stage that has all its rows, and has turned out to need its table. Call it outside any savepoint. */
  async moveToTable(): Promise<void> {
    await this.fillTable();
    await this.finishTable();
  }

  /** Call it after the last row. */
  async finishTable(): Promise<void> {
    if (!this.table || this.#isFinished) return;
    this.#isFinished = true;
    await this.table.finish((column) => this.slotsOf(column));
  }

  get pieces(): readonly StagedPiece[] {
    return this.#pieces;
  }

  get all(): Rows {
    if (this.#all?.length === this.count) return this.#all;
    this.#all = new Int32Array(this.count);
    for (let n = 0; n < this.count; n++) this.#all[n] = n;
    return this.#all;
  }

  add(piece: StagedPiece): void {
    const view = viewOf(piece.bytes);
    const { rows, rowEnds, slots, lacking } = piece;
    const { count } = this;
    const ends = rowEnds as Uint32Array;
    let longest = this.longestRow;
    for (let row = 0, start = 0; row < rows; row++) {
      const end = ends[row] as number;
      view.setInt32(start + NUMBER_AT, count + row);
      if (end - start > longest) longest = end - start;
      start = end;
    }
    this.longestRow = longest;
    for (const slot of slots) {
      if (!slot.column) continue;
      const entry = this.#columns.get(slot.column.name) ?? { slots: [], rows: 0 };
      this.#columns.set(slot.column.name, entry);
      if (!entry.slots.some(({ name }) => name === slot.name)) entry.slots.push(slot);
      if (!lacking.includes(slot.column)) entry.rows += rows;
      const defaulted = piece.defaulted.get(slot.column.name);
      if (defaulted) entry.hasDefaulted = true;
      if (defaulted !== 'all') entry.hasOwn = true;
    }
    const first = this.#pieces[0] ?? piece;
    this.fitsCopy &&= fitsCopy(piece) && sameColumns(piece.layout, first.layout);
    this.#isOfOneSource &&= piece.source === first.source;
    this.hasUnreadValues ||= piece.layout.binary;
    this.#pieces.push(piece);
    this.#firsts.push(this.count);
    this.count += rows;
  }

  /** The columns that any row has a value for, in the table's order. */
  get supplied(): TargetColumn[] {
    return this.target.table.columns.filter(this.supplies);
  }

  /** Those of them that an update sets. */
  get assigned(): TargetColumn[] {
    return this.supplied.filter((column) => this.target.assigns(column) && this.#columns.get(column.name)?.hasOwn);
  }

  readonly supplies = ({ name }: TargetColumn): boolean => this.#columns.has(name);

  readonly alwaysSupplies = ({ name }: TargetColumn): boolean => this.#columns.get(name)?.rows === this.count;

  /** Whether each row has a value that may replace a stored one, which an ORM's default may not. */
  readonly alwaysReplaces = (column: TargetColumn): boolean =>
    this.alwaysSupplies(column) && !this.#columns.get(column.name)?.hasDefaulted;

  slotsOf({ name }: TargetColumn): readonly Slot[] {
    return this.#columns.get(name)?.slots ?? [];
  }

  #placeOf(n: number): number {
    let low = 0;
    let high = this.#firsts.length - 1;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((this.#firsts[middle] as number) <= n) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  row(n: number): PieceRow & { piece: StagedPiece } {
    const place = this.#placeOf(n);
    return { piece: this.#pieces[place] as StagedPiece, index: n - (this.#firsts[place] as number) };
  }

  line(n: number): number {
    const { piece, index } = this.row(n);
    return piece.origins.line(index);
  }

  sourceOf(n: number): Source {
    return (this.#pieces[this.#isOfOneSource ? 0 : this.#placeOf(n)] as StagedPiece).source;
  }

  /** Each source that has rows here, with the number after its last. */
  get sources(): [Source, end: number][] {
    return [...new Map(this.#pieces.map(({ source, rows }, at) => [source, (this.#firsts[at] as number) + rows]))];
  }

  has(n: number, column: TargetColumn): boolean {
    if (this.alwaysSupplies(column) || !this.supplies(column)) return this.supplies(column);
    return this.#maskOf(n, column) !== LACKS;
  }

  replaces(n: number, column: TargetColumn): boolean {
    return this.alwaysReplaces(column) || (this.has(n, column) && this.#maskOf(n, column) !== DEFAULTED);
  }

  #maskOf(n: number, { name }: TargetColumn): number | undefined {
    const { piece, index } = this.row(n);
    return piece.bytes[rowStart(piece, index) + MASK_AT + this.target.placeOf(name)];
  }

  /** Whether an upsert can take the row. The server tests the row that it proposes, defaults and all, before it looks for a conflict. */
  mayPropose(n: number): boolean {
    // A view shows nothing of its table's constraints.
    return this.target.table.kind !== 'v' && this.target.tested.every((column) => this.has(n, column));
  }

  /** For a row that came as text: its values by column, as `validate` gets them. */
  texts(n: number): Record<string, string | null> {
    const { piece, index } = this.row(n);
    const view = viewOf(piece.bytes);
    const entries: [string, string | null][] = [];
    let at = rowStart(piece, index) + 2;
    for (const { column } of piece.slots) {
      const length = view.getInt32(at);
      const text = length < 0 ? null : column && decodeText(piece.bytes.subarray(at + 4, at + 4 + length));
      at += 4 + Math.max(length, 0);
      if (!column || !this.has(n, column) || Object.hasOwn(this.target.context.options.set ?? {}, column.name))
        continue;
      entries.push([
        column.name,
        this.lookedUp.has(column.name) ? (this.lookedUp.get(column.name)?.[n] ?? null) : (text ?? null),
      ]);
    }
    return Object.fromEntries(entries);
  }

  runs(rows: Rows): Run[] {
    if (rows.length === this.count) return this.#pieces.map((piece) => ({ piece, from: 0, to: piece.rows }));
    const runs: Run[] = [];
    for (let at = 0; at < rows.length; ) {
      const { piece, index } = this.row(rows[at] as number);
      let to = index + 1;
      for (at++; to < piece.rows && rows[at] === (rows[at - 1] as number) + 1; at++) to++;
      runs.push({ piece, from: index, to });
    }
    return runs;
  }

  /** Some of the rows, with `n` and these slots. They come in their order, since the table is only ever appended to. */
  relationSql(rows: Rows, slots: readonly Slot[], parameter: (value: Parameter) => string): string {
    if (!this.table) return arraysSql(this.target.context, rows, this.runs(rows), slots, parameter);
    return `(SELECT * FROM ${this.table.sql} WHERE ${filterSql(rows, this.count)})`;
  }

  /** Call it before queries about these rows, and outside any savepoint. */
  async willRead(rows: Rows): Promise<void> {
    if (8 * rows.length < this.count) await this.table?.willReadFew();
  }
}
