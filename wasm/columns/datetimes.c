// The kernel of date, time, timestamp and timestamptz. It takes ISO's forms, and where the column's order is known, a
// date that ends in its year:
//
//   2024-03-15     14:05:09     2024-03-15T14:05:09.123+05:30     15.03.2024 14:05     3/5/2024 9:05:00
//
// A first loop takes ISO's whole timestamp, in one vector. A second takes the other forms, whose parts each fit in a
// 64-bit word.
#include "kernels.h"
#include "../simd/simd.h"
#include "../types/calendar.h"

#ifdef __wasm_simd128__

#define BYTE_AT(word, index) ((u32)((word) >> 8 * (index)) & 0xff)

// Checks eight bytes against a pattern. `shape` is the expected text, with '0' for each digit. `marks` has 0xff in each
// byte that is no digit. Afterwards each byte of `*word` has the value of the two digits that start there.
INLINE bool read_pairs(u64 *word, u64 shape, u64 marks) {
  u64 digits = *word ^ shape;
  *word = digits * 10 + (digits >> 8);
  return !((digits & marks) | (((digits + 0x7676767676767676ull) | digits) & 0x8080808080808080ull));
}

#define DATE_SHAPE DATE_TEXT, 0xff0000ff00000000ull
#define CLOCK_SHAPE CLOCK_TEXT, 0x0000ff0000ff0000ull

INLINE u64 word_at(const u8 *p) {
  u64 word;
  memcpy(&word, p, 8);
  return word;
}

INLINE u32 digit_at(const u8 *p) { return (u8)(*p - '0'); }

// One or two digits, with no branch on which.
INLINE u32 take_short(const u8 **p, bool *valid) {
  u32 first = digit_at(*p), second = digit_at(*p + 1), has_two = second < 10;
  *valid &= first < 10;
  *p += 1 + has_two;
  return has_two ? 10 * first + second : first;
}

// Each `take` may read past the cell, and the caller refuses a cursor that has passed its end.
INLINE bool take_iso_date(const u8 **p, civil_date *date) {
  u64 word = word_at(*p);
  bool valid = read_pairs(&word, DATE_SHAPE);
  u32 tens = digit_at(*p + 8), ones = digit_at(*p + 9);
  *date = (civil_date){(i32)(100 * BYTE_AT(word, 0) + BYTE_AT(word, 2)), BYTE_AT(word, 5), 10 * tens + ones};
  *p += 10;
  return valid & (tens < 10) & (ones < 10);
}

INLINE bool take_local_date(const u8 **p, date_order order, civil_date *date) {
  bool valid = true;
  u32 first = take_short(p, &valid), mark = *(*p)++, second = take_short(p, &valid);
  valid &= (mark - '-' < 3) & (*(*p)++ == mark); // The hyphen, the dot and the slash are neighbours in ASCII.
  u64 word = (u32)word_at(*p);
  valid &= read_pairs(&word, 0x30303030, 0);
  *p += 4;
  i32 year = (i32)(100 * BYTE_AT(word, 0) + BYTE_AT(word, 2));
  *date = order == ORDER_DMY ? (civil_date){year, second, first} : (civil_date){year, first, second};
  return valid;
}

INLINE bool take_decimals(const u8 **p, const u8 *end, u32 *micros) {
  *micros = 0;
  if (*p >= end || **p != '.') return true;
  u32 count = read_eight_digits(*p + 1, (u32)(end - *p) - 1, micros);
  if (unlikely(count - 1 > 5)) return false;
  *micros *= (u32)powers_of_ten[6 - count];
  *p += 1 + count;
  return true;
}

