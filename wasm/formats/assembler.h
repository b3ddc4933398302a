// Puts the columns of Parquet or Arrow together as rows. A plain value gets its binary form, a list of such values
// that of an array, and anything more deeply nested becomes JSON. Each format finds the values, and this writes them.
#pragma once

#include "rows.h"
#include "stored_values.h"

// src/formats/columnar has the next three in the same order.
typedef enum { NODE_VALUE, NODE_LIST, NODE_MAP, NODE_STRUCT } node_shape;

// What a column's cells hold. The last two are binary forms, of text that is first checked.
typedef enum { FORM_BINARY, FORM_TEXT, FORM_JSON, FORM_JSONB } cell_form;

typedef enum { ASSEMBLED_ROWS, ASSEMBLED_BAD_ROW, ASSEMBLED_DAMAGED, ASSEMBLED_ROW_TOO_LARGE } assembly_status;

// The nodes stand in one array, each before its children. A list has one child, and a map two.
typedef struct {
  node_shape shape;
  u32 count;       // Of this node and all below it.
  u32 array_oid;   // Of the elements, for a list that becomes an array. Otherwise 0.
  cell_form form;  // For a column.
  fast_path fast;  // The type's fast path, if it gives the cell's `form`.
  value_type type;
  void *source; // The Parquet leaf or the Arrow array.
  buffer name;
  buffer path;  // For a column of Arrow that is a struct's member: see arrow_add_step.
} node;

typedef struct {
  rows rows;
  // src/formats/columnar/assembler.ts reads these six.
  struct {
    double line;                   // Of the last row that was read.
    double fault, column;          // What is wrong with it.
    double rounded, first_rounded; // Rows that lost nanoseconds.
    double refused;                // The bytes of all bad values, which take time and give no output.
  } report;
  u32 max_row_bytes, row_start, width, node_count;
  u64 row_refused;
  assembly_status status;
  bool as_text; // Every column has FORM_TEXT, and the rows lack the framing of binary COPY.
  bool row_rounded;
  buffer binary, text;
  node nodes[];
} assembler;

assembler *assembler_create(u32 node_count, u32 width, u32 max_row_bytes, bool as_text);
void assembler_destroy(assembler *a);

// After `form` is set. False if values of that size cannot be of that type.
bool node_set_value(node *n, value_type type, i32 size);

// A bad value leaves the rest of its row to be read. Anything worse stops at once.
INLINE bool stopped(const assembler *a) { return a->status > ASSEMBLED_BAD_ROW; }

INLINE span damaged_value(assembler *a) { return a->status = ASSEMBLED_DAMAGED, NULL_SPAN; }

INLINE bool row_fits(assembler *a) {
  if (unlikely(a->rows.text.len - a->row_start + a->row_refused > a->max_row_bytes))
    a->status = ASSEMBLED_ROW_TOO_LARGE;
  return !stopped(a);
}

// These append to the current cell. A value may be NULL.
void write_json_value(assembler *a, const node *n, span value, bool as_key);
void write_member_name(assembler *a, const node *member, bool first);

typedef struct {
  u32 start, count;
  bool has_null;
} open_array;

open_array begin_array(assembler *a);
void write_element(assembler *a, open_array *array, const node *n, span value);
// For elements that lie side by side, with no NULL. False, with nothing written, if they need more than a swap.
bool write_numbers(assembler *a, open_array *array, const node *n, const u8 *values, u32 count);
void end_array(assembler *a, const open_array *array, const node *list);

// For assemble_rows. write_value is false for a NULL or a bad value. finish_cell converts the cell, which starts at
// `at`, to its column's `form`.
bool write_value(assembler *a, const node *n, span value);
void finish_cell(assembler *a, const node *column, u32 at);

// A format gives two functions that read a column's next cell. One returns a plain value. The other writes a list, a
// map or a struct, and is false for NULL.
typedef span value_taker(assembler *a, node *column, u32 row);
typedef bool nested_writer(assembler *a, node *column, u32 row);

// Up to this many bytes of a row are copied with no further check of the buffer's capacity.
#define FAST_ROOM 16384

// Reads up to `most` rows, counting from `first`. With ASSEMBLED_BAD_ROW, the last row of the batch is bad. It has NULL
// in place of a value that PostgreSQL cannot hold, and the text of a JSON value that is not valid.
INLINE assembly_status assemble_rows(assembler *a, u32 first, u32 most, value_taker *take_value,
                                     nested_writer *write_nested) {
  rows *r = &a->rows;
  buffer *out = &r->text;
  const u32 width = a->width, framing = a->as_text ? 0 : 4, room = FAST_ROOM + 2 + width * (4 + MAX_FAST_BYTES);
  rows_clear(r, width);
  if (!stopped(a)) a->status = ASSEMBLED_ROWS;
  while (!a->status && r->count < most && !rows_are_full(r)) {
    placed_cell *cell = rows_open(r);
    const u32 row = first + r->count, start = a->row_start = out->len;
    a->row_rounded = false;
    a->row_refused = 0;
    a->report.line++;
    u8 *to = buffer_room(out, room), *data = out->data, *limit = to + FAST_ROOM;
    // In binary form, the text is the rows as binary COPY has them, which can go to a server as they are.
    store_be16(to, width);
    to += framing / 2;
    node *n = a->nodes;
    for (u32 i = 0; i < width; i++, n += n->count, cell++) {
      const bool is_plain = n->shape == NODE_VALUE;
      span value = is_plain ? take_value(a, n, row) : NULL_SPAN;
      i32 len = value.len >= 0 ? put_fast(n->fast, &n->type, value, to + framing, (i32)(limit - to)) : -1;
      if (unlikely(len < 0) && (value.len >= 0 || !is_plain || stopped(a))) {
        u32 at = out->len = (u32)(to - data) + framing;
        assembly_status before = value.len < 0 && is_plain ? ASSEMBLED_ROWS : a->status;
        if (!stopped(a) && (is_plain ? write_value(a, n, value) : write_nested(a, n, row)) && row_fits(a)) {
          if (n->form) finish_cell(a, n, at);
          len = (i32)(out->len - at);
        }
        row_fits(a);
        if (a->status != before) a->report.column = i;
        if (stopped(a)) return a->status;
        limit = buffer_room(out, room) + FAST_ROOM;
        data = out->data;
        to = data + at - framing;
      }
      if (framing) store_be32(to, (u32)len);
      to += framing;
      *cell = (placed_cell){(u32)(to - data), len};
      to += len < 0 ? 0 : len;
    }
    buffer_end_at(out, to);
    if (!row_fits(a)) break;
    rows_commit(r, start, a->report.line);
    if (unlikely(a->row_rounded) && !a->report.rounded++) a->report.first_rounded = a->report.line;
  }
  return a->status;
}
