import { isBytes } from '../../base/bytes.js';
import { parseTypeName } from '../../codec/types.js';
import { isDate, valueText } from '../../codec/value-text.js';

const NUMBER_TYPES = ['integer', 'bigint', 'numeric'];
const JSON_TYPE = parseTypeName('jsonb');

function typeOf(value: NonNullable<unknown>): string {
  if (typeof value === 'bigint') return BigInt.asIntN(64, value) === value ? 'bigint' : 'numeric';
  if (typeof value === 'number')
    return value === (value | 0) ? 'integer' : Number.isSafeInteger(value) ? 'bigint' : 'numeric';
  if (typeof value === 'boolean') return 'boolean';
  if (isDate(value)) return 'timestamp with time zone';
  return isBytes(value) ? 'bytea' : typeof value === 'object' ? 'jsonb' : 'text';
}

/** The type for a new column, from the JavaScript values that it gets. A string stays text. */
export class ValueGuess {
  #type: string | undefined;

  get type(): string {
    return this.#type ?? 'text';
  }

  /** Returns the value's text, or else the value, for the caller to refuse. */
  add(value: unknown): unknown {
    if (value === null || value === undefined) return null;
    const type = typeOf(value);
    let text: string | null;
    try {
      text = type === 'boolean' ? String(value) : valueText(value, type === 'jsonb' ? JSON_TYPE : undefined);
    } catch {
      return value;
    }
    const ranks = [NUMBER_TYPES.indexOf(this.#type ?? type), NUMBER_TYPES.indexOf(type)];
    this.#type = ranks.includes(-1)
      ? (this.#type ?? type) === type
        ? type
        : 'text'
      : NUMBER_TYPES[Math.max(...ranks)];
    return text;
  }
}
