// Collects statistics of a batch's columns, for detection and type inference. The two other jobs that read a batch
// without a writer are here too: batch_is_ascii and save_cells.
#pragma once

#include "batch.h"
#include "spelling/spelling.h"

// The OR of the traits of a column's cells. It stops once they are of two sorts, or of SORT_OTHER, since the column is
// then text. `*example` becomes the first row that has any of `watched`, or `end`.
u32 column_traits(const batch *b, u32 column, u32 row, u32 end, u32 watched, u32 *example);

// The first row whose cell cannot be read without a decimal mark or a date order, or `end`.
u32 find_ambiguous(const batch *b, u32 column, u32 row, u32 end, const spelling *style);

// A sum as it is with a decimal point and with a decimal comma, and how many of its terms are not zero.
// src/core/spelling.ts and batch.ts read this layout.
typedef struct {
  double with_point, with_comma, terms;
} sum;

// One text as a sum. Other characters than digits, marks and signs are passed over, as a currency must be.
sum amount_of(span text);

typedef struct {
  sum sum;
  double column;
} column_sum;

// Adds rows to the sums, and stops before a row that may be a total: one whose cell is about equal to its column's sum.
// Returns that row, or `end`. The first row is always added.
u32 add_to_sums(const batch *b, u32 row, u32 end, column_sum *sums, u32 count);

// Whether the cells point into the batch's records, and the records are ASCII with no zero byte. JavaScript can then
// cut its strings from the records themselves.
bool batch_is_ascii(const batch *b);

// Appends the rows in the form that read/cells.h takes: the length of each cell, and then all their bytes.
void save_cells(const batch *b, u32 row, u32 end, buffer *out);
