import { formatSync } from '../codec/format.js';
import type { Reject } from '../transfer/import/options.js';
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

  constructor({ names, dialect: { header, delimiter, quote, escape } }: Reading) {
    if (header) this.#parts.push(formatSync([names], { format: 'csv', delimiter, quote, escape }) as BlobPart);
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
