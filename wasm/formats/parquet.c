#include "parquet.h"

INLINE leaf *leaf_of(const node *n) { return n->source; }
INLINE u32 defined_from(const node *n) { return leaf_of(n)->max_definition; }

COLD leaf *parquet_set_levels(node *n, u32 defined, u32 repetition, i32 size) {
  leaf *l = n->source = allocate_zeroed(sizeof *l);
  *l = (leaf){.size = size, .max_repetition = repetition, .max_definition = defined};
  return l;
}

COLD bool parquet_end_group(assembler *a) {
  bool all_read = true;
  for (u32 i = 0; i < a->node_count; i++) all_read &= leaf_clear(leaf_of(a->nodes + i));
  return all_read;
}

INLINE bool has_entry(assembler *a, leaf *l) {
  if (likely(leaf_peek(l))) return true;
  return a->status = ASSEMBLED_DAMAGED, false;
}

INLINE leaf *first_leaf(node *n) {
  while (n->shape != NODE_VALUE) n++;
  return leaf_of(n);
}

// Each leaf below a node that is NULL or empty has one entry for it.
static void skip_entries(assembler *a, node *n) {
  for (node *end = n + n->count; n < end; n++) {
    leaf *l = leaf_of(n);
    if (n->shape != NODE_VALUE || !has_entry(a, l)) continue;
    if (l->definition == l->max_definition) a->status = ASSEMBLED_DAMAGED;
    l->loaded = false;
  }
}

INLINE span take_value(assembler *a, node *n, u32 row) {
  (void)row;
  leaf *l = leaf_of(n);
  if (!has_entry(a, l)) return NULL_SPAN;
  l->loaded = false;
  if (l->definition < l->max_definition) return NULL_SPAN;
  span value = leaf_take_value(l);
  return likely(value.len >= 0) ? value : damaged_value(a);
}

INLINE bool list_continues(assembler *a, const node *list, leaf *l) {
  return row_fits(a) && leaf_peek(l) && l->repetition >= leaf_of(list)->max_repetition;
}

static void write_json_leaf(assembler *a, node *n, bool as_key) { write_json_value(a, n, take_value(a, n, 0), as_key); }

// JavaScript limits the depth of this recursion.
static void write_json(assembler *a, node *n) {
  buffer *out = &a->rows.text;
  if (n->shape == NODE_VALUE) return write_json_leaf(a, n, false);
  leaf *l = first_leaf(n);
  if (!has_entry(a, l)) return;
  if (l->definition < defined_from(n)) return skip_entries(a, n), buffer_append_text(out, "null");

  buffer_append_byte(out, n->shape == NODE_LIST ? '[' : '{');
  if (n->shape == NODE_STRUCT) {
    for (node *child = n + 1; child < n + n->count && row_fits(a); child += child->count) {
      write_member_name(a, child, child == n + 1);
      write_json(a, child);
    }
  } else if (l->definition == defined_from(n)) {
    skip_entries(a, n);
  } else {
    for (;; buffer_append_byte(out, ',')) {
      if (n->shape == NODE_MAP) write_json_leaf(a, n + 1, true), buffer_append_byte(out, ':');
      write_json(a, n + (n->shape == NODE_MAP ? 2 : 1));
      if (!list_continues(a, n, l)) break;
    }
  }
  buffer_append_byte(out, n->shape == NODE_LIST ? ']' : '}');
}

static void write_array(assembler *a, node *list) {
  leaf *l = leaf_of(list + 1);
  open_array array = begin_array(a);
  if (l->definition == defined_from(list)) skip_entries(a, list);
  else
    do write_element(a, &array, list + 1, take_value(a, list + 1, 0));
    while (list_continues(a, list, l));
  end_array(a, &array, list);
}

static bool write_nested(assembler *a, node *n, u32 row) {
  (void)row;
  for (node *below = n; below < n + n->count; below++) {
    if (below->shape != NODE_VALUE) continue;
    if (!has_entry(a, leaf_of(below)) || leaf_of(below)->repetition) return a->status = ASSEMBLED_DAMAGED, false;
  }
  if (first_leaf(n)->definition < defined_from(n)) return skip_entries(a, n), false;
  (n->array_oid ? write_array : write_json)(a, n);
  return true;
}

assembly_status parquet_rows(assembler *a, u32 most) { return assemble_rows(a, 0, most, take_value, write_nested); }
