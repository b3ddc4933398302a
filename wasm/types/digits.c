#include "digits.h"

const u64 powers_of_ten[20] = {1ull,
                               10ull,
                               100ull,
                               1000ull,
                               10000ull,
                               100000ull,
                               1000000ull,
                               10000000ull,
                               100000000ull,
                               1000000000ull,
                               10000000000ull,
                               100000000000ull,
                               1000000000000ull,
                               10000000000000ull,
                               100000000000000ull,
                               1000000000000000ull,
                               10000000000000000ull,
                               100000000000000000ull,
                               1000000000000000000ull,
                               10000000000000000000ull};

INLINE u8 *print_up_to_eight(u8 *to, u32 n) {
  u64 digits = spread_digits(n);
  u32 leading_zero_bits = (u32)__builtin_ctzll(digits | 1ull << 56) & ~7u;
  u64 text = (digits | ZEROS) >> leading_zero_bits;
  memcpy(to, &text, 8);
  return to + 8 - leading_zero_bits / 8;
}

OUTLINE u8 *print_unsigned(u8 *to, u64 n) {
  if (n < 100000000) return print_up_to_eight(to, (u32)n);
  u64 high = n / 100000000;
  if (high < 100) {
    u32 tens = (u32)high * 103 >> 10;
    *to = (u8)('0' + tens);
    to += tens > 0;
    *to++ = (u8)('0' + high - tens * 10);
  } else {
    to = print_unsigned(to, high);
  }
  return print_padded(to, (u32)(n - high * 100000000), 8);
}

OUTLINE u32 take_digits(cursor *c, u64 *value) {
  const u8 *start = c->at, *at = start;
  u64 sum = *value;
  for (u32 count = 8, part; count == 8; at += count) {
    count = read_eight_digits(at, (u32)(c->end - at), &part);
    sum = sum * powers_of_ten[count] + part;
  }
  *value = sum;
  c->at = at;
  return (u32)(at - start);
}
