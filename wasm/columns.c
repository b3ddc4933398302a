#include "columns.h"
#include "simd/simd.h"

static buffer space;

u32 survey_column(const batch *b, u32 column, u32 row, u32 end, u32 watched, u32 *example) {
  u32 all = 0;
  trait_detail detail;
  for (*example = end; row < end; row++) {
    space.len = 0;
    u32 traits = traits_of(b->cells[row * b->width + column], 0, &space, &detail);
    // Its point shows nothing of how the other cells are spelled, and is a decimal mark whichever they have.
    if (is_exact(b, row, column) && (traits & SORT_NUMBER) && (traits & HAS_POINT))
      traits = SORT_NUMBER | PAST_INT8_WITH_POINT | PAST_INT8_WITH_COMMA;
    if (likely((all | traits) == all)) continue;
    if ((traits & watched) && !(all & watched)) *example = row;
    all |= traits;
    u32 sorts = all & VALUE_SORTS;
    if ((sorts & SORT_OTHER) || (sorts & (sorts - 1))) break;
  }
  return all;
}

u32 find_unsettled(const batch *b, u32 column, u32 row, u32 end, const spelling *style) {
  for (u32 notes; row < end; row++) {
    span cell = b->cells[row * b->width + column];
    if (cell.len <= 0 || is_exact(b, row, column)) continue;
    u32 negative = *cell.at == '-', digits = (u32)cell.len - negative;
    if (style->kind == SPELLS_NUMBER && digit_prefix(cell.at + negative, digits) == digits) continue;
    notes = 0;
    fault f = respell(style, &cell, &space, &notes);
    if (f == OTHER_DECIMAL_MARK || f == OTHER_DATE_ORDER || (notes & NOTE_SIX_DIGIT_DATE)) break;
  }
  return row;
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
