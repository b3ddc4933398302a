// `transform`: runs the caller's functions on some columns, and puts the results in their place. The other cells, and
// each row's line and text, stay as they are.

import { ignore } from '../../../base/async.js';
import { invalidOption, messageOf, quoted } from '../../../base/error.js';
import { type Problem, problemError, rowTooLarge } from '../../../base/problem.js';
import { type Batch, MISSING } from '../../../core/batch.js';
import { CellSource } from '../../../core/cells.js';
import { FREE_TEXT } from '../../../core/kinds.js';
import { Writer } from '../../../core/writer.js';
import { rowLimit } from '../../../formats/copy/dialect.js';
import { unstorable } from '../../../formats/rows/row-packer.js';
import { ResultGuess } from '../../../formats/rows/value-guess.js';
import { valueText, WrongValue } from '../../../formats/rows/value-text.js';
import type { BadRow, Part, Schema, SchemaField, TableReader } from '../../../formats/table.js';
import { ColumnStats } from '../../../schema/column-stats.js';
import type { Guess } from '../../../schema/type-guess.js';
import type { ColumnType } from '../../../schema/types.js';
import { TEXT_TYPE } from '../../../schema/types.js';
import type { ImportContext } from '../context.js';
import type { Transform } from '../options.js';
import { isTransformed } from '../options.js';
import { badRowOf, withStep } from './step.js';

/** For each transformed column a text, NULL, or `undefined` where the row lacks the key. */
type Results = (string | null | undefined)[];

interface Step {
  name: string;
  cell: number;
  type: ColumnType;
  run: Transform;
}

// Results may be far larger than what they are made from.
const SLICE_CHARACTERS = 256 * 1024;

export class TransformedReader implements TableReader {
  readonly #source: TableReader;
  readonly #context: ImportContext;
  readonly #typeOf: ((name: string) => ColumnType | undefined) | undefined;
  readonly #cells: CellSource;
  readonly #maxRowBytes: number;
  readonly #guesses = new Map<string, ResultGuess>();
  #planned: { schema: Schema; steps: Step[]; texts: Writer } | undefined;
  readonly next: TableReader['next'];

  /** `typeOf` gives no type for a column that is to get one from the results. */
  constructor(source: TableReader, context: ImportContext, typeOf?: (name: string) => ColumnType | undefined) {
    this.#source = source;
    this.#context = context;
    this.#typeOf = typeOf;
    this.#cells = new CellSource(context.owner);
    this.#maxRowBytes = rowLimit(context.options.maxRowBytes);
    this.next = withStep(source, (part) => this.#transform(part)).next;
    if (source.schema && !source.schema.keyed) this.#plan(source.schema);
  }

  get schema(): Schema | undefined {
    return this.#source.schema;
  }

  /** The type of a function's results, whatever the source suggested. */
  typeOfResults(name: string): string {
    return this.#guesses.get(name)?.type ?? 'text';
  }

  chooseTypes(fields: readonly SchemaField[], columnStats: readonly ColumnStats[]): Guess[] {
    const isOurs = (at: number) => isTransformed(this.#context.options, (fields[at] as SchemaField).name);
    // What a function returned says nothing of how the source writes its other columns.
    const theirs = this.#source.chooseTypes(
      fields,
      columnStats.map((stats, at) => (isOurs(at) ? new ColumnStats() : stats)),
    );
    return fields.map(({ name }, at) => (isOurs(at) ? { type: this.typeOfResults(name) } : (theirs[at] as Guess)));
  }

  #plan(schema: Schema) {
    if (this.#planned?.schema === schema) return this.#planned;
    const { owner, options } = this.#context;
    const steps = schema.fields.flatMap(({ name, cell }): Step | [] => {
      if (!isTransformed(options, name)) return [];
      const type = this.#typeOf?.(name);
      if (!type && !this.#guesses.has(name)) this.#guesses.set(name, new ResultGuess());
      return { name, cell, type: type ?? TEXT_TYPE, run: options.transform?.[name] as Transform };
    });
    this.#planned?.texts.close();
    const columns = steps.map(({ cell }) => ({ source: cell, type: FREE_TEXT, holdsText: true }));
    this.#planned = { schema, steps, texts: new Writer(owner, { format: 'values', columns }) };
    return this.#planned;
  }

  /** Each slice's cells last until the next is asked for. */
  *#transform(part: Part): Generator<Part | BadRow> {
    const { batch, schema } = part;
    const { steps, texts } = this.#plan(schema);
    if (steps.length === 0) return yield part;
    for (let row = 0; row < batch.rows; ) {
      const { next } = texts.write(batch, row);
      const first = row;
      const given = texts.values().rows(next - row, steps.length) as Results[];
      while (row < next) {
        const from = row;
        const good: Results[] = [];
        let problem: Problem | undefined;
        for (let size = 0; row < next && size < SLICE_CHARACTERS && !problem; row++) {
          const outcome = this.#run(steps, given[row - first] as Results, batch, row);
          if (!Array.isArray(outcome)) problem = outcome;
          else for (const text of good[good.push(outcome) - 1] as Results) size += text?.length ?? 0;
        }
        if (good.length > 0)
          yield { ...part, batch: this.#replace(steps, good, batch.slice(from, from + good.length)) };
        if (problem)
          yield badRowOf(part, row - 1, problem, [
            ...steps.map(({ name }) => name),
            ...Object.keys(this.#context.options.lookup ?? {}),
          ]);
      }
    }
  }

  /** Turns the texts into the results, in place. */
  #run(steps: readonly Step[], texts: Results, batch: Batch, row: number): Results | Problem {
    for (let index = 0; index < steps.length; index++) {
      const step = steps[index] as Step;
      const text = texts[index] as string | null;
      const result = text === null && batch.lacks(row, step.cell) ? undefined : this.#apply(step, text);
      if (typeof result === 'object' && result)
        return { ...result, line: batch.line(row), column: step.name, value: text ?? undefined };
      if (result && result.length > this.#maxRowBytes)
        throw problemError(rowTooLarge(this.#maxRowBytes, batch.line(row)));
      texts[index] = result;
    }
    return texts;
  }

  #apply({ name, type, run }: Step, text: string | null): string | null | Problem {
    let value: unknown;
    try {
      value = run(text);
    } catch (cause) {
      return { code: 'TRANSFORM_FAILED', reason: `transform failed: ${messageOf(cause)}`, cause };
    }
    if (value instanceof Promise) {
      value.catch(ignore);
      throw invalidOption(`transform[${quoted(name)}] returned a promise, and must return the value itself`);
    }
    try {
      const result = valueText(this.#guesses.get(name)?.add(value) ?? value, type, this.#context.options);
      const reason = result !== null && result !== text ? unstorable(result) : undefined;
      return reason ? { code: '22021', reason } : result;
    } catch (error) {
      if (!(error instanceof WrongValue)) throw error;
      return { code: 'INVALID_VALUE', reason: `of what transform returned, ${error.message}` };
    }
  }

  #replace(steps: readonly Step[], rows: readonly Results[], batch: Batch): Batch {
    const lengths = new Int32Array(rows.length * steps.length);
    let joined = '';
    let at = 0;
    for (const results of rows) {
      for (const text of results) {
        lengths[at++] = text?.length ?? (text === null ? -1 : MISSING);
        if (text) joined += text;
      }
    }
    const results = this.#cells.load(joined, lengths, rows.length, 1);
    steps.forEach(({ cell }, index) => void batch.borrowColumn(cell, results, index));
    return batch;
  }
}
