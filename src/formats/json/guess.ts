// The type of a column of NDJSON. JSON says what is a number, so the string "42" stays text.
import type { JsonKind } from '../../core/ndjson.js';
import { type Guess, TypeGuess } from '../../schema/type-guess.js';
import type { FileDialect } from '../file-dialect.js';

const NUMBER_TYPES = ['integer', 'bigint', 'numeric', 'text'] as const;
const NO_HABITS = { delimiter: ',', dottedDates: false };

function numberWidth(text: string): number {
  if (/^-?\d{1,9}$/.test(text)) return 0;
  if (/^-?\d{1,19}$/.test(text))
    return [32, 64, 65].findIndex((bits) => BigInt.asIntN(bits, BigInt(text)) === BigInt(text));
  // The server has its limits.
  return /[eE][-+]?0*\d{4}|^.{1000}/.test(text) ? 3 : 2;
}

export class JsonGuess {
  readonly #strings = new TypeGuess();
  #width = 0;

  /** Takes a value of any kind: which reading counts shows only at the end. */
  add(cell: string | null): void {
    if (cell === null) return;
    this.#strings.add(cell);
    if (this.#width < 3) this.#width = Math.max(this.#width, numberWidth(cell));
  }

  result(kinds: readonly JsonKind[], given: FileDialect): Guess {
    const [only] = kinds.length === 1 ? kinds : [];
    if (only === 'number') return { type: NUMBER_TYPES[this.#width] as string };
    if (only === 'boolean') return { type: 'boolean' };
    if (kinds.includes('container') && !kinds.includes('string')) return { type: 'jsonb' };
    if (only !== 'string' || this.#strings.spelledNull) return { type: 'text' };
    const guess = this.#strings.result({ dateOrder: given.dateOrder }, NO_HABITS);
    // Without dateOrder, a later import of the same file would refuse such dates.
    const typed = /^(uuid|date|time)/.test(guess.type) && guess.dateOrder === (guess.dateOrder && given.dateOrder);
    return typed ? guess : { type: 'text', doubt: guess.doubt?.option === 'dateOrder' ? guess.doubt : undefined };
  }
}
