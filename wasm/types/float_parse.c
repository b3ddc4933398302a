// Text to float4 and float8, correctly rounded, in three tiers: exact float arithmetic (Clinger),
// a 128-bit product (Eisel and Lemire), and for a value too near halfway, big integers.
#include "bignum.h"
#include "digits.h"
#include "float.h"

// No double's halfway point has more digits than this, so later ones only break a tie.
#define DECIDING_DIGITS 780

typedef struct {
  u64 below; // The float at or under the value.
  bool round_up, sure;
} estimate;

static estimate estimate_float(float_format f, u64 digits, i32 exponent) {
  i32 shift = __builtin_clzll(digits);
  u128 product = multiply_top(ten_to(exponent), digits << shift);
  // The value is product.high times two to `scale`, plus less than two units of product.low.
  i32 scale = floor_log2_of_ten_to(exponent) + 1 - shift;
  i32 dropped = 63 - __builtin_clzll(product.high) - (i32)f.fraction_bits;
  if (scale + dropped < f.least_exponent) dropped = f.least_exponent - scale;
  if (dropped > 63) return (estimate){.sure = dropped > 65};

  u64 half = 1ull << (dropped - 1), rest = product.high & (2 * half - 1);
  bool near_half = (rest == half && product.low == 0) || (rest == half - 1 && product.low >= UINT64_MAX - 1);
  u64 above = (u64)(scale + dropped - f.least_exponent);
  return (estimate){(above << f.fraction_bits) + (product.high >> dropped), rest >= half, !near_half};
}

const double double_powers_of_ten[23] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                         1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

bool round_by_product(bool single, u64 digits, i32 exponent, u64 *bits) {
  estimate e = estimate_float(single ? FLOAT4 : FLOAT8, digits, exponent);
  *bits = e.below + e.round_up;
  return e.sure;
}

// Compares digits * 10^exponent, where `text` has the digits and maybe a point, with the point
// halfway between `below` and the next float.
COLD static bool rounds_up(float_format f, u64 below, cursor text, i32 exponent) {
  bignum value = {0}, halfway = {0};
  bool more = false;
  for (u32 taken = 0; text.at < text.end; text.at++) {
    if (*text.at == '.') continue;
    if (taken < DECIDING_DIGITS) {
      bignum_multiply_add(&value, 10, *text.at - (u32)'0');
      taken += value.count > 0;
    } else {
      more |= *text.at != '0';
      exponent++;
    }
  }
  i32 twos;
  u64 odd = 2 * split_float(f, below, &twos) + 1;
  for (i32 shift = 48; shift >= 0; shift -= 16) bignum_multiply_add(&halfway, 1u << 16, (u16)(odd >> shift));
  bignum_scale(&value, 5, exponent);
  bignum_scale(&halfway, 5, -exponent);
  bignum_scale(&value, 2, exponent - (twos - 1));
  bignum_scale(&halfway, 2, (twos - 1) - exponent);
  i32 order = bignum_compare(&value, &halfway);
  return order > 0 || (order == 0 && (more || (below & 1)));
}

// Keeps the first 19 significant digits, and returns how many it left out.
COLD static i32 leading_digits(cursor text, u64 *digits) {
  i32 left_out = 0;
  for (*digits = 0; text.at < text.end; text.at++) {
    if (*text.at == '.') continue;
    if (*digits < powers_of_ten[18]) *digits = *digits * 10 + (*text.at - (u64)'0');
    else left_out++;
  }
  return left_out;
}

static u64 nearest_float(bool single, cursor text, u32 count, u64 digits, i32 exponent, fault *code) {
  i32 left_out = unlikely(count > 19) ? leading_digits(text, &digits) : 0;
  if (!digits) return 0;

  if (!single && digits < 1ull << 53 && exponent >= -22 && exponent <= 22) {
    double value = (double)(i64)digits, power = double_powers_of_ten[abs(exponent)];
    value = exponent < 0 ? value / power : value * power;
    memcpy(&digits, &value, 8);
    return digits;
  }

  float_format f = single ? FLOAT4 : FLOAT8;
  i32 scale = exponent + left_out;
  u64 bits = scale > 0 ? f.infinity : 0;
  if (scale >= LEAST_POWER && scale <= 308) {
    estimate e = estimate_float(f, digits, scale);
    if (left_out) {
      estimate next = estimate_float(f, digits + 1, scale);
      e.sure &= next.sure && next.below + next.round_up == e.below + e.round_up;
    }
    bits = e.below + (likely(e.sure) ? e.round_up : e.below < f.infinity && rounds_up(f, e.below, text, exponent));
  }
  if (bits == 0 || bits >= f.infinity) *code = OUT_OF_RANGE;
  return bits;
}

// The C library decides the rest of what the server takes: hex floats, and a NaN's sign and payload.
COLD static fault take_special(float_format f, cursor *c, bool has_sign, u64 *bits) {
  if (take_word(c, "infinity") || take_word(c, "inf")) *bits |= f.infinity;
  else if (take_word(c, "nan")) *bits = f.infinity | 1ull << (f.fraction_bits - 1);
  else return BAD_SYNTAX;
  return (*bits & ~f.sign) > f.infinity && (has_sign || peek(c) == '(') ? UNSURE : OK;
}

NOINLINE fault take_float(bool single, cursor *c, u64 *bits) {
  const u8 *start = c->at;
  *bits = take_minus(c) ? (single ? FLOAT4.sign : FLOAT8.sign) : 0;
  cursor text = *c;
  u64 digits = 0;
  u32 count = take_digits(c, &digits), decimals = take(c, '.') ? take_digits(c, &digits) : 0;
  if (unlikely(count + decimals == 0))
    return c->at > text.at ? BAD_SYNTAX : take_special(single ? FLOAT4 : FLOAT8, c, text.at > start, bits);
  text.end = c->at;

  i32 exponent = 0;
  if ((peek(c) | 0x20) == 'e') {
    cursor e = {c->at + 1, c->end};
    bool negative = take_minus(&e);
    for (; is_digit(peek(&e)); c->at = ++e.at)
      exponent = exponent < 100000000 ? exponent * 10 + (*e.at - '0') : 1090000000;
    if (negative) exponent = -exponent;
  }
  fault code = (peek(c) | 0x20) == 'x' ? UNSURE : OK;
  *bits |= nearest_float(single, text, count + decimals, digits, exponent - (i32)decimals, &code);
  return code;
}

fault read_float(bool single, const u8 *in, u32 len, u64 *bits) {
  cursor c = trimmed(in, len);
  fault f = take_float(single, &c, bits);
  return f || at_end(&c) ? f : BAD_SYNTAX;
}

fault parse_float(const type *t, const u8 *in, u32 len, buffer *out) {
  bool single = t->kind == KIND_FLOAT4;
  u64 bits;
  fault f = read_float(single, in, len, &bits);
  store_be64(buffer_room(out, 8), single ? bits << 32 : bits);
  out->len += single ? 4 : 8;
  return f;
}
