// Finds the values of Arrow's record batches, for the assembler.
//
// JavaScript copies a message's buffers into a `body`, decompressed, and describes its arrays. Their layouts must be
// those of the assembler's nodes. All else comes from the file and is checked here: a buffer's length when the body is
// opened, and an offset, a view or an index when it is followed.
#pragma once

#include "assembler.h"

// src/formats/arrow/schema.ts has the same order. The comments say what `size` is.
typedef enum {
  LAYOUT_FIXED, // The bytes of a value.
  LAYOUT_BYTES, // The bytes of an offset.
  LAYOUT_BITS,
  LAYOUT_VIEWS,
  LAYOUT_LIST,       // The bytes of an offset. A map is a list of structs.
  LAYOUT_LIST_VIEWS, // The same.
  LAYOUT_FIXED_LIST, // The count of its elements.
  LAYOUT_STRUCT,
  // These four have no values of their own.
  LAYOUT_NULL,
  LAYOUT_INDEXES, // The bytes of an index into a dictionary.
  LAYOUT_UNSIGNED_INDEXES,
  LAYOUT_RUNS, // Its children are the runs' ends, and their values.
} layout;

// The arrays stand in one list, each before its children.
typedef struct array {
  layout layout;
  u32 size, length;
  const u8 *validity; // NULL if it has no NULLs.
  span values;        // Or the offsets, views or indexes.
  span *more;         // The buffers after that one.
  u32 more_count;
  u32 dictionary;
  u32 run;            // The run that was last found.
  struct array *next; // The first array after its descendants.
} array;

// The buffers and arrays of one message. The first array is a struct, of the columns or of a dictionary's values.
typedef struct {
  buffer bytes;
  array *arrays;
} body;

// The values of one id, from a batch and the deltas after it.
typedef struct {
  buffer parts;
  u32 length;
} arrow_dictionary;

u8 *body_extend(body *b, u32 len);
void body_destroy(body *b);

// Sets up the body's arrays. Each array's descriptor has its layout, size, length, whether it has NULLs, its
// dictionary, the count of it and its descendants, the count of its buffers, and then the start and length of each
// buffer. False if a buffer is too short.
bool body_open(body *b, u32 array_count, const u32 *descriptors, u32 descriptor_words);

// Takes the open body. False if there would be more values than an index here can count.
bool arrow_dictionary_add(arrow_dictionary *d, body *b);
void arrow_dictionary_clear(arrow_dictionary *d);

// Adds an index to a column's path. A path selects a nested member: it has the index of one of the body's columns, then
// of a member of that struct, and so on. Either every column has a path, or they are the body's own, in order.
void arrow_add_step(node *column, u32 index);

// As assemble_rows, from that row of the open body on.
assembly_status arrow_rows(assembler *a, const body *b, const arrow_dictionary *dictionaries, u32 first);
