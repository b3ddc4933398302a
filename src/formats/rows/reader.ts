// Reads JavaScript arrays and objects as a table. Each row is copied as soon as it arrives, since the caller may reuse
// it. Rows of one shape go to the core together.
import { CopyError, messageOf } from '../../base/error.js';
import { type Problem, problemError } from '../../base/problem.js';
import type { Batch } from '../../core/batch.js';
import type { Owner } from '../../core/owner.js';
import type { Meter } from '../../input/meter.js';
import type { Matcher } from '../../schema/matcher.js';
import type { TimeOptions } from '../../schema/times.js';
import type { Guess } from '../../schema/type-guess.js';
import { TEXT_TYPE } from '../../schema/types.js';
import { linesFrom, type RowOrigins } from '../origins.js';
import { type BadRow, type Part, plainSchema, type Schema, type SchemaField, type TableReader } from '../table.js';
import type { Flattener } from './flattener.js';
import type { PackedCells } from './packed-cells.js';
import { isObjectRow, RowPacker } from './row-packer.js';
import { hasKey, type KeyCheck, type RowShape, RowShapes } from './row-shapes.js';
import type { RowGatherer } from './row-source.js';
import { isTypedArray, ValueGuess } from './value-guess.js';

/** Makes the row to load from the caller's, or says why that is bad. */
export type RowConverter = (row: unknown, line: number) => { row: object } | Problem;

export interface RowsSetup {
  owner: Owner;
  matcher: Matcher;
  flattener?: Flattener | undefined;
  meter: Meter;
  times: TimeOptions;
  maxRowBytes: number;
  checkKeys?: KeyCheck | undefined;
  /** Whether the first bad row is the last that will be read. */
  stopsAtBadRow: boolean;
  undefinedIsMissing?: boolean | undefined;
  convert?: RowConverter | undefined;
}

function rowText(row: unknown): string {
  const readable = (_: string, value: unknown) =>
    typeof value === 'bigint' ? String(value) : isTypedArray(value) ? [...value] : value;
  try {
    return JSON.stringify(row, readable) ?? String(row);
  } catch {
    return '';
  }
}

/** Reading a row runs the caller's code, if it has getters. */
function rowFailure(cause: unknown, line: number): CopyError {
  if (cause instanceof CopyError) return cause;
  return problemError({ code: 'SOURCE_FAILED', reason: `the row could not be read: ${messageOf(cause)}`, line, cause });
}

/** Replaces each value whose column has no type yet with its text, and adds the value to that column's type guess. */
function respell(row: unknown, { keys, positions }: RowShape, guesses: readonly (ValueGuess | undefined)[]): unknown {
  const spell = (value: unknown, index: number) => guesses[index]?.add(value) ?? value;
  if (Array.isArray(row)) {
    const spelled = [...row];
    if (row.length === positions?.length)
      for (const [index, at] of positions.of.entries()) spelled[at] = spell(row[at], index);
    return spelled;
  }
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
  const values = cells.row(row);
  const keys = rowKeys[row];
  if (!keys) return JSON.stringify(values);
  const byKey = new Map(cellKeys.map((key, index) => [key, values[index]]));
  return JSON.stringify(Object.fromEntries(keys.map((key) => [key, byKey.get(key)])));
}

function keptOrigins(kept: KeptRows, whole: Batch, batch: Batch): RowOrigins {
  const lines = linesFrom(batch.line(0));
  const { start } = batch;
  kept.cells.keep();
  return {
    line: lines.line,
    text: (row) => keptText(kept, start + row),
    cell: (row, cell) => kept.cells.row(start + row)[cell],
    // The slices of a batch share its cells.
    textBytes: Math.ceil((whole.textBytes * batch.rows) / whole.rows),
    withoutText: () => lines,
  };
}

const NOTHING = Symbol('no row');

interface Packing {
  shape: RowShape;
  schema: Schema;
  packer: RowPacker;
  guesses: (ValueGuess | undefined)[] | undefined;
}

export class RowsReader implements TableReader {
  readonly #rows: RowGatherer;
  readonly #setup: RowsSetup;
  readonly #shapes: RowShapes;
  readonly #guesses = new Map<string, ValueGuess>();
  #current: Packing | undefined;
  /** The keys of each object in the packer. */
  #rowKeys: (readonly string[])[] = [];
  #line = 0;
  #more = true;
  /** The source is not read while one of these waits: a row of another shape, or a bad one. */
  #waiting: unknown = NOTHING;
  readonly #bad: BadRow[] = [];

