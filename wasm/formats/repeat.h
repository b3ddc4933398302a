// The copy from earlier output, which the decompressors of Snappy and LZ4 share.
#pragma once

#include "../base.h"

// Copies from `back` bytes earlier, which may overlap what it writes. It may overwrite up to 15 bytes more.
INLINE void repeat_bytes(u8 *to, u32 back, u32 len) {
  const u8 *from = to - back;
  if (back >= 16)
    for (u32 i = 0; i < len; i += 16) memcpy(to + i, from + i, 16);
  else if (back >= 8)
    for (u32 i = 0; i < len; i += 8) memcpy(to + i, from + i, 8);
  else
    for (u32 i = 0; i < len; i++) to[i] = from[i];
}
