// Turns a Parquet value into PostgreSQL's binary form.
#pragma once

#include "../types/type.h"

// How the file means a value's bytes, where the kind alone does not say.
// src/formats/parquet/schema.ts has the same order.
typedef enum {
  STORED_PLAINLY,
  STORED_UNSIGNED,
  STORED_BIG_ENDIAN, // A decimal in a byte array.
  STORED_MILLIS,
  STORED_MICROS,
  STORED_NANOS,
  STORED_SECONDS,
} storage;

typedef struct {
  kind kind;
  storage storage;
  u32 scale;
} value_type;

#define MAX_DECIMAL_SCALE 1000

// Whether values of that size, as `leaf` has it, can be of this type. The next function relies on it.
bool value_type_fits(const value_type *t, i32 size);

fault append_converted(const value_type *t, span value, buffer *out, bool *rounded);

// Sets `*rounded` if the value had nanoseconds, which PostgreSQL does not keep.
INLINE fault append_binary(const value_type *t, span value, buffer *out, bool *rounded) {
  // The commonest differ only in the order of their bytes.
  bool four = value.len == 4 && (t->kind == KIND_INT4 || t->kind == KIND_FLOAT4);
  if (!four && !(value.len == 8 && (t->kind == KIND_INT8 || t->kind == KIND_FLOAT8)))
    return append_converted(t, value, out, rounded);
  u32 words[2];
  memcpy(words, value.at, 8);
  u8 *to = buffer_room(out, 8);
  store_be32(to, words[!four]);
  store_be32(to + 4, words[0]);
  out->len += (u32)value.len;
  return OK;
}

// Appends the text of a value that is in binary form.
fault append_text(kind k, const u8 *binary, u32 len, buffer *out);

// The same for an array of at most one dimension, as parquet.c makes them.
void append_array_text(kind k, const u8 *binary, buffer *out, buffer *element);
