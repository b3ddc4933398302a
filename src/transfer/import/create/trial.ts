// Reads a source for a new table. It surveys every cell and keeps every row, so that it can say at any
// time which types the rows so far need, and can give those rows again under any types.

import { problemError } from '../../../base/problem.js';
import type { Spelling } from '../../../core/spelling.js';
import type { BadRow, Part, Schema, SchemaField, TableReader } from '../../../formats/table.js';
import { isBad } from '../../../formats/table.js';
import { destination } from '../../../schema/matcher.js';
import type { Guess } from '../../../schema/type-guess.js';
import { Survey } from '../../../schema/type-guess.js';
import { parseTypeName } from '../../../schema/types.js';
import type { ImportContext } from '../context.js';
import type { NewNames } from './names.js';
import type { Spool } from './spool.js';
import { nothingToCreate } from './sql.js';

export type TypedColumn = Guess & { name: string };

// With nothing but bad rows there is no table to report them against.
const MAX_BAD_FIRST_ROWS = 1000;

const sameReading = (a: TypedColumn, b: TypedColumn | undefined) =>
  a.name === b?.name && a.type === b.type && a.decimal === b.decimal && a.dateOrder === b.dateOrder;

export class Trial {
  /** Whether the source has been read to its end, or to a bad row that ends the import. */
  ended = false;
  readonly #source: TableReader;
  readonly #names: NewNames;
  readonly #spool: Spool;
  readonly #context: ImportContext;
  readonly #onRead: (rows: number) => void;
  readonly #surveys = new Map<string, { field: SchemaField; survey: Survey }>();
  #rows = 0;
  #badRows = 0;
  #firstBad: BadRow | undefined;
  /** The bad row that ends the import. It stays out of the spool, which could not keep its cause. */
  #lastBad: BadRow | undefined;

  constructor(
    source: TableReader,
    names: NewNames,
    spool: Spool,
    context: ImportContext,
    onRead: (rows: number) => void,
  ) {
    this.#source = source;
    this.#names = names;
    this.#spool = spool;
    this.#context = context;
    this.#onRead = onRead;
  }

  /** The narrowest for the rows so far. */
  columns(): TypedColumn[] {
    const seen = [...this.#surveys.values()];
    const guesses = this.#source.chooseTypes(
      seen.map(({ field }) => field),
      seen.map(({ survey }) => survey),
    );
    const byName = new Map(seen.map(({ field }, at) => [field.name, guesses[at]]));
    return this.#names.columns.map((name) => ({ type: 'text', ...byName.get(name), name }));
  }

  /** Whether those columns are still what the rows so far need. */
  fits(columns: readonly TypedColumn[]): boolean {
    return this.columns().every((column, at) => sameReading(column, columns[at]));
  }

  /** Reads on until the first segment is full, or with `all`, to the end. */
  async survey(all: boolean): Promise<void> {
    while (!this.ended && (all || !this.#spool.isFull)) await this.#read();
    if (this.#names.columns.length > 0) return;
    if (this.#firstBad) throw problemError(this.#firstBad.problem);
    throw nothingToCreate();
  }

  async #read(): Promise<Part | BadRow | null> {
    if (this.#spool.isFull) await this.#spool.flush();
    const next = await this.#source.next();
    this.ended = !next;
    if (!next) return null;
    this.#rows += isBad(next) ? 1 : next.batch.rows;
    if (isBad(next)) this.#noteBad(next);
    else for (const field of next.schema.fields) this.#surveyOf(field).add(next.batch, field.cell);
    if (!this.ended) this.#spool.add(next);
    this.#onRead(this.#rows);
    return next;
  }

  #noteBad(bad: BadRow): void {
    const { onError, maxRejects = Infinity } = this.#context.options;
    const most = this.#names.columns.length === 0 ? Math.min(maxRejects, MAX_BAD_FIRST_ROWS) : maxRejects;
    this.#firstBad ??= bad;
    this.ended = ++this.#badRows > most || onError !== 'reject' || !!bad.fatal;
    if (this.ended) this.#lastBad = bad;
  }

  #surveyOf(field: SchemaField): Survey {
    const survey = this.#surveys.get(field.name)?.survey ?? new Survey();
    this.#surveys.set(field.name, { field, survey });
    return survey;
  }

  /** The rows so far, and then more for as long as `columns` fits them, each to be read as its column's type. */
  reader(columns: readonly TypedColumn[]): TableReader {
    const spellings = new Map(columns.map((column) => [column.name, spellingOf(column)]));
    let last: { from: Schema; to: Schema } | undefined;
    const typed = (from: Schema): Schema => {
      if (last?.from !== from) {
        const fields = from.fields.map((field) => ({ ...field, spelling: spellings.get(field.name) }));
        last = { from, to: { ...from, fields } };
      }
      return last.to;
    };
    const rows = this.#replayAndGoOn(columns);
    return {
      async next() {
        const { value = null } = await rows.next();
        return !value || isBad(value) ? value : { ...value, schema: typed(value.schema) };
      },
      chooseTypes: (fields, surveys) => this.#source.chooseTypes(fields, surveys),
    };
  }

  async *#replayAndGoOn(columns: readonly TypedColumn[]): AsyncGenerator<Part | BadRow, undefined> {
    yield* this.#spool.replay();
    while (!this.ended) {
      const next = await this.#read();
      if (!this.fits(columns)) return;
      if (next && !this.ended) yield next;
    }
    if (this.#lastBad) yield this.#lastBad;
  }
}

/** The survey has seen every cell, so nothing is left open: a number with no decimal comma has a point. */
function spellingOf({ name, type, decimal = '.', dateOrder, wrapped }: TypedColumn): Spelling | undefined {
  const { spelling } = destination(name, parseTypeName(type));
  if (!spelling && wrapped) return { kind: 'text' };
  return spelling && { ...spelling, decimal, dateOrder };
}
