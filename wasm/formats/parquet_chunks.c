// A data page has its repetition levels if the column is a list, its definition levels, and then the values that are
// not NULL. Every field is optional, so a list's definition level counts how many of these hold: the list is not NULL,
// it has an element, and the element is not NULL.
#include "parquet_chunks.h"
#include "../simd/simd.h"
#include "snappy.h"

// The numbers that Parquet's Thrift gives them.
enum { DATA_PAGE = 0, DICTIONARY_PAGE = 2 };
enum { PLAIN = 0, RLE = 3, RLE_DICTIONARY = 8 };

COLD row_group *row_group_create(u32 width) {
  row_group *g = allocate_zeroed(sizeof *g + width * sizeof(column_chunk));
  g->width = width;
  return g;
}

COLD void row_group_destroy(row_group *g) {
  for (column_chunk *chunk = g->chunks; chunk < g->chunks + g->width; chunk++) {
    buffer_free(&chunk->dictionary_page);
    buffer_free(&chunk->pages);
    dictionary_free(&chunk->dictionary);
  }
  buffer_free(&g->page);
  buffer_free(&g->compressed);
  buffer_free(&g->numbers);
  free(g);
}

void row_group_clear(row_group *g) {
  for (column_chunk *chunk = g->chunks; chunk < g->chunks + g->width; chunk++) {
    chunk->entries = chunk->values = chunk->uncompressed_bytes = chunk->dictionary_page.len = chunk->pages.len = 0;
    chunk->bounds.state = BOUNDS_EMPTY;
    dictionary_clear(&chunk->dictionary);
  }
}

static u8 *put_repeated(u8 *to, u32 value, u32 count, u32 width) {
  to = put_varint(to, count << 1);
  memcpy(to, &value, 4);
  return to + (width + 7) / 8;
}

// Each group of eight numbers takes `width` bytes.
static u8 *put_packed(u8 *to, const u16 *numbers, u32 groups, u32 width) {
  if (groups) to = put_varint(to, groups << 1 | 1);
  for (u32 half = 4 * width; groups; groups--, numbers += 8, to += width) {
    u64 words[2];
    memcpy(words, numbers, 16);
    for (u32 i = 0; i < 2; i++) {
      u64 pairs = (words[i] & 0x0000ffff0000ffff) | (words[i] >> 16 & 0x0000ffff0000ffff) << width;
      words[i] = (pairs & UINT32_MAX) | pairs >> 32 << 2 * width;
    }
    words[0] |= words[1] << half;
    words[1] >>= 64 - half;
    memcpy(to, words, 16);
  }
  return to;
}

// Parquet's hybrid of run-length encoding and bit-packing, for numbers of 1 to 15 bits. `numbers` must be padded.
static void append_runs(buffer *out, u16 *numbers, u32 count, u32 width) {
  u8 *to = buffer_room(out, (u64)(count / 8 + 1) * (width + 4));
  memset(numbers + count, 0, 16);
  u32 packed = 0, at = 0;
  while (at < count) {
    u64 same = numbers[at] * 0x0001000100010001, words[2];
    u32 end = at;
    for (; end + 8 <= count; end += 8) {
      memcpy(words, numbers + end, 16);
      if ((words[0] ^ same) | (words[1] ^ same)) break;
    }
    // A short run would save less than the two headers that it costs.
    if ((end - at) * width < 32) {
      at += 8;
      continue;
    }
    while (end < count && numbers[end] == numbers[at]) end++;
    to = put_repeated(put_packed(to, numbers + packed, (at - packed) / 8, width), numbers[at], end - at, width);
    packed = at = end;
  }
  buffer_end_at(out, put_packed(to, numbers + packed, (at - packed) / 8, width));
}

// With no `levels`, all are the greatest that the width allows.
static void append_levels(buffer *page, u16 *levels, u32 count, u32 width) {
  u32 start = page->len;
  append_be32(page, 0);
  if (levels) append_runs(page, levels, count, width);
  else buffer_end_at(page, put_repeated(buffer_room(page, 16), (1u << width) - 1, count, width));
  u32 len = page->len - start - 4;
  memcpy(page->data + start, &len, 4);
}

static u16 *room_for_numbers(row_group *g, u32 count) { return (u16 *)(void *)buffer_room(&g->numbers, 2 * (u64)count); }

// These two return the number of entries.

static u32 append_flat_levels(row_group *g, const arrow_array *leaves) {
  u16 *levels = leaves->null_count ? room_for_numbers(g, leaves->length) : NULL;
  for (u32 i = 0; levels && i < leaves->length; i++) levels[i] = bit_at(leaves->validity.data, i);
  append_levels(&g->page, levels, leaves->length, 1);
  return leaves->length;
}

static u32 append_list_levels(row_group *g, const arrow_array *lists, const arrow_array *leaves) {
  const u32 *offsets = offsets_of(lists);
  u32 most = lists->length + leaves->length, count = 0;
  u16 *levels = room_for_numbers(g, most);
  for (u32 i = 0; i < most; i += 4) memcpy(levels + i, &(u64){0x0001000100010001}, 8);
  for (u32 row = 0; row < lists->length; row++) {
    u32 length = offsets[row + 1] - offsets[row];
    levels[count] = 0;
    count += length + !length;
  }
  append_levels(&g->page, levels, count, 1);

  bool all_defined = count == leaves->length && !leaves->null_count;
  for (u32 row = 0, at = 0; !all_defined && row < lists->length; row++) {
    if (offsets[row] == offsets[row + 1]) levels[at++] = bit_at(lists->validity.data, row);
    for (u32 i = offsets[row]; i < offsets[row + 1]; i++) levels[at++] = 2 + bit_at(leaves->validity.data, i);
  }
  append_levels(&g->page, all_defined ? NULL : levels, count, 2);
  return count;
}

