// What a server sends: CopyData frames, and binary COPY. The input is tried as each.
#include "../../frames.h"
#include "../pipeline.h"

static reader *make_reader(const settings *s) {
  reader *r = reader_create(dialect_from(&(settings){0}, FORMAT_BINARY), row_limit_from(s), 1);
  reader_set_columns(r, width_from(s), 0, NULL, 0);
  return r;
}

// The fields and their lengths must tile the record.
static void check_row(const settings *s, const batch *b, u32 row) {
  const u8 *p = b->raw + b->records[row].start;
  CHECK(load_be16(p) == width_from(s));
  p += 2;
  for (const span *cell = b->cells + row * b->width; cell < b->cells + (row + 1) * b->width; cell++) {
    CHECK(cell->len >= -1 && cell->len == (i32)load_be32(p) && cell->at == p + 4);
    p += 4 + (cell->len > 0 ? cell->len : 0);
  }
  CHECK(p == b->raw + b->records[row].end);
}

static stripped strip_plainly(buffer *payload, const buffer *input, u32 limit) {
  stripped all = {0};
  while (all.used < input->len) {
    const u8 *p = input->data + all.used;
    if (all.frame_left) {
      buffer_append_byte(payload, *p);
      all.used++, all.frame_left--;
      continue;
    }
    if (input->len - all.used < 5 || *p != 'd' || (i32)load_be32(p + 1) < 4) break;
    all.frame_left = load_be32(p + 1) - 4;
    all.used += 5, all.frames++;
    if (all.frame_left > limit && !all.too_long) all.too_long = all.frames;
  }
  return all;
}

// In place, as exports.c calls it. A header that a chunk cuts is offered again with the next.
static stripped strip_in_chunks(buffer *payload, const buffer *input, u32 limit, u32 cuts) {
  stripped all = {0};
  buffer scratch = {0};
  for (u32 arrived = 0; arrived < input->len && arrived - all.used < 5;) {
    arrived += next_cut(&cuts, input->len - arrived);
    u32 len = arrived - all.used;
    u8 *to = buffer_room(&scratch, PADDING + len);
    memcpy(to + PADDING, input->data + all.used, len);
    stripped s = strip_frames(to, to + PADDING, len, all.frame_left, limit);
    buffer_append(payload, to, s.produced);
    if (s.too_long && !all.too_long) all.too_long = all.frames + s.too_long;
    all.used += s.used, all.frames += s.frames, all.frame_left = s.frame_left;
  }
  buffer_free(&scratch);
  return all;
}

static void check_frames(const settings *s, const buffer *input) {
  buffer expected = {0}, payload = {0};
  stripped plain = strip_plainly(&expected, input, row_limit_from(s));
  stripped cut = strip_in_chunks(&payload, input, row_limit_from(s), s->cuts);
  CHECK(!memcmp(&plain, &cut, sizeof plain) && same_bytes(&expected, &payload));
  buffer_free(&expected), buffer_free(&payload);
}

void fuzz(const settings *s, const buffer *input) {
  check_frames(s, input);
  check_pipeline(s, input, (format_hooks){make_reader, check_row, NULL});
}
