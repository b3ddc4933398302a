#include "block.h"
#include "../simd/simd.h"
#include "kernels.h"

#define BLOCK_CELLS 4096
#define BLOCK_BYTES (32u << 10)

static const u8 empty_value[PADDING];

// The arguments of one call to block_fill.
typedef struct {
  block *block;
  const plan *plan;
  const batch *batch;
  u32 first_row;
  wanted_form form;
  bool verbatim;
} fill_args;

COLD void block_free(block *k) {
  buffer_free(&k->cell_space);
  buffer_free(&k->binary);
  buffer_free(&k->text);
  buffer_free(&k->respelled);
}

INLINE selection present_cells(const block *k, u32 index, span **list) {
  span **next = list;
  for (span *cell = cells_of_column(k, index), *end = cell + k->rows; cell < end; next += cell++->len != -1)
    *next = cell;
  return (selection){list, (u32)(next - list)};
}

// A MISSING cell becomes its column's default. In a column that is respelled, the cell keeps MISSING as its length, so
// that the default is not respelled too.
NOINLINE static selection fill_missing(block *k, const column *c, u32 index, span constant, span **list) {
  for (span *cell = cells_of_column(k, index), *end = cell + k->rows; cell < end; cell++) {
    k->taken_bytes += (u32)(cell->len == MISSING ? constant.len : cell->len) + 1;
    if (cell->len == MISSING)
      *cell = (span){constant.at, c->spelling.kind && constant.len >= 0 ? MISSING : constant.len};
  }
  return present_cells(k, index, list);
}

// Copies a column's cells from the batch, and lists those that are not NULL.
NOINLINE static selection take_column(const fill_args *f, u32 index, span **list) {
  block *k = f->block;
  const column *c = &f->plan->columns[index];
  span constant = {c->constant_len < 0 ? empty_value : c->constant.data, c->constant_len}, **next = list;
  bool is_constant = c->source == SOURCE_CONSTANT;
  u32 step = is_constant ? 0 : f->batch->width, all_bits = 0;
  const span *from = is_constant ? &constant : f->batch->cells + f->first_row * step + (u32)c->source;
  u64 bytes = 0;
  for (span *to = cells_of_column(k, index), *end = to + k->rows; to < end; to++, from += step) {
    // One more than the length, which makes a NULL 0 and a MISSING cell -1.
    u32 size = (u32)from->len + 1;
    *to = *from;
#ifndef __wasm__
    // A writer copies from a NULL's address too, to save a branch. In wasm, that address can always be read.
    if (!size) to->at = empty_value;
#endif
    *next = to;
    next += size != 0;
    all_bits |= size;
    bytes += size;
  }
  if (likely((i32)all_bits >= 0)) return k->taken_bytes += bytes, (selection){list, (u32)(next - list)};
  return fill_missing(k, c, index, constant, list);
}

COLD void block_stop_at(block *k, u32 index, const span *cell, fault code) {
  u32 rows = (u32)(cell - cells_of_column(k, index)) + (code == OK);
  if (rows >= k->rows) return;
  k->rows = rows;
  k->row_limit = rows + 1;
  k->fault = code;
  k->fault_column = index;
}

// Points the cell at what a step appended from `start` on. False if the block ends here, by a fault or by its size.
INLINE bool point_at_output(block *k, u32 index, span *cell, const buffer *out, u32 start, fault code) {
  *cell = (span){out->data + start, (i32)(out->len - start)};
  if (likely(!code && out->len <= MAX_CONVERTED_BYTES)) return true;
  return block_stop_at(k, index, cell, code), false;
}

INLINE bool is_exact_cell(const fill_args *f, u32 index, const span *cell) {
  u32 row = f->first_row + (u32)(cell - cells_of_column(f->block, index));
  return is_exact(f->batch, row, (u32)f->plan->columns[index].source);
}

// The slow path: respells each cell that a person wrote, and gives it to the exact parser, if there is one.
NOINLINE static void read_exactly(const fill_args *f, u32 index, selection given, const spelling *style,
                                  kernel *parse) {
  block *k = f->block;
  const column *c = &f->plan->columns[index];
  for (u32 i = 0; i < given.count; i++) {
    span *cell = given.cells[i], text = *cell;
    u32 notes = 0, start = k->binary.len;
    fault code = OK;
    if (unlikely(text.len == MISSING)) text.len = c->constant_len;
    else if (style->kind && (style->kind != SPELLS_NUMBER || !is_exact_cell(f, index, cell)))
      code = respell(style, &text, &k->respelled, &notes);
    if (unlikely(notes)) k->notes[cell - cells_of_column(k, index)] |= (u8)notes, k->has_notes = true;

    if (!code && (text.len < 0 || (!parse && text.at == cell->at))) {
      *cell = text.len < 0 ? (span){empty_value, -1} : text;
      continue;
    }
    if (!code && parse) code = parse(&c->type, text.at, (u32)text.len, &k->binary);
    else if (!code) buffer_append(&k->binary, text.at, (u32)text.len);
    if (!point_at_output(k, index, cell, &k->binary, start, code)) return;
  }
}

// Takes the cells that JavaScript packed, which are in binary form already, and returns the others.
NOINLINE static selection take_packed(selection given) {
  u32 left = 0;
  for (u32 i = 0; i < given.count; i++) {
    span *cell = given.cells[i];
    if (is_packed(*cell)) *cell = (span){cell->at + PACKED_MARK_BYTES, cell->len - PACKED_MARK_BYTES};
    else given.cells[left++] = cell;
  }
  return (selection){given.cells, left};
}

