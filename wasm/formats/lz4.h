// Decompresses LZ4, in the three framings that Parquet and Arrow use. Each function is false unless it gives exactly
// `out_len` bytes. Both buffers must be padded.
#pragma once

#include "../base.h"

bool lz4_decompress_block(const u8 *in, u32 in_len, u8 *out, u32 out_len);

// Hadoop's framing: each block follows its two lengths. Some writers give this codec's name to one bare block.
bool lz4_decompress_hadoop(const u8 *in, u32 in_len, u8 *out, u32 out_len);

bool lz4_decompress_frames(const u8 *in, u32 in_len, u8 *out, u32 out_len);
