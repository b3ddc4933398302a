// How people spell values. wasm/types/local.c does the rewriting; these only recognise.
import { type ColumnType, isNumberKind } from './types.js';

export const NULL_SPELLINGS = ['', 'NULL', '\\N', 'NA', 'N/A', '#N/A'];

export const spellsNull = (trimmed: string): boolean => NULL_SPELLINGS.includes(trimmed.toUpperCase());

const GAP = "[ \u00a0\u202f'’]";
const EXPONENT = '(?:[eE][-+]?\\d+)?';

function numberPattern(mark: string, group: string): RegExp {
  const groups = `(?:(?:\\${group}|${GAP})\\d{3})+${group === ',' ? '|(?:,\\d\\d)+,\\d{3}' : ''}`;
  return new RegExp(`^[-+−]?(?=\\${mark}?\\d)(?:[1-9]\\d{0,2}(?:${groups})|\\d*)(?:\\${mark}\\d*)?${EXPONENT}$`);
}

/** The numbers that can be read with each decimal mark. */
export const NUMBER_WITH = { '.': numberPattern('.', ','), ',': numberPattern(',', '.') };

// The core holds a sign of at most four bytes.
const SIGN =
  '(?:R|US|[AC])?\\$|\\p{Sc}|kr\\.?|zł|Kč|Ft|Fr\\.|EUR|USD|GBP|CHF|JPY|CNY|INR|[AC][AU]D|[SND][EOK]K|PLN|CZK|HUF|BRL';
const CURRENCY = new RegExp(`^([-+−(]?)(${SIGN})\\s*(.+)$|^(.+?)\\s?(${SIGN})(\\)?)$`, 'u');

/** Takes off a currency sign, and an accountant's minus: brackets, or a sign at the end. */
export function splitCurrency(trimmed: string): { number: string; currency: string | undefined } {
  const [, sign, before, rest, start = trimmed, after, bracket = ''] = CURRENCY.exec(trimmed) ?? [];
  const signed = before ? `${sign}${rest}` : `${start}${bracket}`;
  const currency = before ?? after;
  // A bare (1) is as likely a footnote, and 5- a range.
  const isAmount = currency || /[.,]/.test(signed);
  return { number: isAmount ? signed.replace(/^\((.+)\)$|^(.+)-$/, '-$1$2') : signed, currency };
}

export function isNumber(trimmed: string): boolean {
  // Spares a long text the search for a sign at its end.
  if (!/\d/.test(trimmed.slice(0, 64)) || /^[{[]/.test(trimmed)) return false;
  const { number } = splitCurrency(trimmed);
  return NUMBER_WITH['.'].test(number) || NUMBER_WITH[','].test(number);
}

export const NUMERIC_DATE = /^(\d\d?)([-/. ]) ?(\d\d?)[-/. ] ?(\d{4}|\d\d)\.?(?=$|[ T,])/;
const MONTH = '(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*';
export const NAMED_DATE = new RegExp(
  `^(?:\\d\\d?[-/. ] ?${MONTH}|${MONTH}[-/. ] ?\\d\\d?)[-/., ] ?(\\d{4}|\\d\\d)(?=$|[ T,])`,
  'i',
);
const YEAR_FIRST = /^\d{4,}[-/.]\d\d?[-/.]\d\d?/;

const isDate = (text: string) => YEAR_FIRST.test(text) || NUMERIC_DATE.test(text) || NAMED_DATE.test(text);
const isTime = (text: string) => /^\d\d?:\d\d/.test(text);
export const isUuid = (text: string): boolean => /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);

export const isBoolean = (text: string): boolean => /^(true|false)$/i.test(text);
const isEmail = (text: string) => /^[\w.+-]+@[\w-]+\.[\w.-]+$/.test(text);
const isUrl = (text: string) => /^https?:\/\/\S+$/.test(text);

const SORTS = [isNumber, isDate, isTime, isUuid, isBoolean, isEmail, isUrl];

/** Which sort of value a cell is, of those that a header's names are not, or else -1. */
export const sortOf = (trimmed: string): number => SORTS.findIndex((isOfSort) => isOfSort(trimmed));

export const holdsNumbers = (type: ColumnType): boolean => isNumberKind(type) || type.name === 'money';

/** `undefined` where the cell says nothing either way. */
export function looksLike(type: ColumnType, cell: string | null | undefined): boolean | undefined {
  const text = cell?.trim() ?? '';
  if (spellsNull(text)) return undefined;
  if (type.array) return /^[{[]/.test(text);
  if (holdsNumbers(type) || type.kind === 'oid') return isNumber(text) || /^[-+]?(nan|inf|infinity)$/i.test(text);
  if (type.kind === 'bool') return /^(t|f|true|false|y|n|yes|no|on|off|0|1)$/i.test(text);
  if (type.kind === 'uuid') return /^\{?[\da-f-]{32,}\}?$/i.test(text);
  if (type.kind === 'time') return isTime(text);
  if (type.kind === 'date' || type.kind.startsWith('timestamp'))
    return isDate(text) || /^(-?infinity|\d{8})$/.test(text);
  if (type.kind === 'json' || type.kind === 'jsonb') return /^[{["\d-]|^(true|false)$/.test(text);
  return undefined;
}
