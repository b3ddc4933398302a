// Gives `returning` the values that Drizzle would select. A `fromDriver` expects what the driver's own parsers make,
// which differs by driver, version and setup. So the stored texts go back to the server, in a select that Drizzle reads.
import type { DrizzleDatabase } from '../drivers/drizzle/index.js';
import type { Field } from './table.js';

const ENTITY_KIND = Symbol.for('drizzle:entityKind');
const BATCH_CHARACTERS = 1024 * 1024;

/** Drizzle recognises its classes by their entity kind. Any other value in an SQL object is a parameter. */
class StringChunk {
  static readonly [ENTITY_KIND] = 'StringChunk';
  readonly value: string[];

  constructor(text: string) {
    this.value = [text];
  }
}

type SqlClass = new (chunks: unknown[]) => { mapWith(column: object): object };
type Select = PromiseLike<object[]> & { $withCache?(enabled: false): PromiseLike<object[]> };
type Selecting = { select(fields: object): { from(source: object): Select } };

/** `types` has each field's type as SQL spells it, and each of `texts` is a JSON array of their values. */
export async function selectReturned(
  db: DrizzleDatabase,
  fields: readonly Field[],
  types: readonly string[],
  texts: readonly (string | undefined)[],
): Promise<(object | null)[]> {
  const Sql = (fields[0] as Field).column.getSQL().constructor as SqlClass;
  const selection = Object.fromEntries(
    fields.map(({ key, column }, at) => [
      key,
      new Sql([new StringChunk(`(texts->>${at})::${types[at]}`)]).mapWith(column),
    ]),
  );
  const returned: (object | null)[] = Array(texts.length).fill(null);
  for (let next = 0; next < texts.length; ) {
    const places: number[] = [];
    for (let size = 0; next < texts.length && size < BATCH_CHARACTERS; next++) {
      if (texts[next]) places.push(next);
      size += texts[next]?.length ?? 0;
    }
    if (places.length === 0) break;
    const source = new Sql([
      new StringChunk('pg_catalog.json_array_elements('),
      `[${places.map((place) => texts[place])}]`,
      new StringChunk('::pg_catalog.text::pg_catalog.json) texts'),
    ]);
    const select = (db as unknown as Selecting).select(selection).from(source);
    const rows = await (select.$withCache?.(false) ?? select);
    for (const [at, place] of places.entries()) returned[place] = rows[at] as object;
  }
  return returned;
}
