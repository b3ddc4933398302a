// Snappy's compressor. It finds earlier copies of four bytes by their hash, and takes longer steps while it finds none.
#include "../simd/simd.h"
#include "snappy.h"

#define HASH_BITS 13
// A copy stays within a fragment, so that a place fits 16 bits.
#define FRAGMENT_BYTES 65536u
// The start of each slice is a sample. If the sample hardly shrinks, the rest of the slice is stored as it is.
#define SLICE_BYTES (4 * FRAGMENT_BYTES)
#define SAMPLE_BYTES 8192u

u8 *put_varint(u8 *to, u32 value) {
  for (; value >= 0x80; value >>= 7) *to++ = (u8)(value | 0x80);
  *to++ = (u8)value;
  return to;
}

INLINE u8 *put_literal(u8 *to, const u8 *from, u32 len) {
  if (likely(len <= 16)) {
    *to = (u8)((len - 1) << 2);
    memcpy(to + 1, from, 16);
    return to + len + (len > 0);
  }
  u32 last = len - 1, bytes = last < 60 ? 0 : 1 + (last > 0xff) + (last > 0xffff);
  *to++ = (u8)((bytes ? 59 + bytes : last) << 2);
  memcpy(to, &last, 4);
  copy_bytes(to + bytes, from, len);
  return to + bytes + len;
}

INLINE u8 *put_copy(u8 *to, u32 back, u32 len) {
  for (; unlikely(len > 64); len -= 60, to += 3) {
    u32 word = 2 | 59 << 2 | back << 8;
    memcpy(to, &word, 4);
  }
  bool is_short = (len < 12) & (back < 2048);
  u32 word = back << 8 | (is_short ? 1 | (len - 4) << 2 | (back >> 8 << 5 & 0xe0) : 2 | (len - 1) << 2);
  memcpy(to, &word, 4);
  return to + 3 - is_short;
}

// Compresses the bytes from `at` to `end`. A copy may refer to any byte since `base`.
static u8 *compress_range(u8 *to, const u8 *base, u32 at, u32 end, u16 *places) {
  u32 literal = at;
  for (u32 misses = 16; at + 8 <= end;) {
    u32 word = (u32)int32_at(base + at);
    u16 *place = places + (word * 0x9e3779b1u >> (32 - HASH_BITS));
    u32 earlier = *place;
    *place = (u16)at;
    if ((u32)int32_at(base + earlier) != word || earlier >= at) {
      at += misses++ >> 4;
      continue;
    }
    u32 len = 4;
    u64 differing;
    while (!(differing = (u64)(int64_at(base + at + len) ^ int64_at(base + earlier + len))) && at + len < end)
      len += 8;
    len = min_u32(len + (differing ? (u32)__builtin_ctzll(differing) >> 3 : 0), end - at);
    to = put_copy(put_literal(to, base + literal, at - literal), at - earlier, len);
    literal = at += len;
    misses = 16;
  }
  return put_literal(to, base + literal, end - literal);
}

static u8 *compress_slice(u8 *to, const u8 *in, u32 len) {
  u16 places[1 << HASH_BITS] = {0};
  u32 sample = min_u32(len, SAMPLE_BYTES);
  u8 *start = to;
  to = compress_range(to, in, 0, sample, places);
  if ((u32)(to - start) > sample - sample / 8) return put_literal(to, in + sample, len - sample);
  for (u32 base = 0; base < len; base += FRAGMENT_BYTES) {
    if (base) memset(places, 0, sizeof places);
    to = compress_range(to, in + base, base ? 0 : sample, min_u32(len - base, FRAGMENT_BYTES), places);
  }
  return to;
}

void snappy_compress(const u8 *in, u32 len, buffer *out) {
  u8 *to = put_varint(buffer_room(out, 32 + (u64)len + len / 6), len);
  for (u32 at = 0; at < len; at += SLICE_BYTES) to = compress_slice(to, in + at, min_u32(len - at, SLICE_BYTES));
  buffer_end_at(out, to);
}
