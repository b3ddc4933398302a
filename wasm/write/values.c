// Writes a block as JavaScript values, in the layout that values.h describes.
#include "../simd/simd.h"
#include "../types/array.h"
#include "../types/float.h"
#include "../types/int.h"
#include "../types/vector.h"
#include "../utf8.h"
#include "writer.h"

INLINE u32 count_of(const buffer *b) { return b->len / 8; }
INLINE slot *item_at(packed_values *v, u32 index) { return (slot *)(void *)v->items.data + index; }

INLINE slot add_number(packed_values *v, i32 tag, u64 bits) {
  memcpy(buffer_room(&v->numbers, 8), &bits, 8);
  v->numbers.len += 8;
  return (slot){(i32)count_of(&v->numbers) - 1, tag};
}

INLINE slot add_double(packed_values *v, double number) {
  u64 bits;
  memcpy(&bits, &number, 8);
  return add_number(v, TAG_NUMBER, bits);
}

// The first item has the count and `first`. Any others are NULL until they are filled in.
INLINE slot add_items(packed_values *v, i32 tag, u32 count, u32 first, u32 others) {
  slot *head = (slot *)(void *)buffer_room(&v->items, 8 + 8 * (u64)others);
  *head = (slot){(i32)count, (i32)first};
  for (u32 i = 1; i <= others; i++) head[i] = (slot){0, TAG_NULL};
  v->items.len += 8 + 8 * others;
  return (slot){(i32)(head - item_at(v, 0)), tag};
}

static fault add_printed(writer *w, const type *t, span value, slot *made) {
  u32 start = w->out.len;
  fault f = printers[t->kind](t, value.at, (u32)value.len, &w->out);
  *made = (slot){(i32)start, (i32)(w->out.len - start)};
  return f ? f : w->out.len > MAX_VALUE_BYTES ? OVER_LIMIT : OK;
}

static fault add_vector(packed_values *v, const type *t, span value, slot *made) {
  fault f = check_vector(t, value.at, (u32)value.len);
  if (f) return f;
  u32 count = load_be16(value.at);
  *made = add_items(v, TAG_NUMBERS, count, count_of(&v->numbers), 0);
  for (u32 i = 0; i < count; i++) add_double(v, double_from_float4(vector_element(t, value.at, i)));
  return OK;
}

// For an array, that of its elements. KIND_TEXT is a string, whatever the type.
INLINE kind kind_in_javascript(const column *c) {
  return c->flags & COLUMN_ELEMENTS_AS_TEXT ? KIND_TEXT : c->type.kind;
}

INLINE fault add_element(writer *w, const type *t, kind k, span value, slot *made) {
  packed_values *v = &w->values;
  u32 len = (u32)value.len;
  fault f = check_size(t, len);
  if (unlikely(f)) return f;
  switch (k) {
  case KIND_BOOL: return *made = (slot){*value.at, TAG_BOOL}, OK;
  case KIND_INT2: return *made = (slot){(i16)load_be16(value.at), TAG_INT}, OK;
  case KIND_INT4: return *made = (slot){(i32)load_be32(value.at), TAG_INT}, OK;
  case KIND_OID: return *made = add_double(v, load_be32(value.at)), OK;
  case KIND_INT8:
  case KIND_FLOAT8: return *made = add_number(v, k == KIND_INT8 ? TAG_BIGINT : TAG_NUMBER, load_be64(value.at)), OK;
  case KIND_FLOAT4: return *made = add_double(v, double_from_float4(load_be32(value.at))), OK;
  case KIND_VECTOR:
  case KIND_HALFVEC: return add_vector(v, t, value, made);
  case KIND_BYTEA:
    *made = add_items(v, TAG_BYTES, len, v->bytes.len, 0);
    return buffer_append(&v->bytes, value.at, len), OK;
  default: return add_printed(w, t, value, made);
  }
}

