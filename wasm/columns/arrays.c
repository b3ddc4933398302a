// The kernel of arrays that have one dimension, and no space or backslash around their elements. The elements
// of all the cells become one column, which their own type's kernel converts, and are then put back together.
//
//   cells      {1,2}  {}  {3,NULL}
//   elements   1 2 3 NULL
//   counts     2 0 2
#include "kernels.h"
#include "../simd/simd.h"

#ifdef __wasm_simd128__

// Limits the memory for the list of elements. A larger array goes to the exact parser, which needs no such list.
#define MAX_TEXT_BYTES (1u << 20)
#define NOT_TAKEN (-2)
#define NOT_SPLIT UINT32_MAX

// Adds an unquoted element. Returns false if it is empty.
INLINE bool add_bare_element(span **next, const u8 *start, const u8 *end) {
  u32 word;
  memcpy(&word, start, 4);
  *(*next)++ = (span){
      start, unlikely((word | 0x20202020) == 0x6c6c756e) && end - start == 4 ? -1 : (i32)(end - start)}; // "null"
  return end != start;
}

// Returns how many elements it wrote, or NOT_SPLIT. The closing brace ends each search.
INLINE u32 split_array(span cell, span *elements) {
  const u8 *start = cell.at + 1, *last = cell.at + cell.len - 1;
  if (unlikely(cell.len < 2 || *cell.at != '{' || *last != '}')) return NOT_SPLIT;
  if (cell.len == 2) return 0;
  span *next = elements;
  for (const u8 *p = start;;) {
    v128_t v = load(p);
    u32 others = bits(EQUAL(v, '}') | EQUAL(v, '{') | EQUAL(v, '"') | EQUAL(v, '\\') | WITHIN(v, 0, ' ' + 1));
    for (u32 commas = bits(EQUAL(v, ',')) & (others - 1) & ~others; commas; commas &= commas - 1) {
      if (unlikely(!add_bare_element(&next, start, p + first_bit(commas)))) return NOT_SPLIT;
      start = p + first_bit(commas) + 1;
    }
    p += first_bit(others | 1 << 16);
    if (!others) continue;
    if (likely(p == last)) return add_bare_element(&next, start, p) ? (u32)(next - elements) : NOT_SPLIT;
    if (p != start++ || *p != '"') return NOT_SPLIT;

    p = start + find_stop(start, (u32)(last - start), (stop_bytes){'"', '\\', '"', '\\'});
    *next++ = (span){start, (i32)(p - start)};
    if (*p++ != '"' || (p != last && *p != ',')) return NOT_SPLIT;
    if (p == last) return (u32)(next - elements);
    start = ++p;
  }
}

NOINLINE static u32 split_arrays(span **cells, u32 count, span *elements, u32 *counts) {
  u32 total = 0;
  for (u32 i = 0; i < count; i++)
    if (likely((counts[i] = split_array(*cells[i], elements + total)) != NOT_SPLIT)) total += counts[i];
  return total;
}

// Returns the end of the array, or NULL if the kernel left one of its elements.
INLINE u8 *join_array(u8 *to, const span *element, u32 count, u32 element_oid) {
  u8 *header = to;
  i32 least = 0;
  to += count ? 20 : 12;
  for (const span *end = element + count; element < end; element++) {
    least = element->len < least ? element->len : least;
    to = put_field(to, *element);
  }
  v128_t words = wasm_i32x4_make(count > 0, least < 0, (i32)element_oid, (i32)count);
  wasm_v128_store(header,
                  wasm_i8x16_swizzle(words, CONSTANT(u8, 3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12)));
  store_be32(header + 16, 1);
  return least == NOT_TAKEN ? NULL : to;
}

NOINLINE selection parse_arrays(const type *t, const spelling *style, selection given, buffer *out) {
  static buffer element_space, list_space, count_space, values;
  if (t->array_delimiter != ',' || !has_column_kernel(t->kind)) return given;
  if (t->kind >= KIND_INT2 && t->kind <= KIND_INT8) given = parse_int_arrays(t, style, given, out);
  u32 taken = 0, bytes = 0;
  for (; taken < given.count && (u32)given.cells[taken]->len <= MAX_TEXT_BYTES - bytes; taken++)
    bytes += (u32)given.cells[taken]->len;

  // An element takes two bytes at least, with the delimiter.
  span *elements = (span *)(void *)buffer_room(&element_space, (bytes / 2 + 1) * sizeof(span));
  u32 *counts = (u32 *)(void *)buffer_room(&count_space, 4 * taken);
  u32 total = split_arrays(given.cells, taken, elements, counts);

  selection present = {(span **)(void *)buffer_room(&list_space, (total + 1) * sizeof(span *)), 0};
  for (span *element = elements; element < elements + total; present.count += element++->len >= 0)
    present.cells[present.count] = element;
  type element_type = *t;
  element_type.array = false;
  values.len = 0;
  selection refused = parse_column(&element_type, &(spelling){.times = style->times}, present, &values);
  for (u32 i = 0; i < refused.count; i++) refused.cells[i]->len = NOT_TAKEN;

  u8 *to = buffer_room(out, 20 * taken + 4 * total + values.len + bytes);
  u32 left = 0;
  for (u32 i = 0; i < given.count; i++) {
    span *cell = given.cells[i];
    u8 *end = NULL;
    if (likely(i < taken && counts[i] != NOT_SPLIT)) {
      end = join_array(to, elements, counts[i], t->element_oid);
      elements += counts[i];
    }
    if (likely(end)) *cell = (span){to, (i32)(end - to)}, to = end;
    else given.cells[left++] = cell;
  }
  buffer_end_at(out, to);
  return (selection){given.cells, left};
}

#endif
