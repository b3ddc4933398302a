// Finds entries of `columns` that fill nothing. A misspelt name usually stops an import, since the source's own name then
// has no column. But a path and '*': null leave that name out. This is a warning, because a key may rightly be absent.
import { quoted } from '../base/error.js';
import type { Warnings } from '../base/warnings.js';
import { MAX_COLUMNS } from './columns.js';
import type { Matcher } from './matcher.js';
import { type ColumnMapping, chooseColumns, leavesRestOut, nearestHint } from './names.js';

export class MappedNames {
  readonly #mapping: Readonly<Record<string, string | null>>;
  readonly #flatten: boolean | undefined;
  readonly #columns: string[];
  /** The entries whose column nothing has filled so far. Several entries may be spellings for one column. */
  #unused: string[];
  /** The source's names, to suggest one. */
  readonly #names = new Set<string>();

  constructor({ columns, flatten }: { columns?: ColumnMapping | undefined; flatten?: boolean | undefined }) {
    const mapping = columns as Record<string, string | null>;
    this.#mapping = mapping;
    this.#flatten = flatten;
    this.#columns = Object.values(mapping).filter((column) => column !== null);
    this.#unused = Object.keys(mapping).filter(
      (entry) => mapping[entry] !== null && (entry.includes('.') || leavesRestOut(mapping)),
    );
  }

  /** `keys` are those under which the values are matched, where they are not the names. */
  see(names: readonly string[], keys = names, isHeader = false): void {
    if (this.#unused.length === 0) return;
    for (const name of names) if (this.#names.size < MAX_COLUMNS) this.#names.add(name);
    const filled = new Set(chooseColumns(keys, this.#columns, this.#mapping, isHeader, this.#flatten));
    this.#unused = this.#unused.filter((entry) => !filled.has(this.#mapping[entry]));
  }

  /** `Nesting` reports nested keys itself, since a matcher is also asked about keys that a null object might have had. */
  watching(matcher: Matcher, isNested: boolean): Matcher {
    const watched: Pick<Matcher, 'byHeader' | 'byKeys'> = {
      byHeader: (header) => {
        if (header.named) this.see(header.names, header.names, true);
        return matcher.byHeader(header);
      },
      byKeys: (keys) => {
        if (!isNested) this.see(keys);
        return matcher.byKeys(keys);
      },
    };
    return Object.assign(Object.create(matcher), watched);
  }

  /** After the last row. */
  warn(warnings: Warnings): void {
    const [entry] = this.#unused;
    if (entry === undefined || this.#names.size === 0) return;
    const others = [...this.#names].filter((name) => !Object.hasOwn(this.#mapping, name));
    const message = `columns maps ${quoted(entry)}, which no row has${nearestHint(entry, others)}`;
    warnings.add('MAPPED_NAME_MISSING', message, { count: this.#unused.length });
  }
}
