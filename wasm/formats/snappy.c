// After its length, a block is a run of literals and of copies from earlier output, each with a tag byte.
#include "snappy.h"
#include "../simd/simd.h"
#include "repeat.h"

INLINE u32 low_bytes(const u8 *p, u32 count) {
  u32 word;
  memcpy(&word, p, 4);
  return word & UINT32_MAX >> (32 - 8 * count);
}

bool snappy_decompress(const u8 *in, u32 in_len, u8 *out, u32 out_len) {
  const u8 *end = in + in_len;
  while (in < end && *in++ >= 0x80) {
  }
  u32 made = 0;
  while (in < end) {
    u32 tag = *in++, len = (tag >> 2) + 1, back;
    if (!(tag & 3)) {
      if (len > 60) {
        u32 bytes = len - 60;
        len = low_bytes(in, bytes) + 1;
        in += bytes;
      }
      if (in > end || len > (u32)(end - in) || len > out_len - made) return false;
      copy_bytes(out + made, in, len);
      in += len;
    } else {
      u32 bytes = 1u << ((tag & 3) - 1);
      back = low_bytes(in, bytes);
      in += bytes;
      if (bytes == 1) len = (tag >> 2 & 7) + 4, back |= tag >> 5 << 8;
      if (in > end || back - 1 >= made || len > out_len - made) return false;
      repeat_bytes(out + made, back, len);
    }
    made += len;
  }
  return made == out_len;
}
