#include "parquet_pages.h"

INLINE u32 left_in(const cursor *c) { return (u32)(c->end - c->at); }
INLINE u32 bits_for(u32 most) { return most ? 32 - (u32)__builtin_clz(most) : 0; }

static bool take_varint(cursor *c, u64 *value) {
  *value = 0;
  for (u32 shift = 0; shift < 64 && !at_end(c); shift += 7) {
    *value |= (u64)(*c->at & 0x7f) << shift;
    if (*c->at++ < 0x80) return true;
  }
  return false;
}

static bool take_zigzag(cursor *c, u64 *value) {
  bool whole = take_varint(c, value);
  *value = *value >> 1 ^ -(*value & 1);
  return whole;
}

// Takes a part of `len` bytes or, with -1, of the length that stands before it.
INLINE bool take_part(cursor *c, i32 len, cursor *part) {
  if (len < 0) {
    if (left_in(c) < 4) return false;
    len = int32_at(c->at);
    c->at += 4;
  }
  if ((u32)len > left_in(c)) return false;
  *part = (cursor){c->at, c->at + len};
  c->at += len;
  return true;
}

bool open_run(runs *r) {
  for (u64 header; !r->left;) {
    if (!take_varint(&r->c, &header) || header >> 1 > INT32_MAX) return false;
    u64 count = header >> 1, bytes = header & 1 ? count * r->width : (r->width + 7) / 8;
    r->packed = header & 1 ? r->c.at : NULL;
    if (r->packed) {
      // Some writers leave out the padding of the last group.
      if (bytes > left_in(&r->c)) bytes = left_in(&r->c);
      count = r->width ? 8 * bytes / r->width : 8 * count;
      r->bit = 0;
    } else {
      if (bytes > left_in(&r->c)) return false;
      r->value = (u32)bits_at(r->c.at, 0, 8 * (u32)bytes);
    }
    r->left = count > UINT32_MAX ? UINT32_MAX : (u32)count;
    r->c.at += bytes;
  }
  return true;
}

static bool open_deltas(deltas *d, cursor c) {
  u64 block_size, miniblocks;
  *d = (deltas){.c = c};
  if (!take_varint(&d->c, &block_size) || !take_varint(&d->c, &miniblocks) || !take_varint(&d->c, &d->left) ||
      !take_zigzag(&d->c, &d->value) || !miniblocks || block_size > INT32_MAX || miniblocks > block_size)
    return false;
  d->miniblock = d->miniblocks = (u32)miniblocks;
  d->miniblock_size = (u32)(block_size / miniblocks);
  return d->miniblock_size % 8 == 0;
}

static bool open_miniblock(deltas *d) {
  if (++d->miniblock >= d->miniblocks) {
    if (!take_zigzag(&d->c, &d->least) || left_in(&d->c) < d->miniblocks) return false;
    d->widths = d->c.at;
    d->c.at += d->miniblocks;
    d->miniblock = 0;
  }
  u64 width = d->widths[d->miniblock], bytes = width * d->miniblock_size / 8;
  d->in_miniblock = d->left < d->miniblock_size ? (u32)d->left : d->miniblock_size;
  if (width > 64 || (width * d->in_miniblock + 7) / 8 > left_in(&d->c)) return false;
  d->packed = d->c.at;
  d->bit = 0;
  d->c.at += bytes < left_in(&d->c) ? bytes : left_in(&d->c);
  return true;
}

// Leaves the number in `value`.
static bool next_delta(deltas *d) {
  if (!d->left || (d->started && !d->in_miniblock && !open_miniblock(d))) return false;
  if (d->started) {
    u32 width = d->widths[d->miniblock], low = min_u32(width, 32);
    d->value += d->least + (bits_at(d->packed, d->bit, low) | bits_at(d->packed, d->bit + low, width - low) << low);
    d->bit += width;
    d->in_miniblock--;
  }
  d->started = true;
  d->left--;
  return true;
}

// Opens the numbers that `c` starts with, and moves it past them all.
static bool open_leading_deltas(deltas *d, cursor *c) {
  if (!open_deltas(d, *c)) return false;
  deltas ahead = *d;
  for (ahead.left -= ahead.left > 0; ahead.left; ahead.left -= ahead.in_miniblock)
    if (!open_miniblock(&ahead)) return false;
  c->at = ahead.c.at;
  return true;
}

static bool open_values(leaf *l, encoding e) {
  cursor *c = &l->values, part;
  switch (e) {
  case ENCODING_DICTIONARY:
    if (at_end(c) || *c->at > 32) return false;
    l->indexes = (runs){.c = {c->at + 1, c->end}, .width = *c->at};
    // With one value to choose from, some writers give no runs at all.
    if (!l->indexes.width) l->indexes.left = UINT32_MAX;
    return true;
  case ENCODING_RUNS:
    if (l->size != SIZE_BIT || !take_part(c, -1, &part)) return false;
    l->indexes = (runs){.c = part, .width = 1};
    return true;
  case ENCODING_DELTA: return (l->size == 4 || l->size == 8) && open_deltas(&l->numbers, *c);
  case ENCODING_DELTA_LENGTH: return l->size == SIZE_VARIES && open_leading_deltas(&l->numbers, c);
  case ENCODING_DELTA_PREFIX:
    l->value.len = 0;
    return l->size != SIZE_BIT && open_leading_deltas(&l->prefixes, c) && open_leading_deltas(&l->numbers, c);
  case ENCODING_SPLIT: return l->size > 0 && left_in(c) % (u32)l->size == 0;
  default: return true;
  }
}

