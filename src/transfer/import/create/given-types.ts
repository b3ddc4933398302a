// Resolves the option `types`. The caller's text never goes into a statement: the server looks the type up, and we take
// its name from the catalog.
import { CopyError, quoted } from '../../../base/error.js';
import { type Destination, destination } from '../../../schema/matcher.js';
import { nameFinder, unknownColumn } from '../../../schema/names.js';
import { parseTypeName } from '../../../schema/types.js';
import { literal } from '../../sql.js';
import type { ImportContext } from '../context.js';
import { isTransformed } from '../options.js';

// The last column is the plain name of the type, or of its element type, to which a modifier can be appended.
const TYPE_SQL = `SELECT pg_catalog.format_type(t.oid, $2), t.typcategory, pg_catalog.format('%s.%I', e.typnamespace::pg_catalog.regnamespace, e.typname)
FROM pg_catalog.pg_type t JOIN pg_catalog.pg_type e ON e.oid = CASE t.typcategory WHEN 'A' THEN t.typelem ELSE t.oid END
WHERE t.oid = pg_catalog.to_regtype($1)`;

interface GivenType {
  sql: string;
  category: string;
}

async function findType({ lease }: ImportContext, column: string, text: string): Promise<GivenType> {
  const refuse = (cause?: unknown) =>
    new CopyError(`types[${quoted(column)}] is ${quoted(text)}, which is not a type`, { code: '42704', column, cause });
  const { known, modifier } = parseTypeName(text);
  lease.signal.throwIfAborted();
  const { rows } = await lease
    .wait(lease.driver.query(TYPE_SQL, [text, known && modifier >= 0 ? String(modifier) : null]))
    .catch((cause) => {
      throw cause instanceof CopyError && /^(22|42|3F|0A)/.test(cause.code) ? refuse(cause) : cause;
    });
  const [sql, category, plainName] = rows[0] ?? [];
  if (!sql || !category) throw refuse();
  const written = known ? undefined : /\(([^()]*)\)/.exec(text)?.[1];
  if (written === undefined) return { sql, category };
  return {
    sql: `${plainName}(${written.split(',').map((one) => literal(one.trim()))})${category === 'A' ? '[]' : ''}`,
    category,
  };
}

export class GivenTypes {
  readonly #context: ImportContext;
  readonly #types: ReadonlyMap<string, GivenType>;
  readonly #findEntry: (name: string) => string | undefined;

  private constructor(context: ImportContext, types: ReadonlyMap<string, GivenType>) {
    this.#context = context;
    this.#types = types;
    this.#findEntry = nameFinder([...types.keys()]);
  }

  static async read(context: ImportContext): Promise<GivenTypes> {
    const { types: given } = context.options;
    const types = new Map<string, GivenType>();
    for (const [column, text] of Object.entries(Array.isArray(given) ? {} : (given ?? {})))
      types.set(column, await findType(context, column, text));
    return new GivenTypes(context, types);
  }

  #of(column: string): GivenType | undefined {
    const entry = this.#findEntry(column);
    return entry === undefined ? undefined : this.#types.get(entry);
  }

  readonly sqlOf = (column: string): string | undefined => this.#of(column)?.sql;

  readonly typeOf = (column: string) => {
    const sql = this.sqlOf(column);
    return sql === undefined ? undefined : parseTypeName(sql);
  };

  /** With a given type, a column is read as one of a table that exists. */
  destination(name: string): Destination {
    const type = isTransformed(this.#context.options, name) ? undefined : this.typeOf(name);
    return type ? destination(name, type, this.#of(name)?.category) : { name };
  }

  /** A misspelt name would leave its column with a guessed type. */
  checkAllUsed(columns: readonly string[]): void {
    const used = new Set(columns.map(this.#findEntry));
    const unused = [...this.#types.keys()].find((entry) => !used.has(entry));
    if (unused !== undefined) throw unknownColumn(unused, columns, 'It is named in types.');
  }
}
