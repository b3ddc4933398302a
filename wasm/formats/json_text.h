// Writes values as JSON, from PostgreSQL's text form, as its to_json does: a number keeps every digit.
#pragma once

#include "../types/type.h"

// `text` must be padded, and must not lie in `out`.
void append_json_string(buffer *out, const u8 *text, u32 len);
void append_json_value(buffer *out, kind k, const u8 *text, u32 len);

// For an array such as {{1,NULL},{3,4}}. `element` is room to work in.
void append_json_array(buffer *out, kind k, u8 delimiter, cursor array, buffer *element);
