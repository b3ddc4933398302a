// Makes batches of JavaScript rows. JavaScript joins a batch's strings, encodes them in one call, and lists their
// lengths in UTF-16 units, with -1 for NULL.
//
// A number, a Date or a list of numbers is not made into text. It is packed: a zero byte, its kind, and its binary
// form. The packed cells follow all of the text. JavaScript packs only valid values that their column's modifier leaves
// as they are.
#pragma once

#include "../batch.h"
#include "../write/plan.h"

// A packed cell's length is listed as this, less its bytes. src/core/cells.ts has the same value.
#define PACKED_LENGTH (-16)

#define PACKED_ARRAY 0x80 // Added to the kind.

typedef struct {
  batch batch; // First, so that a writer can take any source.
  buffer text, lengths, cells, records;
  buffer exact;
  buffer printed; // The text of cells that were packed.
} cell_source;

void cell_source_destroy(void *source);

// Makes the batch. The text must be well formed, and `units` the sum of the lengths. Both `units` and `text_bytes`
// include the bytes of packed cells.
void cell_source_split(cell_source *s, u32 text_bytes, u32 units, u32 rows, u32 width, double first_row);

// Makes a batch of the `rows` of formats/rows.h, whose parts JavaScript has put end to end in `text`.
void cell_source_adopt(cell_source *s, u32 rows, u32 width, u32 aside_bytes, bool binary);

// Turns the packed cells into text.
void cell_source_print(cell_source *s);

// Turns the packed cells into text, unless the plan wants every one of them as the type that it has. `parsed` is false
// for a writer that would pass a cell on without parsing it.
void cell_source_match_plan(cell_source *s, const plan *p, bool parsed);
