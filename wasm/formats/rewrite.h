// Rewrites COPY's text format, cut anywhere, as JSON objects or as the rows of a sheet. The text must
// be as PostgreSQL prints it, with DateStyle ISO.
#pragma once

#include "../types/type.h"

// src/formats/rewriter.ts has the same order.
typedef enum { TO_NDJSON, TO_JSON_ELEMENTS, TO_SHEET } rewrite_target;

typedef struct {
  kind kind;
  u8 array_delimiter; // Or 0.
  buffer label;       // A key with its quotes and colon, or a sheet column's letters.
} rewrite_column;

typedef struct {
  // src/formats/rewriter.ts reads these three.
  double rows;        // So far.
  double long_column; // The first whose text no cell can hold, or -1.
  buffer out;
  rewrite_target target;
  buffer input, field, element;
  u32 consumed, searched, width;
  rewrite_column columns[];
} rewriter;

rewriter *rewriter_create(rewrite_target target, u32 width);
void rewriter_destroy(rewriter *w);

// Returns where the caller must put the next `len` bytes.
u8 *rewriter_add_input(rewriter *w, u32 len);

// Replaces `out` with up to `most` rows, and returns how many. In a sheet, the first has that line.
// With `heading`, each cell is bold text.
u32 rewrite_rows(rewriter *w, u32 most, u32 line, bool heading);

// Appends a cell's attributes and content, after `<c r="A1"`. False if its text is too long.
bool append_sheet_cell(buffer *out, kind k, const u8 *text, u32 len, bool heading);
