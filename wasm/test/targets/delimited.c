// COPY's text, and CSV under both rules, in any dialect.
#include "../../utf8.h"
#include "../pipeline.h"

static reader *make_reader(const settings *s) {
  bool csv = s->reading & READ_CSV;
  dialect d = dialect_from(s, csv ? FORMAT_CSV : FORMAT_TEXT);
  d.spreadsheet = csv && (s->reading & READ_SPREADSHEET);
  d.space_after_delimiter = d.spreadsheet && (s->reading & READ_SPACES);
  reader *r = reader_create(d, row_limit_from(s), 1);
  u8 flags[] = {s->force & 3, s->force >> 2 & 3, s->force >> 4 & 3, s->force >> 6};
  u32 width = width_from(s), spare = d.spreadsheet && width && (s->reading & READ_SPARE) ? 2 : 0;
  reader_set_columns(r, width, spare, flags, csv && s->force ? min_u32(width, COUNT(flags)) : 0);
  return r;
}

// COPY's CSV a byte at a time, with no masks, marks or fast path.
static void check_copy_csv(const settings *s, const batch *b, u32 row) {
  dialect d = dialect_from(s, FORMAT_CSV);
  const u8 *p = b->raw + b->records[row].start, *end = b->raw + b->records[row].end;
  u8 *field = malloc((size_t)(end - p) + 1);
  for (u32 column = 0; column < b->width; column++, p++) {
    bool inside = false, was_quoted = false;
    u32 len = 0;
    CHECK(p <= end);
    for (; p < end && (inside || *p != d.delimiter); p++) {
      CHECK(inside || (*p != '\n' && *p != '\r'));
      if (inside && *p == d.escape && p + 1 < end && (p[1] == d.quote || p[1] == d.escape)) field[len++] = *++p;
      else if (*p == d.quote) inside = !inside, was_quoted = true;
      else field[len++] = *p;
    }
    u32 force = width_from(s) && column < 4 ? s->force >> 2 * column : 0;
    bool null = is_null_marker(&d, field, len) && (was_quoted ? force & FORCE_NULL : !(force & FORCE_NOT_NULL));
    CHECK(!inside && same_cell(b->cells[row * b->width + column], (span){field, null ? -1 : (i32)len}));
  }
  CHECK(p == end + 1);
  free(field);
  buffer_free(&d.null);
}

// A made-up single-byte encoding, with characters of each length.
static void check_transcoding(const buffer *input) {
  static u8 table[128][4];
  for (u32 i = 0; i < 128 && !table[127][3]; i++) memcpy(table[i], (u8[]){(u8)i, 0x81, 0x82, 1 + i % 3}, 4);
  buffer out = {0};
  u8 *to = buffer_room(&out, 3 * input->len), *end = to + utf8_from_table(to, input->data, input->len, table);
  for (const u8 *from = input->data; from < input->data + input->len; from++) {
    const u8 *expected = *from < 0x80 ? from : table[*from - 0x80];
    for (u32 left = *from < 0x80 ? 1 : expected[3]; left > 0; left--) CHECK(to < end && *to++ == *expected++);
  }
  CHECK(to == end);
  buffer_free(&out);
}

void fuzz(const settings *s, const buffer *input) {
  bool copy_csv = (s->reading & (READ_CSV | READ_SPREADSHEET)) == READ_CSV;
  check_transcoding(input);
  check_pipeline(s, input, (format_hooks){make_reader, copy_csv ? check_copy_csv : NULL, NULL});
}
