// Runs the caller's functions on some columns of a batch, and puts the results in their place. The
// other cells, and each row's line and text, stay as they are.
import { ignore } from '../../base/async.js';
import { checkRecord, invalidOption, messageOf, quoted } from '../../base/error.js';
import { type Problem, problemError, rowTooLarge } from '../../base/problem.js';
import { type Batch, MISSING } from '../../core/batch.js';
import { CellSource } from '../../core/cells.js';
import { FREE_TEXT } from '../../core/kinds.js';
import { Writer } from '../../core/writer.js';
import { rowLimit } from '../../formats/copy/dialect.js';
import { unstorable } from '../../formats/rows/row-packer.js';
import { ResultGuess } from '../../formats/rows/value-guess.js';
import { valueText, WrongValue } from '../../formats/rows/value-text.js';
import { findColumn, type TableColumn } from '../catalog/table.js';
import { visibleColumns } from '../confinement.js';
import type { NewColumn } from './create/create.js';
import type { LoadContext } from './feed.js';
import type { Layout } from './layout.js';
import type { ImportOptions, Transform } from './options.js';

export const isTransformed = ({ transform = {} }: ImportOptions, column: string): boolean =>
  Object.hasOwn(transform, column);

export function checkTransform({ transform, set = {} }: ImportOptions): void {
  checkRecord('transform', transform);
  for (const [name, run] of Object.entries(transform ?? {})) {
    if (typeof run !== 'function') throw invalidOption(`transform[${quoted(name)}] must be a function`);
    if (Object.hasOwn(set, name)) throw invalidOption(`the column ${quoted(name)} is in both set and transform`);
  }
}

/** For a source whose columns are known at the start. A transform that never ran would go unnoticed. */
export function checkTransformed({ transform = {} }: ImportOptions, layout: Layout): void {
  const idle = Object.keys(transform).find((name) => !layout.columns.some(({ column }) => column.name === name));
  if (idle !== undefined) throw invalidOption(`transform names ${quoted(idle)}, and the source has nothing for it`);
}

/** Rows up to `to` are ready. The row there is bad, if there is a problem. */
export interface Slice {
  to: number;
  problem?: Problem | undefined;
}

/** For each transformed column a text, NULL, or `undefined` where the row lacks the key. */
type Results = (string | null | undefined)[];

interface Step {
  column: TableColumn;
  source: number;
  run: Transform;
}

// Results may be far larger than what they are made from.
const SLICE_CHARACTERS = 256 * 1024;

export class Transformer {
  readonly #context: LoadContext;
  readonly #cells: CellSource;
  readonly #maxRowBytes: number;
  readonly #guesses: Map<string, ResultGuess> | undefined;
  #planned: { layout: Layout; steps: Step[]; reader: Writer } | undefined;
  /** The last slice's outcomes, from its first row on. */
  #latest: { from: number; outcomes: (Results | Problem)[] } = { from: 0, outcomes: [] };
  /** Outcomes of rows that will come again, the last first. A function runs once for each row. */
  #ahead: (Results | Problem)[] = [];

  constructor(context: LoadContext, created: boolean) {
    const { owner, options } = context;
    this.#context = context;
    // A new table may get the column later.
    if (!created) this.#checkNames();
    this.#cells = new CellSource(owner);
    this.#maxRowBytes = rowLimit(options.maxRowBytes);
    this.#guesses = created ? new Map() : undefined;
  }

