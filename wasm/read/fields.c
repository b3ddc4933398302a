#include "fields.h"
#include "../simd/simd.h"
#include "../utf8.h"

INLINE bool is_octal(u8 c) { return (u8)(c - '0') < 8; }

// Reads what follows a backslash.
INLINE u8 read_escape(const u8 **cursor, const u8 *end) {
  const u8 *p = *cursor;
  u32 c = *p++;
  if (is_octal((u8)c)) {
    c -= '0';
    for (u32 i = 0; i < 2 && p < end && is_octal(*p); i++) c = c * 8 + (u32)(*p++ - '0');
  } else if (c == 'x' && p < end && hex_value(*p) >= 0) {
    c = (u32)hex_value(*p++);
    if (p < end && hex_value(*p) >= 0) c = c * 16 + (u32)hex_value(*p++);
  } else {
    c = c == 'n' ? '\n' : c == 't' ? '\t' : c == 'r' ? '\r' : c == 'b' ? '\b' : c == 'f' ? '\f' : c == 'v' ? '\v' : c;
  }
  *cursor = p;
  return (u8)c;
}

decoded decode_text_field(u8 *to, const u8 *from, u32 len) {
  const u8 *end = from + len;
  u8 *out = to;
  bool check_encoding = false;
  for (;;) {
    u32 run = copy_until(out, from, (u32)(end - from), (stop_bytes){'\\', '\\', '\\', '\\'});
    out += run;
    from += run + 1;
    if (from >= end) break;
    if (unlikely(*from == '.')) return (decoded){.fault = BAD_END_MARKER};
    u8 byte = read_escape(&from, end);
    check_encoding |= (u8)(byte - 1) >= 0x7f;
    *out++ = byte;
  }
  len = (u32)(out - to);
  return (decoded){.len = len, .fault = check_encoding && !utf8_is_valid(to, len) ? BAD_ENCODING : OK};
}

// Copies from just inside an opening quote, and returns the byte after the closing one, or NULL.
INLINE const u8 *copy_quoted(const dialect *d, u8 **to, const u8 *from, const u8 *end) {
  u8 quote = d->quote, escape = d->escape;
  for (u8 *out = *to;;) {
    u32 run = copy_until(out, from, (u32)(end - from), (stop_bytes){quote, escape, quote, escape});
    out += run;
    from += run;
    if (from == end) return NULL;
    u8 byte = *from++;
    if (byte == escape && from < end && (*from == quote || *from == escape)) {
      byte = *from++;
    } else if (byte == quote) {
      *to = out;
      return from;
    }
    *out++ = byte;
  }
}

decoded decode_csv_field(const dialect *d, u8 *to, const u8 *from, u32 len) {
  const u8 *end = from + len;
  u8 *out = to;
  while (from < end) {
    if (*from == d->quote) {
      if (!(from = copy_quoted(d, &out, from + 1, end))) return (decoded){.fault = OPEN_QUOTE};
    } else {
      u32 run = copy_until(out, from, (u32)(end - from), (stop_bytes){d->quote, d->quote, d->quote, d->quote});
      out += run;
      from += run;
    }
  }
  return (decoded){.len = (u32)(out - to)};
}

decoded decode_spreadsheet_field(const dialect *d, u8 *to, const u8 *from, u32 len) {
  const u8 *p = from, *end = from + len;
  while (d->space_after_delimiter && p < end && *p == ' ') p++;
  bool quoted = *p == d->quote;
  if (quoted) {
    u8 *out = to;
    for (;;) {
      if (!(p = copy_quoted(d, &out, p + 1, end))) return (decoded){.fault = OPEN_QUOTE};
      if (p == end || *p != d->quote) break;
      *out++ = d->quote; // People double a quote even where a backslash is the escape.
    }
    while (p < end && *p == ' ') p++;
    if (likely(p == end)) return (decoded){.len = (u32)(out - to)};
    // Over several lines, the quote that seemed to close this field more likely opens another.
    if (find_stop(from, len, (stop_bytes){'\n', '\r', '\n', '\r'}) < len) return (decoded){.fault = OPEN_QUOTE};
  }
  memcpy(to, from, len);
  return (decoded){.len = len, .stray_quote = quoted};
}

NOINLINE decoded decode_backslashed_field(const dialect *d, u8 *to, const u8 *from, u32 len) {
  const u8 *p = from, *end = from + len;
  bool quoted = len && *p == d->quote;
  u8 *out = to;
  for (p += quoted; p < end;) {
    u8 byte = *p++;
    if (quoted && byte == d->quote) {
      if (p == end) return (decoded){.len = (u32)(out - to)};
      if (*p++ != byte) return decode_spreadsheet_field(d, to, from, len);
    } else if (byte == '\\' && p < end) {
      u8 next = *p;
      if (next == '0') return (decoded){.fault = BAD_ENCODING};
      bool is_literal = next == byte || next == d->quote || next == d->delimiter || next == '\n' || next == '\r';
      if (is_literal || next == 'n' || next == 'r' || next == 't') byte = is_literal ? *p++ : read_escape(&p, end);
    }
    *out++ = byte;
  }
  return (decoded){.len = (u32)(out - to), .fault = quoted ? OPEN_QUOTE : OK};
}
