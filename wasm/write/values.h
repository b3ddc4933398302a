// The output of a writer of JavaScript values. It is laid out so that src/core/values.ts decodes the text of many rows
// in one call.
//
// `slots` has a slot for each cell, row after row. A string's slot has its offset in the text as `value`, and its
// length as `tag`. Any other slot has a negative tag. The text is ASCII, or else UTF-16, so an offset in it is also an
// offset in the decoded string.
#pragma once

#include "../base.h"

typedef struct {
  i32 value, tag;
} slot;

enum {
  TAG_NULL = -1,
  TAG_BOOL = -3, // -2 is MISSING, which in a batch's own cells also reads as null.
  TAG_INT = -4,
  TAG_NUMBER = -5, // The value is an index of `numbers`, where it is a double,
  TAG_BIGINT = -6, // or an i64.
  // The value is an index of `items`, where a slot has a count for its value,
  TAG_ARRAY = -7,   // and that many slots follow;
  TAG_NUMBERS = -8, // or its tag is the index of the first of that many `numbers`;
  TAG_BYTES = -9,   // or of that many `bytes`.
};

typedef struct {
  buffer slots, items, numbers, bytes;
  buffer wide; // The text as UTF-16, unless it is ASCII.
} packed_values;
