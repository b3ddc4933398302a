#include "stored_values.h"
#include "../types/digits.h"

// Days from the start of the Julian count to 2000.
#define JULIAN_DAYS 2451545
#define MILLIS_IN_DAY 86400000

// The widest decimal in use has 32 bytes.
#define MAX_DECIMAL_BYTES 64

const u8 boolean_bytes[2 + PADDING] = {0, 1};

static bool value_type_fits(const value_type *t, i32 size) {
  bool wide = size == 4 || size == 8, whole = wide || size == 1 || size == 2;
  switch (t->kind) {
  case KIND_BOOL: return size == SIZE_BIT || size == 1;
  case KIND_INT2:
  case KIND_INT4: return whole && size < 8;
  case KIND_INT8: return whole;
  case KIND_DATE:
  case KIND_TIME: return wide;
  case KIND_FLOAT4: return size == 2 || size == 4;
  case KIND_FLOAT8: return size == 8 || (whole && t->storage == STORED_INTEGER);
  case KIND_NUMERIC:
    return t->scale >= -MAX_DECIMAL_SCALE && t->scale <= MAX_DECIMAL_SCALE &&
           (t->storage == STORED_BIG_ENDIAN || whole || size == 16 || size == 32);
  case KIND_TIMESTAMP:
  case KIND_TIMESTAMPTZ: return size == 8 || size == 12;
  case KIND_INTERVAL: return wide || size == 12 || size == 16;
  case KIND_UUID: return size == 16;
  default: return size >= SIZE_VARIES && (t->kind == KIND_TEXT || t->kind == KIND_JSON || t->kind == KIND_BYTEA);
  }
}

static fast_path fast_path_of(const value_type *t, i32 size) {
  bool plain = t->storage == STORED_PLAINLY;
  switch (t->kind) {
  case KIND_BOOL: return FAST_BOOL;
  case KIND_INT2: return plain ? FAST_INT2 : FAST_NONE;
  case KIND_INT4:
  case KIND_FLOAT4: return plain && size == 4 ? FAST_SWAP4 : FAST_NONE;
  case KIND_INT8:
  case KIND_FLOAT8: return !plain || size < 4 ? FAST_NONE : size == 8 ? FAST_SWAP8 : FAST_INT8;
  case KIND_DATE: return size == 4 ? FAST_DATE : FAST_NONE;
  case KIND_TIMESTAMP:
  case KIND_TIMESTAMPTZ:
    if (size != 8) return FAST_NONE;
    return t->storage == STORED_MICROS ? FAST_MICROS : t->storage == STORED_NANOS ? FAST_NANOS : FAST_NONE;
  case KIND_NUMERIC:
    return (plain || t->storage == STORED_BIG_ENDIAN) && size > 0 && size <= 16 ? FAST_DECIMAL : FAST_NONE;
  case KIND_TEXT:
  case KIND_JSON: return FAST_TEXT;
  case KIND_BYTEA:
  case KIND_UUID: return FAST_BYTES;
  default: return FAST_NONE;
  }
}

COLD bool value_type_prepare(value_type *t, i32 size) {
  t->fast = fast_path_of(t, size);
  return value_type_fits(t, size);
}

INLINE i64 whole_number(const value_type *t, span value) {
  return integer_at(value.at, (u32)value.len, t->storage == STORED_UNSIGNED);
}

INLINE fault put32(buffer *out, u32 value) { return store_be32(buffer_room(out, 4), value), out->len += 4, OK; }
INLINE fault put64(buffer *out, u64 value) { return store_be64(buffer_room(out, 8), value), out->len += 8, OK; }

// What makes a decimal's fraction a whole count of PostgreSQL's groups of four digits.
INLINE u64 group_factor(const value_type *t) { return powers_of_ten[-t->scale & 3]; }

