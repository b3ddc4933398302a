// The operations of simd.h, on SIMD128. scalar.h says what each one means.
#pragma once

#include <wasm_simd128.h>

// A constant vector. V8 builds a literal one from two 64-bit halves on each pass of a loop, which costs
// several times what this load does.
#define CONSTANT(type, ...)                                                                                            \
  ({                                                                                                                   \
    static const union {                                                                                               \
      type lanes[16 / sizeof(type)];                                                                                   \
      v128_t whole;                                                                                                    \
    } constant = {{__VA_ARGS__}};                                                                                      \
    *(const volatile v128_t *)&constant.whole;                                                                         \
  })
#define ALL(byte) CONSTANT(u8, [0 ... 15] = (u8)(byte))

INLINE v128_t load(const u8 *p) { return wasm_v128_load(p); }
INLINE v128_t splat(u8 byte) { return wasm_u8x16_splat(byte); }

// The compiler picks the branch, wherever the byte is known.
INLINE v128_t equal(v128_t v, u8 byte) {
#define KNOWN(one)                                                                                                     \
  if (__builtin_constant_p(byte) && byte == one) return wasm_i8x16_eq(v, ALL(one))
  KNOWN('\n');
  KNOWN('\r');
  KNOWN('"');
  KNOWN('\\');
#undef KNOWN
  return wasm_i8x16_eq(v, splat(byte));
}

INLINE u32 bits(v128_t v) { return wasm_i8x16_bitmask(v); }
INLINE u32 first_bit(u32 mask) { return (u32)__builtin_ctz(mask); }

// Set where low <= byte < low + count.
#define WITHIN(v, low, count) wasm_i8x16_lt(wasm_i8x16_add(v, ALL(0x80 - (low))), ALL(0x80 + (count)))
#define EQUAL(v, byte) wasm_i8x16_eq(v, ALL(byte))

INLINE u64 bits64(v128_t a, v128_t b, v128_t c, v128_t d) {
  return (u64)(bits(a) | bits(b) << 16) | (u64)(bits(c) | bits(d) << 16) << 32;
}

typedef struct {
  v128_t delimiter, quote, escape;
  bool has_own_escape;
} byte_classes;

INLINE void byte_classes_init(byte_classes *classes, u8 delimiter, u8 quote, u8 escape) {
  *classes = (byte_classes){splat(delimiter), splat(quote), splat(escape), escape != quote};
}

INLINE block_masks classify64(const u8 *p, const byte_classes *k, bool every_mask) {
  v128_t a = load(p), b = load(p + 16), c = load(p + 32), d = load(p + 48);
  v128_t line_feed = ALL('\n'), carriage_return = ALL('\r');
#define EQ wasm_i8x16_eq
#define MASK(class) bits64(EQ(a, class), EQ(b, class), EQ(c, class), EQ(d, class))
#define ANY(class) (EQ(a, class) | EQ(b, class) | EQ(c, class) | EQ(d, class))
#define SEPARATOR(v) (EQ(v, k->delimiter) | EQ(v, line_feed))
  v128_t returns = ANY(carriage_return), in_a = SEPARATOR(a), in_b = SEPARATOR(b), in_c = SEPARATOR(c),
         in_d = SEPARATOR(d);
  block_masks m = {.plain = !every_mask && !k->has_own_escape};
  if (m.plain) {
    v128_t rare = returns | ANY(k->quote);
    // In a long field.
    if (!wasm_v128_any_true(rare | in_a | in_b | in_c | in_d)) return m;
    m.plain = !wasm_v128_any_true(rare);
  }
  m.separators = bits64(in_a, in_b, in_c, in_d);
  if (m.plain) return m;
  m.quotes = MASK(k->quote);
  m.returns = wasm_v128_any_true(returns) ? MASK(carriage_return) : 0;
  m.escapes = k->has_own_escape ? MASK(k->escape) : m.quotes;
  return m;
#undef EQ
#undef MASK
#undef ANY
#undef SEPARATOR
}

