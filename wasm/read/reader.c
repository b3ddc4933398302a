#include "reader.h"

COLD reader *reader_create(dialect d, u32 max_row_bytes, double first_line) {
  reader *r = allocate_zeroed(sizeof *r);
  // A space that has a meaning of its own is never skipped.
  d.space_after_delimiter &= d.delimiter != ' ' && d.quote != ' ';
  d.backslashed = d.spreadsheet && d.escape == '\\' && d.quote != '\\' && is_null_marker(&d, (const u8 *)"\\N", 2);
  r->dialect = d;
  r->max_row_bytes = max_row_bytes;
  r->line = first_line;
  r->batch.binary = d.format == FORMAT_BINARY;
  r->window = 72 << 10;
  buffer_room(&r->input, 0);
  buffer_room(&r->marks, 0);
  return r;
}

COLD void reader_destroy(void *object) {
  reader *r = object;
  buffer_free(&r->dialect.null);
  buffer_free(&r->column_flags);
  buffer_free(&r->input);
  buffer_free(&r->cells);
  buffer_free(&r->records);
  buffer_free(&r->decoded);
  buffer_free(&r->marks);
  ndjson_destroy(r->ndjson);
  free(r);
}

COLD void reader_set_columns(reader *r, u32 width, u32 spare, const u8 *flags, u32 flag_count) {
  r->width = width;
  r->spare = spare;
  r->column_flags.len = 0;
  buffer_append(&r->column_flags, flags, flag_count);
}

u8 *reader_add_input(reader *r, u32 len) {
  r->batch.rows = 0;
  if (r->consumed) {
    r->input.len -= r->consumed;
    memmove(r->input.data, r->input.data + r->consumed, r->input.len);
    r->consumed = 0;
    restart_scan(r);
  }
  u8 *room = buffer_room(&r->input, len);
  r->input.len += len;
  return room;
}

void reader_take_back(reader *r, u32 len) { r->input.len -= min_u32(len, r->input.len - r->consumed); }

NOINLINE void add_remark(reader *r, remark_kind kind, double line, u32 count) {
  if (count && !r->remarks[kind].count) r->remarks[kind].first_line = line;
  r->remarks[kind].count += count;
}

COLD read_status stop_reading(reader *r, fault code, u32 detail) {
  r->fault = (read_fault){code, -1, detail, {r->consumed, r->consumed, r->line}};
  r->done = true;
  return READ_FAULT;
}

read_status reader_next(reader *r, u32 max_rows, bool skip) {
  r->batch.rows = r->cells.len = r->records.len = 0;
  r->batch.raw = r->input.data;
  if (r->done) return READ_DONE;
  read_status status = r->batch.binary                      ? read_binary(r, max_rows)
                       : r->dialect.format == FORMAT_NDJSON ? read_ndjson(r, max_rows)
                                                            : read_delimited(r, max_rows, skip);
  r->batch.ascii = r->dialect.format <= FORMAT_CSV && r->batch.rows && !r->decoded.len &&
                   ((const record *)(void *)r->records.data)[r->batch.rows - 1].end <= r->ascii_end;
  r->batch.cells = (const span *)(void *)r->cells.data;
  r->batch.records = (const record *)(void *)r->records.data;
  return status;
}
