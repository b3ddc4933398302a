// A block is where a writer converts values. It has some rows of a batch, held by column, and is small enough to stay
// in the processor's cache.
//
//   a batch's cells ── parse ──▶ binary forms ── print ──▶ text
//
// Each step runs down one whole column, and points its cells at their new form. A cell that needs no step still
// points into the batch. The writer then joins the columns into rows.
#pragma once

#include "../batch.h"
#include "../write/plan.h"

#define MAX_BLOCK_ROWS 256
// A value can grow without limit, as 1e131071 does when it is printed. Past this much, a block takes no more rows.
#define MAX_CONVERTED_BYTES (1u << 20)

// The form in which a writer wants the values.
typedef enum {
  WANTS_BINARY,
  WANTS_TEXT,
  WANTS_TYPED, // Text where JavaScript gets a string, and otherwise binary.
} wanted_form;

typedef struct {
  span *cells; // By column, with each column `stride` after the last. A NULL's address is safe to read.
  u32 rows, stride;
  u64 taken_bytes;  // Of the batch's cells and the constants.
  fault fault;      // What is wrong with the row after the last, if anything,
  u32 fault_column; // and in which of the plan's columns.
  bool has_notes;
  u8 notes[MAX_BLOCK_ROWS]; // The NOTE_ bits of each row.

  u32 row_limit; // The most rows for the next block. It drops after a bad row, since work past one is wasted.
  buffer cell_space, binary, text, respelled;
} block;

// Fills the block with rows from `row` on: at least one, unless that row has a fault. With `verbatim`, a value that is
// already in the wanted form is not checked.
void block_fill(block *k, const plan *p, const batch *b, u32 row, u32 end, wanted_form form, bool verbatim);
void block_free(block *k);

INLINE span *cells_of_column(const block *k, u32 index) { return k->cells + index * k->stride; }

// Ends the block before this cell's row, or with OK, after it. Columns must be converted in order, so that the fault
// which remains is the leftmost one in the first bad row.
void block_stop_at(block *k, u32 index, const span *cell, fault code);

// No less than the sum of the cells' lengths.
INLINE u64 block_bytes(const block *k) { return k->taken_bytes + k->binary.len + k->text.len; }

INLINE bool holds_binary(const column *c, const batch *b) { return b->binary && !(c->flags & COLUMN_HOLDS_TEXT); }

// Any valid text is a value of this type, and stays as it is.
INLINE bool is_free_text(const type *t) { return t->kind == KIND_TEXT && !t->array; }

// Whether the column's values are in binary form once they have been read. With WANTS_BINARY, all columns are.
INLINE bool is_typed(const column *c, const batch *b, bool verbatim) {
  return holds_binary(c, b) || !(verbatim || is_free_text(&c->type));
}

// Whether JavaScript gets the column's values as strings.
INLINE bool is_a_string(const column *c) {
  kind k = c->type.kind;
  if (c->flags & COLUMN_AS_TEXT) return true;
  return !c->type.array &&
         (k < KIND_BYTEA || k >= KIND_NUMERIC || is_only_parsed(k) || (c->flags & COLUMN_ELEMENTS_AS_TEXT));
}
