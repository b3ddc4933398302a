// Converts JavaScript values to PostgreSQL's text forms. A string is that form already.
import { isBytes, toHex } from '../../base/bytes.js';
import { messageOf } from '../../base/error.js';
import { isInstance } from '../../base/objects.js';
import { DAY_MS, findZone } from '../../base/zones.js';
import { SET_ZONE, type TimeOptions, ZONE_AMBIGUITIES } from '../../schema/times.js';
import { type ColumnType, isNumberKind, isTextKind, isVectorKind, MAX_ARRAY_DIMENSIONS } from '../../schema/types.js';

/** Says why a value cannot go in its column. The caller knows the place. */
export class WrongValue extends Error {}

const tagOf = (value: object) => Object.prototype.toString.call(value).slice(8, -1);
export const isDate = (value: unknown): value is Date =>
  value instanceof Date || (typeof value === 'object' && !!value && tagOf(value) === 'Date');

/** The name of `Prisma.DbNull`, `Prisma.JsonNull` or `Prisma.AnyNull`. Prisma is never imported. */
function prismaNull(value: object): string | undefined {
  const { _getNamespace: namespace } = value as { _getNamespace?: unknown };
  return typeof namespace === 'function' && namespace.call(value) === 'NullTypes' ? String(value) : undefined;
}

/** Whether the value stands for SQL's NULL. */
export const isNull = (value: unknown): value is null | undefined =>
  value === null || value === undefined || (typeof value === 'object' && prismaNull(value) === 'Prisma.DbNull');

/** The Decimal of decimal.js, which Prisma uses. `e` is its exponent. */
interface Decimal {
  e: number;
  toFixed(): string;
}

export const isDecimal = (value: unknown): value is Decimal =>
  typeof (value as Decimal).toFixed === 'function' && tagOf(value as object) === 'Decimal';

const MAX_NUMERIC_DIGITS = 131_072;

/**
 * Prints no exponent, which an integer column would refuse, unless it is so large that its zeros could fill the memory.
 */
const decimalText = (value: Decimal) => (Math.abs(value.e) > MAX_NUMERIC_DIGITS ? String(value) : value.toFixed());

function describe(value: unknown): string {
  if (typeof value !== 'object') return `a ${typeof value}`;
  if (Array.isArray(value)) return 'an array';
  const tag = tagOf(value as object);
  if (tag === 'Object') {
    const name = isInstance(value as object) && (value as object).constructor?.name;
    return prismaNull(value as object) ?? (name ? `an instance of ${name}` : 'an object');
  }
  return `${/^[AEIO]/.test(tag) ? 'an' : 'a'} ${tag}`;
}

function refuse(value: unknown, type: ColumnType | undefined): never {
  const where = type ? `cannot be written as ${type.name}` : "cannot be written without the column's type";
  throw new WrongValue(`${describe(value)} ${where}`);
}

const YEAR_10000_MS = 253_402_300_800_000;

const digit = (number: number, unit: number) => 48 + (((number / unit) | 0) % 10);

/** What toISOString gives from 1970 to 9999, in a fraction of its time. Years are counted from March here. */
function isoText(time: number): string {
  const sinceYearZero = (Math.floor(time / DAY_MS) | 0) + 719_468;
  const ofEra = sinceYearZero % 146_097;
  const years = ((ofEra - ((ofEra / 1460) | 0) + ((ofEra / 36_524) | 0) - ((ofEra / 146_096) | 0)) / 365) | 0;
  const ofYear = ofEra - 365 * years - (years >> 2) + ((years / 100) | 0);
  const months = ((5 * ofYear + 2) / 153) | 0;
  const day = ofYear - (((153 * months + 2) / 5) | 0) + 1;
  const month = months < 10 ? months + 3 : months - 9;
  const year = 400 * ((sinceYearZero / 146_097) | 0) + years + (month < 3 ? 1 : 0);
  const ms = (time - (sinceYearZero - 719_468) * DAY_MS) | 0;
  const hour = (ms / 3_600_000) | 0;
  const minute = ((ms / 60_000) | 0) % 60;
  const second = ((ms / 1000) | 0) % 60;
  // biome-ignore format: a line for each field and the mark after it
  return String.fromCharCode(
    digit(year, 1000), digit(year, 100), digit(year, 10), digit(year, 1), 45,
    digit(month, 10), digit(month, 1), 45,
    digit(day, 10), digit(day, 1), 84,
    digit(hour, 10), digit(hour, 1), 58,
    digit(minute, 10), digit(minute, 1), 58,
    digit(second, 10), digit(second, 1), 46,
    digit(ms, 100), digit(ms, 10), digit(ms, 1), 90,
  );
}

