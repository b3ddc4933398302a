// The Parquet type of each PostgreSQL type, and how a value's text becomes what hyparquet-writer takes.
// A type that Parquet cannot hold exactly, such as an interval with its microseconds, is a string.
import type { SchemaElement } from 'hyparquet-writer';
import { encodeText } from '../../base/bytes.js';
import type { Kind } from '../../core/kinds.js';
import type { ColumnType } from '../../schema/types.js';

export interface WrittenType {
  element: Omit<SchemaElement, 'name'>;
  /** `undefined` if the Parquet type cannot hold the value. */
  convert(text: string): unknown;
}

/** Most readers stop here. */
const MAX_PRECISION = 38;
/** For a `numeric` whose later values are not known: room for what a division gives, and for 20 whole digits. */
const OPEN_SCALE = 18;
const [MAX_INT32, MAX_INT64] = [2 ** 31 - 1, 2n ** 63n - 1n];

const MOMENT = /^(?:(\d+)-(\d\d)-(\d\d))? ?(?:(\d\d):(\d\d):(\d\d)\.?(\d*))?(?:([-+])(\d\d):?(\d*):?(\d*))?( BC)?$/;

/** Days from 1970, and microseconds into that day in UTC. */
function readMoment(text: string): [days: number, micros: number] | undefined {
  const parts = MOMENT.exec(text);
  if (!parts) return undefined;
  const at = (index: number) => Number(parts[index] ?? 0);
  const seconds = (first: number) => 3600 * at(first) + 60 * at(first + 1) + at(first + 2);
  const year = parts[12] ? 1 - at(1) : at(1);
  // The calendar repeats every 400 years, which keeps the year within what a Date can hold.
  const cycles = Math.floor(year / 400) - 5;
  const days = Date.UTC(year - 400 * cycles, at(2) - 1, at(3)) / 86_400_000 + 146_097 * cycles;
  const offset = parts[8] === '-' ? -seconds(9) : seconds(9);
  return [days, (seconds(4) - offset) * 1e6 + Number((parts[7] ?? '').padEnd(6, '0'))];
}

/** The infinities are written as DuckDB writes them. */
function toDays(text: string): number | undefined {
  return text.endsWith('infinity') ? (text[0] === '-' ? -MAX_INT32 : MAX_INT32) : readMoment(text)?.[0];
}

function toMicros(text: string): bigint | undefined {
  if (text.endsWith('infinity')) return text[0] === '-' ? -MAX_INT64 : MAX_INT64;
  const moment = readMoment(text);
  const micros = moment && BigInt(moment[0]) * 86_400_000_000n + BigInt(moment[1]);
  return micros !== undefined && micros < MAX_INT64 ? micros : undefined;
}

function fromHex(digits: string): Uint8Array {
  const nibble = (at: number) => (digits.charCodeAt(at) & 15) + (digits.charCodeAt(at) > 64 ? 9 : 0);
  const bytes = new Uint8Array(digits.length >> 1);
  for (let i = 0; i < bytes.length; i++) bytes[i] = (nibble(2 * i) << 4) | nibble(2 * i + 1);
  return bytes;
}

const STRING: WrittenType = {
  element: { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } },
  convert: (text) => text,
};

// With the older annotation too, the library would parse the text and print it again, and lose digits.
const JSON_TEXT: WrittenType = { element: { type: 'BYTE_ARRAY', logical_type: { type: 'JSON' } }, convert: encodeText };

const timestamp = (isAdjustedToUTC: boolean): WrittenType => ({
  element: { type: 'INT64', logical_type: { type: 'TIMESTAMP', unit: 'MICROS', isAdjustedToUTC } },
  convert: toMicros,
});

const FLOAT: WrittenType = { element: { type: 'FLOAT' }, convert: toFloat4 };

/** By way of the double nearest to it, the text 7.038531e-26 would be rounded twice, and come out one step off. */
function toFloat4(text: string): number {
  const double = Number(text);
  const [below, above] = [Math.fround(double * (1 - 2 ** -40)), Math.fround(double * (1 + 2 ** -40))];
  if (below === above || (below + above) / 2 !== double) return Math.fround(double);
  const [exact, written] = [double.toExponential(99), text];
  const digits = (one: string) =>
    one
      .replace(/e.*|\D/g, '')
      .replace(/^0+/, '')
      .padEnd(100, '0');
  return digits(written) === digits(exact) ? Math.fround(double) : digits(written) < digits(exact) ? below : above;
}