// H:MM, HH:MM:SS and the like, and up to six decimals.
INLINE bool take_clock(const u8 **p, const u8 *end, i64 *micros) {
  u64 word = word_at(*p);
  u32 short_hour = (*p)[1] == ':', fraction;
  word = short_hour ? word << 8 | '0' : word;
  *p += 8 - short_hour;
  if (unlikely(*p - 3 == end)) word = (word & 0xffffffffff) | 0x30303aull << 40, *p = end;
  if (!read_pairs(&word, CLOCK_SHAPE) || !take_decimals(p, end, &fraction)) return false;
  u32 hour = BYTE_AT(word, 0), minute = BYTE_AT(word, 3), second = BYTE_AT(word, 6);
  *micros = (3600 * hour + 60 * minute + second) * SECOND + fraction;
  return hour < 24 && minute < 60 && second < 60;
}

// Reads the rest of the cell as an offset: Z, +01 or +05:30. A column may mix the last two, so they share a path.
INLINE bool read_offset(const u8 *p, u32 len, i32 *seconds) {
  if (len == 1) return *p == 'Z';
  u64 word = word_at(p + 1);
  word = (len == 3 ? (word & 0xffff) | 0x30303a0000 : word & 0xffffffffff) | 0x30303aull << 40;
  bool valid = read_pairs(&word, CLOCK_SHAPE) & ((len == 3) | (len == 6)) & ((*p == '+') | (*p == '-'));
  *seconds = (i32)(3600 * BYTE_AT(word, 0) + 60 * BYTE_AT(word, 3)) * (',' - *p);
  return valid & (BYTE_AT(word, 0) < 16) & (BYTE_AT(word, 3) < 60);
}

// 2024-03-15 14:05:09, with a space or a T, and any decimals and offset. `micros` leaves out the offset.
INLINE bool read_iso_timestamp(span cell, i64 *micros, i32 *offset, bool *has_offset) {
  if (unlikely(cell.len < 19)) return false;
  // The two loads overlap. Each byte becomes its distance from the shape's, which is 0 for a mark.
  v128_t head =
      load(cell.at) ^ CONSTANT(u8, '0', '0', '0', '0', '-', '0', '0', '-', '0', '0', ' ', '0', '0', ':', '0', '0');
  v128_t tail = load(cell.at + 3) ^ CONSTANT(u8, [13] = ':', '0', '0');
  v128_t over = wasm_u8x16_sub_sat(head, CONSTANT(u8, 9, 9, 9, 9, 0, 9, 9, 0, 9, 9, 255, 9, 9, 0, 9, 9)) |
                wasm_u8x16_sub_sat(tail, CONSTANT(u8, [0 ... 12] = 255, 0, 9, 9));
  v128_t digits = wasm_i8x16_swizzle(head, CONSTANT(u8, 0, 1, 2, 3, 5, 6, 8, 9, 11, 12, 14, 15, 16, 16, 16, 16)) |
                  wasm_i8x16_swizzle(tail, CONSTANT(u8, [0 ... 11] = 16, 14, 15, 16, 16));
  v128_t twos = wasm_u16x8_shr(wasm_i16x8_mul(digits, CONSTANT(u16, [0 ... 7] = 10 << 8 | 1)), 8);
  over |= wasm_u16x8_sub_sat(twos, CONSTANT(u16, 99, 99, 12, 31, 23, 59, 59, 0));
  if (unlikely(wasm_v128_any_true(over)) || (unlikely(cell.at[10] != ' ') && cell.at[10] != 'T')) return false;

  v128_t sums = wasm_i32x4_dot_i16x8(twos, CONSTANT(u16, 100, 1, 1, 256, 3600, 60, 1, 0));
  u32 month_and_day = (u32)wasm_i32x4_extract_lane(sums, 1), fraction;
  civil_date date = {wasm_i32x4_extract_lane(sums, 0), month_and_day & 15, month_and_day >> 8};
  const u8 *p = cell.at + 19, *end = cell.at + cell.len;
  if (unlikely(!is_real_date(date)) || !take_decimals(&p, end, &fraction)) return false;
  i32 seconds = wasm_i32x4_extract_lane(sums, 2) + wasm_i32x4_extract_lane(sums, 3);
  *micros = (days_from_civil(date) * 86400 + seconds) * SECOND + fraction;
  *offset = 0;
  return !(*has_offset = p != end) || read_offset(p, (u32)(end - p), offset);
}

