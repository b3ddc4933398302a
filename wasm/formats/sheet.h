// Scans a workbook's shared strings and its sheets, from XML that may be cut anywhere.
//
//   <row r="7"><c r="A7" t="s"><v>0</v></c><c r="C7" s="1"><v>45000</v></c></row>
//
// With "Ada" as the first shared string, and a date's format as style 1, that is line 7, with the
// cells Ada, NULL and 2023-03-15. The row's record is those cells as CSV, for a reject to show.
//
// The unit of work is one <row> or <si>. If the input ends inside a unit, that unit is scanned again from its start.
//
// A merged range has its value in its first cell, and the ranges are listed after the last row. Finding them takes
// a pass of its own, which is asked for only when a cell is empty below one that is not.
#pragma once

#include "rows.h"
#include "sheet_values.h"

#define SHEET_COLUMNS 16384

// src/formats/xlsx/scanner.ts has the same order.
typedef enum {
  SHEET_ROWS,
  SHEET_NEEDS_INPUT,
  SHEET_DONE,
  SHEET_STRAY_ROW,    // The batch is one row, from column A on, that has a value beside the table.
  SHEET_ERROR_ROW,    // The batch is one row, which has an error or an unsaved formula in a column that is read.
  SHEET_NEEDS_MERGES, // The caller runs scan_merges with another scanner, and then calls again.
  // Nothing can be read after any of these.
  SHEET_MALFORMED,
  SHEET_DOCTYPE,
  SHEET_CUT_OFF,
  SHEET_ROW_TOO_LARGE,
  SHEET_BAD_ENCODING,
  SHEET_BAD_CELL,
} sheet_status;

typedef struct {
  buffer strings, string_ends;
  buffer styles; // For each style, one of SHOWN_NUMBER and the rest.
  bool from_1904;
  bool exported;     // This library wrote it, so a blank row is a row of the table.
  bool uncalculated; // It asks to be calculated when it is opened, so a formula's 0 is only a placeholder.
  buffer merges;     // The current sheet's merged ranges that span several rows, sorted by their first line.
  bool has_merges;   // Whether they have been looked for.
} workbook;

typedef struct {
  u32 column, first_line, last_line;
} merge;

// The value of the merged range that a column is in.
typedef struct {
  buffer text;
  cell_kind kind;
  u32 last_line;
} merged_value;

typedef struct {
  rows rows;
  workbook *book;
  u32 max_row_bytes;
  u32 first_line, end_line; // Rows outside these are passed over.
  u32 first_column, width;  // With a width of 0, each batch is one row, from column A to its last value.

  buffer input;
  u32 consumed;
  u32 retry_at; // An open unit is not scanned again until it has this many bytes, which keeps the work linear.
  bool input_ended, in_data, done;
  u32 line;

  buffer found, values; // The open row's cells, and the text of those that are no shared string.
  bool may_have_errors;
  u32 open_line;

  u32 arrays_until;            // The last line of any array formula that has begun.
  u32 array_ends[MAX_COLUMNS]; // The same for each column.

  bool fills_merges, at_merges;
  buffer found_above, values_above; // `found` and `values` of the last row that was given, on `line_above`.
  u32 line_above;
  u32 next_merge, merged_until; // The first range not yet begun, and the last line of any that has.
  merged_value *merged;         // For each column.
  buffer spare;

  struct {
    remark hidden_rows, blank_rows;
  } remarks;
  u32 next_line;         // The line of the next row, if no blank row comes first.
  u16 held[MAX_COLUMNS]; // For each column, a bit for each cell_kind that it has had.
  u8 uses[MAX_COLUMNS];  // For each column, its column_use.
  u8 cell_errors[MAX_COLUMNS]; // After SHEET_ERROR_ROW, for each column: CELL_ERROR, CELL_UNSAVED or 0.
} scanner;

scanner *scanner_create(workbook *book, u32 max_row_bytes, u32 first_line, u32 end_line, u32 first_column, u32 width);
void scanner_destroy(scanner *s);

// Returns where the caller must put the next `len` bytes.
u8 *scanner_add_input(scanner *s, u32 len, bool last);

// Adds to the workbook's strings. Never gives rows.
sheet_status scan_strings(scanner *s);
// Lists the merged ranges in the workbook. Never gives rows.
sheet_status scan_merges(scanner *s);
sheet_status scan_rows(scanner *s);
