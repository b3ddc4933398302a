// Puts the leaf columns of a Parquet file together as rows. A plain value gets its binary form, a list
// of such values that of an array, and anything more deeply nested becomes JSON.
//
// A leaf's levels say where its values belong. For an optional list of optional numbers:
//
//   rows         [1, null]   []   null
//   repetition    0  1       0    0       0 starts a row, and 1 goes on with the list
//   definition    3  2       1    0       how many of "list", "element" and "value" are there
#pragma once

#include "parquet_pages.h"
#include "parquet_values.h"
#include "rows.h"

// src/formats/parquet/schema.ts has the same order.
typedef enum { NODE_VALUE, NODE_LIST, NODE_MAP, NODE_STRUCT } node_shape;

// The nodes stand in one array, each before its children. A list has one child, and a map two.
typedef struct {
  node_shape shape;
  u32 count;      // Of this node and all below it.
  u32 defined;    // The definition level from which it is not NULL. One more, and a list or map has an element.
  u32 repetition; // The level that goes on with a list or map. For a value, the greatest.
  u32 array_oid;  // Of the elements, for a list that becomes an array. Otherwise 0.
  buffer name;
  value_type type;
  leaf leaf;
} node;

typedef enum { PARQUET_ROWS, PARQUET_BAD_ROW, PARQUET_DAMAGED, PARQUET_ROW_TOO_LARGE } parquet_status;

typedef struct {
  rows rows;
  // src/formats/parquet/assembler.ts reads these five.
  struct {
    double line;                   // Of the last row that was read.
    double fault, column;          // What is wrong with it.
    double rounded, first_rounded; // Rows that lost nanoseconds.
  } report;
  u32 max_row_bytes, row_start, width, node_count;
  parquet_status status;
  bool as_text; // The cells are text, and not binary forms. JSON is text either way.
  bool row_rounded;
  buffer binary, text;
  node nodes[];
} assembler;

assembler *assembler_create(u32 node_count, u32 width, u32 max_row_bytes, bool as_text);
void assembler_destroy(assembler *a);

// Reads up to that many rows, all of whose pages must be queued. With PARQUET_BAD_ROW, the last row
// of the batch is bad, and has NULL for the value that PostgreSQL cannot hold.
parquet_status assemble_rows(assembler *a, u32 most);

// Drops the pages at the end of a row group. False if they had more entries than its rows took.
bool assembler_end_group(assembler *a);
