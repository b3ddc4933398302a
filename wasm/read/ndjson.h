// NDJSON: one object on each line. A member's key chooses its cell, and the wrapper decides which
// that is, once for each key: the reader stops with READ_NEW_KEYS before a line that has new ones.
#pragma once

#include "../batch.h"

// src/core/ndjson.ts has the same values and layouts.

// How a column takes its values. With no flag, a string is decoded and all else stays as written.
enum {
  TAKES_JSON = 1,  // A string keeps its quotes and escapes too.
  TAKES_ARRAY = 2, // An array becomes PostgreSQL's, and TAKES_JSON is about its elements.
  TAKES_LISTS = 4, // An inner array is an element, as a vector is, and not a dimension.
  TAKES_SEMICOLONS = 8,
  TAKES_NO_NULL_ELEMENT = 16,
  TAKES_WRAPPERS = 32, // Those of mongo.h stay on, as they do with TAKES_JSON.
};

// What a column has held so far.
enum { HELD_STRING = 1, HELD_NUMBER = 2, HELD_BOOLEAN = 4, HELD_CONTAINER = 8 };

enum { KEY_LEFT_OUT = -1, KEY_REFUSED = -2 };

typedef struct {
  u32 start, len; // In `names`, decoded.
  i32 column;     // Or one of the two above.
  u32 hash;
  u32 plain; // It can be written with no escape, and so compared with the input as it stands.
} json_key;

typedef struct {
  buffer keys, names;
  u32 first_new_key;
  buffer fillers; // For each cell of the open row, the index of the key that filled it.
  u8 held[MAX_COLUMNS];
} ndjson_state;