INLINE u64 line_feeds64(const u8 *p) {
  v128_t line_feed = ALL('\n');
  return bits64(wasm_i8x16_eq(load(p), line_feed), wasm_i8x16_eq(load(p + 16), line_feed),
                wasm_i8x16_eq(load(p + 32), line_feed), wasm_i8x16_eq(load(p + 48), line_feed));
}

INLINE u32 stop_bits(v128_t v, stop_bytes stops) {
  return bits(equal(v, stops.a) | equal(v, stops.b) | equal(v, stops.c) | equal(v, stops.d));
}

INLINE u32 find_stop(const u8 *p, u32 len, stop_bytes stops) {
  for (u32 i = 0; i < len; i += 16) {
    u32 hits = stop_bits(load(p + i), stops);
    if (hits) return min_u32(i + first_bit(hits), len);
  }
  return len;
}

INLINE u32 find_json_stop(const u8 *p, u32 len) {
  for (u32 i = 0; i < len; i += 16) {
    v128_t v = load(p + i);
    u32 hits = bits(EQUAL(v, '"') | EQUAL(v, '\\') | WITHIN(v, 0, ' '));
    if (hits) return min_u32(i + first_bit(hits), len);
  }
  return len;
}

// Stores each vector before it looks for a stop byte: a short field costs one load, one store and no loop.
INLINE u32 copy_until(u8 *to, const u8 *from, u32 len, stop_bytes stops) {
  for (u32 i = 0;; i += 16) {
    v128_t v = load(from + i);
    wasm_v128_store(to + i, v);
    u32 hits = stop_bits(v, stops);
    if (hits || i + 16 >= len) return min_u32(i + first_bit(hits | 0x10000), len);
  }
}

INLINE u32 copy_until_control(u8 *to, const u8 *from, u32 len, u8 a, u8 b) {
  for (u32 i = 0;; i += 16) {
    v128_t v = load(from + i);
    wasm_v128_store(to + i, v);
    u32 hits = bits(equal(v, a) | equal(v, b) | WITHIN(v, '\b', 6));
    if (hits || i + 16 >= len) return min_u32(i + first_bit(hits | 0x10000), len);
  }
}

INLINE v128_t controls(const u8 *p, u8 a, u8 b) {
  v128_t v = load(p);
  return equal(v, a) | equal(v, b) | WITHIN(v, '\b', 6);
}

INLINE u32 find_control(const u8 *p, u32 len, u8 a, u8 b) {
  u32 i = 0;
  for (; i + 64 < len; i += 64)
    if (wasm_v128_any_true(controls(p + i, a, b) | controls(p + i + 16, a, b) | controls(p + i + 32, a, b) |
                           controls(p + i + 48, a, b)))
      break;
  for (;; i += 16) {
    u32 hits = bits(controls(p + i, a, b));
    if (hits || i + 16 >= len) return min_u32(i + first_bit(hits | 0x10000), len);
  }
}

// memory.copy calls out to the engine's memmove, which is worth it only for a long copy.
INLINE void copy_bytes(u8 *to, const u8 *from, u32 len) {
  if (unlikely(len > 256)) {
    memmove(to, from, len);
    return;
  }
  u32 i = 0;
  do wasm_v128_store(to + i, load(from + i));
  while ((i += 16) < len);
}

INLINE u32 digit_prefix(const u8 *p, u32 len) {
  for (u32 i = 0; i < len; i += 16) {
    u32 others = bits(WITHIN(load(p + i), '0', 10)) ^ 0xffff;
    if (others) return min_u32(i + first_bit(others), len);
  }
  return len;
}

INLINE u32 without_last_zeros(const u8 *p) { return 32 - (u32)__builtin_clz(bits(EQUAL(load(p), '0')) ^ 0xffff); }

