// The writers of Arrow's columns and Parquet's pages. Each line of the input is a value of one column, as text or, if it
// does not parse, as its binary form. Our reader must find the batch's entries in the pages, and within the bounds.
// The same bytes must also come back from Snappy.
#include "../../formats/parquet_chunks.h"
#include "../../formats/parquet_pages.h"
#include "../../formats/snappy.h"
#include "../../types/vector.h"
#include "../harness.h"

static const u8 conversions[KIND_COUNT] = {
    [KIND_TEXT] = TO_BYTES,         [KIND_JSON] = TO_JSON,   [KIND_JSONB] = TO_JSON,
    [KIND_BYTEA] = TO_BYTES,        [KIND_VECTOR] = TO_FLOAT, [KIND_HALFVEC] = TO_FLOAT,
    [KIND_INT2] = TO_WIDENED_INT16, [KIND_INT4] = TO_INT32,  [KIND_INT8] = TO_INT64,
    [KIND_OID] = TO_WIDENED_UINT32, [KIND_FLOAT4] = TO_FLOAT, [KIND_FLOAT8] = TO_DOUBLE,
    [KIND_UUID] = TO_UUID,          [KIND_DATE] = TO_DATE,   [KIND_TIME] = TO_TIME_BEFORE_24,
    [KIND_TIMESTAMP] = TO_TIMESTAMP,
};

