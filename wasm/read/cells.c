#include "cells.h"
#include "../simd/simd.h"

COLD void cell_source_destroy(void *object) {
  cell_source *s = object;
  buffer_free(&s->text);
  buffer_free(&s->lengths);
  buffer_free(&s->cells);
  buffer_free(&s->records);
  free(s);
}

// A byte counts for at most two units, so a step of half the missing units never overshoots.
static u32 bytes_for_units(const u8 *p, u32 available, u32 units) {
  u32 len = 0;
  for (u32 found = 0; found < units && len < available;) {
    u32 step = min_u32((units - found + 1) / 2, available - len);
    found += count_characters(p + len, step, true);
    len += step;
  }
  while (len < available && (p[len] & 0xc0) == 0x80) len++;
  return len;
}

void cell_source_split(cell_source *s, u32 text_bytes, u32 units, u32 rows, u32 width, double first_row) {
  span *cell = (span *)(void *)buffer_room(&s->cells, (u64)rows * width * sizeof(span));
  record *records = (record *)(void *)buffer_room(&s->records, (u64)rows * sizeof(record));
  const i32 *length = (const i32 *)(void *)s->lengths.data;
  const u8 *text = s->text.data;
  s->batch = (batch){.cells = cell, .records = records, .raw = text, .rows = rows, .width = width};

  bool ascii = text_bytes == units;
  for (u32 row = 0, at = 0; row < rows; row++) {
    u32 start = at;
    for (u32 column = 0; column < width; column++) {
      i32 len = *length++;
      if (len > 0 && !ascii) len = (i32)bytes_for_units(text + at, text_bytes - at, (u32)len);
      *cell++ = (span){text + at, len};
      if (len > 0) at += (u32)len;
    }
    records[row] = (record){start, at, first_row + row};
  }
}
