#pragma once

#include "base.h"

// The CRC32C of the bytes, continued from `previous`, which is 0 at the start.
u32 crc32c(const u8 *data, u32 len, u32 previous);
