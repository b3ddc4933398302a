// Writes the column chunks of a Parquet row group. Each batch adds one page to each chunk, compressed with Snappy.
#pragma once

#include "parquet_bounds.h"
#include "parquet_dictionary.h"

// src/formats/parquet/writer.ts reads this layout, up to the bounds.
typedef struct {
  u32 entries, values; // An entry that is no value is a NULL or an empty list.
  u32 uncompressed_bytes;
  buffer dictionary_page, pages;
  bounds bounds;
  dictionary dictionary;
} column_chunk;

typedef struct {
  u32 width;
  buffer page, compressed, numbers; // For the current page.
  column_chunk chunks[];
} row_group;

row_group *row_group_create(u32 width);
void row_group_destroy(row_group *g);

// Adds a page to each chunk. It changes the batch, which must then be cleared. No column may be TO_INT16.
void row_group_add(row_group *g, columnar *batch);

// Writes the dictionaries' pages.
void row_group_finish(row_group *g, const columnar *batch);
void row_group_clear(row_group *g);
