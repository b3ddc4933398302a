// All that JavaScript calls in the core, as src/core/instance.ts declares it. Arguments that are bytes come through
// `scratch`, and results of several numbers go through `results`. A function that is given a stale handle returns
// STALE, or 0 where it would return a handle or an address.
#include "crc32c.h"
#include "frames.h"
#include "handles.h"
#include "read/cells.h"
#include "read/reader.h"
#include "simd/simd.h"
#include "column_stats.h"
#include "utf8.h"
#include "write/writer.h"

#ifdef __wasm__
#define EXPORT(name) __attribute__((export_name(#name))) export_##name
#else
#define EXPORT(name) export_##name
#endif

#define STALE (-1)
#define ADDRESS(pointer) ((double)(uintptr_t)(pointer))

static buffer scratch;
static double results[12];

// The room before the scratch bytes is for stripping frames in place.
INLINE u8 *scratch_bytes(void) { return scratch.data + PADDING; }

double *EXPORT(results)(void) { return results; }
u8 *EXPORT(scratch)(u32 len) { return buffer_room(&scratch, PADDING + (u64)len) + PADDING; }

u32 EXPORT(crc32c)(const u8 *at, u32 len, u32 previous) { return crc32c(at, len, previous); }

u32 EXPORT(ascii_prefix)(const u8 *at, u32 len) { return ascii_prefix(at, len); }

// Counts each CR, and each LF that does not follow a CR. `before` is the byte before the first.
u32 EXPORT(line_ends)(const u8 *at, u32 len, u32 before) {
  typedef u8 lanes __attribute__((vector_size(16)));
  u32 count = 0;
  for (u32 i = 0; i < len;) {
    count += at[i] == '\r' || (at[i] == '\n' && (i ? at[i - 1] : before) != '\r');
    lanes sums = {0}, these, earlier;
    // A lane holds no more than 255.
    u32 steps = min_u32((len - ++i) / 16, 255);
    for (; steps; steps--, i += 16) {
      memcpy(&these, at + i, 16);
      memcpy(&earlier, at + i - 1, 16);
      sums -= (lanes)((these == '\r') | ((these == '\n') & (earlier != '\r')));
    }
    for (u32 lane = 0; lane < 16; lane++) count += sums[lane];
  }
  return count;
}

// The text is in scratch.
u32 EXPORT(traits_of)(u32 len, u32 expected) {
  static buffer space;
  trait_detail detail = {0};
  u32 traits = traits_of((span){scratch_bytes(), (i32)len}, expected, &space, &detail);
  results[0] = detail.first;
  results[1] = detail.second;
  results[2] = detail.third;
  return traits;
}

// Scratch holds the table, then the input, and then room for three times the input's length.
u8 *EXPORT(utf8_from_table)(u32 len) {
  u8 *table = scratch_bytes(), *from = table + 128 * 4;
  results[0] = utf8_from_table(from + len, from, len, (const u8(*)[4])table);
  return from + len;
}

// The frames are in scratch. Their payload is appended to the payload buffer `h` or, with none, stays in scratch.
u8 *EXPORT(strip_frames)(handle h, u32 len, u32 frame_left, u32 limit) {
  payload_buffer *t = handle_object(h, HANDLE_PAYLOAD_BUFFER);
  u8 *payload = t ? buffer_room(&t->filling, len) : scratch.data;
  stripped s = strip_frames(payload, scratch_bytes(), len, frame_left, limit);
  if (t) t->filling.len += s.produced;
  results[0] = s.used;
  results[1] = s.produced;
  results[2] = s.frame_left;
  results[3] = s.frames;
  results[4] = s.too_long;
  return payload;
}

handle EXPORT(payload_buffer_create)(handle owner) {
  return handle_create(owner, HANDLE_PAYLOAD_BUFFER, allocate_zeroed(sizeof(payload_buffer)), payload_buffer_destroy);
}

i32 EXPORT(payload_buffer_drain)(handle h) {
  payload_buffer *t = handle_object(h, HANDLE_PAYLOAD_BUFFER);
  if (!t) return STALE;
  *t = (payload_buffer){.filling = t->drained, .drained = t->filling};
  t->filling.len = 0;
  results[0] = ADDRESS(t->drained.data);
  return (i32)t->drained.len;
}

