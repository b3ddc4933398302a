// Runs a reader into a writer, as JavaScript does, and checks what holds for every format.
#pragma once

#include "harness.h"

// Only the first is required.
typedef struct {
  reader *(*make_reader)(const settings *s);
  void (*check_row)(const settings *s, const batch *b, u32 row);
  void (*place_keys)(const settings *s, reader *r);
} format_hooks;

// Reads the input whole and then in chunks, with other junk in the padding. The rows, their lines,
// the faults and the written output must be the same. Each batch must also read back from every
// format that it is written in, and from JavaScript's cells.
void check_pipeline(const settings *s, const buffer *input, format_hooks hooks);

u32 row_limit_from(const settings *s);
