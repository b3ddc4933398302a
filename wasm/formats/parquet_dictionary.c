#include "parquet_dictionary.h"

#define MAX_ENTRIES 32768
#define MAX_BYTES (1u << 20)
#define FIRST_SLOTS 256
// If nearly all of so many values differ, there are too many for a dictionary.
#define SAMPLE 1024
// Values that were chosen to share a hash must not make the work quadratic.
#define MAX_PROBES 128

INLINE span value_at(const arrow_array *a, u32 size, u32 index) {
  if (size) return (span){a->values.data + index * size, (i32)size};
  const u32 *offsets = offsets_of(a) + index;
  return (span){a->values.data + offsets[0], (i32)(offsets[1] - offsets[0])};
}

// Up to eight bytes of a padded value.
INLINE u64 word_at(span value, i32 at) {
  u64 word;
  memcpy(&word, value.at + at, 8);
  return value.len - at >= 8 ? word : word & ((1ull << 8 * (value.len - at)) - 1);
}

INLINE u32 hash_of(span value) {
  u64 hash = (u32)value.len;
  for (i32 at = 0; at < value.len; at += 8) {
    hash ^= word_at(value, at);
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
  }
  return (u32)((hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 >> 40);
}

INLINE bool are_equal(span a, span b) {
  if (a.len != b.len) return false;
  for (i32 at = 0; at < a.len; at += 8)
    if (word_at(a, at) != word_at(b, at)) return false;
  return true;
}

// The slot that has the value, or the free one that should. NULL if the search is too long.
INLINE u16 *find_slot(const dictionary *d, u32 size, span value) {
  u16 *slots = (u16 *)(void *)d->slots.data;
  u32 mask = d->slots.len / 2 - 1, at = hash_of(value);
  for (u32 probes = 1; probes <= MAX_PROBES; at += probes++) {
    u16 *slot = slots + (at & mask);
    if (!*slot || are_equal(value, value_at(&d->entries, size, *slot - 1u))) return slot;
  }
  return NULL;
}

NOINLINE static bool resize(dictionary *d, u32 size, u32 slots) {
  d->slots.len = 0;
  memset(buffer_room(&d->slots, 2 * slots), 0, 2 * slots);
  d->slots.len = 2 * slots;
  for (u32 i = 0; i < d->entries.length; i++) {
    u16 *slot = find_slot(d, size, value_at(&d->entries, size, i));
    if (!slot) return false;
    *slot = (u16)(i + 1);
  }
  return true;
}

static bool nearly_all_differ(const dictionary *d, u32 seen) { return d->entries.length > seen - seen / 64 - 1; }

NOINLINE static bool add_entry(dictionary *d, u32 size, span value, u16 *slot, u32 seen) {
  arrow_array *entries = &d->entries;
  if (entries->length == MAX_ENTRIES || entries->values.len + (u32)value.len > MAX_BYTES) return false;
  if (seen >= SAMPLE && nearly_all_differ(d, seen)) return false;
  if (!size && !entries->offsets.len) append_be32(&entries->offsets, 0);
  buffer_append(&entries->values, value.at, (u32)value.len);
  if (!size) buffer_append(&entries->offsets, &entries->values.len, 4);
  *slot = (u16)++entries->length;
  // The table stays at most a quarter full.
  return entries->length <= d->slots.len / 8 || resize(d, size, 2 * d->slots.len);
}

INLINE bool encode_sized(dictionary *d, const arrow_array *values, u32 size, u16 *indexes) {
  for (u32 i = 0; i < values->length; i++) {
    span value = value_at(values, size, i);
    u16 *slot = find_slot(d, size, value);
    if (unlikely(!slot)) return false;
    if (likely(*slot)) indexes[i] = *slot - 1;
    else if (add_entry(d, size, value, slot, d->seen + i)) indexes[i] = (u16)(d->entries.length - 1);
    else return false;
  }
  return !nearly_all_differ(d, d->seen += values->length);
}

bool dictionary_encode(dictionary *d, const arrow_array *values, u32 size, u16 *indexes) {
  if (d->closed || !values->length) return false;
  if (!d->slots.len) resize(d, size, FIRST_SLOTS);
  arrow_array before = d->entries;
  if (size == 4   ? encode_sized(d, values, 4, indexes)
      : size == 8 ? encode_sized(d, values, 8, indexes)
                  : encode_sized(d, values, size, indexes))
    return true;
  d->entries.length = before.length;
  d->entries.values.len = before.values.len;
  d->entries.offsets.len = before.offsets.len;
  d->closed = true;
  return false;
}

void dictionary_clear(dictionary *d) {
  d->entries.length = d->entries.values.len = d->entries.offsets.len = d->slots.len = d->seen = 0;
  d->closed = false;
}

COLD void dictionary_free(dictionary *d) {
  buffer_free(&d->entries.values);
  buffer_free(&d->entries.offsets);
  buffer_free(&d->slots);
}
