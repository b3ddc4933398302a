// The vector kernels. Each turns a column of one type from text into binary forms, or back, in one loop.
//
// A kernel takes only the usual forms, and only values that it is sure of. It never reports a fault. What it
// leaves goes to the exact parser or printer in types/, which stays the one definition of the type: for any cell
// that a kernel takes, that slow path must give the same bytes. The scalar twin has no kernels, so comparing the two
// modules tests exactly that.
#pragma once

#include "../spelling/spelling.h"

// Some cells of a column, none of them NULL.
typedef struct {
  span **cells;
  u32 count;
} selection;

// Points each cell that it takes at its binary form, which it appends to `out`, and returns the other cells.
// A cell of negative length is never taken.
typedef selection column_kernel(const type *t, const spelling *style, selection given, buffer *out);

column_kernel parse_column; // Chooses one of the others.
column_kernel parse_ints, parse_floats, parse_numerics, parse_datetimes, parse_arrays, parse_int_arrays;

// The reverse: points each cell that it takes at its text.
selection print_column(const type *t, selection given, buffer *out);

// For text that would be parsed only to be printed again. Takes the cells which that would not change, and returns the
// rest.
selection keep_printed_forms(const type *t, selection given);
selection keep_printed_numerics(const type *t, selection given);

// For collecting the statistics of a column, whose cells are `stride` apart. Returns how many cells at the start are
// sure to have no trait outside `traits`. It may count too few.
typedef u32 trait_kernel(const span *cell, u32 stride, u32 count, u32 traits);

trait_kernel skip_known_cells; // Chooses one of the others.
trait_kernel skip_known_numbers, skip_known_datetimes;

// A trait kernel's loop. The argument is an expression of `cell`, which is not NULL.
#define SKIP_WHILE(...)                                                                                                \
  ({                                                                                                                   \
    u32 skipped = 0;                                                                                                   \
    while (skipped < count && (cell->len < 0 || (__VA_ARGS__))) skipped++, cell += stride;                             \
    skipped;                                                                                                           \
  })

extern const spelling AS_WRITTEN;

INLINE bool has_column_kernel(kind k) {
  return k <= KIND_BPCHAR || (k >= KIND_BOOL && k < KIND_INTERVAL && k != KIND_OID);
}

// A kernel's loop. The last argument is an expression of `cell` and `to`: the length of what it wrote, which
// is at most `most`, or 0 to leave the cell.
#define CONVERT_EACH(given, out, most, ...)                                                                            \
  ({                                                                                                                   \
    u8 *to = buffer_room(out, (most) * given.count);                                                                   \
    span **left = given.cells;                                                                                         \
    for (span **next = given.cells, **end = next + given.count; next < end; next++) {                                  \
      span *place = *next, cell = *place;                                                                              \
      u32 size = (__VA_ARGS__);                                                                                        \
      if (likely(size)) *place = (span){to, (i32)size}, to += size;                                                    \
      else *left++ = place;                                                                                            \
    }                                                                                                                  \
    buffer_end_at(out, to);                                                                                            \
    (selection){given.cells, (u32)(left - given.cells)};                                                               \
  })

// The same for a kernel that takes a cell by leaving it as it is. The last argument says whether it does.
#define KEEP_EACH(given, ...)                                                                                          \
  ({                                                                                                                   \
    span **left = given.cells;                                                                                         \
    for (span **next = given.cells, **end = next + given.count; next < end; next++) {                                  \
      span cell = **next;                                                                                              \
      if (unlikely(!(__VA_ARGS__))) *left++ = *next;                                                                   \
    }                                                                                                                  \
    (selection){given.cells, (u32)(left - given.cells)};                                                               \
  })