  constructor(rows: RowGatherer, setup: RowsSetup) {
    this.#rows = rows;
    this.#setup = setup;
    this.#shapes = new RowShapes(setup.matcher, setup.checkKeys);
  }

  /** False when the rows so far must be taken before another is added. */
  readonly #accept = (row: unknown, mayReshape = false): boolean => {
    const line = this.#line + 1;
    try {
      // A row that may reshape has waited, and was converted when it arrived.
      const converted = mayReshape ? undefined : this.#setup.convert?.(row, line);
      if (!converted) return this.#add(row, mayReshape);
      if ('row' in converted) return this.#add(converted.row, false);
      // Its text is left out, since it may have values that were to be encrypted.
      return this.#refuse({}, { ...converted, line: ++this.#line });
    } catch (cause) {
      throw rowFailure(cause, line);
    }
  };

  #add(given: unknown, mayReshape: boolean): boolean {
    const flat = this.#setup.flattener && isObjectRow(given) ? this.#setup.flattener.flatten(given) : undefined;
    if (flat && 'code' in flat) return this.#refuse(given, { ...flat, line: ++this.#line });
    const row = flat ? flat.row : given;
    const shape = this.#shapes.of(row, this.#current?.shape);
    if ('code' in shape) return this.#refuse(given, { ...shape, line: ++this.#line });
    if (shape !== this.#current?.shape && !mayReshape) {
      this.#waiting = given;
      return false;
    }
    const { packer, guesses } = shape === this.#current?.shape ? this.#current : this.#start(shape);
    const problem = packer.add(guesses ? respell(row, shape, guesses) : row, ++this.#line);
    if (problem) return this.#refuse(given, problem);
    if (!shape.positions) this.#rowKeys.push(this.#shapes.lastKeys);
    return !packer.isFull;
  }

  #refuse(row: unknown, problem: Problem): false {
    this.#bad.push({ problem, text: rowText(row), fatal: problem.code === '54000' });
    return false;
  }

  #guessOf(name: string): ValueGuess {
    if (!this.#guesses.has(name)) this.#guesses.set(name, new ValueGuess());
    return this.#guesses.get(name) as ValueGuess;
  }

  #start(shape: RowShape): Packing {
    const { owner, maxRowBytes, stopsAtBadRow, undefinedIsMissing, times } = this.#setup;
    const { columns, keys, positions } = shape;
    const guesses = columns.map(({ name, type }) => (type ? undefined : this.#guessOf(name)));
    this.#current?.packer.close();
    this.#current = {
      shape,
      schema: { ...plainSchema(columns.map(({ name }) => name)), keyed: !positions },
      guesses: guesses.some(Boolean) ? guesses : undefined,
      packer: new RowPacker(owner, {
        columns: columns.map(({ name, type }) => ({ name, type: type ?? TEXT_TYPE })),
        keys,
        refuseOtherKeys: false,
        positions: positions?.length === columns.length ? undefined : positions,
        maxRowBytes,
        checksTextLate: stopsAtBadRow,
        undefinedIsMissing,
        times,
      }),
    };
    return this.#current;
  }

  async next(): Promise<Part | BadRow | null> {
    for (;;) {
      const current = this.#current;
      // Rows from a slow source may have come since, and must not go first.
      if (current?.packer.lateProblem) return { problem: current.packer.lateProblem, text: '', fatal: true };
      const cells = current?.packer.cells();
      const waiting = this.#waiting;
      const batch = current?.packer.take();
      if (batch) return this.#partOf(batch, cells as PackedCells, current as Packing);
      if (current?.packer.lateProblem) continue;
      const bad = this.#bad.shift();
      if (bad) return bad;
      this.#waiting = NOTHING;
      if (waiting !== NOTHING && !this.#accept(waiting, true)) continue;
      if (this.#more) this.#more = await this.#rows.gather(this.#accept);
      else if (waiting === NOTHING) {
        this.#setup.flattener?.finish();
        return null;
      }
    }
  }

  #partOf(batch: Batch, cells: PackedCells, { shape, schema }: Packing): Part {
    this.#setup.meter.count(batch.input());
    if (this.#rows.isGathering) cells.keep();
    const kept = { cells, cellKeys: shape.keys, rowKeys: this.#rowKeys };
    this.#rowKeys = [];
    return {
      batch,
      schema,
      origins: (some, withText) => (withText ? keptOrigins(kept, batch, some) : linesFrom(some.line(0))),
    };
  }

  chooseTypes(fields: readonly SchemaField[]): Guess[] {
    return fields.map(({ name }) => ({ type: this.#guessOf(name).type }));
  }
}
