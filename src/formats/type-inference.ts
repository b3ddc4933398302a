// Infers the column types of a source, for a new table or a typed file. It collects statistics on every cell and spools
// every row. So it can say at any time which types the rows so far need, and can replay those rows under any types.

import { quoted } from '../base/error.js';
import { problemError } from '../base/problem.js';
import type { Warnings } from '../base/warnings.js';
import type { Spelling } from '../core/spelling.js';
import { ColumnStats } from '../schema/column-stats.js';
import { destination } from '../schema/matcher.js';
import type { Guess } from '../schema/type-guess.js';
import { parseTypeName } from '../schema/types.js';
import type { Spool } from './spool.js';
import type { BadRow, Part, Schema, SchemaField, TableReader } from './table.js';
import { isBad } from './table.js';

export type TypedColumn = Guess & { name: string; given?: boolean };

// With nothing but bad rows there is no table to report them against.
const MAX_BAD_FIRST_ROWS = 1000;

const sameReading = (a: TypedColumn, b: TypedColumn | undefined) =>
  a.name === b?.name &&
  a.type === b.type &&
  a.decimal === b.decimal &&
  a.dateOrder === b.dateOrder &&
  JSON.stringify(a.later) === JSON.stringify(b.later);

export interface TypeInferenceSetup {
  /** The columns so far, in order. */
  names(): readonly string[];
  /** The type of a column that needs no inference. The source's reader has already chosen that column's spelling. */
  givenType?(name: string): string | undefined;
  /** How many bad rows may be passed. */
  maxBadRows: number;
  onRead?(rows: number): void;
}

export class TypeInference {
  /** Whether the source has been read to its end, or to a bad row that ends the import. */
  ended = false;
  readonly #source: TableReader;
  readonly #spool: Spool;
  readonly #setup: TypeInferenceSetup;
  readonly #stats = new Map<string, { field: SchemaField; stats: ColumnStats }>();
  #latest: { schema: Schema; columnStats: { cell: number; stats: ColumnStats }[] } | undefined;
  #rows = 0;
  #badRows = 0;
  #firstBad: BadRow | undefined;
  /** The bad row that ends the import. It stays out of the spool, which could not keep its cause. */
  #lastBad: BadRow | undefined;

  constructor(source: TableReader, spool: Spool, setup: TypeInferenceSetup) {
    this.#source = source;
    this.#spool = spool;
    this.#setup = setup;
  }

