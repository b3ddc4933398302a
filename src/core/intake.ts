/** How a column takes the values of JSON, as in wasm/read/ndjson.h. By default a string is decoded, and all else stays as written. */
export interface Intake {
  json?: boolean | undefined;
  array?: boolean | undefined;
  /** An inner array is an element, and not a dimension. */
  lists?: boolean | undefined;
  semicolons?: boolean | undefined;
  noNullElement?: boolean | undefined;
  /** MongoDB's, such as { "$date": … }, stay on. */
  wrappers?: boolean | undefined;
}

const INTAKE_FLAGS = ['json', 'array', 'lists', 'semicolons', 'noNullElement', 'wrappers'] as const;

export const intakeBits = (intake: Intake): number =>
  INTAKE_FLAGS.reduce((bits, flag, bit) => bits | (intake[flag] ? 1 << bit : 0), 0);
