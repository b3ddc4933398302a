#include "pipeline.h"
#include "../column_stats.h"
#include "../utf8.h"
#include "../write/values.h"
#include "read_back.h"

u32 row_limit_from(const settings *s) { return s->row_limit ? s->row_limit : 1 << 20; }

static void note_cell(buffer *log, span cell) {
  append_be32(log, (u32)cell.len);
  if (cell.len > 0) buffer_append(log, cell.at, (u32)cell.len);
}

static void note_record(buffer *log, const u8 *raw, record place) {
  CHECK(place.start <= place.end);
  append_be64(log, (u64)place.line);
  note_cell(log, (span){raw + place.start, (i32)(place.end - place.start)});
}

static void note_fault(buffer *log, const reader *r) {
  read_fault f = r->fault;
  CHECK(f.code != OK && f.record.end <= r->input.len);
  append_be32(log, f.code);
  // It is refused as soon as it is known to be too large, with however much of it has come.
  if (f.code == ROW_TOO_LARGE) f.record.end = f.record.start;
  if ((f.code == BAD_ENCODING && f.detail != UINT32_MAX) || f.code == BAD_SYNTAX) {
    CHECK(f.detail >= f.record.start && f.detail + (f.code == BAD_ENCODING) <= f.record.end);
    f.detail -= f.record.start;
  } else {
    // Past the most columns that there can be, fields are no longer counted.
    f.detail = f.code == TOO_FEW_FIELDS || f.code == TOO_MANY_FIELDS ? min_u32(f.detail, MAX_COLUMNS + 1) : 0;
  }
  if (f.column > MAX_COLUMNS) f.column = MAX_COLUMNS;
  note_record(log, r->input.data, f.record);
  append_be32(log, (u32)f.column);
  append_be32(log, f.detail);
}

// Reads the slots as src/core/values.ts does, which trusts every slot. A string is noted as UTF-16, however it was
// packed.
static void note_slots(buffer *log, const writer *w, const slot *next, u32 count) {
  const packed_values *v = &w->values;
  for (const slot *end = next + count; next < end; next++) {
    u32 at = (u32)next->value;
    append_be32(log, (u32)next->tag);
    if (next->tag > 0) CHECK(at + (u32)next->tag <= (v->wide.len ? v->wide.len / 2 : w->out.len));
    for (i32 i = 0; i < next->tag; i++, at++) {
      CHECK(v->wide.len || w->out.data[at] < 0x80);
      append_be16(log, v->wide.len ? v->wide.data[2 * at] | v->wide.data[2 * at + 1] << 8 : w->out.data[at]);
    }
    if (next->tag == TAG_BOOL || next->tag == TAG_INT) append_be32(log, at);
    if (next->tag == TAG_NUMBER || next->tag == TAG_BIGINT) {
      CHECK(at < v->numbers.len / 8);
      buffer_append(log, v->numbers.data + 8 * at, 8);
    }
    if (next->tag > TAG_ARRAY) continue;

    CHECK(at < v->items.len / 8);
    const slot *head = (const slot *)(void *)v->items.data + at;
    u32 length = (u32)head->value, first = (u32)head->tag, size = next->tag == TAG_NUMBERS ? 8 : 1;
    append_be32(log, length);
    const buffer *home = next->tag == TAG_ARRAY ? &v->items : next->tag == TAG_NUMBERS ? &v->numbers : &v->bytes;
    CHECK(next->tag == TAG_ARRAY ? at + length < home->len / 8 : size * (first + length) <= home->len);
    if (next->tag == TAG_ARRAY) note_slots(log, w, head + 1, length);
    else if (length) buffer_append(log, home->data + size * first, size * length);
  }
}

static void note_values(buffer *log, const writer *w, u32 rows) {
  CHECK(w->values.slots.len == rows * w->plan->count * sizeof(slot));
  note_slots(log, w, (const slot *)(void *)w->values.slots.data, rows * w->plan->count);
}

static writer *writer_from(const settings *s, const batch *b) {
  plan *p = plan_create(b->width + !!(s->writing & WRITE_CONSTANT), server_from(s));
  for (u32 i = 0; i < p->count; i++) {
    const column_settings *chosen = &s->columns[i % COLUMN_SETTINGS];
    column *c = &p->columns[i];
    c->type = type_from(chosen, &p->server);
    c->flags = chosen->flags & 31;
    // The server's own text needs no check, but the fuzzer's would.
    if (b->binary) c->flags &= ~(u32)COLUMN_HOLDS_TEXT;
    else c->spelling = spelling_from(chosen);
    if (i == b->width) c->source = SOURCE_CONSTANT;
    c->constant = buffer_of("1", 1);
    c->constant_len = chosen->flags & 32 ? 1 : -1;
  }
  dialect d = dialect_from(s->writing & WRITE_SAME_MARKS ? s : &(settings){0}, s->writing & 3);
  return writer_create(d, p, s->writing & WRITE_VERBATIM);
}

static void destroy_with_plan(writer *w) {
  if (!w) return;
  plan_destroy((void *)w->plan);
  writer_destroy(w);
}