// `groups` has the lowest first, and ends with one that is not 0. Returns the length.
INLINE i32 put_groups(const value_type *t, bool negative, const u16 *groups, u32 count, u8 *to) {
  u32 lowest = 0;
  while (lowest < count && !groups[lowest]) lowest++;
  u16 weight = (u16)(count ? (i32)count - 1 - ((t->scale + 3) >> 2) : 0), scale = (u16)(t->scale < 0 ? 0 : t->scale);
  i32 len = put_swapped(to, (u64)(count - lowest) << 48 | (u64)weight << 32 | (u64)negative << 30 | scale, 8);
  for (; count > lowest; len += 2) store_be16(to + len, groups[--count]);
  return len;
}

// For a value of at most 16 bytes, that has up to 16 digits.
i32 put_small_decimal(const value_type *t, span value, u8 *to) {
  i64 n;
  if (t->storage == STORED_BIG_ENDIAN) {
    n = (int8_t)*value.at;
    for (i32 i = 1; i < value.len; i++) {
      if ((u64)n + (1ull << 54) >= 1ull << 55) return -1;
      n = n * 256 + value.at[i];
    }
  } else {
    n = integer_at(value.at, min_u32((u32)value.len, 8), false);
    if (value.len == 16 && int64_at(value.at + 8) != n >> 63) return -1;
  }
  u64 size = n < 0 ? -(u64)n : (u64)n;
  if (size >= 10000000000000000) return -1;
  u16 groups[5];
  u32 count = 0;
  for (size *= group_factor(t); size > UINT32_MAX; size /= 10000) groups[count++] = (u16)(size % 10000);
  for (u32 rest = (u32)size; rest; rest /= 10000) groups[count++] = (u16)(rest % 10000);
  return put_groups(t, n < 0, groups, count, to);
}

// A decimal is a whole number in two's complement, to be divided by ten to the scale.
NOINLINE static fault append_numeric(const value_type *t, span value, buffer *out) {
  if (value.len < 1 || value.len > MAX_DECIMAL_BYTES) return OUT_OF_RANGE;
  u32 len = (u32)value.len, count = (len + 3) / 4, limbs[MAX_DECIMAL_BYTES / 4 + 1];
  bool big_endian = t->storage == STORED_BIG_ENDIAN;
  bool negative = t->storage != STORED_UNSIGNED && value.at[big_endian ? 0 : len - 1] >= 0x80;

  u64 factor = group_factor(t), carry = negative ? factor : 0;
  for (u32 i = 0; i < count; i++, carry >>= 32) {
    u32 limb = 0;
    for (u32 at = min_u32(4 * i + 4, len); at-- > 4 * i;)
      limb = limb << 8 | (u8)(value.at[big_endian ? len - 1 - at : at] ^ -negative);
    carry += limb * factor;
    limbs[i] = (u32)carry;
  }
  limbs[count++] = (u32)carry;

  u16 groups[MAX_DECIMAL_BYTES];
  u32 found = 0;
  for (;;) {
    while (count && !limbs[count - 1]) count--;
    if (!count) break;
    u64 rest = 0;
    if (count == 1) {
      for (; limbs[0]; limbs[0] /= 10000) groups[found++] = (u16)(limbs[0] % 10000);
      break;
    }
    for (u32 i = count; i--; rest %= 10000) limbs[i] = (u32)((rest = rest << 32 | limbs[i]) / 10000);
    groups[found++] = (u16)rest;
  }
  u8 *to = buffer_room(out, 8 + 2 * found);
  out->len += (u32)put_groups(t, negative, groups, found, to);
  return OK;
}

