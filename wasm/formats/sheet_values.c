#include "sheet_values.h"
#include "../simd/simd.h"
#include "../types/calendar.h"
#include "../types/float.h"

// A double tells apart all numbers of this many digits, so none of them has a shorter spelling.
#define SURE_DIGITS 15
#define DAY_MILLIS 86400000
#define FIRST_DAY_OF_1901 367

// The value is 0.digits times ten to the `point`.
typedef struct {
  u8 digits[24];
  i32 count, point;
  bool negative;
} decimal;

// For text that read_float has accepted. Digits past the room are counted, and not kept.
static void read_decimal(cursor c, decimal *d) {
  *d = (decimal){.negative = take_minus(&c)};
  i32 seen = 0;
  for (bool fraction = false; is_digit(peek(&c)) || peek(&c) == '.'; c.at++) {
    if (*c.at == '.') {
      fraction = true;
    } else if (*c.at == '0' && !seen) {
      d->point -= fraction;
    } else {
      if (seen < (i32)sizeof d->digits) d->digits[seen] = *c.at;
      seen++;
      if (*c.at != '0') d->count = seen;
      d->point += !fraction;
    }
  }
  if (!d->count) *d = (decimal){.digits = {'0'}, .count = 1, .point = 1};
  else if (take(&c, 'e') || take(&c, 'E')) {
    bool minus = take_minus(&c);
    u64 exponent = 0;
    take_digits(&c, &exponent);
    d->point = (i32)((u32)d->point + (u32)(minus ? -exponent : exponent));
  }
}

// Half away from zero, as Excel does before it shows a number.
static void round_to_sure_digits(decimal *d) {
  bool up = d->digits[SURE_DIGITS] >= '5';
  for (d->count = SURE_DIGITS; d->count && d->digits[d->count - 1] == (up ? '9' : '0');) d->count--;
  if (!d->count) d->digits[d->count++] = '1', d->point++;
  else d->digits[d->count - 1] += up;
}

static cell_kind print_decimal(const decimal *d, buffer *out) {
  bool whole = d->point >= d->count;
  i32 first = d->point > 0 ? 0 : d->point - 1, last = whole ? d->point : d->count;
  u8 *to = buffer_room(out, (u32)(last - first) + 2);
  if (d->negative) *to++ = '-';
  u64 value = 0;
  for (i32 i = first; i < last; i++) {
    if (i == d->point) *to++ = '.';
    *to = (u32)i < (u32)d->count ? d->digits[i] : '0';
    value = value * 10 + (u64)(*to++ - '0');
  }
  buffer_end_at(out, to);
  if (!whole || d->point > 19 || value > (u64)INT64_MAX + d->negative) return CELL_DECIMAL;
  return value > (u64)INT32_MAX + d->negative ? CELL_INT8 : CELL_INT4;
}

static void append_clock(buffer *out, i64 millis) {
  buffer_end_at(out, print_clock(buffer_room(out, 40), (u64)millis * 1000));
}

// To the millisecond, which is all that Excel keeps: what lies below is the double's own error.
static cell_kind print_serial(double serial, number_context context, buffer *out) {
  u8 shown = context.shown;
  bool from_1904 = context.from_1904;
  i64 millis = (i64)__builtin_floor(serial * DAY_MILLIS + 0.5);
  // A time that has run past midnight names no day. A column of times takes what the clock shows, and others all the
  // hours.
  bool past_midnight = shown == SHOWN_TIME && millis >= DAY_MILLIS && serial < FIRST_DAY_OF_1901;
  if (past_midnight && context.use == FOR_TIME) return append_clock(out, millis % DAY_MILLIS), CELL_TIME;
  if (shown == SHOWN_DURATION || past_midnight || (shown == SHOWN_TIME && millis < 0)) {
    if (millis < 0) buffer_append_byte(out, '-');
    return append_clock(out, millis < 0 ? -millis : millis), CELL_DURATION;
  }
  i32 day = (i32)(millis / DAY_MILLIS - (millis % DAY_MILLIS < 0));
  millis -= (i64)day * DAY_MILLIS;
  // The 1900 system has no day 0.
  if (!day && (shown == SHOWN_TIME || !from_1904)) return append_clock(out, millis), CELL_TIME;

  // That system also counts a 29 February 1900. It is printed as Excel shows it, and later refused as an invalid date.
  if (!from_1904 && day == FIRST_OF_MARCH_1900 - 1) {
    buffer_append_text(out, "1900-02-29");
  } else {
    u8 days[4];
    store_be32(days, (u32)(day + (from_1904 ? EPOCH_1904 : EPOCH_1900 + (day > 0 && day < FIRST_OF_MARCH_1900))));
    print_date(NULL, days, 4, out);
  }
  if (shown == SHOWN_DATE && !millis) return CELL_DATE;
  buffer_append_byte(out, ' ');
  return append_clock(out, millis), CELL_TIMESTAMP;
}

bool show_number(buffer *out, u32 start, number_context context, cell_kind *kind) {
  bool is_serial = context.shown >= SHOWN_DATE && context.shown <= SHOWN_DURATION;
  const u8 *text = out->data + start;
  u32 len = out->len - start;
  if (!is_serial && len <= 9 && digit_prefix(text, len) == len && (len == 1 || *text != '0'))
    return *kind = CELL_INT4, true;

  u64 bits;
  cursor c = trimmed(text, len);
  if (read_float(false, text, len, &bits) || (bits & FLOAT8.infinity) == FLOAT8.infinity) return false;
  double number = double_from_bits(bits);
  // A date from the year 1 to 9999. Any other number stays one.
  if (is_serial && number >= -693593 && number < END_OF_9999) {
    out->len = start;
    return *kind = print_serial(number, context, out), true;
  }

  decimal d;
  read_decimal(c, &d);
  u32 rest = (u32)(c.end - c.at) - d.negative;
  // Excel saves 1.1 as 1.1000000000000001. But a long whole number is another program's, and exact.
  bool exact = d.count <= (i32)sizeof d.digits && digit_prefix(c.at + d.negative, rest) == rest;
  if (d.count > SURE_DIGITS && context.formula) {
    round_to_sure_digits(&d);
  } else if (d.count > SURE_DIGITS && !exact) {
    u8 binary[8];
    store_be64(binary, bits);
    out->len = start;
    print_float(NULL, binary, 8, out);
    read_decimal((cursor){out->data + start, out->data + out->len}, &d);
  }
  out->len = start;
  *kind = print_decimal(&d, out);
  return true;
}

cell_kind show_iso_date(buffer *out, u32 start) {
  u8 *text = out->data + start;
  u32 len = out->len - start;
  if (len >= 5 && text[2] == ':') return CELL_TIME;
  if (len < 10 || text[4] != '-') return CELL_TEXT;
  if (len == 10) return CELL_DATE;
  if (text[10] == 'T') text[10] = ' ';
  return CELL_TIMESTAMP;
}
