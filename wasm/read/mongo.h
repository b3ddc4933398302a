// mongoexport wraps the values that JSON has no type for:
//
//   {"$oid":"65f4…"}   {"$numberLong":"12"}   {"$date":"2024-03-15T10:00:00Z"}   {"$date":{"$numberLong":"-1000"}}
#pragma once

#include "../base.h"

#define UNWRAPPED_DATE_BYTES 48

// Points a cell of valid JSON at the value inside such a wrapper, and returns its kind, as HELD_STRING or HELD_NUMBER.
// Returns 0 for any other object. A date in milliseconds is printed to `out`, which must have the room already.
u8 unwrap_mongo_value(span *cell, buffer *out);