// Every float16 is a float4.
static u32 widen_half(u32 half) {
  u32 sign = half >> 15 << 31, exponent = half >> 10 & 31, fraction = half & 0x3ff, bits;
  if (exponent) return sign | (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13;
  float small = (float)fraction * 0x1p-24f;
  memcpy(&bits, &small, 4);
  return sign | bits;
}

static bool to_micros(storage unit, i64 *time, bool *rounded) {
  if (unit == STORED_SECONDS) return !__builtin_mul_overflow(*time, 1000000, time);
  if (unit == STORED_MILLIS) return !__builtin_mul_overflow(*time, 1000, time);
  if (unit != STORED_NANOS) return true;
  i64 rest = *time % 1000;
  *rounded |= rest != 0;
  *time = *time / 1000 + (rest >= 500) - (rest < -500);
  return true;
}

NOINLINE static fault append_timestamp(const value_type *t, span value, buffer *out, bool *rounded) {
  i64 time = int64_at(value.at);
  if (value.len == 12) {
    // Nanoseconds into a Julian day. Spark lets its sum wrap for the latest years, so this wraps back.
    to_micros(STORED_NANOS, &time, rounded);
    time = (i64)((u64)time + (u64)((i64)int32_at(value.at + 8) - JULIAN_DAYS) * DAY);
  } else if (time == INT64_MAX || time <= -INT64_MAX) {
    // The infinities, as DuckDB writes them.
    return put64(out, (u64)(time < 0 ? INT64_MIN : INT64_MAX));
  } else if (!to_micros(t->storage, &time, rounded) || __builtin_sub_overflow(time, UNIX_DAYS * DAY, &time)) {
    return DATETIME_RANGE;
  }
  return timestamp_in_range(time) ? put64(out, (u64)time) : DATETIME_RANGE;
}

bool has_other_meaning(const value_type *t, span value) {
  // Days from 1970 back to 15 October 1582, and to 1900.
  enum { GREGORIAN_START = -141427, ZONES_START = -25567 };
  i64 n = int64_at(value.at);
  bool rounded = false;
  if (t->kind == KIND_FLOAT4) return value.len == 4 && (n & INT32_MAX) > 0x7f800000;
  if (t->kind == KIND_FLOAT8) return (n & INT64_MAX) > 0x7ff0000000000000;
  if (t->convention == CONVENTION_NUMPY_MISSING) return value.len == 8 && n == INT64_MIN;
  if (t->kind == KIND_DATE) return (i32)n < GREGORIAN_START;
  if (value.len == 12) return (u32)int32_at(value.at + 8) < JULIAN_DAYS - UNIX_DAYS + ZONES_START;
  return to_micros(t->storage, &n, &rounded) && n < ZONES_START * DAY;
}

static fault append_date(span value, buffer *out) {
  i64 days = int32_at(value.at);
  if (value.len == 8) {
    // Arrow's date64 counts the milliseconds of whole days. A time of day would be lost.
    if (int64_at(value.at) % MILLIS_IN_DAY) return DATETIME_RANGE;
    days = int64_at(value.at) / MILLIS_IN_DAY;
  } else if (days == INT32_MAX || days <= -INT32_MAX) {
    return put32(out, (u32)(days < 0 ? INT32_MIN : INT32_MAX));
  }
  days -= UNIX_DAYS;
  return days < FIRST_DAY || days >= END_OF_DATES ? DATETIME_RANGE : put32(out, (u32)days);
}

static fault append_interval(const value_type *t, span value, buffer *out, bool *rounded) {
  i32 months = int32_at(value.at), days = int32_at(value.at + 4);
  i64 time = 0;
  if (value.len == 4) {
    days = 0;
  } else if (value.len == 16) {
    time = int64_at(value.at + 8);
    to_micros(STORED_NANOS, &time, rounded);
  } else if (value.len == 12) {
    // Parquet's own ends with milliseconds, and none of its parts has a sign.
    if (months < 0 || days < 0) return DATETIME_RANGE;
    time = 1000 * (i64)(u32)int32_at(value.at + 8);
  } else if (t->storage == STORED_DAYS_MILLIS) {
    time = 1000 * (i64)days, days = months, months = 0;
  } else {
    // A duration.
    time = int64_at(value.at), days = months = 0;
    if (!to_micros(t->storage, &time, rounded)) return DATETIME_RANGE;
  }
  put64(out, (u64)time);
  put32(out, (u32)days);
  return put32(out, (u32)months);
}

static u64 bits_of(double number) {
  u64 bits;
  memcpy(&bits, &number, 8);
  return bits;
}

fault append_converted(const value_type *t, span value, buffer *out, bool *rounded) {
  i64 n;
  switch (t->kind) {
  case KIND_BOOL: return buffer_append_byte(out, *value.at != 0), OK;
  case KIND_INT2: n = whole_number(t, value); return n == (i16)n ? append_be16(out, (u32)n), OK : OUT_OF_RANGE;
  case KIND_INT4: return put32(out, (u32)whole_number(t, value));
  case KIND_INT8: return put64(out, (u64)whole_number(t, value));
  case KIND_FLOAT4: return put32(out, value.len == 2 ? widen_half((u16)int32_at(value.at)) : (u32)int32_at(value.at));
  case KIND_FLOAT8:
    n = whole_number(t, value);
    return put64(out, t->storage == STORED_INTEGER ? bits_of((double)n) : (u64)n);
  case KIND_NUMERIC: return append_numeric(t, value, out);
  case KIND_DATE: return append_date(value, out);
  case KIND_TIME:
    n = whole_number(t, value);
    return to_micros(t->storage, &n, rounded) && n >= 0 && n <= DAY ? put64(out, (u64)n) : DATETIME_RANGE;
  case KIND_TIMESTAMP:
  case KIND_TIMESTAMPTZ: return append_timestamp(t, value, out, rounded);
  case KIND_INTERVAL: return append_interval(t, value, out, rounded);
  default:
    if (t->kind <= KIND_JSON && !utf8_is_valid(value.at, (u32)value.len)) return BAD_ENCODING;
    copy_bytes(buffer_room(out, (u32)value.len), value.at, (u32)value.len);
    out->len += (u32)value.len;
    return OK;
  }
}

// Has its own table, with only the types that Parquet and Arrow are read as.
fault append_text(kind k, const u8 *binary, u32 len, buffer *out) {
  static kernel *const printers[KIND_COUNT] = {
      [KIND_BYTEA] = print_bytea,       [KIND_BOOL] = print_bool,
      [KIND_INT2] = print_int,          [KIND_INT4] = print_int,
      [KIND_INT8] = print_int,          [KIND_FLOAT4] = print_float,
      [KIND_FLOAT8] = print_float,      [KIND_UUID] = print_uuid,
      [KIND_NUMERIC] = print_numeric,   [KIND_DATE] = print_date,
      [KIND_TIME] = print_time,         [KIND_TIMESTAMP] = print_timestamp,
      [KIND_INTERVAL] = print_interval, [KIND_TIMESTAMPTZ] = print_timestamp,
  };
  static const server any = {.version = 18, .utc = true};
  if (k == KIND_FLOAT8) {
    // PostgreSQL gives 16 digits an exponent. But they are exact, and pandas keeps ids in doubles once one is missing.
    double number;
    u8 whole[8 + PADDING];
    memcpy(&number, &(u64){load_be64(binary)}, 8);
    double size = __builtin_fabs(number);
    if (size >= 1e15 && size < 1e16 && number == __builtin_trunc(number))
      return store_be64(whole, (u64)(i64)number), append_text(KIND_INT8, whole, 8, out);
  }
  if (printers[k]) return printers[k](&(type){.kind = k, .modifier = -1, .server = &any}, binary, len, out);
  return buffer_append(out, binary, len), OK;
}

void append_array_text(kind k, const u8 *binary, buffer *out, buffer *element) {
  buffer_append_byte(out, '{');
  const u8 *at = binary + 20;
  for (u32 left = load_be32(binary) ? load_be32(binary + 12) : 0; left; left--) {
    i32 len = (i32)load_be32(at);
    at += 4;
    element->len = 0;
    if (len < 0) {
      buffer_append_text(out, "NULL");
    } else if (k >= KIND_BOOL && k <= KIND_UUID) {
      append_text(k, at, (u32)len, out);
    } else {
      append_text(k, at, (u32)len, element);
      buffer_append_byte(out, '"');
      for (u32 i = 0; i < element->len; i++) {
        if (element->data[i] == '"' || element->data[i] == '\\') buffer_append_byte(out, '\\');
        buffer_append_byte(out, element->data[i]);
      }
      buffer_append_byte(out, '"');
    }
    if (len > 0) at += len;
    if (left > 1) buffer_append_byte(out, ',');
  }
  buffer_append_byte(out, '}');
}
