// The binary form of an array: a header, then each element as a length and its bytes.
#pragma once

#include "type.h"

#define MAX_DIMENSIONS 6

typedef struct {
  u32 dimensions; // 0 if the array is empty.
  u32 lengths[MAX_DIMENSIONS];
  i32 lower_bounds[MAX_DIMENSIONS];
} array_shape;

// Reads and checks the header, and leaves the cursor at the first element.
fault take_array_shape(const type *t, cursor *c, array_shape *shape);

INLINE fault take_array_element(cursor *c, span *element) {
  if (unlikely(c->end - c->at < 4)) return SHORT_BINARY;
  *element = (span){c->at + 4, (i32)load_be32(c->at)};
  if (unlikely(element->len < -1 || element->len > c->end - element->at)) return BAD_BINARY;
  c->at = element->at + (element->len > 0 ? element->len : 0);
  return OK;
}
