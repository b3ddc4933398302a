// float4 and float8 to their shortest exact text, by Giulietti's Schubfach method.
#include "../simd/simd.h"
#include "bignum.h"
#include "digits.h"
#include "float.h"

// The whole part of power * n / 2^128, made odd if a fraction was lost.
static u64 scale_to_odd(u128 power, u64 n) {
  u128 product = multiply_top(power, n);
  return product.high | (product.low > 1);
}

// The fewest digits that lie strictly between the halfway points to the float's neighbours.
// JavaScript also allows those points themselves, and PostgreSQL does not: it prints the float8
// 1e23 as 9.999999999999999e+22.
NOINLINE static u64 shortest_digits(float_format f, u64 bits, i32 *exponent) {
  i32 twos;
  u64 significand = split_float(f, bits, &twos);
  bool narrow_below = significand == 1ull << f.fraction_bits && twos > f.least_exponent;
  i32 tens = (twos * 1262611 - (narrow_below ? 524031 : 0)) >> 22;
  i32 shift = twos + floor_log2_of_ten_to(-tens) + 1;
  u128 power = ten_to(-tens);
  if (tens > 0 || tens < -55) power.high += ++power.low == 0;

  // All three are in quarters of the last digit.
  u64 value = scale_to_odd(power, 4 * significand << shift);
  u64 lowest = scale_to_odd(power, (4 * significand - 2 + narrow_below) << shift) + 1;
  u64 highest = scale_to_odd(power, (4 * significand + 2) << shift) - 1;

  u64 digits = value / 4, fewer = digits / 10;
  bool down_fits = lowest <= 40 * fewer, up_fits = 40 * fewer + 40 <= highest;
  *exponent = tens + 1;
  if (fewer && down_fits != up_fits) return fewer + up_fits;

  *exponent = tens;
  down_fits = lowest <= 4 * digits;
  up_fits = 4 * digits + 4 <= highest;
  if (down_fits != up_fits) return digits + up_fits;
  return digits + (value % 4 + (digits & 1) > 2);
}

// Most stored doubles were typed with few digits. No two decimals of up to 15 digits give the same double, so one
// that gives this double back is its shortest form, once the zeros at its end are gone.
INLINE u64 few_digits(u64 bits, i32 *exponent) {
  double value = double_from_bits(bits);
  if (!(value >= 1e-6 && value < 1e13)) return 0;
  i32 decimals = 13 - (((i32)(bits >> 52) - 1023) * 78913 >> 18);
  double power = double_powers_of_ten[decimals], digits = __builtin_rint(value * power);
  *exponent = -decimals;
  return digits / power == value ? (u64)(i64)digits : 0;
}

double double_from_float4(u32 bits) {
  float value;
  memcpy(&value, &bits, 4);
  u32 magnitude = bits & 0x7fffffff;
  if (magnitude == 0 || magnitude >= FLOAT4.infinity) return value;

  i32 exponent;
  u64 digits = shortest_digits(FLOAT4, magnitude, &exponent);
  double number = (double)(i64)digits;
  if (likely(exponent <= 0 && exponent >= -18)) {
    number /= (double)(i64)powers_of_ten[-exponent];
  } else {
    u8 text[32 + PADDING], *end = print_unsigned(text, digits);
    *end = 'e';
    take_float(false, &(cursor){text, print_signed(end + 1, exponent)}, &digits);
    number = double_from_bits(digits);
  }
  return __builtin_copysign(number, value);
}

fault print_float(const type *t, const u8 *in, u32 len, buffer *out) {
  (void)t;
  float_format f = len == 4 ? FLOAT4 : FLOAT8;
  u64 bits = len == 4 ? load_be32(in) : load_be64(in), magnitude = bits & ~f.sign;
  *buffer_room(out, 1) = '-';
  out->len += bits != magnitude && magnitude <= f.infinity;
  if (unlikely(magnitude == 0 || magnitude >= f.infinity)) {
    buffer_append_text(out, magnitude == 0 ? "0" : magnitude == f.infinity ? "Infinity" : "NaN");
    return OK;
  }

  i32 exponent;
  u8 digits[64];
  u64 significand = len == 8 ? few_digits(magnitude, &exponent) : 0;
  if (!significand) significand = shortest_digits(f, magnitude, &exponent);
  i32 count = (i32)(print_unsigned(digits, significand) - digits);
  memset(digits + count, '0', 16);
  i32 point = count + exponent; // Digits before the decimal point.
  count = count > 16 && digits[16] != '0' ? count : (i32)without_last_zeros(digits);

  u8 *to = buffer_room(out, 32);
  bool scientific = point < -3 || point > (len == 4 ? 6 : 15);
  i32 whole = scientific ? 1 : point;
  if (whole > 0) {
    memcpy(to, digits, 16);
    to[whole] = '.';
    memcpy(to + whole + 1, digits + whole, 16);
    to += count > whole ? count + 1 : whole;
  } else {
    memcpy(to, "0.000000", 8);
    memcpy(to + 2 - whole, digits, 32);
    to += 2 - whole + count;
  }
  if (scientific) {
    u32 size = (u32)abs(point - 1);
    to[0] = 'e';
    to[1] = point > 0 ? '+' : '-';
    to = print_padded(to + 2, size, size < 100 ? 2 : 3);
  }
  buffer_end_at(out, to);
  return OK;
}
