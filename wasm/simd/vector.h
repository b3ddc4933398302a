// The vocabulary on SIMD128. scalar.h says what each verb means.
#pragma once

#include <wasm_simd128.h>

INLINE v128_t load(const u8 *p) { return wasm_v128_load(p); }
INLINE v128_t splat(u8 byte) { return wasm_u8x16_splat(byte); }
INLINE v128_t equal(v128_t v, u8 byte) { return wasm_i8x16_eq(v, splat(byte)); }
INLINE u32 bits(v128_t v) { return wasm_i8x16_bitmask(v); }
INLINE u32 first_bit(u32 mask) { return (u32)__builtin_ctz(mask); }

// Set where low <= byte < low + count.
INLINE v128_t within(v128_t v, u8 low, u8 count) {
  return wasm_i8x16_lt(wasm_i8x16_add(v, splat((u8)(0x80 - low))), splat((u8)(0x80 + count)));
}

INLINE u64 bits64(v128_t a, v128_t b, v128_t c, v128_t d) {
  return (u64)(bits(a) | bits(b) << 16) | (u64)(bits(c) | bits(d) << 16) << 32;
}

// The line ends are kept here too: V8 would rebuild a constant vector on each pass of a loop.
typedef struct {
  v128_t delimiter, quote, escape, line_feed, carriage_return;
} byte_classes;

INLINE void byte_classes_init(byte_classes *classes, u8 delimiter, u8 quote, u8 escape) {
  static volatile u8 line_feed = '\n', carriage_return = '\r';
  *classes = (byte_classes){splat(delimiter), splat(quote), splat(escape), splat(line_feed), splat(carriage_return)};
}

INLINE block_masks classify64(const u8 *p, const byte_classes *k, bool every_mask) {
  v128_t a = load(p), b = load(p + 16), c = load(p + 32), d = load(p + 48);
#define EQ wasm_i8x16_eq
#define MASK(class) bits64(EQ(a, class), EQ(b, class), EQ(c, class), EQ(d, class))
#define SEPARATOR(v) (EQ(v, k->delimiter) | EQ(v, k->line_feed))
#define RARE(v) (EQ(v, k->quote) | EQ(v, k->escape) | EQ(v, k->carriage_return))
  block_masks m = {.separators = bits64(SEPARATOR(a), SEPARATOR(b), SEPARATOR(c), SEPARATOR(d))};
  m.plain = !every_mask && !wasm_v128_any_true(RARE(a) | RARE(b) | RARE(c) | RARE(d));
  if (m.plain) return m;
  m.line_feeds = MASK(k->line_feed);
  m.returns = MASK(k->carriage_return);
  m.quotes = MASK(k->quote);
  m.escapes = MASK(k->escape);
  return m;
#undef EQ
#undef MASK
#undef SEPARATOR
#undef RARE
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
    u32 hits = bits(equal(v, '"') | equal(v, '\\') | within(v, 0, ' '));
    if (hits) return min_u32(i + first_bit(hits), len);
  }
  return len;
}

// Store first, look second: a short field costs one load, one store and no loop.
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
    u32 hits = bits(equal(v, a) | equal(v, b) | within(v, '\b', 6));
    if (hits || i + 16 >= len) return min_u32(i + first_bit(hits | 0x10000), len);
  }
}

// It holds the bounds of the controls, for the reason that byte_classes holds the line ends.
typedef struct {
  v128_t a, b, shift, limit;
} control_stops;

INLINE control_stops control_stops_at(u8 a, u8 b) {
  static volatile u8 shift = 0x80 - '\b', limit = 0x80 + 6;
  return (control_stops){splat(a), splat(b), splat(shift), splat(limit)};
}

INLINE v128_t copy_and_find(u8 *to, const u8 *from, const control_stops *k) {
  v128_t v = load(from);
  wasm_v128_store(to, v);
  return wasm_i8x16_eq(v, k->a) | wasm_i8x16_eq(v, k->b) | wasm_i8x16_gt(k->limit, wasm_i8x16_add(v, k->shift));
}

