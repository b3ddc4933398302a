#pragma once

#include "../base.h"

// Unpacks one block of Snappy, the usual codec of Parquet. False unless it fills `out` exactly.
// Both buffers must be padded.
bool snappy_unpack(const u8 *in, u32 in_len, u8 *out, u32 out_len);
