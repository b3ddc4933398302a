// Arrow's arrays. The input spells one column's type, as `add_type` reads it, then its arrays, as `add_array` does,
// and then two batches for each dictionary. Every cell that comes out must be a value of its type.
// The same bytes also go to LZ4, and to both ways of converting a value, which must agree.
#include "../../formats/arrow.h"
#include "../../formats/lz4.h"
#include "../assembled.h"
#include "../harness.h"

#define MAX_TYPES 64
#define MAX_DEPTH 4

// Types are listed in the order of their arrays, but an index type has its dictionary's type as a child.
typedef struct {
  layout layout;
  u32 size, count;
} array_type;

typedef struct {
  assembler *a;
  array_type types[MAX_TYPES];
  u32 count;
} schema;

// A layout and a size, and then either a value's type or the types below it.
static void add_type(schema *s, cursor *c, u32 depth) {
  array_type *t = s->types + s->count++;
  t->layout = next_byte(c) % (depth < MAX_DEPTH ? LAYOUT_RUNS + 1 : LAYOUT_LIST);
  u8 size = next_byte(c);
  t->size = t->layout == LAYOUT_FIXED || t->layout == LAYOUT_FIXED_LIST ? size % 40 : 4 << (size & 1);
  if (t->layout > LAYOUT_NULL) {
    if (t->layout == LAYOUT_RUNS) s->types[s->count++] = (array_type){LAYOUT_FIXED, t->size, 1};
    else t->size = 1 << (size & 3);
    add_type(s, c, depth + 1);
  } else {
    node *n = s->a->nodes + s->a->node_count++;
    *n = (node){.form = s->a->as_text && n == s->a->nodes, .name = buffer_of("a", 1)};
    if (t->layout < LAYOUT_LIST || t->layout == LAYOUT_NULL) {
      i32 value_size = t->layout == LAYOUT_FIXED ? (i32)t->size : t->layout == LAYOUT_BITS ? SIZE_BIT : SIZE_VARIES;
      value_type type = value_type_from(c);
      // Arrow allows values of zero bytes, which must not be taken for SIZE_BIT.
      set_value(n, t->layout == LAYOUT_FIXED && !t->size ? (value_type){.kind = KIND_BYTEA} : type, value_size);
    } else {
      n->shape = t->layout == LAYOUT_STRUCT ? NODE_STRUCT : NODE_LIST;
      for (u32 i = 0; i <= (n->shape == NODE_STRUCT); i++) add_type(s, c, depth + 1);
      if (t->layout == LAYOUT_LIST && size & 2 && t[1].layout == LAYOUT_STRUCT && n[2].shape == NODE_VALUE) {
        // A map has no node for its entries.
        n->shape = NODE_MAP;
        buffer_free(&n[1].name);
        memmove(n + 1, n + 2, (size_t)(s->a->nodes + s->a->node_count-- - n - 2) * sizeof *n);
      }
    }
    n->count = (u32)(s->a->nodes + s->a->node_count - n);
  }
  t->count = (u32)(s->types + s->count - t);
}

INLINE bool has_dictionary(const array_type *t) {
  return t->layout == LAYOUT_INDEXES || t->layout == LAYOUT_UNSIGNED_INDEXES;
}

// A length, and then each buffer after its own length. Returns the count of arrays.
static u32 add_array(const schema *s, const array_type *t, cursor *c, body *b, buffer *descriptors) {
  static const u8 buffers[] = {2, 3, 2, 4, 2, 3, 1, 1, 0, 2, 2, 0};
  u32 start = descriptors->len, count = 1, head[] = {t->layout, t->size, next_byte(c), 0, (u32)(t - s->types), 0, 0};
  head[3] = peek(c) > 0;
  head[6] = buffers[t->layout];
  buffer_append(descriptors, head, sizeof head);
  for (u32 i = 0; i < head[6]; i++) {
    u32 part[] = {b->bytes.len, next_byte(c)};
    part[1] = min_u32(part[1], (u32)(c->end - c->at));
    memcpy(body_extend(b, part[1]), c->at, part[1]);
    c->at += part[1];
    buffer_append(descriptors, part, sizeof part);
  }
  for (const array_type *child = t + 1; child < t + t->count && !has_dictionary(t); child += child->count)
    count += add_array(s, child, c, b, descriptors);
  memcpy(descriptors->data + start + 5 * 4, &count, 4);
  return count;
}

static body *open_body(const schema *s, const array_type *t, cursor *c) {
  body *b = allocate_zeroed(sizeof *b);
  buffer descriptors = buffer_of((u32[]){LAYOUT_STRUCT, 0, peek(c), 0, 0, 0, 0}, 7 * 4);
  u32 count = 1 + add_array(s, t, c, b, &descriptors);
  bool whole = body_open(b, count, (const u32 *)(void *)descriptors.data, descriptors.len / 4);
  buffer_free(&descriptors);
  return whole ? b : (body_destroy(b), NULL);
}

static void check_arrays(cursor c, bool as_text) {
  schema s = {.a = assembler_create(MAX_TYPES, 1, 1 << 16, as_text)};
  s.a->node_count = 0;
  add_type(&s, &c, 0);
  choose_array(s.a->nodes);
  body *batch = open_body(&s, s.types, &c), *values;
  arrow_dictionary dictionaries[MAX_TYPES] = {0};
  for (u32 i = 0; i < 2 * s.count; i++)
    if (has_dictionary(s.types + i / 2) && (values = open_body(&s, s.types + i / 2 + 1, &c)))
      CHECK(arrow_dictionary_add(dictionaries + i / 2, values));

  while (batch && s.a->report.line < batch->arrays->length &&
         arrow_rows(s.a, batch, dictionaries, (u32)s.a->report.line) <= ASSEMBLED_BAD_ROW)
    check_rows(s.a);
  if (batch) body_destroy(batch);
  for (u32 i = 0; i < s.count; i++) arrow_dictionary_clear(dictionaries + i);
  assembler_destroy(s.a);
}

// The input is read as a fixed layout's, but with the last bytes for the value.
static void check_fast_path(cursor c) {
  next_byte(&c);
  i32 size = next_byte(&c) % 40;
  value_type t = value_type_from(&c);
  if (!size || size > c.end - c.at || !value_type_prepare(&t, size)) return;
  span value = {c.end - size, size};
  buffer fast = {0}, exact = {0};
  bool rounded = false;
  i32 len = put_fast(t.fast, &t, value, buffer_room(&fast, 40), 40);
  fast.len = len < 0 ? 0 : (u32)len;
  CHECK(len < 0 || (!append_converted(&t, value, &exact, &rounded) && !rounded && same_bytes(&fast, &exact)));
  buffer_free(&fast);
  buffer_free(&exact);
}

void fuzz(const settings *s, const buffer *input) {
  choose_junk(s->cuts);
  cursor c = {input->data, input->data + input->len};
  check_arrays(c, s->writing & 1);
  check_fast_path(c);

  buffer out = {0};
  u32 len = 34 + s->row_limit;
  lz4_decompress_frames(input->data, input->len, buffer_room(&out, len), len);
  lz4_decompress_hadoop(input->data, input->len, out.data, len);
  buffer_free(&out);
}
