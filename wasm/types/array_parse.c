// Parses the text of an array. Each element is parsed straight into the output, and its length is filled in afterwards.
#include "../simd/simd.h"
#include "array.h"
#include "digits.h"

typedef struct {
  cursor c;
  const type *type;
  buffer *out;
  array_shape shape; // A length is 0 until it is given or first counted.
  bool has_null;
} array_reader;

COLD static bool take_bound(cursor *c, i64 *bound) {
  bool negative = take_minus(c);
  u64 size = 0;
  u32 count = take_digits(c, &size);
  *bound = negative ? -(i64)(u32)size : (i64)(u32)size;
  return count - 1 < 10 && size <= (u64)INT32_MAX + negative;
}

// [lower:upper] or [upper] for each dimension, then =. Versions differ on the malformed ones.
COLD static fault read_bounds(cursor *c, array_shape *shape) {
  for (; take(c, '['); skip_spaces(c)) {
    if (shape->dimensions == MAX_DIMENSIONS) return OVER_LIMIT;
    i64 lower = 1, upper;
    if (!take_bound(c, &upper)) return UNSURE;
    if (take(c, ':') && (lower = upper, !take_bound(c, &upper))) return UNSURE;
    if (!take(c, ']')) return BAD_SYNTAX;
    if (upper < lower) return BAD_BOUNDS;
    if (upper == INT32_MAX || upper - lower >= INT32_MAX) return OVER_LIMIT;
    shape->lower_bounds[shape->dimensions] = (i32)lower;
    shape->lengths[shape->dimensions++] = (u32)(upper - lower + 1);
  }
  return take(c, '=') ? OK : BAD_SYNTAX;
}

// Finishes an element that has a backslash, from its first one on.
COLD static span unescape_element(array_reader *r, const u8 *start, bool quoted) {
  static buffer text;
  cursor *c = &r->c;
  text.len = 0;
  buffer_append(&text, start, (u32)(c->at - start));
  u32 kept = text.len; // Unquoted spaces at the end do not count.
  for (u8 byte; (byte = peek(c)) && byte != '"'; c->at++) {
    if (!quoted && (byte == r->type->array_delimiter || byte == '{' || byte == '}')) break;
    if (byte == '\\' && c->at + 1 < c->end) c->at++;
    buffer_append_byte(&text, *c->at);
    if (quoted || !is_space(byte)) kept = text.len;
  }
  return (span){text.data, (i32)kept};
}

INLINE fault read_element(array_reader *r) {
  cursor *c = &r->c;
  u8 delimiter = r->type->array_delimiter;
  bool quoted = take(c, '"');
  const u8 *start = c->at;
  stop_bytes stops = {'"', '\\', quoted ? '"' : delimiter, quoted ? '"' : '}'};
  c->at += find_stop(start, (u32)(c->end - start), stops);

  span text = {start, (i32)(c->at - start)};
  bool escaped = peek(c) == '\\';
  if (!quoted && unlikely(count_byte(start, (u32)text.len, '{'))) return BAD_SYNTAX;
  if (unlikely(escaped)) text = unescape_element(r, start, quoted);
  if (quoted) {
    if (!take(c, '"')) return BAD_SYNTAX;
    skip_spaces(c);
  } else if (!escaped) {
    while (text.len > 0 && is_space(start[text.len - 1])) text.len--;
    if (text.len == 0) return BAD_SYNTAX;
  }
  if (peek(c) != delimiter && peek(c) != '}' && !(quoted && peek(c) == '{')) return BAD_SYNTAX;

  buffer *out = r->out;
  store_be32(buffer_room(out, 4), UINT32_MAX);
  u32 value_at = out->len += 4;
  if (text.len == 4 && !quoted && !escaped && is_word((cursor){start, start + 4}, "null")) {
    r->has_null = true;
    return OK;
  }
  fault f = parse_element(r->type, text.at, (u32)text.len, out);
  store_be32(out->data + value_at - 4, out->len - value_at);
  return f ? f : out->len > MAX_VALUE_BYTES ? OVER_LIMIT : OK;
}

// Reads from inside an opening brace to past its closing one.
static fault read_level(array_reader *r, u32 level) {
  cursor *c = &r->c;
  bool innermost = level + 1 == r->shape.dimensions;
  u32 count = 0;
  do {
    skip_spaces(c);
    bool opens = take(c, '{');
    if (opens && innermost) return BAD_SYNTAX;
    // An element at the wrong depth is still read first, as the server does.
    fault f = opens ? read_level(r, level + 1) : read_element(r);
    if (f || opens == innermost) return f ? f : BAD_SYNTAX;
    count++;
    skip_spaces(c);
  } while (take(c, r->type->array_delimiter));
  u32 *length = &r->shape.lengths[level];
  if (!*length) *length = count;
  return take(c, '}') && *length == count ? OK : BAD_SYNTAX;
}

fault parse_array(const type *t, const u8 *in, u32 len, buffer *out) {
  array_reader r = {.c = {in, in + len}, .type = t, .out = out};
  skip_spaces(&r.c);
  fault f = unlikely(peek(&r.c) == '[') ? read_bounds(&r.c, &r.shape) : OK;
  if (f) return f;
  bool bounded = r.shape.dimensions > 0;
  skip_spaces(&r.c);

  u32 depth = 0;
  cursor ahead = r.c;
  for (; take(&ahead, '{'); skip_spaces(&ahead))
    if (++depth > MAX_DIMENSIONS) return OVER_LIMIT;
  if (!depth || (bounded && depth > r.shape.dimensions)) return BAD_SYNTAX;
  bool empty = take(&ahead, '}');
  if (empty && (depth > 1 || bounded)) return UNSURE; // Versions differ on {{},{}}.
  if (!bounded) r.shape.dimensions = empty ? 0 : depth;

  u32 header_at = out->len, header_bytes = 12 + 8 * r.shape.dimensions;
  buffer_room(out, header_bytes);
  out->len += header_bytes;
  r.c.at = empty ? ahead.at : r.c.at + 1;
  if (!empty && (f = read_level(&r, 0))) return f;
  skip_spaces(&r.c);

  u8 *header = out->data + header_at;
  store_be32(header, r.shape.dimensions);
  store_be32(header + 4, r.has_null);
  store_be32(header + 8, t->element_oid);
  for (u32 i = 0; i < r.shape.dimensions; i++) {
    store_be32(header + 12 + 8 * i, r.shape.lengths[i]);
    store_be32(header + 16 + 8 * i, bounded ? (u32)r.shape.lower_bounds[i] : 1);
  }
  return at_end(&r.c) ? OK : BAD_SYNTAX;
}