INLINE u32 count_bits(v128_t v, u32 bytes_left) {
  return (u32)__builtin_popcount(bits(v) & ((1u << min_u32(bytes_left, 16)) - 1));
}

INLINE u32 count_byte(const u8 *p, u32 len, u8 byte) {
  u32 count = 0;
  for (u32 i = 0; i < len; i += 16) count += count_bits(equal(load(p + i), byte), len - i);
  return count;
}

// As signed bytes, ASCII without zero is exactly what is positive.
INLINE v128_t not_ascii(v128_t v) { return wasm_i8x16_lt(v, ALL(1)); }

INLINE bool all_ascii64(const u8 *p) {
  v128_t least = wasm_i8x16_min(wasm_i8x16_min(load(p), load(p + 16)), wasm_i8x16_min(load(p + 32), load(p + 48)));
  return !wasm_v128_any_true(not_ascii(least));
}

INLINE u32 ascii_prefix(const u8 *p, u32 len) {
  u32 i = 0;
  while (i + 64 <= len && all_ascii64(p + i)) i += 64;
  for (; i < len; i += 16) {
    u32 hits = bits(not_ascii(load(p + i)));
    if (hits) return min_u32(i + first_bit(hits), len);
  }
  return len;
}

INLINE u32 widen_ascii(u8 *to, const u8 *from, u32 len) {
  v128_t v = load(from);
  wasm_v128_store(to, wasm_u16x8_extend_low_u8x16(v));
  wasm_v128_store(to + 16, wasm_u16x8_extend_high_u8x16(v));
  return min_u32(first_bit(bits(v) | 1 << 16), len);
}

#define AT_LEAST(v, byte) wasm_u8x16_ge(v, ALL(byte))
INLINE v128_t continuations(v128_t v) { return wasm_i8x16_lt(v, ALL(0xc0)); }

// A byte must continue a character exactly when a lead byte stands close enough before it.
// Four lead bytes also narrow the next byte, against overlong forms, surrogates and U+110000.
INLINE v128_t utf8_errors(v128_t before, v128_t v) {
#define BACK(n)                                                                                                        \
  wasm_i8x16_shuffle(before, v, 16 - n, 17 - n, 18 - n, 19 - n, 20 - n, 21 - n, 22 - n, 23 - n, 24 - n, 25 - n,        \
                     26 - n, 27 - n, 28 - n, 29 - n, 30 - n, 31 - n)
  v128_t lead = BACK(1);
  v128_t expected = AT_LEAST(lead, 0xc0) | AT_LEAST(BACK(2), 0xe0) | AT_LEAST(BACK(3), 0xf0);
#undef BACK
  return (expected ^ continuations(v)) | EQUAL(v, 0) | WITHIN(v, 0xc0, 2) | AT_LEAST(v, 0xf5) |
         wasm_v128_bitselect(EQUAL(lead, 0xed), EQUAL(lead, 0xe0), AT_LEAST(v, 0xa0)) |
         wasm_v128_bitselect(EQUAL(lead, 0xf4), EQUAL(lead, 0xf0), AT_LEAST(v, 0x90));
}

INLINE u32 utf8_sure_prefix(const u8 *p, u32 len) {
  u32 i = ascii_prefix(p, len);
  if (i == len) return len;
  v128_t before = ALL(' ');
  for (; i + 16 <= len; i += 16) {
    v128_t v = load(p + i);
    if (wasm_v128_any_true(utf8_errors(before, v))) break;
    before = v;
    if (!bits(v))
      while (i + 80 <= len && all_ascii64(p + i + 16)) i += 64;
  }
  if (i + 16 > len) {
    // With spaces past the end, a character that is cut off is an error too.
    v128_t present =
        wasm_i8x16_lt(CONSTANT(u8, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), splat((u8)(len - i)));
    if (!wasm_v128_any_true(utf8_errors(before, wasm_v128_bitselect(load(p + i), ALL(' '), present)))) return len;
  }
  // The last character may be cut off, so leave it to the caller.
  while (i > 0 && (p[i - 1] & 0xc0) == 0x80) i--;
  return i > 0 && p[i - 1] >= 0xc0 ? i - 1 : i;
}

