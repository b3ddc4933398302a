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

NOINLINE u8 *print_unsigned(u8 *to, u64 n) {
  if (n < 100000000) return print_up_to_eight(to, (u32)n);
  u64 high = n / 100000000;
  if (likely(high < 100000000)) {
    to = print_up_to_eight(to, (u32)high);
  } else {
    u64 top = high / 100000000;
    to = print_padded(print_up_to_eight(to, (u32)top), (u32)(high - top * 100000000), 8);
  }
  return print_padded(to, (u32)(n - high * 100000000), 8);
}

NOINLINE u32 take_digits(cursor *c, u64 *value) {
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
