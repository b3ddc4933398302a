// Parses and prints numeric. Both directions pass through plain decimal digits, where rounding is simple.
#include "digits.h"

enum { SIGN_PLUS = 0, SIGN_MINUS = 0x4000, SIGN_NAN = 0xc000, SIGN_INFINITY = 0xd000, SIGN_MINUS_INFINITY = 0xf000 };

#define MAX_WHOLE_DIGITS 131072
#define MAX_SCALE 16383
#define MARGIN 8 // Zeros before the digits, for a carry and for a group's padding.

typedef struct {
  u32 sign;
  u8 *digits; // As characters.
  i32 count;
  i32 point; // How many digits stand before the decimal point. May be negative, or past `count`.
  i32 scale; // How many are shown after it.
} decimal;

static u8 *digit_space(u32 count) {
  static buffer space;
  u8 *room = buffer_room(&space, MARGIN + (u64)count);
  memset(room, '0', MARGIN);
  return room + MARGIN;
}

// Drops the digits past `scale`. To round, a half goes away from zero.
INLINE void cut(decimal *d, i32 scale, bool round) {
  i32 kept = d->point + scale;
  if (kept >= d->count) return;
  d->count = kept < 0 ? 0 : kept;
  if (!round || kept < 0 || d->digits[kept] < '5') return;
  u8 *digit = d->digits + kept - 1;
  for (; *digit == '9'; digit--) *digit = '0';
  (*digit)++;
  d->digits--, d->count++, d->point++;
}

static fault fit_to_type(const type *t, decimal *d) {
  bool constrained = t->modifier >= 4;
  if (d->sign > SIGN_MINUS) return constrained && d->sign != SIGN_NAN ? OUT_OF_RANGE : OK;
  i32 whole_digits = MAX_WHOLE_DIGITS;
  if (constrained) {
    i32 scale = numeric_scale(t);
    whole_digits = numeric_precision(t) - scale;
    cut(d, scale, true);
    d->scale = scale < 0 ? 0 : scale;
  }
  while (d->count > 0 && d->digits[0] == '0') d->digits++, d->count--, d->point--;
  while (d->count > 0 && d->digits[d->count - 1] == '0') d->count--;
  if (d->count == 0) d->sign = SIGN_PLUS, d->point = 0;
  return (d->count > 0 && d->point > whole_digits) || d->scale > MAX_SCALE ? OUT_OF_RANGE : OK;
}

INLINE void copy_digits(decimal *d, cursor *c) {
  while (is_digit(peek(c))) d->digits[d->count++] = *c->at++;
}

static fault read_text(decimal *d, const u8 *in, u32 len) {
  cursor c = trimmed(in, len), whole = c;
  bool negative = take_minus(&c);
  *d = (decimal){.sign = negative ? SIGN_MINUS : SIGN_PLUS, .digits = digit_space(len)};
  copy_digits(d, &c);
  d->point = d->count;
  bool has_point = take(&c, '.');
  copy_digits(d, &c);
  d->scale = d->count - d->point;
  if (unlikely(d->count == 0)) {
    if (is_word(whole, "nan")) d->sign = SIGN_NAN;
    else if (!has_point && (is_word(c, "inf") || is_word(c, "infinity")))
      d->sign = negative ? SIGN_MINUS_INFINITY : SIGN_INFINITY;
    else return BAD_SYNTAX;
    return OK;
  }
  if (likely(at_end(&c))) return OK;

  if (take_word(&c, "e")) {
    bool down = take_minus(&c);
    u64 size = 0;
    u32 count = take_digits(&c, &size);
    if (count > 6 || (!count && is_space(peek(&c)))) return UNSURE;
    if (!count) return BAD_SYNTAX;
    i32 exponent = down ? -(i32)size : (i32)size;
    d->point += exponent;
    d->scale = d->scale > exponent ? d->scale - exponent : 0;
  }
  // From version 16 there are underscores, and other bases.
  u8 next = peek(&c) | 0x20;
  bool other_base = d->count == 1 && d->digits[0] == '0' && (next == 'x' || next == 'o' || next == 'b');
  return at_end(&c) ? OK : other_base || *c.at == '_' ? UNSURE : BAD_SYNTAX;
}

