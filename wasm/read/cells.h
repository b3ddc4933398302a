// The source for JavaScript rows. The wrapper joins a batch's strings, encodes them in one call,
// and lists their lengths as JavaScript counts them, in UTF-16 units, with -1 for NULL.
#pragma once

#include "../batch.h"

typedef struct {
  batch batch; // First, so that a writer can take any source.
  buffer text, lengths, cells, records;
} cell_source;

void cell_source_destroy(void *source);

// Makes the batch. The text must be well formed, and `units` the sum of the lengths.
void cell_source_split(cell_source *s, u32 text_bytes, u32 units, u32 rows, u32 width, double first_row);
