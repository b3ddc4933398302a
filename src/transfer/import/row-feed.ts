import { CopyError, messageOf } from '../../base/error.js';
import { type Problem, problemError } from '../../base/problem.js';
import type { Batch } from '../../core/batch.js';
import { rowLimit } from '../../formats/copy/dialect.js';
import type { PackedCells } from '../../formats/rows/packed-cells.js';
import { isObjectRow, RowPacker, type RowSource } from '../../formats/rows/row-packer.js';
import { hasKey, type RowShape, RowShapes } from '../../formats/rows/row-shapes.js';
import { RowReader } from '../../formats/rows/row-source.js';
import { isTypedArray, plainText, ValueGuess } from '../../formats/rows/value-guess.js';
import type { BadRow } from '../../formats/table.js';
import { defaultName } from '../../schema/columns.js';
import { isList, namesOf } from '../../schema/names.js';
import { TEXT_TYPE } from '../../schema/types.js';
import type { NewColumn } from './create/create.js';
import { NewTable } from './create/new-table.js';
import { type Feed, type FeedContext, type ImportContext, linesFrom, type RowOrigins } from './feed.js';
import { createLayout, type Layout } from './layout.js';
import { MissingKeys } from './missing-keys.js';
import { checkTransformed, isTransformed } from './transform.js';

function rowText(row: unknown): string {
  const readable = (_: string, value: unknown) =>
    typeof value === 'bigint' ? String(value) : isTypedArray(value) ? [...value] : value;
  try {
    return JSON.stringify(row, readable) ?? String(row);
  } catch {
    return '';
  }
}

/** The names that a row would give to the columns of a new table. */
function namesIn(row: unknown): string[] {
  if (Array.isArray(row)) return row.map((_, index) => defaultName(index));
  return isObjectRow(row) ? Object.keys(row) : [];
}

/** Reading a row runs the caller's code, if it has getters. */
function rowFailure(cause: unknown, line: number): CopyError {
  if (cause instanceof CopyError) return cause;
  return problemError({ code: 'SOURCE_FAILED', reason: `the row could not be read: ${messageOf(cause)}`, line, cause });
}

/** For each of a shape's values, what turns it into text, if its column's type does not. */
type Spellers = (((value: unknown) => unknown) | undefined)[];

function respell(row: unknown, keys: readonly string[], spellers: Spellers): unknown {
  const spell = (value: unknown, index: number) => spellers[index]?.(value) ?? value;
  if (Array.isArray(row)) return row.map(spell);
  if (!isObjectRow(row)) return row;
  return Object.fromEntries(keys.flatMap((key, index) => (hasKey(row, key) ? [[key, spell(row[key], index)]] : [])));
}

/** What is kept of a batch's rows, since the caller may reuse its objects. */
interface KeptRows {
  cells: PackedCells;
  /** For objects: the key of each cell, and the keys that each row had. */
  cellKeys: readonly string[];
  rowKeys: readonly (readonly string[])[];
}

function keptText({ cells, cellKeys, rowKeys }: KeptRows, row: number): string {
  const [values, keys] = [cells.row(row), rowKeys[row]];
  if (!keys) return JSON.stringify(values);
  const byKey = new Map(cellKeys.map((key, index) => [key, values[index]]));
  return JSON.stringify(Object.fromEntries(keys.map((key) => [key, byKey.get(key)])));
}

const NOTHING = Symbol('no row');
const NO_NAMES = { code: '22P04', reason: 'the row has no values to create the table from' };
// Bad rows wait in memory until there is a table.
const MAX_BAD_FIRST_ROWS = 1000;

interface Opened {
  context: FeedContext;
  missing: MissingKeys;
}

interface Packing {
  shape: RowShape;
  packer: RowPacker;
  cellKeys: readonly string[];
  layout: Layout;
  spellers: Spellers | undefined;
}

