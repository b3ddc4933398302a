#include "calendar.h"
#include "float.h"

// Years start in March here, so that the leap day comes last, and count from 4801 BC, a start of
// the 400-year cycle before any date, so that nothing is negative.
#define YEARS_BEFORE_ZERO 4800
#define DAYS_BEFORE_2000 2483589

i64 days_from_civil(civil_date date) {
  u32 year = (u32)(date.year + YEARS_BEFORE_ZERO) - (date.month < 3);
  u32 month = date.month < 3 ? date.month + 9 : date.month - 3;
  return 365ll * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + date.day - 1 - DAYS_BEFORE_2000;
}

civil_date civil_from_days(i32 days) {
  u32 since = (u32)days + DAYS_BEFORE_2000, cycle = since / 146097, in_cycle = since % 146097;
  u32 year = (in_cycle - in_cycle / 1460 + in_cycle / 36524 - in_cycle / 146096) / 365;
  u32 in_year = in_cycle - (365 * year + year / 4 - year / 100), month = (5 * in_year + 2) / 153;
  return (civil_date){(i32)(cycle * 400 + year + (month >= 10)) - YEARS_BEFORE_ZERO, month < 10 ? month + 3 : month - 9,
                      in_year - (153 * month + 2) / 5 + 1};
}

u32 days_in_month(i32 year, u32 month) {
  if (month != 2) return 30 + ((month ^ month >> 3) & 1);
  return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

OUTLINE i64 round_micros(i64 micros, i32 digits) {
  if (likely((u32)digits >= 6)) return micros;
  u64 unit = powers_of_ten[6 - digits];
  u64 size = ((micros < 0 ? -(u64)micros : (u64)micros) + unit / 2) / unit * unit;
  return (i64)(micros < 0 ? -size : size);
}

OUTLINE i64 take_fraction(cursor *c) {
  const u8 *point = c->at - 1;
  u64 value = 0;
  u32 count = take_digits(c, &value);
  if (count <= 6) return count ? (i64)(value * powers_of_ten[6 - count]) : -1;
  // The server rounds through a double, so .0001255 goes down and .0001265 up.
  if (read_float(false, point, count + 1, &value)) return -1;
  return (i64)__builtin_rint(double_from_bits(value) * SECOND);
}

OUTLINE u8 *print_clock(u8 *to, u64 micros) {
  u64 seconds = micros / SECOND, hours = seconds / 3600;
  u32 fraction = (u32)(micros - seconds * SECOND), in_hour = (u32)(seconds - hours * 3600);
  to = hours < 100 ? print_two(to, (u32)hours) : print_unsigned(to, hours);
  to[0] = to[3] = ':';
  print_two(to + 1, in_hour / 60);
  to = print_two(to + 4, in_hour % 60);
  if (!fraction) return to;
  *to = '.';
  to = print_padded(to + 1, fraction, 6);
  while (to[-1] == '0') to--;
  return to;
}

COLD i32 infinity_sign(cursor c, const server *s) {
  if (is_word(c, "-infinity")) return -1;
  return is_word(c, "infinity") || (s->version >= 16 && is_word(c, "+infinity"));
}
