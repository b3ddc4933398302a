#include "values.h"
#include "../simd/simd.h"
#include "../types/array.h"
#include "../types/float.h"
#include "../types/int.h"
#include "../types/vector.h"
#include "writer.h"

INLINE void add_tag(writer *w, i32 tag) {
  memcpy(buffer_room(&w->tags, 4), &tag, 4);
  w->tags.len += 4;
}

static void add_bits(writer *w, i32 tag, u64 bits) {
  add_tag(w, tag);
  memcpy(buffer_room(&w->numbers, 8), &bits, 8);
  w->numbers.len += 8;
}

INLINE void add_number(writer *w, i32 tag, double number) {
  u64 bits;
  memcpy(&bits, &number, 8);
  add_bits(w, tag, bits);
}

static fault add_printed(writer *w, kernel *print, const type *t, span value) {
  u32 start = w->out.len;
  fault f = print(t, value.at, (u32)value.len, &w->out);
  add_tag(w, (i32)(w->out.len - start));
  return f ? f : w->out.len > MAX_VALUE_BYTES ? OVER_LIMIT : OK;
}

static fault add_vector(writer *w, const type *t, span value) {
  fault f = check_vector(t, value.at, (u32)value.len);
  if (f) return f;
  u32 count = load_be16(value.at);
  add_number(w, TAG_NUMBERS, count);
  double *numbers = (double *)(void *)buffer_room(&w->numbers, 8 * count);
  for (u32 i = 0; i < count; i++) numbers[i] = double_from_float4(vector_element(t, value.at, i));
  w->numbers.len += 8 * count;
  return OK;
}

static fault add_element(writer *w, const column *c, span value) {
  const type *t = &c->type;
  u32 len = (u32)value.len;
  fault f = check_size(t, len);
  if (f) return f;
  switch (c->flags & (COLUMN_AS_TEXT | COLUMN_ELEMENTS_AS_TEXT) ? KIND_TEXT : t->kind) {
  case KIND_BOOL: add_tag(w, *value.at ? TAG_TRUE : TAG_FALSE); return OK;
  case KIND_INT2:
  case KIND_INT4:
  case KIND_OID: add_number(w, TAG_NUMBER, (double)load_int(t->kind, value.at, len)); return OK;
  case KIND_INT8:
  case KIND_FLOAT8: add_bits(w, t->kind == KIND_INT8 ? TAG_BIGINT : TAG_NUMBER, load_be64(value.at)); return OK;
  case KIND_FLOAT4: add_number(w, TAG_NUMBER, double_from_float4(load_be32(value.at))); return OK;
  case KIND_VECTOR:
  case KIND_HALFVEC: return add_vector(w, t, value);
  case KIND_BYTEA:
    add_number(w, TAG_BYTES, len);
    buffer_append(&w->bytes, value.at, len);
    return OK;
  default: return add_printed(w, kernels_of[t->kind].print, t, value);
  }
}

static fault add_level(writer *w, const column *c, cursor *in, const array_shape *shape, u32 level) {
  u32 count = shape->dimensions ? shape->lengths[level] : 0;
  add_number(w, TAG_ARRAY, count);
  fault f = OK;
  for (span element; !f && count > 0; count--) {
    if (level + 1 < shape->dimensions) f = add_level(w, c, in, shape, level + 1);
    else if ((f = take_array_element(in, &element))) break;
    else if (element.len < 0) add_tag(w, TAG_NULL);
    else f = add_element(w, c, element);
  }
  return f;
}

OUTLINE static fault add_typed(writer *w, const column *c, bool binary, span cell) {
  fault f = binary ? OK : retype_cell(w, c, false, &cell);
  if (f) return f;
  if (!c->type.array) return add_element(w, c, cell);
  if (c->flags & COLUMN_AS_TEXT) return add_printed(w, print_array, &c->type, cell);
  cursor in = {cell.at, cell.at + cell.len};
  array_shape shape;
  if ((f = take_array_shape(&c->type, &in, &shape)) || (f = add_level(w, c, &in, &shape, 0))) return f;
  return at_end(&in) ? OK : BAD_BINARY;
}

fault write_values_row(writer *w, const batch *b, u32 row) {
  for (u32 i = 0; i < w->plan->count; i++) {
    const column *c = &w->plan->columns[i];
    span cell;
    fault f = fetch_cell(w, c, b, row, &cell);
    bool binary = holds_binary(c, b);
    if (cell.len < 0) {
      add_tag(w, TAG_NULL);
    } else if (!binary && (w->verbatim || is_free_text(&c->type))) {
      copy_bytes(buffer_room(&w->out, (u32)cell.len), cell.at, (u32)cell.len);
      w->out.len += (u32)cell.len;
      add_tag(w, cell.len);
    } else if (!f) {
      f = add_typed(w, c, binary, cell);
    }
    if (unlikely(f)) return w->fault_column = i, f;
  }
  return OK;
}

// Until now a string's tag was its length in bytes, which is the same for ASCII.
void finish_values(writer *w) {
  const u8 *text = w->out.data;
  if (ascii_prefix(text, w->out.len) == w->out.len) return;
  i32 *tags = (i32 *)(void *)w->tags.data;
  for (u32 i = 0; i < w->tags.len / 4; i++) {
    if (tags[i] <= 0) continue;
    u32 len = (u32)tags[i];
    tags[i] = (i32)count_characters(text, len, true);
    text += len;
  }
}
