#include "arrow.h"

#define VIEW_BYTES 16
#define MAX_INLINE_BYTES 12

typedef struct {
  body *body;
  u32 start;
} dictionary_part;

// The dictionaries of the call to arrow_rows that is running.
static const arrow_dictionary *dictionaries;

u8 *body_extend(body *b, u32 len) {
  u8 *to = buffer_room(&b->bytes, len);
  b->bytes.len += len;
  return to;
}

void body_destroy(body *b) {
  buffer_free(&b->bytes);
  free(b->arrays);
  free(b);
}

INLINE i64 number_at(const array *v, span part, u32 index) {
  return integer_at(part.at + index * v->size, v->size, v->layout == LAYOUT_UNSIGNED_INDEXES);
}

static bool runs_are_in_order(const array *v) {
  const array *ends = v + 1;
  i64 last = 0;
  for (u32 i = 0; i < ends->length; i++) {
    if (number_at(ends, ends->values, i) <= last) return false;
    last = number_at(ends, ends->values, i);
  }
  return !ends->validity && last >= v->length;
}

static bool is_valid_array(const array *v) {
  u64 length = v->length, has = (u32)v->values.len;
  switch (v->layout) {
  case LAYOUT_BITS: return 8 * has >= length;
  case LAYOUT_VIEWS: return has >= VIEW_BYTES * length;
  case LAYOUT_BYTES:
  case LAYOUT_LIST: return !length || has >= (length + 1) * v->size;
  case LAYOUT_LIST_VIEWS: return has >= length * v->size && (u32)v->more->len >= length * v->size;
  case LAYOUT_FIXED_LIST: return v[1].length >= length * v->size;
  case LAYOUT_STRUCT:
  case LAYOUT_NULL: return true;
  case LAYOUT_RUNS: return runs_are_in_order(v);
  default: return has >= length * v->size;
  }
}

bool body_open(body *b, u32 array_count, const u32 *descriptors, u32 descriptor_words) {
  free(b->arrays);
  b->arrays = allocate_zeroed(array_count * sizeof(array) + descriptor_words / 2 * sizeof(span));
  buffer_room(&b->bytes, 0);
  span *parts = (span *)(void *)(b->arrays + array_count);
  for (array *v = b->arrays; v < b->arrays + array_count; v++) {
    *v = (array){descriptors[0], descriptors[1], descriptors[2], .dictionary = descriptors[4],
                 .next = v + descriptors[5]};
    u32 has_nulls = descriptors[3], count = descriptors[6];
    descriptors += 7;
    for (u32 i = 0; i < count; i++, descriptors += 2)
      parts[i] = (span){b->bytes.data + descriptors[0], (i32)descriptors[1]};
    if (has_nulls && count) {
      if (8 * (u64)parts->len < v->length) return false;
      v->validity = parts->at;
    }
    if (count > 1) v->values = parts[1], v->more = parts + 2, v->more_count = count - 2;
    parts += count;
  }
  // Children first, since the check of a run-end array reads its child's values.
  for (u32 i = array_count; i--;)
    if (!is_valid_array(b->arrays + i)) return false;
  return true;
}

bool arrow_dictionary_add(arrow_dictionary *d, body *b) {
  buffer_append(&d->parts, &(dictionary_part){b, d->length}, sizeof(dictionary_part));
  if (b->arrays[1].length > INT32_MAX - d->length) return false;
  return d->length += b->arrays[1].length, true;
}

void arrow_dictionary_clear(arrow_dictionary *d) {
  for (u32 at = 0; at < d->parts.len; at += sizeof(dictionary_part))
    body_destroy(((dictionary_part *)(void *)(d->parts.data + at))->body);
  buffer_free(&d->parts);
  d->length = 0;
}

// One value's place. The array is NULL for a NULL, and where the file is damaged.
typedef struct {
  array *array;
  u32 index;
} place;

#define NOWHERE ((place){NULL, 0})

