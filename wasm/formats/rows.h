// The rows that this module reads from a file, for JavaScript to copy into the core: see cell_source_adopt. The two
// modules share no memory, so the cells hold offsets and not pointers.
#pragma once

#include "../batch.h"
#include "../fault.h"

// Set in a cell's offset where it lies in `aside`.
#define ASIDE (1u << 31)

typedef struct {
  u32 at;
  i32 len; // Negative for NULL.
} placed_cell;

// src/core/formats-module.ts reads this layout.
typedef struct {
  u32 count, width;
  buffer records, cells;
  buffer aside; // Cells that are exact: no local spelling applies to them.
  buffer text;  // What the records point into, and all other cells.
} rows;

void rows_clear(rows *r, u32 width);
void rows_free(rows *r);

// Room for the cells of the next row, which joins the batch only at rows_commit.
INLINE placed_cell *rows_open(rows *r) {
  return (placed_cell *)(void *)buffer_room(&r->cells, r->width * sizeof(placed_cell));
}

// The row's text runs from `start` to the end of `text`.
void rows_commit(rows *r, u32 start, double line);

// Whether the batch is large enough to hand over.
INLINE bool rows_are_full(const rows *r) { return r->text.len + r->cells.len >= 192 * 1024; }

// Makes every offset count from the start of `aside`, with `text` straight after it.
void rows_seal(rows *r);
