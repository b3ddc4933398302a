// Infers the types of new columns from several files. Each file's types are inferred as if it were alone, and then
// widened to hold the values of all files. A file's style of numbers and dates applies only to its own lines.
import { SORT } from '../../../core/spelling.js';
import type { Part, SchemaField, TableReader } from '../../../formats/table.js';
import { ColumnStats } from '../../../schema/column-stats.js';
import { asWritten, type Guess, guessTypes } from '../../../schema/type-guess.js';
import { isNumberKind, parseTypeName } from '../../../schema/types.js';
import type { NameCell } from './name-cells.js';

/** In each list, a type can hold the values of the types before it. */
const WIDENING_ORDERS = [
  ['int2', 'int4', 'int8', 'numeric'],
  ['int2', 'float4', 'float8'],
  ['int4', 'float8'],
  ['date', 'timestamp'],
  ['json', 'jsonb'],
];

function widerType(a: string, b: string): string {
  if (a === b) return a;
  const x = parseTypeName(a);
  const y = parseTypeName(b);
  if (!x.known || !y.known || !x.array !== !y.array) return 'text';
  const order = WIDENING_ORDERS.find((kinds) => kinds.includes(x.kind) && kinds.includes(y.kind));
  const other =
    x.kind === y.kind && x.kind !== 'bpchar' ? x.kind : isNumberKind(x) && isNumberKind(y) ? 'numeric' : 'text';
  const kind = order?.findLast((one) => one === x.kind || one === y.kind) ?? other;
  return x.array ? `${kind}[]` : kind;
}

interface Finding {
  guess: Guess;
  /** The file had no value in this column, so any other file's guess wins. */
  isBlank: boolean;
}

function merged(earlier: Finding | undefined, later: Finding, line: number): Finding {
  if (!earlier || (earlier.isBlank && (!later.isBlank || earlier.guess.type === 'text'))) return later;
  if (later.isBlank) return earlier;
  const a = earlier.guess;
  const b = later.guess;
  const type = widerType(a.type, b.type);
  const last = a.later?.at(-1) ?? a;
  const style = { decimal: b.decimal, dateOrder: b.dateOrder, wrapped: b.wrapped };
  const isSame = last.decimal === b.decimal && last.dateOrder === b.dateOrder && !last.wrapped === !b.wrapped;
  const guess: Guess = {
    ...a,
    type,
    ambiguity: a.ambiguity ?? b.ambiguity,
    later: isSame ? a.later : [...(a.later ?? []), { line, ...style }],
  };
  return { guess, isBlank: false };
}

export class CommonTypes {
  /** From the files that have ended. */
  #found = new Map<string, Finding>();
  readonly #folders = new Map<string, ColumnStats>();
  readonly #stats = new Map<string, { field: SchemaField; stats: ColumnStats }>();
  #file: { reader: TableReader; start: number; spellsNull: boolean } | undefined;

  /** `spellsNull` is for a file in which NA may mean NULL. */
  beginFile(reader: TableReader, start: number, spellsNull: boolean, cells: readonly NameCell[]): void {
    this.#file = { reader, start, spellsNull };
    for (const field of reader.schema?.fields ?? []) this.#statsOf(field);
    for (const { column, value, isFileName } of cells) {
      if (isFileName || value === null) continue;
      const stats = this.#folders.get(column) ?? new ColumnStats();
      this.#folders.set(column, stats);
      stats.addText(value);
    }
  }

  #statsOf(field: SchemaField): ColumnStats {
    const stats = this.#stats.get(field.name)?.stats ?? new ColumnStats();
    this.#stats.set(field.name, { field, stats });
    return stats;
  }

  see({ batch, schema }: Part): void {
    for (const field of schema.fields) this.#statsOf(field).add(batch, field.cell);
  }

  /** Call it while the file's reader is still open. */
  endFile(): void {
    this.#found = this.#soFar();
    this.#stats.clear();
    this.#file = undefined;
  }

  #soFar(): Map<string, Finding> {
    if (!this.#file) return this.#found;
    const { reader, start, spellsNull } = this.#file;
    const seen = [...this.#stats.values()];
    const found = new Map(this.#found);
    const guesses = reader.chooseTypes(
      seen.map(({ field }) => field),
      seen.map(({ stats }) => stats),
    );
    seen.forEach(({ field: { name }, stats }, at) => {
      const guess = guesses[at] as Guess;
      const isBlank = guess.type === 'text' && stats.sort === 0 && (spellsNull || !stats.has(SORT.NULL));
      found.set(name, merged(found.get(name), { guess, isBlank }, start));
    });
    return found;
  }

  choose(fields: readonly SchemaField[]): Guess[] {
    const found = this.#soFar();
    return fields.map(({ name }) => {
      const own = found.get(name);
      const stats = this.#folders.get(name);
      if (!stats) return own?.guess ?? { type: 'text' };
      const { type } = asWritten(guessTypes([stats])[0] as Guess, stats);
      return own && !own.isBlank ? { ...own.guess, type: widerType(own.guess.type, type) } : { type };
    });
  }
}