  /** The narrowest column types that hold the rows so far. */
  columns(): TypedColumn[] {
    const seen = [...this.#stats.values()];
    const guesses = this.#source.chooseTypes(
      seen.map(({ field }) => field),
      seen.map(({ stats }) => stats),
    );
    const byName = new Map(seen.map(({ field }, at) => [field.name, guesses[at]]));
    return this.#setup.names().map((name) => {
      const type = this.#setup.givenType?.(name);
      return type === undefined ? { type: 'text', ...byName.get(name), name } : { type, name, given: true };
    });
  }

  /** Whether those columns are still what the rows so far need. */
  fits(columns: readonly TypedColumn[]): boolean {
    return this.columns().every((column, at) => sameReading(column, columns[at]));
  }

  /** Collects statistics on more rows, until the spool has this many bytes or the source ends. */
  async collectStats(bytes: number): Promise<void> {
    while (!this.ended && this.#spool.bytes < bytes) await this.#read();
    if (this.#firstBad && this.#setup.names().length === 0) throw problemError(this.#firstBad.problem);
  }

  async #read(): Promise<Part | BadRow | null> {
    if (this.#spool.isFull) await this.#spool.flush();
    const next = await this.#source.next();
    this.ended = !next;
    if (!next) return null;
    this.#rows += isBad(next) ? 1 : next.batch.rows;
    if (isBad(next)) this.#noteBad(next);
    else for (const { cell, stats } of this.#statsOf(next.schema)) stats.add(next.batch, cell);
    if (!this.ended) this.#spool.add(next);
    this.#setup.onRead?.(this.#rows);
    return next;
  }

  #noteBad(bad: BadRow): void {
    const { names, maxBadRows } = this.#setup;
    const most = names().length === 0 ? Math.min(maxBadRows, MAX_BAD_FIRST_ROWS) : maxBadRows;
    this.#firstBad ??= bad;
    this.ended = ++this.#badRows > most || !!bad.fatal;
    if (this.ended) this.#lastBad = bad;
  }

  #statsOf(schema: Schema): { cell: number; stats: ColumnStats }[] {
    if (this.#latest?.schema === schema) return this.#latest.columnStats;
    const columnStats = schema.fields.map((field) => {
      const stats = this.#stats.get(field.name)?.stats ?? new ColumnStats();
      this.#stats.set(field.name, { field, stats });
      return { cell: field.cell, stats };
    });
    this.#latest = { schema, columnStats };
    return columnStats;
  }

  /** The rows so far, and then more for as long as `columns` fits them, each to be read as its column's type. */
  reader(columns: readonly TypedColumn[]): TableReader {
    const rows = spelledAs(columns, this.#replayAndGoOn(columns));
    return {
      next: async () => (await rows.next()).value ?? null,
      chooseTypes: (fields, columnStats) => this.#source.chooseTypes(fields, columnStats),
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

/** Gives each part its columns' spellings, and cuts it at a line from which one of those changes. */
async function* spelledAs(
  columns: readonly TypedColumn[],
  rows: AsyncIterable<Part | BadRow>,
): AsyncGenerator<Part | BadRow, undefined> {
  const found = columns.filter(({ given }) => !given);
  const spellings = new Map(found.map((column) => [column.name, spellingOf(column)]));
  const changes = found.flatMap((column) => column.later?.map((style) => ({ ...column, ...style })) ?? []);
  changes.sort((a, b) => b.line - a.line);
  let last: { from: Schema; to: Schema } | undefined;
  for await (const next of rows) {
    if (isBad(next)) {
      yield next;
      continue;
    }
    const { batch, schema } = next;
    const nextChange = () => changes.at(-1)?.line ?? Infinity;
    for (let from = 0, to = 0; from < batch.rows; from = to) {
      for (; nextChange() <= batch.line(from); last = undefined) {
        const change = changes.pop() as TypedColumn;
        spellings.set(change.name, spellingOf(change));
      }
      if (nextChange() > batch.line(batch.rows - 1)) to = batch.rows;
      else while (batch.line(to) < nextChange()) to++;
      if (last?.from !== schema) {
        const fields = schema.fields.map((field) =>
          spellings.has(field.name) ? { ...field, spelling: spellings.get(field.name) } : field,
        );
        last = { from: schema, to: { ...schema, fields } };
      }
      yield { ...next, batch: batch.slice(from, to), schema: last.to };
    }
  }
}

/** The statistics cover every cell, so no style is left undecided: a column with no decimal comma has a point. */
function spellingOf({ name, type, decimal = '.', dateOrder, wrapped }: TypedColumn): Spelling | undefined {
  const { spelling } = destination(name, parseTypeName(type));
  if (!spelling && wrapped) return { kind: 'text' };
  return spelling && { ...spelling, decimal, dateOrder };
}

/** For a source that states its types, and so needs no type inference. */
export function statedColumns(reader: TableReader, names: readonly string[]): TypedColumn[] | undefined {
  if (!reader.typed || !reader.schema) return undefined;
  const { fields } = reader.schema;
  const guesses = reader.chooseTypes(fields, []);
  return names.map((name) => ({
    name,
    type: guesses[fields.findIndex((field) => field.name === name)]?.type ?? 'text',
  }));
}

export function warnOfAmbiguities(columns: readonly TypedColumn[], warnings: Warnings): void {
  for (const { name, ambiguity } of columns) {
    if (!ambiguity) continue;
    const reason = `${quoted(ambiguity.example)} can be read two ways: set ${ambiguity.option}`;
    warnings.add('KEPT_AS_TEXT', `${quoted(name)} stays text, since ${reason}`);
  }
}
