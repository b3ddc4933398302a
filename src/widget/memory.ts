// Remembers in the browser which column a person chose for each heading. docs/protocols.md has the stored format.
import { encodeText } from '../base/bytes.js';
import { crc32c } from '../codec/crc32c.js';

export type Targets = readonly (string | null)[];

export interface Place {
  gateway: string;
  table: string;
  headings: readonly string[];
}

/** What was taken for headings may be a row of data, so only their checksum is kept. */
interface Entry extends Omit<Place, 'headings'> {
  checksum: number;
  columns: Targets;
}

const KEY = 'pg-copy-upload';
const VERSION = 2;
const MAX_ENTRIES = 50;

const entryOf = ({ gateway, table, headings }: Place, columns: Targets): Entry => ({
  gateway,
  table,
  checksum: crc32c(encodeText(JSON.stringify(headings))),
  columns,
});

function isFor(place: Place): (entry: Entry) => boolean {
  const { gateway, table, checksum } = entryOf(place, []);
  return (entry) =>
    entry.gateway === gateway &&
    entry.table === table &&
    entry.checksum === checksum &&
    entry.columns.length === place.headings.length;
}

const hasColumns = (entry: Entry) => Array.isArray(entry?.columns);

export class MatchMemory {
  /** Used once storage has failed, as it does in a sandboxed frame, or has turned out to be a later version's. */
  #own: Entry[] | undefined;

  #load(): Entry[] {
    if (this.#own) return this.#own;
    try {
      const { version, matches } = JSON.parse(localStorage.getItem(KEY) ?? '{}');
      if (version > VERSION) this.#own = [];
      // Version 1 has the headings themselves, which must not stay.
      if (version === 1)
        return this.#save(matches.filter(hasColumns).map((old: Place & Entry) => entryOf(old, old.columns)));
      return version === VERSION ? matches.filter(hasColumns) : [];
    } catch {
      return [];
    }
  }

  #save(matches: Entry[]): Entry[] {
    try {
      if (this.#own) this.#own = matches;
      else localStorage.setItem(KEY, JSON.stringify({ version: VERSION, matches }));
    } catch {
      this.#own = matches;
    }
    return matches;
  }

  recall(place: Place): Targets | undefined {
    return this.#load().find(isFor(place))?.columns;
  }

  /** `undefined` forgets. */
  keep(place: Place, columns: Targets | undefined): void {
    const isReplaced = isFor(place);
    const others = this.#load().filter((entry) => !isReplaced(entry));
    this.#save([...(columns ? [entryOf(place, columns)] : []), ...others].slice(0, MAX_ENTRIES));
  }
}
