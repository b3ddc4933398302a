// Turns JavaScript values into the text of query parameters.
import { CopyError } from '../base/error.js';
import { valueText, WrongValue } from '../formats/rows/value-text.js';
import type { TimeOptions } from '../schema/times.js';
import { type ColumnType, TEXT_TYPE } from '../schema/types.js';

/** A string is the value's text form. */
export type QueryParameter =
  string | number | bigint | boolean | Date | Uint8Array | null | undefined | readonly QueryParameter[];

const ANY_ARRAY: ColumnType = { ...TEXT_TYPE, name: 'an array', array: { delimiter: ',', elementOid: 0 } };

/** `where` says whose value it is, for an error. */
export function textOfValue(
  value: unknown,
  type: ColumnType | undefined,
  where: string,
  column?: string,
  times?: TimeOptions,
): string | null {
  const untyped = (one: unknown): unknown => (Array.isArray(one) ? one.map(untyped) : valueText(one, undefined));
  try {
    return !type && Array.isArray(value) ? valueText(untyped(value), ANY_ARRAY) : valueText(value, type, times);
  } catch (error) {
    if (!(error instanceof WrongValue)) throw error;
    throw new CopyError(`${where}: ${error.message}`, { code: 'INVALID_VALUE', column });
  }
}

export const parameterText = (value: unknown, index: number): string | null =>
  textOfValue(value, undefined, `parameter $${index + 1}`);
