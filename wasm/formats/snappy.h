#pragma once

#include "../base.h"

// Decompresses one block of Snappy, the usual codec of Parquet. False unless it fills `out` exactly. Both buffers must
// be padded.
bool snappy_decompress(const u8 *in, u32 in_len, u8 *out, u32 out_len);

// Compresses `in`, which must be padded, and appends it as one block.
void snappy_compress(const u8 *in, u32 len, buffer *out);

// Seven bits to a byte, the lowest first. Thrift and Parquet's runs have the same form.
u8 *put_varint(u8 *to, u32 value);
