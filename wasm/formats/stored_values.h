// Turns a value of Parquet or Arrow into PostgreSQL's binary form. Both store a number with its lowest byte first.
#pragma once

#include "../simd/simd.h"
#include "../types/calendar.h"
#include "../types/type.h"
#include "../utf8.h"

// Special sizes of a value. Any other size is a count of bytes.
enum { SIZE_VARIES = -1, SIZE_BIT = 0 };

// How the file stores a value, where the kind alone does not say. src/formats/columnar/nodes.ts has the same order.
typedef enum {
  STORED_PLAINLY,
  STORED_UNSIGNED,
  STORED_BIG_ENDIAN, // A decimal in a byte array.
  STORED_MILLIS,
  STORED_MICROS,
  STORED_NANOS,
  STORED_SECONDS,
  STORED_INTEGER,     // One with a sign, which becomes a float8.
  STORED_DAYS_MILLIS, // Arrow's interval of eight bytes.
  STORAGE_COUNT,
} storage;

// The conversions that fill most files, each of which takes a few instructions.
typedef enum {
  FAST_NONE,
  FAST_SWAP4,
  FAST_SWAP8,
  FAST_INT2,
  FAST_INT8,
  FAST_BOOL,
  FAST_DATE,
  FAST_MICROS,
  FAST_NANOS,
  FAST_DECIMAL,
  FAST_TEXT,
  FAST_BYTES,
} fast_path;

// A convention of the program that wrote the file. src/formats/columnar/nodes.ts has the same order.
typedef enum {
  CONVENTION_NONE,
  CONVENTION_NUMPY_MISSING,   // NaN in a float, and the least number in a time, stand for NULL.
  CONVENTION_LEGACY_CALENDAR, // Spark's, which is Julian before 1582, and has other offsets before 1900.
} convention;

typedef struct {
  kind kind;
  storage storage;
  convention convention;
  i32 scale;
  fast_path fast;
} value_type;

#define MAX_DECIMAL_SCALE 1000
// Days from 1970 to 2000.
#define UNIX_DAYS 10957
// The most that put_fast writes for a value that it does not copy.
#define MAX_FAST_BYTES 20

// The two values that a bit stands for, as bytes.
extern const u8 boolean_bytes[2 + PADDING];

// Sets `fast`. False if values of that size cannot be of this type, which the functions below rely on.
bool value_type_prepare(value_type *t, i32 size);

// Of 1, 2, 4 or 8 bytes, in a padded buffer.
INLINE i64 integer_at(const u8 *p, u32 size, bool is_unsigned) {
  u32 spare = 64 - 8 * size;
  u64 high = (u64)int64_at(p) << spare;
  return is_unsigned ? (i64)(high >> spare) : (i64)high >> spare;
}

// Stores the low `size` bytes, highest first. It always writes eight bytes.
INLINE i32 put_swapped(u8 *to, u64 value, u32 size) {
  value <<= 64 - 8 * size;
#ifdef __wasm_simd128__
  // WebAssembly swaps bytes only in a vector.
  typedef u8 bytes __attribute__((vector_size(16)));
  typedef u64 halves __attribute__((vector_size(16)));
  bytes all = (bytes)(halves){value, value};
  value = ((halves)__builtin_shufflevector(all, all, 7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8))[0];
#else
  value = __builtin_bswap64(value);
#endif
  memcpy(to, &value, 8);
  return (i32)size;
}

i32 put_small_decimal(const value_type *t, span value, u8 *to);

// Writes a usual value's binary form, and returns its length. With -1, the value needs append_converted.
// It copies no more than `room` bytes.
INLINE i32 put_fast(fast_path path, const value_type *t, span value, u8 *to, i32 room) {
  i64 n = int64_at(value.at);
  switch (path) {
  case FAST_SWAP4: return put_swapped(to, (u64)n, 4);
  case FAST_SWAP8: return put_swapped(to, (u64)n, 8);
  case FAST_INT2: n = integer_at(value.at, (u32)value.len, false); return n == (i16)n ? put_swapped(to, (u64)n, 2) : -1;
  case FAST_INT8: return put_swapped(to, (u64)(i32)n, 8);
  case FAST_BOOL: return *to = *value.at != 0, 1;
  case FAST_DATE:
    n = (i64)(i32)n - UNIX_DAYS;
    return n >= FIRST_DAY && n < END_OF_DATES ? put_swapped(to, (u64)n, 4) : -1;
  case FAST_NANOS:
    if (n % 1000) return -1;
    n /= 1000;
    __attribute__((fallthrough));
  case FAST_MICROS:
    // Some 4,500 years on either side of 1970.
    return (u64)n + (1ull << 57) < 1ull << 58 ? put_swapped(to, (u64)(n - UNIX_DAYS * DAY), 8) : -1;
  case FAST_DECIMAL: return put_small_decimal(t, value, to);
  case FAST_TEXT:
    if (ascii_prefix(value.at, (u32)value.len) < (u32)value.len && !utf8_is_valid(value.at, (u32)value.len)) return -1;
    __attribute__((fallthrough));
  case FAST_BYTES: return value.len <= room ? copy_bytes(to, value.at, (u32)value.len), value.len : -1;
  default: return -1;
  }
}

// For a type that has a convention: whether the convention gives this value another meaning.
bool has_other_meaning(const value_type *t, span value);

// For any value. Sets `*rounded` if it had nanoseconds, which PostgreSQL does not keep.
fault append_converted(const value_type *t, span value, buffer *out, bool *rounded);

// Appends the text of a value that is in binary form.
fault append_text(kind k, const u8 *binary, u32 len, buffer *out);

// The same for an array of at most one dimension, as assembler.h makes them.
void append_array_text(kind k, const u8 *binary, buffer *out, buffer *element);
