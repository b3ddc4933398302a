// Finds where the fields of text and CSV end: every delimiter and line end that is neither quoted nor escaped, 64 bytes
// at a time.
#pragma once

#include "../dialect.h"

// A mark is the offset of the byte that ends a field, and a flag: the field holds a quote or a
// backslash, so it must be decoded. A CRLF has one mark, on the CR.
INLINE u32 make_mark(u32 offset, bool encoded) { return offset << 1 | encoded; }
INLINE u32 mark_offset(u32 mark) { return mark >> 1; }
INLINE bool mark_is_encoded(u32 mark) { return mark & 1; }

// What one block must know of those before it. All zero at the start of a record.
typedef struct {
  bool quoted;       // Inside quotes.
  bool escaped;      // The next byte follows an escape.
  bool encoded;      // The open field has held a quote or a backslash.
  bool after_return; // The last byte was a CR that ended a line.
  bool after_close;  // The last byte was a closing quote.
} scan_state;

// Marks raw[from..to), and returns the end of the marks. `marks` needs room for one a byte.
// The state can be resumed only if the range is whole blocks.
u32 *scan(const dialect *d, scan_state *state, const u8 *raw, u32 from, u32 to, u32 *marks);
