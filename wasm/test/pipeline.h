// Runs a reader into a writer, as the wrapper does, and checks what holds for every format.
#pragma once

#include "harness.h"

// Makes a target's reader, with its columns set.
typedef reader *reader_maker(const settings *s);

// Sees each row, as long as its batch lasts.
typedef void row_check(const settings *s, const batch *b, u32 row);

// Reads the input whole and then in chunks, with other junk in the padding. The rows, their lines,
// the faults and the written output must be the same. Each batch must also read back from every
// format that it is written in, and from JavaScript's cells.
void check_pipeline(const settings *s, const buffer *input, reader_maker *make, row_check *check_row);

u32 row_limit_from(const settings *s);
