// CRC32C by vector XOR, after Russell's Chorba paper (2024).
//
// The CRC's polynomial divides x^209 + x^144 + x^54 + x^39 + x^14 + 1, and so that polynomial in
// x^8 or x^128 too. A unit of one byte, or of sixteen, can therefore be cleared by XORing it into
// the units 65, 155, 170, 195 and 209 places later, and the CRC stays the same. A sweep with the
// wide unit leaves 3,344 bytes, one with the narrow unit leaves 209, and tables finish those.
#include "crc32c.h"
#include "simd/simd.h"

static const u32 distances[] = {65, 155, 170, 195, 209};
static u32 tables[8][256];

COLD static void build_tables(void) {
  for (u32 byte = 0; byte < 256; byte++) {
    u32 crc = byte;
    for (u32 bit = 1; bit <= 64; bit++) {
      crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78u : 0);
      if (bit % 8 == 0) tables[bit / 8 - 1][byte] = crc;
    }
  }
}

static u32 crc_by_tables(u32 crc, const u8 *p, u32 len) {
  for (; len >= 8; p += 8, len -= 8) {
    u32 low;
    memcpy(&low, p, 4);
    low ^= crc;
    crc = tables[7][low & 0xff] ^ tables[6][low >> 8 & 0xff] ^ tables[5][low >> 16 & 0xff] ^ tables[4][low >> 24] ^
          tables[3][p[4]] ^ tables[2][p[5]] ^ tables[1][p[6]] ^ tables[0][p[7]];
  }
  while (len--) crc = crc >> 8 ^ tables[0][(crc ^ *p++) & 0xff];
  return crc;
}

#define WIDE_REACH (209 * 16)
// The input is left as it is, so its cleared words go to a window that stays in the first-level cache.
#define WINDOW 16384

// Clears `len` bytes. Each word gathers from earlier ones rather than scattering to later ones: one store, not five.
INLINE void sweep(u8 *to, const u8 *from, u32 len, u32 unit) {
  u32 reach = 209 * unit;
  for (u8 *far = to - reach, *end = far + len; far < end; far += 64, from += 64) {
#pragma GCC unroll 4
    for (u32 i = 0; i < 64; i += 16) {
      word16 word = word_load(from + i);
#pragma GCC unroll 5
      for (u32 d = 0; d < 5; d++) word = word_xor(word, word_load(far + i + (reach - distances[d] * unit)));
      word_store(far + i + reach, word);
    }
  }
}

// XORs the last cleared units into the bytes after them, which the sweep did not reach.
INLINE void fold_remainder(u8 *rest, u32 unit) {
  for (u32 d = 0; d < 5; d++) {
    u32 distance = distances[d] * unit, i = 0;
    const u8 *source = rest - distance;
    for (; i + 16 <= distance; i += 16) word_store(rest + i, word_xor(word_load(rest + i), word_load(source + i)));
    for (; i < distance; i++) rest[i] ^= source[i];
  }
}

u32 crc32c(const u8 *data, u32 len, u32 previous) {
  if (unlikely(!tables[0][1])) build_tables();
  if (len < 512) return ~crc_by_tables(~previous, data, len);

  // The word that stands 209 places before the first is added to that one alone, so it can carry the starting value.
  static u8 space[WIDE_REACH + WINDOW];
  u8 *window = space + WIDE_REACH;
  u32 start = ~previous;
  memset(space, 0, WIDE_REACH);
  memcpy(space, &start, 4);
  while (len >= WIDE_REACH + 256) {
    u32 step = min_u32(WINDOW, (len - WIDE_REACH) & ~63u);
    sweep(window, data, step, 16);
    memmove(space, space + step, WIDE_REACH);
    data += step, len -= step;
  }
  memcpy(window, data, len);
  fold_remainder(window, 16);

  u32 cleared = (len - 209) & ~63u;
  memset(window - 209, 0, 209);
  sweep(window, window, cleared, 1);
  fold_remainder(window + cleared, 1);
  return ~crc_by_tables(0, window + cleared, len - cleared);
}
