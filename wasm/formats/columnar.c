#include "columnar.h"
#include "../simd/simd.h"
#include "../types/array.h"
#include "../types/vector.h"

// From 1970, where Arrow and Parquet count from, to 2000, where PostgreSQL does.
#define EPOCH_DAYS 10957
#define DAY_MICROSECONDS 86400000000
#define EPOCH_MICROSECONDS (EPOCH_DAYS * DAY_MICROSECONDS)

const u8 converted_size[CONVERSION_COUNT] = {
    [TO_INT16] = 2,     [TO_WIDENED_INT16] = 4, [TO_INT32] = 4,     [TO_WIDENED_UINT32] = 8, [TO_INT64] = 8,
    [TO_FLOAT] = 4,     [TO_DOUBLE] = 8,        [TO_DATE] = 4,      [TO_TIME] = 8,           [TO_TIME_BEFORE_24] = 8,
    [TO_TIMESTAMP] = 8, [TO_UUID] = 16,         [TO_DECIMAL64] = 8, [TO_DECIMAL128] = 16,
};

COLD columnar *columnar_create(u32 width) {
  columnar *c = allocate_zeroed(sizeof *c + width * sizeof(arrow_column));
  c->width = width;
  return c;
}

COLD static void free_array(arrow_array *a) {
  buffer_free(&a->validity);
  buffer_free(&a->offsets);
  buffer_free(&a->values);
}

COLD void columnar_destroy(columnar *c) {
  for (u32 i = 0; i < c->width; i++) free_array(&c->columns[i].lists), free_array(&c->columns[i].leaves);
  buffer_free(&c->failed_value);
  buffer_free(&c->elements);
  free(c);
}

COLD void columnar_set_column(columnar *c, u32 index, conversion to, bool is_list, u32 precision, u32 scale) {
  c->columns[index] = (arrow_column){.conversion = to, .is_list = is_list, .precision = precision, .scale = scale};
}

static void clear_array(arrow_array *a) {
  a->length = a->null_count = a->validity.len = a->offsets.len = a->values.len = 0;
}

void columnar_clear(columnar *c) {
  for (u32 i = 0; i < c->width; i++) clear_array(&c->columns[i].lists), clear_array(&c->columns[i].leaves);
  c->bytes = 0;
}

static u8 *extend(buffer *b, u64 more) {
  u8 *room = buffer_room(b, more);
  b->len += (u32)more;
  return room;
}

static void extend_bits(buffer *bits, u32 length, u8 filling) {
  u32 more = (length + 7) / 8 - bits->len;
  memset(extend(bits, more), filling, more);
}

// Adds entries that are not NULL, and returns the index of the first.
static u32 add_entries(arrow_array *a, u32 count) {
  extend_bits(&a->validity, a->length += count, 0xff);
  return a->length - count;
}

INLINE void set_null(arrow_array *a, u32 index) {
  a->validity.data[index >> 3] &= (u8) ~(1 << (index & 7));
  a->null_count++;
}

// Returns where the ends of the new entries go.
static u32 *add_offsets(arrow_array *a, u32 count) {
  if (!a->offsets.len) append_be32(&a->offsets, 0);
  return (u32 *)(void *)extend(&a->offsets, 4 * (u64)count);
}

// The infinities become the greatest number and its negative, as DuckDB has them.
INLINE bool convert_number(conversion to, const u8 *in, i64 *out) {
  switch (to) {
  case TO_INT16: return *out = (i16)load_be16(in), true;
  case TO_INT32: return *out = load_be32(in), true;
  case TO_DATE: {
    i32 days = (i32)load_be32(in);
    *out = days == INT32_MAX ? INT32_MAX : days == INT32_MIN ? -INT32_MAX : (i64)days + EPOCH_DAYS;
    return true;
  }
  case TO_TIME_BEFORE_24: return (*out = (i64)load_be64(in)) < DAY_MICROSECONDS;
  case TO_TIMESTAMP: {
    i64 time = (i64)load_be64(in);
    if (unlikely(time >= INT64_MAX - EPOCH_MICROSECONDS)) return (*out = time) == INT64_MAX;
    return *out = time == INT64_MIN ? -INT64_MAX : time + EPOCH_MICROSECONDS, true;
  }
  default: return *out = (i64)load_be64(in), true;
  }
}

// Each of these adds cells to an array, and returns how many came before one that it cannot take.

