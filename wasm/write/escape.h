// Escapes cells for COPY's text format, and quotes them for CSV. Runs of bytes that need neither are copied whole.
#pragma once

#include "../dialect.h"
#include "../simd/simd.h"

typedef struct {
  bool force_quote;
  bool escape_formula; // An apostrophe goes before a cell that a spreadsheet would run.
  bool alone;          // The only column of a row, where \. would read as the end of the data.
} escaping;

// Points each cell that needs quotes or escapes at a copy that has them. `out` must have the room already.
void escape_column(const dialect *d, escaping rules, span *cells, u32 count, buffer *out);
