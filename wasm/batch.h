// A batch is rows of cells, each a span of bytes. Every reader makes batches, and every writer takes them. A batch
// borrows its source's buffers, and is valid until that source is next called.
#pragma once

#include "base.h"

// PostgreSQL's limit on a target list.
#define MAX_COLUMNS 1664

// The length of a cell whose key the row lacks. The plan says what to write for it.
#define MISSING (-2)

// Where a row came from. src/core/batch.ts reads this layout.
typedef struct {
  u32 start, end; // In `raw`, without the line end.
  double line;    // For binary input and JavaScript rows, the row's number.
} record;

// Something to warn the user of: how often it happened, and on which line first.
typedef struct {
  double count, first_line;
} remark;

typedef struct {
  const span *cells; // `width` for each row.
  const record *records;
  const u8 *raw;
  const u8 *exact; // NULL, or a flag for each cell: a workbook's own number or date, to which no spelling applies.
  u32 rows, width;
  bool has_packed; // Some cells are binary forms from JavaScript: see read/cells.h.
  bool ascii;      // The reader knows that the cells point into the records, and that the records are ASCII.
  bool binary;     // The cells are in PostgreSQL's binary forms. Otherwise they are valid text.
} batch;

INLINE bool is_exact(const batch *b, u32 row, u32 column) {
  return unlikely(b->exact) && b->exact[row * b->width + column];
}

// Added to the length of an exact cell by save_cells.
#define SAVED_EXACT (1 << 30)
