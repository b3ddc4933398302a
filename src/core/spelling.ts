// Local spellings of values, such as 1.234,5 or 31/12/24. This mirrors wasm/spelling/spelling.h, which explains
// each name below.

import { decodeText, encodeTextInto } from '../base/bytes.js';
import { findZone, numberOfZone } from '../base/zones.js';
import { type Core, core } from './instance.js';
import { type JsonHandling, jsonHandlingBits } from './json-handling.js';

export const SPELLING_KINDS = [
  'as written',
  'text',
  'other',
  'bytes',
  'list',
  'word',
  'boolean',
  'number',
  'date',
  'time',
  'duration',
] as const;
const DATE_ORDERS = [undefined, 'dmy', 'mdy', 'ymd'] as const;
export const NOTES = ['zero date', 'short year'] as const;

export type SpellingKind = (typeof SPELLING_KINDS)[number];
export type DateOrder = NonNullable<(typeof DATE_ORDERS)[number]>;
export type Note = (typeof NOTES)[number];

const KEPT = [undefined, 'day', 'clock', 'instant'] as const;

export interface TimeRules {
  readonly kept?: (typeof KEPT)[number];
  readonly zone?: string | undefined;
  readonly sessionZone?: string | undefined;
  readonly firstYear?: number | undefined;
  readonly lastSureYear?: number | undefined;
  readonly onlyZones?: boolean | undefined;
  readonly ofClocks?: boolean | undefined;
}

/** How a source writes one column's values. */
export interface Spelling {
  readonly kind: SpellingKind;
  /** `'?'` is a guessed point. With none, a number that has a mark gives OTHER_DECIMAL_MARK. */
  readonly decimal?: '.' | ',' | '?' | undefined;
  readonly dateOrder?: DateOrder | undefined;
  readonly currency?: string | undefined;
  readonly whole?: boolean | undefined;
  readonly hasOwnNull?: boolean | undefined;
  readonly orderGuessed?: boolean | undefined;
  /** For a list. */
  readonly jsonHandling?: JsonHandling | undefined;
  /** For a date or a time, and for an array or a range of them. */
  readonly times?: TimeRules | undefined;
}

const SPELLING_WORDS = 5;
const MAX_CURRENCY_BYTES = 12;
const JSON_HANDLING_SHIFT = 8;

function encodeTimeRules(rules: TimeRules): number[] {
  const { kept, zone, sessionZone, firstYear = 0, lastSureYear = 0, onlyZones, ofClocks } = rules;
  const zones = [findZone(zone) ? numberOfZone(zone) : 0, numberOfZone(sessionZone)];
  return [KEPT.indexOf(kept), ...zones, firstYear, lastSureYear, onlyZones ? 1 : 0, ofClocks ? 1 : 0];
}

/** Puts a `spelling` where the core's next call will look for it. */
export function setSpelling(instance: Core, spelling: Spelling): void {
  const { kind, decimal, dateOrder, currency = '', whole, hasOwnNull, orderGuessed, jsonHandling = {} } = spelling;
  const flags = [whole, hasOwnNull, orderGuessed].reduce((bits, flag, bit) => bits | (flag ? 1 << bit : 0), 0);
  const times = encodeTimeRules(spelling.times ?? {});
  const at = instance.call.scratch(4 * (SPELLING_WORDS + times.length) + MAX_CURRENCY_BYTES);
  new Uint32Array(instance.buffer, at + 4 * SPELLING_WORDS + MAX_CURRENCY_BYTES).set(times);
  new Uint32Array(instance.buffer, at, SPELLING_WORDS).set([
    SPELLING_KINDS.indexOf(kind),
    decimal?.charCodeAt(0) ?? 0,
    DATE_ORDERS.indexOf(dateOrder),
    flags | (jsonHandlingBits(jsonHandling) << JSON_HANDLING_SHIFT),
    currency ? encodeTextInto(currency, instance.bytes(at + 4 * SPELLING_WORDS, MAX_CURRENCY_BYTES)) : 0,
  ]);
}

export const SORT = { NULL: 1, NUMBER: 2, DATE: 4, TIME: 8, UUID: 16, BOOLEAN: 32, OTHER: 64 } as const;
export const VALUE_SORTS = 0x7e;
export const KEEPS_SPELLING = 1 << 7;

export const NUMBER = {
  NOT_WITH_POINT: 1 << 8,
  NOT_WITH_COMMA: 1 << 9,
  HAS_POINT: 1 << 10,
  HAS_COMMA: 1 << 11,
  HAS_BOTH_MARKS: 1 << 12,
  HAS_GAPS: 1 << 13,
  HAS_CURRENCY: 1 << 14,
  NOT_AN_ADDRESS: 1 << 15,
  PAST_INT4_WITH_POINT: 1 << 16,
  PAST_INT8_WITH_POINT: 1 << 17,
  PAST_INT4_WITH_COMMA: 1 << 18,
  PAST_INT8_WITH_COMMA: 1 << 19,
  PAST_NUMERIC: 1 << 20,
  SHORTENED: 1 << 21,
  LONG_INTEGER: 1 << 22,
  NOT_AN_AMOUNT: 1 << 23,
  THREE_DECIMALS: 1 << 24,
  POINT_ONE: 1 << 25,
  POINT_TEN: 1 << 26,
  LIKE_CENTS: 1 << 27,
} as const;

export const DATE = {
  NOT_DMY: 1 << 8,
  NOT_MDY: 1 << 9,
  NOT_YMD: 1 << 10,
  NEEDS_ORDER: 1 << 11,
  DOTTED: 1 << 12,
  SHORT_YEAR: 1 << 13,
  HAS_CLOCK: 1 << 14,
  ZONED: 1 << 15,
  UNZONED: 1 << 16,
} as const;

// No number or date is longer, and some cells have megabytes.
const LONGEST_VALUE = 2048;

/** Puts a cell in scratch, and returns its length. */
function setScratchText(instance: Core, text: string): number {
  const start = text.length > LONGEST_VALUE ? text.slice(0, LONGEST_VALUE) : text;
  const scratch = instance.bytes(instance.call.scratch(3 * start.length), 3 * start.length);
  return encodeTextInto(start, scratch);
}

const classify = (instance: Core, text: string, expected: number) =>
  instance.call.traits_of(setScratchText(instance, text), expected);

/** The `sum` of wasm/column_stats.h. */
export type Sum = [withPoint: number, withComma: number, terms: number];

/** A cell's value as a `Sum` of one term, or of no terms if it is not a number. */
export function amountOf(text: string): Sum {
  const instance = core();
  const at = instance.call.amount_of(setScratchText(instance, text)) >>> 0;
  return [...new Float64Array(instance.buffer, at, 3)] as Sum;
}

/** How a cell can be read: a bit set of its `SORT`, and of the `NUMBER` or `DATE` traits. */
export const traitsOf = (text: string, expected = 0): number => classify(core(), text, expected);

/** For a cell whose traits have HAS_CURRENCY. */
export function currencyOf(text: string): string {
  const instance = core();
  classify(instance, text.trim(), 0);
  const start = instance.result(0);
  const length = instance.result(1);
  return decodeText(instance.bytes(instance.call.scratch(0) + start, length));
}

/** For a cell whose traits have NEEDS_ORDER. */
export function datePartsOf(text: string): [number, number, number] {
  const instance = core();
  classify(instance, text, SORT.DATE);
  return [instance.result(0), instance.result(1), instance.result(2)];
}
