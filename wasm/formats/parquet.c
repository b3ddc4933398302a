#include "parquet.h"
#include "../types/json.h"
#include "json_text.h"

COLD assembler *assembler_create(u32 node_count, u32 width, u32 max_row_bytes, bool as_text) {
  assembler *a = allocate_zeroed(sizeof *a + node_count * sizeof(node));
  a->node_count = node_count;
  a->width = width;
  a->as_text = as_text;
  a->max_row_bytes = max_row_bytes;
  buffer_room(&a->rows.text, 0);
  return a;
}

COLD bool assembler_end_group(assembler *a) {
  bool all_read = true;
  for (u32 i = 0; i < a->node_count; i++) all_read &= leaf_clear(&a->nodes[i].leaf);
  return all_read;
}

COLD void assembler_destroy(assembler *a) {
  assembler_end_group(a);
  for (u32 i = 0; i < a->node_count; i++) buffer_free(&a->nodes[i].name);
  rows_free(&a->rows);
  buffer_free(&a->binary);
  buffer_free(&a->text);
  free(a);
}

// A bad value leaves the rest of its row to be read. Anything worse stops at once.
INLINE bool stopped(const assembler *a) { return a->status > PARQUET_BAD_ROW; }

COLD static void note_fault(assembler *a, fault f) {
  if (a->status) return;
  a->status = PARQUET_BAD_ROW;
  a->report.fault = f;
}

INLINE bool has_entry(assembler *a, leaf *l) {
  if (likely(leaf_peek(l))) return true;
  return a->status = PARQUET_DAMAGED, false;
}

INLINE leaf *first_leaf(node *n) {
  while (n->shape != NODE_VALUE) n++;
  return &n->leaf;
}

// Each leaf below a node that is NULL or empty has one entry for it.
static void pass_entries(assembler *a, node *n) {
  for (node *end = n + n->count; n < end; n++) {
    if (n->shape != NODE_VALUE || !has_entry(a, &n->leaf)) continue;
    if (n->leaf.definition == n->leaf.max_definition) a->status = PARQUET_DAMAGED;
    n->leaf.loaded = false;
  }
}

// Takes the entry, and appends its binary form. False if it is NULL, or there is no good one.
INLINE bool take_value(assembler *a, node *n, buffer *out) {
  leaf *l = &n->leaf;
  if (!has_entry(a, l)) return false;
  l->loaded = false;
  if (l->definition < l->max_definition) return false;
  span value = leaf_take_value(l);
  if (unlikely(value.len < 0)) return a->status = PARQUET_DAMAGED, false;
  fault f = append_binary(&n->type, value, out, &a->row_rounded);
  if (unlikely(f)) note_fault(a, f);
  return !f;
}

INLINE bool row_fits(assembler *a) {
  if (unlikely(a->rows.text.len - a->row_start > a->max_row_bytes)) a->status = PARQUET_ROW_TOO_LARGE;
  return !stopped(a);
}

INLINE bool list_goes_on(assembler *a, const node *list, leaf *l) {
  return row_fits(a) && leaf_peek(l) && l->repetition >= list->repetition;
}

static bool is_one_json_value(cursor c) {
  skip_json_spaces(&c);
  return !take_json_value(&c, 0) && (skip_json_spaces(&c), at_end(&c));
}

static void write_json_value(assembler *a, node *n, bool as_key) {
  buffer *out = &a->rows.text, *text = &a->text;
  a->binary.len = text->len = 0;
  if (!take_value(a, n, &a->binary)) return buffer_append_text(out, as_key ? "\"null\"" : "null");
  append_text(n->type.kind, a->binary.data, a->binary.len, text);
  // It could otherwise close what it stands in, and add members of its own.
  if (n->type.kind == KIND_JSON && !is_one_json_value((cursor){text->data, text->data + text->len}))
    note_fault(a, BAD_SYNTAX);
  if (!as_key) append_json_value(out, n->type.kind, text->data, text->len);
  else if (n->type.kind == KIND_BOOL) buffer_append_text(out, *a->binary.data ? "\"true\"" : "\"false\"");
  else append_json_string(out, text->data, text->len);
}

