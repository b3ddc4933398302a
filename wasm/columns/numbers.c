// The kernels of the integers, the floats and numeric. They take digits with an optional minus, an optional
// fraction and, where the column's decimal mark is known, groups of three: -1234.5, 1,234.50 or 1.234,5.
//
// A run of digits is moved to the end of a vector, with zeros before it. The same few multiplications then give
// its value whatever its length, so a column of mixed lengths costs no mispredicted branches.
#include "kernels.h"
#include "../simd/simd.h"
#include "../types/digits.h"
#include "../types/float.h"

#ifdef __wasm_simd128__

// No UTF-8 has this byte.
#define NO_MARK 0xff
// Two vectors, and the braces.
#define MAX_SHORT_ARRAY 34

// A swizzle gives zero for an index past 15. The sixteen indexes from `n` on move a vector's first n bytes to its end.
static const u8 SHIFTS[32] = {[0 ... 15] = 0x80, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

static const u8 FIRST_BYTES[32] = {[0 ... 15] = 0xff};

INLINE v128_t digits_at(const u8 *p) { return wasm_i8x16_sub(load(p), ALL('0')); }
INLINE v128_t right_aligned(const u8 *p, u32 count) { return wasm_i8x16_swizzle(digits_at(p), load(SHIFTS + count)); }
INLINE v128_t left_aligned(const u8 *p, u32 count) { return digits_at(p) & load(FIRST_BYTES + 16 - count); }
INLINE bool all_digits(v128_t digits) { return !wasm_v128_any_true(wasm_u8x16_sub_sat(digits, ALL(9))); }

//   digits  1 2 3 4 5 6 7 8 …
//   twos    12  34  56  78
//   fours   1234    5678
//   eights  12345678
INLINE v128_t fours(v128_t digits) {
  v128_t twos = wasm_u16x8_shr(wasm_i16x8_mul(digits, CONSTANT(u16, [0 ... 7] = 10 << 8 | 1)), 8);
  return wasm_i32x4_dot_i16x8(twos, CONSTANT(u32, [0 ... 3] = 1 << 16 | 100));
}
INLINE v128_t eights(v128_t some_fours, v128_t more_fours) {
  return wasm_i32x4_dot_i16x8(wasm_u16x8_narrow_i32x4(some_fours, more_fours),
                              CONSTANT(u32, [0 ... 3] = 1 << 16 | 10000));
}
INLINE u64 joined(i64 halves) { return (u32)halves * 100000000ull + ((u64)halves >> 32); }
INLINE u64 value_of(v128_t digits) {
  v128_t groups = fours(digits);
  return joined(wasm_i64x2_extract_lane(eights(groups, groups), 0));
}

// Up to 19 digits, which always fit.
INLINE bool read_digits(const u8 *p, u32 count, u64 *value) {
  if (likely(count <= 16)) {
    v128_t digits = right_aligned(p, count);
    *value = value_of(digits);
    return all_digits(digits);
  }
  if (count > 19) return false;
  v128_t head = right_aligned(p, count - 16), tail = digits_at(p + count - 16), both = eights(fours(head), fours(tail));
  *value = joined(wasm_i64x2_extract_lane(both, 0)) * powers_of_ten[16] + joined(wasm_i64x2_extract_lane(both, 1));
  return all_digits(wasm_u8x16_max(head, tail));
}

// Wasm has no instruction that swaps bytes. This order puts the lowest `size` bytes of a lane first, and highest first.
INLINE v128_t big_endian_order(u32 size) { return wasm_i8x16_sub(splat((u8)(size - 1)), load(SHIFTS + 16)); }

INLINE void store_in_order(u8 *to, u64 value, v128_t order) {
  wasm_v128_store(to, wasm_i8x16_swizzle(wasm_i64x2_splat((i64)value), order));
}

typedef struct {
  u8 point, group;
} number_marks;

INLINE number_marks marks_of(const spelling *style) {
  if (style->kind != SPELLS_NUMBER || style->decimal_mark == MARK_GUESSED) return (number_marks){'.', NO_MARK};
  if (style->decimal_mark == MARK_UNKNOWN) return (number_marks){NO_MARK, NO_MARK};
  return style->decimal_mark == ',' ? (number_marks){',', '.'} : (number_marks){'.', ','};
}

// With STYLE_WHOLE, a fraction must be respelled, so the kernels of floats and numeric leave it to the slow path.
INLINE number_marks fraction_marks_of(const spelling *style) {
  number_marks marks = marks_of(style);
  if (style->kind == SPELLS_NUMBER && (style->flags & STYLE_WHOLE)) marks.point = NO_MARK;
  return marks;
}

typedef struct {
  v128_t whole;       // Its digits, right-aligned.
  const u8 *fraction; // Not yet checked.
  u32 whole_digits, decimals;
  bool negative;
} number_parts;

INLINE bool split_number(span cell, number_marks marks, number_parts *n) {
  if (unlikely(cell.len <= 0)) return false;
  n->negative = *cell.at == '-';
  const u8 *p = cell.at + n->negative;
  u32 len = (u32)cell.len - n->negative, whole = min_u32(first_bit(bits(equal(load(p), marks.point)) | 1 << 16), len);
  n->fraction = p + whole + 1;
  n->decimals = len - whole - (whole < len);
  n->whole = right_aligned(p, n->whole_digits = whole);
  if ((unlikely(whole - 1 > 14) && (!whole || (len > 16 && p[16] != marks.point))) || unlikely(whole + 1 == len))
    return false;
  if (likely(all_digits(n->whole))) return true;

  // Right-aligned, the marks between groups of three stand in every fourth lane.
  u32 places = 0x1111u & 0xffffu << (16 - whole), found = bits(equal(n->whole, (u8)(marks.group - '0')));
  n->whole = wasm_i8x16_swizzle(n->whole, CONSTANT(u8, 16, 16, 16, 16, 1, 2, 3, 5, 6, 7, 9, 10, 11, 13, 14, 15));
  n->whole_digits -= whole / 4;
  return found == places && whole % 4 && *p != '0' && all_digits(n->whole);
}

INLINE u32 store_int(u8 *to, u64 size, u32 negative, u64 limit, v128_t order, u32 bytes) {
  store_in_order(to, negative ? -size : size, order);
  return likely(size < limit) || (negative && size == limit) ? bytes : 0;
}

INLINE u32 convert_short_int(span cell, u64 limit, v128_t order, u32 bytes, u8 *to) {
  u32 negative = *cell.at == '-', count = (u32)cell.len - negative;
  if (unlikely(count - 1 > 15)) return 0;
  v128_t digits = right_aligned(cell.at + negative, count);
  return likely(all_digits(digits)) ? store_int(to, value_of(digits), negative, limit, order, bytes) : 0;
}

// `marks` has a point only where 5.0 is respelled as 5, as it is for the integers that pandas wrote beside a NULL.
INLINE u32 convert_other_int(span cell, number_marks marks, u64 limit, v128_t order, u32 bytes, u8 *to) {
  u32 negative = *cell.at == '-', count = (u32)cell.len - negative;
  u64 size;
  if (count <= 16 || !read_digits(cell.at + negative, count, &size)) {
    number_parts n;
    if (!split_number(cell, marks, &n) || n.decimals > 1 || (n.decimals && *n.fraction != '0')) return 0;
    size = value_of(n.whole);
  }
  return store_int(to, size, negative, limit, order, bytes);
}

// A list of short integers goes straight to its binary form, which is a third faster than by way of arrays.c.
INLINE u32 convert_int_array(span cell, u32 element_oid, u64 limit, v128_t order, u32 bytes, u8 *header) {
  const u8 *start = cell.at + 1, *last = cell.at + cell.len - 1;
  if (unlikely((u32)cell.len - 3 > MAX_SHORT_ARRAY - 3 || *cell.at != '{' || *last != '}')) return 0;
  u64 commas = bits(EQUAL(load(start), ',')) | bits(EQUAL(load(start + 16), ',')) << 16, end = 1ull << (cell.len - 2);
  u8 *to = header + 20;
  u32 count = 0, length = bytes << 24;
  for (u64 stops = (commas & (end - 1)) | end; stops; stops &= stops - 1, to += 4 + bytes, count++) {
    const u8 *stop = cell.at + 1 + __builtin_ctzll(stops);
    memcpy(to, &length, 4);
    if (unlikely(!convert_short_int((span){start, (i32)(stop - start)}, limit, order, bytes, to + 4))) return 0;
    start = stop + 1;
  }
  const u32 words[] = {1u << 24, 0, __builtin_bswap32(element_oid), count << 24, 1u << 24};
  memcpy(header, words, sizeof words);
  return (u32)(to - header);
}

NOINLINE selection parse_int_arrays(const type *t, const spelling *style, selection given, buffer *out) {
  (void)style;
  u32 bytes = binary_sizes[t->kind], oid = t->element_oid;
  u64 limit = 1ull << (8 * bytes - 1);
  v128_t order = big_endian_order(bytes);
  return CONVERT_EACH(given, out, 20 + 12 * MAX_SHORT_ARRAY / 2, convert_int_array(cell, oid, limit, order, bytes, to));
}

// Two loops, since the first is a third faster with nothing else to keep in its registers.
NOINLINE selection parse_ints(const type *t, const spelling *style, selection given, buffer *out) {
  u32 bytes = binary_sizes[t->kind];
  u64 limit = 1ull << (8 * bytes - 1);
  v128_t order = big_endian_order(bytes);
  given = CONVERT_EACH(given, out, 8, convert_short_int(cell, limit, order, bytes, to));
  number_marks marks = marks_of(style);
  if (style->kind != SPELLS_NUMBER || !(style->flags & STYLE_WHOLE)) marks.point = NO_MARK;
  return CONVERT_EACH(given, out, 8, convert_other_int(cell, marks, limit, order, bytes, to));
}

INLINE bool read_plain_float(span cell, number_marks marks, bool single, u64 *result) {
  number_parts n;
  u64 fraction;
  if (!split_number(cell, marks, &n) || !read_digits(n.fraction, n.decimals, &fraction)) return false;
  u64 whole = value_of(n.whole), digits = whole * powers_of_ten[n.decimals] + fraction;
  if (unlikely(n.whole_digits + n.decimals > 19) && whole) return false;
  if (!round_decimal(single, digits, n.decimals, result)) return false;
  *result |= (u64)n.negative << (single ? 31 : 63);
  return true;
}

NOINLINE selection parse_floats(const type *t, const spelling *style, selection given, buffer *out) {
  number_marks marks = fraction_marks_of(style);
  bool single = t->kind == KIND_FLOAT4;
  u32 bytes = single ? 4 : 8;
  v128_t order = big_endian_order(bytes);
  u64 value;
  return CONVERT_EACH(given, out, 8, read_plain_float(cell, marks, single, &value) ? store_in_order(to, value, order),
                      bytes : 0);
}

// What a column's modifier allows with no rounding. `scale` is -1 where each value keeps its own.
typedef struct {
  u32 whole_digits, decimals;
  i32 scale;
} numeric_limits;

// Aligned on the point, the groups of four digits are numeric's own. The zero groups at both ends are left out.
INLINE u32 convert_numeric(span cell, number_marks marks, numeric_limits limits, u8 *to) {
  number_parts n;
  if (!split_number(cell, marks, &n) || n.decimals > limits.decimals || n.whole_digits > limits.whole_digits) return 0;
  v128_t fraction = left_aligned(n.fraction, n.decimals),
         groups = wasm_u16x8_narrow_i32x4(fours(n.whole), fours(fraction));
  if (unlikely(!all_digits(fraction))) return 0;
  u32 filled = wasm_i16x8_bitmask(wasm_i16x8_eq(groups, splat(0))) ^ 0xffu;
  u32 first = filled ? first_bit(filled) : 3, count = filled ? 32 - (u32)__builtin_clz(filled) - first : 0;
  u64 scale = limits.scale < 0 ? n.decimals : (u32)limits.scale, sign = (u32)(n.negative & (filled != 0)) << 14;
  v128_t swapped = CONSTANT(u8, 1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14);
  store_in_order(to, count | (u64)(u16)(3 - first) << 16 | sign << 32 | scale << 48, swapped);
  wasm_v128_store(to + 8, wasm_i8x16_swizzle(groups, wasm_i8x16_add(swapped, splat((u8)(2 * first)))));
  return 8 + 2 * count;
}

NOINLINE selection parse_numerics(const type *t, const spelling *style, selection given, buffer *out) {
  number_marks marks = fraction_marks_of(style);
  numeric_limits limits = {16, 16, -1};
  if (t->modifier >= 4) {
    i32 scale = numeric_scale(t), precision = numeric_precision(t);
    if (scale < 0 || scale > precision) return given;
    limits = (numeric_limits){(u32)(precision - scale), min_u32((u32)scale, 16), scale};
  }
  return CONVERT_EACH(given, out, 24, convert_numeric(cell, marks, limits, to));
}

// An optional minus, digits with no leading zero, and perhaps a point and more digits. `*decimals` is -1 with no point.
INLINE bool measure_plain(span cell, u32 *whole, i32 *decimals) {
  u32 negative = *cell.at == '-', len = (u32)cell.len - negative;
  const u8 *p = cell.at + negative;
  if (unlikely(len - 1 > 30)) return false;
  u32 digits = bits(WITHIN(load(p), '0', 10)) | bits(WITHIN(load(p + 16), '0', 10)) << 16;
  u32 others = ~digits & ((1u << len) - 1);
  *whole = first_bit(others | 1u << len);
  *decimals = (i32)(len - *whole) - 1;
  if (others && unlikely((others & (others - 1)) || p[*whole] != '.' || !*whole)) return false;
  return likely(*p != '0') || *whole == 1;
}

// A value between -1 and 0 is left, since it may be a zero, which loses its sign.
INLINE bool is_printed_numeric(span cell, u32 most_digits, i32 scale) {
  u32 whole;
  i32 decimals;
  if (!measure_plain(cell, &whole, &decimals) || whole > most_digits || !memcmp(cell.at, "-0", 2)) return false;
  return decimals && (scale < 0 || decimals == scale - !scale);
}

NOINLINE selection keep_printed_numerics(const type *t, selection given) {
  i32 scale = t->modifier >= 4 ? numeric_scale(t) : -1,
      most_digits = t->modifier >= 4 ? numeric_precision(t) - scale : 32;
  if (t->modifier >= 4 && (scale < 0 || most_digits < 1)) return given;
  return KEEP_EACH(given, is_printed_numeric(cell, (u32)most_digits, scale));
}

INLINE bool is_known_number(span cell, u32 most_digits, bool has_fractions, u32 traits) {
  u32 whole;
  i32 decimals;
  if (!measure_plain(cell, &whole, &decimals)) return false;
  if (decimals < 0) return whole <= most_digits && (likely(cell.len != 2) || memcmp(cell.at, "-0", 2));
  if (unlikely(~traits & SECTION_NUMBER_TRAITS & section_number_traits(cell.at + cell.len, decimals))) return false;
  return has_fractions && decimals && ((traits & THREE_DECIMALS) || decimals != 3 || whole > 3);
}

NOINLINE u32 skip_known_numbers(const span *cell, u32 stride, u32 count, u32 traits) {
  const u32 past_int4 = PAST_INT4_WITH_POINT | PAST_INT4_WITH_COMMA;
  const u32 fraction =
      NOT_AN_ADDRESS | NOT_AN_AMOUNT | HAS_POINT | NOT_WITH_COMMA | PAST_INT4_WITH_POINT | PAST_INT8_WITH_POINT;
  u32 most_digits = (traits & past_int4) != past_int4 ? 9 : traits & LONG_INTEGER ? 18 : 11;
  bool has_fractions = (traits & fraction) == fraction;
  return SKIP_WHILE(is_known_number(*cell, most_digits, has_fractions, traits));
}

#endif