export class RowFeed implements Feed {
  readonly totalBytes = undefined;
  bytes = 0;
  crc32c = 0;
  layout: Layout | undefined;
  readonly #context: ImportContext;
  readonly #reader: RowReader;
  #shapes: RowShapes | undefined;
  #current: Packing | undefined;
  #opened: Opened | undefined;
  #kept: KeptRows | undefined;
  /** Of the objects in the packer. */
  #rowKeys: (readonly string[])[] = [];
  #line = 0;
  #more = true;
  /** The source is not read while one of these waits: a row of another shape, or a bad one. */
  #waiting: unknown = NOTHING;
  readonly #bad: BadRow[] = [];
  #created: { table: NewTable; guesses: Map<string, ValueGuess> } | undefined;

  constructor(context: ImportContext, rows: RowSource) {
    this.#context = context;
    this.#reader = new RowReader(rows, context.lease.signal);
  }

  /** The row stays waiting, to be loaded. */
  async #peek(): Promise<unknown> {
    while (this.#more && this.#waiting === NOTHING) this.#more = await this.#reader.gather(this.#accept);
    return this.#waiting;
  }

  /** Those of the first row that has any. The rows before it are bad. */
  async #firstNames(): Promise<string[]> {
    const mayPass = this.#context.options.onError === 'reject' ? MAX_BAD_FIRST_ROWS : 0;
    while (this.#bad.length <= mayPass) {
      const row = await this.#peek();
      if (row === NOTHING) break;
      const names = namesIn(row);
      if (names.length > 0) return names;
      this.#waiting = NOTHING;
      this.#refuse(row, { ...NO_NAMES, line: ++this.#line });
    }
    if (this.#bad[0]) throw problemError(this.#bad[0].problem);
    return [];
  }

  async proposeColumns(): Promise<string[]> {
    const { columns } = this.#context.options;
    const keys = isList(columns) ? namesOf(columns) : await this.#firstNames();
    this.#created = { table: new NewTable(this.#context, keys), guesses: new Map() };
    return this.#created.table.names;
  }

  guessedColumns(): NewColumn[] {
    return [...(this.#created?.guesses ?? [])].map(([name, { type }]) => ({ name, type }));
  }

  async open(context: FeedContext): Promise<void> {
    this.#opened = { context, missing: new MissingKeys(context) };
    this.#renewShapes(this.#opened);
  }

  #renewShapes({ context, missing }: Opened): void {
    this.#shapes = new RowShapes(context.table, this.#created?.table.options ?? context.options, missing);
  }

  /** Keys that a table which is being created has no column for yet. */
  #lateKeys(row: unknown): string[] {
    return (isObjectRow(row) && this.#created?.table.lateKeys(Object.keys(row))) || [];
  }

  /** False when the rows so far must be taken before another is added. */
  readonly #accept = (row: unknown): boolean => {
    const line = this.#line + 1;
    try {
      return this.#add(row);
    } catch (cause) {
      throw rowFailure(cause, line);
    }
  };

