import { isBytes } from '../../base/bytes.js';
import { CopyError, messageOf } from '../../base/error.js';
import { defaultName } from '../../codec/columns.js';
import { rowLimit } from '../../codec/dialect.js';
import { type Problem, problemError } from '../../codec/errors.js';
import { isObjectRow, type PackedCells, RowPacker, type RowSource } from '../../codec/row-packer.js';
import { RowReader } from '../../codec/row-source.js';
import { parseTypeName } from '../../codec/types.js';
import type { Batch } from '../../core/batch.js';
import { checksum } from '../../core/stateless.js';
import type { BadRow } from '../../detect/file.js';
import { isList, namesOf } from '../../detect/names.js';
import type { Table } from '../table.js';
import { type NewColumn, newColumnNames } from './create.js';
import { type Feed, type ImportContext, linesOnly, type RowOrigins } from './feed.js';
import { createLayout, type Layout } from './layout.js';
import { type RowShape, RowShapes } from './row-shapes.js';
import { ValueGuess } from './value-guess.js';

function rowText(row: unknown): string {
  const readable = (_: string, value: unknown) =>
    typeof value === 'bigint' ? String(value) : isBytes(value) ? [...value] : value;
  try {
    return JSON.stringify(row, readable) ?? String(row);
  } catch {
    return '';
  }
}

const linesFrom = (first: number) => linesOnly((row) => first + row);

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

const NOTHING = Symbol('no row');
const NO_NAMES = { code: '22P04', reason: 'the row has no values to create the table from' };
// Bad rows wait in memory until there is a table.
const MAX_BAD_FIRST_ROWS = 1000;

export class RowFeed implements Feed {
  readonly totalBytes = undefined;
  bytes = 0;
  crc32c = 0;
  layout: Layout | undefined;
  readonly #context: ImportContext;
  readonly #reader: RowReader;
  #shapes: RowShapes | undefined;
  #current: { shape: RowShape; packer: RowPacker; layout: Layout } | undefined;
  #table: Table | undefined;
  #cells: PackedCells | undefined;
  #line = 0;
  #more = true;
  /** The source is not read while one of these waits: a row of another shape, or a bad one. */
  #waiting: unknown = NOTHING;
  readonly #bad: BadRow[] = [];
  #created: { names: Map<string, string | null>; guesses: Map<string, ValueGuess> } | undefined;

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
    const targets = newColumnNames(keys, this.#context);
    const names = targets.filter((name) => name !== null);
    this.#created = {
      names: new Map(keys.map((key, index) => [key, targets[index] ?? null])),
      guesses: new Map(names.map((name) => [name, new ValueGuess()])),
    };
    return names;
  }

  guessedColumns(): NewColumn[] {
    return [...(this.#created?.guesses ?? [])].map(([name, { type }]) => ({ name, type }));
  }

  async open(table: Table): Promise<void> {
    const { options } = this.#context;
    const renamed =
      this.#created && !isList(options.columns) ? Object.fromEntries(this.#created.names) : options.columns;
    this.#table = table;
    this.#shapes = new RowShapes(table, { ...options, columns: renamed });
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
    if (shape && 'code' in shape) return this.#refuse(row, { ...shape, line: ++this.#line });
    if (!shape || shape !== this.#current?.shape) {
      this.#waiting = row;
      return false;
    }
    const { packer } = this.#current;
    const problem = packer.add(this.#created ? this.#guessFrom(row, shape) : row, ++this.#line);
    return problem ? this.#refuse(row, problem) : !packer.isFull;
  }

  #refuse(row: unknown, problem: Problem): false {
    this.#bad.push({ problem, text: rowText(row), fatal: problem.code === '54000' });
    return false;
  }

  /** The new table's columns are text until the end, so each value goes as its own text form. */
  #guessFrom(row: unknown, { targets, keys }: RowShape): unknown {
    const asText = (value: unknown, index: number) =>
      this.#created?.guesses.get(targets[index] ?? '')?.add(value) ?? value;
    if (Array.isArray(row)) return row.map(asText);
    return isObjectRow(row)
      ? Object.fromEntries(keys.map((key, index) => [key, asText(Object.hasOwn(row, key) ? row[key] : null, index)]))
      : row;
  }

  #start(shape: RowShape): void {
    const { owner, options } = this.#context;
    const whole = createLayout(this.#context, this.#table as Table, shape.targets);
    // Only the values that will be loaded are turned into text, so the batch has just those.
    const used = whole.columns.flatMap(({ source, column }) =>
      typeof source === 'number' ? [{ source, column }] : [],
    );
    const direct = used.length === shape.targets.length;
    const renumbered = whole.columns.map((filled, index) =>
      typeof filled.source === 'number' ? { ...filled, source: index } : filled,
    );
    this.#current?.packer.close();
    this.#current = {
      shape,
      layout: (this.#shapes as RowShapes).widen(shape, renumbered),
      packer: new RowPacker(owner, {
        columns: used.map(({ column }) => ({
          name: column.name,
          type: this.#created ? parseTypeName('text') : column.type,
        })),
        keys: used.map(({ source }) => shape.keys[source] as string),
        refuseOtherKeys: false,
        positions: direct ? undefined : { length: shape.targets.length, of: used.map(({ source }) => source) },
        maxRowBytes: rowLimit(options.maxRowBytes),
      }),
    };
  }

  async next(): Promise<Batch | BadRow | null> {
    for (;;) {
      const current = this.#current;
      const [cells, waiting] = [current?.packer.cells(), this.#waiting];
      const batch = current?.packer.take();
      if (batch) return this.#count(batch, cells, current?.layout);
      const bad = this.#bad.shift();
      if (bad) return bad;
      this.#waiting = NOTHING;
      if (waiting !== NOTHING) {
        const shape = this.#shapes?.of(waiting, current?.shape);
        if (shape && !('code' in shape)) this.#start(shape);
        if (!this.#accept(waiting)) continue;
      }
      if (this.#more) this.#more = await this.#reader.gather(this.#accept);
      else if (waiting === NOTHING) return null;
    }
  }

  #count(batch: Batch, cells: PackedCells | undefined, layout: Layout | undefined): Batch {
    const text = batch.inputFrom(0);
    this.bytes += text.length;
    this.crc32c = checksum(text, this.crc32c);
    this.#cells = cells;
    this.layout = layout;
    return batch;
  }

  origins(batch: Batch, from: number, to: number, withText: boolean): RowOrigins {
    const [lines, cells] = [linesFrom(batch.line(from)), this.#cells];
    if (!withText || !cells) return lines;
    return {
      line: lines.line,
      text: (row) => JSON.stringify(cells.row(from + row)),
      cell: (row, source) => cells.row(from + row)[source],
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