INLINE place damaged_place(assembler *a) { return damaged_value(a), NOWHERE; }
INLINE bool bit_at(const u8 *bits, u32 index) { return bits[index >> 3] >> (index & 7) & 1; }

INLINE place look_up(const arrow_dictionary *d, u32 index) {
  const dictionary_part *parts = (const dictionary_part *)(void *)d->parts.data;
  u32 low = 0;
  for (u32 high = d->parts.len / sizeof *parts; high - low > 1;) {
    u32 middle = (low + high) / 2;
    if (parts[middle].start <= index) low = middle;
    else high = middle;
  }
  return (place){parts[low].body->arrays + 1, index - parts[low].start};
}

static u32 find_run(array *v, u32 index) {
  const array *ends = v + 1;
  if (number_at(ends, ends->values, v->run) > index && (!v->run || number_at(ends, ends->values, v->run - 1) <= index))
    return v->run;
  u32 low = 0;
  for (u32 high = ends->length - 1; low < high;) {
    u32 middle = (low + high) / 2;
    if (number_at(ends, ends->values, middle) > index) high = middle;
    else low = middle + 1;
  }
  return v->run = low;
}

// Follows indexes and runs to the array that has the value.
INLINE place resolve(assembler *a, place p) {
  for (;;) {
    array *v = p.array;
    if (unlikely(p.index >= v->length)) return damaged_place(a);
    if (v->validity && !bit_at(v->validity, p.index)) return NOWHERE;
    if (likely(v->layout < LAYOUT_NULL)) return p;
    if (v->layout == LAYOUT_NULL) return NOWHERE;
    if (v->layout == LAYOUT_RUNS) {
      p = (place){v[1].next, find_run(v, p.index)};
    } else {
      u64 index = (u64)number_at(v, v->values, p.index);
      if (unlikely(index >= dictionaries[v->dictionary].length)) return damaged_place(a);
      p = look_up(dictionaries + v->dictionary, (u32)index);
    }
  }
}

INLINE span part_of(assembler *a, span whole, u64 from, u64 to) {
  return likely(from <= to && to <= (u32)whole.len) ? (span){whole.at + from, (i32)(to - from)} : damaged_value(a);
}

INLINE span value_at(assembler *a, place p) {
  p = resolve(a, p);
  const array *v = p.array;
  if (!v) return NULL_SPAN;
  if (v->layout == LAYOUT_FIXED) return (span){v->values.at + p.index * v->size, (i32)v->size};
  if (v->layout == LAYOUT_BYTES)
    return part_of(a, *v->more, (u64)number_at(v, v->values, p.index), (u64)number_at(v, v->values, p.index + 1));
  if (v->layout == LAYOUT_BITS) return (span){boolean_bytes + bit_at(v->values.at, p.index), 1};

  // A view has the length, and then either the bytes, or their first four, a buffer's number and an offset.
  const u8 *view = v->values.at + p.index * VIEW_BYTES;
  u32 len = (u32)int32_at(view), which = (u32)int32_at(view + 8), from = (u32)int32_at(view + 12);
  if (len <= MAX_INLINE_BYTES) return (span){view + 4, (i32)len};
  return which < v->more_count ? part_of(a, v->more[which], from, (u64)from + len) : damaged_value(a);
}

typedef struct {
  u32 from, to;
} range;

static range elements_of(assembler *a, place list) {
  const array *v = list.array;
  if (v->layout == LAYOUT_FIXED_LIST) return (range){list.index * v->size, (list.index + 1) * v->size};
  u64 from = (u64)number_at(v, v->values, list.index);
  u64 to = v->layout == LAYOUT_LIST ? (u64)number_at(v, v->values, list.index + 1)
                                    : from + (u64)number_at(v, *v->more, list.index);
  if (from <= to && to <= v[1].length) return (range){(u32)from, (u32)to};
  return damaged_value(a), (range){0, 0};
}

static void write_json(assembler *a, const node *n, place p, bool as_key);