function dateText(date: Date): string {
  const time = date.getTime();
  if (time >= 0 && time < YEAR_10000_MS) return isoText(time);
  if (Number.isNaN(time)) throw new WrongValue('the Date is invalid');
  const iso = date.toISOString();
  if (iso.length === 24 && !iso.startsWith('0000')) return iso;
  const year = date.getUTCFullYear();
  return `${String(year > 0 ? year : 1 - year).padStart(4, '0')}${iso.slice(-20)}${year > 0 ? '' : ' BC'}`;
}

/** For a column that has no zone: the Date whose fields in UTC are the day or the clock time to store. */
function inZone(date: Date, { kind }: ColumnType, { zone }: TimeOptions): Date {
  const time = date.getTime();
  if (zone === 'as-written' || Number.isNaN(time)) return date;
  if (zone) return new Date(time + 1000 * (findZone(zone)?.offsetAt(time) ?? 0));
  if (kind !== 'date' || time % DAY_MS === 0) return date;
  // `new Date(2024, 2, 15)` is midnight where the program runs.
  if (new Date(time).setHours(0, 0, 0, 0) === time)
    return new Date(new Date(0).setUTCFullYear(date.getFullYear(), date.getMonth(), date.getDate()));
  throw new WrongValue(`the Date ${dateText(date)} ${ZONE_AMBIGUITIES.OPEN_DAY}: ${SET_ZONE}`);
}

function localText(date: Date, type: ColumnType, times: TimeOptions): string {
  const local = inZone(date, type, times);
  return local === date ? dateText(date) : dateText(local).replace('Z', '');
}

function numberText(value: number, type: ColumnType | undefined): string {
  if (type?.kind === 'int8' && Number.isInteger(value) && !Number.isSafeInteger(value)) {
    throw new WrongValue(`${value} is past the integers that a number holds exactly; pass a bigint or a string`);
  }
  return value === 0 && 1 / value < 0 && type?.kind.startsWith('float') ? '-0' : String(value);
}

const PLAIN_DEPTH = 32;

/**
 * Whether JSON.stringify is sure to lose nothing. Other values, and cycles, need the far slower replacer
 * `refuseLosses`.
 */
function isPlainJson(value: unknown, depth: number): boolean {
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value !== 'object' || value === null) return true;
  if (value instanceof Date) return !Number.isNaN(value.getTime());
  if (depth > PLAIN_DEPTH || 'toJSON' in value) return false;
  if (Array.isArray(value)) return value.every((element) => isPlainJson(element, depth + 1));
  if (Object.getPrototypeOf(value) !== Object.prototype) return false;
  for (const key in value) if (!isPlainJson((value as Record<string, unknown>)[key], depth + 1)) return false;
  return true;
}

/** `value` is what `toJSON` gave, where there is one. An instance with none may keep its state where JSON cannot see it. */
function refuseLosses(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (typeof value === 'number' && !Number.isFinite(value)) throw new Error(`it holds ${value}`);
  if (value === null && isDate(this[key])) throw new Error('it holds an invalid Date');
  if (typeof value !== 'object' || value === null || Array.isArray(value) || !isInstance(value)) return value;
  if (prismaNull(value) === 'Prisma.JsonNull') return null;
  throw new Error(`it holds ${describe(value)}, which has no toJSON`);
}

