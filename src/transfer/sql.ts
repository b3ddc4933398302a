// The only ways in which a caller's text enters SQL.
import { findLoneSurrogate } from '../base/bytes.js';
import { CopyError, invalidOption, quoted } from '../base/error.js';

/** A name as SQL spells it, such as `'sales.orders'` or `'"Mixed Case"'`, or its parts taken literally. */
export type TableName = string | { schema?: string | undefined; name: string };

export const identifier = (name: string): string => `"${name.replaceAll('"', '""')}"`;

export const identifiers = (names: readonly string[]): string => names.map(identifier).join(', ');

/**
 * Escapes all ASCII punctuation and spaces, so the literal means the same under any setting, and is harmless even
 * inside a comment or another string.
 */
export function literal(text: string | null): string {
  if (text === null) return 'NULL';
  if (text.includes('\0') || findLoneSurrogate(text) >= 0) {
    throw new CopyError('a value holds a zero byte or half of a surrogate pair', { code: '22021' });
  }
  return `E'${text.replace(/[^\w\x80-\uffff]/g, (mark) => `\\x${mark.charCodeAt(0).toString(16).padStart(2, '0')}`)}'`;
}

const PART = '(?:"(?:[^"]|"")+"|[A-Za-z_\\x80-\\uffff][\\w$\\x80-\\uffff]*)';
const DOTTED_NAME = new RegExp(`^\\s*${PART}(?:\\s*\\.\\s*${PART}){0,2}\\s*$`);

/** The name, with each part quoted. */
export function tableSql(table: TableName): string {
  if (typeof table !== 'string') {
    const parts = table?.schema === undefined ? [table?.name] : [table.schema, table.name];
    if (parts.every((part) => typeof part === 'string' && part !== '')) return parts.map(identifier).join('.');
    throw invalidOption('a table is a name, or { schema, name }');
  }
  if (!DOTTED_NAME.test(table)) {
    throw new CopyError(`${quoted(table)} is not a table's name as SQL spells it`, {
      code: '42602',
      hint: 'Put it in double quotes, or pass { schema, name }.',
    });
  }
  // The server folds only ASCII letters.
  const fold = (part: string) => identifier(part.replace(/[A-Z]/g, (letter) => letter.toLowerCase()));
  return (table.match(new RegExp(PART, 'g')) ?? []).map((part) => (part.startsWith('"') ? part : fold(part))).join('.');
}

/** For a parameter of the type text[]. */
export function textArray(texts: readonly (string | null)[]): string {
  return `{${texts.map((text) => (text === null ? 'NULL' : `"${text.replace(/["\\]/g, '\\$&')}"`))}}`;
}

/**
 * SQL for the text that COPY would print. A cast to text differs for bool, char and inet. `num_nulls` is used because
 * IS NULL is also true of a row of NULLs.
 */
export const printedSql = (value: string): string =>
  `CASE WHEN pg_catalog.num_nulls(${value}) = 0 THEN pg_catalog.concat(${value}) END`;
