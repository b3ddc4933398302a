#include "utf8.h"
#include "simd/simd.h"

// The length of the character at `p`, or 0 if it is not valid.
INLINE u32 character_length(const u8 *p, u32 left) {
  u8 lead = p[0];
  if (lead < 0x80) return lead != 0;
  u32 len = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (lead < 0xc2 || lead > 0xf4 || len > left) return 0;
  u8 low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  u8 high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (p[1] < low || p[1] > high) return 0;
  for (u32 i = 2; i < len; i++)
    if ((p[i] & 0xc0) != 0x80) return 0;
  return len;
}

NOINLINE u32 utf8_valid_prefix(const u8 *p, u32 len) {
  u32 i = utf8_sure_prefix(p, len);
  for (u32 step; i < len && (step = character_length(p + i, len - i));) i += step;
  return i;
}

NOINLINE u32 utf8_skip(const u8 *p, u32 len, u32 count) {
  for (u32 i = 0; i < len; i++)
    if ((p[i] & 0xc0) != 0x80 && count-- == 0) return i;
  return len;
}

COLD void utf8_append(buffer *out, u32 code_point) {
  u32 extra = (u32)(code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
  static const u8 lead[] = {0, 0xc0, 0xe0, 0xf0};
  buffer_append_byte(out, (u8)(lead[extra] | code_point >> 6 * extra));
  while (extra--) buffer_append_byte(out, (u8)(0x80 | (code_point >> 6 * extra & 0x3f)));
}

u32 utf8_from_table(u8 *to, const u8 *from, u32 len, const u8 table[128][4]) {
  const u8 *start = to, *end = from + len;
  while (from < end) {
    if (*from >= 0x80) {
      const u8 *entry = table[*from++ - 0x80];
      memcpy(to, entry, 4);
      to += entry[3];
    } else {
      u32 run = 1 + ascii_prefix(from + 1, (u32)(end - from) - 1);
      copy_bytes(to, from, run);
      to += run, from += run;
    }
  }
  return (u32)(to - start);
}

NOINLINE u32 utf8_to_utf16(u8 *to, const u8 *from, u32 len) {
  const u8 *start = to;
  for (const u8 *end = from + len; from < end;) {
    u32 run = widen_ascii(to, from, (u32)(end - from));
    to += 2 * run, from += run;
    // Such characters come in runs. Those of two and of three bytes share a path, since scripts mix them.
    while (from < end && *from >= 0x80) {
      u32 lead = from[0], three = lead >= 0xe0, pair = (lead & 0x1f) << 6 | (from[1] & 0x3f);
      u32 units = three ? pair << 6 | (from[2] & 0x3f) : pair;
      if (unlikely(lead >= 0xf0)) {
        u32 above = ((units & 0x7fff) << 6 | (from[3] & 0x3f)) - 0x10000;
        units = (0xd800 | above >> 10) | (0xdc00 | (above & 0x3ff)) << 16;
        memcpy(to, &units, 4);
        to += 4, from += 4;
        continue;
      }
      memcpy(to, &units, 4);
      to += 2, from += 2 + three;
    }
  }
  return (u32)(to - start) / 2;
}
