// The short way for a plan that only passes each cell's text on. It spares a writer the questions
// that it would ask of every cell.
#pragma once

#include "writer.h"

bool plan_is_plain(const writer *w, const batch *b);

// Each writes rows from `row` on, until `end` or until `out` has `target` bytes, and returns the next row.
u32 write_plain_delimited(writer *w, const batch *b, u32 row, u32 end, u32 target);
u32 write_plain_values(writer *w, const batch *b, u32 row, u32 end, u32 target);

// Whether the cells lie among the batch's records, and those are ASCII with no zero byte.
// JavaScript can then cut its strings from the records themselves.
bool batch_is_ascii(const batch *b);