// In a column with no time zone, an offset is left to the slow path, which refuses the value or converts the time.
INLINE bool is_offset_unresolved(const time_rules *rules, i32 offset) {
  return rules->kept == KEEPS_CLOCK && (offset || rules->zone);
}

INLINE u32 convert_iso_timestamp(span cell, i64 offset_unit, bool needs_offset, const time_rules *rules, u8 *to) {
  i64 micros;
  i32 offset;
  bool has_offset;
  if (!read_iso_timestamp(cell, &micros, &offset, &has_offset)) return 0;
  if (has_offset ? is_offset_unresolved(rules, offset) : needs_offset) return 0;
  store_be64(to, (u64)(micros - offset * offset_unit));
  return 8;
}

NOINLINE static selection parse_iso_timestamps(const type *t, time_rules rules, selection given, buffer *out) {
  bool zoned = t->kind == KIND_TIMESTAMPTZ, needs_offset = zoned && !t->server->utc;
  return CONVERT_EACH(given, out, 8, convert_iso_timestamp(cell, zoned ? SECOND : 0, needs_offset, &rules, to));
}

INLINE u32 convert_datetime(span cell, const type *t, kind k, date_order order, const time_rules *rules, u8 *to) {
  if (unlikely(cell.len < 4)) return 0;
  const u8 *p = cell.at, *end = p + cell.len;
  i64 days = 0, micros = 0;
  if (k != KIND_TIME) {
    civil_date date;
    bool is_local = order && (p[1] < p[2] ? p[1] : p[2]) < '0';
    if (!(is_local ? take_local_date(&p, order, &date) : take_iso_date(&p, &date)) || !is_real_date(date)) return 0;
    days = days_from_civil(date);
    if (k == KIND_DATE) return store_be32(to, (u32)days), p == end ? 4 : 0;
    if (p < end && unlikely((*p != ' ' && (*p != 'T' || is_local)) || ++p == end)) return 0;
  }
  if (p < end && unlikely(!take_clock(&p, end, &micros))) return 0;

  i32 offset = 0;
  if (p != end) {
    if (unlikely(p > end || k == KIND_TIME || !read_offset(p, (u32)(end - p), &offset))) return 0;
    if (is_offset_unresolved(rules, offset)) return 0;
  } else if (k == KIND_TIMESTAMPTZ && !t->server->utc) {
    i32 found;
    if (find_offset(t->server, days * 86400 + micros / SECOND, &found)) return 0;
    offset = found;
  }
  micros += days * DAY - (k == KIND_TIMESTAMPTZ ? offset * SECOND : 0);
  store_be64(to, (u64)((u32)t->modifier < 6 ? round_micros(micros, t->modifier) : micros));
  return 8;
}

NOINLINE selection parse_datetimes(const type *t, const spelling *style, selection given, buffer *out) {
  date_order order = style->kind == SPELLS_DATE && style->order != ORDER_YMD ? style->order : ORDER_UNKNOWN;
  kind k = t->kind;
  if (k >= KIND_TIMESTAMP && (u32)t->modifier >= 6) given = parse_iso_timestamps(t, style->times, given, out);
  return CONVERT_EACH(given, out, 8, convert_datetime(cell, t, k, order, &style->times, to));
}

// A valid ISO date, with a full time of day or none, that adds nothing to `traits`.
INLINE bool is_known_datetime(span cell, u32 traits) {
  civil_date date;
  if (cell.len == 10) return (traits & UNZONED) && take_iso_date(&cell.at, &date) && is_real_date(date);
  i64 micros;
  i32 offset;
  bool has_offset;
  if (!(traits & HAS_CLOCK) || !read_iso_timestamp(cell, &micros, &offset, &has_offset)) return false;
  return has_offset ? (traits & ZONED) && abs(offset) < 15 * 3600 : traits & UNZONED;
}

NOINLINE u32 skip_known_datetimes(const span *cell, u32 stride, u32 count, u32 traits) {
  return SKIP_WHILE(is_known_datetime(*cell, traits));
}

#endif
