// Parses and prints interval, in the form that IntervalStyle postgres has:
//   -1 years -2 mons +3 days -04:05:06.7
#include "calendar.h"

typedef struct {
  i64 micros;
  i32 days, months;
} interval;

// The modifier's high half has a bit for each field that the type keeps.
enum { HAS_MONTH = 1 << 1, HAS_DAY = 1 << 3, HAS_HOUR = 1 << 10, HAS_MINUTE = 1 << 11, HAS_SECOND = 1 << 12 };

#define MAX_LENGTH 100

static const char units[3][6] = {" year", " mon", " day"};

static i32 infinite(const type *t, interval v) {
  if (t->server->version < 17) return 0;
  return (v.micros == INT64_MAX && v.days == INT32_MAX && v.months == INT32_MAX) -
         (v.micros == INT64_MIN && v.days == INT32_MIN && v.months == INT32_MIN);
}

COLD static fault fit_to_type(const type *t, interval *v) {
  u32 fields = (u32)t->modifier >> 16;
  if (fields & HAS_SECOND) {
    i64 rounded = round_micros(v->micros, t->modifier & 0xffff);
    if (rounded && (rounded < 0) != (v->micros < 0)) return UNSURE;
    v->micros = rounded;
  } else if (fields & (HAS_MINUTE | HAS_HOUR)) {
    v->micros -= v->micros % (fields & HAS_MINUTE ? MINUTE : HOUR);
  } else {
    v->micros = 0;
    if (!(fields & HAS_DAY)) v->days = 0;
    if (!(fields & (HAS_DAY | HAS_MONTH))) v->months -= v->months % 12;
  }
  return OK;
}

static bool take_sixtieths(cursor *c, u64 *value) {
  u64 part = 0;
  if (!take(c, ':') || take_digits(c, &part) != 2 || part > 59) return false;
  *value = *value * 60 + part;
  return true;
}

static bool read_interval(cursor c, interval *v) {
  i64 counts[3] = {0};
  for (u32 unit = 0;;) {
    bool negative = take_minus(&c);
    u64 number = 0;
    if (take_digits(&c, &number) - 1 > 9) return false;
    if (peek(&c) == ':') {
      if (!take_sixtieths(&c, &number) || !take_sixtieths(&c, &number) || number > INT64_MAX / SECOND) return false;
      i64 fraction = take(&c, '.') ? take_fraction(&c) : 0;
      if (fraction < 0 || !at_end(&c) || __builtin_add_overflow((i64)number * SECOND, fraction, &v->micros))
        return false;
      if (negative) v->micros = -v->micros;
      break;
    }
    while (unit < 3 && !take_word(&c, units[unit])) unit++;
    if (unit == 3 || number > (u64)INT32_MAX + negative) return false;
    counts[unit++] = negative ? -(i64)number : (i64)number;
    take(&c, 's');
    if (at_end(&c)) break;
    if (!take(&c, ' ')) return false;
  }
  i64 months = counts[0] * 12 + counts[1];
  v->months = (i32)months;
  v->days = (i32)counts[2];
  return v->months == months;
}

fault parse_interval(const type *t, const u8 *in, u32 len, buffer *out) {
  cursor c = trimmed(in, len);
  interval v = {0};
  if (len <= MAX_LENGTH && read_interval(c, &v)) {
    if (infinite(t, v) || (t->modifier >= 0 && fit_to_type(t, &v))) return UNSURE;
  } else {
    i32 sign = t->server->version >= 17 ? infinity_sign(c, t->server) : 0;
    if (!sign) return UNSURE;
    v = sign > 0 ? (interval){INT64_MAX, INT32_MAX, INT32_MAX} : (interval){INT64_MIN, INT32_MIN, INT32_MIN};
  }
  append_be64(out, (u64)v.micros);
  append_be32(out, (u32)v.days);
  append_be32(out, (u32)v.months);
  return OK;
}

fault print_interval(const type *t, const u8 *in, u32 len, buffer *out) {
  (void)len;
  interval v = {(i64)load_be64(in), (i32)load_be32(in + 8), (i32)load_be32(in + 12)};
  if (infinite(t, v)) {
    buffer_append_text(out, v.days < 0 ? "-infinity" : "infinity");
    return OK;
  }
  if (t->modifier >= 0 && fit_to_type(t, &v)) return UNSURE;

  const i32 counts[3] = {v.months / 12, v.months % 12, v.days};
  u8 *start = buffer_room(out, 96), *to = start;
  bool after_negative = false;
  for (u32 unit = 0; unit < 3; unit++) {
    if (!counts[unit]) continue;
    if (to > start) *to++ = ' ';
    if (after_negative && counts[unit] > 0) *to++ = '+';
    to = print_signed(to, counts[unit]);
    memcpy(to, units[unit], 5);
    to += unit ? 4 : 5;
    if (counts[unit] != 1) *to++ = 's';
    after_negative = counts[unit] < 0;
  }
  if (v.micros || to == start) {
    if (to > start) *to++ = ' ';
    if (v.micros < 0 || after_negative) *to++ = v.micros < 0 ? '-' : '+';
    to = print_clock(to, v.micros < 0 ? -(u64)v.micros : (u64)v.micros);
  }
  buffer_end_at(out, to);
  return OK;
}
