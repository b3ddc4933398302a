// Joins a block's columns into rows of binary COPY, text or CSV. All the room is made first, and the loops call
// nothing: around any call, even a rare one, V8 keeps a loop's variables in memory.
#include "escape.h"
#include "writer.h"

NOINLINE void write_binary_rows(writer *w) {
  const block *k = &w->block;
  const u32 width = w->plan->count, stride = k->stride;
  u8 *to = buffer_room(&w->out, block_bytes(k) + k->rows * (2 + 4 * width));
  u32 *row_end = next_row_end(w);
  for (const span *first = k->cells, *end = first + k->rows; first < end; first++) {
    store_be16(to, width);
    to += 2;
    for (const span *cell = first, *last = first + width * stride; cell != last; cell += stride)
      to = put_field(to, *cell);
    *row_end++ = (u32)(to - w->out.data);
  }
  buffer_end_at(&w->out, to);
}

// A printed array adds only commas and braces to its elements, unless those are dates or times, which it may quote.
INLINE bool needs_no_escape(const writer *w, const column *c, const batch *b) {
  const dialect *d = &w->dialect;
  if (!w->plain_marks || !prints_plainly(c->type.kind) || !is_typed(c, b, w->verbatim)) return false;
  if (c->flags & (COLUMN_FORCE_QUOTE | COLUMN_ESCAPE_FORMULA)) return false;
  return !c->type.array || (d->format == FORMAT_TEXT && d->delimiter == '\t' && c->type.kind <= KIND_UUID);
}

NOINLINE void write_delimited_rows(writer *w, const batch *b) {
  block *k = &w->block;
  const dialect *d = &w->dialect;
  const u32 width = w->plan->count, stride = k->stride;
  // An escape may double each byte, and a cell may gain two quotes and an apostrophe.
  u64 most = 2 * block_bytes(k) + (u64)k->rows * (1 + width * (4 + d->null.len));
  w->escaped.len = 0;
  buffer_room(&w->escaped, most);
  for (u32 i = 0; i < width; i++) {
    const column *c = &w->plan->columns[i];
    escaping rules = {c->flags & COLUMN_FORCE_QUOTE, c->flags & COLUMN_ESCAPE_FORMULA, width == 1};
    if (!needs_no_escape(w, c, b)) escape_column(d, rules, k->cells + i * stride, k->rows, &w->escaped);
  }

  const span null = {d->null.data, (i32)d->null.len};
  const u8 delimiter = d->delimiter;
  u8 *to = buffer_room(&w->out, most);
  u32 *row_end = next_row_end(w);
  for (const span *first = k->cells, *end = first + k->rows; first < end; first++) {
    for (const span *cell = first, *last = first + width * stride; cell != last; cell += stride) {
      i32 len = cell->len < 0 ? null.len : cell->len;
      copy_value(to, cell->len < 0 ? null.at : cell->at, len);
      to[len] = delimiter;
      to += len + 1;
    }
    to += !width;
    to[-1] = '\n';
    *row_end++ = (u32)(to - w->out.data);
  }
  buffer_end_at(&w->out, to);
}
