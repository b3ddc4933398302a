// Reads and prints decimal digits, for every numeric and date kernel.
#pragma once

#include "type.h"

#define ZEROS 0x3030303030303030ull

// n / divisor by multiplication, for n under 2^27 and a divisor under 2^18. A build for size would leave the division
// in, and V8 compiles some divisions to a slow instruction.
#define QUOTIENT(n, divisor)                                                                                           \
  ((u32)((u64)(n) * ((1ull << (60 - __builtin_clz(divisor))) / (divisor) + 1) >> (60 - __builtin_clz(divisor))))

extern const u64 powers_of_ten[20];

// The eight digits of a number under 10^8, as bytes from 0 to 9, the first digit lowest.
// Each step halves every lane at once, dividing by multiplication.
INLINE u64 spread_digits(u32 n) {
  u32 first = QUOTIENT(n, 10000);
  u64 fours = first | (u64)(n - 10000 * first) << 32;
  u64 high = (fours * 10486) >> 20 & 0x0000007f0000007full;
  u64 twos = high | (fours - high * 100) << 16;
  high = (twos * 103) >> 10 & 0x000f000f000f000full;
  return high | (twos - high * 10) << 8;
}

// Prints exactly `count` digits, from 1 to 8. Like the other printers, it returns the end, and may write past it.
INLINE u8 *print_padded(u8 *to, u32 n, u32 count) {
  u64 text = (spread_digits(n) | ZEROS) >> 8 * (8 - count);
  memcpy(to, &text, 8);
  return to + count;
}

INLINE u8 *print_two(u8 *to, u32 n) {
  u32 tens = n * 103 >> 10;
  to[0] = (u8)('0' + tens);
  to[1] = (u8)('0' + n - tens * 10);
  return to + 2;
}

// Each byte of `pairs` that is under 100 becomes two digits, in itself and in the next. `places` has 15 in those bytes,
// and `shape` is the text with zeros for the digits.
INLINE u8 *print_pairs(u8 *to, u64 pairs, u64 places, u64 shape) {
  u64 tens = pairs * 103 >> 10 & places, text = shape + tens + ((pairs - 10 * tens) << 8);
  memcpy(to, &text, 8);
  return to + 8;
}

INLINE u8 *print_up_to_eight(u8 *to, u32 n) {
  u64 digits = spread_digits(n);
  u32 leading_zero_bits = (u32)__builtin_ctzll(digits | 1ull << 56) & ~7u;
  u64 text = (digits | ZEROS) >> leading_zero_bits;
  memcpy(to, &text, 8);
  return to + 8 - leading_zero_bits / 8;
}

u8 *print_unsigned(u8 *to, u64 n);

// The same, with no call for the usual number.
INLINE u8 *print_magnitude(u8 *to, u64 n) {
  return likely(n < 100000000) ? print_up_to_eight(to, (u32)n) : print_unsigned(to, n);
}

// Negates as unsigned, so that the least value survives.
INLINE u8 *print_signed(u8 *to, i64 n) {
  *to = '-';
  return print_magnitude(to + (n < 0), n < 0 ? -(u64)n : (u64)n);
}

// The digits at `p`, up to eight and to `most`, with no branch on how many there are. Returns the count.
INLINE u32 read_eight_digits(const u8 *p, u32 most, u32 *value) {
  u64 word;
  memcpy(&word, p, 8);
  word ^= ZEROS;
  u64 not_digits = ((word + 0x7676767676767676ull) | word) & 0x8080808080808080ull;
  u32 count = min_u32(not_digits ? (u32)__builtin_ctzll(not_digits) / 8 : 8, most);
  word = count ? word << 8 * (8 - count) : 0;
  word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffull;
  word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffull;
  *value = (u32)(word * 10000 + (word >> 32));
  return count;
}

// Takes a run of digits, adds them to `*value`, which may wrap, and returns how many there were.
u32 take_digits(cursor *c, u64 *value);