static void write_entry(assembler *a, const node *map, place p) {
  p = resolve(a, p);
  if (!p.array) return (void)damaged_value(a);
  write_json(a, map + 1, (place){p.array + 1, p.index}, true);
  buffer_append_byte(&a->rows.text, ':');
  write_json(a, map + 2, (place){p.array[1].next, p.index}, false);
}

// JavaScript limits the depth of this recursion.
static void write_json(assembler *a, const node *n, place p, bool as_key) {
  buffer *out = &a->rows.text;
  if (n->shape == NODE_VALUE) return write_json_value(a, n, value_at(a, p), as_key);
  p = resolve(a, p);
  if (!p.array) return buffer_append_text(out, "null");

  array *below = p.array + 1;
  buffer_append_byte(out, n->shape == NODE_LIST ? '[' : '{');
  if (n->shape == NODE_STRUCT) {
    for (const node *child = n + 1; child < n + n->count && row_fits(a); child += child->count, below = below->next) {
      write_member_name(a, child, child == n + 1);
      write_json(a, child, (place){below, p.index}, false);
    }
  } else {
    range r = elements_of(a, p);
    for (u32 i = r.from; i < r.to && row_fits(a); i++) {
      if (i > r.from) buffer_append_byte(out, ',');
      if (n->shape == NODE_MAP) write_entry(a, n, (place){below, i});
      else write_json(a, n + 1, (place){below, i}, false);
    }
  }
  buffer_append_byte(out, n->shape == NODE_LIST ? ']' : '}');
}

// One step of a column's path. `member` caches the child of `parent`, which changes only where a dictionary of structs
// has several parts.
typedef struct {
  u32 index;
  array *parent, *member;
} step;

COLD void arrow_add_step(node *column, u32 index) {
  buffer_append(&column->path, &(step){.index = index}, sizeof(step));
}

INLINE step *steps_of(const node *column) { return (step *)(void *)column->path.data; }
INLINE u32 step_count(const node *column) { return column->path.len / sizeof(step); }

// A member of a NULL struct is NULL, whatever its own array holds there.
NOINLINE static place follow_path(assembler *a, node *column, place p) {
  for (step *s = steps_of(column), *end = s + step_count(column); s < end; s++) {
    p = resolve(a, p);
    if (!p.array) break;
    if (unlikely(s->parent != p.array)) {
      s->parent = p.array;
      s->member = p.array + 1;
      for (u32 i = 0; i < s->index; i++) s->member = s->member->next;
    }
    p.array = s->member;
  }
  return p;
}

INLINE place place_of(assembler *a, node *column, u32 row) {
  place p = {column->source, row};
  return column->path.len ? follow_path(a, column, p) : p;
}

INLINE span take_value(assembler *a, node *column, u32 row) {
  place p = place_of(a, column, row);
  return p.array ? value_at(a, p) : NULL_SPAN;
}

static bool write_nested(assembler *a, node *column, u32 row) {
  place p = place_of(a, column, row);
  if (p.array) p = resolve(a, p);
  if (!p.array) return false;
  if (!column->array_oid) return write_json(a, column, p, false), true;
  open_array elements = begin_array(a);
  array *v = p.array + 1;
  range r = elements_of(a, p);
  if (v->layout != LAYOUT_FIXED || v->validity ||
      !write_numbers(a, &elements, column + 1, v->values.at + r.from * v->size, r.to - r.from))
    for (; r.from < r.to && row_fits(a); r.from++)
      write_element(a, &elements, column + 1, value_at(a, (place){v, r.from}));
  end_array(a, &elements, column);
  return true;
}

assembly_status arrow_rows(assembler *a, const body *b, const arrow_dictionary *all, u32 first) {
  dictionaries = all;
  array *v = b->arrays + 1;
  for (node *n = a->nodes; n < a->nodes + a->node_count; n += n->count) {
    for (u32 i = 0; i < step_count(n); i++) steps_of(n)[i].parent = NULL;
    if (n->path.len) n->source = b->arrays;
    else n->source = v, v = v->next;
  }
  return assemble_rows(a, first, b->arrays->length - first, take_value, write_nested);
}
