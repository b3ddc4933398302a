#include "vector.h"
#include "float.h"

#define MAX_VECTOR_LENGTH 16000
#define HALF_INFINITY 0x7c00u

INLINE float float_from_bits(u32 bits) {
  float value;
  memcpy(&value, &bits, 4);
  return value;
}

INLINE u32 bits_of_float(float value) {
  u32 bits;
  memcpy(&bits, &value, 4);
  return bits;
}

// Rounds to nearest, and a tie to even. Whatever is too large becomes HALF_INFINITY.
static u32 half_from_float(u32 bits) {
  u32 magnitude = bits & 0x7fffffff, half;
  // A denormal half counts units of 2^-24, and so does the last place of 0.5.
  if (magnitude < bits_of_float(0x1p-14f)) half = bits_of_float(float_from_bits(magnitude) + 0.5f) & 0x7ff;
  else half = min_u32((magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13, HALF_INFINITY);
  return (bits >> 16 & 0x8000) | half;
}

NOINLINE u32 vector_element(const type *t, const u8 *in, u32 index) {
  if (t->kind == KIND_VECTOR) return load_be32(in + VECTOR_HEADER_BYTES + 4 * index);
  u32 half = load_be16(in + VECTOR_HEADER_BYTES + 2 * index), magnitude = half & 0x7fff;
  if (magnitude >= HALF_INFINITY) return (u32)FLOAT4.infinity;
  u32 wide = magnitude < 0x400 ? bits_of_float((float)magnitude * 0x1p-24f) : (magnitude << 13) + ((127 - 15) << 23);
  return (half & 0x8000) << 16 | wide;
}

INLINE bool is_finite(u32 bits) { return (bits & FLOAT4.infinity) != FLOAT4.infinity; }

static fault check_length(const type *t, i32 count) {
  if (count > MAX_VECTOR_LENGTH) return OVER_LIMIT;
  return count < 1 || (t->modifier >= 0 && t->modifier != count) ? WRONG_LENGTH : OK;
}

NOINLINE fault check_vector(const type *t, const u8 *in, u32 len) {
  if (len < VECTOR_HEADER_BYTES) return SHORT_BINARY;
  u32 count = load_be16(in), size = t->kind == KIND_VECTOR ? 4 : 2, room = len - VECTOR_HEADER_BYTES;
  fault f = check_length(t, (i16)count);
  if (f || load_be16(in + 2)) return f ? f : WRONG_LENGTH;
  for (u32 i = 0; i < min_u32(count, room / size); i++)
    if (!is_finite(vector_element(t, in, i))) return NOT_FINITE;
  return room == count * size ? OK : room < count * size ? SHORT_BINARY : BAD_BINARY;
}

fault print_vector(const type *t, const u8 *in, u32 len, buffer *out) {
  fault f = check_vector(t, in, len);
  if (f) return f;
  for (u32 i = 0; i < load_be16(in); i++) {
    u8 element[4];
    store_be32(element, vector_element(t, in, i));
    buffer_append_byte(out, i ? ',' : '[');
    print_float(t, element, 4, out);
  }
  buffer_append_byte(out, ']');
  return OK;
}

static fault add_element(const type *t, u32 bits, buffer *out) {
  if (!is_finite(bits)) return NOT_FINITE;
  bool single = t->kind == KIND_VECTOR;
  u32 half = single ? 0 : half_from_float(bits);
  store_be32(buffer_room(out, 4), single ? bits : half << 16);
  out->len += single ? 4 : 2;
  return (half & 0x7fff) == HALF_INFINITY ? OUT_OF_RANGE : OK;
}

static fault read_elements(const type *t, cursor c, u32 *count, buffer *out) {
  if (!take(&c, '[')) return BAD_SYNTAX;
  skip_spaces(&c);
  if (peek(&c) == ']') return WRONG_LENGTH;
  do {
    if (++*count > MAX_VECTOR_LENGTH) return OVER_LIMIT;
    skip_spaces(&c);
    u64 bits;
    fault f = take_float(true, &c, &bits);
    // Unlike a float4, an element may round to zero.
    if (f == OUT_OF_RANGE && !(bits & ~FLOAT4.sign)) f = OK;
    if (f || (f = add_element(t, (u32)bits, out))) return f;
    skip_spaces(&c);
  } while (take(&c, ','));
  return take(&c, ']') && at_end(&c) ? OK : BAD_SYNTAX;
}

// JavaScript packs a halfvec's elements as a vector's.
static fault narrow_elements(const type *t, const u8 *in, u32 count, buffer *out) {
  fault f = OK;
  for (u32 i = 0; i < count && !f; i++) f = add_element(t, load_be32(in + 4 * i), out);
  return f;
}

fault parse_vector(const type *t, const u8 *in, u32 len, buffer *out) {
  const u32 before_elements = PACKED_MARK_BYTES + VECTOR_HEADER_BYTES;
  u32 start = out->len, count = 0;
  append_be32(out, 0);
  fault f = len > before_elements && is_packed((span){in, (i32)len})
                ? narrow_elements(t, in + before_elements, count = (len - before_elements) / 4, out)
                : read_elements(t, trimmed(in, len), &count, out);
  store_be16(out->data + start, count);
  // Versions of the extension differ on these.
  if (t->server->connected && (f == BAD_SYNTAX || f == OUT_OF_RANGE)) return UNSURE;
  return f ? f : check_length(t, (i32)count);
}