INLINE u32 add_fixed(arrow_array *a, const span *cells, u32 count, conversion to, i32 size_in, u32 size_out) {
  u32 first = add_entries(a, count);
  u8 *out = extend(&a->values, (u64)count * size_out);
  for (u32 i = 0; i < count; i++, out += size_out) {
    i64 value;
    if (unlikely(cells[i].len != size_in)) {
      if (cells[i].len >= 0) return i;
      set_null(a, first + i);
      memset(out, 0, size_out);
    } else if (to == TO_UUID) memcpy(out, cells[i].at, 16);
    else if (likely(convert_number(to, cells[i].at, &value))) memcpy(out, &value, size_out);
    else return i;
  }
  return count;
}

static u32 add_bools(arrow_array *a, const span *cells, u32 count) {
  u32 at = add_entries(a, count);
  extend_bits(&a->values, a->length, 0);
  u8 *bits = a->values.data;
  for (u32 i = 0; i < count; i++, at++) {
    if (likely(cells[i].len == 1)) bits[at >> 3] |= (u8)((*cells[i].at != 0) << (at & 7));
    else if (cells[i].len < 0) set_null(a, at);
    else return i;
  }
  return count;
}

static u32 add_decimals(arrow_column *column, const span *cells, u32 count) {
  arrow_array *a = &column->leaves;
  u32 first = add_entries(a, count), size = converted_size[column->conversion];
  for (u32 i = 0; i < count; i++)
    if (unlikely(cells[i].len < 0)) set_null(a, first + i);
  return write_decimals(extend(&a->values, (u64)count * size), size, column->precision, column->scale, cells, count);
}

// The first `skipped` bytes of each are left out.
static u32 add_bytes(arrow_array *a, const span *cells, u32 count, i32 skipped) {
  u32 first = add_entries(a, count), *ends = add_offsets(a, count), end = a->values.len;
  u64 total = 0;
  for (u32 i = 0; i < count; i++) total += (u32)(cells[i].len > 0 ? cells[i].len : 0);
  buffer_room(&a->values, total);
  u8 *values = a->values.data;
  for (u32 i = 0; i < count; ends[i++] = end) {
    if (likely(cells[i].len >= skipped)) {
      copy_bytes(values + end, cells[i].at + skipped, (u32)(cells[i].len - skipped));
      end += (u32)(cells[i].len - skipped);
    } else if (cells[i].len < 0) set_null(a, first + i);
    else return i;
  }
  a->values.len = end;
  return count;
}

static u32 add_printed(arrow_array *a, const span *cells, u32 count, const type *t) {
  u32 first = add_entries(a, count), *ends = add_offsets(a, count);
  buffer_room(&a->values, 0);
  for (u32 i = 0; i < count; ends[i++] = a->values.len) {
    if (cells[i].len < 0) set_null(a, first + i);
    else if (print_value(t, cells[i].at, (u32)cells[i].len, &a->values)) return i;
  }
  return count;
}

static u32 add_leaves(arrow_column *column, const span *cells, u32 count, const type *t) {
  arrow_array *a = &column->leaves;
  switch (column->conversion) {
  case TO_BOOL: return add_bools(a, cells, count);
  case TO_INT16: return add_fixed(a, cells, count, TO_INT16, 2, 2);
  case TO_WIDENED_INT16: return add_fixed(a, cells, count, TO_INT16, 2, 4);
  case TO_INT32:
  case TO_FLOAT: return add_fixed(a, cells, count, TO_INT32, 4, 4);
  case TO_WIDENED_UINT32: return add_fixed(a, cells, count, TO_INT32, 4, 8);
  case TO_INT64:
  case TO_DOUBLE:
  case TO_TIME: return add_fixed(a, cells, count, TO_INT64, 8, 8);
  case TO_DATE: return add_fixed(a, cells, count, TO_DATE, 4, 4);
  case TO_TIME_BEFORE_24: return add_fixed(a, cells, count, TO_TIME_BEFORE_24, 8, 8);
  case TO_TIMESTAMP: return add_fixed(a, cells, count, TO_TIMESTAMP, 8, 8);
  case TO_UUID: return add_fixed(a, cells, count, TO_UUID, 16, 16);
  case TO_DECIMAL64:
  case TO_DECIMAL128: return add_decimals(column, cells, count);
  case TO_PRINTED: return add_printed(a, cells, count, t);
  // A jsonb has a version before its text.
  default: return add_bytes(a, cells, count, t->kind == KIND_JSONB);
  }
}

