// Infers the type of a new column from JSON. JSON says what is a number, so the string "42" stays text.
import type { JsonKind } from '../../core/ndjson.js';
import { NUMBER, SORT } from '../../core/spelling.js';
import type { ColumnStats } from '../../schema/column-stats.js';
import type { GivenStyle } from '../../schema/inference.js';
import { type Guess, guessTypes, numberType } from '../../schema/type-guess.js';

export function guessJsonType(kinds: readonly JsonKind[], stats: ColumnStats, { dateOrder }: GivenStyle): Guess {
  const [only] = kinds.length === 1 ? kinds : [];
  if (only === 'number') {
    return { type: stats.sort !== SORT.NUMBER || stats.has(NUMBER.PAST_NUMERIC) ? 'text' : numberType(stats, '.') };
  }
  if (only === 'boolean') return { type: 'boolean' };
  if (kinds.includes('container') && !kinds.includes('string')) return { type: 'jsonb' };
  if (only !== 'string' || stats.has(SORT.NULL)) return { type: 'text' };
  const guess = guessTypes([stats], { dateOrder })[0] as Guess;
  const typed = /^(uuid|date|time)/.test(guess.type);
  return typed
    ? guess
    : { type: 'text', ambiguity: guess.ambiguity?.option === 'dateOrder' ? guess.ambiguity : undefined };
}
