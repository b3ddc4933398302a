// Maps PostgreSQL's types to those of Parquet and Arrow. A type that they cannot hold exactly, such as an interval with
// both months and microseconds, is written as a string.
import type { Kind } from '../../core/kinds.js';
import { isTextKind, isVectorKind } from '../../schema/types.js';
import type { WrittenColumn } from '../written-columns.js';

/** In the order of wasm/formats/columnar.h. */
export const CONVERSIONS = [
  'bool',
  'int16',
  'widened int16',
  'int32',
  'widened uint32',
  'int64',
  'float',
  'double',
  'date',
  'time',
  'time before 24',
  'timestamp',
  'uuid',
  'decimal64',
  'decimal128',
  'bytes',
  'json',
  'printed',
] as const;

export type Conversion = (typeof CONVERSIONS)[number];

/** For each written type, the default conversion from PostgreSQL's binary form. A format may override it. */
const LEAF_TYPES = {
  boolean: 'bool',
  int16: 'int16',
  int32: 'int32',
  int64: 'int64',
  float: 'float',
  double: 'double',
  date: 'date',
  time: 'time',
  timestamp: 'timestamp',
  timestamptz: 'timestamp',
  uuid: 'uuid',
  decimal: 'decimal128',
  binary: 'bytes',
  json: 'json',
  string: 'bytes',
} as const satisfies Record<string, Conversion>;

export type LeafType = keyof typeof LEAF_TYPES;

const TYPE_OF_KIND: Partial<Record<Kind, LeafType>> = {
  bool: 'boolean',
  int2: 'int16',
  int4: 'int32',
  int8: 'int64',
  oid: 'int64',
  float4: 'float',
  float8: 'double',
  vector: 'float',
  halfvec: 'float',
  date: 'date',
  time: 'time',
  timestamp: 'timestamp',
  timestamptz: 'timestamptz',
  uuid: 'uuid',
  bytea: 'binary',
  json: 'json',
  jsonb: 'json',
};

export interface Decimal {
  precision: number;
  scale: number;
}

export interface BatchColumn {
  name: string;
  isList: boolean;
  /** The type of the column's values, or of its lists' elements. */
  leaf: LeafType;
  decimal?: Decimal | undefined;
  conversion: Conversion;
}

/** `decimal` is the precision and scale chosen for a numeric column. Without it, a numeric is written as a string. */
export function batchColumn({ name, type, printed }: WrittenColumn, decimal: Decimal | undefined): BatchColumn {
  // A vector is a list, so an array of them is left as text.
  const isList = isVectorKind(type) !== !!type.array;
  const own = type.array && !isList ? undefined : decimal ? 'decimal' : TYPE_OF_KIND[type.kind];
  const leaf = own && (!printed || own === 'json') ? own : 'string';
  const isText = printed || isTextKind(type);
  const conversion =
    leaf === 'string' && !isText
      ? 'printed'
      : leaf === 'int64' && type.kind === 'oid'
        ? 'widened uint32'
        : LEAF_TYPES[leaf];
  return { name, isList, leaf, decimal, conversion };
}
