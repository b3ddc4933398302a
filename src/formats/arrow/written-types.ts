// Maps each exported column to its field in an Arrow schema.
import {
  binary,
  bool,
  type DataType,
  dateDay,
  decimal,
  type Field,
  field,
  fixedSizeBinary,
  float32,
  float64,
  int16,
  int32,
  int64,
  list,
  TimeUnit,
  timeMicrosecond,
  timestamp,
  utf8,
} from '@uwdata/flechette';
import type { BatchColumn, Conversion, Decimal, LeafType } from '../columnar/column-types.js';

const TYPES: Record<Exclude<LeafType, 'decimal'>, DataType> = {
  boolean: bool(),
  int16: int16(),
  int32: int32(),
  int64: int64(),
  float: float32(),
  double: float64(),
  date: dateDay(),
  time: timeMicrosecond(),
  timestamp: timestamp(TimeUnit.MICROSECOND),
  timestamptz: timestamp(TimeUnit.MICROSECOND, 'UTC'),
  uuid: fixedSizeBinary(16),
  binary: binary(),
  json: utf8(),
  string: utf8(),
};

const EXTENSIONS: Partial<Record<LeafType, string>> = { uuid: 'arrow.uuid', json: 'arrow.json' };

/** Arrow has no 24:00:00, and its readers would make midnight or NULL of it. */
export const conversionOf = ({ leaf }: BatchColumn): Conversion | undefined =>
  leaf === 'time' ? 'time before 24' : undefined;

export function fieldOf({ name, isList, leaf, decimal: digits }: BatchColumn): Field {
  const type = leaf === 'decimal' ? decimal((digits as Decimal).precision, (digits as Decimal).scale) : TYPES[leaf];
  const extension = EXTENSIONS[leaf];
  const metadata = extension
    ? new Map([
        ['ARROW:extension:name', extension],
        ['ARROW:extension:metadata', ''],
      ])
    : undefined;
  const own = field(isList ? 'item' : name, type, true, metadata);
  return isList ? field(name, list(own)) : own;
}
