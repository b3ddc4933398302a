#include "digits.h"

const u64 powers_of_ten[20] = {
    1ull, 10ull, 100ull, 1000ull, 10000ull, 100000ull, 1000000ull, 10000000ull, 100000000ull,
    1000000000ull, 10000000000ull, 100000000000ull, 1000000000000ull, 10000000000000ull,
    100000000000000ull, 1000000000000000ull, 10000000000000000ull, 100000000000000000ull,
    1000000000000000000ull, 10000000000000000000ull};

#define ZEROS 0x3030303030303030ull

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
  return print_padded(print_unsigned(to, high), (u32)(n - high * 100000000), 8);
}

// Eight bytes at a time, with no branch on the number's length.
OUTLINE u32 take_digits(cursor *c, u64 *value) {
  const u8 *start = c->at;
  u64 sum = *value;
  for (u32 count = 8; count == 8;) {
    u64 word;
    memcpy(&word, c->at, 8);
    word ^= ZEROS;
    u64 not_digits = ((word + 0x7676767676767676ull) | word) & 0x8080808080808080ull;
    count = min_u32(not_digits ? (u32)__builtin_ctzll(not_digits) / 8 : 8, (u32)(c->end - c->at));
    if (!count) break;
    word <<= 8 * (8 - count);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffull;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffull;
    sum = sum * powers_of_ten[count] + (u32)(word * 10000 + (word >> 32));
    c->at += count;
  }
  *value = sum;
  return (u32)(c->at - start);
}