handle EXPORT(owner_create)(void) { return owner_create(); }
i32 EXPORT(owner_release)(handle owner) { return owner_release(owner) ? 0 : STALE; }
i32 EXPORT(retain)(handle owner, handle h) { return handle_retain(owner, h) ? 0 : STALE; }
i32 EXPORT(release)(handle owner, handle h) { return handle_release(owner, h) ? 0 : STALE; }
u32 EXPORT(handles_live)(void) { return handles_live(); }

// `marks` is the delimiter, the quote and the escape, lowest byte first. The NULL string is in scratch.
COLD static dialect make_dialect(u32 format, u32 marks, u32 null_len) {
  dialect d = {.format = format, .delimiter = (u8)marks, .quote = (u8)(marks >> 8), .escape = (u8)(marks >> 16)};
  buffer_append(&d.null, scratch_bytes(), null_len);
  return d;
}

handle EXPORT(reader_create)(handle owner, u32 format, u32 marks, u32 null_len, bool spreadsheet,
                             bool space_after_delimiter, u32 max_row_bytes, double first_line) {
  dialect d = make_dialect(format, marks, null_len);
  d.spreadsheet = spreadsheet;
  d.space_after_delimiter = space_after_delimiter;
  return handle_create(owner, HANDLE_READER, reader_create(d, max_row_bytes, first_line), reader_destroy);
}

// The flags are in scratch.
i32 EXPORT(reader_set_columns)(handle h, u32 width, u32 spare, u32 flag_count) {
  reader *r = handle_object(h, HANDLE_READER);
  if (!r || width > MAX_COLUMNS) return STALE;
  reader_set_columns(r, width, spare, scratch_bytes(), flag_count);
  return 0;
}

u8 *EXPORT(reader_add_input)(handle h, u32 len, bool last) {
  reader *r = handle_object(h, HANDLE_READER);
  if (!r) return NULL;
  r->input_ended = last;
  return reader_add_input(r, len);
}

i32 EXPORT(reader_take_back)(handle h, u32 len) {
  reader *r = handle_object(h, HANDLE_READER);
  if (r) reader_take_back(r, len);
  return r ? 0 : STALE;
}

static void describe_batch(const batch *b) {
  results[0] = b->rows;
  results[1] = b->width;
  results[2] = ADDRESS(b->raw);
  results[3] = ADDRESS(b->records);
  results[4] = ADDRESS(b->cells);
}

i32 EXPORT(reader_next)(handle h, u32 max_rows, bool skip) {
  reader *r = handle_object(h, HANDLE_READER);
  if (!r) return STALE;
  read_status status = reader_next(r, max_rows, skip);
  describe_batch(&r->batch);
  results[5] = r->fault.code;
  results[6] = r->fault.column;
  results[7] = (i32)r->fault.detail;
  results[8] = r->fault.record.start;
  results[9] = r->fault.record.end;
  results[10] = r->fault.record.line;
  results[11] = r->input.len;
  return (i32)status;
}

remark *EXPORT(reader_remarks)(handle h) {
  reader *r = handle_object(h, HANDLE_READER);
  return r ? r->remarks : NULL;
}

// For an NDJSON reader that has been read from. Returns its keys, for the caller to assign to columns.
u8 *EXPORT(reader_keys)(handle h) {
  reader *r = handle_object(h, HANDLE_READER);
  if (!r || !r->ndjson) return NULL;
  results[0] = r->ndjson->first_new_key;
  results[1] = r->ndjson->keys.len / sizeof(json_key);
  results[2] = ADDRESS(r->ndjson->names.data);
  results[3] = ADDRESS(r->ndjson->held);
  return r->ndjson->keys.data;
}

// Makes an NDJSON reader track nested keys. Returns room for that many entries of `nulls`, for the caller to fill.
u8 *EXPORT(reader_nest)(handle h, u32 nulls) {
  reader *r = handle_object(h, HANDLE_READER);
  if (!r) return NULL;
  ndjson_of(r)->nested = true;
  return buffer_room(&r->ndjson->nulls, 4 * (u64)nulls);
}

