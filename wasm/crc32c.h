#pragma once

#include "base.h"

// Continues `previous` over the bytes.
u32 crc32c(const u8 *data, u32 len, u32 previous);