function jsonText(value: unknown): string {
  try {
    const text = isPlainJson(value, 0) ? JSON.stringify(value) : JSON.stringify(value, refuseLosses);
    if (text === undefined) throw new Error('it has no JSON form');
    return text;
  } catch (cause) {
    throw new WrongValue(`the value cannot be written as JSON: ${messageOf(cause)}`);
  }
}

function vectorText(list: ArrayLike<unknown>, type: ColumnType): string {
  const elements = Array.from(list, (element) => {
    if (typeof element === 'number' || typeof element === 'bigint') return Object.is(element, -0) ? '-0' : element;
    const what = element === null || element === undefined ? element : describe(element);
    throw new WrongValue(`${what} cannot be an element of ${type.name}`);
  });
  return `[${elements.join()}]`;
}

function scalarText(value: NonNullable<unknown>, type: ColumnType | undefined, times?: TimeOptions): string {
  if (type?.kind === 'json' || type?.kind === 'jsonb')
    return typeof value === 'bigint' ? String(value) : jsonText(value);
  const open = !type || isTextKind(type);
  if (typeof value === 'number' || typeof value === 'bigint') {
    if (open || isNumberKind(type) || type.kind === 'oid')
      return typeof value === 'number' ? numberText(value, type) : String(value);
  } else if (typeof value === 'boolean') {
    if (!type || type.kind === 'bool') return value ? 't' : 'f';
    if (open) return String(value);
  } else if (isBytes(value) && !(type && isVectorKind(type))) {
    if (!type || type.kind === 'bytea') return `\\x${toHex(value)}`;
  } else if (isDate(value)) {
    if (!type || type.kind === 'date' || type.kind === 'timestamptz' || type.kind === 'timestamp')
      return type && times && type.kind !== 'timestamptz' ? localText(value, type, times) : dateText(value);
  } else if (isDecimal(value)) {
    if (open || isNumberKind(type)) return decimalText(value);
  } else if (type && isVectorKind(type) && isList(value, type)) {
    return vectorText(value, type);
  }
  return refuse(value, type);
}

function isList(value: unknown, type: ColumnType): value is ArrayLike<unknown> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value && type.kind !== 'bytea');
}

/** In an array of vectors, the innermost lists are the elements. */
function isDimension(value: unknown, type: ColumnType): value is ArrayLike<unknown> {
  return isList(value, type) && !(isVectorKind(type) && /^(number|bigint)$/.test(typeof value[0]));
}

function nullElement({ noNullElements }: ColumnType): string {
  if (noNullElements) throw new WrongValue('an array cannot hold null while array_nulls is off');
  return 'NULL';
}

// One more than PostgreSQL allows, so that the error is the server's own, and a cycle still ends.
const DEEPEST = MAX_ARRAY_DIMENSIONS + 1;

function arrayText(list: ArrayLike<unknown>, type: ColumnType, depth: number, times?: TimeOptions): string {
  if (depth > DEEPEST) throw new WrongValue(`an array can have at most ${MAX_ARRAY_DIMENSIONS} dimensions`);
  let text = '{';
  for (let i = 0; i < list.length; i++) {
    const element = list[i];
    if (i) text += type.array?.delimiter;
    if (isNull(element)) text += nullElement(type);
    else if (typeof element === 'number') text += scalarText(element, type);
    else if (isDimension(element, type)) text += arrayText(element, type, depth + 1, times);
    else
      text += `"${(typeof element === 'string' ? element : scalarText(element, type, times)).replace(/["\\]/g, '\\$&')}"`;
  }
  return `${text}}`;
}

/** With no type, takes the values that have only one sensible text form. With no `times`, a Date is taken in UTC. */
export function valueText(value: unknown, type: ColumnType | undefined, times?: TimeOptions): string | null {
  if (typeof value === 'string') return value;
  if (isNull(value)) return null;
  if (!type?.array) return scalarText(value, type, times);
  return isList(value, type) ? arrayText(value, type, 1, times) : refuse(value, type);
}
