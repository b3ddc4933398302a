// Rewrites a cell as a person's file has it into what the server reads under any settings:
// 1.234,5 to 1234.5, 31/12/2024 to 2024-12-31, N/A to NULL. src/detect chooses the style.
#pragma once

#include "type.h"

// src/core/plan.ts lists the same names in the same order.
typedef enum {
  LOCAL_NONE,
  LOCAL_EMPTY,  // An empty cell is NULL.
  LOCAL_NULLS,  // So are NULL, N/A and the like, spaces around a value go, and WAHR is true.
  LOCAL_NUMBER, // That, and the number's marks.
  LOCAL_DATE,   // That, and the date's order.
  LOCAL_ORDER,  // The date's order alone, for NDJSON, which has its own null.
} local_kind;

typedef enum { ORDER_UNKNOWN, ORDER_DMY, ORDER_MDY, ORDER_YMD } date_order;

// With no mark yet, a number that needs one is refused, so that the wrapper can look at the file.
// A guessed mark is a point, but a lone comma is still refused.
enum { MARK_UNKNOWN = 0, MARK_GUESSED = '?' };

typedef struct {
  local_kind kind;
  u32 decimal_mark; // A point, a comma, or one of the two above.
  date_order order;
  u32 currency; // The sign's UTF-8 bytes, first byte lowest, or 0.
  bool whole;   // The column holds integers, which pandas and spreadsheets may write as 5.0.
} local_style;

// The cell may afterwards point into `space`.
fault rewrite_local(const local_style *style, span *cell, buffer *space);
