#include "column_stats.h"
#include "columns/kernels.h"
#include "simd/simd.h"

static buffer space;

u32 column_traits(const batch *b, u32 column, u32 row, u32 end, u32 watched, u32 *example) {
  u32 all = 0;
  trait_detail detail;
  for (*example = end; row < end; row++) {
    // A fraction that a workbook stores as a number has other traits than the same text would.
    u32 known = b->exact && (all & SORT_NUMBER) ? all & ~(u32)HAS_POINT : all;
    row += skip_known_cells(b->cells + row * b->width + column, b->width, end - row, known);
    if (row == end) break;
    space.len = 0;
    u32 traits = traits_of(b->cells[row * b->width + column], 0, &space, &detail);
    // The point of an exact cell is always a decimal mark, and shows nothing of how the other cells are spelled.
    if (is_exact(b, row, column) && (traits & SORT_NUMBER) && (traits & HAS_POINT))
      traits = SORT_NUMBER | PAST_INT8_WITH_POINT | PAST_INT8_WITH_COMMA | (traits & SECTION_NUMBER_TRAITS);
    if (likely((all | traits) == all)) continue;
    if ((traits & watched) && !(all & watched)) *example = row;
    all |= traits;
    u32 sorts = all & VALUE_SORTS;
    if ((sorts & SORT_OTHER) || (sorts & (sorts - 1))) break;
  }
  return all;
}

u32 find_ambiguous(const batch *b, u32 column, u32 row, u32 end, const spelling *style) {
  // No style changes an integer or an ISO date.
  const u32 unambiguous = style->kind == SPELLS_NUMBER
                              ? SORT_NUMBER | PAST_INT4_WITH_POINT | PAST_INT4_WITH_COMMA | LONG_INTEGER
                          : style->kind == SPELLS_DATE ? SORT_DATE | HAS_CLOCK | ZONED | UNZONED
                                                       : 0;
  for (u32 notes; row < end; row++) {
    row += skip_known_cells(b->cells + row * b->width + column, b->width, end - row, unambiguous);
    if (row == end) break;
    span cell = b->cells[row * b->width + column];
    if (cell.len <= 0 || is_exact(b, row, column)) continue;
    notes = 0;
    fault f = respell(style, &cell, &space, &notes);
    if (f == OTHER_DECIMAL_MARK || f == OTHER_DATE_ORDER) break;
  }
  return row;
}

bool batch_is_ascii(const batch *b) {
  if (b->ascii || b->binary || !b->rows) return b->ascii;
  const u8 *start = b->raw + b->records[0].start;
  u32 len = b->records[b->rows - 1].end - b->records[0].start;
  for (const span *cell = b->cells, *end = cell + b->rows * b->width; cell < end; cell++)
    if (unlikely((uintptr_t)cell->at - (uintptr_t)start > len) && cell->len > 0) return false;
  return ascii_prefix(start, len) == len;
}

void save_cells(const batch *b, u32 row, u32 end, buffer *out) {
  const span *first = b->cells + row * b->width, *last = b->cells + end * b->width;
  u64 size = 4 * (u64)(last - first);
  for (const span *cell = first; cell < last; cell++) size += cell->len > 0 ? (u32)cell->len : 0;
  u8 *length = buffer_room(out, size), *to = length + 4 * (last - first);
  for (const span *cell = first; cell < last; cell++, length += 4) {
    i32 len = b->exact && b->exact[cell - b->cells] ? cell->len | SAVED_EXACT : cell->len;
    memcpy(length, &len, 4);
    if (cell->len <= 0) continue;
    copy_bytes(to, cell->at, (u32)cell->len);
    to += cell->len;
  }
  buffer_end_at(out, to);
}

sum amount_of(span text) {
  double digits = 0, sign = 1, point_scale = 0, comma_scale = 0;
  for (i32 at = 0; at < text.len; at++) {
    u8 c = text.at[at];
    if (c >= '0' && c <= '9') {
      digits = 10 * digits + (c - '0');
      point_scale *= 10;
      comma_scale *= 10;
    } else if (c == '.') point_scale = 1;
    else if (c == ',') comma_scale = 1;
    else if (c == '-' || c == '(') sign = -1;
    // A negative exponent: the term is too small to matter.
    else if (digits > 0 && (c | 32) == 'e' && at + 1 < text.len && text.at[at + 1] == '-') return (sum){0};
  }
  if (digits == 0 || digits > 1e300) return (sum){0};
  digits *= sign;
  return (sum){point_scale ? digits / point_scale : digits, comma_scale ? digits / comma_scale : digits, 1};
}

static bool is_about(double value, double total) {
  return __builtin_fabs(value - total) <= __builtin_fabs(value) / 5000;
}

u32 add_to_sums(const batch *b, u32 row, u32 end, column_sum *sums, u32 count) {
  static sum terms[MAX_COLUMNS];
  for (u32 first = row; row < end; row++) {
    for (u32 i = 0; i < count; i++) {
      sum term = terms[i] = amount_of(b->cells[row * b->width + (u32)sums[i].column]), above = sums[i].sum;
      if (row == first || !term.terms) continue;
      if (is_about(term.with_point, above.with_point) || is_about(term.with_comma, above.with_comma)) return row;
    }
    for (u32 i = 0; i < count; i++) {
      sums[i].sum.with_point += terms[i].with_point;
      sums[i].sum.with_comma += terms[i].with_comma;
      sums[i].sum.terms += terms[i].terms;
    }
  }
  return end;
}
