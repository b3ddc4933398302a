#include "rows.h"

void rows_clear(rows *r, u32 width) {
  r->count = r->records.len = r->cells.len = r->aside.len = r->text.len = 0;
  r->width = width;
}

void rows_free(rows *r) {
  buffer_free(&r->records);
  buffer_free(&r->cells);
  buffer_free(&r->aside);
  buffer_free(&r->text);
}

void rows_commit(rows *r, u32 start, double line) {
  *(record *)(void *)buffer_room(&r->records, sizeof(record)) = (record){start, r->text.len, line};
  r->records.len += sizeof(record);
  r->cells.len += r->width * (u32)sizeof(placed_cell);
  r->count++;
}

void rows_seal(rows *r) {
  placed_cell *cells = (placed_cell *)(void *)r->cells.data;
  for (u32 i = 0; i < r->count * r->width; i++)
    cells[i].at = cells[i].at & ASIDE ? cells[i].at - ASIDE : cells[i].at + r->aside.len;
}
