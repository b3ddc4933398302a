#include "calendar.h"
#include "float.h"

NOINLINE i64 round_micros(i64 micros, i32 digits) {
  if (likely((u32)digits >= 6)) return micros;
  u64 unit = powers_of_ten[6 - digits];
  u64 size = ((micros < 0 ? -(u64)micros : (u64)micros) + unit / 2) / unit * unit;
  return (i64)(micros < 0 ? -size : size);
}

NOINLINE i64 take_fraction(cursor *c) {
  const u8 *point = c->at - 1;
  u64 value = 0;
  u32 count = take_digits(c, &value);
  if (count <= 6) return count ? (i64)(value * powers_of_ten[6 - count]) : -1;
  // The server rounds through a double, so .0001255 goes down and .0001265 up.
  if (read_float(false, point, count + 1, &value)) return -1;
  return (i64)__builtin_rint(double_from_bits(value) * SECOND);
}

NOINLINE u8 *print_clock(u8 *to, u64 micros) {
  if (unlikely(micros >= 100 * HOUR)) to = print_unsigned(to, micros / (100 * HOUR)), micros %= 100 * HOUR;
  return print_short_clock(to, micros);
}

COLD i32 infinity_sign(cursor c, const server *s) {
  if (is_word(c, "-infinity")) return -1;
  return is_word(c, "infinity") || (s->version >= 16 && is_word(c, "+infinity"));
}
