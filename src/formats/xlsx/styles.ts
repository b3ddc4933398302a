// Classifies a workbook's number formats. A sheet keeps a date as a number, and only the cell's format tells the
// two apart.
//
//   0.00%   a number      d-mmm-yy   a date       [h]:mm   a duration
//   00000   a code        h:mm       a time       [Red]0 "days"   a number, for all its letters
import {
  format as formatNumber,
  getFormatInfo,
  TOKEN_BREAK,
  TOKEN_DATETIME,
  TOKEN_DURATION,
  TOKEN_ERROR,
  TOKEN_GENERAL,
  TOKEN_HASH,
  TOKEN_POINT,
  TOKEN_QMARK,
  TOKEN_ZERO,
  tokenize,
} from 'numfmt';
import type { Tag } from './parts.js';

/** As in wasm/formats/sheet_values.h. */
const NUMBER = 0;
const DATE = 1;
const TIMESTAMP = 2;
const TIME = 3;
const DURATION = 4;
const DECORATED = 5;
const CODE = 6;

/** The formats that a file uses without spelling them. From 27 on they are East Asian and Thai. */
const BUILT_IN: [shown: number, from: number, to: number][] = [
  [DATE, 14, 17],
  [TIME, 18, 21],
  [TIMESTAMP, 22, 22],
  [DATE, 27, 31],
  [TIME, 32, 35],
  [DATE, 36, 36],
  [TIME, 45, 45],
  [DURATION, 46, 46],
  [TIME, 47, 47],
  [DATE, 50, 58],
  [DATE, 71, 74],
  [TIME, 75, 76],
  [TIMESTAMP, 77, 77],
  [TIME, 78, 78],
  [DURATION, 79, 79],
  [TIME, 80, 80],
  [DATE, 81, 81],
];

/** Excel's own limit. */
const MAX_FORMAT_LENGTH = 255;

interface Style {
  shown: number;
  /** For a number that is more than its digits. */
  format?: string;
}

type Token = ReturnType<typeof tokenize>[number];

const DATETIME_STYLES: Record<string, number> = { date: DATE, datetime: TIMESTAMP, time: TIME };

const isDigit = ({ type }: Token) => type === TOKEN_ZERO || type === TOKEN_HASH || type === TOKEN_QMARK;

function styleOf(spelled: string): Style {
  // Some programs save the German name of the general format.
  const all = tokenize(spelled.slice(0, MAX_FORMAT_LENGTH).replace(/^standard$/i, 'General'));
  const end = all.findIndex(({ type }) => type === TOKEN_BREAK);
  const tokens = end < 0 ? all : all.slice(0, end);
  if (tokens.some(({ type }) => type === TOKEN_DURATION)) return { shown: DURATION };

  // Beside digits, letters with no quotes are a unit or a prefix, as in 0.00 USD, unless a date comes first, as in ss.00.
  const first = tokens.findIndex(isDigit);
  const last = tokens.findLastIndex(isDigit);
  const parts = tokens.slice(0, first < 0 ? undefined : first).filter(({ type }) => type === TOKEN_DATETIME);
  const isGeneral = tokens.some(({ type }) => type === TOKEN_GENERAL);
  const hasFraction = tokens[first - 1]?.type === TOKEN_POINT && /^s/i.test(tokens[first - 2]?.raw ?? '');
  if (!isGeneral && (first < 0 || hasFraction || parts.some(({ raw }) => raw.length > 1)))
    return { shown: DATETIME_STYLES[getFormatInfo(parts.map(({ raw }) => raw).join(' ')).type] ?? NUMBER };

  const format = all
    .map(({ type, raw }) => (type === TOKEN_DATETIME || type === TOKEN_ERROR ? `"${raw}"` : raw))
    .join('');
  // An amount of money, a percentage or a number with its thousands grouped is a quantity in any column.
  if (first < 0 || format === '0' || getFormatInfo(format).type !== 'number') return { shown: NUMBER };
  const digits = tokens.slice(first, last + 1);
  const isPadded = digits.slice(0, -1).some(({ type }) => type === TOKEN_ZERO);
  const isCode = !tokens.some(({ type }) => type === TOKEN_POINT) && (isPadded || !digits.every(isDigit));
  return { shown: isCode ? CODE : DECORATED, format };
}

function builtIn(id: number): Style {
  if (id === 2) return styleOf('0.00');
  return { shown: BUILT_IN.find(([, from, to]) => id >= from && id <= to)?.[0] ?? NUMBER };
}

/** A number as its style shows it. Nothing if that is the same text, or would hide its sign or any of its digits. */
export function showCode(style: Style | undefined, number: string): string | undefined {
  if (!style?.format || number.startsWith('-')) return undefined;
  const shown = formatNumber(style.format, Number(number), { throws: false, nbsp: false }).trim();
  const digits = number.replace('.', '').replace(/^0+(?=.)/, '');
  return shown !== number && shown.replace(/\D/g, '').includes(digits) ? shown : undefined;
}

/** What each of the cells' styles makes of a number. */
export function readStyles(tags: Iterable<Tag>): Style[] {
  const spelled = new Map<number, Style>();
  const formats: number[] = [];
  // Both tags also stand in other lists, of named and conditional styles.
  let list = '';
  for (const { name, attributes } of tags) {
    const id = Number(attributes.get('numFmtId'));
    if (name === 'numFmts' || name === 'cellXfs') list = name;
    else if (name === `/${list}`) list = '';
    else if (name === 'numFmt' && list === 'numFmts') spelled.set(id, styleOf(attributes.get('formatCode') ?? ''));
    else if (name === 'xf' && list === 'cellXfs') formats.push(id);
  }
  return formats.map((id) => spelled.get(id) ?? builtIn(id));
}
