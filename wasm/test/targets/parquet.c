// Parquet's pages. The input spells one column, as `add_node` reads it, and then pages for its leaves in turn:
// each a count, an encoding, a length and its bytes. Every cell that comes out must be a value of its type.
// The same bytes also go to Snappy and the checksums.
#include "../../formats/parquet.h"
#include "../../formats/checksums.h"
#include "../../formats/snappy.h"
#include "../assembled.h"
#include "../harness.h"

#define MAX_NODES 16

// Its first byte is the shape, and 4 if it is optional. A value goes on with its kind, storage, scale and size + 1.
static void add_node(assembler *a, cursor *c, u32 defined, u32 repetition, u32 depth) {
  u8 choice = next_byte(c);
  node *n = a->nodes + a->node_count++;
  *n = (node){.shape = depth < 3 ? choice & 3 : NODE_VALUE, .form = a->as_text && !depth, .name = buffer_of("a", 1)};
  bool repeats = n->shape == NODE_LIST || n->shape == NODE_MAP;
  defined += choice >> 2 & 1;
  repetition += repeats;
  leaf *l = parquet_set_levels(n, defined, repetition, 0);
  if (n->shape == NODE_VALUE) {
    value_type t = value_type_from(c);
    set_value(n, t, l->size = next_byte(c) % 80 - 1);
  } else {
    if (n->shape != NODE_LIST)
      add_node(a, c, defined + repeats, repetition, n->shape == NODE_MAP ? 3 : depth + 1);
    add_node(a, c, defined + repeats, repetition, depth + 1);
  }
  n->count = (u32)(a->nodes + a->node_count - n);
}

static void add_page(leaf *l, cursor *c) {
  u32 count = next_byte(c), e = next_byte(c) % (ENCODING_COUNT + 1), len = next_byte(c);
  page *p = page_create(len = min_u32(len, (u32)(c->end - c->at)));
  memcpy(p->data, c->at, len);
  c->at += len;
  if (e == ENCODING_COUNT) leaf_set_dictionary(l, p, count);
  else CHECK(leaf_add_page(l, p, count, e, -1, -1) <= (i32)count);
}

static void check_pages(cursor c, bool as_text) {
  assembler *a = assembler_create(MAX_NODES, 1, 1 << 16, as_text);
  a->node_count = 0;
  add_node(a, &c, 0, 0, 0);
  choose_array(a->nodes);
  for (u32 i = 0; !at_end(&c); i = (i + 1) % a->node_count)
    if (a->nodes[i].shape == NODE_VALUE) add_page(a->nodes[i].source, &c);

  while (parquet_rows(a, 7) <= ASSEMBLED_BAD_ROW) check_rows(a);
  parquet_end_group(a);
  for (u32 i = 0; i < a->node_count; i++) free(a->nodes[i].source);
  assembler_destroy(a);
}

void fuzz(const settings *s, const buffer *input) {
  choose_junk(s->cuts);
  check_pages((cursor){input->data, input->data + input->len}, s->writing & 1);

  buffer out = {0};
  snappy_decompress(input->data, input->len, buffer_room(&out, s->row_limit), s->row_limit);
  buffer_free(&out);

  xxh64 whole = {0}, cut = {0};
  xxh64_add(&whole, input->data, input->len);
  for (u32 at = 0, cuts = s->cuts, len; at < input->len; at += len)
    xxh64_add(&cut, input->data + at, len = next_cut(&cuts, input->len - at));
  CHECK(xxh64_finish(&whole) == xxh64_finish(&cut));
}