INLINE void close_gaps(u8 *items, u32 size, const arrow_array *a) {
  u8 *to = items;
  for (u32 i = 0; i < a->length; i++) {
    memmove(to, items + i * size, size);
    to += size * bit_at(a->validity.data, i);
  }
}

// Leaves only the values, in the form that widen_bounds describes.
static void drop_nulls(arrow_array *a, conversion c) {
  u32 size = c == TO_BOOL ? 1 : converted_size[c];
  u8 *values = a->values.data;
  if (c == TO_BOOL) {
    a->values.len = 0;
    values = buffer_room(&a->values, a->length);
    for (u32 i = a->length; i--;) values[i] = bit_at(values, i);
  }
  if (a->null_count) {
    if (size == 0) close_gaps(a->offsets.data + 4, 4, a);
    else if (size == 1) close_gaps(values, 1, a);
    else if (size == 4) close_gaps(values, 4, a);
    else if (size == 8) close_gaps(values, 8, a);
    else close_gaps(values, 16, a);
  }
  a->length -= a->null_count;
  if (size) a->values.len = a->length * size;
  for (u32 at = 0; c == TO_DECIMAL128 && at < a->values.len; at += 16) {
    u64 swapped[2] = {load_be64(values + at + 8), load_be64(values + at)};
    memcpy(values + at, swapped, 16);
  }
}

static void append_plain(buffer *page, const arrow_array *a, conversion c) {
  if (c == TO_BOOL) {
    u8 *to = buffer_room(page, a->length / 8 + 1);
    memset(a->values.data + a->length, 0, 8);
    for (u32 i = 0; i < a->length; i += 8) {
      u64 bytes;
      memcpy(&bytes, a->values.data + i, 8);
      *to++ = (u8)(bytes * 0x0102040810204080 >> 56);
    }
    buffer_end_at(page, to);
  } else if (varies_in_size(c)) {
    u8 *to = buffer_room(page, a->values.len + 4 * (u64)a->length);
    for (const u32 *offset = offsets_of(a), *end = offset + a->length; offset < end; offset++) {
      u32 len = offset[1] - offset[0];
      memcpy(to, &len, 4);
      copy_bytes(to + 4, a->values.data + *offset, len);
      to += 4 + len;
    }
    buffer_end_at(page, to);
  } else buffer_append(page, a->values.data, a->values.len);
}

// In Thrift's compact form: an i32 in the field after the last.
static u8 *put_next_field(u8 *to, u32 value) {
  *to = 0x15;
  return put_varint(to + 1, value << 1);
}

// Compresses the current page, and appends it with its header.
static void append_page(row_group *g, column_chunk *chunk, u32 page_type, u32 count, u32 encoding) {
  buffer *out = page_type == DATA_PAGE ? &chunk->pages : &chunk->dictionary_page;
  g->compressed.len = 0;
  snappy_compress(g->page.data, g->page.len, &g->compressed);
  u8 *start = buffer_room(out, 64);
  u8 *to = put_next_field(put_next_field(put_next_field(start, page_type), g->page.len), g->compressed.len);
  // The struct in field 5 or 7.
  *to++ = page_type == DATA_PAGE ? 0x2c : 0x4c;
  to = put_next_field(put_next_field(to, count), encoding);
  if (page_type == DATA_PAGE) to = put_next_field(put_next_field(to, RLE), RLE);
  *to++ = 0, *to++ = 0;
  chunk->uncompressed_bytes += (u32)(to - start) + g->page.len;
  buffer_end_at(out, to);
  buffer_append(out, g->compressed.data, g->compressed.len);
  g->page.len = 0;
}

static void add_data_page(row_group *g, column_chunk *chunk, arrow_column *column) {
  arrow_array *leaves = &column->leaves, *entries = &chunk->dictionary.entries;
  conversion c = column->conversion;
  u32 count = column->is_list ? append_list_levels(g, &column->lists, leaves) : append_flat_levels(g, leaves);
  drop_nulls(leaves, c);
  chunk->entries += count;
  chunk->values += leaves->length;

  u32 known = entries->length;
  u16 *indexes = room_for_numbers(g, leaves->length);
  bool indexed = c != TO_BOOL && dictionary_encode(&chunk->dictionary, leaves, converted_size[c], indexes);
  if (indexed) {
    u32 width = 32 - (u32)__builtin_clz((entries->length - 1) | 1);
    buffer_append_byte(&g->page, (u8)width);
    append_runs(&g->page, indexes, leaves->length, width);
  } else append_plain(&g->page, leaves, c);
  widen_bounds(&chunk->bounds, c, indexed ? entries : leaves, indexed ? known : 0);
  append_page(g, chunk, DATA_PAGE, count, indexed ? RLE_DICTIONARY : PLAIN);
}

void row_group_add(row_group *g, columnar *batch) {
  for (u32 i = 0; i < g->width; i++) add_data_page(g, g->chunks + i, batch->columns + i);
}

void row_group_finish(row_group *g, const columnar *batch) {
  for (u32 i = 0; i < g->width; i++) {
    const arrow_array *entries = &g->chunks[i].dictionary.entries;
    if (!entries->length) continue;
    append_plain(&g->page, entries, batch->columns[i].conversion);
    append_page(g, g->chunks + i, DICTIONARY_PAGE, entries->length, PLAIN);
  }
}
