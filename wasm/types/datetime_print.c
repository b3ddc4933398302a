// Prints date, time, timestamp and timestamptz, as DateStyle ISO does in UTC.
#include "calendar.h"

static u8 *print_civil(u8 *to, civil_date date) {
  date.year = date.year > 0 ? date.year : 1 - date.year;
  if (unlikely(date.year >= 10000)) to = print_unsigned(to, (u32)date.year / 10000), date.year %= 10000;
  return print_short_date(to, date);
}

INLINE fault end_with_era(buffer *out, u8 *to, civil_date date) {
  memcpy(to, " BC", 4);
  buffer_end_at(out, date.year > 0 ? to : to + 3);
  return OK;
}

static fault print_infinity(buffer *out, bool negative) {
  buffer_append_text(out, negative ? "-infinity" : "infinity");
  return OK;
}

fault print_date(const type *t, const u8 *in, u32 len, buffer *out) {
  (void)t, (void)len;
  i32 days = (i32)load_be32(in);
  if (days == INT32_MIN || days == INT32_MAX) return print_infinity(out, days < 0);
  if (days < FIRST_DAY || days >= END_OF_DATES) return DATETIME_RANGE;
  civil_date date = civil_from_days(days);
  return end_with_era(out, print_civil(buffer_room(out, 16), date), date);
}

fault print_time(const type *t, const u8 *in, u32 len, buffer *out) {
  (void)len;
  u64 micros = load_be64(in);
  if (micros > DAY) return DATETIME_RANGE;
  buffer_end_at(out, print_clock(buffer_room(out, 16), (u64)round_micros((i64)micros, t->modifier)));
  return OK;
}

fault print_timestamp(const type *t, const u8 *in, u32 len, buffer *out) {
  (void)len;
  i64 micros = (i64)load_be64(in);
  if (micros == INT64_MIN || micros == INT64_MAX) return print_infinity(out, micros < 0);
  // A table can hold the one value past the range that rounding reaches.
  if (!timestamp_in_range(micros) && !(t->server->connected && micros == END_OF_TIMESTAMP_DAYS * DAY))
    return DATETIME_RANGE;
  if ((u32)t->modifier < 6) micros = round_micros(micros, t->modifier);
  u64 since_first = (u64)micros - (u64)(FIRST_DAY * DAY), days = since_first / DAY;
  civil_date date = civil_from_days((i32)days + FIRST_DAY);

  u8 *to = print_civil(buffer_room(out, 40), date);
  *to = ' ';
  to = print_clock(to + 1, since_first - days * DAY);
  memcpy(to, "+00", 4);
  return end_with_era(out, t->kind == KIND_TIMESTAMPTZ ? to + 3 : to, date);
}
