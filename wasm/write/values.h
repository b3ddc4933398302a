// JavaScript values, packed so that src/core/values.ts can unpack a batch with one TextDecoder
// call. `tags` has an i32 for each value, in order. A string's tag is its length in UTF-16 units,
// and its text is next in `out`. The other tags are below.
#pragma once

enum {
  TAG_NULL = -1,
  TAG_FALSE = -2,
  TAG_TRUE = -3,
  TAG_NUMBER = -4,  // The next of `numbers`, a double.
  TAG_BIGINT = -5,  // The next of `numbers`, an i64.
  TAG_BYTES = -6,   // The next of `numbers` is how many of `bytes`.
  TAG_ARRAY = -7,   // The next of `numbers` is how many values follow.
  TAG_NUMBERS = -8, // The next of `numbers` is how many of those after it make an array.
};