INLINE bool copy_if_clean(u8 *to, const u8 *from, u32 len, const control_stops *k) {
  if (unlikely(len > 16)) {
    for (; len > 64; len -= 64, from += 64, to += 64)
      if (wasm_v128_any_true(copy_and_find(to, from, k) | copy_and_find(to + 16, from + 16, k) |
                             copy_and_find(to + 32, from + 32, k) | copy_and_find(to + 48, from + 48, k)))
        return false;
    for (; len > 16; len -= 16, from += 16, to += 16)
      if (bits(copy_and_find(to, from, k))) return false;
  }
  return first_bit(bits(copy_and_find(to, from, k)) | 0x10000) >= len;
}

// memory.copy leaves wasm for the engine's memmove, which only a long copy pays for.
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
    u32 others = bits(within(load(p + i), '0', 10)) ^ 0xffff;
    if (others) return min_u32(i + first_bit(others), len);
  }
  return len;
}

INLINE u32 count_bits(v128_t v, u32 bytes_left) {
  return (u32)__builtin_popcount(bits(v) & ((1u << min_u32(bytes_left, 16)) - 1));
}

INLINE u32 count_byte(const u8 *p, u32 len, u8 byte) {
  u32 count = 0;
  for (u32 i = 0; i < len; i += 16) count += count_bits(equal(load(p + i), byte), len - i);
  return count;
}

// As signed bytes, ASCII without zero is exactly what is positive.
INLINE v128_t not_ascii(v128_t v) { return wasm_i8x16_lt(v, splat(1)); }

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

INLINE v128_t at_least(v128_t v, u8 byte) { return wasm_u8x16_ge(v, splat(byte)); }
INLINE v128_t continuations(v128_t v) { return wasm_i8x16_lt(v, splat(0xc0)); }

// A byte must continue a character exactly when a lead byte stands close enough before it.
// Four lead bytes also narrow the next byte, against overlong forms, surrogates and U+110000.
INLINE v128_t utf8_errors(v128_t before, v128_t v) {
#define BACK(n)                                                                                                        \
  wasm_i8x16_shuffle(before, v, 16 - n, 17 - n, 18 - n, 19 - n, 20 - n, 21 - n, 22 - n, 23 - n, 24 - n, 25 - n,        \
                     26 - n, 27 - n, 28 - n, 29 - n, 30 - n, 31 - n)
  v128_t lead = BACK(1);
  v128_t expected = at_least(lead, 0xc0) | at_least(BACK(2), 0xe0) | at_least(BACK(3), 0xf0);
#undef BACK
  return (expected ^ continuations(v)) | equal(v, 0) | within(v, 0xc0, 2) | at_least(v, 0xf5) |
         wasm_v128_bitselect(equal(lead, 0xed), equal(lead, 0xe0), at_least(v, 0xa0)) |
         wasm_v128_bitselect(equal(lead, 0xf4), equal(lead, 0xf0), at_least(v, 0x90));
}

INLINE u32 utf8_sure_prefix(const u8 *p, u32 len) {
  u32 i = ascii_prefix(p, len);
  v128_t before = splat(' ');
  while (i + 16 <= len) {
    v128_t v = load(p + i);
    if (wasm_v128_any_true(utf8_errors(before, v))) break;
    before = v;
    i += 16;
    if (!bits(v))
      while (i + 64 <= len && all_ascii64(p + i)) i += 64;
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
    if (utf16) count += count_bits(at_least(v, 0xf0), len - i);
  }
  return count;
}

typedef struct {
  v128_t first, second;
} hex_digits;

INLINE hex_digits to_hex(v128_t bytes) {
  v128_t digits = load((const u8 *)"0123456789abcdef");
  v128_t high = wasm_i8x16_swizzle(digits, wasm_u16x8_shr(bytes, 4) & splat(15));
  v128_t low = wasm_i8x16_swizzle(digits, bytes & splat(15));
  return (hex_digits){wasm_i8x16_shuffle(high, low, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
                      wasm_i8x16_shuffle(high, low, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31)};
}

// Each 16-bit lane of the result holds the byte that its two digits spell.
INLINE v128_t hex_pairs(v128_t text, v128_t *valid) {
  v128_t letters = within(text | splat(0x20), 'a', 6);
  *valid &= letters | within(text, '0', 10);
  v128_t nibbles = wasm_i8x16_add(text & splat(15), letters & splat(9));
  return (wasm_i16x8_shl(nibbles, 4) | wasm_u16x8_shr(nibbles, 8)) & wasm_i16x8_splat(0xff);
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