NOINLINE static fault add_level(writer *w, const column *c, cursor *in, const array_shape *shape, u32 level,
                                slot *made) {
  u32 count = shape->dimensions ? shape->lengths[level] : 0;
  // Each element takes four bytes at least, so a false count costs no memory: one of these will be found missing.
  count = min_u32(count, (u32)(in->end - in->at) / 4 + 1);
  *made = add_items(&w->values, TAG_ARRAY, count, 0, count);
  kind k = kind_in_javascript(c);
  u32 index = (u32)made->value + 1, end = index + count;
  if (k == KIND_INT4 && level + 1 == shape->dimensions) {
    slot *item = item_at(&w->values, index);
    const u8 *at = in->at;
    for (; index < end && in->end - at >= 8 && !memcmp(at, "\0\0\0\4", 4); index++, at += 8)
      *item++ = (slot){(i32)load_be64(at), TAG_INT};
    in->at = at;
  }
  for (; index < end; index++) {
    slot item = {0, TAG_NULL};
    span element;
    fault f;
    if (unlikely(level + 1 < shape->dimensions)) f = add_level(w, c, in, shape, level + 1, &item);
    else if (!(f = take_array_element(in, &element)) && element.len >= 0)
      f = add_element(w, &c->type, k, element, &item);
    if (unlikely(f)) return f;
    *item_at(&w->values, index) = item;
  }
  return OK;
}

INLINE fault add_array(writer *w, const column *c, span cell, slot *made) {
  cursor in = {cell.at, cell.at + cell.len};
  array_shape shape;
  fault f = take_array_shape(&c->type, &in, &shape);
  if (f || (f = add_level(w, c, &in, &shape, 0, made))) return f;
  return at_end(&in) ? OK : BAD_BINARY;
}

NOINLINE static void add_texts(writer *w, const span *cell, slot *made) {
  u8 *to = buffer_room(&w->out, block_bytes(&w->block));
  const u8 *text = w->out.data;
  for (const span *end = cell + w->block.rows; cell < end; cell++, made += w->plan->count) {
    *made = (slot){(i32)(to - text), cell->len};
    copy_value(to, cell->at, cell->len);
    to += cell->len + (cell->len < 0);
  }
  buffer_end_at(&w->out, to);
}

NOINLINE static void add_typed(writer *w, u32 index, slot *made) {
  block *k = &w->block;
  const column *c = &w->plan->columns[index];
  const kind as = kind_in_javascript(c);
  const span *cell = cells_of_column(k, index);
  for (const span *end = cell + k->rows; cell < end; cell++, made += w->plan->count) {
    *made = (slot){0, TAG_NULL};
    if (cell->len < 0) continue;
    fault f = c->type.array ? add_array(w, c, *cell, made) : add_element(w, &c->type, as, *cell, made);
    if (unlikely(f || w->out.len > MAX_CONVERTED_BYTES)) return block_stop_at(k, index, cell, f);
  }
}

void write_values(writer *w, const batch *b) {
  const u32 width = w->plan->count;
  slot *first = (slot *)(void *)buffer_room(&w->values.slots, w->block.rows * width * sizeof(slot));
  for (u32 i = 0; i < width; i++) {
    const column *c = &w->plan->columns[i];
    if (is_typed(c, b, w->verbatim) && !is_a_string(c)) add_typed(w, i, first + i);
    else add_texts(w, cells_of_column(&w->block, i), first + i);
  }
  w->values.slots.len += w->block.rows * width * (u32)sizeof(slot);
}

static void widen_string(const u8 *text, slot *string, buffer *wide) {
  u32 units = utf8_to_utf16(buffer_room(wide, 2 * (u64)string->tag), text + string->value, (u32)string->tag);
  *string = (slot){(i32)(wide->len / 2), (i32)units};
  wide->len += 2 * units;
}

static void widen_strings(writer *w, slot *next, u32 count) {
  for (const slot *end = next + count; next < end; next++) {
    if (next->tag >= 0) widen_string(w->out.data, next, &w->values.wide);
    if (next->tag != TAG_ARRAY) continue;
    slot *head = item_at(&w->values, (u32)next->value);
    widen_strings(w, head + 1, (u32)head->value);
  }
}

void finish_values(writer *w) {
  if (ascii_prefix(w->out.data, w->out.len) == w->out.len) return;
  widen_strings(w, (slot *)(void *)w->values.slots.data, count_of(&w->values.slots));
  w->out.len = 0;
}
