// The kernels that print a column. The floats and numeric have none: their exact printers have fast paths of their own,
// and a call for each value adds little to those.
#include "kernels.h"
#include "../simd/simd.h"
#include "../types/calendar.h"
#include "../utf8.h"

#ifdef __wasm_simd128__

// The years 1 to 9999.
#define FIRST_SHORT_DAY (-730119)
#define SHORT_DAYS 3652059u

#define MAX_SHORT_LIST 8

NOINLINE static selection keep_valid_texts(selection given) {
  return KEEP_EACH(given,
                   ascii_prefix(cell.at, (u32)cell.len) == (u32)cell.len || utf8_is_valid(cell.at, (u32)cell.len));
}

// Returns the end, or NULL for a number of more than sixteen digits.
INLINE u8 *print_short_int(u8 *to, const u8 *in, u32 bytes) {
  i64 value = (i64)load_be64(in) >> (64 - 8 * bytes);
  u64 size = value < 0 ? -(u64)value : (u64)value;
  *to = '-';
  to += value < 0;
  if (likely(size < 100000000)) return print_up_to_eight(to, (u32)size);
  u64 high = size / 100000000;
  if (unlikely(high >= 100000000)) return NULL;
  return print_padded(print_up_to_eight(to, (u32)high), (u32)(size - high * 100000000), 8);
}

INLINE u32 length_to(const u8 *start, const u8 *end) { return end ? (u32)(end - start) : 0; }

NOINLINE static selection print_ints(u32 bytes, selection given, buffer *out) {
  return CONVERT_EACH(given, out, 17, (u32)cell.len == bytes ? length_to(to, print_short_int(to, cell.at, bytes)) : 0);
}

// Prints a short array of one dimension, with a lower bound of 1 and no NULL. The header's words are compared without
// swapping their bytes.
INLINE u8 *print_int_list(u8 *to, span cell, u32 bytes, u32 swapped_oid) {
  u32 words[5], length = bytes << 24;
  memcpy(words, cell.at, sizeof words);
  u32 count = words[3] >> 24;
  if (count - 1 >= MAX_SHORT_LIST || (u32)cell.len != 20 + count * (4 + bytes)) return NULL;
  if ((words[0] ^ 1 << 24) | words[1] | (words[2] ^ swapped_oid) | words[3] << 8 | (words[4] ^ 1 << 24)) return NULL;
  *to++ = '{';
  for (const u8 *at = cell.at + 20, *end = cell.at + cell.len; at < end; at += 4 + bytes) {
    if (memcmp(at, &length, 4) || !(to = print_short_int(to, at + 4, bytes))) return NULL;
    *to++ = ',';
  }
  to[-1] = '}';
  return to;
}

NOINLINE static selection print_int_lists(const type *t, selection given, buffer *out) {
  u32 bytes = binary_sizes[t->kind], oid = __builtin_bswap32(t->element_oid);
  return CONVERT_EACH(given, out, 1 + 18 * MAX_SHORT_LIST, length_to(to, print_int_list(to, cell, bytes, oid)));
}

INLINE u8 *print_short_datetime(u8 *to, span cell, kind k) {
  const bool is_date = k == KIND_DATE;
  i64 value = (i64)load_be64(cell.at);
  u64 since = is_date ? 0 : (u64)value - (u64)(FIRST_SHORT_DAY * DAY);
  u64 days = is_date ? (u64)((value >> 32) - FIRST_SHORT_DAY) : since / DAY;
  if (unlikely(cell.len != (is_date ? 4 : 8) || days >= SHORT_DAYS)) return NULL;
  to = print_short_date(to, civil_from_days((i32)days + FIRST_SHORT_DAY));
  if (is_date) return to;
  *to = ' ';
  to = print_short_clock(to + 1, since - days * DAY);
  memcpy(to, "+00", 4);
  return k == KIND_TIMESTAMPTZ ? to + 3 : to;
}

NOINLINE static selection print_datetimes(kind k, selection given, buffer *out) {
  return CONVERT_EACH(given, out, 29, length_to(to, print_short_datetime(to, cell, k)));
}

NOINLINE selection print_column(const type *t, selection given, buffer *out) {
  bool is_int = t->kind >= KIND_INT2 && t->kind <= KIND_INT8;
  if (is_int) return t->array ? print_int_lists(t, given, out) : print_ints(binary_sizes[t->kind], given, out);
  if (t->array) return given;
  switch (t->kind) {
  case KIND_TEXT: return keep_valid_texts(given);
  case KIND_BOOL: return CONVERT_EACH(given, out, 1, (*to = *cell.at ? 't' : 'f', cell.len == 1));
  case KIND_UUID: return CONVERT_EACH(given, out, 36, (uuid_print36(to, cell.at), cell.len == 16 ? 36 : 0));
  case KIND_DATE:
  case KIND_TIMESTAMP:
  case KIND_TIMESTAMPTZ: return (u32)t->modifier < 6 ? given : print_datetimes(t->kind, given, out);
  default: return given;
  }
}

#else

selection print_column(const type *t, selection given, buffer *out) {
  (void)t, (void)out;
  return given;
}

#endif
