#include "escape.h"

INLINE u8 *escape_text(u8 *to, const u8 *from, u32 len, u8 delimiter) {
  for (const u8 *end = from + len;; to += 2) {
    u32 run = copy_until_control(to, from, (u32)(end - from), '\\', delimiter);
    to += run;
    if ((from += run) == end) return to;
    u8 byte = *from++, control = (u8)(byte - '\b');
    to[0] = '\\';
    to[1] = control < 6 ? (u8) "btnvfr"[control] : byte;
  }
}

INLINE u8 *quote_csv(u8 *to, const u8 *from, u32 len, u8 quote, u8 escape) {
  const u8 *end = from + len;
  *to++ = quote;
  for (;;) {
    u32 run = copy_until(to, from, (u32)(end - from), (stop_bytes){quote, escape, quote, escape});
    to += run;
    if ((from += run) == end) break;
    *to++ = escape;
    *to++ = *from++;
  }
  *to++ = quote;
  return to;
}

OUTLINE u8 *write_escaped(const dialect *d, buffer *out, span cell, bool force_quote, bool alone) {
  const u8 *from = cell.len < 0 ? d->null.data : cell.at;
  u32 len = cell.len < 0 ? d->null.len : (u32)cell.len;
  u8 *to = buffer_room(out, 2 * (u64)len + 3);
  if (cell.len < 0) {
    copy_bytes(to, from, len);
    return to + len;
  }
  if (d->format == FORMAT_TEXT) return escape_text(to, from, len, d->delimiter);
  force_quote |= is_null_marker(d, from, len) || (alone && len == 2 && from[0] == '\\' && from[1] == '.');
  if (!force_quote && copy_until(to, from, len, (stop_bytes){d->delimiter, d->quote, '\n', '\r'}) == len)
    return to + len;
  return quote_csv(to, from, len, d->quote, d->escape);
}

OUTLINE bool is_formula(const u8 *p, u32 len) {
  const u8 *end = p + len;
  // '=1 gets an apostrophe too, or an import could not tell it from an escaped =1.
  while (p < end && *p == '\'') p++;
  if (p < end && (*p == '\t' || *p == '\r')) return true;
  while (p < end && is_space(*p)) p++;
  if (p == end || (*p != '+' && *p != '-')) return p < end && (*p == '=' || *p == '@');
  // A signed number is only a number.
  while (++p < end)
    if (!is_digit(*p) && *p != '.' && *p != ',') return true;
  return false;
}
