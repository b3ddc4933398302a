import { decodeText } from '../base/bytes.js';
import { formatSync } from '../codec/format.js';
import { defaultName } from '../schema/columns.js';
import type { Reject } from '../transfer/import/options.js';
import type { Column } from './destination.js';
import type { Reading } from './reading.js';

const SHOWN = 100;
const SHOWN_CHARACTERS = 200;
// A Blob may go to disk, so the tab holds no more than this of them.
const HELD_CHARACTERS = 1024 * 1024;

/** Copies, since a slice would keep the whole of a long string alive. */
export function shortened(text: string, most = SHOWN_CHARACTERS): string {
  return text.length > most ? `${[...text.slice(0, most)].join('').replace(/\p{Surrogate}$/u, '')}…` : text;
}

/** The first bad rows to show, and all of them as a file that is read as their source was. */
export class BadRows {
  readonly shown: Omit<Reject, 'text'>[] = [];
  readonly #parts: BlobPart[] = ['\ufeff'];
  #held = '';

  /** The file's own, or for one without, names that will match the same columns. */
  readonly names: string[];

  constructor({ names, targets, dialect }: Reading, columns: readonly Column[]) {
    const { delimiter = ',', quote, escape, spaceAfterDelimiter } = dialect;
    this.names = names.map(
      (name, index) => name || (columns.find((column) => column.name === targets[index])?.label ?? defaultName(index)),
    );
    const cells = this.names.map((name) =>
      decodeText(formatSync([[name]], { format: 'csv', delimiter, quote, escape })).slice(0, -1),
    );
    this.#held = `${cells.join(spaceAfterDelimiter ? `${delimiter} ` : delimiter)}\n`;
  }

  add({ text, value, ...reject }: Reject): void {
    // Where no one cell is to blame, the whole row helps to find it.
    const blamed = value ?? (reject.column === undefined ? text : '');
    if (this.shown.length < SHOWN) this.shown.push({ ...reject, value: shortened(blamed) });
    this.#held += `${text}\n`;
    if (this.#held.length < HELD_CHARACTERS) return;
    this.#parts.push(new Blob([this.#held]));
    this.#held = '';
  }

  file(): Blob {
    return new Blob([...this.#parts, this.#held], { type: 'text/csv' });
  }
}
