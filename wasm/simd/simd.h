// The operations on bytes that the kernels share. vector.h implements them with SIMD128, and scalar.h as plain byte
// loops. That scalar twin is the readable definition, and builds natively under sanitizers.
//
// An operation may read and write up to PADDING bytes past the lengths it is given.
#pragma once

#include "../base.h"

// One bit for each of 64 bytes.
typedef struct {
  u64 separators; // Delimiters and line feeds.
  bool plain;     // No quote, escape or CR is in the block, and the masks below may be unset.
  u64 returns;
  u64 quotes;
  u64 escapes;
} block_masks;

// Four bytes to stop at. Repeat one to name fewer.
typedef struct {
  u8 a, b, c, d;
} stop_bytes;

#ifdef __wasm_simd128__
#include "vector.h"
#else
#include "scalar.h"
#endif

INLINE i32 int32_at(const u8 *p) {
  i32 value;
  memcpy(&value, p, 4);
  return value;
}

INLINE i64 int64_at(const u8 *p) {
  i64 value;
  memcpy(&value, p, 8);
  return value;
}

// Copies `len` bytes, and up to 64 more. The usual value takes no loop, and no branch on its length.
INLINE void copy_value(u8 *to, const u8 *from, i32 len) {
  word16 first = word_load(from), second = word_load(from + 16);
  word_store(to, first);
  word_store(to + 16, second);
  if (likely(len <= 32)) return;
  for (i32 i = 32; i < len; i += 64) {
#pragma GCC unroll 4
    for (i32 part = 0; part < 64; part += 16) word_store(to + i + part, word_load(from + i + part));
  }
}

// A value or a NULL after its length, as binary COPY and arrays have it. Returns the end.
INLINE u8 *put_field(u8 *to, span value) {
  u32 null_bits = (u32)(value.len >> 31), length = (u32)value.len << 24 | null_bits;
  memcpy(to, &length, 4);
  word_store(to + 4, word_load(value.at));
  word_store(to + 20, word_load(value.at + 16));
  if (unlikely(value.len > 32)) {
    store_be32(to, (u32)value.len);
    copy_value(to + 36, value.at + 32, value.len - 32);
  }
  return to + ((u32)value.len + 4 - null_bits);
}