// The wrapper limits the depth.
static void write_json(assembler *a, node *n) {
  buffer *out = &a->rows.text;
  if (n->shape == NODE_VALUE) return write_json_value(a, n, false);
  leaf *l = first_leaf(n);
  if (!has_entry(a, l)) return;
  if (l->definition < n->defined) return pass_entries(a, n), buffer_append_text(out, "null");

  buffer_append_byte(out, n->shape == NODE_LIST ? '[' : '{');
  if (n->shape == NODE_STRUCT) {
    for (node *child = n + 1; child < n + n->count && row_fits(a); child += child->count) {
      if (child > n + 1) buffer_append_byte(out, ',');
      append_json_string(out, child->name.data, child->name.len);
      buffer_append_byte(out, ':');
      write_json(a, child);
    }
  } else if (l->definition == n->defined) {
    pass_entries(a, n);
  } else {
    for (;; buffer_append_byte(out, ',')) {
      if (n->shape == NODE_MAP) write_json_value(a, n + 1, true), buffer_append_byte(out, ':');
      write_json(a, n + (n->shape == NODE_MAP ? 2 : 1));
      if (!list_goes_on(a, n, l)) break;
    }
  }
  buffer_append_byte(out, n->shape == NODE_LIST ? ']' : '}');
}

static void write_array(assembler *a, node *list) {
  buffer *out = &a->rows.text;
  leaf *l = &list[1].leaf;
  bool empty = l->definition == list->defined, has_null = false;
  u32 start = out->len, count = 0;
  buffer_room(out, 20);
  out->len += empty ? 12 : 20;
  if (empty) pass_entries(a, list);
  for (bool more = !empty; more; more = list_goes_on(a, list, l), count++) {
    buffer_room(out, 4);
    u32 at = out->len += 4;
    bool present = take_value(a, list + 1, out);
    store_be32(out->data + at - 4, present ? out->len - at : UINT32_MAX);
    has_null |= !present;
  }
  const u32 header[] = {!empty, has_null, list->array_oid, count, 1};
  for (u32 i = 0; i < (empty ? 3 : 5); i++) store_be32(out->data + start + 4 * i, header[i]);
}

// False for NULL.
INLINE bool write_cell(assembler *a, node *n) {
  if (likely(n->shape == NODE_VALUE)) return take_value(a, n, &a->rows.text);
  for (node *below = n; below < n + n->count; below++) {
    if (below->shape != NODE_VALUE) continue;
    if (!has_entry(a, &below->leaf) || below->leaf.repetition) return a->status = PARQUET_DAMAGED, false;
  }
  if (first_leaf(n)->definition < n->defined) return pass_entries(a, n), false;
  (n->array_oid ? write_array : write_json)(a, n);
  return true;
}

// Replaces the last cell with its text.
static void print_cell(assembler *a, const node *column, u32 at) {
  buffer *out = &a->rows.text;
  a->binary.len = 0;
  buffer_append(&a->binary, out->data + at, out->len - at);
  out->len = at;
  if (column->array_oid) append_array_text(column[1].type.kind, a->binary.data, out, &a->text);
  else append_text(column->type.kind, a->binary.data, a->binary.len, out);
}

parquet_status assemble_rows(assembler *a, u32 most) {
  rows *r = &a->rows;
  rows_clear(r, a->width);
  if (!stopped(a)) a->status = PARQUET_ROWS;
  while (!a->status && r->count < most && !rows_are_full(r)) {
    placed_cell *cells = rows_open(r);
    a->row_start = r->text.len;
    a->row_rounded = false;
    a->report.line++;
    // In binary form, the text is the rows as binary COPY has them, which can go to a server as they are.
    if (!a->as_text) store_be16(buffer_room(&r->text, 2), a->width), r->text.len += 2;
    node *n = a->nodes;
    for (u32 i = 0; i < a->width && !stopped(a); i++, n += n->count) {
      buffer_room(&r->text, 4);
      u32 at = r->text.len += a->as_text ? 0 : 4;
      parquet_status before = a->status;
      bool present = write_cell(a, n);
      if (a->as_text && present && (n->array_oid || n->shape == NODE_VALUE) && !stopped(a)) print_cell(a, n, at);
      cells[i] = (placed_cell){at, present ? (i32)(r->text.len - at) : -1};
      if (!a->as_text) store_be32(r->text.data + at - 4, (u32)cells[i].len);
      row_fits(a);
      if (unlikely(a->status != before)) a->report.column = i;
    }
    if (stopped(a)) break;
    rows_commit(r, a->row_start, a->report.line);
    if (unlikely(a->row_rounded) && !a->report.rounded++) a->report.first_rounded = a->report.line;
  }
  return a->status;
}
