// Just enough wide arithmetic for correctly rounded floats.
#pragma once

#include "../base.h"

typedef struct {
  u64 high, low;
} u128;

INLINE u128 multiply_wide(u64 a, u64 b) {
  u64 a0 = (u32)a, a1 = a >> 32, b0 = (u32)b, b1 = b >> 32;
  u64 low = a0 * b0, cross = a1 * b0 + (low >> 32), other = a0 * b1 + (u32)cross;
  return (u128){a1 * b1 + (cross >> 32) + (other >> 32), other << 32 | (u32)low};
}

// The top 128 bits of a 192-bit product.
INLINE u128 multiply_top(u128 a, u64 b) {
  u128 top = multiply_wide(a.high, b);
  top.high += __builtin_add_overflow(top.low, multiply_wide(a.low, b).high, &top.low);
  return top;
}

INLINE i32 floor_log2_of_ten_to(i32 exponent) { return exponent * 1741647 >> 19; }

#define LEAST_POWER (-343)
#define GREATEST_POWER 324

// The first 128 bits of 10^exponent, rounded down. They are exact from 10^0 to 10^55.
u128 ten_to(i32 exponent);

// Room for 800 digits, scaled to meet any double.
typedef struct {
  u32 count, limbs[200];
} bignum;

void bignum_multiply_add(bignum *n, u32 factor, u32 addend);
void bignum_scale(bignum *n, u32 base, i32 exponent); // Does nothing for a negative exponent.
i32 bignum_compare(const bignum *a, const bignum *b);
