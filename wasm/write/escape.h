// The two output kernels. Each copies clean runs whole, and stops only at a byte that needs work.
#pragma once

#include "../dialect.h"
#include "../simd/simd.h"

// Puts a cell, which may be NULL, after what `out` holds. Returns its end, where there is room for one
// more byte. `alone` is for the only column of a row, where \. would read as the end of the data.
u8 *write_escaped(const dialect *d, buffer *out, span cell, bool force_quote, bool alone);

// Whether a spreadsheet that opened this cell would run it.
bool is_formula(const u8 *p, u32 len);