static fault read_binary_form(decimal *d, const u8 *in, u32 len) {
  if (len < 8) return SHORT_BINARY;
  u32 groups = load_be16(in), sign = load_be16(in + 4);
  if (sign != SIGN_PLUS && sign != SIGN_MINUS && sign != SIGN_NAN && sign != SIGN_INFINITY &&
      sign != SIGN_MINUS_INFINITY)
    return BAD_BINARY;
  *d = (decimal){sign, digit_space(2 * len), 4 * (i32)groups, 4 * ((i16)load_be16(in + 2) + 1), load_be16(in + 6)};
  if (d->scale > MAX_SCALE) return BAD_BINARY;
  for (u32 i = 0; i < groups; i++) {
    if (10 + 2 * i > len) return SHORT_BINARY;
    u32 group = load_be16(in + 8 + 2 * i);
    if (group > 9999) return BAD_BINARY;
    print_two(print_two(d->digits + 4 * i, group / 100), group % 100);
  }
  cut(d, d->scale, false);
  return len == 8 + 2 * groups ? OK : BAD_BINARY;
}

fault parse_numeric(const type *t, const u8 *in, u32 len, buffer *out) {
  decimal d;
  fault f = read_text(&d, in, len);
  if (f || (f = fit_to_type(t, &d))) return f;

  // Groups of four digits are aligned on the decimal point. Zeros stand before the first digit.
  i32 padding = -d.point & 3;
  u32 groups = d.count ? (u32)(padding + d.count + 3) / 4 : 0;
  memset(d.digits + d.count, '0', 4);
  u8 *to = buffer_room(out, 8 + 2 * groups);
  store_be16(to, groups);
  store_be16(to + 2, groups ? (u32)((d.point + padding) / 4 - 1) : 0);
  store_be16(to + 4, d.sign);
  // The server sends an infinity with a stray bit of its header as the scale.
  store_be16(to + 6, d.sign > SIGN_NAN ? 32 : (u32)d.scale);
  const u8 *digit = d.digits - padding;
  for (u32 i = 0; i < groups; i++, digit += 4)
    store_be16(to + 8 + 2 * i, (u32)(digit[0] * 1000 + digit[1] * 100 + digit[2] * 10 + digit[3] - '0' * 1111));
  out->len += 8 + 2 * groups;
  return OK;
}

// A value of at most 16 digits on each side of the point, which its type need not round. False for any other.
INLINE bool print_short_numeric(const type *t, const u8 *in, u32 len, buffer *out) {
  u64 header = load_be64(in), whole = 0, fraction = 0;
  u32 groups = (u32)(header >> 48), sign = (u16)(header >> 16), scale = (u16)header;
  i32 weight = (i16)(header >> 32);
  if (len != 8 + 2 * groups || (sign & ~(u32)SIGN_MINUS) || scale > 16 || weight > 3 || weight - (i32)groups < -5)
    return false;
  for (u32 i = 0; i < groups; i++, weight--) {
    u64 group = load_be16(in + 8 + 2 * i), value = group * powers_of_ten[4 * (weight & 3)];
    if (group > 9999) return false;
    whole += weight >= 0 ? value : 0;
    fraction += weight >= 0 ? 0 : value;
  }
  if (t->modifier >= 4) {
    u32 whole_digits = (u32)(numeric_precision(t) - (i32)scale);
    if (numeric_scale(t) != (i32)scale || whole_digits > 1000 || whole >= powers_of_ten[min_u32(whole_digits, 16)])
      return false;
  }
  u8 *to = buffer_room(out, 40);
  *to = '-';
  to = print_magnitude(to + (sign && (whole || fraction >= powers_of_ten[16 - scale])), whole);
  *to = '.';
  u64 high = fraction / 100000000;
  print_padded(to + 1, (u32)high, 8);
  if (scale > 8) print_padded(to + 9, (u32)(fraction - high * 100000000), 8);
  buffer_end_at(out, to + (scale > 0) + scale);
  return true;
}

fault print_numeric(const type *t, const u8 *in, u32 len, buffer *out) {
  if (likely(print_short_numeric(t, in, len, out))) return OK;
  decimal d;
  fault f = read_binary_form(&d, in, len);
  if (f || (f = fit_to_type(t, &d))) return f;
  if (unlikely(d.sign > SIGN_MINUS)) {
    buffer_append_text(out, d.sign == SIGN_NAN ? "NaN" : d.sign == SIGN_INFINITY ? "Infinity" : "-Infinity");
    return OK;
  }

  i32 first = d.point > 0 ? 0 : d.point - 1, last = d.point + d.scale;
  u8 *to = buffer_room(out, (u32)(last - first) + 2);
  if (d.sign == SIGN_MINUS) *to++ = '-';
  for (i32 i = first; i < last; i++) {
    if (i == d.point) *to++ = '.';
    *to++ = (u32)i < (u32)d.count ? d.digits[i] : '0';
  }
  buffer_end_at(out, to);
  return OK;
}
