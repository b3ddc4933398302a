#include "decimals.h"

#define HEADER_BYTES 8
#define SIGN_MINUS 0x4000

// Groups of four digits, with no zero group at either end. The first group's unit is 10000 to the power of `weight`.
typedef struct {
  const u8 *groups;
  i32 count, weight;
  bool negative;
} numeric;

// False for NaN and the infinities.
INLINE bool read_numeric(span cell, numeric *n) {
  if (unlikely(cell.len < HEADER_BYTES)) return false;
  u32 sign = load_be16(cell.at + 4);
  *n = (numeric){cell.at + HEADER_BYTES, load_be16(cell.at), (i16)load_be16(cell.at + 2), sign != 0};
  if (unlikely(sign & ~SIGN_MINUS || cell.len != HEADER_BYTES + 2 * n->count)) return false;
  while (unlikely(n->count && !load_be16(n->groups))) n->groups += 2, n->count--, n->weight--;
  while (unlikely(n->count && !load_be16(n->groups + 2 * n->count - 2))) n->count--;
  return true;
}

INLINE u32 whole_digits(const numeric *n) {
  if (!n->count || n->weight < 0) return 0;
  u32 first = load_be16(n->groups);
  return 4 * (u32)n->weight + 1 + (first > 9) + (first > 99) + (first > 999);
}

INLINE u32 fraction_digits(const numeric *n) {
  i32 groups = n->count - 1 - n->weight;
  if (!n->count || groups <= 0) return 0;
  u32 last = load_be16(n->groups + 2 * n->count - 2);
  return 4 * (u32)groups - (last % 10 == 0) - (last % 100 == 0) - (last % 1000 == 0);
}

INLINE void raise_to(u32 *most, u32 value) { *most = value > *most ? value : *most; }

void measure_numerics(digit_counts *counts, const span *cells, u32 count) {
  digit_counts found = *counts;
  for (const span *cell = cells; cell < cells + count; cell++) {
    numeric n;
    if (cell->len < 0) continue;
    if (!read_numeric(*cell, &n)) {
      found.special = true;
      break;
    }
    raise_to(&found.whole, whole_digits(&n));
    raise_to(&found.fraction, fraction_digits(&n));
    raise_to(&found.shown, load_be16(cell->at + 6));
  }
  *counts = found;
}

typedef struct {
  u64 low, high;
} wide;

// `factor` and `addend` are at most 10000. Without `is_wide`, the result fits the low half.
INLINE wide multiply_add(wide w, u32 factor, u32 addend, bool is_wide) {
  if (!is_wide) return (wide){w.low * factor + addend, 0};
  u64 first = (w.low & UINT32_MAX) * factor + addend, second = (w.low >> 32) * factor + (first >> 32);
  return (wide){second << 32 | (u32)first, w.high * factor + (second >> 32)};
}

INLINE bool to_decimal(span cell, u32 precision, u32 scale, bool is_wide, wide *result) {
  static const u16 powers[] = {1, 10, 100, 1000, 10000};
  numeric n;
  if (unlikely(!read_numeric(cell, &n) || whole_digits(&n) > precision - scale)) return false;
  if (!n.count) return true;
  // The zeros to add after the last group. If negative, those to take from it.
  i32 zeros = 4 * (n.weight + 1 - n.count) + (i32)scale;
  if (unlikely(zeros < -3)) return false;
  wide w = {0, 0};
  for (i32 i = 0; i < n.count - 1; i++) w = multiply_add(w, 10000, load_be16(n.groups + 2 * i), is_wide);
  u32 cut = zeros < 0 ? (u32)-zeros : 0, last = load_be16(n.groups + 2 * n.count - 2), kept = last / powers[cut];
  if (unlikely(kept * powers[cut] != last)) return false;
  w = multiply_add(w, powers[4 - cut], kept, is_wide);
  for (; zeros > 0; zeros -= 4) w = multiply_add(w, powers[min_u32((u32)zeros, 4)], 0, is_wide);
  u64 sign = -(u64)n.negative;
  *result = (wide){(w.low ^ sign) - sign, (w.high ^ sign) + (n.negative & !w.low)};
  return true;
}

INLINE u32 write_sized(u8 *to, u32 size, u32 precision, u32 scale, const span *cells, u32 count) {
  for (u32 i = 0; i < count; i++, to += size) {
    wide w = {0, 0};
    if (cells[i].len >= 0 && !to_decimal(cells[i], precision, scale, size == 16, &w)) return i;
    memcpy(to, &w, size);
  }
  return count;
}

u32 write_decimals(u8 *to, u32 size, u32 precision, u32 scale, const span *cells, u32 count) {
  return size == 8 ? write_sized(to, 8, precision, scale, cells, count)
                   : write_sized(to, 16, precision, scale, cells, count);
}
