// Reads the entries of one Parquet leaf column, from the pages that JavaScript queues for it.
//
// An entry is a repetition level, a definition level and, if that is the greatest, a value. Nothing
// is decoded ahead: a page of a few bytes may stand for millions of entries, and takes no more memory.
#pragma once

#include "stored_values.h"

// src/formats/parquet/pages.ts has the same numbers.
typedef enum {
  ENCODING_PLAIN,
  ENCODING_DICTIONARY,
  ENCODING_RUNS,
  ENCODING_DELTA,
  ENCODING_DELTA_LENGTH,
  ENCODING_DELTA_PREFIX,
  ENCODING_SPLIT,
  ENCODING_COUNT,
} encoding;

// Reads Parquet's hybrid of run-length encoding and bit-packing.
typedef struct {
  cursor c;
  u32 width, left, value;
  const u8 *packed; // Or NULL in a run that repeats.
  u64 bit;
} runs;

// Reads DELTA_BINARY_PACKED: integers as bit-packed differences, in blocks of miniblocks.
typedef struct {
  cursor c;
  u32 miniblocks, miniblock_size, miniblock, in_miniblock;
  u64 left, value, least, bit;
  const u8 *widths, *packed;
  bool started;
} deltas;

typedef struct page {
  struct page *next;
  u32 len, entries;
  encoding encoding;
  cursor repetitions, definitions, values;
  u8 data[];
} page;

typedef struct {
  i32 size;
  u32 max_repetition, max_definition;
  page *dictionary, *first, *last;
  buffer dictionary_values; // Spans.

  // The current entry, if `loaded`.
  bool loaded, damaged;
  u32 repetition, definition;

  // The position in the first page, if that page is `open`.
  bool open;
  // The values are plain, or indexes into the dictionary. leaf_take_value reads both kinds without a call.
  bool is_plain, is_indexed;
  u32 entries_left, values_taken;
  runs repetitions, definitions, indexes;
  deltas numbers, prefixes;
  cursor values;
  buffer value; // For a value that must be put together from parts.
} leaf;

// A page with room for `len` bytes, which the caller fills, and then gives to a leaf.
page *page_create(u32 len);

// Both take ownership of the page, even if they fail.
bool leaf_set_dictionary(leaf *l, page *p, u32 count);
// The levels lie at the page's start: with the lengths -1, each after its own length. Returns how many
// rows start in the page, or -1.
i32 leaf_add_page(leaf *l, page *p, u32 entries, encoding e, i32 repetition_bytes, i32 definition_bytes);

// Drops the pages, as at the end of a row group. False if that left an entry unread.
bool leaf_clear(leaf *l);

// For the inline functions below.
bool open_run(runs *r);
bool leaf_next_page(leaf *l);
span leaf_decode_value(leaf *l);

// Up to 56 bits, from that bit on.
INLINE u64 bits_at(const u8 *p, u64 bit, u32 width) {
  u64 word;
  memcpy(&word, p + (bit >> 3), 8);
  return word >> (bit & 7) & ((1ull << width) - 1);
}

// UINT32_MAX where there is no more, which is too large for any level or index.
INLINE u32 next_in_runs(runs *r) {
  if (unlikely(!r->left) && !open_run(r)) return UINT32_MAX;
  r->left--;
  if (!r->packed) return r->value;
  r->bit += r->width;
  return (u32)bits_at(r->packed, r->bit - r->width, r->width);
}

// Loads the next entry, unless one is loaded. False if the pages have no more.
INLINE bool leaf_peek(leaf *l) {
  if (l->loaded) return true;
  if (unlikely(!l->entries_left) && !leaf_next_page(l)) return false;
  l->entries_left--;
  l->repetition = l->max_repetition ? next_in_runs(&l->repetitions) : 0;
  l->definition = l->max_definition ? next_in_runs(&l->definitions) : 0;
  l->damaged |= l->repetition > l->max_repetition || l->definition > l->max_definition;
  return l->loaded = !l->damaged;
}

// The value of the current entry, as the plain encoding has it. It is valid until the leaf is next called. If the page
// is damaged, the length is -1.
INLINE span leaf_take_value(leaf *l) {
  if (l->is_plain) {
    // A value whose size varies follows its length, which takes four bytes.
    const u8 *at = l->values.at + (l->size < 0 ? 4 : 0);
    i32 len = l->size < 0 ? int32_at(l->values.at) : l->size;
    if (unlikely(len < 0 || l->values.end - at < len)) return NULL_SPAN;
    return l->values.at = at + len, (span){at, len};
  }
  if (!l->is_indexed) return leaf_decode_value(l);
  u32 index = next_in_runs(&l->indexes);
  if (unlikely(index >= l->dictionary_values.len / sizeof(span))) return NULL_SPAN;
  if (l->size <= 0) return ((span *)(void *)l->dictionary_values.data)[index];
  return (span){l->dictionary->data + index * (u32)l->size, l->size};
}