// Adds an array's elements to a buffer of spans.
INLINE columns_status list_elements(const type *t, span cell, buffer *elements) {
  cursor c = {cell.at, cell.at + cell.len};
  u32 count;
  if (likely(cell.len >= 20 && !memcmp(cell.at, "\0\0\0\1", 4))) {
    count = load_be32(cell.at + 12);
    c.at += 20;
  } else {
    array_shape shape;
    return take_array_shape(t, &c, &shape) ? COLUMNS_DAMAGED : shape.dimensions ? COLUMNS_NESTED : COLUMNS_OK;
  }
  if (unlikely(count > (u32)cell.len / 4)) return COLUMNS_DAMAGED;
  span *element = (span *)(void *)buffer_room(elements, (u64)count * sizeof(span));
  elements->len += count * (u32)sizeof(span);
  for (; count; count--)
    if (unlikely(take_array_element(&c, element++))) return COLUMNS_DAMAGED;
  return COLUMNS_OK;
}

void columnar_measure(columnar *c, const blocks *b, u32 index) {
  const block_column *from = b->columns + index;
  digit_counts *digits = &c->columns[index].digits;
  if (!from->type.array) measure_numerics(digits, from->cells, b->count);
  else
    for (const span *cell = from->cells; cell < from->cells + b->count; cell++) {
      c->elements.len = 0;
      // An array that is no list fails when it is added.
      if (cell->len < 0 || list_elements(&from->type, *cell, &c->elements) || !c->elements.len) continue;
      measure_numerics(digits, (const span *)(void *)c->elements.data, c->elements.len / sizeof(span));
    }
}

COLD static columns_status report_unfit(columnar *c, const type *t, span cell) {
  c->failed_value.len = 0;
  return print_value(t, cell.at, (u32)cell.len, &c->failed_value) ? COLUMNS_DAMAGED : COLUMNS_UNFIT;
}

static columns_status add_arrays(columnar *c, arrow_column *column, const block_column *from, u32 count) {
  u32 first = add_entries(&column->lists, count), *ends = add_offsets(&column->lists, count);
  u32 before = column->leaves.length;
  c->elements.len = 0;
  for (u32 i = 0; i < count; ends[i++] = before + c->elements.len / (u32)sizeof(span)) {
    columns_status status = COLUMNS_OK;
    if (unlikely(from->cells[i].len < 0)) set_null(&column->lists, first + i);
    else status = list_elements(&from->type, from->cells[i], &c->elements);
    if (unlikely(status)) return c->failed_row = i, status;
  }
  type element = from->type;
  element.array = false;
  const span *elements = (const span *)(void *)c->elements.data;
  u32 total = c->elements.len / sizeof(span), added = add_leaves(column, elements, total, &element);
  if (added == total) return COLUMNS_OK;
  for (c->failed_row = 0; ends[c->failed_row] <= before + added;) c->failed_row++;
  return report_unfit(c, &element, elements[added]);
}

static columns_status add_vectors(columnar *c, arrow_column *column, const block_column *from, u32 count) {
  u32 first = add_entries(&column->lists, count), *ends = add_offsets(&column->lists, count);
  u32 size = from->type.kind == KIND_VECTOR ? 4 : 2;
  buffer_room(&column->leaves.values, 0);
  for (u32 i = 0; i < count; ends[i++] = column->leaves.length) {
    span cell = from->cells[i];
    if (cell.len < 0) {
      set_null(&column->lists, first + i);
      continue;
    }
    u32 length = load_be16(cell.at);
    if ((u32)cell.len != VECTOR_HEADER_BYTES + size * length) return c->failed_row = i, COLUMNS_DAMAGED;
    add_entries(&column->leaves, length);
    u32 *out = (u32 *)(void *)extend(&column->leaves.values, 4 * length);
    for (u32 k = 0; k < length; k++)
      out[k] = size == 4 ? load_be32(cell.at + VECTOR_HEADER_BYTES + 4 * k) : vector_element(&from->type, cell.at, k);
  }
  return COLUMNS_OK;
}

static columns_status add_column(columnar *c, arrow_column *column, const block_column *from, u32 count) {
  if (column->is_list) return (from->type.array ? add_arrays : add_vectors)(c, column, from, count);
  c->failed_row = add_leaves(column, from->cells, count, &from->type);
  return c->failed_row == count ? COLUMNS_OK : report_unfit(c, &from->type, from->cells[c->failed_row]);
}

// A bit counts as a byte, since Parquet's levels need that much room for a while.
static u32 size_of(const arrow_array *a) { return a->length + a->offsets.len + a->values.len; }

columns_status columnar_add(columnar *c, const blocks *b) {
  c->bytes = 0;
  for (u32 i = 0; i < c->width; i++) {
    arrow_column *column = c->columns + i;
    columns_status status = add_column(c, column, b->columns + i, b->count);
    if (status) return c->failed_column = i, status;
    c->bytes += size_of(&column->lists) + size_of(&column->leaves);
  }
  return COLUMNS_OK;
}
