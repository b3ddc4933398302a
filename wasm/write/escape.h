// The two output kernels. Each copies clean runs whole, and stops only at a byte that needs work.
// `to` needs room for 2 * len + 2 bytes, and the end is returned.
#pragma once

#include "../dialect.h"
#include "../simd/simd.h"

u8 *escape_text_rest(u8 *to, const u8 *from, const u8 *end, u8 delimiter);
u8 *quote_csv(u8 *to, const u8 *from, u32 len, u8 quote, u8 escape);

INLINE u8 *escape_text(const dialect *d, u8 *to, const u8 *from, u32 len) {
  u32 run = copy_until_control(to, from, len, '\\', d->delimiter);
  return likely(run == len) ? to + len : escape_text_rest(to + run, from + run, from + len, d->delimiter);
}

// `alone` is for the only column of a row, where \. would read as the end of the data.
INLINE u8 *escape_csv(const dialect *d, u8 *to, const u8 *from, u32 len, bool force, bool alone) {
  force |= is_null_marker(d, from, len) || (alone && len == 2 && from[0] == '\\' && from[1] == '.');
  if (likely(!force && copy_until(to, from, len, (stop_bytes){d->delimiter, d->quote, '\n', '\r'}) == len))
    return to + len;
  return quote_csv(to, from, len, d->quote, d->escape);
}

// Whether a spreadsheet that opened this cell would run it.
bool is_formula(const u8 *p, u32 len);
