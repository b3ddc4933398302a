// The distinct values of a Parquet column chunk, for as long as there are few.
#pragma once

#include "columnar.h"

typedef struct {
  arrow_array entries;
  buffer slots; // A hash table, in which each u16 is an entry's index plus one, or 0 if free.
  u32 seen;     // How many values have been looked up.
  bool closed;
} dictionary;

// Finds or adds each value, and writes its index. `values` has no NULLs, and a `size` of 0 says that their sizes vary.
// If a dictionary would not save space, it adds none of them, closes the dictionary and returns false.
bool dictionary_encode(dictionary *d, const arrow_array *values, u32 size, u16 *indexes);

void dictionary_clear(dictionary *d);
void dictionary_free(dictionary *d);
