#include "plain.h"
#include "escape.h"
#include "values.h"

bool plan_is_plain(const writer *w, const batch *b) {
  const plan *p = w->plan;
  if (b->binary || p->count != b->width || !p->count) return false;
  for (u32 i = 0; i < p->count; i++) {
    const column *c = &p->columns[i];
    if (c->source != (i32)i || c->spelling.kind || c->constant_len >= 0) return false;
    if (c->flags & (COLUMN_FORCE_QUOTE | COLUMN_ESCAPE_FORMULA)) return false;
    if (!w->verbatim && !is_free_text(&c->type)) return false;
  }
  return true;
}

OUTLINE u32 write_plain_delimited(writer *w, const batch *b, u32 row, u32 end, u32 target) {
  const dialect *d = &w->dialect;
  const u32 width = b->width, null_len = d->null.len;
  const u8 delimiter = d->delimiter;
  const control_stops stops = control_stops_at(d->format == FORMAT_CSV ? d->quote : '\\', delimiter);
  // CSV quotes a value that looks like NULL, or like the end of the data.
  const bool may_quote_two = d->format == FORMAT_CSV && width == 1;
  const span *cell = b->cells + row * width;
  u32 *row_end = (u32 *)(void *)w->row_ends.data;
  buffer *out = &w->out;
  u32 used = 0;
  for (; row < end && used < target; row++) {
    for (const span *last = cell + width; cell < last; cell++) {
      u32 len = (u32)cell->len;
      // As unsigned, a NULL's length is past any room.
      bool odd = len >= out->capacity - used || len == null_len || (may_quote_two && len == 2);
      if (unlikely(odd || !copy_if_clean(out->data + used, cell->at, len, &stops))) {
        out->len = used;
        used = (u32)(write_escaped(d, out, *cell, false, width == 1) - out->data);
      } else {
        used += len;
      }
      out->data[used++] = delimiter;
    }
    out->data[used - 1] = '\n';
    *row_end++ = used;
  }
  out->len = used;
  return row;
}

OUTLINE u32 write_plain_values(writer *w, const batch *b, u32 row, u32 end, u32 target) {
  const u32 width = b->width;
  const span *cell = b->cells + row * width;
  i32 *tag = (i32 *)(void *)buffer_room(&w->tags, 4 * (u64)(end - row) * width);
  u32 *row_end = (u32 *)(void *)w->row_ends.data;
  buffer *out = &w->out;
  for (; row < end && out->len < target; row++) {
    for (const span *last = cell + width; cell < last; cell++) {
      i32 len = cell->len;
      *tag++ = len < 0 ? TAG_NULL : len;
      if (len <= 0) continue;
      copy_bytes(buffer_room(out, (u32)len), cell->at, (u32)len);
      out->len += (u32)len;
    }
    *row_end++ = out->len;
  }
  buffer_end_at(&w->tags, (u8 *)tag);
  return row;
}

bool batch_is_ascii(const batch *b) {
  if (b->binary || !b->rows) return false;
  const u8 *start = b->raw + b->records[0].start;
  u32 len = b->records[b->rows - 1].end - b->records[0].start;
  for (const span *cell = b->cells, *end = cell + b->rows * b->width; cell < end; cell++)
    if (unlikely((uintptr_t)cell->at - (uintptr_t)start > len) && cell->len > 0) return false;
  return ascii_prefix(start, len) == len;
}