// Runs the scanner alone over the reader's input and counts the fields, so that it can be timed.
i32 EXPORT(reader_count_fields)(handle h) {
  reader *r = handle_object(h, HANDLE_READER);
  if (!r) return STALE;
  const u32 window = 16384;
  u32 *marks = (u32 *)(void *)export_scratch(4 * window), count = 0;
  scan_state state = {0};
  for (u32 at = 0; at < r->input.len; at += window)
    count += (u32)(scan(&r->dialect, &state, r->input.data, at, min_u32(at + window, r->input.len), marks) - marks);
  return (i32)count;
}

handle EXPORT(cells_create)(handle owner) {
  return handle_create(owner, HANDLE_CELLS, allocate_zeroed(sizeof(cell_source)), cell_source_destroy);
}

i32 EXPORT(cells_reserve)(handle h, u32 text_bytes, u32 count) {
  cell_source *s = handle_object(h, HANDLE_CELLS);
  if (!s) return STALE;
  s->batch.rows = 0;
  results[0] = ADDRESS(buffer_room(&s->text, text_bytes));
  results[1] = ADDRESS(buffer_room(&s->lengths, 4 * (u64)count));
  return 0;
}

i32 EXPORT(cells_split)(handle h, u32 text_bytes, u32 units, u32 rows, u32 width, double first_row) {
  cell_source *s = handle_object(h, HANDLE_CELLS);
  if (!s) return STALE;
  cell_source_split(s, text_bytes, units, rows, width, first_row);
  describe_batch(&s->batch);
  results[11] = text_bytes;
  return 0;
}

i32 EXPORT(cells_adopt)(handle h, u32 rows, u32 width, u32 aside_bytes, bool binary) {
  cell_source *s = handle_object(h, HANDLE_CELLS);
  if (!s) return STALE;
  cell_source_adopt(s, rows, width, aside_bytes, binary);
  describe_batch(&s->batch);
  results[11] = s->batch.records[rows - 1].end;
  return 0;
}

handle EXPORT(plan_create)(handle owner, u32 count, u32 version, bool connected, bool utc) {
  server s = {.version = version, .connected = connected, .utc = utc};
  return handle_create(owner, HANDLE_PLAN, plan_create(count, s), plan_destroy);
}

// A constant is in scratch, and its length is -1 for NULL.
i32 EXPORT(plan_set_column)(handle h, u32 index, i32 source, u32 flags, u32 kind, i32 modifier, u32 array_delimiter,
                            u32 element_oid, i32 constant_len) {
  plan *p = handle_object(h, HANDLE_PLAN);
  if (!p || index >= p->count || kind >= KIND_COUNT) return STALE;
  column *c = &p->columns[index];
  c->source = source;
  c->flags = flags;
  c->type = (type){kind, modifier, array_delimiter != 0, (u8)array_delimiter, element_oid, &p->server};
  c->constant_len = constant_len;
  if (constant_len >= 0) buffer_append(&c->constant, scratch_bytes(), (u32)constant_len);
  return 0;
}

// The spelling is in scratch.
i32 EXPORT(plan_set_spelling)(handle h, u32 index) {
  plan *p = handle_object(h, HANDLE_PLAN);
  if (!p || index >= p->count) return STALE;
  memcpy(&p->columns[index].spelling, scratch_bytes(), sizeof(spelling));
  return 0;
}

// The periods are in scratch.
i32 EXPORT(plan_set_zone)(handle h, u32 len) {
  plan *p = handle_object(h, HANDLE_PLAN);
  if (!p) return STALE;
  p->server.zone.len = 0;
  buffer_append(&p->server.zone, scratch_bytes(), len);
  return 0;
}

handle EXPORT(writer_create)(handle owner, handle plan_handle, u32 format, u32 marks, u32 null_len, bool verbatim) {
  plan *p = handle_object(plan_handle, HANDLE_PLAN);
  if (!p) return 0;
  handle h = handle_create(owner, HANDLE_WRITER, writer_create(make_dialect(format, marks, null_len), p, verbatim),
                           writer_destroy);
  handle_retain(h, plan_handle);
  return h;
}

