// The least and the greatest value of a Parquet column chunk, by which a reader skips it.
#pragma once

#include "columnar.h"

// A longer value is cut here. That is one byte more than the footer keeps, so that its writer knows to round.
#define BOUND_BYTES 65

// src/formats/parquet/statistics.ts reads this layout.
typedef struct {
  u32 len;
  u8 bytes[BOUND_BYTES + 11]; // As the plain encoding has them, with room to read a word at the end.
} bound;

typedef enum { BOUNDS_EMPTY, BOUNDS_KNOWN, BOUNDS_UNORDERED } bounds_state;

typedef struct {
  bounds_state state;
  bound least, greatest;
} bounds;

// Widens the bounds to include the array's values from `first` on. The array has no NULLs, a boolean is a byte, and a
// decimal of 16 bytes is big-endian.
void widen_bounds(bounds *b, conversion c, const arrow_array *values, u32 first);