static void note_output(buffer *log, writer *w, const batch *b) {
  for (u32 row = 0; row < b->rows;) {
    u32 first = row;
    fault f = write_rows(w, b, &row);
    CHECK(row <= b->rows && (f ? row < b->rows && w->fault_column < w->plan->count : row > first));
    if (row > first && w->dialect.format != FORMAT_VALUES)
      CHECK(((u32 *)(void *)w->row_ends.data)[row - first - 1] == w->out.len);
    if (w->dialect.format == FORMAT_VALUES) note_values(log, w, row - first);
    else buffer_append(log, w->out.data, w->out.len);
    if (!f) continue;
    append_be32(log, f << 16 | w->fault_column);
    row++;
  }
}

// JavaScript cuts the strings of such a batch from its records, by their offsets in bytes.
static void check_ascii_claim(const batch *b) {
  if (!batch_is_ascii(b)) return;
  const u8 *start = b->raw + b->records[0].start, *end = b->raw + b->records[b->rows - 1].end;
  for (const u8 *p = start; p < end; p++) CHECK(*p && *p < 0x80);
  for (const span *cell = b->cells; cell < b->cells + b->rows * b->width; cell++)
    CHECK(cell->len <= 0 || (cell->at >= start && cell->at + cell->len <= end));
}

// JavaScript calls again from the row that is returned, so each call must get further.
static void check_sums(const batch *b) {
  if (b->binary || !b->width) return;
  column_sum last = {.column = b->width - 1};
  for (u32 row = 0, next; row < b->rows; row = next) {
    next = add_to_sums(b, row, b->rows, &last, 1);
    CHECK(next > row && next <= b->rows && last.sum.terms <= next);
  }
}

// Two logs, since where a batch ends decides how they would interleave.
typedef struct {
  buffer read, written;
} transcript;

static transcript transcribe(const settings *s, const buffer *input, format_hooks hooks, u32 cuts) {
  reader *r = hooks.make_reader(s);
  transcript t = {0};
  writer *w = NULL;
  bool skip = (s->reading & READ_HEADER) && r->dialect.format <= FORMAT_CSV;
  u32 max_rows = cuts & 4 ? 1 + cuts % 3 : 1 << 30, at = 0, width = 0;
  // A small window brings its edges within reach of a short input.
  if (cuts & 8) r->window = 64;
  double last_line = 0;
  for (read_status status; (status = reader_next(r, max_rows, skip)) != READ_DONE;) {
    const batch *b = &r->batch;
    if (status == READ_NEW_KEYS) {
      hooks.place_keys(s, r);
      continue;
    }
    if (status == READ_NEED_INPUT) {
      CHECK(!r->input_ended && r->input.len - r->consumed <= r->max_row_bytes + 19);
      u32 len = next_cut(&cuts, input->len - at);
      r->input_ended = len == 0;
      memcpy(reader_add_input(r, len), input->data + at, len);
      at += len;
      continue;
    }
    CHECK(b->rows <= max_rows && (skip || status == READ_FAULT ? !b->rows : b->rows));
    skip = false;
    if (status == READ_FAULT) note_fault(&t.read, r);
    if (!b->rows) continue;
    check_sums(b);

    for (u32 row = 0; row < b->rows; row++) {
      record place = b->records[row];
      CHECK(place.line > last_line && place.end <= r->input.len && place.end - place.start <= r->max_row_bytes);
      last_line = place.line;
      note_record(&t.read, b->raw, place);
      for (u32 i = 0; i < b->width; i++) note_cell(&t.read, b->cells[row * b->width + i]);
      if (hooks.check_row) hooks.check_row(s, b, row);
    }
    if (!w || width != b->width) {
      destroy_with_plan(w);
      w = writer_from(s, b);
      width = b->width;
    }
    check_ascii_claim(b);
    note_output(&t.written, w, b);
    if (!cuts && (b->width || b->binary)) check_reading_back(s, b);
  }
  buffer_append(&t.read, r->remarks, sizeof r->remarks);
  destroy_with_plan(w);
  reader_destroy(r);
  return t;
}

static void print_around(const char *name, const buffer *log, u32 place) {
  fprintf(stderr, "%5s: ", name);
  for (u32 i = place - min_u32(place, 40); i < min_u32(log->len, place + 40); i++)
    fprintf(stderr, log->data[i] >= ' ' && log->data[i] < 0x7f ? "%c" : "<%x>", log->data[i]);
  fprintf(stderr, "\n");
}

static bool agree(const buffer *whole, const buffer *cut) {
  if (same_bytes(whole, cut)) return true;
  u32 place = 0;
  while (place < min_u32(whole->len, cut->len) && whole->data[place] == cut->data[place]) place++;
  print_around("whole", whole, place);
  print_around("cut", cut, place);
  return false;
}

void check_pipeline(const settings *s, const buffer *input, format_hooks hooks) {
  transcript whole = transcribe(s, input, hooks, 0);
  choose_junk(s->cuts >> 4);
  transcript cut = transcribe(s, input, hooks, 256 + s->cuts);
  CHECK(agree(&whole.read, &cut.read));
  CHECK(agree(&whole.written, &cut.written));
  buffer_free(&whole.read), buffer_free(&whole.written), buffer_free(&cut.read), buffer_free(&cut.written);
}
