#include "escape.h"

OUTLINE u8 *escape_text_rest(u8 *to, const u8 *from, const u8 *end, u8 delimiter) {
  while (from < end) {
    u8 byte = *from++, control = (u8)(byte - '\b');
    to[0] = '\\';
    to[1] = control < 6 ? (u8) "btnvfr"[control] : byte;
    u32 run = copy_until_control(to + 2, from, (u32)(end - from), '\\', delimiter);
    to += 2 + run;
    from += run;
  }
  return to;
}

OUTLINE u8 *quote_csv(u8 *to, const u8 *from, u32 len, u8 quote, u8 escape) {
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

OUTLINE bool is_formula(const u8 *p, u32 len) {
  const u8 *end = p + len;
  if (len && (*p == '\t' || *p == '\r')) return true;
  while (p < end && is_space(*p)) p++;
  if (p == end || (*p != '+' && *p != '-')) return p < end && (*p == '=' || *p == '@');
  // A signed number is only a number.
  while (++p < end)
    if (!is_digit(*p) && *p != '.' && *p != ',') return true;
  return false;
}
