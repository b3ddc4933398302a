// Integer names, byte order and the growable buffer that every other file uses.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;

#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline, minsize))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

#ifndef __clang__
#undef COLD
#define COLD __attribute__((cold, noinline))
#endif

// Kernels may read and overwrite this many bytes past the end of any buffer.
#define PADDING 128

// A value's bytes, borrowed from a padded buffer. A negative length is NULL.
typedef struct {
  const u8 *at;
  i32 len;
} span;

#define NULL_SPAN ((span){NULL, -1})

typedef struct {
  u8 *data;
  u32 len;
  u32 capacity;
#ifdef FUZZING
  u8 *fenced; // What `data` was when the fence was last set,
  u32 fence;  // and the fence's offset in it.
#endif
} buffer;

// Lets AddressSanitizer see past the room that was asked for: wasm/test/fence.c.
void move_fence(buffer *b, u32 to);

// None of these returns when memory runs out: JavaScript fails the calls in progress and starts a new instance.
void *allocate_zeroed(size_t size);
void buffer_grow(buffer *b, u64 more);
void buffer_free(buffer *b);
void buffer_append(buffer *b, const void *bytes, u32 len);
void buffer_append_text(buffer *b, const char *text);
void buffer_append_byte(buffer *b, u8 byte);

// Makes room for `more` bytes and returns where they go. Pointers into the buffer go stale.
INLINE u8 *buffer_room(buffer *b, u64 more) {
  if (unlikely(b->len + more >= b->capacity)) buffer_grow(b, more);
#ifdef FUZZING
  move_fence(b, b->len + (u32)more + PADDING);
#endif
  return b->data + b->len;
}

INLINE void buffer_end_at(buffer *b, const u8 *end) { b->len = (u32)(end - b->data); }

INLINE u32 min_u32(u32 a, u32 b) { return a < b ? a : b; }

INLINE u16 load_be16(const u8 *p) { return (u16)(p[0] << 8 | p[1]); }

INLINE u32 load_be32(const u8 *p) {
  u32 v;
  memcpy(&v, p, 4);
  return __builtin_bswap32(v);
}

// Wasm has no instruction that swaps bytes. One swizzle does the work of twenty scalar ones.
INLINE u64 swap_bytes(u64 v) {
#if defined(__wasm__) && defined(__wasm_simd128__)
  typedef i64 lanes __attribute__((vector_size(16)));
  typedef signed char bytes __attribute__((vector_size(16)));
  static const volatile bytes order = {7, 6, 5, 4, 3, 2, 1, 0};
  return (u64)((lanes)__builtin_wasm_swizzle_i8x16((bytes)(lanes){(i64)v, (i64)v}, order))[0];
#else
  return __builtin_bswap64(v);
#endif
}

INLINE u64 load_be64(const u8 *p) {
  u64 v;
  memcpy(&v, p, 8);
  return swap_bytes(v);
}

INLINE void store_be16(u8 *p, u32 v) {
  p[0] = (u8)(v >> 8);
  p[1] = (u8)v;
}

INLINE void store_be32(u8 *p, u32 v) {
  v = __builtin_bswap32(v);
  memcpy(p, &v, 4);
}

INLINE void store_be64(u8 *p, u64 v) {
  v = swap_bytes(v);
  memcpy(p, &v, 8);
}

void append_be16(buffer *b, u32 v);
void append_be32(buffer *b, u32 v);
void append_be64(buffer *b, u64 v);

INLINE bool is_digit(u8 c) { return (u8)(c - '0') < 10; }
INLINE bool is_letter(u8 c) { return (u8)((c | 0x20) - 'a') < 26; }
INLINE bool is_space(u8 c) { return c == ' ' || (u8)(c - '\t') < 5; }

// The value of a hex digit, or -1.
INLINE i32 hex_value(u8 c) {
  if (is_digit(c)) return c - '0';
  u8 letter = (u8)((c | 0x20) - 'a');
  return letter < 6 ? letter + 10 : -1;
}
