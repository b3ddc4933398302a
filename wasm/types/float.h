// What the parsers and printers of float4 and float8 share.
#pragma once

#include "digits.h"

typedef struct {
  u32 fraction_bits;
  i32 least_exponent; // A denormal is its fraction times two to this.
  u64 infinity, sign;
} float_format;

#define FLOAT4 ((float_format){23, -149, 0x7f800000u, 0x80000000u})
#define FLOAT8 ((float_format){52, -1074, 0x7ffull << 52, 1ull << 63})

// Finite, positive bits as significand * 2^exponent.
INLINE u64 split_float(float_format f, u64 bits, i32 *exponent) {
  u64 above = bits >> f.fraction_bits;
  if (above) above--;
  *exponent = f.least_exponent + (i32)above;
  return bits - (above << f.fraction_bits);
}

// Takes a number, as strtod does, and gives the bits of the nearest float4 or float8.
fault take_float(bool single, cursor *c, u64 *bits);

// The same, for text that must hold nothing else.
fault read_float(bool single, const u8 *in, u32 len, u64 *bits);

// The double that a float4's text spells: merely widened, 0.1 would be 0.10000000149011612.
double double_from_float4(u32 bits);

INLINE double double_from_bits(u64 bits) {
  double value;
  memcpy(&value, &bits, 8);
  return value;
}

// The powers of ten up to 10^22, which a double holds exactly.
extern const double double_powers_of_ten[23];

// False where the value is too near halfway between two floats for a 128-bit product to tell.
bool round_by_product(bool single, u64 digits, i32 exponent, u64 *bits);

// The bits of the float nearest to digits / 10^decimals, for at most 19 decimals. Where both are exact, one division is
// correctly rounded.
INLINE bool round_decimal(bool single, u64 digits, u32 decimals, u64 *bits) {
  if (single ? digits >> 24 || decimals > 10 : digits >> 53) {
    u64 rounded = 0;
    bool sure = !digits || round_by_product(single, digits, -(i32)decimals, &rounded);
    return *bits = rounded, sure;
  }
  if (single) {
    float value = (float)(i32)digits / (float)double_powers_of_ten[decimals];
    u32 word;
    memcpy(&word, &value, 4);
    *bits = word;
  } else {
    double value = (double)(i64)digits / double_powers_of_ten[decimals];
    memcpy(bits, &value, 8);
  }
  return true;
}