const TYPES: Partial<Record<Kind, WrittenType>> = {
  bool: { element: { type: 'BOOLEAN' }, convert: (text) => text === 't' },
  int2: {
    element: {
      type: 'INT32',
      converted_type: 'INT_16',
      logical_type: { type: 'INTEGER', bitWidth: 16, isSigned: true },
    },
    convert: Number,
  },
  int4: { element: { type: 'INT32' }, convert: Number },
  int8: { element: { type: 'INT64' }, convert: BigInt },
  oid: { element: { type: 'INT64' }, convert: BigInt },
  float4: FLOAT,
  float8: { element: { type: 'DOUBLE' }, convert: Number },
  vector: FLOAT,
  halfvec: FLOAT,
  json: JSON_TEXT,
  jsonb: JSON_TEXT,
  bytea: { element: { type: 'BYTE_ARRAY' }, convert: (text) => fromHex(text.slice(2)) },
  uuid: {
    element: { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16, logical_type: { type: 'UUID' } },
    convert: (text) => fromHex(text.replaceAll('-', '')),
  },
  date: { element: { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } }, convert: toDays },
  time: {
    element: { type: 'INT64', logical_type: { type: 'TIME', unit: 'MICROS', isAdjustedToUTC: false } },
    convert: (text) => BigInt(readMoment(text)?.[1] ?? 0),
  },
  timestamp: timestamp(false),
  timestamptz: timestamp(true),
};

/** The digits before the point, but for leading zeros, and after it. `undefined` for NaN and the infinities. */
function splitDecimal(text: string): [whole: string, fraction: string] | undefined {
  const parts = /^-?0*(\d*)\.?(\d*)$/.exec(text);
  return parts ? [parts[1] as string, parts[2] as string] : undefined;
}

function decimal(precision: number, scale: number): WrittenType {
  const stored =
    precision > 18 ? ({ type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16 } as const) : ({ type: 'INT64' } as const);
  return {
    element: {
      ...stored,
      converted_type: 'DECIMAL',
      precision,
      scale,
      logical_type: { type: 'DECIMAL', precision, scale },
    },
    convert(text) {
      const [whole, fraction = ''] = splitDecimal(text) ?? [];
      if (whole === undefined || whole.length > precision - scale || /[1-9]/.test(fraction.slice(scale)))
        return undefined;
      return BigInt(`${text[0] === '-' ? '-' : ''}0${whole}${fraction.slice(0, scale).padEnd(scale, '0')}`);
    },
  };
}

/** A decimal has one scale, which a plain `numeric` lacks. So its first values choose, and if no decimal holds them, it is text. */
function numericType(modifier: number, first: readonly string[], areAll: boolean): WrittenType {
  let [wholeDigits, scale] = [0, 0];
  for (const text of first) {
    const [whole, fraction = ''] = splitDecimal(text) ?? [];
    if (whole === undefined) return STRING;
    [wholeDigits, scale] = [Math.max(wholeDigits, whole.length), Math.max(scale, fraction.length)];
  }
  if (modifier >= 0) {
    const [precision, declared] = [(modifier - 4) >> 16, (((modifier - 4) & 0x7ff) ^ 1024) - 1024];
    [wholeDigits, scale] = [Math.max(0, precision - declared), Math.max(0, declared)];
    return wholeDigits + scale > MAX_PRECISION ? STRING : decimal(wholeDigits + scale, scale);
  }
  if (wholeDigits + scale > MAX_PRECISION) return STRING;
  const roomy = Math.max(scale, Math.min(OPEN_SCALE, MAX_PRECISION - wholeDigits - 2));
  return decimal(MAX_PRECISION, areAll ? scale : roomy);
}

/** For an array, that of its elements. `first` gives the values of the first row group, which may be all. */
export function writtenType({ kind, modifier }: ColumnType, first: () => string[], areAll: boolean): WrittenType {
  return kind === 'numeric' ? numericType(modifier, first(), areAll) : (TYPES[kind] ?? STRING);
}
