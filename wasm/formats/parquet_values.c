#include "parquet_values.h"
#include "../simd/simd.h"
#include "../types/calendar.h"
#include "../utf8.h"
#include "parquet_pages.h"

// Days from 1970, and from the start of the Julian count, to 2000.
#define UNIX_DAYS 10957
#define JULIAN_DAYS 2451545

// Parquet's widest decimal in use has 32 bytes.
#define MAX_DECIMAL_BYTES 64

COLD bool value_type_fits(const value_type *t, i32 size) {
  bool whole = size == 4 || size == 8;
  switch (t->kind) {
  case KIND_BOOL: return size == SIZE_BIT;
  case KIND_INT2:
  case KIND_INT4:
  case KIND_DATE: return size == 4;
  case KIND_INT8:
  case KIND_TIME: return whole;
  case KIND_FLOAT4: return size == 2 || size == 4;
  case KIND_FLOAT8: return size == 8;
  case KIND_NUMERIC: return t->scale <= MAX_DECIMAL_SCALE && (t->storage == STORED_BIG_ENDIAN || whole);
  case KIND_TIMESTAMP:
  case KIND_TIMESTAMPTZ:
  case KIND_INTERVAL: return size == 8 || size == 12;
  case KIND_UUID: return size == 16;
  default: return size >= SIZE_VARIES && (t->kind == KIND_TEXT || t->kind == KIND_JSON || t->kind == KIND_BYTEA);
  }
}

INLINE i32 int32_at(const u8 *p) { return (i32)__builtin_bswap32(load_be32(p)); }
INLINE i64 int64_at(const u8 *p) { return (i64)__builtin_bswap64(load_be64(p)); }

INLINE i64 whole_number(const value_type *t, span value) {
  if (value.len == 8) return int64_at(value.at);
  return t->storage == STORED_UNSIGNED ? (i64)(u32)int32_at(value.at) : int32_at(value.at);
}

INLINE fault put32(buffer *out, u32 value) { return store_be32(buffer_room(out, 4), value), out->len += 4, OK; }
INLINE fault put64(buffer *out, u64 value) { return store_be64(buffer_room(out, 8), value), out->len += 8, OK; }

// A decimal is a whole number in two's complement, to be divided by ten to the scale.
OUTLINE static fault append_numeric(const value_type *t, span value, buffer *out) {
  if (value.len < 1 || value.len > MAX_DECIMAL_BYTES) return OUT_OF_RANGE;
  u32 len = (u32)value.len, count = (len + 3) / 4, limbs[MAX_DECIMAL_BYTES / 4 + 1];
  bool big_endian = t->storage == STORED_BIG_ENDIAN;
  bool negative = t->storage != STORED_UNSIGNED && value.at[big_endian ? 0 : len - 1] >= 0x80;

  // Its size, times what makes the fraction a whole count of PostgreSQL's groups of four digits.
  u64 factor = powers_of_ten[-t->scale & 3], carry = negative ? factor : 0;
  for (u32 i = 0; i < count; i++, carry >>= 32) {
    u32 limb = 0;
    for (u32 at = min_u32(4 * i + 4, len); at-- > 4 * i;)
      limb = limb << 8 | (u8)(value.at[big_endian ? len - 1 - at : at] ^ -negative);
    carry += limb * factor;
    limbs[i] = (u32)carry;
  }
  limbs[count++] = (u32)carry;

  u16 groups[MAX_DECIMAL_BYTES];
  u32 found = 0, lowest = 0;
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
  while (lowest < found && !groups[lowest]) lowest++;

  u8 *to = buffer_room(out, 8 + 2 * found);
  store_be16(to, found - lowest);
  store_be16(to + 2, found ? found - 1 - (t->scale + 3) / 4 : 0);
  store_be16(to + 4, negative ? 0x4000 : 0);
  store_be16(to + 6, t->scale);
  for (to += 8; found > lowest; to += 2) store_be16(to, groups[--found]);
  buffer_end_at(out, to);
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

OUTLINE static fault append_timestamp(const value_type *t, span value, buffer *out, bool *rounded) {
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

fault append_converted(const value_type *t, span value, buffer *out, bool *rounded) {
  i64 n;
  switch (t->kind) {
  case KIND_INT2: n = int32_at(value.at); return n == (i16)n ? append_be16(out, (u32)n), OK : OUT_OF_RANGE;
  case KIND_INT8: return put64(out, (u64)whole_number(t, value));
  case KIND_FLOAT4: return put32(out, widen_half((u32)value.at[1] << 8 | value.at[0]));
  case KIND_NUMERIC: return append_numeric(t, value, out);
  case KIND_DATE:
    n = int32_at(value.at);
    if (n == INT32_MAX || n <= -INT32_MAX) return put32(out, (u32)(n < 0 ? INT32_MIN : INT32_MAX));
    return n - UNIX_DAYS < FIRST_DAY || n - UNIX_DAYS >= END_OF_DATES ? DATETIME_RANGE
                                                                      : put32(out, (u32)(n - UNIX_DAYS));
  case KIND_TIME:
    n = whole_number(t, value);
    return to_micros(t->storage, &n, rounded) && n >= 0 && n <= DAY ? put64(out, (u64)n) : DATETIME_RANGE;
  case KIND_TIMESTAMP:
  case KIND_TIMESTAMPTZ: return append_timestamp(t, value, out, rounded);
  case KIND_INTERVAL:
    if (value.len == 8) {
      // Arrow's duration, which has no days or months.
      n = int64_at(value.at);
      return to_micros(t->storage, &n, rounded) ? put64(out, (u64)n), put64(out, 0) : DATETIME_RANGE;
    }
    // Months, days and milliseconds, none with a sign.
    if (int32_at(value.at) < 0 || int32_at(value.at + 4) < 0) return DATETIME_RANGE;
    put64(out, 1000 * (u64)(u32)int32_at(value.at + 8));
    put32(out, (u32)int32_at(value.at + 4));
    return put32(out, (u32)int32_at(value.at));
  default:
    if (t->kind <= KIND_JSON && !utf8_is_valid(value.at, (u32)value.len)) return BAD_ENCODING;
    copy_bytes(buffer_room(out, (u32)value.len), value.at, (u32)value.len);
    out->len += (u32)value.len;
    return OK;
  }
}

// Not by way of kernels_of, which would bring every parser into this module.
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
