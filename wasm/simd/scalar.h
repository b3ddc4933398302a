// The operations of simd.h as plain byte loops: the scalar twin of vector.h.
#pragma once

enum { IS_SEPARATOR = 1, IS_RETURN = 2, IS_QUOTE = 4, IS_ESCAPE = 8 };

typedef struct {
  u8 of[256];
} byte_classes;

INLINE void byte_classes_init(byte_classes *classes, u8 delimiter, u8 quote, u8 escape) {
  memset(classes, 0, sizeof *classes);
  classes->of[delimiter] |= IS_SEPARATOR;
  classes->of['\n'] |= IS_SEPARATOR;
  classes->of['\r'] |= IS_RETURN;
  classes->of[quote] |= IS_QUOTE;
  classes->of[escape] |= IS_ESCAPE;
}

// Sorts 64 bytes into classes. With `every_mask`, the result is never `plain`.
INLINE block_masks classify64(const u8 *p, const byte_classes *classes, bool every_mask) {
  block_masks m = {0};
  for (u32 i = 0; i < 64; i++) {
    u8 class = classes->of[p[i]];
    if (likely(!class)) continue;
    u64 bit = 1ull << i;
    if (class & IS_SEPARATOR) m.separators |= bit;
    if (class == IS_SEPARATOR) continue;
    if (class & IS_RETURN) m.returns |= bit;
    if (class & IS_QUOTE) m.quotes |= bit;
    if (class & IS_ESCAPE) m.escapes |= bit;
  }
  m.plain = !every_mask && !(m.returns | m.quotes | m.escapes);
  return m;
}

INLINE u64 line_feeds64(const u8 *p) {
  u64 found = 0;
  for (u32 i = 0; i < 64; i++) found |= (u64)(p[i] == '\n') << i;
  return found;
}

INLINE bool is_stop(u8 c, stop_bytes stops) { return c == stops.a || c == stops.b || c == stops.c || c == stops.d; }

// The index of the first stop byte, or `len`.
INLINE u32 find_stop(const u8 *p, u32 len, stop_bytes stops) {
  u32 i = 0;
  while (i < len && !is_stop(p[i], stops)) i++;
  return i;
}

// The index of the first byte that a JSON string cannot hold as it is, or `len`.
INLINE u32 find_json_stop(const u8 *p, u32 len) {
  u32 i = 0;
  while (i < len && p[i] != '"' && p[i] != '\\' && p[i] >= ' ') i++;
  return i;
}

// Copies up to the first stop byte, and returns how many bytes that was.
INLINE u32 copy_until(u8 *to, const u8 *from, u32 len, stop_bytes stops) {
  u32 i = 0;
  for (; i < len && !is_stop(from[i], stops); i++) to[i] = from[i];
  return i;
}

// The index of the first `a`, `b` or control from \b to \r, or `len`.
INLINE u32 find_control(const u8 *p, u32 len, u8 a, u8 b) {
  u32 i = 0;
  while (i < len && p[i] != a && p[i] != b && (u8)(p[i] - '\b') > 5) i++;
  return i;
}

// Copies up to there, and returns how many bytes that was.
INLINE u32 copy_until_control(u8 *to, const u8 *from, u32 len, u8 a, u8 b) {
  len = find_control(from, len, a, b);
  for (u32 i = 0; i < len; i++) to[i] = from[i];
  return len;
}

// The two ranges must not overlap, unless `to` is at least 16 bytes before `from`.
INLINE void copy_bytes(u8 *to, const u8 *from, u32 len) {
  for (u32 i = 0; i < len; i++) to[i] = from[i];
}

// How many bytes at the start are decimal digits.
INLINE u32 digit_prefix(const u8 *p, u32 len) {
  u32 i = 0;
  while (i < len && is_digit(p[i])) i++;
  return i;
}

// How many of sixteen digits are left when the zeros at their end go. They must not all be zeros.
INLINE u32 without_last_zeros(const u8 *p) {
  u32 count = 16;
  while (p[count - 1] == '0') count--;
  return count;
}

INLINE u32 count_byte(const u8 *p, u32 len, u8 byte) {
  u32 count = 0;
  for (u32 i = 0; i < len; i++) count += p[i] == byte;
  return count;
}

// How many bytes at the start are ASCII and not zero.
INLINE u32 ascii_prefix(const u8 *p, u32 len) {
  u32 i = 0;
  while (i < len && (u8)(p[i] - 1) < 0x7f) i++;
  return i;
}

// Copies up to sixteen bytes from the start that are under 128, as UTF-16, and returns how many.
INLINE u32 widen_ascii(u8 *to, const u8 *from, u32 len) {
  u32 i = 0;
  for (; i < min_u32(len, 16) && from[i] < 0x80; i++) to[2 * i] = from[i], to[2 * i + 1] = 0;
  return i;
}

// A length, ending between characters, that is sure to be UTF-8 with no zero byte. It may fall
// short: utf8.c checks the rest.
INLINE u32 utf8_sure_prefix(const u8 *p, u32 len) { return ascii_prefix(p, len); }

// Characters in valid UTF-8. With `utf16`, one beyond U+FFFF counts twice.
INLINE u32 count_characters(const u8 *p, u32 len, bool utf16) {
  u32 count = 0;
  for (u32 i = 0; i < len; i++) count += (u32)((p[i] & 0xc0) != 0x80) + (utf16 && p[i] >= 0xf0);
  return count;
}

INLINE void print_hex_byte(u8 *to, u8 byte) {
  to[0] = (u8) "0123456789abcdef"[byte >> 4];
  to[1] = (u8) "0123456789abcdef"[byte & 15];
}

INLINE bool parse_hex_byte(u8 *to, const u8 *from) {
  i32 high = hex_value(from[0]), low = hex_value(from[1]);
  *to = (u8)(high * 16 + low);
  return (high | low) >= 0;
}

// 16 bytes to 32 digits.
INLINE void hex_print16(u8 *to, const u8 *from) {
  for (u32 i = 0; i < 16; i++) print_hex_byte(to + 2 * i, from[i]);
}

// 32 digits to 16 bytes. False if one is not a hex digit.
INLINE bool hex_parse32(u8 *to, const u8 *from) {
  for (u32 i = 0; i < 16; i++)
    if (!parse_hex_byte(to + i, from + 2 * i)) return false;
  return true;
}

INLINE bool hyphen_precedes(u32 byte) { return byte == 4 || byte == 6 || byte == 8 || byte == 10; }

// 16 bytes to the 36 characters of a uuid.
INLINE void uuid_print36(u8 *to, const u8 *from) {
  for (u32 i = 0; i < 16; i++, to += 2) {
    if (hyphen_precedes(i)) *to++ = '-';
    print_hex_byte(to, from[i]);
  }
}

INLINE bool uuid_parse36(u8 *to, const u8 *from) {
  for (u32 i = 0; i < 16; i++, from += 2) {
    if (hyphen_precedes(i) && *from++ != '-') return false;
    if (!parse_hex_byte(to + i, from)) return false;
  }
  return true;
}

// Sixteen bytes to XOR together.
typedef struct {
  u64 low, high;
} word16;

INLINE word16 word_load(const u8 *p) {
  word16 w;
  memcpy(&w, p, 16);
  return w;
}

INLINE void word_store(u8 *p, word16 w) { memcpy(p, &w, 16); }
INLINE word16 word_xor(word16 a, word16 b) { return (word16){a.low ^ b.low, a.high ^ b.high}; }
