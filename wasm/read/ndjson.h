// Reads NDJSON: one object on each line. A member's key chooses its cell. JavaScript assigns each key to a column once:
// the reader stops with READ_NEW_KEYS before a line that has new keys.
//
// With `nested`, JavaScript may also ask for an object to be opened. Its members are then keys like any other, and the
// reader stops once more for them. A name is a separate key for each sort of value, since each sort may go to another
// column.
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
  TAKES_WRAPPERS = 32, // The wrappers of mongo.h are kept, as they are with TAKES_JSON.
};

// What a column has held so far.
enum { HELD_STRING = 1, HELD_NUMBER = 2, HELD_BOOLEAN = 4, HELD_CONTAINER = 8 };

enum { KEY_LEFT_OUT = -1, KEY_REFUSED = -2 };

// A wrapper is an object that stands for one value, as in mongo.h.
typedef enum { MEMBER_VALUE, MEMBER_NULL, MEMBER_OBJECT, MEMBER_WRAPPER } member_sort;

// A key that is named "a.b" and the path to b in a may share a column, and the key then wins.
enum { DOTTED_PATH = 1, DOTTED_KEY = 2 };

#define NO_PARENT (-1)
// No object is opened below this depth, whatever JavaScript says.
#define MAX_OPEN_DEPTH 64

typedef struct {
  u32 start, len; // In `names`, decoded.
  i32 column;     // Or KEY_LEFT_OUT or KEY_REFUSED.
  u32 hash;
  u32 plain; // It can be written with no escape, and so compared with the input as it stands.
  // The rest is for `nested`.
  i32 parent;
  u32 sort;
  u32 opens, dotted;
  u32 first_null, null_count; // In `nulls`: the columns that a null makes NULL, unless the line has a value for them.
  u32 next;                   // The key that last came after it.
} json_key;

typedef struct {
  buffer keys, names;
  u32 first_new_key;
  buffer fillers; // For each cell of the open row, the index of the key that filled it.
  bool nested;
  buffer nulls, unwrapped;
  u8 held[MAX_COLUMNS];
} ndjson_state;
