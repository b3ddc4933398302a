// A batch of rows as columns in Arrow's layout, from which both Arrow and Parquet are written.
// Blocks are added to it one column at a time.
#pragma once

#include "blocks.h"
#include "decimals.h"

// What a binary form becomes. src/formats/columnar/column-types.ts has the same order.
typedef enum {
  TO_BOOL,
  TO_INT16,
  TO_WIDENED_INT16, // To 32 bits.
  TO_INT32,
  TO_WIDENED_UINT32, // To 64 bits.
  TO_INT64,
  TO_FLOAT,
  TO_DOUBLE,
  TO_DATE,
  TO_TIME,
  TO_TIME_BEFORE_24,
  TO_TIMESTAMP,
  TO_UUID,
  TO_DECIMAL64,
  TO_DECIMAL128,
  // These vary in size.
  TO_BYTES,
  TO_JSON,
  TO_PRINTED,
  CONVERSION_COUNT,
} conversion;

// Of one value, in bytes. It is 0 for a bit, and where it varies.
extern const u8 converted_size[CONVERSION_COUNT];

INLINE bool varies_in_size(conversion c) { return c >= TO_BYTES; }

// src/formats/columnar/batches.ts reads this layout.
typedef struct {
  u32 length, null_count;
  buffer validity; // A bit for each, which is set unless it is NULL.
  buffer offsets;  // For lists and values that vary in size: where each starts, and where the last ends.
  buffer values;
} arrow_array;

INLINE bool bit_at(const u8 *bits, u32 index) { return bits[index >> 3] >> (index & 7) & 1; }
INLINE u32 *offsets_of(const arrow_array *a) { return (u32 *)(void *)a->offsets.data; }

typedef struct {
  arrow_array lists, leaves; // Without `is_list`, the leaves are the rows' values.
  digit_counts digits;
  conversion conversion;
  bool is_list;
  u32 precision, scale;
} arrow_column;

// src/formats/columnar/batches.ts has the same order.
typedef enum { COLUMNS_OK, COLUMNS_UNFIT, COLUMNS_NESTED, COLUMNS_DAMAGED } columns_status;

typedef struct {
  // src/formats/columnar/batches.ts reads these four. After a failure, they have its place in the block, and the value.
  u32 bytes, failed_column, failed_row;
  buffer failed_value;
  u32 width;
  buffer elements;
  arrow_column columns[];
} columnar;

columnar *columnar_create(u32 width);
void columnar_destroy(columnar *c);
void columnar_set_column(columnar *c, u32 index, conversion to, bool is_list, u32 precision, u32 scale);

// Adds the block's numerics in that column, or their arrays' elements, to the column's `digits`.
void columnar_measure(columnar *c, const blocks *b, u32 index);

// Appends the block's rows. After a failure, the batch must not be used.
columns_status columnar_add(columnar *c, const blocks *b);
void columnar_clear(columnar *c);