remark *EXPORT(writer_notes)(handle h) {
  writer *w = handle_object(h, HANDLE_WRITER);
  return w ? w->notes : NULL;
}

// NULL unless the source has a batch with that many rows and columns.
static const batch *batch_of(handle source, u32 rows, u32 width) {
  const batch *b = handle_object(source, HANDLE_READER);
  if (!b) b = handle_object(source, HANDLE_CELLS);
  return b && rows <= b->rows && width <= b->width ? b : NULL;
}

// The same, for callers that read every cell as text. It prints the packed cells first.
static const batch *text_batch_of(handle source, u32 rows, u32 width) {
  cell_source *cells = handle_object(source, HANDLE_CELLS);
  if (cells && cells->batch.rows) cell_source_print(cells);
  return batch_of(source, rows, width);
}

i32 EXPORT(batch_is_ascii)(handle source) {
  const batch *b = batch_of(source, 0, 0);
  return b ? batch_is_ascii(b) : STALE;
}

i32 EXPORT(batch_column_traits)(handle source, u32 row, u32 end, u32 column, u32 watched) {
  const batch *b = text_batch_of(source, end, column + 1);
  if (!b) return STALE;
  u32 example, traits = column_traits(b, column, row, end, watched, &example);
  results[0] = example;
  return (i32)traits;
}

// The sums are in scratch, and are changed there.
i32 EXPORT(batch_add_to_sums)(handle source, u32 row, u32 end, u32 count) {
  const batch *b = text_batch_of(source, end, 0);
  column_sum *sums = (column_sum *)(void *)scratch_bytes();
  if (!b || count > MAX_COLUMNS) return STALE;
  for (u32 i = 0; i < count; i++)
    if (sums[i].column >= b->width) return STALE;
  results[0] = ADDRESS(sums);
  return (i32)add_to_sums(b, row, end, sums, count);
}

// The text is in scratch. Returns the address of the sum.
u32 EXPORT(amount_of)(u32 len) {
  static sum amount;
  amount = amount_of((span){scratch_bytes(), (i32)len});
  return ADDRESS(&amount);
}

// The spelling is in scratch.
i32 EXPORT(batch_find_ambiguous)(handle source, u32 row, u32 end, u32 column) {
  const batch *b = text_batch_of(source, end, column + 1);
  return b ? (i32)find_ambiguous(b, column, row, end, (const spelling *)(void *)scratch_bytes()) : STALE;
}

// Saves to scratch, and returns how many bytes that took.
i32 EXPORT(batch_save)(handle source, u32 row, u32 end) {
  const batch *b = text_batch_of(source, end, 0);
  if (!b) return STALE;
  save_cells(b, row, end, &scratch);
  u32 len = scratch.len;
  scratch.len = 0;
  results[0] = ADDRESS(scratch.data);
  return (i32)len;
}

static bool plan_fits(const plan *p, const batch *b) {
  for (u32 i = 0; i < p->count; i++)
    if (p->columns[i].source >= (i32)b->width) return false;
  return true;
}

i32 EXPORT(writer_write)(handle h, handle source, u32 row, u32 end) {
  writer *w = handle_object(h, HANDLE_WRITER);
  cell_source *cells = handle_object(source, HANDLE_CELLS);
  const batch *b = batch_of(source, end, 0);
  if (!w || !b || row >= end || !plan_fits(w->plan, b)) return STALE;
  if (cells) cell_source_match_plan(cells, w->plan, w->dialect.format == FORMAT_BINARY || !w->verbatim);
  fault f = writer_write(w, b, &row, end);
  results[0] = row;
  results[1] = w->fault_column;
  results[2] = ADDRESS(w->out.data);
  results[3] = w->out.len;
  results[4] = ADDRESS(w->row_ends.data);
  results[5] = ADDRESS(w->values.slots.data);
  results[6] = ADDRESS(w->values.items.data);
  results[7] = ADDRESS(w->values.numbers.data);
  results[8] = ADDRESS(w->values.bytes.data);
  results[9] = ADDRESS(w->values.wide.data);
  results[10] = w->values.wide.len;
  return (i32)f;
}
