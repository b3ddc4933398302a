// Remembers in the browser which column a person chose for each heading. docs/widget.md has the stored format.

export type Targets = readonly (string | null)[];

interface Entry {
  gateway: string;
  table: string;
  headings: readonly string[];
  columns: Targets;
}

export type Place = Pick<Entry, 'gateway' | 'table' | 'headings'>;

const KEY = 'pg-copy-upload';
const VERSION = 1;
const MAX_ENTRIES = 50;

const keyOf = ({ gateway, table, headings }: Place) => JSON.stringify([gateway, table, headings]);

const isEntry = (entry: Entry) =>
  Array.isArray(entry?.headings) && Array.isArray(entry.columns) && entry.columns.length === entry.headings.length;

export class Memory {
  /** Used once storage has failed, as it does in a sandboxed frame, or has turned out to be a later version's. */
  #own: Entry[] | undefined;

  #load(): Entry[] {
    if (this.#own) return this.#own;
    try {
      const { version, matches } = JSON.parse(localStorage.getItem(KEY) ?? '{}');
      if (version > VERSION) this.#own = [];
      return version === VERSION ? matches.filter(isEntry) : [];
    } catch {
      return [];
    }
  }

  recall(place: Place): Targets | undefined {
    return this.#load().find((entry) => keyOf(entry) === keyOf(place))?.columns;
  }

  /** `undefined` forgets. */
  keep(place: Place, columns: Targets | undefined): void {
    const others = this.#load().filter((entry) => keyOf(entry) !== keyOf(place));
    const matches = [...(columns ? [{ ...place, columns }] : []), ...others].slice(0, MAX_ENTRIES);
    try {
      if (this.#own) this.#own = matches;
      else localStorage.setItem(KEY, JSON.stringify({ version: VERSION, matches }));
    } catch {
      this.#own = matches;
    }
  }
}
