// PostGIS's geometry and geography, given as the hex of their binary form. PostGIS checks that form more strictly
// than it does the hex: a ring must close, and a line must have two points. So such a shape is left to go as text.
#include "../simd/simd.h"
#include "type.h"

enum { POINT = 1, LINE, POLYGON, MULTI_POINT, MULTI_LINE, MULTI_POLYGON, COLLECTION };

#define HAS_Z 0x80000000u
#define HAS_M 0x40000000u
#define HAS_SRID 0x20000000u
#define MAX_DEPTH 8

static bool take_count(cursor *c, bool little_endian, u32 *count) {
  if (c->end - c->at < 4) return false;
  *count = little_endian ? __builtin_bswap32(load_be32(c->at)) : load_be32(c->at);
  c->at += 4;
  return true;
}

static bool take_points(cursor *c, u32 count, u32 size) {
  if ((u64)count * size > (u64)(c->end - c->at)) return false;
  c->at += count * size;
  return true;
}

static bool take_shape(cursor *c, u32 depth) {
  if (at_end(c) || *c->at > 1 || depth > MAX_DEPTH) return false;
  bool little_endian = *c->at++;
  u32 code, count, points;
  if (!take_count(c, little_endian, &code) || ((code & HAS_SRID) && !take_count(c, little_endian, &count))) return false;
  u32 shape = code & ~(HAS_Z | HAS_M | HAS_SRID), size = 8 * (2u + !!(code & HAS_Z) + !!(code & HAS_M));
  if (shape == POINT) return take_points(c, 1, size);
  if (!shape || shape > COLLECTION || !take_count(c, little_endian, &count)) return false;
  if (shape == LINE) return count != 1 && take_points(c, count, size);
  for (; count > 0; count--) {
    const u8 *first = c->at + 4;
    bool fits = shape == POLYGON ? take_count(c, little_endian, &points) && points >= 4 && take_points(c, points, size) &&
                                       !memcmp(first, c->at - size, size)
                                 : take_shape(c, depth + 1);
    if (!fits) return false;
  }
  return true;
}

fault parse_geometry(const type *t, const u8 *in, u32 len, buffer *out) {
  (void)t;
  if (len % 2) return UNSURE;
  u8 *to = buffer_room(out, len / 2);
  for (u32 i = 0; i < len;) {
    if (len - i >= 32 && hex_parse32(to + i / 2, in + i)) {
      i += 32;
      continue;
    }
    i32 high = hex_value(in[i]), low = hex_value(in[i + 1]);
    if ((high | low) < 0) return UNSURE;
    to[i / 2] = (u8)(high << 4 | low);
    i += 2;
  }
  out->len += len / 2;
  cursor c = {to, to + len / 2};
  return take_shape(&c, 0) && at_end(&c) ? OK : UNSURE;
}
