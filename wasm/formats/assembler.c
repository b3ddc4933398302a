#include "assembler.h"
#include "../types/json.h"
#include "json_text.h"

// Of an array of one dimension. An empty one has none, and ends after the elements' type.
#define ARRAY_HEADER_BYTES 20
#define EMPTY_ARRAY_BYTES 12

COLD assembler *assembler_create(u32 node_count, u32 width, u32 max_row_bytes, bool as_text) {
  assembler *a = allocate_zeroed(sizeof *a + node_count * sizeof(node));
  a->node_count = node_count;
  a->width = width;
  a->as_text = as_text;
  a->max_row_bytes = max_row_bytes;
  buffer_room(&a->rows.text, 0);
  return a;
}

COLD void assembler_destroy(assembler *a) {
  for (u32 i = 0; i < a->node_count; i++) buffer_free(&a->nodes[i].name), buffer_free(&a->nodes[i].path);
  rows_free(&a->rows);
  buffer_free(&a->binary);
  buffer_free(&a->text);
  free(a);
}

COLD bool node_set_value(node *n, value_type type, i32 size) {
  bool fits = value_type_prepare(&type, size);
  n->type = type;
  n->fast = n->form == FORM_BINARY || (n->form == FORM_TEXT && type.fast == FAST_TEXT) ? type.fast : FAST_NONE;
  if (type.convention) n->fast = FAST_NONE;
  return fits;
}

COLD static void note_fault(assembler *a, fault f) {
  if (a->status) return;
  a->status = ASSEMBLED_BAD_ROW;
  a->report.fault = f;
}

// Appends the binary form. False if the value is NULL or bad.
NOINLINE static bool append_value(assembler *a, const node *n, span value, buffer *out) {
  if (value.len < 0) return false;
  if (unlikely(n->type.convention) && has_other_meaning(&n->type, value)) {
    if (n->type.convention == CONVENTION_LEGACY_CALENDAR) note_fault(a, DATETIME_RANGE);
    return false;
  }
  // Refused before it is copied. A number may be stored in more bytes than it comes to.
  if (unlikely((u32)value.len > a->max_row_bytes) && n->type.fast >= FAST_TEXT)
    return a->status = ASSEMBLED_ROW_TOO_LARGE, false;
  i32 len = put_fast(n->type.fast, &n->type, value, buffer_room(out, (u32)value.len + MAX_FAST_BYTES), value.len);
  if (likely(len >= 0)) return out->len += (u32)len, true;
  fault f = append_converted(&n->type, value, out, &a->row_rounded);
  if (likely(!f)) return true;
  a->row_refused += (u32)value.len;
  a->report.refused += value.len;
  return note_fault(a, f), false;
}

bool write_value(assembler *a, const node *n, span value) { return append_value(a, n, value, &a->rows.text); }

static bool is_one_json_value(cursor c) {
  skip_json_spaces(&c);
  return !take_json_value(&c, 0) && (skip_json_spaces(&c), at_end(&c));
}

void write_json_value(assembler *a, const node *n, span value, bool as_key) {
  buffer *out = &a->rows.text, *text = &a->text;
  a->binary.len = text->len = 0;
  if (!append_value(a, n, value, &a->binary)) return buffer_append_text(out, as_key ? "\"null\"" : "null");
  append_text(n->type.kind, a->binary.data, a->binary.len, text);
  // Unchecked JSON could close the object or array around it, and add members of its own.
  if (n->type.kind == KIND_JSON && !is_one_json_value((cursor){text->data, text->data + text->len}))
    note_fault(a, BAD_SYNTAX);
  if (!as_key) append_json_value(out, n->type.kind, text->data, text->len);
  else if (n->type.kind == KIND_BOOL) buffer_append_text(out, *a->binary.data ? "\"true\"" : "\"false\"");
  else append_json_string(out, text->data, text->len);
}

void write_member_name(assembler *a, const node *member, bool first) {
  if (!first) buffer_append_byte(&a->rows.text, ',');
  append_json_string(&a->rows.text, member->name.data, member->name.len);
  buffer_append_byte(&a->rows.text, ':');
}

open_array begin_array(assembler *a) {
  buffer_room(&a->rows.text, ARRAY_HEADER_BYTES);
  return (open_array){.start = (a->rows.text.len += ARRAY_HEADER_BYTES) - ARRAY_HEADER_BYTES};
}

INLINE bool is_only_swapped(const node *n) { return n->type.fast == FAST_SWAP4 || n->type.fast == FAST_SWAP8; }

bool write_numbers(assembler *a, open_array *array, const node *n, const u8 *values, u32 count) {
  buffer *out = &a->rows.text;
  u32 size = n->type.fast == FAST_SWAP4 ? 4 : 8;
  if (!is_only_swapped(n) || (u64)count * size > a->max_row_bytes) return false;
  u8 *to = buffer_room(out, (u64)count * (4 + size));
  for (const u8 *end = values + count * size; values < end; values += size) {
    store_be32(to, size);
    to += 4 + put_swapped(to + 4, (u64)int64_at(values), size);
  }
  buffer_end_at(out, to);
  array->count += count;
  return true;
}

void write_element(assembler *a, open_array *array, const node *n, span value) {
  buffer *out = &a->rows.text;
  u8 *to = buffer_room(out, 12);
  u32 at = out->len += 4;
  array->count++;
  if (value.len >= 0 && is_only_swapped(n)) {
    store_be32(to, (u32)value.len);
    out->len += (u32)put_swapped(to + 4, (u64)int64_at(value.at), (u32)value.len);
    return;
  }
  bool present = append_value(a, n, value, out);
  store_be32(out->data + at - 4, present ? out->len - at : UINT32_MAX);
  array->has_null |= !present;
}

void end_array(assembler *a, const open_array *array, const node *list) {
  buffer *out = &a->rows.text;
  // The count of dimensions, whether it has NULLs, the elements' type, their count, and the first index.
  u8 *to = out->data + array->start;
  put_swapped(to, (u64)(array->count > 0) << 32 | array->has_null, 8);
  put_swapped(to + 8, (u64)list->array_oid << 32 | array->count, 8);
  store_be32(to + 16, 1);
  if (!array->count) out->len = array->start + EMPTY_ARRAY_BYTES;
}

// A server reads the binary form of JSON as it reads the text, so what nests too deep for us is left to it.
static void check_json(assembler *a, kind k, u32 at) {
  static const server connected = {.version = 18, .connected = true};
  buffer *out = &a->rows.text;
  u32 len = out->len - at;
  a->binary.len = 0;
  fault f = parse_json(&(type){.kind = k, .modifier = -1, .server = &connected}, out->data + at, len, &a->binary);
  if (f && f != UNSURE) return note_fault(a, f);
  if (k == KIND_JSON) return;
  // jsonb's version comes first.
  buffer_append_byte(out, 0);
  memmove(out->data + at + 1, out->data + at, len);
  out->data[at] = 1;
}

void finish_cell(assembler *a, const node *column, u32 at) {
  if (column->form != FORM_TEXT) return check_json(a, column->form == FORM_JSON ? KIND_JSON : KIND_JSONB, at);
  if (column->shape != NODE_VALUE && !column->array_oid) return;
  buffer *out = &a->rows.text;
  a->binary.len = 0;
  buffer_append(&a->binary, out->data + at, out->len - at);
  out->len = at;
  if (column->array_oid) append_array_text(column[1].type.kind, a->binary.data, out, &a->text);
  else append_text(column->type.kind, a->binary.data, a->binary.len, out);
}
