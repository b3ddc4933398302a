// Infers the types of new columns from JavaScript values.
import { isBytes } from '../../base/bytes.js';
import { ColumnStats } from '../../schema/column-stats.js';
import type { Guess } from '../../schema/type-guess.js';
import { asWritten, guessTypes, NUMBER_TYPES } from '../../schema/type-guess.js';
import { parseTypeName } from '../../schema/types.js';
import { isDate, isDecimal, isNull, valueText } from './value-text.js';

const JSON_TYPE = parseTypeName('jsonb');

function typeOf(value: NonNullable<unknown>): string {
  if (typeof value === 'bigint') return BigInt.asIntN(64, value) === value ? 'bigint' : 'numeric';
  if (typeof value === 'number') {
    if (value === (value | 0)) return 'integer';
    return Number.isSafeInteger(value) ? 'bigint' : 'numeric';
  }
  if (typeof value === 'boolean') return 'boolean';
  if (isDate(value)) return 'timestamp with time zone';
  if (isDecimal(value)) return 'numeric';
  if (isBytes(value)) return 'bytea';
  return typeof value === 'object' ? 'jsonb' : 'text';
}

/** The narrowest type that holds the values of both. */
function commonType(a: string, b: string): string {
  if (a === b) return a;
  const types: readonly string[] = NUMBER_TYPES;
  const rankOfA = types.indexOf(a);
  const rankOfB = types.indexOf(b);
  if (rankOfA < 0 || rankOfB < 0) return 'text';
  return rankOfA > rankOfB ? a : b;
}

export const isTypedArray = (value: unknown): value is Float64Array | BigInt64Array =>
  ArrayBuffer.isView(value) && 'length' in value;

function textOf(value: unknown, type: string): string | null {
  // The column may end up as text, where `t` would not be what the caller gave.
  if (type === 'boolean') return String(value);
  if (type === 'jsonb' && isTypedArray(value)) {
    const text = `[${value.join()}]`;
    if (!/NaN|Infinity/.test(text)) return text;
  }
  return valueText(value, type === 'jsonb' ? JSON_TYPE : undefined);
}

/** The type for a new column, from the JavaScript values that it gets. A string stays text. */
export class ValueGuess {
  #type: string | undefined;

  get type(): string {
    return this.#type ?? 'text';
  }

  /** Returns the value's text, or else the value, for the caller to refuse. */
  add(value: unknown): unknown {
    if (isNull(value)) return null;
    const type = typeOf(value);
    try {
      const text = textOf(value, type);
      this.#type = commonType(this.#type ?? type, type);
      return text;
    } catch {
      return value;
    }
  }
}

/** The same for the results of a transform, where a string's type is inferred as a file's cell's is. */
export class ResultGuess extends ValueGuess {
  readonly #texts = new ColumnStats();

  override get type(): string {
    return super.type === 'text' ? asWritten(guessTypes([this.#texts])[0] as Guess, this.#texts).type : super.type;
  }

  override add(value: unknown): unknown {
    const text = super.add(value);
    if (typeof text === 'string') this.#texts.addText(text);
    return text;
  }
}