static void read_column(const fill_args *f, u32 index, selection cells) {
  const column *c = &f->plan->columns[index];
  const spelling *style = c->source == SOURCE_CONSTANT || holds_binary(c, f->batch) ? &AS_WRITTEN : &c->spelling;
  bool is_text = is_free_text(&c->type), parsed = !is_text && (f->form == WANTS_BINARY || !f->verbatim);
  if (!parsed && !style->kind) return;
  if (f->batch->has_packed && c->type.kind != KIND_HALFVEC) cells = take_packed(cells);

  // A workbook's own numbers have PostgreSQL's spelling whatever the column's is, and no kernel reads both at once.
  u32 exact = 0;
  if (unlikely(f->batch->exact) && style->kind == SPELLS_NUMBER)
    for (u32 i = 0; i < cells.count; i++) exact += is_exact_cell(f, index, cells.cells[i]);
  if ((parsed || is_text) && (!exact || exact == cells.count))
    cells = parse_column(&c->type, exact ? &AS_WRITTEN : style, cells, &f->block->binary);
  if (cells.count) read_exactly(f, index, cells, style, parsed ? parser_of(&c->type) : NULL);
}

NOINLINE static void write_column(block *k, u32 index, const type *t, selection given) {
  given = print_column(t, given, &k->text);
  kernel *print = t->array ? print_array : printers[t->kind];
  u32 size = t->array ? 0 : binary_sizes[t->kind];
  for (u32 i = 0; i < given.count; i++) {
    span *cell = given.cells[i];
    u32 len = (u32)cell->len, start = k->text.len;
    fault code = unlikely(size && len != size) ? check_size(t, len) : print(t, cell->at, len, &k->text);
    if (!point_at_output(k, index, cell, &k->text, start, code)) return;
  }
}

// The given cells that are still in the block, and not NULL.
INLINE selection still_present(const block *k, u32 index, selection given) {
  const span *end = cells_of_column(k, index) + k->rows;
  u32 count = 0;
  for (u32 i = 0; i < given.count && given.cells[i] < end; count += given.cells[i++]->len >= 0)
    given.cells[count] = given.cells[i];
  return (selection){given.cells, count};
}

// False if a buffer has grown, and so may have left cells pointing at its old place.
static bool convert_columns(const fill_args *f) {
  block *k = f->block;
  const u32 binary_room = k->binary.capacity, text_room = k->text.capacity;
  span *list[MAX_BLOCK_ROWS + 1], *spare[MAX_BLOCK_ROWS];
  for (u32 i = 0; i < f->plan->count; i++) {
    const column *c = &f->plan->columns[i];
    selection cells = take_column(f, i, list);
    bool binary = holds_binary(c, f->batch), typed = is_typed(c, f->batch, f->verbatim);
    bool printed = typed && (f->form == WANTS_TEXT || (f->form == WANTS_TYPED && is_a_string(c)));
    // Binary input is checked by way of its text, which also applies the type modifier.
    bool checked = binary && f->form == WANTS_BINARY && !f->verbatim;
    if (!binary && printed && !c->spelling.kind) cells = keep_printed_forms(&c->type, cells);

    // A step changes the list that it is given, so the first of two steps gets a copy.
    selection first = cells;
    if (checked || (!binary && printed)) first.cells = memcpy(spare, list, cells.count * sizeof *list);
    if (checked) write_column(k, i, &c->type, first);
    else if (!binary) read_column(f, i, first);
    if (k->binary.capacity != binary_room || k->text.capacity != text_room) return false;

    if (first.cells == spare) cells = still_present(k, i, cells);
    if (checked) read_column(f, i, cells);
    else if (printed) write_column(k, i, &c->type, cells);
  }
  return k->binary.capacity == binary_room && k->text.capacity == text_room;
}

INLINE u32 rows_that_fit(const block *k, const plan *p, const batch *b, u32 row, u32 end) {
  u32 rows = min_u32(min_u32(end - row, k->row_limit), 8 + BLOCK_CELLS / (p->count + 1));
  u32 bytes = b->records[row + rows - 1].end - b->records[row].start;
  return bytes <= BLOCK_BYTES ? rows : 1 + (rows - 1) * BLOCK_BYTES / bytes;
}

void block_fill(block *k, const plan *p, const batch *b, u32 row, u32 end, wanted_form form, bool verbatim) {
  if (!k->row_limit) k->row_limit = MAX_BLOCK_ROWS;
  u32 rows = rows_that_fit(k, p, b, row, end);
  k->row_limit = min_u32(2 * k->row_limit, MAX_BLOCK_ROWS);
  // Odd, so that a row's cells do not all fall in one set of the cache.
  k->stride = rows | 1;
  k->cells = (span *)(void *)buffer_room(&k->cell_space, k->stride * p->count * sizeof(span));
  // Buffers grow by a half, so only the first few blocks are converted more than once.
  for (k->rows = rows;;) {
    u32 tried = k->rows;
    k->fault = OK;
    k->taken_bytes = k->binary.len = k->text.len = 0;
    if (k->has_notes) memset(k->notes, k->has_notes = false, sizeof k->notes);
    buffer_room(&k->binary, BLOCK_BYTES);
    buffer_room(&k->text, form == WANTS_BINARY ? 0 : BLOCK_BYTES);
    bool cells_valid = convert_columns(&(fill_args){k, p, b, row, form, verbatim});
    // The records do not show the size of a constant, or of a cell that is borrowed from another batch.
    if (unlikely(k->taken_bytes > MAX_CONVERTED_BYTES) && tried > 1)
      k->rows = 1 + (u32)(tried * (u64)BLOCK_BYTES / k->taken_bytes);
    else if (!cells_valid) k->rows = tried;
    else break;
  }
}
