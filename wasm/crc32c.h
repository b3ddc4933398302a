#pragma once

#include "base.h"

#define CRC_REACH (209 * 16)

// Continues `previous` over the bytes, and destroys them and the CRC_REACH bytes before them.
u32 crc32c_in_place(u8 *data, u32 len, u32 previous);
