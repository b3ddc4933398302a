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

// The nearest float4 or float8 to the text, as its bits.
fault read_float(bool single, const u8 *in, u32 len, u64 *bits);

INLINE double double_from_bits(u64 bits) {
  double value;
  memcpy(&value, &bits, 8);
  return value;
}
