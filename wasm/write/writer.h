// A writer turns batches into text, CSV, binary or JavaScript values, following a plan.
#pragma once

#include "../batch.h"
#include "../dialect.h"
#include "plan.h"

typedef struct {
  dialect dialect;
  const plan *plan;
  bool verbatim;    // A value already in the output's form is not checked: a server will read it, or wrote it.
  bool plain_marks; // No number, date or uuid can hold the delimiter or the quote, or look like NULL.

  buffer out;
  buffer row_ends;             // A u32 for each row in `out`.
  buffer tags, numbers, bytes; // For FORMAT_VALUES: see values.h.

  buffer respelled, binary, text; // One value, at three stages of its way.
  u32 fault_column;
  u32 row_notes;            // Of the row that is being written.
  remark notes[NOTE_KINDS]; // Of all the rows that were written.
} writer;

// Takes over the dialect's buffer. The plan must outlive the writer.
writer *writer_create(dialect d, const plan *p, bool verbatim);
void writer_destroy(void *w);

// Replaces the output with rows from `*row` on, and advances it. Stops at `end`,
// after about a megabyte, or before a row with a fault, which it returns.
fault writer_write(writer *w, const batch *b, u32 *row, u32 end);

// For the row writers behind writer_write.
fault write_values_row(writer *w, const batch *b, u32 row);
void finish_values(writer *w);
fault retype_cell(writer *w, const column *c, bool binary, span *cell);

INLINE bool holds_binary(const column *c, const batch *b) { return b->binary && !(c->flags & COLUMN_HOLDS_TEXT); }

INLINE fault fetch_cell(writer *w, const column *c, const batch *b, u32 row, span *cell) {
  if (likely(c->source != SOURCE_CONSTANT)) *cell = b->cells[row * b->width + (u32)c->source];
  // No person spelled a constant or a default.
  if (unlikely(c->source == SOURCE_CONSTANT || cell->len == MISSING))
    return *cell = (span){c->constant.data, c->constant_len}, OK;
  // No decimal mark applies to an exact number.
  if (c->spelling.kind == SPELLS_NUMBER && is_exact(b, row, (u32)c->source)) return OK;
  return c->spelling.kind ? respell(&c->spelling, cell, &w->respelled, &w->row_notes) : OK;
}

// Any valid text is a value of this type, and stays as it is.
INLINE bool is_free_text(const type *t) { return t->kind == KIND_TEXT && !t->array; }
