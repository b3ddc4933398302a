// Writes values as JSON, from PostgreSQL's text form, as its to_json does: a number keeps every digit.
#pragma once

#include "../types/type.h"

// `text` must be padded, and must not lie in `out`.
void append_json_string(buffer *out, const u8 *text, u32 len);
void append_json_value(buffer *out, kind k, const u8 *text, u32 len);

// `out` ends with a timestamp's text, from `start` on. Rewrites 2024-01-31 10:00:00+01 as 2024-01-31T10:00:00+01:00,
// and adds the closing quote.
void end_json_timestamp(buffer *out, u32 start);
