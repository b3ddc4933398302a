// Parquet's pages. The input spells one column, as `add_node` reads it, and then pages for its leaves in turn:
// each a count, an encoding, a length and its bytes. Every cell that comes out must be a value of its type.
// The same bytes also go to Snappy and the checksums.
#include "../../formats/parquet.h"
#include "../../formats/checksums.h"
#include "../../formats/snappy.h"
#include "../../types/json.h"
#include "../harness.h"

#define MAX_NODES 16

static u8 next_byte(cursor *c) { return at_end(c) ? 0 : *c->at++; }

// Its first byte is the shape, and 4 if it is optional. A value goes on with its kind, storage, scale and size + 1.
static void add_node(assembler *a, cursor *c, u32 defined, u32 repetition, u32 depth) {
  u8 choice = next_byte(c);
  node *n = a->nodes + a->node_count++;
  *n = (node){.shape = depth < 3 ? choice & 3 : NODE_VALUE, .defined = defined + (choice >> 2 & 1)};
  n->name = buffer_of("a", 1);
  bool repeats = n->shape == NODE_LIST || n->shape == NODE_MAP;
  n->repetition = repetition + repeats;
  if (n->shape == NODE_VALUE) {
    n->type.kind = next_byte(c) % KIND_COUNT;
    n->type.storage = next_byte(c) % (STORED_SECONDS + 1);
    n->type.scale = next_byte(c);
    n->leaf = (leaf){.size = next_byte(c) % 80 - 1, .max_repetition = repetition, .max_definition = n->defined};
    if (!value_type_fits(&n->type, n->leaf.size)) n->type.kind = KIND_BYTEA;
  } else {
    if (n->shape != NODE_LIST)
      add_node(a, c, n->defined + repeats, n->repetition, n->shape == NODE_MAP ? 3 : depth + 1);
    add_node(a, c, n->defined + repeats, n->repetition, depth + 1);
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

static void check_cell(const node *column, const u8 *at, u32 len, bool as_text) {
  static const server any = {.version = 18, .utc = true};
  const node *value = column + (column->array_oid != 0);
  cursor c = {at, at + len};
  if (value->shape != NODE_VALUE) {
    // A JSON value inside may nest as deep as the limit by itself.
    fault f = take_json_value(&c, 0);
    CHECK(f == UNSURE || (!f && at_end(&c)));
  } else if (value->type.kind != KIND_JSON) {
    buffer text = {0};
    type t = {value->type.kind, -1, column->array_oid, ',', column->array_oid, &any};
    fault f = (as_text ? parse_value : print_value)(&t, at, len, &text);
    CHECK(!f || (as_text && f == UNSURE));
    buffer_free(&text);
  }
}

static void check_pages(cursor c, bool as_text) {
  assembler *a = assembler_create(MAX_NODES, 1, 1 << 16, as_text);
  a->node_count = 0;
  add_node(a, &c, 0, 0, 0);
  node *column = a->nodes;
  if (column->shape == NODE_LIST && column->count == 2 && column[1].type.kind != KIND_JSON) column->array_oid = 1;
  for (u32 i = 0; !at_end(&c); i = (i + 1) % a->node_count)
    if (a->nodes[i].shape == NODE_VALUE) add_page(&a->nodes[i].leaf, &c);

  for (parquet_status status = PARQUET_ROWS; status <= PARQUET_BAD_ROW;) {
    status = assemble_rows(a, 7);
    const placed_cell *cells = (const placed_cell *)(void *)a->rows.cells.data;
    for (u32 row = 0; row + (status == PARQUET_BAD_ROW) < a->rows.count; row++)
      if (cells[row].len >= 0) check_cell(column, a->rows.text.data + cells[row].at, (u32)cells[row].len, as_text);
  }
  assembler_destroy(a);
}

void fuzz(const settings *s, const buffer *input) {
  choose_junk(s->cuts);
  check_pages((cursor){input->data, input->data + input->len}, s->writing & 1);

  buffer out = {0};
  snappy_unpack(input->data, input->len, buffer_room(&out, s->row_limit), s->row_limit);
  buffer_free(&out);

  xxh64 whole = {0}, cut = {0};
  xxh64_add(&whole, input->data, input->len);
  for (u32 at = 0, cuts = s->cuts, len; at < input->len; at += len)
    xxh64_add(&cut, input->data + at, len = next_cut(&cuts, input->len - at));
  CHECK(xxh64_finish(&whole) == xxh64_finish(&cut));
}