// An empty line is NULL. The rows come `copies` times, so that values repeat.
static buffer rows_of(const type *t, const buffer *input, u32 copies) {
  buffer rows = buffer_of("PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19);
  while (copies--)
    for (const u8 *at = input->data, *end, *last = at + input->len; at < last; at = end + 1) {
      if (!(end = memchr(at, '\n', (size_t)(last - at)))) end = last;
      append_be16(&rows, 1);
      append_be32(&rows, UINT32_MAX);
      u32 start = rows.len, len = (u32)(end - at);
      if (!len) continue;
      if (!*at || parse_value(t, at, len, &rows)) rows.len = start, buffer_append(&rows, at, len);
      store_be32(rows.data + start - 4, rows.len - start);
    }
  append_be16(&rows, 0xffff);
  return rows;
}

static void append_entry(buffer *entries, u32 repetition, u32 definition, span value) {
  append_be16(entries, repetition << 8 | definition);
  append_be32(entries, (u32)value.len);
  if (value.len > 0) buffer_append(entries, value.at, (u32)value.len);
}

static void append_leaf(buffer *entries, const arrow_column *column, u32 i, u32 repetition) {
  const arrow_array *a = &column->leaves;
  u32 size = converted_size[column->conversion], valid = bit_at(a->validity.data, i);
  u8 bytes[16];
  span value = {bytes, (i32)size};
  if (column->conversion == TO_BOOL) bytes[0] = bit_at(a->values.data, i), value.len = 1;
  else if (!size) value = (span){a->values.data + offsets_of(a)[i], (i32)(offsets_of(a)[i + 1] - offsets_of(a)[i])};
  for (u32 k = 0; k < size; k++) bytes[column->conversion == TO_DECIMAL128 ? 15 - k : k] = a->values.data[i * size + k];
  append_entry(entries, repetition, 2 * column->is_list + valid, valid ? value : NULL_SPAN);
}

static void append_batch(buffer *entries, const arrow_column *column) {
  for (u32 i = 0; !column->is_list && i < column->leaves.length; i++) append_leaf(entries, column, i, 0);
  for (u32 row = 0; row < column->lists.length; row++) {
    const u32 *ends = offsets_of(&column->lists) + row;
    if (ends[0] == ends[1]) append_entry(entries, 0, bit_at(column->lists.validity.data, row), NULL_SPAN);
    for (u32 i = ends[0]; i < ends[1]; i++) append_leaf(entries, column, i, i > ends[0]);
  }
}

// A field of a page's header, after the start of its struct, if any.
static u32 take_field(cursor *c) {
  if (*c->at != 0x15) c->at++;
  CHECK(take(c, 0x15));
  u32 value = 0;
  for (u32 shift = 0; value |= (u32)(*c->at & 0x7f) << shift, *c->at++ >= 0x80;) shift += 7;
  return value >> 1;
}

static void queue_pages(leaf *l, const buffer *pages) {
  if (!pages->len) return;
  for (cursor c = {pages->data, pages->data + pages->len}; !at_end(&c);) {
    u32 is_dictionary = take_field(&c), len = take_field(&c), compressed = take_field(&c), count = take_field(&c);
    encoding e = take_field(&c) ? ENCODING_DICTIONARY : ENCODING_PLAIN;
    c.at += is_dictionary ? 2 : 6;
    page *p = page_create(len);
    CHECK(snappy_decompress(c.at, compressed, p->data, len));
    c.at += compressed;
    CHECK(is_dictionary ? leaf_set_dictionary(l, p, count) : leaf_add_page(l, p, count, e, -1, -1) >= 0);
  }
}

#define AT_MOST(T) ({ T x, y; memcpy(&x, a.at, sizeof x); memcpy(&y, b.at, sizeof y); x <= y; })

static bool is_at_most(conversion c, span a, span b) {
  if (c == TO_FLOAT) return AT_MOST(float);
  if (c == TO_DOUBLE) return AT_MOST(double);
  if (converted_size[c] == 4) return AT_MOST(i32);
  if (converted_size[c] == 8) return AT_MOST(i64);
  if (c == TO_DECIMAL128 && *a.at != *b.at) return (int8_t)*a.at < (int8_t)*b.at;
  u32 len = min_u32((u32)a.len, BOUND_BYTES);
  i32 order = memcmp(a.at, b.at, min_u32(len, (u32)b.len));
  return order ? order < 0 : len <= (u32)b.len;
}

static void check_chunk(const column_chunk *chunk, const arrow_column *column, const buffer *expected) {
  conversion c = column->conversion;
  leaf l = {.size = varies_in_size(c) ? SIZE_VARIES : converted_size[c],
            .max_repetition = column->is_list,
            .max_definition = column->is_list ? 3 : 1};
  queue_pages(&l, &chunk->dictionary_page);
  queue_pages(&l, &chunk->pages);
  const bounds *b = &chunk->bounds;
  span least = {b->least.bytes, (i32)b->least.len}, greatest = {b->greatest.bytes, (i32)b->greatest.len};
  buffer found = {0};
  u32 entries = 0, values = 0;
  for (; leaf_peek(&l); l.loaded = false, entries++) {
    span value = l.definition == l.max_definition ? (values++, leaf_take_value(&l)) : NULL_SPAN;
    append_entry(&found, l.repetition, l.definition, value);
    if (value.len >= 0 && b->state != BOUNDS_UNORDERED)
      CHECK(b->state == BOUNDS_KNOWN && is_at_most(c, least, value) && is_at_most(c, value, greatest));
  }
  CHECK(same_bytes(&found, expected) && entries == chunk->entries && values == chunk->values);
  leaf_clear(&l);
  buffer_free(&l.dictionary_values);
  buffer_free(&l.value);
  buffer_free(&found);
}

static void check_column(const settings *s, const buffer *input) {
  static const server any = {.version = 18, .utc = true};
  type t = type_from(s->columns, &any);
  t.modifier = -1;
  if (t.kind != KIND_BOOL && t.kind != KIND_NUMERIC && t.kind != KIND_INTERVAL && !conversions[t.kind]) t.kind = KIND_TEXT;
  u32 precision = 38 - s->quote % 38, scale = (s->escape + 10u) % (precision + 1);
  conversion to = conversions[t.kind];
  if (t.kind == KIND_NUMERIC) to = precision > 18 ? TO_DECIMAL128 : TO_DECIMAL64;
  if (t.kind == KIND_INTERVAL || (t.array && is_vector(t.kind))) to = TO_PRINTED;

  blocks *b = blocks_create(1);
  columnar *batch = columnar_create(1);
  row_group *group = row_group_create(1);
  blocks_set_column(b, 0, t.kind, t.array ? t.array_delimiter : 0, t.element_oid, false);
  columnar_set_column(batch, 0, to, t.array != is_vector(t.kind), precision, scale);
  buffer rows = rows_of(&t, input, 3 + s->width % 32), expected = {0};
  columns_status status = COLUMNS_OK;
  for (u32 at = 0, cuts = s->cuts, added = 0, len; !status;) {
    i32 count = blocks_next(b, s->row_limit ? s->row_limit : 1000);
    CHECK(count != BLOCKS_DAMAGED);
    if (count == BLOCKS_NEED_INPUT) {
      len = next_cut(&cuts, rows.len - at);
      memcpy(blocks_add_input(b, len), rows.data + at, len);
      at += len;
      continue;
    }
    if (count > 0 && t.kind == KIND_NUMERIC) columnar_measure(batch, b, 0);
    if (count > 0 && (status = columnar_add(batch, b))) break;
    if (count > 0 && ++added % (1u + s->null)) continue;
    if (batch->bytes) append_batch(&expected, batch->columns), row_group_add(group, batch);
    columnar_clear(batch);
    if (count == BLOCKS_ENDED) break;
  }
  row_group_finish(group, batch);
  check_chunk(group->chunks, batch->columns, &expected);
  buffer_free(&rows);
  buffer_free(&expected);
  row_group_destroy(group);
  columnar_destroy(batch);
  blocks_destroy(b);
}

// Shifting parts of the input, up to some hundred kilobytes.
static void check_snappy(const settings *s, const buffer *input) {
  buffer plain = buffer_of(input->data, input->len), compressed = {0}, back = {0};
  for (u32 i = 0; input->len && plain.len < (s->force > 240 ? 300000u : s->force * 40u); i++) {
    buffer_append(&plain, input->data + i % input->len, input->len - i % input->len);
    append_be32(&plain, i * i * s->delimiter);
  }
  snappy_compress(plain.data, plain.len, &compressed);
  CHECK(snappy_decompress(compressed.data, compressed.len, buffer_room(&back, plain.len), plain.len));
  back.len = plain.len;
  CHECK(same_bytes(&plain, &back));
  buffer_free(&plain);
  buffer_free(&compressed);
  buffer_free(&back);
}

void fuzz(const settings *s, const buffer *input) {
  choose_junk(s->cuts);
  check_column(s, input);
  check_snappy(s, input);
}