INLINE u32 count_characters(const u8 *p, u32 len, bool utf16) {
  u32 count = len;
  for (u32 i = 0; i < len; i += 16) {
    v128_t v = load(p + i);
    count -= count_bits(continuations(v), len - i);
    if (utf16) count += count_bits(AT_LEAST(v, 0xf0), len - i);
  }
  return count;
}

typedef struct {
  v128_t first, second;
} hex_digits;

INLINE hex_digits to_hex(v128_t bytes) {
  v128_t digits = CONSTANT(u8, '0', '1', '2', '3', '4', '5', '6', '7', '8', '9', 'a', 'b', 'c', 'd', 'e', 'f');
  v128_t high = wasm_i8x16_swizzle(digits, wasm_u16x8_shr(bytes, 4) & ALL(15));
  v128_t low = wasm_i8x16_swizzle(digits, bytes & ALL(15));
  return (hex_digits){wasm_i8x16_shuffle(high, low, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
                      wasm_i8x16_shuffle(high, low, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31)};
}

// Each 16-bit lane of the result holds the byte that its two digits spell.
INLINE v128_t hex_pairs(v128_t text, v128_t *valid) {
  v128_t letters = WITHIN(text | ALL(0x20), 'a', 6);
  *valid &= letters | WITHIN(text, '0', 10);
  v128_t nibbles = wasm_i8x16_add(text & ALL(15), letters & ALL(9));
  return wasm_u16x8_shr(wasm_i16x8_mul(nibbles, CONSTANT(u16, [0 ... 7] = 0x1001)), 8);
}

INLINE bool from_hex(u8 *to, v128_t first, v128_t second) {
  v128_t valid = splat(0xff);
  first = hex_pairs(first, &valid);
  second = hex_pairs(second, &valid);
  wasm_v128_store(to, wasm_u8x16_narrow_i16x8(first, second));
  return wasm_i8x16_all_true(valid);
}

INLINE void hex_print16(u8 *to, const u8 *from) {
  hex_digits hex = to_hex(load(from));
  wasm_v128_store(to, hex.first);
  wasm_v128_store(to + 16, hex.second);
}

INLINE bool hex_parse32(u8 *to, const u8 *from) { return from_hex(to, load(from), load(from + 16)); }

//   digits  0-7  8-11 12-15 16-19 20-31
//   offset  0    9    14    19    24      Later stores overwrite the surplus of earlier ones.
INLINE void uuid_print36(u8 *to, const u8 *from) {
  hex_digits hex = to_hex(load(from));
  wasm_v128_store(to, hex.first);
  wasm_v128_store32_lane(to + 9, hex.first, 2);
  wasm_v128_store32_lane(to + 14, hex.first, 3);
  wasm_v128_store(to + 20, hex.second);
  wasm_v128_store32_lane(to + 19, hex.second, 0);
  to[8] = to[13] = to[18] = to[23] = '-';
}

INLINE bool uuid_parse36(u8 *to, const u8 *from) {
  v128_t first = wasm_v128_load32_lane(from + 14, wasm_v128_load32_lane(from + 9, load(from), 2), 3);
  v128_t second = wasm_v128_load32_lane(from + 19, load(from + 20), 0);
  return from_hex(to, first, second) && from[8] == '-' && from[13] == '-' && from[18] == '-' && from[23] == '-';
}

typedef v128_t word16;

INLINE word16 word_load(const u8 *p) { return load(p); }
INLINE void word_store(u8 *p, word16 w) { wasm_v128_store(p, w); }
INLINE word16 word_xor(word16 a, word16 b) { return a ^ b; }
