// A sheet keeps a date as a number, and only the cell's format tells the two apart.
//
//   0.00%   a number      d-mmm-yy   a date       [h]:mm   a duration
//   00000   a code        h:mm       a time       [Red]0 "days"   a number, for all its letters
import type { Tag } from './parts.js';

/** As in wasm/formats/sheet_values.h. */
const [NUMBER, DATE, TIMESTAMP, TIME, DURATION, PADDED] = [0, 1, 2, 3, 4, 5];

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

function shownBy(format: string): number {
  const [code = ''] = format
    .slice(0, MAX_FORMAT_LENGTH)
    .replace(/"[^"]*"|[\\_*].|\[(?!(h+|m+|s+)\])[^\]]*\]/gi, '')
    .toLowerCase()
    .split(';');
  // With text between its zeros, as in 000-00-0000, a code keeps its digits, and loses that text.
  if (/^0[0 -]*0$/.test(code)) return PADDED + Math.min(code.replace(/[ -]/g, '').length, 100);
  if (code.includes('[')) return DURATION;
  const letters = code.replace(/general|standard|am\/pm|a\/p/g, '');
  // An m is a minute beside hours or seconds, and otherwise a month.
  const [time, date] = [/[hs]/.test(letters), /[dy]|mmm/.test(letters)];
  if (time) return date ? TIMESTAMP : TIME;
  return date || letters.includes('m') ? DATE : NUMBER;
}

/** What each of the cells' styles makes of a number. */
export function readStyles(tags: Iterable<Tag>): Uint8Array {
  const spelled = new Map<number, number>();
  const formats: number[] = [];
  // Both tags also stand in other lists, of named and conditional styles.
  let list = '';
  for (const { name, attributes } of tags) {
    const id = Number(attributes.get('numFmtId'));
    if (name === 'numFmts' || name === 'cellXfs') list = name;
    else if (name === `/${list}`) list = '';
    else if (name === 'numFmt' && list === 'numFmts') spelled.set(id, shownBy(attributes.get('formatCode') ?? ''));
    else if (name === 'xf' && list === 'cellXfs') formats.push(id);
  }
  const builtIn = (id: number) => BUILT_IN.find(([, from, to]) => id >= from && id <= to)?.[0] ?? NUMBER;
  return Uint8Array.from(formats, (id) => spelled.get(id) ?? builtIn(id));
}
