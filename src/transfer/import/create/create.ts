// A new table is loaded as text, and typed once every value has been seen. So a late value that
// does not fit a guess costs nothing, and every cell is still as the source had it.
import { encodeText } from '../../../base/bytes.js';
import { CopyError, invalidOption, quoted } from '../../../base/error.js';
import { ValueGuess } from '../../../formats/rows/value-guess.js';
import { entryFinder, isList } from '../../../schema/names.js';
import { NULL_SPELLINGS } from '../../../schema/spelling.js';
import type { Guess } from '../../../schema/type-guess.js';
import { identifier, identifiers, literal, MAX_NAME_BYTES } from '../../sql.js';
import type { ImportContext } from '../feed.js';

export interface NewColumn extends Guess {
  name: string;
}

const SYSTEM_COLUMNS = ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid'];

function fitName(name: string, suffix: string): string {
  const characters = [...name.slice(0, MAX_NAME_BYTES + 1)];
  while (encodeText(characters.join('') + suffix).length > MAX_NAME_BYTES) characters.pop();
  return characters.join('') + suffix;
}

/**
 * A column's name, or `null`, for each of the source's. The server would cut a long one unasked.
 * `keyed` is for the keys of rows. It has the columns so far, and those of them that a later key may mean.
 */
export function newColumnNames(
  names: readonly string[],
  { options: { columns }, warnings }: ImportContext,
  keyed?: { existing: readonly string[]; shared: readonly string[] },
): (string | null)[] {
  if (isList(columns) && names.length > 0 && names.length !== columns.length) {
    throw invalidOption(`the source has ${names.length} columns, and columns lists ${columns.length}`);
  }
  const mapping = isList(columns) ? {} : (columns ?? {});
  // Another row may have the key that an entry spells. So only an exact one drops a key, or renames a late one.
  const exact = Object.keys(mapping).filter((entry) => keyed && (keyed.existing.length || mapping[entry] === null));
  const findKey = entryFinder(mapping, [...names, ...exact]);
  const wanted = isList(columns)
    ? columns
    : names.map((name) => (findKey(name) === undefined ? name : columns?.[findKey(name) as string]));
  const taken = new Set([...SYSTEM_COLUMNS, ...(keyed?.existing ?? [])]);
  const given = new Map<string, string>();
  return wanted.map((name) => {
    if (name === null || name === undefined) return null;
    if (keyed?.shared.includes(name)) return name;
    // Keys that `columns` sends to one column share it, since each row may have only one of them.
    if (keyed && !isList(columns) && given.has(name)) return given.get(name) as string;
    let chosen = fitName(name || 'column', '');
    for (let number = 2; taken.has(chosen) || (chosen !== name && wanted.includes(chosen)); number++)
      chosen = fitName(name, `_${number}`);
    taken.add(chosen);
    given.set(name, chosen);
    if (chosen !== name)
      warnings.add(
        'COLUMN_RENAMED',
        `${quoted(name)} became ${quoted(chosen)}, since it is too long, repeated or reserved`,
      );
    return chosen;
  });
}

export function createSql(
  table: string,
  names: readonly string[],
  { options: { set = {}, onConflict } }: ImportContext,
  knownTypes?: ReadonlyMap<string, string>,
): string {
  if (names.length === 0)
    throw new CopyError('the source is empty, so there is nothing to create the table from', { code: 'EMPTY_SOURCE' });
  const definitions = [...new Set([...names, ...Object.keys(set)])].map((name) => {
    const guess = new ValueGuess();
    if (Object.hasOwn(set, name)) guess.add(set[name]);
    return `${identifier(name)} ${knownTypes?.get(name) ?? guess.type}`;
  });
  if (onConflict?.keys) definitions.push(`PRIMARY KEY (${identifiers(onConflict.keys)})`);
  return `CREATE TABLE ${table} (${definitions.join(', ')})`;
}

function conversion({ name, type, decimal, dateOrder }: NewColumn): string {
  const replace = (text: string, pattern: string, by: string) =>
    `pg_catalog.regexp_replace(${text}, ${literal(pattern)}, ${literal(by)}, 'g')`;
  const trimmed = `pg_catalog.btrim(${identifier(name)})`;
  let text = trimmed;
  if (decimal) {
    // The typographic minus is not spelled out, since the database's encoding may lack it.
    const signed = replace(text, '^[^-+0-9.,]', '-');
    text = `pg_catalog.translate(${replace(signed, `[^-+0-9eE${decimal}]`, '')}, ',', '.')`;
  }
  if (dateOrder)
    text = replace(
      text,
      '^(\\d\\d?)[-/.] ?(\\d\\d?)[-/.] ?(\\d{4})',
      dateOrder === 'dmy' ? '\\3-\\2-\\1' : '\\3-\\1-\\2',
    );
  if (type === 'jsonb' || type === 'bytea') return `${identifier(name)}::${type}`;
  return `(CASE WHEN pg_catalog.upper(${trimmed}) NOT IN (${NULL_SPELLINGS.map(literal).join(', ')}) THEN ${text} END)::${type}`;
}

/** `undefined` if every column stays text. */
export function retypeSql(
  table: string,
  columns: readonly NewColumn[],
  { options: { set = {} }, warnings }: ImportContext,
): string | undefined {
  const fromSource = columns.filter(({ name }) => !Object.hasOwn(set, name));
  for (const { name, doubt } of fromSource) {
    if (doubt)
      warnings.add(
        'KEPT_AS_TEXT',
        `${quoted(name)} stays text, since ${quoted(doubt.example)} can be read two ways: set ${doubt.option}`,
      );
  }
  const changes = fromSource
    .filter(({ type }) => type !== 'text')
    .map((column) => `ALTER ${identifier(column.name)} TYPE ${column.type} USING ${conversion(column)}`);
  return changes.length ? `ALTER TABLE ${table} ${changes.join(', ')}` : undefined;
}
