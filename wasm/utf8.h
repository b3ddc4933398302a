// Checks UTF-8, and converts to and from it.
#pragma once

#include "base.h"

// How many bytes at the start are whole characters that PostgreSQL accepts: UTF-8, and not zero.
u32 utf8_valid_prefix(const u8 *p, u32 len);

INLINE bool utf8_is_valid(const u8 *p, u32 len) { return utf8_valid_prefix(p, len) == len; }

// The bytes in the first `count` characters of valid text, or `len` if it has fewer.
u32 utf8_skip(const u8 *p, u32 len, u32 count);

void utf8_append(buffer *out, u32 code_point);

// From a single-byte encoding. For each byte from 128 on, `table` has up to three bytes of UTF-8 and then
// their count. `to` needs room for 3 * len bytes. Returns how many were written.
u32 utf8_from_table(u8 *to, const u8 *from, u32 len, const u8 table[128][4]);

// For valid text. `to` needs room for 2 * len bytes. Returns how many units were written.
u32 utf8_to_utf16(u8 *to, const u8 *from, u32 len);
