// Writes a row as a JSON object, with the values that the server's to_json gives.
#include "../simd/simd.h"
#include "../types/array.h"
#include "../types/digits.h"
#include "json_text.h"
#include "text_rows.h"

// What a value of a fixed size may need, with the marks around it.
#define VALUE_ROOM 48

// JSON has no NaN and no Infinity, so those are strings.
COLD static void quote_word(buffer *out, u32 start) {
  buffer_room(out, 2);
  memmove(out->data + start + 1, out->data + start, out->len - start);
  out->data[start] = out->data[out->len + 1] = '"';
  out->len += 2;
}

// Any value but an array.
NOINLINE static fault append_value(const block_column *c, const u8 *in, u32 len, buffer *out) {
  kind k = c->declared;
  if (c->printed || k <= KIND_JSON) return append_json_value(out, k, in, len), OK;
  if (k == KIND_JSONB) return len ? (append_json_value(out, k, in + 1, len - 1), OK) : SHORT_BINARY;

  bool number = k >= KIND_INT2 && k <= KIND_NUMERIC, bare = number || k == KIND_VECTOR || k == KIND_HALFVEC;
  // Of all that these kernels print, only the backslash that a bytea begins with needs an escape.
  memcpy(buffer_room(out, 2), "\"\\", 2);
  u32 start = out->len += bare ? 0 : k == KIND_BYTEA ? 2 : 1;
  fault f = print_element(&c->type, in, len, out);
  if (unlikely(f)) return f;
  if (number && unlikely(!is_digit(out->data[out->len - 1]))) quote_word(out, start);
  if (k == KIND_TIMESTAMP || k == KIND_TIMESTAMPTZ) end_json_timestamp(out, start);
  else if (!bare) *buffer_room(out, 1) = '"', out->len++;
  return OK;
}

// The values that need no kernel. `to` has VALUE_ROOM. Returns the end, or NULL for any other value.
INLINE u8 *print_simple(u8 *to, kind k, span value) {
  if (value.len < 0) return memcpy(to, "null", 4), to + 4;
  if (k == KIND_INT4 && value.len == 4) return print_signed(to, (i32)load_be32(value.at));
  if (k == KIND_INT8 && value.len == 8) return print_signed(to, (i64)load_be64(value.at));
  if (k == KIND_BOOL && value.len == 1) return memcpy(to, *value.at ? "true   " : "false  ", 8), to + 5 - !!*value.at;
  if (k != KIND_UUID || value.len != 16) return NULL;
  uuid_print36(to + 1, value.at);
  to[0] = to[37] = '"';
  return to + 38;
}

// Each item is followed by a comma, and the last of those becomes the closing bracket.
static fault append_level(const block_column *c, cursor *in, const array_shape *shape, u32 level, buffer *out) {
  *buffer_room(out, 1) = '[', out->len++;
  for (u32 left = shape->lengths[level]; left > 0; left--) {
    span element;
    bool innermost = level + 1 == shape->dimensions;
    fault f = innermost ? take_array_element(in, &element) : append_level(c, in, shape, level + 1, out);
    if (unlikely(f)) return f;
    u8 *to = innermost ? print_simple(buffer_room(out, VALUE_ROOM), c->type.kind, element) : NULL;
    if (!to) {
      if (innermost && (f = append_value(c, element.at, (u32)element.len, out))) return f;
      if (unlikely(out->len > MAX_VALUE_BYTES)) return OVER_LIMIT;
      to = buffer_room(out, 1);
    }
    *to = ',';
    buffer_end_at(out, to + 1);
  }
  out->data[out->len - 1] = ']';
  return OK;
}

// Bounds such as [0:1]= have no place in JSON.
NOINLINE static fault append_array(text_rows *w, const block_column *c, span value) {
  cursor in = {value.at, value.at + value.len};
  array_shape shape;
  fault f = take_array_shape(&c->type, &in, &shape);
  if (f) return f;
  if (!shape.dimensions) return buffer_append(&w->out, "[]", 2), OK;
  if (shape.dimensions == 1 || (c->declared != KIND_JSON && c->declared != KIND_JSONB))
    return append_level(c, &in, &shape, 0, &w->out);
  // An inner list would be read as one element, so this array is a string of its text form.
  w->text.len = 0;
  if (!(f = print_array(&c->type, value.at, (u32)value.len, &w->text)))
    append_json_string(&w->out, w->text.data, w->text.len);
  return f;
}

fault print_json_row(text_rows *w, u32 row) {
  const blocks *b = w->blocks;
  buffer *out = &w->out;
  bool is_line = w->target == TO_NDJSON, is_first = w->report.rows == 0;
  u8 *to = buffer_room(out, 4);
  memcpy(to, is_line ? "{  " : is_first ? "[\n{" : ",\n{", 4);
  out->len += is_line ? 1 : 3;
  for (u32 i = 0; i < b->width; i++) {
    const block_column *c = b->columns + i;
    const buffer *label = w->labels + i;
    span value = c->cells[row];
    bool is_text = c->declared < KIND_JSON && !c->type.array && value.len >= 0;
    to = buffer_room(out, (u64)label->len + VALUE_ROOM + (is_text ? (u32)value.len : 0));
    copy_bytes(to, label->data, label->len);
    to += label->len;
    u8 *end = NULL;
    if (!is_text) {
      end = print_simple(to, c->type.array ? KIND_COUNT : c->type.kind, value);
    } else if (likely(find_json_stop(value.at, (u32)value.len) == (u32)value.len)) {
      copy_bytes(to + 1, value.at, (u32)value.len);
      to[0] = to[value.len + 1] = '"';
      end = to + value.len + 2;
    }
    buffer_end_at(out, end ? end : to);
    if (end) continue;
    fault f = c->type.array ? append_array(w, c, value) : append_value(c, value.at, (u32)value.len, out);
    if (unlikely(f)) return w->report.column = i, f;
  }
  memcpy(buffer_room(out, 2), "}\n", 2);
  out->len += 1 + is_line;
  return OK;
}
