import { CopyError } from '../../../base/error.js';
import { ValueGuess } from '../../../formats/rows/value-guess.js';
import { identifier, identifiers } from '../../sql.js';
import type { ImportOptions } from '../options.js';
import type { GivenTypes } from './given-types.js';

export interface NewColumn {
  name: string;
  /** As SQL spells it. */
  type: string;
}

export const nothingToCreate = (): CopyError =>
  new CopyError('the source is empty, so there is nothing to create the table from', { code: 'EMPTY_SOURCE' });

/** A column of `set` gets the type of its value, and comes last if `columns` lacks it. */
export function createSql(
  table: string,
  columns: readonly NewColumn[],
  { set = {}, onConflict }: ImportOptions,
  given: GivenTypes,
): string {
  const types = new Map(columns.map(({ name, type }) => [name, type]));
  for (const [name, value] of Object.entries(set)) {
    const guess = new ValueGuess();
    guess.add(value);
    types.set(name, guess.type);
  }
  const definitions = [...types].map(([name, type]) => `${identifier(name)} ${given.sqlOf(name) ?? type}`);
  if (onConflict?.keys) definitions.push(`PRIMARY KEY (${identifiers(onConflict.keys)})`);
  return `CREATE TABLE ${table} (${definitions.join(', ')})`;
}
