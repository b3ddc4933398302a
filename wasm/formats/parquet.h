// Finds the values of a Parquet file's rows, for the assembler.
//
// A leaf's levels say where its values belong. For an optional list of optional numbers:
//
//   rows         [1, null]   []   null
//   repetition    0  1       0    0       0 starts a row, and 1 goes on with the list
//   definition    3  2       1    0       how many of "list", "element" and "value" are there
#pragma once

#include "assembler.h"
#include "parquet_pages.h"

// Gives a node its `source`, a leaf that holds its levels. Only a value's leaf gets pages. The node is not NULL from
// the definition level `defined` on, and at one more, a list or map has an element. `repetition` is the level that
// continues a list or map. For a value, it is the greatest repetition level.
leaf *parquet_set_levels(node *n, u32 defined, u32 repetition, i32 size);

// As assemble_rows. All the pages of those rows must be queued.
assembly_status parquet_rows(assembler *a, u32 most);

// Drops the pages at the end of a row group. False if they had more entries than its rows took.
bool parquet_end_group(assembler *a);
