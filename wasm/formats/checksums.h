// The checksums of other formats, which their decoders in JavaScript leave unchecked.
#pragma once

#include "../base.h"

// zlib's CRC-32, which a Parquet page may carry.
u32 crc32(const u8 *p, u32 len);

// XXH32 with the seed 0, which an LZ4 frame may carry.
u32 xxh32(const u8 *p, u32 len);

// XXH64 with the seed 0, whose low half ends a zstd frame. All zeros is the state before any input.
typedef struct {
  u64 lanes[4], total;
  u8 held[32];
} xxh64;

void xxh64_add(xxh64 *h, const u8 *p, u32 len);

// Returns the low half, and resets the state.
u32 xxh64_finish(xxh64 *h);
