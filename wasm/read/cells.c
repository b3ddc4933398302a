#include "cells.h"
#include "../simd/simd.h"

COLD void cell_source_destroy(void *object) {
  cell_source *s = object;
  buffer_free(&s->text);
  buffer_free(&s->lengths);
  buffer_free(&s->cells);
  buffer_free(&s->records);
  buffer_free(&s->exact);
  buffer_free(&s->printed);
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

NOINLINE static void mark_exact(cell_source *s, u32 index) {
  u32 count = s->batch.rows * s->batch.width;
  if (!s->batch.exact) s->batch.exact = memset(buffer_room(&s->exact, count), 0, count);
  s->exact.data[index] = true;
}

void cell_source_adopt(cell_source *s, u32 rows, u32 width, u32 aside_bytes, bool binary) {
  const record *records = (const record *)(void *)s->text.data;
  const i32 *placed = (const i32 *)(records + rows);
  const u8 *aside = (const u8 *)(placed + 2 * rows * width);
  span *cells = (span *)(void *)buffer_room(&s->cells, (u64)rows * width * sizeof(span));
  s->batch = (batch){
      .cells = cells, .records = records, .raw = aside + aside_bytes, .rows = rows, .width = width, .binary = binary};
  for (u32 i = 0; i < rows * width; i++, placed += 2) {
    cells[i] = (span){aside + placed[0], placed[1]};
    if ((u32)placed[0] < aside_bytes) mark_exact(s, i);
  }
}

void cell_source_split(cell_source *s, u32 text_bytes, u32 units, u32 rows, u32 width, double first_row) {
  span *cell = (span *)(void *)buffer_room(&s->cells, (u64)rows * width * sizeof(span));
  record *records = (record *)(void *)buffer_room(&s->records, (u64)rows * sizeof(record));
  const i32 *length = (const i32 *)(void *)s->lengths.data;
  const u8 *text = s->text.data;
  s->batch = (batch){.cells = cell, .records = records, .raw = text, .rows = rows, .width = width};

  bool ascii = text_bytes == units;
  const u8 *packed = NULL;
  // A record counts its packed bytes too, so it gives its row's size but not its place.
  for (u32 row = 0, at = 0, packed_bytes = 0; row < rows; row++) {
    u32 start = at + packed_bytes;
    for (u32 column = 0; column < width; column++) {
      i32 len = *length++;
      if (unlikely(len < PACKED_LENGTH)) {
        if (!packed) packed = text + find_stop(text, text_bytes, (stop_bytes){0});
        *cell++ = (span){packed + packed_bytes, PACKED_LENGTH - len};
        packed_bytes += (u32)(PACKED_LENGTH - len);
        continue;
      }
      if (unlikely(len >= SAVED_EXACT)) len -= SAVED_EXACT, mark_exact(s, row * width + column);
      if (len > 0 && !ascii) len = (i32)bytes_for_units(text + at, text_bytes - at, (u32)len);
      *cell++ = (span){text + at, len};
      if (len > 0) at += (u32)len;
    }
    records[row] = (record){start, at + packed_bytes, first_row + row};
  }
  s->batch.has_packed = packed;
}

// A user's transform gets a Date as toISOString gives it.
static void print_date_object(const u8 *in, buffer *out) {
  u32 start = out->len;
  print_timestamp(&(type){.kind = KIND_TIMESTAMP, .modifier = -1}, in, 8, out);
  u32 len = out->len - start;
  buffer_append(out, &".000Z"[len - 19], 24 - len);
  out->data[start + 10] = 'T';
}

NOINLINE void cell_source_print(cell_source *s) {
  if (!s->batch.has_packed) return;
  span *first = (span *)(void *)s->cells.data, *end = first + s->batch.rows * s->batch.width;
  // No value prints as more than four times its bytes. The buffer must not move once cells point into it.
  s->printed.len = 0;
  buffer_room(&s->printed, 4 * (u64)s->batch.records[s->batch.rows - 1].end + 64);
  for (span *cell = first; cell < end; cell++) {
    if (!is_packed(*cell)) continue;
    const u8 *value = cell->at + PACKED_MARK_BYTES;
    type t = {.kind = cell->at[1] & ~PACKED_ARRAY, .modifier = -1, .array = cell->at[1] & PACKED_ARRAY, ','};
    if (t.array) t.element_oid = load_be32(value + 8);
    u32 start = s->printed.len;
    if (t.kind >= KIND_TIMESTAMP) print_date_object(value, &s->printed);
    else print_value(&t, value, (u32)cell->len - PACKED_MARK_BYTES, &s->printed);
    *cell = (span){s->printed.data + start, (i32)(s->printed.len - start)};
  }
  s->batch.has_packed = false;
}

// All the packed cells of a column are of one type, so only the first is checked.
void cell_source_match_plan(cell_source *s, const plan *p, bool parsed) {
  const batch *b = &s->batch;
  for (const column *c = p->columns; b->has_packed && c < p->columns + p->count; c++) {
    if (c->source == SOURCE_CONSTANT) continue;
    u32 row = 0;
    while (row < b->rows && !is_packed(b->cells[row * b->width + (u32)c->source])) row++;
    if (row == b->rows) continue;
    const u8 *packed = b->cells[row * b->width + (u32)c->source].at;
    u32 wanted = (c->type.kind == KIND_HALFVEC ? KIND_VECTOR : c->type.kind) | (c->type.array ? PACKED_ARRAY : 0);
    const time_rules *rules = &c->spelling.times;
    bool is_respelled = rules->only_zones ? rules->kept == KEEPS_CLOCK && rules->zone : c->spelling.kind;
    if (!parsed || is_respelled || packed[1] != wanted) cell_source_print(s);
  }
}
