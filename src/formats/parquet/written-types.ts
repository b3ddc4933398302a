// Maps each exported column to its elements in a Parquet schema. Older readers know only `converted_type`, so it is
// written beside the logical type.
import type { SchemaElement } from 'hyparquet-writer';
import type { BatchColumn, Conversion, Decimal, LeafType } from '../columnar/column-types.js';

type Element = Omit<SchemaElement, 'name'>;

/** The most digits that an INT64 holds. */
const INT64_PRECISION = 18;

const timestamp = (isAdjustedToUTC: boolean): Element => ({
  type: 'INT64',
  converted_type: 'TIMESTAMP_MICROS',
  logical_type: { type: 'TIMESTAMP', unit: 'MICROS', isAdjustedToUTC },
});

const ELEMENTS: Record<Exclude<LeafType, 'decimal'>, Element> = {
  boolean: { type: 'BOOLEAN' },
  // hyparquet-writer gives the logical type's bitWidth the wrong Thrift type, and other readers then refuse the file.
  int16: { type: 'INT32', converted_type: 'INT_16' },
  int32: { type: 'INT32' },
  int64: { type: 'INT64' },
  float: { type: 'FLOAT' },
  double: { type: 'DOUBLE' },
  date: { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } },
  time: {
    type: 'INT64',
    converted_type: 'TIME_MICROS',
    logical_type: { type: 'TIME', unit: 'MICROS', isAdjustedToUTC: false },
  },
  timestamp: timestamp(false),
  timestamptz: timestamp(true),
  uuid: { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16, logical_type: { type: 'UUID' } },
  binary: { type: 'BYTE_ARRAY' },
  json: { type: 'BYTE_ARRAY', converted_type: 'JSON', logical_type: { type: 'JSON' } },
  string: { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } },
};

export function conversionOf({ leaf, decimal }: BatchColumn): Conversion | undefined {
  if (leaf === 'int16') return 'widened int16';
  return decimal && decimal.precision <= INT64_PRECISION ? 'decimal64' : undefined;
}

export function leafElement({ leaf, decimal, conversion }: BatchColumn): Element {
  if (leaf !== 'decimal') return ELEMENTS[leaf];
  const stored: Element =
    conversion === 'decimal64' ? { type: 'INT64' } : { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16 };
  return {
    ...stored,
    ...decimal,
    converted_type: 'DECIMAL',
    logical_type: { type: 'DECIMAL', ...(decimal as Decimal) },
  };
}

/** From the column's own down to its leaf. */
export function elementsOf(column: BatchColumn): SchemaElement[] {
  const { name } = column;
  const element = leafElement(column);
  if (!column.isList) return [{ ...element, name, repetition_type: 'OPTIONAL' }];
  return [
    { name, repetition_type: 'OPTIONAL', num_children: 1, converted_type: 'LIST', logical_type: { type: 'LIST' } },
    { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
    { ...element, name: 'element', repetition_type: 'OPTIONAL' },
  ];
}