  #checkNames(): void {
    const { options, table } = this.#context;
    for (const name of Object.keys(options.transform ?? {})) findColumn(visibleColumns(table, options), name);
  }

  /** For a new table: the types of the results, in place of those that the source suggested. */
  retype(columns: readonly NewColumn[]): NewColumn[] {
    if (this.#guesses) this.#checkNames();
    return columns.map((column) => {
      const guess = this.#guesses?.get(column.name);
      return guess ? { name: column.name, type: guess.type } : column;
    });
  }

  #plan(layout: Layout) {
    if (this.#planned?.layout === layout) return this.#planned;
    const { owner, options } = this.#context;
    const steps = layout.columns.flatMap(({ column, source }): Step | [] =>
      typeof source === 'number' && isTransformed(options, column.name)
        ? { column, source, run: options.transform?.[column.name] as Transform }
        : [],
    );
    this.#planned?.reader.close();
    const columns = steps.map(({ source }) => ({ source, type: FREE_TEXT, holdsText: true }));
    this.#planned = { layout, steps, reader: new Writer(owner, { format: 'values', columns }) };
    return this.#planned;
  }

  /** Each slice's cells last until the next is asked for. */
  *slices(batch: Batch, layout: Layout): Generator<Slice> {
    const { steps, reader } = this.#plan(layout);
    if (steps.length === 0) return yield { to: batch.rows };
    for (let row = 0; row < batch.rows; ) {
      const { next } = reader.write(batch, row);
      const [first, texts] = [row, reader.values().rows(next - row, steps.length) as Results[]];
      while (row < next) {
        const [from, good] = [row, [] as Results[]];
        let problem: Problem | undefined;
        for (let size = 0; row < next && size < SLICE_CHARACTERS && !problem; row++) {
          const outcome = this.#ahead.pop() ?? this.#run(steps, texts[row - first] as Results, batch, row);
          if (!Array.isArray(outcome)) problem = outcome;
          else for (const text of good[good.push(outcome) - 1] as Results) size += text?.length ?? 0;
        }
        this.#latest = { from, outcomes: problem ? [...good, problem] : good };
        this.#replace(steps, good, batch, from);
        yield { to: from + good.length, problem };
      }
    }
  }

  /** The feed will give the last slice's rows again, from this one on. */
  rewind(row: number): void {
    const { from, outcomes } = this.#latest;
    this.#ahead = this.#ahead.concat(outcomes.slice(row - from).reverse());
  }

  /** Turns the texts into the results, in place. */
  #run(steps: readonly Step[], texts: Results, batch: Batch, row: number): Results | Problem {
    for (let index = 0; index < steps.length; index++) {
      const step = steps[index] as Step;
      const text = texts[index] as string | null;
      const result = text === null && batch.lacks(row, step.source) ? undefined : this.#apply(step, text);
      if (typeof result === 'object' && result)
        return { ...result, line: batch.line(row), column: step.column.name, value: text ?? undefined };
      if (result && result.length > this.#maxRowBytes)
        throw problemError(rowTooLarge(this.#maxRowBytes, batch.line(row)));
      texts[index] = result;
    }
    return texts;
  }

  #apply({ column, run }: Step, text: string | null): string | null | Problem {
    let value: unknown;
    try {
      value = run(text);
    } catch (cause) {
      return { code: 'TRANSFORM_FAILED', reason: `transform failed: ${messageOf(cause)}`, cause };
    }
    if (value instanceof Promise) {
      value.catch(ignore);
      throw invalidOption(`transform[${quoted(column.name)}] returned a promise, and must return the value itself`);
    }
    try {
      if (this.#guesses && !this.#guesses.has(column.name)) this.#guesses.set(column.name, new ResultGuess());
      const result = valueText(this.#guesses?.get(column.name)?.add(value) ?? value, column.type);
      const reason = result !== null && result !== text ? unstorable(result) : undefined;
      return reason ? { code: '22021', reason } : result;
    } catch (error) {
      if (!(error instanceof WrongValue)) throw error;
      return { code: 'INVALID_VALUE', reason: `of what transform returned, ${error.message}` };
    }
  }

  #replace(steps: readonly Step[], rows: readonly Results[], batch: Batch, from: number): void {
    if (rows.length === 0) return;
    const lengths = new Int32Array(rows.length * steps.length);
    let [joined, at] = ['', 0];
    for (const results of rows) {
      for (const text of results) {
        lengths[at++] = text?.length ?? (text === null ? -1 : MISSING);
        if (text) joined += text;
      }
    }
    const results = this.#cells.load(joined, lengths, rows.length, 1);
    steps.forEach(({ source }, index) => void batch.borrowColumn(source, from, results, index));
  }
}
