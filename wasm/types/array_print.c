// Prints an array as text. Each element is printed straight into the output. Only one that turns out to need quotes is
// moved.
#include "../simd/simd.h"
#include "array.h"
#include "digits.h"

#define FIRST_USER_OID 10000
#define MAX_ELEMENTS 134217727

NOINLINE fault take_array_shape(const type *t, cursor *c, array_shape *shape) {
  // The usual header: one short dimension from 1, and the expected element type. It is read without swapping bytes.
  u32 words[5];
  memcpy(words, c->at, sizeof words);
  if (likely(c->end - c->at >= 20 && words[0] == 1 << 24 && !(words[1] & ~(1u << 24)) && words[4] == 1 << 24 &&
             !(words[3] << 8) && words[3] && load_be32(c->at + 8) == t->element_oid)) {
    shape->dimensions = shape->lower_bounds[0] = 1;
    shape->lengths[0] = words[3] >> 24;
    return c->at += 20, OK;
  }
  if (c->end - c->at < 12) return SHORT_BINARY;
  u32 dimensions = load_be32(c->at), oid = load_be32(c->at + 8);
  if (dimensions > MAX_DIMENSIONS) return (i32)dimensions < 0 ? BAD_BINARY : OVER_LIMIT;
  if (load_be32(c->at + 4) > 1) return BAD_BINARY;
  if (oid != t->element_oid && oid < FIRST_USER_OID && t->element_oid < FIRST_USER_OID) return WRONG_ELEMENT_TYPE;
  c->at += 12;
  if ((u32)(c->end - c->at) < 8 * dimensions) return SHORT_BINARY;

  u64 elements = 1;
  for (u32 i = 0; i < dimensions; i++, c->at += 8) {
    shape->lengths[i] = load_be32(c->at);
    shape->lower_bounds[i] = (i32)load_be32(c->at + 4);
    elements *= shape->lengths[i];
    if (shape->lengths[i] > INT32_MAX || elements > INT32_MAX ||
        (i64)shape->lower_bounds[i] + shape->lengths[i] > INT32_MAX)
      return OVER_LIMIT;
  }
  shape->dimensions = elements ? dimensions : 0;
  return elements > MAX_ELEMENTS ? OVER_LIMIT : OK;
}

static bool needs_quotes(const u8 *p, u32 len, u8 delimiter) {
  return len == 0 || find_stop(p, len, (stop_bytes){' ', delimiter, '"', '\\'}) < len ||
         find_stop(p, len, (stop_bytes){'{', '}', '\t', '\n'}) < len ||
         find_stop(p, len, (stop_bytes){'\r', '\v', '\f', '\f'}) < len ||
         (len == 4 && is_word((cursor){p, p + 4}, "null"));
}

NOINLINE static void quote_if_needed(buffer *out, u32 start, u8 delimiter) {
  static buffer text;
  u32 len = out->len - start;
  if (!needs_quotes(out->data + start, len, delimiter)) return;
  const u8 *from = buffer_room(&text, len), *end = from + len;
  copy_bytes(text.data, out->data + start, len);
  out->len = start;
  u8 *to = buffer_room(out, 2 + 2 * (u64)len);
  *to++ = '"';
  for (;;) {
    u32 run = copy_until(to, from, (u32)(end - from), (stop_bytes){'"', '\\', '"', '\\'});
    to += run;
    if ((from += run) == end) break;
    *to++ = '\\';
    *to++ = *from++;
  }
  *to++ = '"';
  buffer_end_at(out, to);
}

// Prints whole uuids for as long as they come, each with its comma, and returns how many.
NOINLINE static u32 print_uuid_run(cursor *c, u32 most, buffer *out) {
  most = min_u32(most, (u32)(c->end - c->at) / 20);
  u8 *to = buffer_room(out, 37 * (u64)most);
  const u8 *from = c->at;
  u32 count = 0;
  for (; count < most && !memcmp(from, "\0\0\0\20", 4); count++, from += 20, to += 37) {
    uuid_print36(to, from + 4);
    to[36] = ',';
  }
  c->at = from;
  buffer_end_at(out, to);
  return count;
}

// The same for integers of that size.
INLINE u32 print_int_run(cursor *c, u32 most, u32 size, buffer *out) {
  most = min_u32(most, (u32)(c->end - c->at) / (4 + size));
  const u32 length = size << 24;
  u8 *to = buffer_room(out, 21 * (u64)min_u32(most, 1024));
  u32 count = 0;
  for (; count < min_u32(most, 1024) && !memcmp(c->at, &length, 4); count++, c->at += 4 + size) {
    to = print_signed(to, (i64)load_be64(c->at + 4) >> (64 - 8 * size));
    *to++ = ',';
  }
  buffer_end_at(out, to);
  return count;
}

// Each item is followed by a delimiter, and the last of those becomes the closing brace.
static fault print_level(const type *t, cursor *c, const array_shape *shape, u32 level, buffer *out) {
  bool innermost = level + 1 == shape->dimensions;
  bool may_need_quotes = t->kind < KIND_BOOL || t->kind > KIND_UUID;
  bool ints = innermost && t->kind >= KIND_INT2 && t->kind <= KIND_INT8;
  *buffer_room(out, 1) = '{';
  out->len++;
  for (u32 left = shape->lengths[level]; left > 0; left--) {
    if (innermost && t->kind == KIND_UUID && !(left -= print_uuid_run(c, left, out))) break;
    if (ints && !(left -= print_int_run(c, left, binary_sizes[t->kind], out))) break;
    span element = NULL_SPAN;
    fault f = innermost ? take_array_element(c, &element) : print_level(t, c, shape, level + 1, out);
    if (f) return f;
    if (element.len >= 0) {
      u32 start = out->len;
      if ((f = print_element(t, element.at, (u32)element.len, out))) return f;
      if (may_need_quotes) quote_if_needed(out, start, t->array_delimiter);
      if (unlikely(out->len > MAX_VALUE_BYTES)) return OVER_LIMIT;
    } else if (innermost) {
      buffer_append_text(out, "NULL");
    }
    *buffer_room(out, 1) = t->array_delimiter;
    out->len++;
  }
  out->data[out->len - 1] = '}';
  return OK;
}

COLD static u8 *print_bound(u8 *to, i64 bound) { return print_signed(to, bound); }

COLD static void print_bounds(const array_shape *shape, buffer *out) {
  for (u32 i = 0; i < shape->dimensions; i++) {
    u8 *to = buffer_room(out, 32);
    *to = '[';
    to = print_bound(to + 1, shape->lower_bounds[i]);
    *to = ':';
    to = print_bound(to + 1, (i64)shape->lower_bounds[i] + shape->lengths[i] - 1);
    *to = ']';
    buffer_end_at(out, to + 1);
  }
  buffer_append_byte(out, '=');
}

fault print_array(const type *t, const u8 *in, u32 len, buffer *out) {
  cursor c = {in, in + len};
  array_shape shape;
  fault f = take_array_shape(t, &c, &shape);
  if (f) return f;
  u32 ordinary = 0;
  while (ordinary < shape.dimensions && shape.lower_bounds[ordinary] == 1) ordinary++;
  if (ordinary < shape.dimensions) print_bounds(&shape, out);
  if (shape.dimensions) f = print_level(t, &c, &shape, 0, out);
  else buffer_append_text(out, "{}");
  return f ? f : at_end(&c) ? OK : BAD_BINARY;
}
