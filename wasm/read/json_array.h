// Converts a JSON array to the text of a PostgreSQL array.
#pragma once

#include "../types/json.h"

// The element "" of an array of json becomes "\"\"".
#define ARRAY_GROWTH 3

// Appends PostgreSQL's text for a valid JSON array, by the flags of ndjson.h. `out` must have room
// for ARRAY_GROWTH times its length.
fault json_to_array(cursor c, u8 flags, buffer *out);