  #add(row: unknown): boolean {
    const shape = this.#shapes?.of(row, this.#current?.shape);
    if (shape && 'code' in shape && this.#lateKeys(row).length === 0)
      return this.#refuse(row, { ...shape, line: ++this.#line });
    if (!shape || shape !== this.#current?.shape) {
      this.#waiting = row;
      return false;
    }
    const { packer, spellers } = this.#current;
    const problem = packer.add(spellers ? respell(row, shape.keys, spellers) : row, ++this.#line);
    if (problem) return this.#refuse(row, problem);
    if (this.#shapes && shape !== this.#shapes.positional) this.#rowKeys.push(this.#shapes.lastKeys);
    return !packer.isFull;
  }

  #refuse(row: unknown, problem: Problem): false {
    this.#bad.push({ problem, text: rowText(row), fatal: problem.code === '54000' });
    return false;
  }

  /** A new table's columns are text until the end, and a transform takes text, so each value goes as its own text form. */
  #spellerOf(name: string | null): Spellers[number] {
    if (name === null) return undefined;
    const guesses = this.#created?.guesses;
    if (!guesses) return isTransformed(this.#context.options, name) ? plainText : undefined;
    const guess = guesses.get(name) ?? new ValueGuess();
    guesses.set(name, guess);
    return (value) => guess.add(value);
  }

  /** Gets ready for a row that the current shape will not do for. */
  async #reshape(row: unknown, opened: Opened): Promise<void> {
    const late = this.#lateKeys(row);
    if (late.length > 0) {
      await this.#created?.table.addKeys(opened.context, late);
      this.#renewShapes(opened);
    }
    const [shapes, current] = [this.#shapes as RowShapes, this.#current?.shape];
    const shape = shapes.of(row, current);
    if ('code' in shape) return;
    const keepsMore = await opened.missing.learnDefaults(shapes.lost(current, shape));
    this.#start(keepsMore ? (shapes.of(row, current) as RowShape) : shape, opened);
  }

  #start(shape: RowShape, { context, missing }: Opened): void {
    const { owner, options, table } = context;
    const whole = createLayout(context, table, shape.targets);
    const positional = shape === this.#shapes?.positional;
    if (positional) checkTransformed(options, whole);
    const spellers = shape.targets.map((name) => this.#spellerOf(name));
    // Only the values that will be loaded are turned into text, so the batch has just those.
    const used = whole.columns.flatMap(({ source, column }) =>
      typeof source === 'number' ? [{ source, column }] : [],
    );
    const direct = used.length === shape.targets.length;
    const renumbered = whole.columns.map((filled, index) =>
      typeof filled.source === 'number' ? { ...filled, source: index } : filled,
    );
    const cellKeys = used.map(({ source }) => shape.keys[source] as string);
    this.#current?.packer.close();
    this.#current = {
      shape,
      cellKeys,
      layout: positional ? { columns: renumbered, binary: false } : missing.layoutOf(renumbered),
      spellers: spellers.some(Boolean) ? spellers : undefined,
      packer: new RowPacker(owner, {
        columns: used.map(({ column, source }) => ({
          name: column.name,
          type: spellers[source] ? TEXT_TYPE : column.type,
        })),
        keys: cellKeys,
        refuseOtherKeys: false,
        positions: direct ? undefined : { length: shape.targets.length, of: used.map(({ source }) => source) },
        maxRowBytes: rowLimit(options.maxRowBytes),
        checksTextLate: options.onError !== 'reject',
      }),
    };
  }

  async next(): Promise<Batch | BadRow | null> {
    for (;;) {
      const current = this.#current;
      // Rows from a slow source may have come since, and must not go first.
      if (current?.packer.lateProblem) return { problem: current.packer.lateProblem, text: '', fatal: true };
      const [cells, waiting] = [current?.packer.cells(), this.#waiting];
      const batch = current?.packer.take();
      if (batch) return this.#count(batch, cells as PackedCells, current as Packing);
      if (current?.packer.lateProblem) continue;
      const bad = this.#bad.shift();
      if (bad) return bad;
      this.#waiting = NOTHING;
      if (waiting !== NOTHING) {
        await this.#reshape(waiting, this.#opened as Opened);
        if (!this.#accept(waiting)) continue;
      }
      if (this.#more) this.#more = await this.#reader.gather(this.#accept);
      else if (waiting === NOTHING) return null;
    }
  }

  #count(batch: Batch, cells: PackedCells, { cellKeys, layout }: Packing): Batch {
    this.bytes += batch.textBytes;
    this.crc32c = batch.checksum(this.crc32c);
    if (this.#reader.isGathering) cells.keep();
    this.#kept = { cells, cellKeys, rowKeys: this.#rowKeys };
    this.#rowKeys = [];
    this.layout = layout;
    return batch;
  }

  origins(batch: Batch, from: number, to: number, withText: boolean): RowOrigins {
    const [lines, kept] = [linesFrom(batch.line(from)), this.#kept];
    if (!withText || !kept) return lines;
    kept.cells.keep();
    return {
      line: lines.line,
      text: (row) => keptText(kept, from + row),
      cell: (row, source) => kept.cells.row(from + row)[source],
      // The pieces of a batch share its cells.
      textBytes: Math.ceil((batch.textBytes * (to - from)) / batch.rows),
      withoutText: () => lines,
    };
  }

  async restyle(): Promise<boolean> {
    return false;
  }

  close(): void {
    this.#reader.close();
  }
}
