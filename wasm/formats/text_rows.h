// Prints the rows of a block as JSON objects, or as the rows of a sheet.
#pragma once

#include "blocks.h"

// src/formats/text-rows.ts has the same order.
typedef enum { TO_NDJSON, TO_JSON_ELEMENTS, TO_SHEET } text_target;

typedef struct {
  // src/formats/text-rows.ts reads these.
  struct {
    double rows;                                   // So far.
    double fault, column;                          // What is wrong with the next row, if anything.
    double rounded, first_rounded, rounded_column; // A sheet's times that had microseconds, and the first of them.
  } report;
  buffer out;

  const blocks *blocks;
  text_target target;
  buffer text; // A value that is printed before it is escaped.
  buffer zone; // The periods of the zone whose clock a sheet shows. Empty for UTC.
  u32 period;  // The last one that was used.
  // For each column, all that stands before a member's value, or before the line number in a cell's reference.
  buffer labels[];
} text_rows;

text_rows *text_rows_create(const blocks *b, text_target target);
void text_rows_destroy(text_rows *w);

// Replaces `out` with the block's rows from `from` on, until it has `enough` bytes or a row has a fault. Returns how
// many rows it printed. In a sheet, the first of them gets the row number `line`.
u32 text_rows_print(text_rows *w, u32 from, u32 line, u32 enough);

// Replaces `out` with a column's name, as a cell of a sheet's first row.
fault print_sheet_heading(text_rows *w, u32 column, const u8 *name, u32 len);

// Each of these two appends one row. After a fault, `report.column` is set, and what they appended must not be used.
fault print_json_row(text_rows *w, u32 row);
fault print_sheet_row(text_rows *w, u32 row, u32 line);
