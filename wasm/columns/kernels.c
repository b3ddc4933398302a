// Chooses a column's kernel. The three that need no arithmetic are here too: text, bool and uuid.
#include "kernels.h"
#include "../simd/simd.h"

const spelling AS_WRITTEN;

#ifdef __wasm_simd128__

// Text is its own binary form, unless it may be too long, or must be padded or respelled.
INLINE bool is_own_form(span cell, bool spelled, u32 shortest, u32 longest) {
  u32 len = (u32)cell.len;
  if (cell.len < 0 || (spelled && (!len || *cell.at == '='))) return false;
  if (len > longest || shortest) len = count_characters(cell.at, len, false);
  return len <= longest && len >= shortest;
}

NOINLINE static selection keep_texts(const type *t, bool spelled, selection given) {
  u32 longest = t->modifier >= 4 ? (u32)t->modifier - 4 : INT32_MAX;
  u32 shortest = t->kind == KIND_BPCHAR && t->modifier >= 4 ? longest : 0;
  return KEEP_EACH(given, is_own_form(cell, spelled, shortest, longest));
}

INLINE u32 convert_bool(span cell, u8 *to) {
  u32 len = (u32)cell.len;
  if (len == 1) {
    *to = *cell.at == 't';
    if (likely(*to | (*cell.at == 'f'))) return 1;
  }
  if (len - 1 > 4) return 0;
  u64 word, lower = 0x2020202020ull >> (40 - 8 * len);
  memcpy(&word, cell.at, 8);
  u64 text = word << (64 - 8 * len) >> (64 - 8 * len), folded = text | lower;
  bool yes = (folded == 't') | (folded == 0x65757274) | (text == '1');  // "true"
  bool no = (folded == 'f') | (folded == 0x65736c6166) | (text == '0'); // "false"
  *to = yes;
  return yes | no;
}

NOINLINE static selection parse_bools(selection given, buffer *out) {
  return CONVERT_EACH(given, out, 1, convert_bool(cell, to));
}

NOINLINE static selection parse_uuids(selection given, buffer *out) {
  return CONVERT_EACH(given, out, 16, cell.len == 36 && uuid_parse36(to, cell.at) ? 16 : 0);
}

// Whether the style is the type's own, which its kernel knows, or one that changes none of the usual forms.
INLINE bool is_compatible(const spelling *style, spelling_kind own) {
  return style->kind <= SPELLS_WORD || style->kind == own;
}

selection parse_column(const type *t, const spelling *style, selection given, buffer *out) {
  if (t->array) return style->kind <= SPELLS_WORD ? parse_arrays(t, style, given, out) : given;
  switch (t->kind) {
  case KIND_TEXT:
  case KIND_VARCHAR:
  // Text with time rules is a range, whose bounds `respell` must see.
  case KIND_BPCHAR: return style->kind <= SPELLS_OTHER && !style->times.kept ? keep_texts(t, style->kind, given) : given;
  case KIND_BOOL: return is_compatible(style, SPELLS_BOOLEAN) ? parse_bools(given, out) : given;
  case KIND_UUID: return is_compatible(style, SPELLS_WORD) ? parse_uuids(given, out) : given;
  case KIND_INT2:
  case KIND_INT4:
  case KIND_INT8: return is_compatible(style, SPELLS_NUMBER) ? parse_ints(t, style, given, out) : given;
  case KIND_FLOAT4:
  case KIND_FLOAT8: return is_compatible(style, SPELLS_NUMBER) ? parse_floats(t, style, given, out) : given;
  case KIND_NUMERIC: return is_compatible(style, SPELLS_NUMBER) ? parse_numerics(t, style, given, out) : given;
  case KIND_TIME: return is_compatible(style, SPELLS_TIME) ? parse_datetimes(t, style, given, out) : given;
  case KIND_DATE:
  case KIND_TIMESTAMP:
  case KIND_TIMESTAMPTZ: return is_compatible(style, SPELLS_DATE) ? parse_datetimes(t, style, given, out) : given;
  default: return given;
  }
}

// Whether a uuid is in lower case, as the server prints it. Of its characters, only a capital lacks the bit 0x20.
INLINE bool is_printed_uuid(span cell) {
  u8 bytes[16];
  return cell.len == 36 && uuid_parse36(bytes, cell.at) &&
         wasm_i8x16_all_true(load(cell.at) & load(cell.at + 16) & load(cell.at + 20) & ALL(32));
}

NOINLINE selection keep_printed_forms(const type *t, selection given) {
  if (t->array) return given;
  if (t->kind == KIND_NUMERIC) return keep_printed_numerics(t, given);
  return t->kind == KIND_UUID ? KEEP_EACH(given, is_printed_uuid(cell)) : given;
}

u32 skip_known_cells(const span *cell, u32 stride, u32 count, u32 traits) {
  u8 bytes[16];
  switch (traits & VALUE_SORTS) {
  case SORT_NUMBER: return skip_known_numbers(cell, stride, count, traits);
  case SORT_DATE: return skip_known_datetimes(cell, stride, count, traits);
  case SORT_UUID: return SKIP_WHILE(cell->len == 36 && uuid_parse36(bytes, cell->at));
  case SORT_BOOLEAN: return SKIP_WHILE(cell->len > 1 && convert_bool(*cell, bytes));
  default: return 0;
  }
}

#else

selection keep_printed_forms(const type *t, selection given) { return (void)t, given; }

u32 skip_known_cells(const span *cell, u32 stride, u32 count, u32 traits) {
  (void)cell, (void)stride, (void)count, (void)traits;
  return 0;
}

selection parse_column(const type *t, const spelling *style, selection given, buffer *out) {
  (void)t, (void)style, (void)out;
  return given;
}

#endif
