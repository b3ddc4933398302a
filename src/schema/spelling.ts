// Classifies single cells by the core's spelling rules, to find a file's header and how its columns are written.
import { decodeText, encodeText } from '../base/bytes.js';
import type { Batch } from '../core/batch.js';
import type { Fault } from '../core/faults.js';
import { withOwner } from '../core/owner.js';
import type { PlannedColumn } from '../core/plan.js';
import { Reader } from '../core/reader.js';
import { SORT, type SpellingKind, traitsOf, VALUE_SORTS } from '../core/spelling.js';
import { Writer } from '../core/writer.js';
import { type ColumnType, isNumberKind } from './types.js';

export const spellsNull = (cell: string): boolean => cell.length < 5 && traitsOf(cell) === SORT.NULL;

export const isNumber = (cell: string): boolean => !!(traitsOf(cell) & SORT.NUMBER);

const EMAIL = 1 << 30;
const URL = 1 << 29;

/**
 * A cell's kind, such as a number, a date or an email address. It is -1 for other text, which could be a header's name.
 */
export function sortOf(trimmed: string): number {
  const sort = traitsOf(trimmed) & VALUE_SORTS & ~SORT.OTHER;
  return sort || (/^[\w.+-]+@[\w-]+\.[\w.-]+$/.test(trimmed) ? EMAIL : /^https?:\/\/\S+$/.test(trimmed) ? URL : -1);
}

export const holdsNumbers = (type: ColumnType): boolean => isNumberKind(type) || type.name === 'money';

/** A `numeric`'s declared scale, which may be negative. It is Infinity for any other type. */
export const scaleOf = ({ kind, modifier }: ColumnType): number =>
  kind === 'numeric' && modifier >= 0 ? ((modifier - 4) << 21) >> 21 : Infinity;

export const holdsIntegers = (type: ColumnType): boolean => /^int\d/.test(type.kind) || scaleOf(type) <= 0;

export const holdsDates = ({ kind }: ColumnType): boolean => kind === 'date' || kind.startsWith('timestamp');

/** How people write a column of this type. `category` is PostgreSQL's, for a type that the core does not know. */
export function spellingKind(type: ColumnType, category?: string): SpellingKind {
  const { kind } = type;
  if (type.array) return 'list';
  if (holdsNumbers(type)) return 'number';
  if (holdsDates(type)) return 'date';
  if (kind === 'time' || /^time(\(\d\))? with time zone$/.test(type.name)) return 'time';
  if (kind === 'bool') return 'boolean';
  if (kind === 'interval') return 'duration';
  if (kind === 'bytea') return 'bytes';
  if (kind === 'oid' || kind === 'uuid' || category === 'N' || category === 'D') return 'word';
  if (['json', 'jsonb', 'vector', 'halfvec'].includes(kind)) return 'other';
  return (category ? category === 'S' : type.known) ? 'as written' : 'other';
}

/** Puts one text through the core, as a cell of this column. */
export function convertCell(
  text: string,
  column: Omit<PlannedColumn, 'source'>,
): { fault: Fault | undefined; text: string } {
  return withOwner((owner) => {
    const row = encodeText(`"${text.replaceAll('"', '""')}"\n`);
    const syntax = { format: 'csv', delimiter: ',', quote: '"', escape: '"' } as const;
    const reader = new Reader(owner, { ...syntax, maxRowBytes: row.length + 1024 });
    reader.push(row);
    reader.push(null);
    const writer = new Writer(owner, { format: 'csv', columns: [{ ...column, source: 0, forceQuote: true }] });
    const { fault } = writer.write(reader.next() as Batch, 0);
    return { fault, text: decodeText(writer.bytes()).slice(1, -2).replaceAll('""', '"') };
  });
}

/** Only the core has the words for true and false in each language, so it is asked to convert this one. */
const isBooleanWord = (word: string, type: ColumnType) =>
  !convertCell(word, { type, spelling: { kind: 'boolean' } }).fault;

/** Whether the cell looks like a value of this type. `undefined` if that cannot be told. */
export function looksLike(type: ColumnType, cell: string | null | undefined): boolean | undefined {
  const text = cell?.trim() ?? '';
  if (spellsNull(text)) return undefined;
  if (type.array) return /^[{[]/.test(text);
  if (holdsNumbers(type) || type.kind === 'oid') return isNumber(text) || /^[-+]?(nan|inf|infinity)$/i.test(text);
  if (type.kind === 'bool') return /^(0|1|[^\s\d]{1,12})$/.test(text) && isBooleanWord(text, type);
  if (type.kind === 'uuid') return /^\{?[\da-f-]{32,}\}?$/i.test(text);
  if (type.kind === 'time') return !!(traitsOf(text) & SORT.TIME);
  if (holdsDates(type)) return !!(traitsOf(text, SORT.DATE) & SORT.DATE) || /^-?infinity$/.test(text);
  if (type.kind === 'json' || type.kind === 'jsonb') return /^[{["\d-]|^(true|false)$/.test(text);
  return undefined;
}

const TOTAL_WORD =
  'total(?:s|e|es|en|t)?|totaal|totalt|sum(?:me|ma)?|gesamt(?:summe|ergebnis)?|toplam|razem|celkem|yhteensä|итого|всего|合計|合计|总计|합계';
// These two take text in lower case. With the flag i, V8 needs over 10 ms to compile them.
const HAS_TOTAL_WORD = new RegExp(
  `(?:^|[\\s(:–-])(?:(?:sub|zwischen|teil)-?)?(?:${TOTAL_WORD}|ergebnis|小計|小计)(?:$|[\\s:().–-])`,
);
const TOTAL_LABEL = new RegExp(
  `^\\W*(?:(?:grand|sub|overall|report|zwischen|end)[ -]?)?(?:${TOTAL_WORD})(?:\\W*$|\\s*[:(–-]| (?:for|of|all|g[eé]n[eé]ral|geral)\\b)`,
);

/** "Total North" and "North Total", but "Total Wine" too, so it proves nothing without a sum. */
export const hasTotalWord = (cell: string): boolean => HAS_TOTAL_WORD.test(cell.toLowerCase());

/** "Total", "Grand total", "Total: Account" and "Totals (12)", but not "Total Recall". */
export const isTotalLabel = (cell: string): boolean => TOTAL_LABEL.test(cell.toLowerCase());

const MEAN_WORD =
  'averages?|avg|mean|durchschnitt|mittel(?:wert)?|ø|moyenne|promedio|m[eé]dia|gemiddelde?|medel(?:värde)?|gennemsnit|gjennomsnitt|keskiarvo|średnia|průměr|ortalama|среднее|平均値?|平均值|평균';
const MEAN_LABEL = new RegExp(
  `^[\\s*(]*(?:(?:grand|overall|total|gesamt)[ -]?)?(?:${MEAN_WORD})(?:[\\s*.)]*$|\\s*[:(–-]| (?:for|of|per|all|g[eé]n[eé]rale?|geral)\\b)`,
);

/** "Average", "Avg." and "Mean (n=12)". It may be a rating too, so it proves nothing alone. */
export const isMeanLabel = (cell: string): boolean => MEAN_LABEL.test(cell.toLowerCase());
