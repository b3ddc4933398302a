#pragma once

#include "type.h"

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
