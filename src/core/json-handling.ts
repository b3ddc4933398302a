/**
 * How a column takes JSON values, as in wasm/read/ndjson.h. By default a string is decoded, and all else stays as
 * written.
 */
export interface JsonHandling {
  json?: boolean | undefined;
  array?: boolean | undefined;
  /** An inner array is an element, and not a dimension. */
  lists?: boolean | undefined;
  semicolons?: boolean | undefined;
  noNullElement?: boolean | undefined;
  /** Keeps MongoDB's wrappers, such as { "$date": … }, rather than unwrapping their values. */
  wrappers?: boolean | undefined;
}

const FLAGS = ['json', 'array', 'lists', 'semicolons', 'noNullElement', 'wrappers'] as const;

export const jsonHandlingBits = (handling: JsonHandling): number =>
  FLAGS.reduce((bits, flag, bit) => bits | (handling[flag] ? 1 << bit : 0), 0);
