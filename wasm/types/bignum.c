#include "bignum.h"

NOINLINE void bignum_multiply_add(bignum *n, u32 factor, u32 addend) {
  u64 carry = addend;
  for (u32 i = 0; i < n->count; i++, carry >>= 32) n->limbs[i] = (u32)(carry += (u64)n->limbs[i] * factor);
  if (carry) n->limbs[n->count++] = (u32)carry;
}

COLD void bignum_scale(bignum *n, u32 base, i32 exponent) {
  while (exponent > 0) {
    u32 factor = 1;
    for (; exponent > 0 && factor < 1u << 29; exponent--) factor *= base;
    bignum_multiply_add(n, factor, 0);
  }
}

COLD i32 bignum_compare(const bignum *a, const bignum *b) {
  if (a->count != b->count) return a->count < b->count ? -1 : 1;
  for (u32 i = a->count; i-- > 0;)
    if (a->limbs[i] != b->limbs[i]) return a->limbs[i] < b->limbs[i] ? -1 : 1;
  return 0;
}

// A power of ten has the same leading bits as that of five. A negative one is a large power of
// two, divided.
COLD static u128 compute_power(i32 exponent) {
  bignum n = {.count = exponent < 0 ? 33 : 5};
  n.limbs[n.count - 1] = 1;
  bignum_scale(&n, 5, exponent);
  for (; exponent < 0; exponent++) {
    u64 rest = 0;
    for (u32 i = n.count; i-- > 0; rest %= 5) n.limbs[i] = (u32)((rest = rest << 32 | n.limbs[i]) / 5);
    n.count -= !n.limbs[n.count - 1];
  }
  bignum_scale(&n, 2, __builtin_clz(n.limbs[n.count - 1]));
  const u32 *top = n.limbs + n.count;
  return (u128){(u64)top[-1] << 32 | top[-2], (u64)top[-3] << 32 | top[-4]};
}

// Computed on first use: as data, the table would be an eighth of the module.
NOINLINE u128 ten_to(i32 exponent) {
  static u128 powers[GREATEST_POWER - LEAST_POWER + 1];
  u128 *power = &powers[exponent - LEAST_POWER];
  if (unlikely(!power->high)) *power = compute_power(exponent);
  return *power;
}
