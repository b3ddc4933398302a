#include "read_back.h"
#include "../read/cells.h"
#include "../utf8.h"

static void check_cell_source(const batch *b) {
  cell_source *source = allocate_zeroed(sizeof *source);
  u32 all_units = 0;
  buffer_room(&source->text, 0);
  for (const span *cell = b->cells; cell < b->cells + b->rows * b->width; cell++) {
    i32 units = cell->len < 0 ? -1 : 0;
    for (i32 i = 0; i < cell->len; i++) units += ((cell->at[i] & 0xc0) != 0x80) + (cell->at[i] >= 0xf0);
    buffer_append(&source->lengths, &units, 4);
    if (cell->len <= 0) continue;
    CHECK(utf8_is_valid(cell->at, (u32)cell->len));
    buffer_append(&source->text, cell->at, (u32)cell->len);
    all_units += (u32)units;
  }
  cell_source_split(source, source->text.len, all_units, b->rows, b->width, 1);
  for (u32 i = 0; i < b->rows * b->width; i++) CHECK(same_cell(source->batch.cells[i], b->cells[i]));
  cell_source_destroy(source);
}

static void check_format(const settings *given, const batch *b, format f) {
  // In text, a value that equals the NULL string comes back NULL, and only \N is safe from that.
  settings chosen = *given, *s = &chosen;
  if (f == FORMAT_TEXT) s->null = 0;
  if (f == FORMAT_TEXT && (s->delimiter & 0x7f) == 'N') s->delimiter = 0;
  plan *p = plan_create(b->width, (server){.version = 18});
  for (u32 i = 0; i < p->count; i++) p->columns[i].constant_len = -1;
  writer *w = writer_create(dialect_from(s, f), p, true);
  reader *r = reader_create(dialect_from(s, f), 1 << 28, 1);
  reader_set_columns(r, b->width, 0, NULL, 0);
  if (f == FORMAT_BINARY) memcpy(reader_add_input(r, 19), "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0", 19);
  for (u32 row = 0; row < b->rows;) {
    CHECK(write_rows(w, b, &row) == OK);
    memcpy(reader_add_input(r, w->out.len), w->out.data, w->out.len);
  }
  if (f == FORMAT_BINARY) store_be16(reader_add_input(r, 2), 0xffff);
  r->input_ended = true;

  u32 rows = 0;
  for (read_status status; (status = reader_next(r, 1 << 30, false)) != READ_DONE; rows += r->batch.rows) {
    CHECK(status == READ_BATCH && rows + r->batch.rows <= b->rows);
    for (u32 i = 0; i < r->batch.rows * b->width; i++)
      CHECK(same_cell(r->batch.cells[i], b->cells[rows * b->width + i]));
  }
  CHECK(rows == b->rows);
  reader_destroy(r);
  writer_destroy(w);
  plan_destroy(p);
}

void check_reading_back(const settings *s, const batch *b) {
  if (!b->binary) check_cell_source(b);
  check_format(s, b, b->binary ? FORMAT_BINARY : s->cuts % 3);
}
