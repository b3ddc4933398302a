// The option `where`, which maps columns to the values that they must equal.
import { invalidOption, quoted } from '../base/error.js';
import { textOfValue } from '../drivers/parameters.js';
import { findColumn, type Table } from './catalog/table.js';
import { identifier, literal } from './sql.js';

/** `null` matches NULL. */
export type Where = Readonly<Record<string, unknown>>;

/** One for each column. `prefix` is the table's alias and a dot. */
export function conditionsSql({ columns }: Table, where: Where = {}, prefix = ''): string[] {
  return Object.entries(where).map(([name, value]) => {
    const { type } = findColumn(columns, name);
    if (value === undefined) throw invalidOption(`where has no value for ${quoted(name)}`, 'To match NULL, pass null.');
    const text = textOfValue(value, type, `where, column ${quoted(name)}`, name);
    return `${prefix}${identifier(name)} ${text === null ? 'IS NULL' : `= ${literal(text)}`}`;
  });
}