// `taken` counts the values before this one.
INLINE span take_plain(cursor *c, i32 size, u32 taken) {
  cursor part;
  if (size == SIZE_BIT) return taken / 8 < left_in(c) ? (span){boolean_bytes + bits_at(c->at, taken, 1), 1} : NULL_SPAN;
  return take_part(c, size, &part) ? (span){part.at, (i32)left_in(&part)} : NULL_SPAN;
}

static span take_other_encoding(leaf *l, encoding e, u32 taken) {
  cursor part;
  if (e == ENCODING_RUNS) {
    u32 bit = next_in_runs(&l->indexes);
    return bit < 2 ? (span){boolean_bytes + bit, 1} : NULL_SPAN;
  }
  if (e == ENCODING_SPLIT) {
    u32 count = left_in(&l->values) / (u32)l->size;
    if (taken >= count) return NULL_SPAN;
    l->value.len = 0;
    u8 *to = buffer_room(&l->value, (u32)l->size);
    for (u32 i = 0; i < (u32)l->size; i++) to[i] = l->values.at[i * count + taken];
    return (span){to, l->size};
  }
  if (!next_delta(&l->numbers)) return NULL_SPAN;
  if (e == ENCODING_DELTA) return (span){(const u8 *)&l->numbers.value, l->size};
  i32 len = (i32)l->numbers.value;
  if (len < 0 || !take_part(&l->values, len, &part)) return NULL_SPAN;
  if (e == ENCODING_DELTA_LENGTH) return (span){part.at, len};
  if (!next_delta(&l->prefixes) || (u32)l->prefixes.value > l->value.len) return NULL_SPAN;
  l->value.len = (u32)l->prefixes.value;
  buffer_append(&l->value, part.at, (u32)len);
  return l->size > 0 && l->value.len != (u32)l->size ? NULL_SPAN : (span){l->value.data, (i32)l->value.len};
}

span leaf_decode_value(leaf *l) {
  encoding e = l->first->encoding;
  u32 taken = l->values_taken++;
  span value = NULL_SPAN;
  // A page of NULLs alone need not have even the start of its values.
  if (unlikely(!taken) && !open_values(l, e)) {
  } else if (e == ENCODING_DICTIONARY) {
    u32 index = next_in_runs(&l->indexes);
    l->is_indexed = l->dictionary;
    if (index < l->dictionary_values.len / sizeof(span)) value = ((span *)(void *)l->dictionary_values.data)[index];
  } else {
    value = e == ENCODING_PLAIN ? take_plain(&l->values, l->size, taken) : take_other_encoding(l, e, taken);
  }
  return value;
}

static void drop_page(leaf *l) {
  page *done = l->first;
  l->first = done->next;
  l->open = false;
  free(done);
}

bool leaf_next_page(leaf *l) {
  while (!l->entries_left) {
    if (l->open) drop_page(l);
    if (!l->first) return false;
    l->open = true;
    l->entries_left = l->first->entries;
    l->values_taken = 0;
    l->is_plain = l->first->encoding == ENCODING_PLAIN && l->size != SIZE_BIT;
    l->is_indexed = false;
    l->repetitions = (runs){.c = l->first->repetitions, .width = bits_for(l->max_repetition)};
    l->definitions = (runs){.c = l->first->definitions, .width = bits_for(l->max_definition)};
    l->values = l->first->values;
  }
  return true;
}

page *page_create(u32 len) {
  buffer room = {0};
  page *p = (page *)(void *)buffer_room(&room, sizeof *p + (u64)len);
  *p = (page){.len = len};
  return p;
}

bool leaf_set_dictionary(leaf *l, page *p, u32 count) {
  if (l->dictionary || l->first) return free(p), false;
  l->dictionary = p;
  cursor c = {p->data, p->data + p->len};
  for (u32 i = 0; i < count; i++) {
    span value = take_plain(&c, l->size, i);
    if (value.len < 0 || (l->size == SIZE_BIT && i > 1)) return false;
    buffer_append(&l->dictionary_values, &value, sizeof value);
  }
  return true;
}

static i32 count_rows(const leaf *l, const page *p) {
  runs r = {.c = p->repetitions, .width = bits_for(l->max_repetition)};
  u32 count = 0;
  for (u32 left = p->entries, step; left; left -= step) {
    if (!open_run(&r)) return -1;
    step = r.packed ? 1 : min_u32(left, r.left);
    if (!next_in_runs(&r)) count += step;
    r.left -= step - 1;
  }
  return (i32)count;
}

i32 leaf_add_page(leaf *l, page *p, u32 entries, encoding e, i32 repetition_bytes, i32 definition_bytes) {
  p->entries = entries;
  p->encoding = e;
  p->values = (cursor){p->data, p->data + p->len};
  if (entries > INT32_MAX || e >= ENCODING_COUNT ||
      ((l->max_repetition || repetition_bytes > 0) && !take_part(&p->values, repetition_bytes, &p->repetitions)) ||
      ((l->max_definition || definition_bytes > 0) && !take_part(&p->values, definition_bytes, &p->definitions)))
    return free(p), -1;
  *(l->first ? &l->last->next : &l->first) = p;
  l->last = p;
  return l->max_repetition ? count_rows(l, p) : (i32)entries;
}

bool leaf_clear(leaf *l) {
  bool all_read = !leaf_peek(l) && !l->damaged;
  while (l->first) drop_page(l);
  free(l->dictionary);
  buffer_free(&l->dictionary_values);
  buffer_free(&l->value);
  *l = (leaf){.size = l->size, .max_repetition = l->max_repetition, .max_definition = l->max_definition};
  return all_read;
}
